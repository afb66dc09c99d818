"""Frames, arrays and sparse matrices of features become one numeric matrix.

Categories become the codes 0, 1, ..., gaps become NaN, and sparse input stays sparse. Prose becomes
a sparse column for each of its terms, after all the other columns.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ilf._errors import InputError, listing
from ilf.data.feature_columns import (
    Categories,
    Reading,
    choose_reading,
    read_column,
    refuse_complex,
    warn_of_unread,
)
from ilf.data.frames import as_pandas
from ilf.data.names import align_columns, column_names, word_names
from ilf.data.words import Vocabulary, mark_terms, shown

Matrix = Any  # a float ndarray or a scipy sparse array, (rows, features)
#: The key in ``DataFrame.attrs`` that lists columns to be read as words, whatever they look like.
DECLARED_TEXT = "ilf_text"


@dataclass(frozen=True)
class FeatureSchema:
    """How the columns of X become features.

    Attributes
    ----------
    names, named
        The columns' names (positions, if unnamed), and whether they are more than positions.
    categories
        For each column, its categories or None. A column that is left out has an empty tuple.
    forms
        (position, decimal mark or format of time), for quantities that may come as text.
    vocabularies
        (position, vocabulary), for prose.
    notes
        What was not plain about reading the columns, a sentence each.
    """

    names: tuple[Hashable, ...]
    named: bool
    categories: tuple[Categories, ...]
    forms: tuple[tuple[int, str], ...] = ()
    vocabularies: tuple[tuple[int, Vocabulary], ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def feature_names(self) -> tuple[Hashable, ...]:
        """The names of the matrix's columns: those of X, but with words in place of prose."""
        names = [self.names[j] for j in self._plain_columns()]
        for j, terms in self.vocabularies:
            names += word_names(self.names[j], map(shown, terms), is_alone=len(self.names) == 1)
        return tuple(names)

    @property
    def categorical(self) -> np.ndarray:
        """Which of the matrix's columns hold category codes."""
        marks = [self.categories[j] is not None for j in self._plain_columns()]
        n_terms = sum(len(terms) for _, terms in self.vocabularies)
        return np.array(marks + [False] * n_terms, dtype=bool)

    @property
    def text_columns(self) -> tuple[Hashable, ...]:
        """The columns that `encode` can read from their raw text."""
        positions = sorted(dict(self.forms).keys() | dict(self.vocabularies).keys())
        return tuple(self.names[j] for j in positions)

    def encode(self, X: Any, owner: str = "the model") -> Matrix:
        """Encode later rows. Frames are matched by name; an unseen category becomes a gap."""
        table = align_columns(as_table(X), self.names, "feature")
        if table.shape[1] != len(self.names):
            raise InputError(
                f"X has {table.shape[1]} features, but {owner} is expecting "
                f"{len(self.names)} features as input."
            )
        if not isinstance(table, pd.DataFrame) and self._needs_frame():
            if sparse.issparse(table):
                raise InputError(
                    f"X is a sparse matrix, but {owner} has categories or text. Pass a frame."
                )
            table = pd.DataFrame(table)
        return _to_matrix(table, self, is_later=True)

    def _needs_frame(self) -> bool:
        return bool(self.vocabularies) or any(levels is not None for levels in self.categories)

    def _plain_columns(self) -> list[int]:
        prose = dict(self.vocabularies)
        return [j for j in range(len(self.names)) if j not in prose]


def read_features(X: Any, words: bool = False) -> tuple[Matrix, FeatureSchema]:
    """Validate features and learn their schema. Without ``words``, a column is one feature."""
    table = as_table(X)
    width = table.shape[1]
    if isinstance(table, pd.DataFrame):
        schema = _frame_schema(table, words)
    else:
        schema = FeatureSchema(tuple(range(width)), False, (None,) * width)
    return _to_matrix(table, schema), schema


def _frame_schema(frame: pd.DataFrame, words: bool) -> FeatureSchema:
    names, named = column_names(frame, "feature")
    readings, prose = [Reading()] * len(names), frame.attrs.get(DECLARED_TEXT, ())
    for j, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufc":
            readings[j] = choose_reading(frame.iloc[:, j], names[j], words, names[j] in prose)
    noted = defaultdict(list)
    for name, reading in zip(names, readings, strict=True):
        if reading.note:
            noted[reading.note].append(name)
    return FeatureSchema(
        names,
        named,
        tuple(reading.categories for reading in readings),
        tuple((j, reading.form) for j, reading in enumerate(readings) if reading.form),
        tuple((j, reading.vocabulary) for j, reading in enumerate(readings) if reading.vocabulary),
        tuple(f"{note}: {listing(columns)}." for note, columns in noted.items()),
    )


def check_same_rows(features: Matrix, labels: np.ndarray) -> None:
    """Refuse features and labels of different lengths."""
    if features.shape[0] != len(labels):
        raise InputError(f"X has {features.shape[0]} rows, but Y has {len(labels)}.")


def as_table(X: Any) -> Any:
    """A frame, a sparse matrix or a two-dimensional array of numbers."""
    X = as_pandas(X)
    if _is_list_of_texts(X):
        X = pd.Series(X, dtype=object)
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


def _is_list_of_texts(X: Any) -> bool:
    if not (isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 1)):
        return False
    return bool(len(X) and pd.api.types.infer_dtype(X) == "string")


def _to_matrix(table: Any, schema: FeatureSchema, is_later: bool = False) -> Matrix:
    if isinstance(table, pd.DataFrame):
        matrix = _frame_to_matrix(table, schema, is_later)
    else:
        refuse_complex(table.dtype)
        dtype = np.float32 if np.can_cast(table.dtype, np.float32) else np.float64
        if sparse.issparse(table):
            matrix = sparse.csc_array(table, dtype=dtype, copy=True)
            matrix.sum_duplicates()
        else:
            matrix = np.asarray(table, dtype=dtype)
    if np.isinf(matrix.data if sparse.issparse(matrix) else matrix).any():
        entries = sparse.coo_array(matrix)
        first = np.argmax(np.isinf(entries.data))
        name, row = schema.feature_names[entries.col[first]], entries.row[first] + 1
        raise InputError(f"Feature {name!r} is infinite in row {row}. Use NaN for a gap.")
    if sparse.issparse(matrix):
        matrix.eliminate_zeros()
    return matrix


def _frame_to_matrix(frame: pd.DataFrame, schema: FeatureSchema, is_later: bool) -> Matrix:
    dtypes, forms = list(frame.dtypes), dict(schema.forms)
    if not schema._needs_frame() and all(
        isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes
    ):
        return frame.to_numpy(np.result_type(np.float32, *set(dtypes)))
    columns, plain = [column for _, column in frame.items()], schema._plain_columns()

    def numbers(j: int) -> np.ndarray:
        reading = Reading(schema.categories[j], forms.get(j))
        values = read_column(columns[j], schema.names[j], reading)
        if is_later:
            warn_of_unread(columns[j], schema.names[j], reading, values)
        return values

    def nonzeros(j: int) -> tuple[np.ndarray, np.ndarray]:
        array, is_number = columns[j].array, schema.categories[j] is None
        if isinstance(array, pd.arrays.SparseArray) and is_number and _omits_zeros(array):
            return array.sp_index.indices, array.sp_values
        values = numbers(j)
        rows = np.flatnonzero(values).astype(np.int32)
        return rows, values[rows]

    if any(isinstance(dtypes[j], pd.SparseDtype) for j in plain):
        rows, values = zip(*map(nonzeros, plain), strict=True)
        starts = np.cumsum([0, *map(len, rows)])
        entries = np.concatenate(values, dtype=np.float64), np.concatenate(rows), starts
        matrix = sparse.csc_array(entries, shape=(len(frame), len(plain)))
    else:
        matrix = np.empty((len(frame), len(plain)), order="F")
        for place, j in enumerate(plain):
            matrix[:, place] = numbers(j)
    if not schema.vocabularies:
        return matrix
    terms = [mark_terms(columns[j], vocabulary) for j, vocabulary in schema.vocabularies]
    return sparse.hstack([sparse.csc_array(matrix), *terms], format="csc")


def _omits_zeros(array: pd.arrays.SparseArray) -> bool:
    if pd.isna(array.fill_value):
        return _pandas_marks_zeros_as_gaps() and bool(array.sp_values.all())
    return bool(array.fill_value == 0)


@cache
def _pandas_marks_zeros_as_gaps() -> bool:
    """Some versions give a converted scipy matrix a fill of NaN. In the others NaN is a gap."""
    return bool(pd.isna(pd.DataFrame.sparse.from_spmatrix(sparse.eye(2)).dtypes[0].fill_value))
