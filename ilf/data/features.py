"""Frames, arrays and sparse matrices of features become one numeric matrix.

Categories become the codes 0, 1, ..., gaps become NaN, and sparse input stays sparse.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ilf._errors import InputError
from ilf.data.names import align_columns, column_names

Matrix = Any  # a float ndarray or a scipy sparse array, (rows, features)
Categories = tuple[str, ...] | None  # None marks a numeric feature


@dataclass(frozen=True)
class FeatureSchema:
    """The features' names (positions, if unnamed) and the categories of the nominal ones."""

    names: tuple[Hashable, ...]
    named: bool
    categories: tuple[Categories, ...]

    @property
    def categorical(self) -> np.ndarray:
        """Which features hold category codes."""
        return np.array([levels is not None for levels in self.categories], dtype=bool)

    def encode(self, X: Any, owner: str = "the model") -> Matrix:
        """Encode later rows. Frames are matched by name; an unseen category becomes a gap."""
        table = align_columns(as_table(X), self.names, "feature")
        if table.shape[1] != len(self.names):
            raise InputError(
                f"X has {table.shape[1]} features, but {owner} is expecting "
                f"{len(self.names)} features as input."
            )
        if not isinstance(table, pd.DataFrame) and self.categorical.any():
            if sparse.issparse(table):
                raise InputError(f"X is a sparse matrix, but {owner} has categories. Pass a frame.")
            table = pd.DataFrame(table)
        return _to_matrix(table, self)


def read_features(X: Any) -> tuple[Matrix, FeatureSchema]:
    """Validate features and learn their schema."""
    table = as_table(X)
    width = table.shape[1]
    if isinstance(table, pd.DataFrame):
        names, named = column_names(table, "feature")
        categories = tuple(
            None if _is_quantity(dtype) else _categories(table, j, dtype)
            for j, dtype in enumerate(table.dtypes)
        )
        schema = FeatureSchema(names, named, categories)
    else:
        schema = FeatureSchema(tuple(range(width)), False, (None,) * width)
    return _to_matrix(table, schema), schema


def check_same_rows(features: Matrix, labels: np.ndarray) -> None:
    """Refuse features and labels of different lengths."""
    if features.shape[0] != len(labels):
        raise InputError(f"X has {features.shape[0]} rows, but Y has {len(labels)}.")


def as_table(X: Any) -> Any:
    """A frame, a sparse matrix or a two-dimensional array of numbers."""
    if isinstance(X, pd.Series):
        X = X.to_frame()
    if isinstance(X, pd.DataFrame):
        return X
    try:
        table = X if sparse.issparse(X) else np.asarray(X)
    except ValueError as error:
        raise InputError(
            "X must have one column per feature, but its rows differ in length."
        ) from error
    if table.ndim != 2:
        raise InputError(
            f"X must have one column per feature, but its shape is {table.shape}. "
            "Reshape your data with reshape(-1, 1) if it is a single feature."
        )
    if table.dtype.kind in "US":  # numpy turned the numbers of a mixed list into text
        table = np.asarray(X, dtype=object)
    if table.dtype.kind == "O" or hasattr(X, "columns"):
        return pd.DataFrame(table, columns=getattr(X, "columns", None)).infer_objects()
    return table


def _is_quantity(dtype: Any) -> bool:
    return dtype.kind in "biufcmM"


def _categories(table: pd.DataFrame, position: int, dtype: Any) -> Categories:
    if isinstance(dtype, pd.CategoricalDtype):
        return tuple(dict.fromkeys(map(_category_name, dtype.categories.tolist())))
    column = table.iloc[:, position]
    if pd.api.types.infer_dtype(column) in (
        "integer",
        "floating",
        "mixed-integer-float",
        "decimal",
    ):
        return None
    try:
        return tuple(sorted(set(map(_category_name, column.dropna().unique()))))
    except TypeError as error:
        name = table.columns.tolist()[position]
        raise InputError(f"Feature {name!r} must hold numbers or categories ({error}).") from error


def _category_name(value: Any) -> str:
    """Text that is the same for 3, 3.0 and '3', since one gap turns whole numbers into floats."""
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if is_whole else value)


def _to_matrix(table: Any, schema: FeatureSchema) -> Matrix:
    if isinstance(table, pd.DataFrame):
        matrix = _frame_to_matrix(table, schema)
    else:
        _refuse_complex(table.dtype)
        dtype = np.float32 if np.can_cast(table.dtype, np.float32) else np.float64
        if sparse.issparse(table):
            matrix = sparse.csc_array(table, dtype=dtype, copy=True)
            matrix.sum_duplicates()
        else:
            matrix = np.asarray(table, dtype=dtype)
    if np.isinf(matrix.data if sparse.issparse(matrix) else matrix).any():
        entries = sparse.coo_array(matrix)
        first = np.argmax(np.isinf(entries.data))
        name, row = schema.names[entries.col[first]], entries.row[first] + 1
        raise InputError(f"Feature {name!r} is infinite in row {row}. Use NaN for a gap.")
    if sparse.issparse(matrix):
        matrix.eliminate_zeros()
    return matrix


def _frame_to_matrix(frame: pd.DataFrame, schema: FeatureSchema) -> Matrix:
    dtypes = list(frame.dtypes)
    numeric = not schema.categorical.any()
    if numeric and all(isinstance(d, np.dtype) and d.kind in "biuf" for d in dtypes):
        return frame.to_numpy(np.result_type(np.float32, *set(dtypes)))
    columns = zip(
        (column for _, column in frame.items()), schema.names, schema.categories, strict=True
    )
    if not any(isinstance(dtype, pd.SparseDtype) for dtype in dtypes):
        matrix = np.empty(frame.shape, order="F")
        for j, column in enumerate(columns):
            matrix[:, j] = _numbers(*column)
        return matrix
    rows, values = zip(*(_nonzeros(*column) for column in columns), strict=True)
    starts = np.cumsum([0, *map(len, rows)])
    entries = np.concatenate(values, dtype=np.float64), np.concatenate(rows), starts
    return sparse.csc_array(entries, shape=frame.shape)


def _nonzeros(column: pd.Series, name: Hashable, categories: Categories) -> tuple[np.ndarray, ...]:
    array = column.array
    if isinstance(array, pd.arrays.SparseArray) and categories is None and _omits_zeros(array):
        return array.sp_index.indices, array.sp_values
    values = _numbers(column, name, categories)
    rows = np.flatnonzero(values).astype(np.int32)
    return rows, values[rows]


def _omits_zeros(array: pd.arrays.SparseArray) -> bool:
    if pd.isna(array.fill_value):
        return _pandas_marks_zeros_as_gaps() and bool(array.sp_values.all())
    return bool(array.fill_value == 0)


@cache
def _pandas_marks_zeros_as_gaps() -> bool:
    """Some versions give a converted scipy matrix a fill of NaN. In the others NaN is a gap."""
    return bool(pd.isna(pd.DataFrame.sparse.from_spmatrix(sparse.eye(2)).dtypes[0].fill_value))


def _numbers(column: pd.Series, name: Hashable, categories: Categories) -> np.ndarray:
    if categories is not None:
        array = column.array
        is_coded = isinstance(array, pd.Categorical)
        codes, uniques = (array.codes, array.categories) if is_coded else pd.factorize(column)
        known = {category: code for code, category in enumerate(categories)}
        recoded = [known.get(_category_name(value), np.nan) for value in uniques.tolist()]
        return np.array([*recoded, np.nan])[codes]
    _refuse_complex(column.dtype)
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if not _is_quantity(column.dtype):
        parsed = pd.to_numeric(column.astype(object), errors="coerce")
        unread = (parsed.isna() & column.notna()).to_numpy()
        if unread.any():
            row = int(unread.argmax())
            raise InputError(
                f"Feature {name!r} must be a number, but row {row + 1} has {column.iloc[row]!r}."
            )
        column = parsed
    return column.to_numpy(np.float64, na_value=np.nan)


def _refuse_complex(dtype: Any) -> None:
    if dtype.kind == "c":
        raise InputError("Complex data not supported: features must be real numbers or categories.")
