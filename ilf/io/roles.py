"""Hand each of a table's columns to one role: label, id, group, weight, text or feature."""

from collections.abc import Iterable

import pandas as pd

from ilf._utils.errors import InputError
from ilf._utils.text import listing
from ilf.data.cells import PRINTED_GAPS, as_text
from ilf.io.nested import is_nested, parts_of
from ilf.io.selection import Names, expand, find, require
from ilf.io.svmlight import FEATURE_NAME
from ilf.io.table import Cells, Columns, Table, holds_lists, sparse_zeros

AUTO = "auto"


class Roles:
    """The names of the columns that are still free, and of those that each role has taken.

    In a file to predict, ``is_training`` is false: only the features must be there.
    """

    def __init__(self, table: Table, notes: list[str], is_training: bool) -> None:
        self.table, self.notes, self.is_training = table, notes, is_training
        self.layout_notes = tuple(notes)
        self.free = dict.fromkeys(table.columns)
        self.ids: list[str] = []
        self.guess_ids = True
        self.features: dict[str, str] | None = None  # each name asked for, and its column
        self.text: dict[str, str] = {}
        self.groups: str | None = None
        self.weights: str | None = None

    def take(self, names: Iterable[str], role: str, required: bool = True) -> dict[str, str]:
        """Remove the named columns from those that are free, and give the file's name for each."""
        names = list(names)
        if taken := [n for n in names if n in self.table.columns and n not in self.free]:
            raise InputError(f"{listing(taken)} cannot have two roles, and {role} is the second.")
        found = find(names, self.free)
        if required:
            require(found, self.table.columns, role)
        columns = {name: column for name, column in found.items() if column is not None}
        for column in columns.values():
            del self.free[column]
        return columns

    def is_auto(self, choice: object) -> bool:
        """Whether an argument is left for ilf to infer."""
        is_asked = isinstance(choice, str) and choice == AUTO and AUTO not in self.table.columns
        return choice is None or is_asked

    def column_for(self, choice: str | None, argument: str) -> str | None:
        """The one column that an argument names, whatever other role it has."""
        if not isinstance(choice, str | None):
            raise InputError(f"{argument} must be one column's name, not {choice!r}.")
        if not choice or self.is_auto(choice):
            return None
        found = find([choice], self.table.columns)
        if self.is_training:
            require(found, self.table.columns, argument)
        return found[choice]

    def open_named(self, wanted: list[str]) -> None:
        """Open the records and vectors whose parts are named, as in ``meta.source``."""
        prefixes = {name[:k] for name in wanted for k, mark in enumerate(name) if mark == "."}
        for name in sorted(prefixes, key=len):
            if name in self.free:
                self.open(name, is_asked=True)

    def open(self, name: str, is_asked: bool) -> list[str]:
        """Put a free column's parts in its place, and name them. Without any, it stays."""
        table = self.table
        if not is_nested(table.columns.cells[name]):
            return [name]
        parts = Columns(parts_of(table.columns[name], name, is_asked))
        if not parts or any(part in table.columns for part in parts):
            return [name]
        cells = dict[str, Cells]()
        for old, column in table.columns.cells.items():
            cells |= parts.cells if old == name else {old: column}
        table.columns = Columns(cells)
        table.free_text |= {part for part in parts if holds_lists(parts.cells[part])}
        self.free = {n: None for n in cells if n in self.free or n in parts}
        return list(parts)

    def open_features(self) -> None:
        """Open the records and vectors that no role has taken."""
        opened = [n for n in list(self.free) if self.open(n, is_asked=False) != [n]]
        if opened:
            self.notes.append(f"Read the parts of {listing(opened)} as columns.")

    def take_ids(self, ids: Names | None) -> None:
        if ids is not None:
            self.guess_ids = False
            self.ids = list(self.take(expand(ids, self.free), "id").values())

    def take_features(self, features: Names | None, text: Names | None) -> None:
        texts = [] if text is None or self.is_auto(text) else expand(text, self.free)
        if features is None:
            self.text = {name: name for name in self.take(texts, "text").values()}
            self.free = {n: None for n in self.table.columns if n in self.free or n in self.text}
            return
        names = []
        for name in expand(features, self.free):
            if name in self.free and name not in texts and self.is_training:
                names += self.open(name, is_asked=name in self.table.free_text)
            else:
                names.append(name)
        if self.table.format == "svmlight":  # it never mentions a column that is all zeros
            absent = [n for n in names if n not in self.table.columns and FEATURE_NAME.fullmatch(n)]
            self.table.columns.cells |= dict.fromkeys(absent, sparse_zeros(self.table.rows))
            self.free |= dict.fromkeys(absent)
        self.features = self.take(names, "feature")
        among = find(texts, self.features)
        self.text = {name: self.features[name] for name in filter(None, among.values())}
        self.text |= self.take([name for name in texts if among[name] is None], "text")
        self.features |= self.text

    def take_groups_and_weights(self, groups: str | None, weights: str | None) -> None:
        own = self.table.weights
        if own is not None and weights == own.name and weights not in self.table.columns:
            weights = None
        self.groups = self.column_for(groups, "groups")
        self.weights = self.column_for(weights, "weights")
        for name in (self.groups, self.weights, *self.table.keys):
            self.free.pop(name or "", None)
        taken = {self.groups, *self.ids, *(self.features or {}).values()}
        self.ids += [key for key in self.table.keys if key not in taken]

    def id_frame(self) -> pd.DataFrame | None:
        columns = self.table.columns
        return pd.DataFrame({n: as_text(columns[n]) for n in self.ids}) if self.ids else None

    def group_column(self) -> pd.Series | None:
        if self.groups is None:
            return None
        cells = as_text(self.table.columns[self.groups])
        return cells.mask(cells.isin(PRINTED_GAPS)).rename(self.groups)
