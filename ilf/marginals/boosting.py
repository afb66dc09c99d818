"""Boosted trees that up to `LANES` labels share: steps, and interactions with sharp edges.

This is gradient boosting (Friedman, 2001) with Newton leaves, as in XGBoost (Chen and Guestrin,
2016). With G the sum of y - p and H the sum of p (1 - p) in a node, a leaf adds
rate · G / (H + λ) to a label's logit, and a split is scored by the sum of G² / (H + λ) over its two
sides. ilf departs in summing that score over the labels, so that they share one tree.
"""

from typing import NamedTuple

import numpy as np

from ilf._jit import fast_kernel, kernel
from ilf._numerics.lanes import LANES, add_lanes, lane_zeros
from ilf._numerics.logistic import sigmoid, summed_loss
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
    least, n_useful = summed_loss(checked, truth, check_weights) - 1, 0
    for _ in range(_MOST_ROUNDS):
        for _ in range(_TREES_PER_ROUND):
            p = sigmoid(margins)
            trees.append(Tree(*_grow(train_bins, n_bins, targets, p, train_weights, n_labels)))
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


@fast_kernel
def _grow(
    bins: np.ndarray,
    n_bins: np.ndarray,
    Y: np.ndarray,
    p: np.ndarray,
    weights: np.ndarray,
    n_labels: int,
) -> tuple[np.ndarray, np.ndarray]:
    """One tree, breadth first. A node is split only if that gains more than chance would."""
    n_rows, precision = len(Y), np.float32(_LEAF_PRECISION)
    slopes = lane_zeros(n_rows, 2 * LANES)  # errors, then variances
    for row in range(n_rows):
        for k in range(n_labels):
            slopes[row, k] = weights[row, k] * (Y[row, k] - p[row, k])
            slopes[row, LANES + k] = weights[row, k] * p[row, k] * (1 - p[row, k])
    cuts = np.full((2 ** (_DEPTH + 1), 2), -1)
    values = np.zeros((len(cuts), LANES), dtype=np.float32)
    spans = np.zeros((len(cuts), 2), dtype=np.int64)
    spans[1, 1] = n_rows
    order, moved = np.arange(n_rows).astype(np.uint32), np.empty(n_rows, dtype=np.uint32)
    sums = lane_zeros(256, 2 * LANES)
    total = np.empty(2 * LANES, dtype=np.float32)
    for node in range(1, len(cuts)):
        rows = order[spans[node, 0] : spans[node, 1]]
        total[:] = 0
        for row in rows:
            _add_row(total, 0, slopes, row)
        # By chance the gain is chi-square on n_labels: ask for its mean, 3 deviations and 4 more.
        most = n_labels + 3 * np.sqrt(2 * n_labels) + 4
        for k in range(LANES):
            most += total[k] ** 2 / (total[LANES + k] + precision)
            values[node, k] = _RATE * total[k] / (total[LANES + k] + precision)
        if 2 * node >= len(cuts) or len(rows) < _FEWEST_TO_SPLIT:
            continue
        for column in range(len(bins)):
            sums[: n_bins[column]] = 0
            for row in rows:
                _add_row(sums, bins[column, row], slopes, row)
            for cut in range(n_bins[column] - 1):
                gain = np.float32(0)
                for k in range(LANES):
                    left, spread = sums[cut, k], sums[cut, LANES + k]
                    right = total[k] - left
                    gain += left * left / (spread + precision)
                    gain += right * right / (total[LANES + k] - spread + precision)
                _add_row(sums, cut + 1, sums, cut)
                if gain > most:
                    most, cuts[node, 0], cuts[node, 1] = gain, column, cut
        if cuts[node, 0] >= 0:
            n_left = n_right = 0
            for row in rows:
                if bins[cuts[node, 0], row] > cuts[node, 1]:
                    moved[n_right] = row
                    n_right += 1
                else:
                    rows[n_left] = row
                    n_left += 1
            for k in range(n_right):
                rows[n_left + k] = moved[k]
            spans[2 * node, 0], spans[2 * node + 1, 1] = spans[node, 0], spans[node, 1]
            spans[2 * node, 1] = spans[2 * node + 1, 0] = spans[node, 0] + n_left
    return cuts, values


@kernel
def _add_tree(bins: np.ndarray, cuts: np.ndarray, values: np.ndarray, logits: np.ndarray) -> None:
    for row in range(len(logits)):
        node = 1
        while cuts[node, 0] >= 0:
            node = 2 * node + (bins[cuts[node, 0], row] > cuts[node, 1])
        add_lanes(logits, row * LANES, values, node * LANES, 1)


@kernel
def _add_row(target: np.ndarray, at: int, source: np.ndarray, row: int) -> None:
    for half in (0, LANES):
        add_lanes(
            target, np.intp(at) * 2 * LANES + half, source, np.intp(row) * 2 * LANES + half, 1
        )
