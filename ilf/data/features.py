"""Frames, arrays and sparse matrices of features become one numeric matrix.

Categories become the codes 0, 1, ..., gaps become NaN, and sparse input stays sparse. Prose becomes
a sparse column for each of its terms, after all the other columns.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ilf._utils.errors import InputError
from ilf._utils.text import listing
from ilf.data.feature_columns import (
    Categories,
    Reading,
    category_codes,
    choose_reading,
    read_quantities,
    reading_by_type,
    refuse_complex,
    warn_of_unread,
)
from ilf.data.frames import as_pandas, column_arrays
from ilf.data.names import align_columns, column_names, word_names
from ilf.data.sparse_columns import from_columns, nonzeros, stored_values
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
        if not self.vocabularies:
            return self.names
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
        if not isinstance(table, pd.DataFrame):
            return _checked(_array_to_matrix(table), self)
        return _checked(_frame_to_matrix(table, column_arrays(table), self, is_later=True), self)

    def _needs_frame(self) -> bool:
        return bool(self.vocabularies) or any(levels is not None for levels in self.categories)

    def _plain_columns(self) -> list[int]:
        prose = dict(self.vocabularies)
        return [j for j in range(len(self.names)) if j not in prose]


def read_features(X: Any, words: bool = False) -> tuple[Matrix, FeatureSchema]:
    """Validate features and learn their schema. Without ``words``, a column is one feature."""
    table = as_table(X)
    if isinstance(table, pd.DataFrame):
        arrays = column_arrays(table)
        schema = _frame_schema(table, arrays, words)
        return _checked(_frame_to_matrix(table, arrays, schema, is_later=False), schema), schema
    schema = FeatureSchema(tuple(range(table.shape[1])), False, (None,) * table.shape[1])
    return _checked(_array_to_matrix(table), schema), schema


def _frame_schema(frame: pd.DataFrame, arrays: list[Any], words: bool) -> FeatureSchema:
    names, named = column_names(frame, "feature")
    if all(array.dtype.kind in "biuf" for array in arrays):
        return FeatureSchema(names, named, (None,) * len(names))
    prose = frame.attrs.get(DECLARED_TEXT, ())
    readings = [
        reading_by_type(array.dtype)
        or choose_reading(frame.iloc[:, j], names[j], words, names[j] in prose)
        for j, array in enumerate(arrays)
    ]
    categories, forms, vocabularies, notes = zip(*readings, strict=True)
    noted = defaultdict(list)
    for j, note in _by_position(notes):
        noted[note].append(names[j])
    said = tuple(f"{note}: {listing(columns)}." for note, columns in noted.items())
    return FeatureSchema(
        names, named, categories, _by_position(forms), _by_position(vocabularies), said
    )


def _by_position(values: tuple[Any, ...]) -> tuple[tuple[int, Any], ...]:
    return tuple((j, value) for j, value in enumerate(values) if value)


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


def _array_to_matrix(table: Any) -> Matrix:
    refuse_complex(table.dtype)
    dtype = np.float32 if np.can_cast(table.dtype, np.float32) else np.float64
    if not sparse.issparse(table):
        return np.asarray(table, dtype=dtype)
    matrix = sparse.csc_array(table, dtype=dtype, copy=True)
    matrix.sum_duplicates()
    return matrix


def _checked(matrix: Matrix, schema: FeatureSchema) -> Matrix:
    if np.isinf(matrix.data if sparse.issparse(matrix) else matrix).any():
        entries = sparse.coo_array(matrix)
        first = np.argmax(np.isinf(entries.data))
        name, row = schema.feature_names[entries.col[first]], entries.row[first] + 1
        raise InputError(f"Feature {name!r} is infinite in row {row}. Use NaN for a gap.")
    if sparse.issparse(matrix):
        matrix.eliminate_zeros()
    return matrix


def _frame_to_matrix(
    frame: pd.DataFrame, arrays: list[Any], schema: FeatureSchema, is_later: bool
) -> Matrix:
    forms, plain = dict(schema.forms), schema._plain_columns()
    if not schema._needs_frame() and all(_is_plain_numbers(array) for array in arrays):
        return frame.to_numpy(np.result_type(np.float32, *set(frame.dtypes)))

    def numbers(j: int) -> np.ndarray:
        reading = Reading(schema.categories[j], forms.get(j))
        if reading.categories is not None:
            values = category_codes(arrays[j], reading.categories)
        elif _is_plain_numbers(arrays[j]):
            return np.asarray(arrays[j])
        else:
            values = read_quantities(frame.iloc[:, j], schema.names[j], reading.form)
        if is_later and np.isnan(values).any():
            warn_of_unread(frame.iloc[:, j], schema.names[j], reading, values)
        return values

    if any(isinstance(arrays[j], pd.arrays.SparseArray) for j in plain):
        columns = [
            (schema.categories[j] is None and stored_values(arrays[j])) or nonzeros(numbers(j))
            for j in plain
        ]
        matrix = from_columns(columns, len(frame))
    else:
        matrix = np.empty((len(frame), len(plain)), order="F")
        for place, j in enumerate(plain):
            matrix[:, place] = numbers(j)
    if not schema.vocabularies:
        return matrix
    terms = [mark_terms(frame.iloc[:, j], vocabulary) for j, vocabulary in schema.vocabularies]
    return sparse.hstack([sparse.csc_array(matrix), *terms], format="csc")


def _is_plain_numbers(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.dtype.kind in "biuf"
