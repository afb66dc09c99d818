"""Frames, arrays and sparse matrices of features become one numeric matrix.

Categories become the codes 0, 1, ..., gaps become NaN, and sparse input stays sparse. Prose becomes
a sparse column for each of its terms, after all the other columns.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ilf._utils.errors import InputError
from ilf._utils.notes import Note
from ilf.data.feature_columns import (
    category_codes,
    read_quantities,
    refuse_complex,
    warn_of_unread,
)
from ilf.data.feature_kinds import (
    Guesses,
    Reading,
    choose_reading,
    choose_readings,
    declared_in,
    notes_on,
)
from ilf.data.frames import as_pandas, column_arrays
from ilf.data.names import align_columns, column_names, word_names
from ilf.data.sparse_columns import from_columns, nonzeros, stored_values
from ilf.data.words import Vocabulary, learn_vocabulary, mark_terms, shown

Matrix = Any  # a float ndarray or a scipy sparse array, (rows, features)
Categories = tuple[str, ...] | None  # None marks a numeric feature


@dataclass(frozen=True)
class FeatureSchema:
    """How the columns of X become features.

    Attributes
    ----------
    names, named
        The columns' names (positions, if unnamed), and whether they are more than positions.
    categories
        For each column, its categories or None.
    forms
        (position, decimal mark or format of time), for quantities that may come as text.
    vocabularies
        (position, vocabulary), for prose.
    notes
        What was not plain about reading the columns, a sentence each.
    left_out
        The positions of the columns that are no features, such as ids. Later rows may lack them.
    """

    names: tuple[Hashable, ...]
    named: bool
    categories: tuple[Categories, ...]
    forms: tuple[tuple[int, str], ...] = ()
    vocabularies: tuple[tuple[int, Vocabulary], ...] = ()
    notes: tuple[str, ...] = ()
    left_out: tuple[int, ...] = ()

    @property
    def feature_names(self) -> tuple[Hashable, ...]:
        """The names of the matrix's columns: those of X, but with words in place of prose."""
        if not (self.vocabularies or self.left_out):
            return self.names
        names = [self.names[j] for j in self._plain_columns()]
        is_alone = len(self.used_names) == 1
        for j, terms in self.vocabularies:
            names += word_names(self.names[j], map(shown, terms), is_alone)
        return tuple(names)

    @property
    def used_names(self) -> tuple[Hashable, ...]:
        """The columns that later rows must have."""
        return tuple(name for j, name in enumerate(self.names) if j not in self.left_out)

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
        table = align_columns(self._with_left_out(as_table(X)), self.names, "feature")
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

    def _with_left_out(self, table: Any) -> Any:
        if not self.left_out or not isinstance(table, pd.DataFrame):
            return table
        absent = [self.names[j] for j in self.left_out if self.names[j] not in table]
        if not absent or not all(name in table for name in self.used_names):
            return table
        return table.reindex(columns=[*table.columns, *absent])

    def _needs_frame(self) -> bool:
        has_categories = any(categories is not None for categories in self.categories)
        return has_categories or bool(self.vocabularies or self.left_out)

    def _plain_columns(self) -> list[int]:
        others = {*dict(self.vocabularies), *self.left_out}
        return [j for j in range(len(self.names)) if j not in others]


def read_features(X: Any, words: bool = False) -> tuple[Matrix, FeatureSchema]:
    """Validate features and learn their schema. Without ``words``, a column is one feature."""
    features, schema, _ = read_table(X, words)
    return features, schema


def read_table(X: Any, words: bool) -> tuple[Matrix, FeatureSchema, tuple[Note, ...]]:
    """As `read_features`, with notes on what was not plain."""
    table = as_table(X)
    if not isinstance(table, pd.DataFrame):
        schema = FeatureSchema(tuple(range(table.shape[1])), False, (None,) * table.shape[1])
        return _checked(_array_to_matrix(table), schema), schema, ()
    arrays = column_arrays(table)
    schema, notes = _frame_schema(table, arrays, words)
    return _checked(_frame_to_matrix(table, arrays, schema, is_later=False), schema), schema, notes


def _frame_schema(
    frame: pd.DataFrame, arrays: list[Any], words: bool
) -> tuple[FeatureSchema, tuple[Note, ...]]:
    names, named = column_names(frame, "feature")
    columns = dict(zip(names, arrays, strict=True))
    guesses = Guesses(finds_ids=False, finds_text=False)
    if words:
        guesses = Guesses(declared_in(frame))
    readings = choose_readings(columns, guesses)
    vocabularies = []
    for j, name in enumerate(names):
        if readings[name].kind != "text":
            continue
        if vocabulary := learn_vocabulary(frame.iloc[:, j]):
            vocabularies.append((j, vocabulary))
        else:  # no two texts share a word
            readings[name] = choose_reading(columns[name], name, Guesses(finds_text=False))
    by_position = list(enumerate(readings.values()))
    notes = notes_on(readings)
    schema = FeatureSchema(
        names,
        named,
        categories=tuple(r.categories if r.kind == "category" else None for _, r in by_position),
        forms=tuple((j, reading.form) for j, reading in by_position if reading.form),
        vocabularies=tuple(vocabularies),
        notes=tuple(map(str, notes)),
        left_out=tuple(j for j, reading in by_position if reading.kind == "id"),
    )
    return schema, notes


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
        name, categories = schema.names[j], schema.categories[j]
        if categories is not None:
            values = category_codes(arrays[j], name, categories)
        elif _is_plain_numbers(arrays[j]):
            return np.asarray(arrays[j])
        else:
            values = read_quantities(arrays[j], name, forms.get(j))
        if is_later and np.isnan(values).any():
            reading = Reading(categories=categories or (), form=forms.get(j))
            warn_of_unread(arrays[j], name, reading, values)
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
