"""Boosted trees on what the other models left: steps, and interactions with sharp edges."""

import math

import numpy as np

from ilf._jit import kernel
from ilf._numerics.logistic import log_losses
from ilf.independence.label_models.inputs import Split

_DEPTH = 4
_RATE = 0.2
_LEAF_PRECISION = 5.0
_TREES_PER_ROUND = 5
_MOST_ROUNDS = 40
_LEAST_GAIN = 1.5


def quantile_bins(values: np.ndarray, core: np.ndarray) -> np.ndarray:
    """A column as up to 256 ordered bins."""
    ordered = np.sort(values[core])
    n_bins = 64 if len(core) < 4000 else 256
    edges = np.unique(ordered[np.arange(1, n_bins) * len(ordered) // n_bins])
    distinct = np.unique(ordered)
    return np.searchsorted(distinct[1:] if len(distinct) <= n_bins else edges, values, "right")


def boost(bins: np.ndarray, y: np.ndarray, logits: np.ndarray, splits: list[Split]) -> np.ndarray:
    """Improve out-of-fold logits while held-out loss falls. ``bins`` is (rows, columns) of uint8.

    The first split decides alone whether to try at all, so a model that is already right costs
    five trees.
    """
    margins = [logits.copy() for _ in splits]
    n_bins = int(bins.max()) + 1
    trees: list[list[tuple[np.ndarray, np.ndarray]]] = [[] for _ in splits]

    def loss(split: Split, margin: np.ndarray) -> float:
        return float(log_losses(margin[split.check], y[split.check]).sum(dtype=np.float64))

    least, n_rounds = sum(map(loss, splits, margins)) - _LEAST_GAIN, 0
    for number in range(1, _MOST_ROUNDS + 1):
        for split, margin, own in zip(splits, margins, trees, strict=True):
            for _ in range(_TREES_PER_ROUND):
                own.append(_grow(bins, n_bins, y, margin, split.train))
                _add_tree(bins, *own[-1], margin, split.check)
            if number == 1 and split is splits[0] and loss(split, margin) >= loss(split, logits):
                return logits
        if (total := sum(map(loss, splits, margins))) < least:
            least, n_rounds = total - _LEAST_GAIN / 3, number
        elif number > n_rounds + 1:
            break
    improved = logits.copy()
    for split, own in zip(splits, trees, strict=True):
        for tree in own[: n_rounds * _TREES_PER_ROUND]:
            _add_tree(bins, *tree, improved, split.predict)
    return improved


@kernel
def _grow(
    bins: np.ndarray, n_bins: int, y: np.ndarray, margin: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Add one tree to the training margins. Node k asks ``bins[cuts[k, 0]] > cuts[k, 1]``."""
    width = bins.shape[1]
    errors, variances = np.empty(len(rows)), np.empty(len(rows))
    for i, row in enumerate(rows):
        p = 1 / (1 + math.exp(-margin[row]))
        errors[i], variances[i] = y[row] - p, p * (1 - p)
    cuts = np.zeros((2**_DEPTH, 2), dtype=np.int64)
    node = np.ones(len(rows), dtype=np.int64)
    sums = np.zeros((2**_DEPTH, width, n_bins, 2), dtype=np.float32)
    for depth in range(_DEPTH):
        for i, row in enumerate(rows):
            if node[i] % 2:  # a left child is its parent less its sibling
                own, error, variance = sums[node[i]], errors[i], variances[i]
                for column in range(width):
                    own[column, bins[row, column], 0] += error
                    own[column, bins[row, column], 1] += variance
        for k in range(2**depth, 2 ** (depth + 1)):
            if k % 2 == 0:
                flat, parent, sibling = sums[k].ravel(), sums[k // 2].ravel(), sums[k + 1].ravel()
                for cell in range(len(flat)):
                    flat[cell] = parent[cell] - sibling[cell]
            cuts[k, 0], cuts[k, 1] = _best_cut(sums[k])
        for i, row in enumerate(rows):
            node[i] = 2 * node[i] + (bins[row, cuts[node[i], 0]] > cuts[node[i], 1])
    leaves, weights = np.zeros(2 ** (_DEPTH + 1)), np.full(2 ** (_DEPTH + 1), _LEAF_PRECISION)
    for i in range(len(rows)):
        leaves[node[i]] += _RATE * errors[i]
        weights[node[i]] += variances[i]
    leaves /= weights
    for i, row in enumerate(rows):
        margin[row] += leaves[node[i]]
    return cuts, leaves


@kernel
def _best_cut(sums: np.ndarray) -> tuple[int, int]:
    """The column and bin that gain most; or, if chance would gain as much, all rows go left."""
    error, variance = sums[0, :, 0].sum(), sums[0, :, 1].sum()
    best, most = (0, 255), error**2 / (variance + _LEAF_PRECISION) + 6
    for column in range(sums.shape[0]):
        left, left_variance = 0.0, 0.0
        for cut in range(sums.shape[1] - 1):
            left, left_variance = left + sums[column, cut, 0], left_variance + sums[column, cut, 1]
            gain = left**2 / (left_variance + _LEAF_PRECISION)
            gain += (error - left) ** 2 / (variance - left_variance + _LEAF_PRECISION)
            if gain > most:
                best, most = (column, cut), gain
    return best


@kernel
def _add_tree(
    bins: np.ndarray, cuts: np.ndarray, leaves: np.ndarray, margin: np.ndarray, rows: np.ndarray
) -> None:
    for row in rows:
        node = 1
        for _ in range(_DEPTH):
            node = 2 * node + (bins[row, cuts[node, 0]] > cuts[node, 1])
        margin[row] += leaves[node]
