"""Boosted trees that up to `MOST_LABELS` labels share: steps, and interactions with sharp edges.

This is gradient boosting (Friedman, 2001) with Newton leaves, as in XGBoost (Chen and Guestrin,
2016). With G the sum of y - p and H the sum of p (1 - p) in a node, a leaf adds
rate · G / (H + λ) to a label's logit, and a split is scored by the sum of G² / (H + λ) over its two
sides. ilf departs in summing that score over the labels, so that they share one tree.
"""

from typing import NamedTuple

import numpy as np

from ilf._numerics.logistic import sigmoid, summed_loss
from ilf._utils.jit import fast_kernel, helper, kernel
from ilf.data.binning import even_cuts
from ilf.data.folds import MOST_VALIDATION_ROWS, Fold
from ilf.marginals.training import Training

#: The labels of one tree. Arrays are padded to this width, so that their loops vectorise.
MOST_LABELS = 16

# All tuned on the synthetic generators and the ten benchmark sets.
_DEPTH = 5
_RATE = 0.25
_LEAF_PRECISION = 3.0
_TREES_PER_ROUND = 4
_MOST_ROUNDS = 30
_FEWEST_TO_SPLIT = 20
#: The first trees must lower the held-out log-loss by this much, and later ones by half of it.
_LEAST_GAIN = 1.0
#: By chance a split's gain is chi-square on the labels. It must pass that mean by so many standard
#: deviations, and so much more.
_SPLIT_DEVIATIONS = 3
_SPLIT_MARGIN = 4
#: Columns get all of a byte's bins from this many rows, and a quarter of them below.
_MOST_BINS = 256
_ROWS_FOR_MOST_BINS = 2000


class Tree(NamedTuple):
    """Node k has the children 2k and 2k + 1, and asks ``bins[cuts[k, 0]] > cuts[k, 1]``.

    A leaf's column is -1, and ``values`` has its addition to each label's logit.
    """

    cuts: np.ndarray
    values: np.ndarray


def quantile_bins(training: Training, columns: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
    """Some columns of the model matrix as up to 256 ordered bins: (columns, all rows).

    Only the given rows are filled in.
    """
    n_bins = _MOST_BINS if len(training.rows) >= _ROWS_FOR_MOST_BINS else _MOST_BINS // 4
    bins = np.zeros((len(columns), len(training.labels)), dtype=np.uint8)
    for own, column in zip(bins, columns, strict=True):
        values = training.terms.column(column)
        ordered = np.sort(values[training.rows])
        edges = np.unique(ordered)[1:]
        if len(edges) >= n_bins:
            edges = np.unique(even_cuts(ordered, n_bins))
        own[rows] = np.searchsorted(edges, values[rows], "right")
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
    n_labels = Y.shape[1]
    weights = np.ones(Y.shape, dtype=np.float32) if weights is None else weights
    train = _Rows.of(fold.train, bins, Y, logits, weights)
    validation = _Rows.of(fold.validation[:MOST_VALIDATION_ROWS], bins, Y, logits, weights)
    n_bins = train.bins.max(axis=1).astype(np.int64) + 1
    slopes = np.empty((len(fold.train), 2 * MOST_LABELS), dtype=np.float32)
    trees: list[Tree] = []
    n_useful = 0
    loss_to_beat = validation.loss() - _LEAST_GAIN
    for _ in range(_MOST_ROUNDS):
        for _ in range(_TREES_PER_ROUND):
            p = sigmoid(train.logits)
            slopes[:, :MOST_LABELS] = train.weights * (train.Y - p)
            slopes[:, MOST_LABELS:] = train.weights * p * (1 - p)
            tree = _new_tree(train.bins, n_bins, slopes, n_labels)
            trees.append(tree)
            _add_tree(train.bins, tree.cuts, tree.values, train.logits)
            _add_tree(validation.bins, tree.cuts, tree.values, validation.logits)
        loss = validation.loss()
        if loss < loss_to_beat:
            loss_to_beat = loss - _LEAST_GAIN / 2
            n_useful = len(trees)
        elif n_useful == 0 or len(trees) > n_useful + _TREES_PER_ROUND:
            break
    if n_useful == 0:
        return None
    predicted = _Rows.of(fold.predict, bins, Y, logits, weights)
    for tree in trees[:n_useful]:
        _add_tree(predicted.bins, tree.cuts, tree.values, predicted.logits)
    return predicted.logits[:, :n_labels]


class _Rows(NamedTuple):
    """Some rows' bins, and their labels, running logits and weights, each padded."""

    bins: np.ndarray
    Y: np.ndarray
    logits: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(
        cls,
        rows: np.ndarray,
        bins: np.ndarray,
        Y: np.ndarray,
        logits: np.ndarray,
        weights: np.ndarray,
    ) -> "_Rows":
        return cls(
            bins.take(rows, axis=1),
            _widened(Y[rows]),
            _widened(logits[rows]),
            _widened(weights[rows]),
        )

    def loss(self) -> float:
        return summed_loss(self.logits, self.Y, self.weights)


def _widened(values: np.ndarray) -> np.ndarray:
    wide = np.zeros((len(values), MOST_LABELS), dtype=np.float32)
    wide[:, : values.shape[1]] = values
    return wide


def _new_tree(bins: np.ndarray, n_bins: np.ndarray, slopes: np.ndarray, n_labels: int) -> Tree:
    n_nodes = 2 ** (_DEPTH + 1)
    tree = Tree(np.full((n_nodes, 2), -1), np.zeros((n_nodes, MOST_LABELS), dtype=np.float32))
    spans = np.zeros((n_nodes, 2), dtype=np.int64)
    spans[1, 1] = len(slopes)
    _grow(
        bins,
        n_bins,
        slopes,
        least_gain=n_labels + _SPLIT_DEVIATIONS * np.sqrt(2 * n_labels) + _SPLIT_MARGIN,
        cuts=tree.cuts,
        values=tree.values,
        spans=spans,
        order=np.arange(len(slopes), dtype=np.uint32),
        moved=np.empty(len(slopes), dtype=np.uint32),
        sums=np.zeros((_MOST_BINS + 2, 2 * MOST_LABELS), dtype=np.float32),
        is_filled=np.zeros(_MOST_BINS, dtype=bool),
    )
    return tree


@fast_kernel
def _grow(
    bins: np.ndarray,
    n_bins: np.ndarray,
    slopes: np.ndarray,
    least_gain: float,
    cuts: np.ndarray,
    values: np.ndarray,
    spans: np.ndarray,
    order: np.ndarray,
    moved: np.ndarray,
    sums: np.ndarray,
    is_filled: np.ndarray,
) -> None:
    """Fill a tree, breadth first. Node k has the rows ``order[spans[k, 0]:spans[k, 1]]``.

    ``slopes`` has each row's y - p and then its p (1 - p). ``sums`` has room for the slopes of
    each bin, then of the bins above a cut, and last of the node.
    """
    precision = np.float32(_LEAF_PRECISION)
    whole = len(sums) - 1
    above = len(sums) - 2
    # The compiler would unroll a loop of constant length, and not vectorise it.
    width = np.uintp(values.shape[1])
    for node in range(1, len(cuts)):
        start = spans[node, 0]
        end = spans[node, 1]
        _clear(sums, whole)
        for place in range(start, end):
            _add_row(sums, whole, slopes, np.intp(order[place]))
        most = least_gain
        for k in range(width):
            leaf = sums[whole, k] / (sums[whole, width + k] + precision)
            most += leaf * sums[whole, k]
            values[node, k] = _RATE * leaf
        if 2 * node >= len(cuts) or end - start < _FEWEST_TO_SPLIT:
            continue
        for column in range(len(bins)):
            # Bin 0, which holds most of a sparse column, is what the others leave of the node.
            for place in range(np.uintp(start), np.uintp(end)):
                own = bins[column, order[place]]
                if own > 0:
                    is_filled[own] = True
                    row = order[place]
                    for k in range(2 * width):  # a call of _add_row would double the time
                        sums[own, np.uintp(k)] += slopes[row, np.uintp(k)]
            _clear(sums, above)
            for number in range(n_bins[column] - 1, 0, -1):
                if not is_filled[number]:
                    continue
                _add_row(sums, above, sums, number)
                _clear(sums, number)
                is_filled[number] = False
                gain = np.float32(0)
                for k in range(width):
                    right = sums[above, k]
                    spread = sums[above, width + k]
                    left = sums[whole, k] - right
                    gain += right * right / (spread + precision)
                    gain += left * left / (sums[whole, width + k] - spread + precision)
                if gain > most:
                    most = np.float64(gain)
                    cuts[node, 0] = column
                    cuts[node, 1] = number - 1
        if cuts[node, 0] >= 0:
            middle = start
            n_moved = 0
            for place in range(start, end):
                if bins[cuts[node, 0], order[place]] > cuts[node, 1]:
                    moved[n_moved] = order[place]
                    n_moved += 1
                else:
                    order[middle] = order[place]
                    middle += 1
            for k in range(n_moved):
                order[middle + k] = moved[k]
            spans[2 * node, 0] = start
            spans[2 * node + 1, 1] = end
            spans[2 * node, 1] = spans[2 * node + 1, 0] = middle


@helper
def _clear(sums: np.ndarray, row: int) -> None:
    for k in range(sums.shape[1]):
        sums[row, k] = 0


@kernel
def _add_tree(bins: np.ndarray, cuts: np.ndarray, values: np.ndarray, logits: np.ndarray) -> None:
    for row in range(len(logits)):
        node = 1
        while cuts[node, 0] >= 0:
            node = 2 * node + (bins[cuts[node, 0], row] > cuts[node, 1])
        _add_row(logits, row, values, np.intp(node))


@helper
def _add_row(target: np.ndarray, at: int, source: np.ndarray, row: int) -> None:
    for k in range(target.shape[1]):
        target[np.uintp(at), k] += source[np.uintp(row), k]
