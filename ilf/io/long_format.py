"""Long format: a row for each of an item's tags becomes one row for the item."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf._utils.notes import Note
from ilf._utils.text import listing
from ilf.data.cells import as_text, is_filled, looks_like_a_value
from ilf.data.column_kinds import FEW_VALUES, has_id_name, is_date, is_prose
from ilf.data.tag_columns import common_spellings
from ilf.data.tag_text import are_mostly_lists
from ilf.io.label_cells import is_binary
from ilf.io.limits import MAX_SPREAD_CELLS, check_columns, check_dense_cells
from ilf.io.roles import Roles
from ilf.io.selection import expand
from ilf.io.table import Cells, Columns, is_sparse

# An item has each tag once, though an export may double some rows. A convention.
_LEAST_SHARE_OF_DISTINCT_PAIRS = 0.8
# Features that differ in no more than this share of items are slips, which merging then names.
_MOST_SLIPS = 0.05
# An id with no telling name is looked for among so many first columns.
_LEADING_COLUMNS = 4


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

    def spread(
        self, tags: pd.Series, values: pd.Series, ranks: np.ndarray | None, notes: list[str]
    ) -> Columns:
        """A column for each tag, with the value of the item's row for it, or else a blank.

        Of several rows for one pair, the one of highest rank counts. Without ranks they must agree.
        """
        codes, typed = pd.factorize(as_text(tags))
        counts = np.bincount(codes[codes >= 0], minlength=len(typed))
        spelling = common_spellings(dict(zip(typed, counts, strict=True)), notes)
        merged, names = pd.factorize(np.array([*map(spelling.get, typed), None]), sort=True)
        check_columns(len(names), "The number of labels")
        check_dense_cells(len(self.ids), len(names), "labels", MAX_SPREAD_CELLS)
        tag_of_row = merged[codes]
        order = np.lexsort([tag_of_row] if ranks is None else [ranks, tag_of_row])
        ends = np.searchsorted(tag_of_row[order], np.arange(len(names) + 1))
        kinds, columns = pd.factorize(as_text(values))[0], {}
        for name, start, end in zip(names, ends[:-1], ends[1:], strict=True):
            rows, source = order[start:end], np.full(len(self.ids), -1)
            source[self.of_row[rows]] = rows
            clashes = rows[kinds[rows] != kinds[source[self.of_row[rows]]]]
            if ranks is None and len(clashes):
                item = self.of_row[clashes[0]]
                raise InputError(
                    f"Rows {clashes[0] + 1} and {source[item] + 1} give the {self.name!r} "
                    f"{self.ids[item]!r} two values of {name!r}."
                )
            columns[name] = pd.Series(values.array.take(source, allow_fill=True))
        return Columns(columns)


def is_long(roles: Roles, merge_by: str | None, tags: str) -> bool:
    """Whether the file is said, or seen, to have a row for each of an item's tags."""
    if roles.is_auto(merge_by):
        return _guess_key(roles, tags) is not None
    return bool(merge_by)


def find_items(roles: Roles, merge_by: str | None, tags: str | None) -> Items | None:
    """The rows to merge. In doubt, long format gets only a note."""
    columns = roles.table.columns
    if merge_by is not None and not roles.is_auto(merge_by):
        keys = [key for n in expand(merge_by, columns) if (key := roles.column_for(n, "merge_by"))]
        if not keys:
            return None
        first, *others = (as_text(columns[key]) for key in keys)
        return Items(first.str.cat(others, sep=", ") if others else first, ", ".join(keys))
    if tags is None or (found := _guess_key(roles, tags)) is None:
        return None
    is_sure, key = found
    if is_sure:
        return Items(columns[key], key)
    roles.notes.append(
        Note(
            f"Each row has one tag, and several rows share one {key!r}. If those describe one "
            f"item, set merge_by to {key!r}: apart, the tags seem to exclude each other.",
            is_doubt=True,
        )
    )
    return None


def merge_rows(roles: Roles, items: Items, is_guess: bool, needs_all: bool = False) -> None:
    """Leave one row for each item in all the columns that are no labels."""
    table, key = roles.table, items.name
    needed = {*(roles.features or {}).values(), *roles.text.values()}
    needed |= {*filter(None, (roles.groups, roles.weights))}
    spare = {*roles.ids, *(() if roles.features is None else roles.free)} - needed
    kept = {*needed, *spare, *roles.free}
    columns = table.columns.only(name for name in table.columns if name in kept)
    # A column of 0 and 1 that varies may say whether each tag holds.
    needed |= {n for n in roles.free if n not in spare and (needs_all or is_binary(columns[n]))}
    merged, varying = items.merge(columns, needed, spare)
    weights = table.weights
    if weights is not None:
        weights = items.merge(Columns({"weight": weights}), ["weight"], ())[0]["weight"]
    roles.table = replace(table, columns=merged, rows=len(items.ids), weights=weights)
    roles.free = {name: None for name in roles.free if name in merged}
    roles.ids = [name for name in roles.ids if name in merged]
    if key in roles.free and key not in roles.text and not is_prose(merged[key]):
        del roles.free[key]
        roles.ids.insert(0, key)
    advice = " Set merge_by to '' to keep them apart." if is_guess else ""
    roles.notes.append(
        f"Merged the {table.rows:,} rows into {len(items.ids):,}, one for each {key!r}.{advice}"
    )
    if varying:
        roles.notes.append(f"Left out {listing(varying)}: not the same in all rows of an item.")


def _guess_key(roles: Roles, tags: str) -> tuple[bool, str] | None:
    """Whether it is safe to merge, and the id whose rows have different single tags.

    It is safe if an item seldom has a tag twice, and the columns that vary within items, such as
    an annotator, are one or no more than those that describe items.
    """
    columns = roles.table.columns
    if not roles.is_training or roles.groups:
        return None
    tag_codes, names = pd.factorize(as_text(columns[tags]))
    if are_mostly_lists(names.tolist()):
        return None
    chosen = roles.free if roles.features is None else roles.features.values()
    features = [name for name in chosen if name not in roles.table.unnamed]
    found = []
    for position, name in enumerate(name for name in columns if name != tags):
        is_called_so = name in roles.ids or has_id_name(name)
        if (position >= _LEADING_COLUMNS and not is_called_so) or is_sparse(
            column := columns[name]
        ):
            continue
        if column.isna().any() or not (items := Items(column, name)).n_repeated:
            continue
        n_pairs = len(pd.unique(items.of_row * (len(names) + 1) + tag_codes))
        is_once = n_pairs >= _LEAST_SHARE_OF_DISTINCT_PAIRS * len(tag_codes)
        if n_pairs == len(items.ids) or not (is_once or len(items.ids) >= FEW_VALUES):
            continue
        others = [
            n for n in features if n not in (name, tags) and _describes(columns, n, tag_codes)
        ]
        most = _MOST_SLIPS * items.n_repeated
        n_varying = sum(len(items.rows_for(columns[other])[1]) > most for other in others)
        n_constant = len(others) - n_varying
        is_sure = is_once and n_varying <= max(n_constant, 1)
        # A column with no such name may be a feature whose values repeat by chance.
        is_grid = n_pairs == len(tag_codes) == len(items.ids) * len(names)
        is_word = not looks_like_a_value(items.ids[0])
        has_witness = is_grid or n_constant > n_varying or (is_word and not others)
        if is_called_so or (is_sure and has_witness and items.n_repeated >= FEW_VALUES):
            found.append((is_sure, -n_varying, is_called_so, is_word, -len(items.ids), name))
    return (max(found)[0], max(found)[-1]) if found else None


def _describes(columns: Columns, name: str, tag_codes: np.ndarray) -> bool:
    """Whether a column could describe items: no constant, time stamp, or id of rows or tags."""
    cells = as_text(columns[name])
    if not has_id_name(name):
        return cells.nunique() > 1 and not is_date(str(cells.iloc[0]))
    pairs = pd.DataFrame({"id": cells, "tag": tag_codes}).drop_duplicates()
    return not pairs["id"].is_unique
