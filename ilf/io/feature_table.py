"""The columns that no other role took become X. `ilf.data.feature_kinds` says what each one is."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf._utils.text import listing
from ilf.data import times
from ilf.data.cells import as_text
from ilf.data.column_kinds import has_id_name, is_named_id
from ilf.data.feature_columns import read_quantities, typed_column
from ilf.data.feature_kinds import (
    DECLARED_KINDS,
    DECLARED_TEXT,
    Guesses,
    Reading,
    choose_reading,
    choose_readings,
    left_out,
    notes_on,
)
from ilf.data.feature_roles import RESTATES, as_category, given_labels
from ilf.data.set_aside import SET_ASIDE
from ilf.data.spellings import places_among
from ilf.io.number_text import guess_decimal, read_plain
from ilf.io.roles import Roles
from ilf.io.selection import Names, expand, find, require
from ilf.io.table import Columns, holds_lists, is_sparse

Categorical = Names | Mapping[str, Iterable[object]]

#: As surveys name them: WTMEC2YR, PERWT, PWGTP, sample_weight. A bare "weight" is often a body's.
_WEIGHT_NAME = re.compile(
    r"wt\w{3,}|(per|hh|final|samp)_?wt|\w*wgt\w*|(p|sampl[a-z]*|survey|design|final)[ _]?weights?",
    re.IGNORECASE,
)
_MEND = "Mend it, or name the column in categorical or ids."


class FeatureTable:
    """Builds X. ``nominal`` has the columns named as categorical, each with any known values.

    ``forms`` has the format of each column that is known to hold times.
    """

    def __init__(
        self,
        roles: Roles,
        categorical: Categorical | None,
        numeric: Names | None = None,
        forms: Mapping[str, str] | None = None,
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
        found = find(expand(numeric or (), self.columns), self.columns)
        self.numeric = list(require(found, self.columns, "numeric feature").values())
        #: The kinds that X's types cannot say, so that it is not guessed at a second time.
        self.kinds: dict[str, str] = {}

    def read(
        self,
        decimal: str | None,
        is_day_first: bool | None,
        text: Names | None,
        groups: str | None,
        Y: pd.DataFrame | None,
    ) -> tuple[pd.DataFrame, pd.Series | None]:
        """The features and the rows' weights, which share one decimal mark."""
        roles = self.roles
        declared = self._declared(text)
        arrays, decimal = self._with_plain_numbers(declared, decimal)
        finds_text = roles.is_auto(text) and not self.are_typed
        guesses = Guesses(declared, True, finds_text, decimal, is_day_first)
        readings = choose_readings(arrays, guesses)
        readings |= self._declared_ids(readings, declared)
        if Y is not None and roles.is_training:
            readings = self._given_labels(arrays, readings, declared, groups, Y)
        readings |= self._kept(arrays, readings, guesses)
        if self.are_chosen:
            self._pass_leftovers()
        self._tell(readings)
        typed = {}
        for name, reading in readings.items():
            if reading.kind == "id":
                roles.ids.append(name)
            elif reading.kind != "groups":
                typed[name] = self._typed(arrays[name], name, reading)
            elif groups is None:
                typed[name] = _typed_ids(arrays[name], name, decimal)
                self.kinds[name] = "groups"
        X = _as_frame(typed, roles.table.rows)
        prose = tuple(name for name in typed if readings[name].kind == "text")
        design = {"groups": roles.groups, "weights": roles.weights}
        set_aside = {role: name for role, name in design.items() if name and name not in X}
        attributes = {DECLARED_KINDS: self.kinds, DECLARED_TEXT: prose, SET_ASIDE: set_aside}
        X.attrs = {key: value for key, value in attributes.items() if value}
        return X, self._weights(decimal)

    def _typed(self, array: Any, name: str, reading: Reading) -> Any:
        typed = typed_column(array, name, reading, "" if self.are_typed else _MEND)
        if reading.kind == "time" and "%" in str(reading.form):
            self.kinds[name] = str(reading.form)
        if name in self.numeric or (name in self.nominal and self.roles.is_training):
            self.kinds[name] = reading.kind
        known = self.nominal.get(name)
        return typed if known is None else self._as_known(typed, name, known)

    def _given_labels(
        self,
        arrays: dict[str, Any],
        readings: dict[str, Reading],
        declared: Mapping[str, str],
        groups: str | None,
        Y: pd.DataFrame,
    ) -> dict[str, Reading]:
        """The columns that are no features have a say too, since one of them may be the groups."""
        roles, columns = self.roles, self.roles.table.columns
        spare = [*roles.ids, *filter(has_id_name, roles.free if self.are_chosen else ())]
        spare = [name for name in spare if not holds_lists(columns.cells[name])]
        every = arrays | {name: columns.array(name) for name in spare}
        for name in filter(has_id_name, every):  # a format's own categories are no one's request
            if isinstance(every[name], pd.Categorical):
                every[name] = as_text(pd.Series(every[name])).array
        given = roles.group_column()
        found = given_labels(
            every,
            readings | dict.fromkeys(spare, Reading("id")),
            _codes(Y),
            declared,
            groups=None if given is None else pd.factorize(given)[0],
            finds_groups=given is None,
            listed=roles.ids,
        )
        subject = next((name for name in found if found[name].kind == "groups"), None)
        is_wanted = subject in arrays and (self.are_chosen or not (roles.guess_ids or roles.ids))
        if subject is not None and roles.is_auto(groups) and not is_wanted:
            roles.groups = subject
            roles.free.pop(subject, None)
            self.notes.append(
                f"The {roles.table.rows:,} rows have {columns[subject].nunique():,} values of "
                f"{subject!r}: took it as groups, whose rows may depend on each other. "
                "Set groups to '' for none."
            )
        return {name: found[name] for name in readings}

    def _kept(
        self,
        arrays: Mapping[str, Any],
        readings: Mapping[str, Reading],
        guesses: Guesses,
    ) -> dict[str, Reading]:
        """The readings of the columns that would be no features, had the user not said so."""
        kept = {}
        for name, reading in readings.items():
            if reading.kind == "groups" and name != self.roles.groups:
                kept[name] = as_category(arrays[name], name)
                self.kinds[name] = "category"
            elif reading.kind == "id" and not self.finds_ids and self._is_wanted(reading):
                kept[name] = choose_reading(arrays[name], name, replace(guesses, finds_ids=False))
                if reading is RESTATES or kept[name].kind == "number":
                    self.kinds[name] = kept[name].kind
        return kept

    def _is_wanted(self, reading: Reading) -> bool:
        """To name some ids is not to ask for a column that spells out the labels."""
        return reading is not RESTATES or self.are_chosen or not self.roles.ids

    def _declared(self, text: Names | None) -> dict[Any, str]:
        """The kinds that the arguments, or the format, give."""
        roles = self.roles
        if both := [name for name in roles.text if name in self.nominal]:
            raise InputError(f"{listing(both)} cannot be both text and categorical.")
        declared = dict.fromkeys(self.columns, "number") if self.are_typed else {}
        if not self.are_typed and roles.is_auto(text):
            declared |= dict.fromkeys(roles.table.prose, "text")
        declared |= dict.fromkeys(self.numeric, "number")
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

    def _declared_ids(
        self, readings: Mapping[str, Reading], declared: Mapping[str, str]
    ) -> dict[str, Reading]:
        """The columns that the format itself sets apart: row names, strings and lists."""
        table = self.roles.table
        row_names = table.unnamed & {next(iter(table.columns), None)}
        found = {}
        for name, reading in readings.items():
            if reading.kind in ("text", "time") or name in declared:
                continue
            if name in table.free_text:
                found[name] = left_out("the file declares it neither a number nor a category")
            elif name in row_names and is_named_id(self.columns[name], name, unnamed=True):
                found[name] = left_out("it looks like an id")
        return found

    def _tell(self, readings: Mapping[str, Reading]) -> None:
        asked = {*self.nominal, *self.roles.text, *self.roles.table.prose}
        guessed = {name: reading for name, reading in readings.items() if name not in asked}
        if prose := [name for name, reading in guessed.items() if reading.kind == "text"]:
            self.notes.append(f"Read as text: {listing(prose)}. Set text to '' for none.")
        self.notes += notes_on(
            {n: r for n, r in guessed.items() if r.kind not in ("text", "groups")}
        )
        categories = [
            name
            for name, reading in guessed.items()
            if reading.kind == "category"
            and not reading.note
            and not _is_category(self.columns.cells[name])
        ]
        if categories:
            self.notes.append(f"Read as categories: {listing(categories)}.")
        numbers = [name for name, reading in guessed.items() if reading.kind == "number"]
        weights = list(filter(_WEIGHT_NAME.fullmatch, numbers))
        if weights and self.roles.weights is None and not self.are_chosen:
            self.notes.append(
                f"Read as a feature, though named like a sampling weight: {listing(weights)}. "
                "To weigh the rows by it, set weights."
            )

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


def _codes(Y: pd.DataFrame) -> pd.DataFrame:
    """Typed labels as numbers that rise with their codes, from 0. Mostly they are just that."""
    if all(dtype == np.int8 for dtype in Y.dtypes) and Y.min(axis=None) >= 0:
        return Y
    codes = Y.apply(lambda column: pd.factorize(column, sort=True)[0].astype(np.float32))
    return codes.mask(codes < 0)


def _typed_ids(array: Any, name: str, decimal: str) -> Any:
    """Ids as numbers, if floats can hold them, and else as categories."""
    reading = choose_reading(array, name, Guesses({}, False, False, decimal))
    if reading.kind == "number":
        numbers = read_quantities(array, name, reading.form)
        if not (np.abs(numbers) >= 2**53).any():
            return numbers
    return typed_column(array, name, as_category(array, name))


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
