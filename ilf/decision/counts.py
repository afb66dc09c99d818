"""How many labels are on: counts add across factors, so their distributions convolve."""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from ilf.decision.product import Tables, shape_of
from ilf.decision.table import SizeTable

#: A bound on memory: the cells of a chunk's `SizeTable`.
_CHUNK_CELLS = 2**20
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


def count_distribution(tables: Tables) -> np.ndarray:
    """P(s labels are on), (rows, labels + 1)."""
    n_rows, n_labels = shape_of(tables)
    counts = np.zeros((n_rows, n_labels + 1))
    for rows, _, total in _by_factor(tables):
        counts[rows, : total.shape[1]] = total
    return counts


def size_tables(tables: Tables) -> Iterator[tuple[slice, SizeTable]]:
    """Chunks of rows, each with the table of all labels.

    A label's counts within its factor are convolved with the count of all other factors.
    """
    _, n_labels = shape_of(tables)
    for rows, parts, total in _by_factor(tables):
        if tables[0].labels == tuple(range(n_labels)):
            yield rows, parts[0]
            continue
        n_rows, n_sizes = total.shape
        joint = np.empty((n_rows, n_labels, n_sizes))
        others = _leave_one_out([part.sizes for part in parts], np.ones((n_rows, 1)))
        for table, part, rest in zip(tables, parts, others, strict=True):
            inside = part.labels.swapaxes(1, 2)
            joint[:, table.labels] = convolve(inside, rest[:, None], n_sizes)
        yield rows, SizeTable(total, joint.swapaxes(1, 2))


def _by_factor(tables: Tables) -> Iterator[tuple[slice, list[SizeTable], np.ndarray]]:
    """Chunks of rows, each with its factors' tables and the distribution of their total count.

    How many sizes matter shows only afterwards, so each chunk's length goes by the one before.
    """
    n_rows, n_labels = shape_of(tables)
    n_sizes = n_labels + 1
    start = 0
    while start < n_rows:
        rows = slice(start, min(start + 1 + _CHUNK_CELLS // (n_labels * n_sizes), n_rows))
        parts = [table._size_table(rows) for table in tables]
        total = _total([trim(part.sizes) for part in parts])
        yield rows, parts, total
        n_sizes = max(total.shape[1], *(part.n_sizes for part in parts))
        start = rows.stop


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
