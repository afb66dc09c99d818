"""Frames, arrays and sparse matrices of features become one numeric matrix.

Categories become the codes 0, 1, ..., gaps become NaN, and sparse input stays sparse. After the
plain columns come the parts of the calendar for each date, and a sparse column for each term of
prose.
"""

from collections.abc import Hashable, Mapping, Sized
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ilf._utils.errors import InputError
from ilf._utils.notes import Note
from ilf.data import times
from ilf.data.cells import DECIMAL_MARKS, name_of
from ilf.data.column_kinds import FEWEST_ROWS_OF_A_VALUE
from ilf.data.feature_columns import (
    category_codes,
    local_seconds,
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
from ilf.data.frames import column_arrays
from ilf.data.names import align_columns, column_names, word_names
from ilf.data.sparse_columns import from_columns, nonzeros, stored_values
from ilf.data.tables import as_later_table
from ilf.data.tables import as_table as as_table
from ilf.data.vectors import with_vectors_opened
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
    calendars
        (position, parts), for dates that also give their "hour", "weekday" or "season".
    pooled
        The positions of the columns with one more code, for every value that is not listed.
    """

    names: tuple[Hashable, ...]
    named: bool
    categories: tuple[Categories, ...]
    forms: tuple[tuple[int, str], ...] = ()
    vocabularies: tuple[tuple[int, Vocabulary], ...] = ()
    notes: tuple[str, ...] = ()
    left_out: tuple[int, ...] = ()
    calendars: tuple[tuple[int, tuple[str, ...]], ...] = ()
    pooled: tuple[int, ...] = ()

    @property
    def feature_names(self) -> tuple[Hashable, ...]:
        """The names of the matrix's columns: those of X, but with words in place of prose."""
        if not (self.vocabularies or self.left_out or self.calendars):
            return self.names
        names = [self.names[j] for j in self._plain_columns()]
        names += [f"{self.names[j]}: {part}" for j, parts in self.calendars for part in parts]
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
        marks += [part in times.CATEGORICAL_PARTS for _, parts in self.calendars for part in parts]
        n_terms = sum(len(terms) for _, terms in self.vocabularies)
        return np.array(marks + [False] * n_terms, dtype=bool)

    @property
    def text_columns(self) -> tuple[Hashable, ...]:
        """The columns that `encode` can read from their raw text."""
        positions = sorted(dict(self.forms).keys() | dict(self.vocabularies).keys())
        return tuple(self.names[j] for j in positions)

    def spell(self, feature: Hashable, value: float) -> str:
        """A number of the matrix as people know it, for one of the `feature_names`."""
        for j, parts in self.calendars:
            for part in parts:
                if feature == f"{self.names[j]}: {part}":
                    return times.spell_part(value, part)
        if feature in self.names:
            j = self.names.index(feature)
            if (categories := self.categories[j]) is not None:
                return categories[int(value)] if value < len(categories) else "(rare values)"
            form = dict(self.forms).get(j)
            if form is not None and form not in DECIMAL_MARKS:
                return times.spell_seconds(value, form)
        return name_of(value) if float(value).is_integer() else f"{value:.4g}"

    def encode(self, X: Any, owner: str = "the model") -> Matrix:
        """Encode later rows. Frames are matched by name; an unseen category is rare, or a gap."""
        table = self._with_left_out(as_later_table(X, self.used_names, self.named))
        table = align_columns(table, self.names, "feature")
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

    @cached_property
    def _term_places(self) -> dict[int, dict[str, int]]:
        """For each column of prose, each term's place in its vocabulary."""
        return {j: {term: k for k, term in enumerate(terms)} for j, terms in self.vocabularies}

    def _with_left_out(self, table: Any) -> Any:
        if not self.left_out or sparse.issparse(table):
            return table
        if table.shape[1] == len(self.used_names) and not _has_names(table):
            table = pd.DataFrame(table).set_axis(list(self.used_names), axis=1)
        if not isinstance(table, pd.DataFrame):
            return table
        absent = [self.names[j] for j in self.left_out if self.names[j] not in table]
        if not absent or not all(name in table for name in self.used_names):
            return table
        return table.reindex(columns=[*table.columns, *absent])

    def _needs_frame(self) -> bool:
        has_categories = any(categories is not None for categories in self.categories)
        return has_categories or bool(self.vocabularies or self.left_out or self.calendars)

    def _plain_columns(self) -> list[int]:
        others = {*dict(self.vocabularies), *self.left_out}
        return [j for j in range(len(self.names)) if j not in others]


def _has_names(table: Any) -> bool:
    return isinstance(table, pd.DataFrame) and column_names(table, "feature")[1]


def read_features(X: Any, words: bool = False) -> tuple[Matrix, FeatureSchema]:
    """Validate features and learn their schema. Without ``words``, a column is one feature."""
    table = as_table(X)
    if not isinstance(table, pd.DataFrame):
        schema = FeatureSchema(tuple(range(table.shape[1])), False, (None,) * table.shape[1])
        return _checked(_array_to_matrix(table), schema), schema
    guesses = Guesses(finds_ids=False, finds_text=False)
    if words:
        table = with_vectors_opened(table, known=None)
        guesses = Guesses(declared_in(table))
    readings = choose_readings(named_columns(table), guesses)
    features, schema, _ = fit_frame(table, readings, pools_rare=False, with_calendars=words)
    return features, schema


def named_columns(frame: pd.DataFrame) -> dict[Hashable, Any]:
    """Each column's values, by its name as a schema holds it."""
    return dict(zip(column_names(frame, "feature")[0], column_arrays(frame), strict=True))


def fit_frame(
    frame: pd.DataFrame,
    readings: Mapping[Any, Reading],
    pools_rare: bool,
    with_calendars: bool = True,
) -> tuple[Matrix, FeatureSchema, tuple[Note, ...]]:
    """The features of a frame whose columns are read so, their schema, and notes on the reading.

    With ``pools_rare``, the schema keeps no category that only a few rows have, so that it can
    be handed to others.
    """
    names, named = column_names(frame, "feature")
    arrays = column_arrays(frame)
    final = dict(readings)
    vocabularies, calendars, pooled = [], [], []
    for j, name in enumerate(names):
        if final[name].kind == "text":
            if vocabulary := learn_vocabulary(frame.iloc[:, j]):
                vocabularies.append((j, vocabulary))
            else:  # no two texts share a word
                final[name] = choose_reading(arrays[j], name, Guesses(finds_text=False))
        reading = final[name]
        if reading.kind == "time" and reading.form != times.CLOCK and with_calendars:
            seconds = local_seconds(arrays[j], name, str(reading.form))
            if parts := times.recurring_parts(seconds):
                calendars.append((j, parts))
        if reading.kind == "category" and pools_rare:
            codes = category_codes(arrays[j], name, reading.categories)
            counts = np.bincount(codes[codes >= 0].astype(np.intp))
            common = np.flatnonzero(counts >= FEWEST_ROWS_OF_A_VALUE)
            final[name] = reading._replace(categories=tuple(reading.categories[k] for k in common))
            if len(common) < np.count_nonzero(counts):
                pooled.append(j)
    by_position = list(enumerate(final[name] for name in names))
    notes = notes_on(final)
    schema = FeatureSchema(
        names,
        named,
        categories=tuple(r.categories if r.kind == "category" else None for _, r in by_position),
        forms=tuple((j, reading.form) for j, reading in by_position if reading.form),
        vocabularies=tuple(vocabularies),
        notes=tuple(map(str, notes)),
        left_out=tuple(j for j, reading in by_position if reading.kind in ("id", "groups")),
        calendars=tuple(calendars),
        pooled=tuple(pooled),
    )
    return _checked(_frame_to_matrix(frame, arrays, schema, is_later=False), schema), schema, notes


def check_same_rows(features: Matrix, labels: Sized) -> None:
    """Refuse features and labels of different lengths."""
    if features.shape[0] != len(labels):
        raise InputError(f"X has {features.shape[0]} rows, but Y has {len(labels)}.")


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
    forms = dict(schema.forms)
    plain = schema._plain_columns()
    if not (schema._needs_frame() or forms) and all(map(_is_plain_numbers, arrays)):
        return frame.to_numpy(np.result_type(np.float32, *set(frame.dtypes)))

    def numbers(j: int) -> np.ndarray:
        name = schema.names[j]
        categories = schema.categories[j]
        if categories is None:
            values = read_quantities(arrays[j], name, forms.get(j))
        else:
            values = category_codes(arrays[j], name, categories, is_pooled=j in schema.pooled)
        if is_later and j not in schema.pooled and np.isnan(values).any():
            reading = Reading(categories=categories or (), form=forms.get(j))
            warn_of_unread(arrays[j], name, reading, values)
        return values

    parts = []
    for j, own in schema.calendars:
        seconds = local_seconds(arrays[j], schema.names[j], forms[j])
        parts += [times.calendar_part(seconds, part) for part in own]
    if any(isinstance(arrays[j], pd.arrays.SparseArray) for j in plain):
        columns = [
            (schema.categories[j] is None and stored_values(arrays[j])) or nonzeros(numbers(j))
            for j in plain
        ]
        matrix = from_columns([*columns, *map(nonzeros, parts)], len(frame))
    else:
        matrix = np.empty((len(frame), len(plain) + len(parts)), order="F")
        for place, values in enumerate(chain(map(numbers, plain), parts)):
            matrix[:, place] = values
    if not schema.vocabularies:
        return matrix
    terms = [mark_terms(frame.iloc[:, j], places) for j, places in schema._term_places.items()]
    return sparse.hstack([sparse.csc_array(matrix), *terms], format="csc")


def _is_plain_numbers(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.dtype.kind in "biuf"
