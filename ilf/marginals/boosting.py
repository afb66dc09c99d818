"""Boosted trees that up to `LANES` labels share: steps, and interactions with sharp edges.

This is gradient boosting (Friedman, 2001) with Newton leaves, as in XGBoost (Chen and Guestrin,
2016). With G the sum of y - p and H the sum of p (1 - p) in a node, a leaf adds
rate · G / (H + λ) to a label's logit, and a split is scored by the sum of G² / (H + λ) over its two
sides. ilf departs in summing that score over the labels, so that they share one tree.
"""

from typing import NamedTuple

import numpy as np

from ilf._numerics.lanes import LANES, add_lanes, lane_zeros
from ilf._numerics.logistic import sigmoid, summed_loss
from ilf._utils.jit import fast_kernel, helper, kernel
from ilf.data.binning import even_cuts
from ilf.data.folds import MOST_CHECK_ROWS, Fold
from ilf.marginals.training import Training

# All tuned on the synthetic generators and the ten benchmark sets.
_DEPTH = 5
_RATE = 0.25
_LEAF_PRECISION = 3.0
_TREES_PER_ROUND = 4
_MOST_ROUNDS = 30
_FEWEST_TO_SPLIT = 20


class Tree(NamedTuple):
    """Node k has the children 2k and 2k + 1, and asks ``bins[cuts[k, 0]] > cuts[k, 1]``.

    A leaf's column is -1, and ``values`` has its addition to each label's logit.
    """

    cuts: np.ndarray
    values: np.ndarray


def quantile_bins(training: Training, columns: np.ndarray) -> np.ndarray:
    """Some columns of the model matrix as up to 256 ordered bins: (columns, rows)."""
    n_bins = 64 if len(training.rows) < 2000 else 256
    bins = np.empty((len(columns), len(training.labels)), dtype=np.uint8)
    for own, column in zip(bins, columns, strict=True):
        values = training.terms.column(column)
        ordered = np.sort(values[training.rows])
        if len(edges := np.unique(ordered)[1:]) >= n_bins:
            edges = np.unique(even_cuts(ordered, n_bins))
        own[:] = np.searchsorted(edges, values, "right")
    return bins


def boost(
    bins: np.ndarray,
    Y: np.ndarray,
    logits: np.ndarray,
    fold: Fold,
    weights: np.ndarray | None = None,
) -> np.ndarray | None:
    """Add trees to ``logits``, (rows, labels), while held-out loss falls.

    Returns the logits of the rows that the fold predicts, or None if no tree helped.
    """
    n_labels, check = Y.shape[1], fold.check[:MOST_CHECK_ROWS]
    (train_bins, targets, margins), (check_bins, truth, checked) = (
        (bins.take(rows, axis=1), _widened(Y[rows]), _widened(logits[rows]))
        for rows in (fold.train, check)
    )
    weights = np.ones(Y.shape, dtype=np.float32) if weights is None else weights
    train_weights, check_weights = _widened(weights[fold.train]), _widened(weights[check])
    n_bins = train_bins.max(axis=1).astype(np.int64) + 1
    trees: list[Tree] = []
    slopes = lane_zeros(len(targets), 2 * LANES)  # errors, then variances
    least, n_useful = summed_loss(checked, truth, check_weights) - 1, 0
    for _ in range(_MOST_ROUNDS):
        for _ in range(_TREES_PER_ROUND):
            p = sigmoid(margins)
            slopes[:, :LANES], slopes[:, LANES:] = (
                train_weights * (targets - p),
                train_weights * p * (1 - p),
            )
            trees.append(_new_tree(train_bins, n_bins, slopes, n_labels))
            _add_tree(train_bins, *trees[-1], margins)
            _add_tree(check_bins, *trees[-1], checked)
        if (loss := summed_loss(checked, truth, check_weights)) < least:
            least, n_useful = loss - 0.5, len(trees)
        elif n_useful == 0 or len(trees) > n_useful + _TREES_PER_ROUND:
            break
    if n_useful == 0:
        return None
    predicted, wanted_bins = _widened(logits[fold.predict]), bins.take(fold.predict, axis=1)
    for tree in trees[:n_useful]:
        _add_tree(wanted_bins, *tree, predicted)
    return predicted[:, :n_labels]


def _widened(values: np.ndarray) -> np.ndarray:
    wide = np.zeros((len(values), LANES), dtype=np.float32)
    wide[:, : values.shape[1]] = values
    return wide


def _new_tree(bins: np.ndarray, n_bins: np.ndarray, slopes: np.ndarray, n_labels: int) -> Tree:
    n_nodes = 2 ** (_DEPTH + 1)
    tree = Tree(np.full((n_nodes, 2), -1), np.zeros((n_nodes, LANES), dtype=np.float32))
    spans = np.zeros((n_nodes, 2), dtype=np.int64)
    spans[1, 1] = len(slopes)
    order, moved = np.arange(len(slopes), dtype=np.uint32), np.empty(len(slopes), dtype=np.uint32)
    # By chance a split's gain is chi-square on n_labels: ask for its mean, 3 deviations and 4 more.
    chance = n_labels + 3 * np.sqrt(2 * n_labels) + 4
    _grow(bins, n_bins, slopes, chance, *tree, spans, order, moved, lane_zeros(257, 2 * LANES))
    return tree


@fast_kernel
def _grow(
    bins: np.ndarray,
    n_bins: np.ndarray,
    slopes: np.ndarray,
    chance: float,
    cuts: np.ndarray,
    values: np.ndarray,
    spans: np.ndarray,
    order: np.ndarray,
    moved: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill a tree, breadth first. Node k has the rows ``order[spans[k, 0]:spans[k, 1]]``.

    ``sums`` has room for the slopes of each bin, and last for those of the node.
    """
    precision, whole = np.float32(_LEAF_PRECISION), len(sums) - 1
    for node in range(1, len(cuts)):
        start, end = spans[node, 0], spans[node, 1]
        _clear(sums, whole, whole + 1)
        for place in range(start, end):
            _add_row(sums, whole, slopes, np.intp(order[place]))
        most = chance
        for k in range(LANES):
            leaf = sums[whole, k] / (sums[whole, LANES + k] + precision)
            most += leaf * sums[whole, k]
            values[node, k] = _RATE * leaf
        if 2 * node >= len(cuts) or end - start < _FEWEST_TO_SPLIT:
            continue
        for column in range(len(bins)):
            _clear(sums, np.intp(0), n_bins[column])
            for place in range(np.uintp(start), np.uintp(end)):
                _add_row(sums, np.intp(bins[column, order[place]]), slopes, np.intp(order[place]))
            for cut in range(n_bins[column] - 1):
                gain = np.float32(0)
                for k in range(LANES):
                    left, spread = sums[cut, k], sums[cut, LANES + k]
                    right = sums[whole, k] - left
                    gain += left * left / (spread + precision)
                    gain += right * right / (sums[whole, LANES + k] - spread + precision)
                _add_row(sums, cut + 1, sums, cut)
                if gain > most:
                    most, cuts[node, 0], cuts[node, 1] = np.float64(gain), column, cut
        if cuts[node, 0] >= 0:
            middle, n_moved = start, 0
            for place in range(start, end):
                if bins[cuts[node, 0], order[place]] > cuts[node, 1]:
                    moved[n_moved] = order[place]
                    n_moved += 1
                else:
                    order[middle] = order[place]
                    middle += 1
            for k in range(n_moved):
                order[middle + k] = moved[k]
            spans[2 * node, 0], spans[2 * node + 1, 1] = start, end
            spans[2 * node, 1] = spans[2 * node + 1, 0] = middle


@helper
def _clear(sums: np.ndarray, start: int, end: int) -> None:
    for row in range(start, end):
        for k in range(2 * LANES):
            sums[row, k] = 0


@kernel
def _add_tree(bins: np.ndarray, cuts: np.ndarray, values: np.ndarray, logits: np.ndarray) -> None:
    for row in range(len(logits)):
        node = 1
        while cuts[node, 0] >= 0:
            node = 2 * node + (bins[cuts[node, 0], row] > cuts[node, 1])
        add_lanes(logits, row * LANES, values, node * LANES, 1)


@helper
def _add_row(target: np.ndarray, at: int, source: np.ndarray, row: int) -> None:
    for half in (0, LANES):
        add_lanes(target, at * 2 * LANES + half, source, row * 2 * LANES + half, 1)
