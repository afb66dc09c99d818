"""Extremely randomised trees whose leaves vote for the label sets of their training rows.

The trees are those of Geurts, Ernst and Wehenkel (2006): each node takes the best of a few random
cuts, by the fall in the labels' variance. ilf scores that on 16 random sums of the labels.
A leaf keeps only the sets that it holds, so memory goes with the rows and not with nodes x sets.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ilf._numerics.lanes import LANES, add_lanes, lane_zeros
from ilf._numerics.products import times
from ilf._utils.jit import fast_kernel, helper, kernel
from ilf.data.binning import even_cuts
from ilf.data.design import as_dense, compact
from ilf.data.features import Matrix
from ilf.data.label_sets import label_sets
from ilf.learn.joint.experts import Committee, Expert, Rows, Scores, relevance

# Bounds on time and size, tuned on the ten benchmark sets.
_MOST_ROWS, _ROWS_PER_TREE = 40_000, 10_000
#: The most columns, and the trees of each fold. On sparse features a tree costs far more.
_DENSE_SIZE, _SPARSE_SIZE = (64, 24), (400, 12)
_N_BINS = 256
_MOST_MEAN_DEPTH = 48  # rare columns peel off a few rows at a time


@dataclass(frozen=True, eq=False)
class ForestExpert:
    """Node k is ``nodes[k]``: (column, first child, unused), or for a leaf (-1, start, stop) into
    ``leaf_sets`` and ``leaf_shares``. ``outcomes`` has each set's labels, and then a mark for its
    place among the sets that are scored."""

    columns: np.ndarray
    roots: np.ndarray
    nodes: np.ndarray
    thresholds: np.ndarray
    leaf_sets: np.ndarray
    leaf_shares: np.ndarray
    outcomes: sparse.csr_array

    def scores(self, X: Matrix, members: sparse.csr_array) -> Scores:
        values = np.ascontiguousarray(as_dense(X[:, self.columns]), dtype=np.float32)
        votes = np.zeros((len(values), self.outcomes.shape[1]), dtype=np.float32)
        trees = self.roots, self.nodes, self.thresholds, self.leaf_sets, self.leaf_shares
        _vote(values, *trees, self.outcomes.indptr, self.outcomes.indices, votes)
        labels, sets = np.hsplit(votes / len(self.roots), [members.shape[1]])
        return Scores([np.log((labels + 0.02) / (1.02 - labels))], [np.log(sets.T + 0.01)])


@dataclass(frozen=True)
class ForestRecipe:
    seed: int

    def tune(self, train: Rows, check: Rows) -> tuple[Self, ForestExpert]:
        return self, self.fit(train)

    def finish(self, rows: Rows, trials: list[Expert]) -> Committee:
        """The folds' trees have seen every row between them, so they are the forest."""
        return Committee(trials if len(trials) > 1 else [*trials, self.fit(rows)])

    def fit(self, train: Rows) -> ForestExpert:
        rng = np.random.default_rng([self.seed, *train.codes[:8] + 1])
        train = train.at_most(_MOST_ROWS)
        n_rows, n_labels = train.labels.shape
        n_columns, n_trees = _SPARSE_SIZE if sparse.issparse(train.features) else _DENSE_SIZE
        columns = np.argsort(-relevance(train.features, train.targets), kind="stable")[:n_columns]
        bins, edges = _binned(train.features[:, columns])
        n_tries = max(int(2 * np.sqrt(len(columns))), 1)
        fewest = 2 + min(n_rows, _ROWS_PER_TREE) // 1000
        members, trees = compact(sparse.csr_array(train.targets, dtype=np.float32)), []
        own_sets = label_sets(train.labels).codes
        for _ in range(n_trees):
            # Splits are scored on a few random sums of the labels, which keep distances.
            sketch = (
                np.eye(n_labels, LANES) if n_labels <= LANES else rng.normal(size=(n_labels, LANES))
            )
            targets = times(members, sketch) * train.weights[:, None]
            rows = rng.permutation(n_rows)[:_ROWS_PER_TREE].astype(np.uint32)
            nodes, thresholds = _tree(
                bins, edges, targets, train.weights, rows, n_tries, fewest, rng
            )
            trees.append((nodes, thresholds, *_tally(nodes, own_sets[rows], train.weights[rows])))
        nodes, thresholds, leaf_sets, leaf_shares = zip(*trees, strict=True)
        roots, firsts = (np.cumsum([0, *map(len, parts[:-1])]) for parts in (nodes, leaf_sets))
        for own, root, first in zip(nodes, roots, firsts, strict=True):
            own[:, 1:] += np.where(own[:, :1] < 0, first, root).astype(np.int32)
        arrays = map(np.concatenate, (nodes, thresholds, leaf_sets, leaf_shares))
        return ForestExpert(columns, roots, *arrays, _outcomes(train, own_sets))  # type: ignore[call-arg, arg-type]


def _outcomes(train: Rows, own_sets: np.ndarray) -> sparse.csr_array:
    examples = np.unique(own_sets, return_index=True)[1]
    codes = train.codes[examples]
    listed = np.flatnonzero(codes >= 0)
    marks = sparse.csr_array(
        (np.ones(len(listed)), (listed, codes[listed])), (len(codes), train.n_sets)
    )
    return compact(
        sparse.hstack([sparse.csr_array(train.labels[examples]), marks], dtype=np.float32)
    )


def _tally(nodes: np.ndarray, sets: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each leaf's distinct sets and their shares. The leaves' spans then point at them."""
    leaves = np.flatnonzero(nodes[:, 0] < 0)
    leaves = leaves[np.argsort(nodes[leaves, 1])]
    table = sparse.csr_array((weights, sets, np.append(nodes[leaves, 1], len(sets))))
    table.sum_duplicates()
    nodes[leaves, 1], nodes[leaves, 2] = table.indptr[:-1], table.indptr[1:]
    totals = np.add.reduceat(table.data, table.indptr[:-1]).repeat(np.diff(table.indptr))
    return table.indices.astype(np.uint16), table.data / (totals + np.float32(1e-30))


def _binned(X: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """(columns, rows) of quantile bins, and the value that ends each bin."""
    bins = np.empty(X.shape[::-1], dtype=np.uint8)
    edges = np.zeros((X.shape[1], _N_BINS), dtype=np.float32)
    by_column = sparse.csc_array(X) if sparse.issparse(X) else X
    for first in range(0, X.shape[1], 32):
        for column, values in enumerate(as_dense(by_column[:, first : first + 32]).T, first):
            distinct = np.unique(values)
            between = even_cuts((distinct[1:] + distinct[:-1]) / 2, _N_BINS)
            bins[column], edges[column, : len(between)] = np.searchsorted(between, values), between
    return bins, edges


def _tree(
    bins: np.ndarray,
    edges: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    order: np.ndarray,
    n_tries: int,
    fewest: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """One tree's nodes and thresholds. ``order`` ends up sorted by leaf."""
    nodes = np.full((2 * len(order) + 1, 3), -1, dtype=np.int32)
    nodes[0, 1:] = 0, len(order)
    cuts = np.zeros(len(nodes), dtype=np.int64)
    scratch = np.arange(len(bins)), lane_zeros(2, LANES), np.empty_like(order)
    state = rng.integers(1, 2**62, size=1, dtype=np.uint64)
    n_nodes = _grow(bins, targets, weights, order, n_tries, fewest, state, *scratch, nodes, cuts)
    return nodes[:n_nodes].copy(), edges[nodes[:n_nodes, 0], cuts[:n_nodes]]


@helper
def _draw(state: np.ndarray, limit: int) -> int:
    """A whole number below ``limit``, from a generator that no other thread shares."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(state[0] >> np.uint64(33)) * limit >> 31  # type: ignore[return-value]


@fast_kernel
def _grow(
    bins: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    order: np.ndarray,
    n_tries: int,
    fewest: int,
    state: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
    above: np.ndarray,
    nodes: np.ndarray,
    cuts: np.ndarray,
) -> int:
    """Split nodes in turn, each by the best of a few random cuts, and count them."""
    n_nodes, work = 1, 0
    for node in range(len(nodes)):
        if node == n_nodes:
            break
        start, stop = nodes[node, 1], nodes[node, 2]
        rows = order[start:stop]
        work += len(rows)
        if len(rows) < fewest or work > _MOST_MEAN_DEPTH * len(order):
            continue
        for k in range(LANES):
            sums[0, k] = 0
        weight = 0.0
        for row in rows:
            add_lanes(sums, 0, targets, row * LANES, 1)
            weight += weights[row]
        spread = 0.0
        for row in rows[:32]:
            for k in range(LANES):
                spread += abs(targets[row, k] * weight - sums[0, k] * weights[row])
        if spread <= 1e-3 * weight:  # the rows seem to have one label set
            continue
        best_column, best_cut, most, n_tried = -1, 0, 0.0, 0
        for position in range(len(columns)):
            if n_tried >= n_tries or (n_tried and position >= 4 * n_tries):
                break
            pick = position + _draw(state, len(columns) - position)
            columns[position], columns[pick] = columns[pick], columns[position]
            own, low, high = bins[columns[position]], 255, 0
            for row in rows:
                low, high = min(low, own[row]), max(high, own[row])
            if low == high:
                continue
            cut, n_above, n_tried = low + _draw(state, high - low), 0, n_tried + 1
            for row in rows:
                above[n_above] = row
                n_above += own[row] > cut
            for k in range(LANES):
                sums[1, k] = 0
            upper = 1e-9
            for row in above[:n_above]:
                add_lanes(sums, LANES, targets, row * LANES, 1)
                upper += weights[row]
            gain = np.float32(0)
            for k in range(LANES):
                gain += (sums[1, k] - sums[0, k] * np.float32(upper / weight)) ** 2
            score = 1e-12 + float(gain) / (upper * abs(weight - upper) + 1e-9)
            if score > most:
                best_column, best_cut, most = columns[position], cut, score
        if best_column < 0:
            continue
        n_below = 0
        for k in range(len(rows)):
            if bins[best_column, rows[k]] <= best_cut:
                rows[k], rows[n_below] = rows[n_below], rows[k]
                n_below += 1
        nodes[n_nodes, 1], nodes[n_nodes + 1, 2] = start, stop
        nodes[n_nodes, 2] = nodes[n_nodes + 1, 1] = start + n_below
        nodes[node, 0], nodes[node, 1] = best_column, n_nodes
        cuts[node] = best_cut
        n_nodes += 2
    return n_nodes


@kernel
def _vote(
    values: np.ndarray,
    roots: np.ndarray,
    nodes: np.ndarray,
    thresholds: np.ndarray,
    leaf_sets: np.ndarray,
    leaf_shares: np.ndarray,
    starts: np.ndarray,
    outcomes: np.ndarray,
    votes: np.ndarray,
) -> None:
    for root in roots:
        for row in range(len(values)):
            node = root
            while nodes[node, 0] >= 0:
                node = nodes[node, 1] + (values[row, nodes[node, 0]] > thresholds[node])
            for k in range(nodes[node, 1], nodes[node, 2]):
                for entry in range(starts[leaf_sets[k]], starts[leaf_sets[k] + 1]):
                    votes[row, outcomes[entry]] += leaf_shares[k]
