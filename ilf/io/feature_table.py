"""The columns that no other role took become typed features, or turn out to be ids or prose."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf._utils.text import listing
from ilf.data.cells import TEXT, as_text
from ilf.data.column_kinds import has_id_name, is_named_id, is_prose
from ilf.data.features import DECLARED_TEXT
from ilf.io import feature_types
from ilf.io.number_text import guess_decimal, read_plain
from ilf.io.roles import Roles
from ilf.io.selection import Names, expand, find, require
from ilf.io.subjects import is_coded_category
from ilf.io.table import Columns, holds_lists, is_sparse, is_text

Categorical = Names | Mapping[str, Iterable[object]]


class FeatureTable:
    """Builds X. ``nominal`` has the columns named as categorical, each with any known values."""

    def __init__(self, roles: Roles, categorical: Categorical | None) -> None:
        self.roles, self.notes = roles, roles.notes
        self.are_chosen = roles.features is not None
        self.guess_ids = roles.guess_ids and not self.are_chosen
        self.leading = next(iter(roles.table.columns), None)
        self.are_typed = self.are_chosen and categorical is not None
        names = {name: name for name in roles.free} if roles.features is None else roles.features
        self.columns = Columns({new: roles.table.columns.cells[old] for new, old in names.items()})
        self.found_ids: dict[str, list[str]] = {}  # by the reason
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
        roles, table = self.roles, self.roles.table
        if self.are_chosen:
            self._pass_leftovers()
        free = self.columns.only(n for n in self.columns if n not in self.nominal)
        plain = read_plain(free)
        few_words = self._few_words(free.only(name for name in free if name not in plain))
        free = free.only(name for name in free if name not in few_words)
        prose = self._prose(free.only(name for name in free if name not in plain), text)
        ids = self._evident_ids([n for n in free if n not in prose]) if self.guess_ids else set()
        numeric = free.only(name for name in free if name not in prose and name not in ids)
        codes = set(filter(self._is_code, numeric)) if ids_as_categories else set()
        plain = {name: plain[name] for name in numeric if name in plain}
        if roles.weights is not None:
            numeric.cells[roles.weights] = table.columns.cells[roles.weights]
        decimal = decimal or guess_decimal(numeric, plain, table.separator, self.notes)
        typed: dict[str, Any] = {}
        for name in self.columns:
            needs_a_look = name in codes or name == self.leading
            if name in prose:
                typed[name] = as_text(self.columns[name]).astype(TEXT).array
            elif name in few_words:
                typed[name] = few_words[name]
            elif name in plain and plain[name].mark in ("", decimal) and not needs_a_look:
                typed[name] = plain[name].values
            elif name not in ids and (column := self._typed(name, decimal, codes)) is not None:
                typed[name] = column.values
        for reason, names in self.found_ids.items():
            each = "each of " if len(names) > 1 else ""
            self.notes.append(f"Kept {each}{listing(names)} as an id, not a feature: {reason}.")
        categories = [name for name in typed if isinstance(typed[name], pd.Categorical)]
        were_text = {*few_words, *codes}
        were_text |= {name for name in categories if name in free and is_text(free[name])}
        if guessed := [name for name in categories if name in were_text]:
            self.notes.append(f"Read as categories: {listing(guessed)}.")
        X = _as_frame(typed, table.rows)
        if prose:
            X.attrs[DECLARED_TEXT] = tuple(name for name in typed if name in prose)
        return X, self._weights(decimal)

    def _few_words(self, columns: Columns) -> dict[str, Any]:
        """The typed columns, of those that are plainly categories or yes and no."""
        declared, seen, found = {*self.roles.text, *self.roles.table.prose}, dict[Any, Any](), {}
        for name, cells in columns.cells.items():
            if self.are_typed or name in declared or name == self.leading or has_id_name(name):
                continue
            if (values := feature_types.read_few_words(cells, seen)) is not None:
                found[name] = values
        return found

    def _typed(self, name: str, decimal: str, codes: set[str]) -> pd.Series | None:
        """The column as a feature, or None if its values show it to be an id."""
        column = self.columns[name]
        if (known := self.nominal.get(name)) is not None:
            return feature_types.as_known_categories(column, name, known, self.notes)
        if name in self.nominal:
            return feature_types.as_categories(column)
        if self.are_typed:
            return feature_types.as_quantities(column, name, decimal)
        if name in codes:
            typed = feature_types.as_categories(column)
        else:
            typed = feature_types.as_guessed(column, name, decimal)
        if self.guess_ids and (why := feature_types.why_no_feature(typed, name == self.leading)):
            self._make_id(name, why)
            return None
        return typed

    def _is_code(self, name: str) -> bool:
        if self.are_chosen or not has_id_name(name) or holds_lists(self.columns.cells[name]):
            return False
        return is_coded_category(self.columns[name], name)

    def _prose(self, columns: Columns, text: Names | None) -> set[str]:
        """The columns to hand on as text. Unasked, prose gets only a note."""
        roles = self.roles
        if both := [name for name in roles.text if name in self.nominal]:
            raise InputError(f"{listing(both)} cannot be both text and categorical.")
        if self.are_typed or not (text is None or roles.is_auto(text)):
            return set(roles.text)
        declared = roles.table.prose & columns.keys()
        others = (name for name in columns if name not in declared)
        found = [name for name in others if is_text(columns[name]) and is_prose(columns[name])]
        if text is None:
            if found:
                self.notes.append(
                    f"To learn from the prose in {listing(found)}, set text to 'auto'."
                )
            return declared
        if found:
            self.notes.append(f"Read as text: {listing(found)}. Set text to '' for none.")
        return {*declared, *found}

    def _evident_ids(self, names: list[str]) -> set[str]:
        table = self.roles.table
        for name in names:
            is_index = name in table.unnamed and name == self.leading
            may_be_id = is_index or has_id_name(name)
            if name in table.free_text:
                self._make_id(name, "the file declares it neither a number nor a category")
            elif may_be_id and is_named_id(self.columns[name], name, is_index):
                self._make_id(name, "it looks like an id")
        return set(self.roles.ids)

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

    def _make_id(self, name: str, reason: str) -> None:
        self.roles.ids.append(name)
        self.found_ids.setdefault(reason, []).append(name)

    def _weights(self, decimal: str) -> pd.Series | None:
        name, table = self.roles.weights, self.roles.table
        if name is None:
            return table.weights
        column = feature_types.as_quantities(table.columns[name], name, decimal)
        values = np.asarray(column, dtype=np.float64)
        if (is_bad := ~(np.isfinite(values) & (values >= 0))).any():
            row = int(is_bad.argmax())
            found = "has no value" if np.isnan(values[row]) else f"is {values[row]:g}"
            raise InputError(f"The weight {name!r} {found} in row {row + 1}. It must be 0 or more.")
        return pd.Series(values, name=name)


def _as_frame(columns: dict[str, Any], rows: int) -> pd.DataFrame:
    """Floats alone go in as one block, since pandas is slow to check thousands of columns."""
    if columns and all(isinstance(values, np.ndarray) for values in columns.values()):
        return pd.DataFrame(np.array([*columns.values()]).T, columns=list(columns), copy=False)
    return pd.DataFrame(columns, range(rows))
