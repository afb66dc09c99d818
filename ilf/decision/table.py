"""One factor's distribution over its own label sets, for many rows."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ilf._errors import InputError
from ilf.data.chunks import row_chunks
from ilf.data.label_sets import find_sets, label_sets, set_keys

# Wide enough for probabilities that were normalised in single precision.
_SUM_TOLERANCE = 1e-4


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

    Examples
    --------
    >>> FactorTable([0, 2], [[0, 0], [1, 1]], [[0.3, 0.7]])
    <FactorTable of labels (0, 2): 2 sets, 1 rows>
    """

    def __init__(self, labels: Sequence[int] | np.ndarray, sets: Any, probabilities: Any) -> None:
        self.labels = _read_positions(labels)
        self.sets = _read_sets(sets, len(self.labels))
        self.probabilities = _read_probabilities(probabilities, len(self.sets))

    def __repr__(self) -> str:
        n_rows, n_sets = self.probabilities.shape
        return f"<FactorTable of labels {self.labels}: {n_sets} sets, {n_rows} rows>"

    @cached_property
    def _members(self) -> sparse.csr_array:
        return sparse.csr_array(self.sets).astype(np.float64)

    @cached_property
    def _packed(self) -> np.ndarray:
        return np.asfortranarray(np.packbits(self.sets, axis=1))


def candidate_table(sets: np.ndarray, chances: np.ndarray, least: float = -1) -> tuple[Any, Any]:
    """The distinct sets among (rows, candidates, labels) above ``least``, and a sparse table."""
    rows, places = np.nonzero(chances > least)
    distinct, _, codes = label_sets(sets[rows, places])
    entries = chances[rows, places], (rows, codes)
    return distinct, sparse.csr_array(entries, (len(sets), len(distinct)))


def row_count(table: FactorTable) -> int:
    return table.probabilities.shape[0]


def members(table: FactorTable) -> sparse.csr_array:
    """The table's sets as a sparse matrix, built once."""
    return table._members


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
        for rows in row_chunks(*matrix.shape):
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
        numbers, probabilities = np.zeros(filled.shape, dtype=np.intp), np.zeros(filled.shape)
        numbers[filled], probabilities[filled] = matrix.indices[stored], matrix.data[stored]
        yield rows, numbers, probabilities


def overlaps(table: FactorTable, numbers: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """How many labels each candidate set, (rows, width), shares with its row's mask, (rows, q)."""
    shared = np.zeros(numbers.shape, dtype=np.int32)
    for set_bytes, mask_bytes in zip(table._packed.T, np.packbits(masks, axis=1).T, strict=True):
        rows = np.flatnonzero(mask_bytes)
        shared[rows] += np.bitwise_count(set_bytes[numbers[rows]] & mask_bytes[rows, None])
    return shared


def look_up(table: FactorTable, rows: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """The probability of ``sets[i]`` in row ``rows[i]``."""
    numbers = find_sets(table.sets, sets)
    return np.where(numbers >= 0, table.probabilities[rows, np.maximum(numbers, 0)], 0.0)


def draw(table: FactorTable, uniforms: np.ndarray) -> np.ndarray:
    """Turn uniform numbers, (rows, samples), into set numbers by inverting each row's CDF."""
    drawn = np.empty(uniforms.shape, dtype=np.intp)
    for rows, numbers, probabilities in candidates(table):
        cumulative = probabilities.cumsum(axis=1)
        cumulative /= cumulative[:, -1:]
        each = np.arange(len(numbers))[:, None]
        # Bisect all rows at once for the first entry above the uniform number.
        low = np.zeros_like(drawn[rows])
        high = np.full_like(low, numbers.shape[1] - 1)
        while (low < high).any():
            middle = (low + high) // 2
            above = cumulative[each, middle] > uniforms[rows]
            low, high = np.where(above, low, middle + 1), np.where(above, middle, high)
        drawn[rows] = numbers[each, low]
    return drawn


def divide_rows(matrix: Any, totals: np.ndarray) -> Any:
    """Divide each row of a dense or CSR matrix by its total, in a copy."""
    if not sparse.issparse(matrix):
        return matrix / totals[:, None]
    divided = matrix.copy()
    divided.data /= np.repeat(totals, np.diff(matrix.indptr))
    return divided


def _read_positions(labels: Any) -> tuple[int, ...]:
    positions = np.asarray(labels)
    if positions.ndim != 1 or not positions.size or positions.dtype.kind not in "iu":
        raise InputError(f"A factor's labels must be one or more positions, not {labels!r}.")
    return tuple(positions.tolist())


def _read_sets(given: Any, n_labels: int) -> np.ndarray:
    sets = np.asarray(given)
    if sets.ndim != 2 or sets.shape[1] != n_labels or not len(sets):
        raise InputError(
            f"sets must have a row per label set and {n_labels} columns, one per label of the "
            f"factor, but its shape is {sets.shape}."
        )
    if np.count_nonzero(sets == 0) + np.count_nonzero(sets == 1) != sets.size:
        raise InputError("sets must hold only 0 and 1.")
    sets = sets.astype(np.uint8, copy=False)
    if len(np.unique(set_keys(sets))) < len(sets):
        raise InputError("sets lists a label set twice.")
    return sets


def _read_probabilities(given: Any, n_sets: int) -> Any:
    if sparse.issparse(given):
        matrix = sparse.csr_array(given, dtype=np.float64)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        values = matrix.data
    else:
        matrix = values = np.asarray(given, dtype=np.float64)
    if matrix.ndim != 2 or matrix.shape[1] != n_sets or not matrix.shape[0]:
        raise InputError(
            f"probabilities must have at least one row and {n_sets} columns, one per label set, "
            f"but its shape is {matrix.shape}."
        )
    if not values.min(initial=0) >= 0:
        raise InputError("probabilities must not be negative or missing (NaN).")
    totals = matrix.sum(axis=1)
    errors = np.abs(totals - 1)
    if errors.max() > _SUM_TOLERANCE:
        row = int(errors.argmax())
        raise InputError(f"The probabilities of row {row + 1} sum to {totals[row]:.6g}, not 1.")
    return divide_rows(matrix, totals) if errors.max() > 1e-12 else matrix
