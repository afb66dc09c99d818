"""Apply the arguments of `ilf.load` that say how labels are spelled."""

import csv
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf._utils.notes import Note
from ilf._utils.text import listing
from ilf.data.label_table import read_label_columns
from ilf.data.label_values import (
    MOST_NUMBERS,
    LabelColumn,
    as_floats,
    is_gap,
    is_on_off,
    is_word,
    meaning_of,
)
from ilf.io.label_cells import (
    LabelCells,
    Values,
    as_declared,
    as_flags,
    as_numbers,
    as_presence,
    distinct_values,
    is_binary,
    option_texts,
    spell_numbers,
    whole,
)
from ilf.io.label_notes import note_values
from ilf.io.number_text import PlainNumbers, read_plain
from ilf.io.selection import expand, find, require
from ilf.io.table import Cells, Columns


def parse_label_map(text: str) -> dict[str, str | None]:
    """Entries OLD=NEW with commas between them. An empty NEW is a gap."""
    entries = [entry.rpartition("=") for entry in next(csv.reader([text]), [])]
    if not all(sign for _, sign, _ in entries):
        raise InputError("A label map takes OLD=NEW, as in '-1=,=0': -1 is missing, a blank is 0.")
    return {old.strip(): new.strip() or None for old, _, new in entries}


@dataclass
class LabelReader:
    """The arguments of `ilf.load` that say how labels are spelled.

    ``like`` holds the training labels. Unless ``is_strict``, a column that is no valid label is
    passed on as it is: in rows to predict it may never be used, and a few rows prove little.
    """

    presence: bool = False
    label_map: Mapping[Any, Any] | None = None
    ordinal: Mapping[str, Iterable[Any]] | None = None
    like: pd.DataFrame | None = None
    is_strict: bool = True
    #: The format can say that categories have an order. Otherwise those that are numbers have one.
    declares_order: bool = True
    #: The off and on words of the labels that were read as 0 and 1.
    words: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    #: The file's decimal mark, if the user gave it, and the character between its cells.
    decimal: str | None = None
    separator: str | None = None
    _mapped: set[Any] = field(default_factory=set)
    _cut: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        for argument in ("label_map", "ordinal"):
            if not isinstance(getattr(self, argument), Mapping | None):
                raise InputError(f"{argument} must be a dict, not {getattr(self, argument)!r}.")
        if not all(map(pd.api.types.is_scalar, (self.label_map or {}).values())):
            raise InputError("label_map maps each old value to one new value, for all labels.")

    def read(self, columns: Columns, blank: str, notes: list[str]) -> dict[str, Values]:
        """Each label's values. ``blank`` is what the format means by a cell without a value."""
        orders = self._orders(columns)
        plain = read_plain(columns)
        labels: dict[str, Values] = {}
        ticked: dict[str, LabelCells] = {}
        unread: dict[str, LabelCells] = {}
        for name in columns:
            known = self._known(name)
            is_plain = not (self.presence or self.label_map or name in orders) and known is None
            values = _zeros_and_ones(columns.cells[name], plain.get(name)) if is_plain else None
            if values is not None:
                labels[name] = values
                continue
            cells = LabelCells.of(columns[name], name, blank)
            self._respell(cells)
            if name in orders:
                labels[name] = as_declared(cells, pd.CategoricalDtype(orders[name], ordered=True))
            elif known is not None:
                labels[name] = as_declared(cells, known, allow_new=True)
            elif self.presence:
                ticked[name] = cells
            else:
                unread[name] = cells
        labels |= self._as_present(ticked, notes)
        labels |= self._as_found(unread, len(columns), notes)
        labels = {name: labels[name] for name in columns}
        signed = [name for name, cells in unread.items() if -1 in map(meaning_of, cells.values)]
        if any(distinct_values(labels[name]) == (-1, 0, 1) for name in signed):
            # Then -1 means the same in a column that happens to have no 0.
            for name in signed:
                if set(distinct_values(labels[name])) <= {0, 1}:
                    labels[name] = 2 * np.asarray(labels[name]) - 1
        if self.is_strict:
            if unused := [old for old in self.label_map or () if old not in self._mapped]:
                notes.append(
                    Note(
                        f"No label cell holds {listing(unused)}, which label_map names.",
                        is_doubt=True,
                    )
                )
            said = {*orders, *self._cut}
            note_values({n: values for n, values in labels.items() if n not in said}, notes)
        return labels

    def for_tags(self, are_vectors: bool) -> "LabelReader":
        """The reader of columns made from tags. Only vectors still hold cells to respell."""
        return replace(self, label_map=self.label_map if are_vectors else None)

    def _as_present(self, ticked: dict[str, LabelCells], notes: list[str]) -> dict[str, Values]:
        options = option_texts(ticked.values())
        labels = {name: as_presence(cells, options) for name, cells in ticked.items()}
        if self.is_strict and not any((values == 0).any() for values in labels.values()):
            words = {v for cells in ticked.values() for v in cells.values if is_gap(v)}
            if words - {"", "?", *options}:  # R writes NA where a survey tool left a blank
                notes.append("No label cell is blank or 0, so those without a value count as 0.")
                return {name: as_numbers(np.nan_to_num(values)) for name, values in labels.items()}
        return dict(labels)

    def _orders(self, columns: Columns) -> dict[str, list[Any]]:
        orders: dict[str, list[Any]] = {}
        for pattern, given in (self.ordinal or {}).items():
            values = [] if isinstance(given, str) or not isinstance(given, Iterable) else [*given]
            if len(set(values)) < max(len(values), 2) or pd.isna(values).any():
                raise InputError(f"ordinal needs a list of different values for {pattern!r}.")
            found = find(expand(str(pattern), columns), columns)
            if self.is_strict:
                require(found, columns, "ordinal label")
            orders |= dict.fromkeys(filter(None, found.values()), values)
        return orders

    def _known(self, name: str) -> pd.CategoricalDtype | None:
        """The training label's values, unless it was on or off."""
        if self.like is None or name not in self.like:
            return None
        if isinstance(dtype := self.like[name].dtype, pd.CategoricalDtype):
            return dtype
        values = distinct_values(self.like[name].to_numpy())
        is_cut = len(values) > MOST_NUMBERS or any(value % 1 for value in values)
        return (
            None if is_cut or set(values) <= {0, 1} else pd.CategoricalDtype(values, ordered=True)
        )

    def _respell(self, cells: LabelCells) -> None:
        if not self.label_map:
            return
        exact = {"" if pd.isna(old) else old: old for old in self.label_map}
        alike = {meaning_of(key): old for key, old in exact.items()}
        used = set(np.unique(cells.rows % len(cells.values)).tolist())
        for k, value in enumerate(cells.values):
            if value in exact or meaning_of(value) in alike:
                old = exact[value] if value in exact else alike[meaning_of(value)]
                new = self.label_map[old]
                cells.values[k] = "?" if pd.isna(new) else new
                cells.is_vouched_for |= k in used and meaning_of(new) == meaning_of(old)
                if k in used:
                    self._mapped.add(old)
        if any(meaning_of(value) in (0, 1) for value in cells.values):
            flags = as_flags(cells.values)  # a new 0 may now stand beside yes and no
            cells.values = [flags.get(value, value) for value in cells.values]

    def _as_found(
        self, unread: dict[str, LabelCells], n_labels: int, notes: list[str]
    ) -> dict[str, Values]:
        """The labels that `read_label_columns` finds, each in the type that says so."""
        spell_numbers(unread, self.decimal, self.separator, notes)
        columns = {name: self._column(cells) for name, cells in unread.items()}
        settled = [n for n, cells in unread.items() if cells.is_vouched_for or not self.is_strict]
        try:
            found = read_label_columns(columns.values(), list(columns), n_labels, settled)
        except InputError as error:
            has_zeros = any(0 in map(meaning_of, cells.values) for cells in unread.values())
            if not has_zeros or "label_map" in str(error):
                raise
            raise InputError(f"{error} If all but 0 means present, set presence.") from None
        labels = zip(unread.items(), found, strict=True)
        return {name: self._typed(cells, columns[name], label) for (name, cells), label in labels}

    def _column(self, cells: LabelCells) -> pd.Series:
        """Values that the user vouches for, or that need not be valid, are declared as is."""
        column = cells.column()
        if not cells.is_vouched_for and (self.is_strict or is_binary(column)):
            return column
        found = dict.fromkeys(value for value in cells.values if not is_gap(value))
        if not any(map(is_word, found)) and len(found) > MOST_NUMBERS:
            return column
        return pd.Series(as_declared(cells, pd.CategoricalDtype(list(found))))

    def _typed(self, cells: LabelCells, column: pd.Series, label: LabelColumn) -> Values:
        if label.cuts:
            self._cut.add(cells.name)
            return as_numbers(as_floats(column))
        if is_on_off(label.values):
            if is_word(label.values[1]):
                self.words[cells.name] = label.values
            return as_numbers(np.array([0, 1, np.nan])[label.codes])
        is_declared = isinstance(column.dtype, pd.CategoricalDtype)
        if len(label.values) == 1 and not is_declared:
            raise cells.error(
                int(cells.rows[label.codes.argmax()] % len(cells.values)),
                "It has no other. If a filled cell means yes and a blank means no, set presence.",
            )
        if any(map(is_word, label.values)):
            is_ordered = is_declared and bool(column.cat.ordered)
            return pd.Categorical.from_codes(label.codes, label.values, is_ordered)
        numbers = [whole(meaning_of(value)) for value in label.values]
        if not is_declared:
            return as_numbers(np.array([*numbers, np.nan])[label.codes])
        typed = pd.Categorical(np.array([*numbers, None])[label.codes], dict.fromkeys(numbers))
        if self.declares_order and cells.declared is not None:
            return typed.as_ordered() if column.cat.ordered else typed
        return typed.reorder_categories(sorted(typed.categories), ordered=True)


def _zeros_and_ones(cells: Cells, plain: PlainNumbers | None) -> np.ndarray | None:
    """The quick way through the usual label."""
    if isinstance(cells, pd.Series) and cells.dtype.kind in "iuf":
        values = cells.to_numpy(np.float64, na_value=np.nan)
    elif plain is not None:
        values = plain.values
    else:
        return None
    return as_numbers(values) if ((values == 0) | (values == 1) | np.isnan(values)).all() else None
