"""The columns that no other role took become X. `ilf.data.feature_kinds` says what each one is."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf._utils.text import listing
from ilf.data import times
from ilf.data.cells import as_text
from ilf.data.column_kinds import has_id_name, is_named_id, is_prose, why_an_id
from ilf.data.feature_columns import typed_column
from ilf.data.feature_kinds import (
    DECLARED_KINDS,
    DECLARED_TEXT,
    Guesses,
    Reading,
    choose_readings,
    left_out,
    notes_on,
)
from ilf.data.spellings import places_among
from ilf.data.subjects import is_coded_category
from ilf.io.number_text import guess_decimal, read_plain
from ilf.io.roles import Roles
from ilf.io.selection import Names, expand, find, require
from ilf.io.table import Columns, holds_lists, is_sparse

Categorical = Names | Mapping[str, Iterable[object]]

_MEND = "Mend it, or name the column in categorical or ids."


class FeatureTable:
    """Builds X. ``nominal`` has the columns named as categorical, each with any known values.

    ``forms`` has the format of each column that is known to hold times.
    """

    def __init__(
        self, roles: Roles, categorical: Categorical | None, forms: Mapping[str, str] | None = None
    ) -> None:
        self.roles = roles
        self.notes = roles.notes
        self.forms = forms or {}
        self.are_chosen = roles.features is not None
        self.finds_ids = roles.guess_ids and not self.are_chosen
        self.are_typed = self.are_chosen and categorical is not None
        names = {name: name for name in roles.free} if roles.features is None else roles.features
        self.columns = Columns({new: roles.table.columns.cells[old] for new, old in names.items()})
        for name, cells in self.columns.cells.items():
            if holds_lists(cells):
                self.columns.cells[name] = as_text(cells)
        self.nominal: dict[str, Iterable[object] | None] = {}
        if categorical is not None:
            found = find(expand(categorical, self.columns), self.columns)
            known = categorical if isinstance(categorical, Mapping) else {}
            columns = require(found, self.columns, "categorical feature")
            self.nominal = {column: known.get(name) for name, column in columns.items()}

    def read(
        self, decimal: str | None, text: Names | None, ids_as_categories: bool
    ) -> tuple[pd.DataFrame, pd.Series | None]:
        """The features and the rows' weights, which share one decimal mark."""
        if self.are_chosen:
            self._pass_leftovers()
        declared = self._declared(text, ids_as_categories)
        arrays, decimal = self._with_plain_numbers(declared, decimal)
        finds_text = self.roles.is_auto(text) and not self.are_typed
        guesses = Guesses(declared, self.finds_ids, finds_text, decimal)
        readings = choose_readings(arrays, guesses)
        if self.finds_ids:
            readings |= self._declared_ids(readings)
        if text is None and not self.are_typed:
            self._offer_text(readings)
        self._tell(readings)
        typed = {}
        for name, reading in readings.items():
            if reading.kind == "id":
                self.roles.ids.append(name)
                continue
            typed[name] = typed_column(arrays[name], name, reading, "" if self.are_typed else _MEND)
            if (known := self.nominal.get(name)) is not None:
                typed[name] = self._as_known(typed[name], name, known)
        X = _as_frame(typed, self.roles.table.rows)
        X.attrs = _attributes(typed, readings)
        return X, self._weights(decimal)

    def _declared(self, text: Names | None, ids_as_categories: bool) -> dict[Any, str]:
        """The kinds that the arguments, or the format, give."""
        roles = self.roles
        if both := [name for name in roles.text if name in self.nominal]:
            raise InputError(f"{listing(both)} cannot be both text and categorical.")
        declared = dict.fromkeys(self.columns, "number") if self.are_typed else {}
        if ids_as_categories and not self.are_chosen:
            named = filter(has_id_name, self.columns)
            codes = (name for name in named if is_coded_category(self.columns.array(name), name))
            declared |= dict.fromkeys(codes, "category")
        if not self.are_typed and (text is None or roles.is_auto(text)):
            declared |= dict.fromkeys(roles.table.prose, "text")
        declared |= self.forms
        return (
            declared | dict.fromkeys(roles.text, "text") | dict.fromkeys(self.nominal, "category")
        )

    def _with_plain_numbers(
        self, declared: Mapping[str, str], decimal: str | None
    ) -> tuple[dict[str, Any], str]:
        """Each column's values, as numbers where its text plainly is; and the decimal mark."""
        roles, table = self.roles, self.roles.table
        # A long id has no exact float.
        numeric = self.columns.only(
            name
            for name in self.columns
            if declared.get(name, "number") == "number" and not has_id_name(name)
        )
        plain = read_plain(numeric)
        if roles.weights is not None:
            numeric.cells[roles.weights] = table.columns.cells[roles.weights]
        decimal = decimal or guess_decimal(numeric, plain, table.separator, self.notes)
        numbers = {name: found.values for name, found in plain.items() if found.mark in decimal}
        arrays = {n: numbers[n] if n in numbers else self.columns.array(n) for n in self.columns}
        return arrays, decimal

    def _declared_ids(self, readings: Mapping[str, Reading]) -> dict[str, Reading]:
        """The columns that the format itself sets apart: row names, strings and lists."""
        table = self.roles.table
        row_names = table.unnamed & {next(iter(table.columns), None)}
        found = {}
        for name, reading in readings.items():
            if reading.kind in ("text", "time") or name in self.nominal:
                continue
            if name in table.free_text:
                found[name] = left_out("the file declares it neither a number nor a category")
            elif name in row_names and is_named_id(self.columns[name], name, unnamed=True):
                found[name] = left_out("it looks like an id")
        return found

    def _offer_text(self, readings: Mapping[str, Reading]) -> None:
        unread = (name for name, reading in readings.items() if reading.kind == "id")
        if found := [name for name in unread if is_prose(self.columns[name])]:
            self.notes.append(f"To learn from the prose in {listing(found)}, set text to 'auto'.")

    def _tell(self, readings: Mapping[str, Reading]) -> None:
        asked = {*self.nominal, *self.roles.text, *self.roles.table.prose}
        guessed = {name: reading for name, reading in readings.items() if name not in asked}
        if prose := [name for name, reading in guessed.items() if reading.kind == "text"]:
            self.notes.append(f"Read as text: {listing(prose)}. Set text to '' for none.")
        self.notes += notes_on({n: r for n, r in guessed.items() if r.kind in ("id", "time")})
        categories = [
            name
            for name, reading in guessed.items()
            if reading.kind == "category" and not _is_category(self.columns.cells[name])
        ]
        if categories:
            self.notes.append(f"Read as categories: {listing(categories)}.")

    def _as_known(
        self, typed: pd.Categorical, name: str, known: Iterable[object]
    ) -> pd.Categorical:
        """Categories in their known spelling: saving a file turns 07 into 7, and 3 into 3.0."""
        typed = typed.remove_unused_categories()
        categories = list(dict.fromkeys(map(str, known)))
        cells = list(map(str, typed.categories))
        places = np.array([*places_among(cells, categories), -1])
        is_new = places[:-1] < 0
        if unseen := [cell for cell, new in zip(cells, is_new, strict=True) if new]:
            self.notes.append(f"{name!r} has categories that are new: {listing(unseen)}.")
        places[:-1][is_new] = len(categories) + np.arange(len(unseen))
        return pd.Categorical.from_codes(places[typed.codes], categories + unseen)

    def _pass_leftovers(self) -> None:
        roles, columns = self.roles, self.roles.table.columns
        if roles.free:
            self.notes.append(f"Left out of the features: {listing(roles.free)}.")
        copied = set(roles.ids)
        if roles.guess_ids:
            copied |= {name for name in roles.free if not is_sparse(columns[name])}
            if not roles.is_training:  # these tell a reader which row a prediction is for
                copied |= {*roles.text.values(), roles.groups or "", roles.weights or ""}
            roles.ids = [name for name in columns if name in copied]

    def _weights(self, decimal: str) -> pd.Series | None:
        name, table = self.roles.weights, self.roles.table
        if name is None:
            return table.weights
        column = typed_column(table.columns.array(name), name, Reading(form=decimal))
        values = np.asarray(column, dtype=np.float64)
        if (is_bad := ~(np.isfinite(values) & (values >= 0))).any():
            row = int(is_bad.argmax())
            found = "has no value" if np.isnan(values[row]) else f"is {values[row]:g}"
            raise InputError(f"The weight {name!r} {found} in row {row + 1}. It must be 0 or more.")
        return pd.Series(values, name=name)


def _is_category(cells: Any) -> bool:
    return isinstance(cells, pd.Series) and isinstance(cells.dtype, pd.CategoricalDtype)


def _attributes(typed: Mapping[str, Any], readings: Mapping[str, Reading]) -> dict[str, Any]:
    """What the columns' types cannot say, so that X is not guessed at a second time."""
    kinds = {}
    for position, (name, array) in enumerate(typed.items()):
        reading = readings[name]
        if reading.kind == "time" and "%" in str(reading.form):
            kinds[name] = reading.form
        elif reading.kind == "number" and why_an_id(array, name, is_leading=position == 0):
            kinds[name] = "number"
    prose = tuple(name for name in typed if readings[name].kind == "text")
    attributes = {DECLARED_KINDS: kinds, DECLARED_TEXT: prose}
    return {key: value for key, value in attributes.items() if value}


def known_forms(X: pd.DataFrame) -> dict[str, str]:
    """The format of each column of times in the training features."""
    declared = X.attrs.get(DECLARED_KINDS, {})
    usual = {"M": times.ISO, "m": times.CLOCK}
    dtypes = X.dtypes.items()
    return {name: declared.get(name, usual[d.kind]) for name, d in dtypes if d.kind in usual}


def _as_frame(columns: dict[str, Any], rows: int) -> pd.DataFrame:
    """Floats alone go in as one block, since pandas is slow to check thousands of columns."""
    if columns and all(_is_floats(values) for values in columns.values()):
        return pd.DataFrame(np.array([*columns.values()]).T, columns=list(columns), copy=False)
    return pd.DataFrame(columns, range(rows))


def _is_floats(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype.kind == "f"
