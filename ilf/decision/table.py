"""One factor's distribution over its own label sets, for many rows."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from ilf.data.chunks import row_chunks
from ilf.data.indicators import column_labels, column_values, indicators
from ilf.data.label_sets import find_sets, label_sets
from ilf.decision.table_input import (
    divide_rows,
    read_n_values,
    read_positions,
    read_probabilities,
    read_sets,
)

#: Stands for a label's code where that is not known.
UNKNOWN = -1
#: For speed only: chunks so much shorter than usual stay in the cache.
_CACHE_FACTOR = 16


class Top(NamedTuple):
    """Each row's likeliest sets, (rows, k, labels), and their log probabilities, -inf if spare.

    No set that the search passed over has a log probability above ``log_rival``, (rows,).
    """

    sets: np.ndarray
    logs: np.ndarray
    log_rival: np.ndarray


class SizeTable(NamedTuple):
    """For binary labels: P(s are on), (rows, s), and P(s are on, and i is), (rows, s, i)."""

    sizes: np.ndarray
    labels: np.ndarray

    @classmethod
    def zeros(cls, n_rows: int, n_sizes: int, n_labels: int) -> Self:
        return cls(np.zeros((n_rows, n_sizes)), np.zeros((n_rows, n_sizes, n_labels)))

    @property
    def n_sizes(self) -> int:
        return int(self.sizes.shape[1])


class Marks:
    """Matrices with a row for each set. They are built once for all tables of the same sets."""

    def __init__(self, sets: np.ndarray, n_values: np.ndarray) -> None:
        self._sets = sets
        self._n_values = n_values

    @cached_property
    def members(self) -> sparse.csr_array:
        return sparse.csr_array(indicators(self._sets, self._n_values)).astype(np.float64)

    @cached_property
    def packed(self) -> np.ndarray:
        return np.asfortranarray(np.packbits(indicators(self._sets, self._n_values), axis=1))

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.members.indptr)

    @cached_property
    def by_size(self) -> sparse.csr_array:
        """Row t marks the size of set t."""
        n_sets = len(self._sets)
        return sparse.csr_array((np.ones(n_sets), (np.arange(n_sets), self.sizes)))

    @cached_property
    def by_size_and_label(self) -> sparse.csr_array:
        """Row t marks column s·q + i if set t has s of the q labels, and among them i."""
        n_sets, n_labels = self._sets.shape
        numbers, labels = self.members.tocoo().coords
        cells = numbers, self.sizes[numbers] * n_labels + labels
        shape = n_sets, self.by_size.shape[1] * n_labels
        return sparse.csr_array((np.ones(len(numbers)), cells), shape=shape)


class FactorTable:
    """The probability of each of a factor's label sets, in each row.

    Parameters
    ----------
    labels : sequence of int
        The positions of the factor's q labels among all the labels.
    sets : array-like of shape (T, q)
        Distinct label sets, of 0 and 1. A set left out has probability 0.
    probabilities : array-like or sparse matrix of shape (rows, T)
        Each row sums to 1. A sparse table stays sparse.
    n_values : sequence of int, optional
        How many values each label has, if not 2. ``sets`` then holds their codes, from 0.

    Examples
    --------
    >>> FactorTable([0, 2], [[0, 0], [1, 1]], [[0.3, 0.7]])
    <FactorTable of labels (0, 2): 2 sets, 1 rows>
    """

    def __init__(
        self,
        labels: Sequence[int] | np.ndarray,
        sets: Any,
        probabilities: Any,
        *,
        n_values: Sequence[int] | np.ndarray | None = None,
    ) -> None:
        self.labels = read_positions(labels)
        self._n_values = read_n_values(n_values, len(self.labels))
        self.sets = read_sets(sets, self._n_values)
        self.probabilities = read_probabilities(probabilities, len(self.sets))
        self._n_rows: int = self.probabilities.shape[0]
        self._marks = Marks(self.sets, self._n_values)

    def __repr__(self) -> str:
        n_rows, n_sets = self.probabilities.shape
        return f"<FactorTable of labels {self.labels}: {n_sets} sets, {n_rows} rows>"

    # The methods below are all that differs for a table that cannot list its sets.

    def _take(self, rows: np.ndarray | slice) -> "FactorTable":
        return self._with(self.probabilities[rows])

    def _with(self, probabilities: Any) -> "FactorTable":
        table = _copy(self)
        table.probabilities = probabilities
        table._n_rows = probabilities.shape[0]
        return table

    def _log_probability(self, rows: np.ndarray, sets: np.ndarray) -> np.ndarray:
        """Of ``sets[i]`` in row ``rows[i]``."""
        numbers = find_sets(self.sets, sets)
        found = np.where(numbers >= 0, self.probabilities[rows, np.maximum(numbers, 0)], 0.0)
        with np.errstate(divide="ignore"):
            return np.log(found)

    def _marginals(self) -> np.ndarray:
        """(rows, columns), with the columns of `indicators`."""
        return np.asarray(expectation(self, self._marks.members))

    def _size_table(self, rows: slice) -> SizeTable:
        """Of some rows, up to the size of the largest set."""
        sizes = expectation(self, self._marks.by_size, rows)
        labels = expectation(self, self._marks.by_size_and_label, rows)
        return SizeTable(sizes, labels.reshape(*sizes.shape, len(self.labels)))

    def _standard_error(self) -> np.ndarray:
        """For each row, that of a sum over sets of any number between 0 and 1."""
        return np.zeros(self._n_rows)

    def _given(self, states: np.ndarray) -> tuple["FactorTable", np.ndarray]:
        """The table given some labels' codes, and their log probability.

        A row in which they are impossible stays as it is.
        """
        own = states[:, column_labels(self._n_values)]
        on = own == column_values(self._n_values)
        off = ~on & (own != UNKNOWN)
        chunks = []
        totals = np.empty(self._n_rows)
        for rows, numbers, probabilities in candidates(self):
            agrees = overlaps(self, numbers, on[rows]) == on[rows].sum(axis=1, keepdims=True)
            agrees &= overlaps(self, numbers, off[rows]) == 0
            totals[rows] = (probabilities * agrees).sum(axis=1)
            agrees = (agrees | (totals[rows, None] == 0)) & (probabilities > 0)
            cells = (np.nonzero(agrees)[0], numbers[agrees])
            shape = (len(numbers), len(self.sets))
            chunks.append(sparse.csr_array((probabilities[agrees], cells), shape=shape))
        kept = sparse.vstack(chunks, format="csr")
        kept = kept if sparse.issparse(self.probabilities) else kept.toarray()
        with np.errstate(divide="ignore"):
            return self._with(divide_rows(kept, np.where(totals > 0, totals, 1))), np.log(totals)

    def _draw(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """(rows, size, labels)."""
        uniforms = rng.random((self._n_rows, size))
        drawn = np.empty((self._n_rows, size), np.intp)
        for rows, numbers, probabilities in candidates(self):
            drawn[rows] = np.take_along_axis(numbers, invert_cdf(probabilities, uniforms[rows]), 1)
        return np.asarray(self.sets[drawn])

    def _mode(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's likeliest set, its probability, and a bound on that of any set."""
        if isinstance(self.probabilities, np.ndarray):
            numbers = self.probabilities.argmax(axis=1)
            best = self.probabilities[np.arange(self._n_rows), numbers]
            return self.sets[numbers], best, best
        return mode_of(self._top(1))

    def _top(self, k: int) -> Top:
        best_numbers = np.zeros((self._n_rows, k), np.int32)
        best = np.zeros((self._n_rows, k))
        for rows, numbers, probabilities in candidates(self):
            kept = _greatest(probabilities, k)
            best_numbers[rows, : kept.shape[1]] = np.take_along_axis(numbers, kept, axis=1)
            best[rows, : kept.shape[1]] = np.take_along_axis(probabilities, kept, axis=1)
        with np.errstate(divide="ignore"):
            return Top(self.sets[best_numbers], np.log(best), np.full(self._n_rows, -np.inf))


def mode_of(top: Top) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The result of a search, as `FactorTable._mode` gives it."""
    return top.sets[:, 0], np.exp(top.logs[:, 0]), np.exp(np.maximum(top.logs[:, 0], top.log_rival))


def _copy(table: FactorTable) -> FactorTable:
    """As ``copy.copy``, which is too slow for one row of a thousand tables."""
    twin = object.__new__(type(table))
    vars(twin).update(vars(table))
    return twin


def with_probabilities(table: FactorTable, probabilities: np.ndarray) -> FactorTable:
    """The same sets for other rows, whose probabilities were normalised in single precision."""
    by_row = probabilities.astype(np.float64, order="C")
    by_row /= by_row.sum(axis=1, keepdims=True)
    return table._with(read_probabilities(by_row, len(table.sets)))


def independent_tables(on: np.ndarray) -> list[FactorTable]:
    """A table for each binary label, from its probability of being on, (rows, labels)."""
    first = FactorTable([0], [[0], [1]], np.column_stack([1 - on[:, 0], on[:, 0]]))
    both = np.stack([1 - on.T, on.T], axis=2)
    return [renumbered(first._with(own), [label]) for label, own in enumerate(both)]


def _greatest(values: np.ndarray, k: int) -> np.ndarray:
    """The places of each row's k greatest, in order. A tie goes to the earlier place."""
    if k > 16:
        return np.argsort(-values, axis=1, kind="stable")[:, :k]
    left = values.copy()
    places = []
    for _ in range(min(k, values.shape[1])):
        places.append(left.argmax(axis=1))
        left[np.arange(len(left)), places[-1]] = -1
    return np.column_stack(places)


def renumbered(table: FactorTable, positions: Sequence[int]) -> FactorTable:
    """The same table, with label j called ``positions[j]``."""
    moved = _copy(table)
    moved.labels = tuple(int(positions[label]) for label in table.labels)
    return moved


def candidate_table(sets: np.ndarray, chances: np.ndarray, least: float = -1) -> tuple[Any, Any]:
    """The distinct sets among (rows, candidates, labels) above ``least``, and a sparse table."""
    rows, places = np.nonzero(chances > least)
    distinct, _, codes = label_sets(sets[rows, places])
    entries = chances[rows, places], (rows, codes)
    return distinct, sparse.csr_array(entries, (len(sets), len(distinct)))


def row_count(table: FactorTable) -> int:
    return table._n_rows


def set_sizes(table: FactorTable) -> np.ndarray:
    """The number of labels on in each of the table's sets."""
    return table._marks.sizes


def expectation(table: FactorTable, values: sparse.csr_array, rows: slice | None = None) -> Any:
    """The mean of ``values``, (T, columns), under each row's probabilities."""
    probabilities = table.probabilities if rows is None else table.probabilities[rows]
    if sparse.issparse(probabilities):
        return (probabilities @ values).toarray()
    # scipy copies the dense operand of a product with a sparse one.
    chunks = row_chunks(*probabilities.shape)
    return np.concatenate([probabilities[chunk] @ values for chunk in chunks])


def candidates(table: FactorTable) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Chunks of rows, each with its rows' set numbers and their probabilities, (rows, width).

    A sparse row lists only its own sets, padded with probability 0.
    """
    matrix = table.probabilities
    if not sparse.issparse(matrix):
        for rows in row_chunks(len(matrix), _CACHE_FACTOR * matrix.shape[1]):
            yield (
                rows,
                np.broadcast_to(np.arange(matrix.shape[1]), matrix[rows].shape),
                matrix[rows],
            )
        return
    lengths = np.diff(matrix.indptr)
    for rows in row_chunks(len(lengths), lengths.max()):
        stored = slice(matrix.indptr[rows.start], matrix.indptr[rows.stop])
        filled = np.arange(lengths[rows].max()) < lengths[rows, None]
        numbers = np.zeros(filled.shape, dtype=np.intp)
        probabilities = np.zeros(filled.shape)
        numbers[filled] = matrix.indices[stored]
        probabilities[filled] = matrix.data[stored]
        yield rows, numbers, probabilities


def overlaps(table: FactorTable, numbers: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """How many labels each candidate set, (rows, width), shares with its row's mask, (rows, q)."""
    shared = np.zeros(numbers.shape, dtype=np.int32)
    for set_bytes, mask_bytes in zip(
        table._marks.packed.T, np.packbits(masks, axis=1).T, strict=True
    ):
        rows = np.flatnonzero(mask_bytes)
        shared[rows] += np.bitwise_count(set_bytes[numbers[rows]] & mask_bytes[rows, None])
    return shared


def invert_cdf(probabilities: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """Turn uniform numbers, (rows, samples), into places in each row of probabilities."""
    cumulative = probabilities.cumsum(axis=1)
    cumulative /= cumulative[:, -1:]
    # Bisect all rows at once for the first entry above the uniform number.
    low = np.zeros(uniforms.shape, dtype=np.intp)
    high = np.full_like(low, cumulative.shape[1] - 1)
    while (low < high).any():
        middle = (low + high) // 2
        above = np.take_along_axis(cumulative, middle, axis=1) > uniforms
        low = np.where(above, low, middle + 1)
        high = np.where(above, middle, high)
    return low
