"""What each format's reader returns, before columns become labels, ids and features."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from ilf._errors import InputError, listing

# Cells as they were typed: whether they are numbers is decided once their role is known.
TEXT = pd.StringDtype("pyarrow")

Columns = dict[str, pd.Series]


@dataclass
class Table:
    """Named columns of equal length.

    Attributes
    ----------
    format : the name of the file's format, as ``load`` takes it.
    separator : the character between the cells of a text table.
    label_count : MEKA's ``-C``: the labels are the first k columns, or the last if it is negative.
    tag_columns : one column of 0 and 1 per label, where each row lists the labels that it has.
    unnamed : columns that the file gives no name, although it names others.
    free_text : columns that the file declares to be neither quantities nor categories.
    """

    columns: Columns
    rows: int
    format: str
    separator: str | None = None
    weights: pd.Series | None = None
    label_count: int | None = None
    tag_columns: Columns | None = None
    unnamed: set[str] = field(default_factory=set)
    free_text: set[str] = field(default_factory=set)


def is_sparse(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.SparseDtype)


def is_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.StringDtype)


def as_text(column: pd.Series) -> pd.Series:
    """Any column as text, in which a whole number has no decimals."""
    if is_text(column):
        return column
    if column.dtype == object:
        return column.map(str, na_action="ignore").astype(TEXT)
    text = (column.sparse.to_dense() if is_sparse(column) else column).astype(TEXT)
    return text.str.removesuffix(".0") if column.dtype.kind == "f" else text


def canonical(text: str) -> str:
    """One spelling for texts that look alike: composed accents, and no no-break spaces."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").strip()


def check_distinct(indices: list[int]) -> None:
    """Refuse a sparse row that gives a column twice: scipy would add the two values."""
    if len(set(indices)) < len(indices):
        raise InputError(f"the index {Counter(indices).most_common(1)[0][0]} is given twice.")


def check_unique_names(names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"More than one column is named {listing(repeated)}. Rename or drop one.")


def sparse_columns(matrix: sparse.csr_array) -> Iterator[pd.Series]:
    """Each column with a fill value of 0. ``DataFrame.sparse.from_spmatrix`` may fill with NaN."""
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
    return _as_series(sparse.csc_array((rows, 1), dtype=np.float64))


def _as_series(column: sparse.csc_array) -> pd.Series:
    return pd.Series(pd.arrays.SparseArray.from_spmatrix(column), copy=False)
