"""Sparse columns: pandas' become one scipy matrix without a dense copy, and one is read back."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

#: The rows of a column that are not 0, and their values.
Stored = tuple[np.ndarray, np.ndarray]


def stored_values(array: Any) -> Stored | None:
    """What a sparse column of numbers stores, if what it omits are zeros."""
    if not isinstance(array, pd.arrays.SparseArray):
        return None
    values, fill = array.sp_values, array.dtype.fill_value
    if values.dtype.kind not in "biuf":
        return None
    omits_zeros = fill is not pd.NA and fill == 0
    if not omits_zeros and pd.isna(fill):
        omits_zeros = _pandas_marks_zeros_as_gaps() and values.all()
    return (array.sp_index.indices, values) if omits_zeros else None


def nonzeros(values: np.ndarray) -> Stored:
    rows = np.flatnonzero(values).astype(np.int32)
    return rows, values[rows]


def from_columns(columns: Sequence[Stored], n_rows: int) -> sparse.csc_array:
    rows, values = [column[0] for column in columns], [column[1] for column in columns]
    starts = np.cumsum([0, *map(len, rows)])
    entries = np.concatenate(values, dtype=np.float64), np.concatenate(rows), starts
    return sparse.csc_array(entries, shape=(n_rows, len(columns)))


def dense_column(matrix: np.ndarray | sparse.csc_array, column: int) -> np.ndarray:
    """One column of a dense or CSC matrix. SciPy's indexing takes a hundred times as long."""
    if isinstance(matrix, np.ndarray):
        return matrix[:, column]
    stored = slice(matrix.indptr[column], matrix.indptr[column + 1])
    values = np.zeros(matrix.shape[0], dtype=matrix.dtype)
    values[matrix.indices[stored]] = matrix.data[stored]
    return values


@cache
def _pandas_marks_zeros_as_gaps() -> bool:
    """Some versions give a converted scipy matrix a fill of NaN. In the others NaN is a gap."""
    return bool(pd.isna(pd.DataFrame.sparse.from_spmatrix(sparse.eye(2)).dtypes[0].fill_value))
