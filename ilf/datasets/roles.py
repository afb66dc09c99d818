"""Hand each of a table's columns to one role: label, id or feature."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from ilf._errors import InputError, listing
from ilf.datasets import feature_types, label_choice
from ilf.datasets.label_choice import Labels
from ilf.datasets.limits import check_dense_cells
from ilf.datasets.number_text import guess_decimal
from ilf.datasets.selection import Names, expand, find, require
from ilf.datasets.svmlight import FEATURE_NAME
from ilf.datasets.table import Columns, Table, as_text, is_sparse, is_text, sparse_zeros
from ilf.datasets.tags import looks_like_tags, read_tags

Categorical = Names | Mapping[str, Iterable[object]]


class Roles:
    """The columns that are still free, and those that ids and features have taken."""

    def __init__(self, table: Table, notes: list[str]) -> None:
        self.table, self.notes = table, notes
        self.layout_notes = tuple(notes)
        self.free = dict(table.columns)
        self.ids: Columns = {}
        self.guess_ids = True
        self.features: Columns | None = None

    def take_ids(self, ids: Names | None) -> None:
        if ids is not None:
            self.guess_ids = False
            self.ids = self._take(expand(ids, self.free), "id")

    def take_features(self, features: Names | None) -> None:
        if features is None:
            return
        names = expand(features, self.free)
        if self.table.format == "svmlight":  # it never mentions a column that is all zeros
            absent = (name for name in names if name not in self.table.columns)
            self.free |= dict.fromkeys(
                filter(FEATURE_NAME.fullmatch, absent), sparse_zeros(self.table.rows)
            )
        self.features = self._take(names, "feature")

    def take_labels(
        self,
        labels: Labels | None,
        tags: str | None,
        tag_separator: str | None,
        path: Path,
        required: bool,
    ) -> pd.DataFrame:
        table = self.table
        if tags is None and isinstance(labels, str) and self._holds_tags(labels):
            tags, labels = labels, None
        listed = table.tag_columns
        if tags is not None:
            column = self._take([tags], "tags", required).get(tags)
            listed = {} if column is None else read_tags(column, tags, tag_separator, self.notes)
        if listed is not None:
            return self._listed_labels(listed, labels, required)
        if labels is None:
            names = label_choice.declared_labels(table, path, required, self.notes)
        else:
            names = label_choice.named_labels(
                labels, table.columns, {*self.ids, *table.unnamed}, required
            )
            label_choice.note_overruled(labels, names, table, path, self.notes)
        if required and not names:
            raise label_choice.no_labels_error(table)
        check_dense_cells(table.rows, len(names), "labels")
        return self._label_frame(names, self._take(names, "label", required), np.float32("nan"))

    def _holds_tags(self, name: str) -> bool:
        column = find([name], self.free)[name]
        return column is not None and looks_like_tags(self.free[column])

    def _listed_labels(
        self, listed: Columns, labels: Labels | None, required: bool
    ) -> pd.DataFrame:
        """Labels that rows list by name: one that no row lists is 0, unless none lists any."""
        names = list(listed)
        if labels is not None:
            names = label_choice.named_labels(labels, listed, (), required=False)
        if required and not names:
            raise InputError("No row lists any label.")
        found = find(names, listed)
        columns = {name: listed[tag] for name, tag in found.items() if tag is not None}
        if unwanted := sorted(listed.keys() - found.values()):
            self.notes.append(f"Left out the labels {listing(unwanted)}.")
        if not any(column.any() for column in listed.values()):
            return self._label_frame(names, {}, np.float32("nan"))
        if absent := [name for name in names if name not in columns]:
            self.notes.append(f"No row lists {listing(absent)}.")
        return self._label_frame(names, columns, next(iter(listed.values())).to_numpy() * 0)

    def _label_frame(
        self, names: list[str], columns: Columns, absent: np.ndarray | np.float32
    ) -> pd.DataFrame:
        values = {name: label_choice.label_values(c, name) for name, c in columns.items()}
        filler = np.broadcast_to(absent, self.table.rows)
        Y = pd.DataFrame({name: values.get(name, filler) for name in names}, range(len(filler)))
        gaps = Y.isna()
        if gaps.all(axis=None):
            self.notes.append("The file has no label values: it serves to predict, not to fit.")
        elif gaps.any(axis=None):
            self.notes.append(
                f"Some values are missing in the labels {listing(Y.columns[gaps.any()])}."
            )
        return Y

    def type_features(self, categorical: Categorical | None, decimal: str | None) -> pd.DataFrame:
        chosen = self.features is not None
        columns = self.free if self.features is None else self.features
        if chosen:
            self._pass_leftovers()
        nominal = self._nominal(categorical, columns)
        guess_ids = self.guess_ids and not chosen
        if guess_ids:
            self._take_evident_ids([name for name in columns if name not in nominal])
        text = {name: c for name, c in columns.items() if is_text(c) and name not in nominal}
        decimal = decimal or guess_decimal(text, self.table.separator, self.notes)
        typed = {}
        for name, column in list(columns.items()):
            if (known := nominal.get(name)) is not None:
                typed[name] = feature_types.as_known_categories(column, name, known, self.notes)
            elif name in nominal:
                typed[name] = feature_types.as_categories(column)
            elif chosen and categorical is not None:
                typed[name] = feature_types.as_quantities(column, name, decimal)
            else:
                guessed = feature_types.as_guessed(column, name, decimal)
                if guess_ids and (why := feature_types.why_no_feature(guessed, self._leads(name))):
                    self._make_id(name, why)
                else:
                    typed[name] = guessed
        if words := [name for name in text if name in typed and typed[name].dtype == "category"]:
            self.notes.append(f"Read as categories: {listing(words)}.")
        return pd.DataFrame({name: c.array for name, c in typed.items()}, range(self.table.rows))

    def _nominal(
        self, categorical: Categorical | None, columns: Columns
    ) -> dict[str, Iterable[object] | None]:
        """The columns named as categorical, each with its known categories, if it has any."""
        if categorical is None:
            return {}
        found = require(find(expand(categorical, columns), columns), columns, "categorical feature")
        known = categorical if isinstance(categorical, Mapping) else {}
        return {column: known.get(name) for name, column in found.items()}

    def _take_evident_ids(self, names: list[str]) -> None:
        for name in names:
            is_index = name in self.table.unnamed and self._leads(name)
            if name in self.table.free_text:
                self._make_id(name, "the file declares it neither a number nor a category")
            elif feature_types.is_named_id(self.free[name], name, is_index):
                self._make_id(name, "it looks like an id")

    def id_frame(self) -> pd.DataFrame | None:
        return pd.DataFrame({n: as_text(c) for n, c in self.ids.items()}) if self.ids else None

    def _take(self, names: list[str], role: str, required: bool = True) -> Columns:
        """Remove the named columns from those that are free."""
        if taken := [n for n in names if n in self.table.columns and n not in self.free]:
            raise InputError(f"{listing(taken)} cannot have two roles: labels, ids or features.")
        found = find(names, self.free)
        if required:
            require(found, self.table.columns, role)
        return {name: self.free.pop(column) for name, column in found.items() if column is not None}

    def _pass_leftovers(self) -> None:
        if self.free:
            self.notes.append(f"Left out of the features: {listing(self.free)}.")
        if self.guess_ids:
            self.ids = {name: column for name, column in self.free.items() if not is_sparse(column)}

    def _leads(self, name: str) -> bool:
        return name == next(iter(self.table.columns))

    def _make_id(self, name: str, reason: str) -> None:
        self.ids[name] = self.free.pop(name)
        self.notes.append(f"Kept {name!r} as an id, not a feature: {reason}.")
