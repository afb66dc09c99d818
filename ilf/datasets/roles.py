"""Hand each of a table's columns to one role: label, id, group, weight, text or feature."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from ilf._errors import InputError, listing
from ilf.data.cells import as_text
from ilf.datasets import repeats
from ilf.datasets.label_cells import is_binary
from ilf.datasets.selection import Names, expand, find, require
from ilf.datasets.svmlight import FEATURE_NAME
from ilf.datasets.table import Columns, Table, sparse_zeros
from ilf.datasets.tag_text import are_mostly_lists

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
        return isinstance(choice, str) and choice == AUTO and AUTO not in self.table.columns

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
        names = expand(features, self.free)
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

    def is_long(self, merge_by: str | None, tags: str) -> bool:
        """Whether the file is said, or seen, to have a row for each of an item's tags."""
        if merge_by is None or self.is_auto(merge_by):
            return self._long_format(tags) is not None
        return bool(merge_by)

    def find_items(self, merge_by: str | None, tags: str | None) -> repeats.Items | None:
        """The rows to merge. Unasked, or if other columns vary, long format gets only a note."""
        key = self.column_for(merge_by, "merge_by")
        if (merge_by is None or self.is_auto(merge_by)) and (found := self._long_format(tags)):
            key, is_constant = found
            if merge_by is None or not is_constant:
                self.notes.append(
                    f"The rows of one {key!r} each have another single tag. If they describe one "
                    f"item, set merge_by to {key!r}: apart, the tags seem to exclude each other."
                )
                return None
        return None if key is None else repeats.Items(self.table.columns[key], key)

    def _long_format(self, tags: str | None) -> tuple[str, bool] | None:
        columns = self.table.columns
        if tags is None or not self.is_training or self.groups:
            return None
        if are_mostly_lists(as_text(columns[tags]).dropna().unique().tolist()):
            return None
        features = {*(self.free if self.features is None else self.features.values())}
        return repeats.long_format_key(columns, tags, self.ids, features)

    def merge_rows(self, items: repeats.Items, is_guess: bool) -> None:
        """Leave one row for each item in all the columns that are no labels."""
        table, chosen = self.table, [*(self.features or {}).values(), *self.text.values()]
        needed = {*chosen, *filter(None, (self.groups, self.weights))}
        spare = {*self.ids, *(() if self.features is None else self.free)} - needed
        kept = {*needed, *spare, *self.free}
        columns = table.columns.only(name for name in table.columns if name in kept)
        # A column of 0 and 1 that varies may say whether each tag holds.
        needed |= {n for n in self.free if n not in spare and is_binary(table.columns[n])}
        merged, varying = items.merge(columns, needed, spare)
        weights = table.weights
        if weights is not None:
            weights = items.merge(Columns({"weight": weights}), ["weight"], ())[0]["weight"]
        self.table = replace(table, columns=merged, rows=len(items.ids), weights=weights)
        self.free = {name: None for name in self.free if name in merged and name != items.name}
        self.ids = [name for name in self.ids if name in merged]
        if items.name not in {*self.ids, *needed}:
            self.ids.insert(0, items.name)
        advice = " Set merge_by to '' to keep them apart." if is_guess else ""
        self.notes.append(
            f"Merged the {table.rows:,} rows into {len(items.ids):,}, one for each "
            f"{items.name!r}.{advice}"
        )
        if varying:
            self.notes.append(f"Left out {listing(varying)}: not the same in all rows of an item.")

    def guess_groups(self, groups: str | None, categorical: Names | None) -> None:
        """Take a repeating id as groups if asked to, and otherwise say that it could be."""
        if not self.is_training or not (groups is None or self.is_auto(groups)):
            return
        may_be_id = self.free if self.guess_ids or self.ids else {}
        typed = {*self.text, *find(expand(categorical or (), self.free), self.free).values()}
        names = [name for name in (*self.ids, *may_be_id) if name not in typed]
        name = repeats.subject_id(self.table.columns.only(names), self.ids)
        if name is None:
            return
        n_groups = self.table.columns[name].nunique()
        found = f"The {self.table.rows:,} rows have {n_groups:,} values of {name!r}"
        if groups is None:
            self.notes.append(
                f"{found}. If they mark subjects, set groups to {name!r} and use the "
                "default test: one subject's rows, taken as independent, give false edges."
            )
            return
        self.groups = name
        self.free.pop(name, None)
        self.notes.append(
            f"{found}: took it as groups, whose rows may depend on each other. "
            "Set groups to '' for none."
        )

    def id_frame(self) -> pd.DataFrame | None:
        columns = self.table.columns
        return pd.DataFrame({n: as_text(columns[n]) for n in self.ids}) if self.ids else None

    def group_column(self) -> pd.Series | None:
        if self.groups is None:
            return None
        cells = as_text(self.table.columns[self.groups])
        return cells.mask(cells.isin(("?", "NA", "#N/A"))).rename(self.groups)
