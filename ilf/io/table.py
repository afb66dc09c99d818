"""What each format's reader returns, before columns become labels, ids and features."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from ilf._utils.errors import InputError
from ilf.data.cells import TEXT, holds_collections

Cells: TypeAlias = pd.Series | pa.ChunkedArray


class Columns(Mapping[str, pd.Series]):
    """Columns by name. Text stays in Arrow until it is asked for, as a Series is slow to make."""

    def __init__(self, cells: Mapping[str, Cells]) -> None:
        self.cells = dict(cells)

    def __getitem__(self, name: str) -> pd.Series:
        cells = self.cells[name]
        if isinstance(cells, pd.Series):
            return cells
        return pd.Series(pd.array(cells, dtype=TEXT), copy=False)

    def __contains__(self, name: object) -> bool:
        return name in self.cells

    def __iter__(self) -> Iterator[str]:
        return iter(self.cells)

    def __len__(self) -> int:
        return len(self.cells)

    def array(self, name: str) -> Any:
        """A column's values without a Series around them."""
        cells = self.cells[name]
        if not isinstance(cells, pd.Series):
            return pd.array(cells, dtype=TEXT)
        return cells.to_numpy() if isinstance(cells.dtype, np.dtype) else cells.array

    def only(self, names: Iterable[str]) -> "Columns":
        return Columns({name: self.cells[name] for name in names})

    def take(self, rows: np.ndarray) -> "Columns":
        """The rows at these positions."""
        positions, taken = pa.array(rows), dict[str, Cells]()
        for name, cells in self.cells.items():
            if isinstance(cells, pd.Series):
                taken[name] = cells.iloc[rows].reset_index(drop=True)
            else:
                taken[name] = cells.take(positions)
        return Columns(taken)


@dataclass
class Table:
    """Named columns of equal length. Text cells are as typed: their role decides how to read them.

    Attributes
    ----------
    format : the name of the file's format, as ``load`` takes it.
    separator : the character between the cells of a text table.
    label_count : MEKA's ``-C``: the labels are the first k columns, or the last if it is negative.
    label_names : the columns that the format itself sets apart as labels.
    tag_columns : one column of 0 and 1 per label, where each row lists the labels that it has.
    unnamed : columns that the file gives no name, although it names others.
    free_text : columns that the file declares to be neither quantities nor categories.
    prose : columns that the format declares to be text to learn from.
    joined, shared, keys : the columns that come from a second file, those that both files have,
        and those that they were joined on.
    """

    columns: Columns
    rows: int
    format: str
    separator: str | None = None
    weights: pd.Series | None = None
    label_count: int | None = None
    label_names: list[str] = field(default_factory=list)
    tag_columns: Columns | None = None
    unnamed: set[str] = field(default_factory=set)
    free_text: set[str] = field(default_factory=set)
    prose: set[str] = field(default_factory=set)
    joined: set[str] = field(default_factory=set)
    shared: set[str] = field(default_factory=set)
    keys: tuple[str, ...] = ()


def text_cells(cells: Sequence[str | None]) -> pa.ChunkedArray:
    """Text as Arrow holds it, with null for an empty cell."""
    return pa.chunked_array([[cell or None for cell in cells]], pa.large_string())


def is_sparse(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.SparseDtype)


def is_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.StringDtype)


def holds_lists(cells: Cells) -> bool:
    """Whether the cells are lists or records, as JSON and Parquet can hold."""
    return isinstance(cells, pd.Series) and holds_collections(cells)


def check_distinct(indices: list[int]) -> None:
    """Refuse a sparse row that gives a column twice: scipy would add the two values."""
    if len(set(indices)) < len(indices):
        raise InputError(f"the index {Counter(indices).most_common(1)[0][0]} is given twice.")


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
