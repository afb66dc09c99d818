"""Ids that repeat: a row for each of an item's tags (long format), or several for a subject."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from ilf._errors import InputError
from ilf.data.cells import as_text, is_filled
from ilf.data.column_kinds import (
    FEW_VALUES,
    MANY_CATEGORIES,
    has_id_name,
    is_named_id,
    is_prose,
    is_repeating_id,
)
from ilf.datasets.limits import MAX_SPREAD_CELLS, check_columns, check_dense_cells
from ilf.datasets.number_text import looks_like_a_value
from ilf.datasets.table import Cells, Columns, is_sparse
from ilf.datasets.tags import common_spellings

# In long format an item has each tag once; an export may still double a few rows. A convention.
_LEAST_SHARE_OF_DISTINCT_PAIRS = 0.95
# Features that differ in no more than this share of items are slips, which merging then names.
_MOST_SLIPS = 0.05
# With so many rows for each value, an id's effects can be learned. A convention.
_ROWS_FOR_A_CATEGORY = 20


class Items:
    """The rows of each id. ``of_row`` numbers the ids as they first appear."""

    def __init__(self, column: pd.Series, name: str) -> None:
        self.name = name
        self.of_row, self.ids = pd.factorize(as_text(column))
        if (self.of_row < 0).any():
            row = int(self.of_row.argmin()) + 1
            raise InputError(f"Row {row} has no {name!r}, so it cannot be merged with any other.")
        self.first_rows = np.unique(self.of_row, return_index=True)[1]
        self.n_repeated = int((np.bincount(self.of_row) > 1).sum())

    def rows_for(self, column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """Each item's first row with a value in this column, and the rows that contradict it."""
        cells = as_text(column)
        codes, filled = pd.factorize(cells)[0], np.flatnonzero(is_filled(cells))
        items, first = np.unique(self.of_row[filled], return_index=True)
        rows = self.first_rows.copy()
        rows[items] = filled[first]
        return rows, filled[codes[filled] != codes[rows][self.of_row[filled]]]

    def merge(
        self, columns: Columns, needed: Collection[str], spare: Collection[str]
    ) -> tuple[Columns, list[str]]:
        """One row for each item, and the names of the columns that cannot have one.

        Those are ``spare``, or differ within most items, as a time or an annotator does. A column
        that differs within a few, or is ``needed``, is refused.
        """
        merged, varying = dict[str, Cells](), []
        for name, column in columns.items():
            rows, others = self.rows_for(column)
            n_varying = len(np.unique(self.of_row[others]))
            if not n_varying:
                merged |= columns.only([name]).take(rows).cells
            elif name in spare or (name not in needed and 2 * n_varying > self.n_repeated):
                varying.append(name)
            else:
                item = self.of_row[others[0]]
                raise InputError(
                    f"{name!r} differs between rows {rows[item] + 1} and {others[0] + 1}, which "
                    f"share the {self.name!r} {self.ids[item]!r}. Mend it; or name it in ids to "
                    "leave it out; or, if it holds each tag's value, set labels to it. To keep "
                    "the rows apart, set groups and do not merge."
                )
        return Columns(merged), varying

    def spread(self, tags: pd.Series, values: pd.Series, notes: list[str]) -> Columns:
        """A column for each tag, with the value of the item's row for it, or else a blank."""
        codes, typed = pd.factorize(as_text(tags))
        counts = np.bincount(codes[codes >= 0], minlength=len(typed))
        spelling = common_spellings([{tag: 1.0} for tag in typed], counts, notes)
        merged, names = pd.factorize(np.array([*map(spelling.get, typed), None]), sort=True)
        check_columns(len(names), "The number of labels")
        check_dense_cells(len(self.ids), len(names), "labels", MAX_SPREAD_CELLS)
        tag_of_row = merged[codes]
        order = np.argsort(tag_of_row, kind="stable")
        ends = np.searchsorted(tag_of_row[order], np.arange(len(names) + 1))
        kinds, columns = pd.factorize(as_text(values))[0], {}
        for name, start, end in zip(names, ends[:-1], ends[1:], strict=True):
            rows, source = order[start:end], np.full(len(self.ids), -1)
            source[self.of_row[rows]] = rows
            if len(clashes := rows[kinds[rows] != kinds[source[self.of_row[rows]]]]):
                item = self.of_row[clashes[0]]
                raise InputError(
                    f"Rows {clashes[0] + 1} and {source[item] + 1} give the {self.name!r} "
                    f"{self.ids[item]!r} two values of {name!r}."
                )
            columns[name] = pd.Series(values.array.take(source, allow_fill=True))
        return Columns(columns)


def long_format_key(
    columns: Columns, tags: str, ids: Collection[str], features: Collection[str]
) -> tuple[str, bool] | None:
    """The id whose rows each have another single tag, and whether they agree in the features."""
    tag_codes, found = pd.factorize(as_text(columns[tags]))[0] + 1, []
    for position, name in enumerate(name for name in columns if name != tags):
        is_called_so = name in ids or has_id_name(name)
        if (position and not is_called_so) or is_sparse(column := columns[name]):
            continue
        if column.isna().any() or not (items := Items(column, name)).n_repeated:
            continue
        n_pairs = len(pd.unique(items.of_row * (tag_codes.max() + 1) + tag_codes))
        if n_pairs < _LEAST_SHARE_OF_DISTINCT_PAIRS * len(tag_codes):
            continue
        others = [
            n
            for n in features
            if n not in (name, tags) and not _names_rows_or_tags(columns, n, tag_codes)
        ]
        most = _MOST_SLIPS * items.n_repeated
        is_constant = all(len(items.rows_for(columns[other])[1]) <= most for other in others)
        # A first column with no such name may be a feature whose values repeat by chance.
        has_witness = bool(others) or not looks_like_a_value(items.ids[0])
        if is_called_so or (is_constant and has_witness and items.n_repeated >= FEW_VALUES):
            found.append((is_constant, -len(items.ids), name))
    return (max(found)[2], max(found)[0]) if found else None


def _names_rows_or_tags(columns: Columns, name: str, tag_codes: np.ndarray) -> bool:
    """Whether a column is an id of each row or of each tag, and so describes no item."""
    if not has_id_name(name):
        return False
    pairs = pd.DataFrame({"id": as_text(columns[name]), "tag": tag_codes}).drop_duplicates()
    return bool(pairs["id"].is_unique)


def subject_id(columns: Columns, ids: Collection[str]) -> str | None:
    """The repeating id to take as groups. One that is only listed in ``ids`` needs many values.

    Of several, it is the coarsest whose groups are too small to serve as categories, as patients
    are beside their studies and their hospitals; or else the finest.
    """
    named, listed = {}, {}
    for name in columns:
        if has_id_name(name):
            if is_repeating_id(column := columns[name], name) and not is_prose(column):
                named[name] = column.nunique()
        elif name in ids and is_repeating_id(column := columns[name], "id"):
            listed[name] = column.nunique()
    counts = named or {name: n for name, n in listed.items() if n >= MANY_CATEGORIES}
    if small := [n for n in counts if columns[n].count() < _ROWS_FOR_A_CATEGORY * counts[n]]:
        return min(small, key=counts.__getitem__)
    return max(counts, key=counts.__getitem__, default=None)


def is_coded_category(column: pd.Series, name: str) -> bool:
    """Whether a column's name says that its numbers, which repeat, are ids and no quantities."""
    return is_repeating_id(column, name) or (
        name.lower().endswith("id") and is_named_id(column.drop_duplicates(), name)
    )
