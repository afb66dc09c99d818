"""Row chunks that keep working arrays small."""

from collections.abc import Iterator

CELLS = 4_000_000


def row_chunks(n_rows: int, cells_per_row: int) -> Iterator[slice]:
    """Consecutive slices of about ``CELLS`` cells each, and at least one row."""
    step = max(1, CELLS // max(1, cells_per_row))
    for start in range(0, n_rows, step):
        yield slice(start, min(start + step, n_rows))
