"""How many labels are on: counts add across factors, so their distributions convolve."""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np
from scipy import sparse

from ilf.data.chunks import row_chunks
from ilf.decision.product import Tables, shape_of
from ilf.decision.table import FactorTable, expectation, members

# Far below rounding error. Dropping such tails leaves a few dozen counts out of hundreds.
_NEGLIGIBLE = 1e-20


def convolve(a: np.ndarray, b: np.ndarray, width: int | None = None) -> np.ndarray:
    """Convolve along the last axis, broadcasting the others; keep the first ``width`` terms."""
    if a.shape[-1] > b.shape[-1]:
        a, b = b, a
    width = width or a.shape[-1] + b.shape[-1] - 1
    result = np.zeros((*np.broadcast_shapes(a.shape[:-1], b.shape[:-1]), width))
    for shift in range(min(a.shape[-1], width)):
        result[..., shift : shift + b.shape[-1]] += a[..., shift, None] * b[..., : width - shift]
    return result


def trim(counts: np.ndarray) -> np.ndarray:
    """Drop the largest counts, as far as they are negligible in every row."""
    return counts[:, : np.flatnonzero(counts.max(axis=0) > _NEGLIGIBLE)[-1] + 1]


def set_sizes(table: FactorTable) -> np.ndarray:
    """The number of labels on in each of the table's sets."""
    return np.diff(members(table).indptr)


def count_distribution(tables: Tables) -> np.ndarray:
    """P(s labels are on), (rows, s), up to the largest s that is not negligible."""
    return _total([_factor_counts(table) for table in tables])


def label_counts(tables: Tables) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Chunks of rows, each with P(s are on), (rows, s), and P(i is on, s are on), (rows, i, s)."""
    n_rows, n_labels = shape_of(tables)
    by_factor = [_factor_counts(table) for table in tables]
    total = _total(by_factor)
    widths = [counts.shape[1] for counts in by_factor]
    indicators = [_label_and_size(t, width) for t, width in zip(tables, widths, strict=True)]
    for rows in row_chunks(n_rows, n_labels * total.shape[1]):
        counts = trim(total[rows])
        size, width = counts.shape
        joint = np.empty((size, n_labels, width))
        others = _leave_one_out([own[rows] for own in by_factor], np.ones((size, 1)))
        for table, indicator, rest in zip(tables, indicators, others, strict=True):
            inside = expectation(table, indicator, rows).reshape(size, len(table.labels), -1)
            joint[:, table.labels] = convolve(inside, rest[:, None], width)
        yield rows, counts, joint


def _factor_counts(table: FactorTable) -> np.ndarray:
    sizes = set_sizes(table)
    indicator = sparse.csr_array((np.ones(len(sizes)), (np.arange(len(sizes)), sizes)))
    return trim(expectation(table, indicator))


def _label_and_size(table: FactorTable, width: int) -> sparse.csr_array:
    """Row t marks column i·width + s if set t has label i and s labels in all."""
    numbers, labels = members(table).tocoo().coords
    sizes = set_sizes(table)[numbers]
    kept = sizes < width
    cells = numbers[kept], labels[kept] * width + sizes[kept]
    shape = len(table.sets), len(table.labels) * width
    return sparse.csr_array((np.ones(kept.sum()), cells), shape=shape)


def _total(counts: Sequence[np.ndarray]) -> np.ndarray:
    return reduce(lambda a, b: trim(convolve(a, b)), counts)


def _leave_one_out(counts: Sequence[np.ndarray], outside: np.ndarray) -> Iterator[np.ndarray]:
    """For each factor, the count of all the others. Halves the list: division is unstable."""
    if len(counts) == 1:
        yield outside
        return
    left = counts[: len(counts) // 2]
    right = counts[len(counts) // 2 :]
    yield from _leave_one_out(left, _total([outside, _total(right)]))
    yield from _leave_one_out(right, _total([outside, _total(left)]))
