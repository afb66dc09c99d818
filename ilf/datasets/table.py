"""What each format's reader returns, before columns become labels, ids and features."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import pandas as pd
from scipy import sparse

# Cells as they were typed: whether they are numbers is decided once their role is known.
TEXT = pd.StringDtype("pyarrow")


@dataclass
class Table:
    """Named columns of equal length.

    Attributes
    ----------
    labels : the label columns that the file itself declares, as names or as a signed count.
    free_text : columns that the file declares to be neither numbers nor categories.
    separator : the character between the cells of a text table.
    """

    columns: dict[str, pd.Series]
    rows: int
    weights: pd.Series | None = None
    labels: list[str] | int | None = None
    free_text: set[str] = field(default_factory=set)
    separator: str | None = None


def is_sparse(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.SparseDtype)


def is_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.StringDtype)


def sparse_columns(matrix: sparse.csr_array) -> Iterator[pd.Series]:
    """Each column with a fill value of 0. ``DataFrame.sparse.from_spmatrix`` fills with NaN."""
    by_column = matrix.tocsc()
    by_column.eliminate_zeros()
    rows = matrix.shape[0]
    zeros = sparse_zeros(rows)
    for start, end in zip(by_column.indptr[:-1], by_column.indptr[1:], strict=True):
        if start == end:
            yield zeros
            continue
        stored = (by_column.data[start:end], by_column.indices[start:end], [0, end - start])
        yield _as_series(sparse.csc_array(stored, shape=(rows, 1)))


def sparse_zeros(rows: int) -> pd.Series:
    return _as_series(sparse.csc_array((rows, 1), dtype=float))


def _as_series(column: sparse.csc_array) -> pd.Series:
    return pd.Series(pd.arrays.SparseArray.from_spmatrix(column), copy=False)
