"""Row chunks that keep working arrays small."""

from collections.abc import Iterator
from typing import Any

from scipy import sparse

CELLS = 4_000_000


def row_chunks(n_rows: int, cells_per_row: int, fewest: int = 1) -> Iterator[slice]:
    """Consecutive slices of about ``CELLS`` cells each, and at least ``fewest`` rows."""
    step = max(fewest, CELLS // max(1, cells_per_row))
    for start in range(0, n_rows, step):
        yield slice(start, min(start + step, n_rows))


def row_parts(matrix: Any, cells_per_row: int) -> Iterator[Any]:
    """A matrix of features, a chunk of rows at a time. Sparse parts are CSC, as the whole is."""
    by_row = sparse.csr_array(matrix) if sparse.issparse(matrix) else matrix
    for rows in row_chunks(matrix.shape[0], cells_per_row, 16):
        yield sparse.csc_array(by_row[rows]) if sparse.issparse(matrix) else by_row[rows]
