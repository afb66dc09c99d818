"""Join the features in a second file to the rows of the first."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf._utils.notes import Note
from ilf._utils.text import listing
from ilf.data.cells import TEXT, as_text
from ilf.data.column_kinds import has_id_name
from ilf.io.headers import distinct_names
from ilf.io.nested import as_cells
from ilf.io.selection import find
from ilf.io.table import Columns, Table, text_cells

#: The id of a table of sites is looked for among so many first columns.
_LEADING_COLUMNS = 4


def join_features(
    table: Table, second: Table, source: str, preferred: Collection[str], notes: list[str]
) -> Table:
    """Give each row the row of ``second`` with its id, in whatever order they come.

    ``preferred`` names columns that the user calls ids.
    """
    found = find(list(table.columns), second.columns)
    shared = {name: other for name, other in found.items() if other is not None}
    if (sites := _column_of_headings(table, second)) is not None:
        table = _on_its_side(table, sites)
        shared = {sites: sites}
        notes.append(f"Read each row as a label, since the columns are the {sites!r} of {source}.")
    if not shared and (table.unnamed or second.unnamed):  # row names have no heading
        shared = {_row_names(table): _row_names(second)}
    if not shared:
        raise InputError(
            f"It shares no column with {source}, which has {listing(second.columns)}. "
            "Give the id column the same name in both."
        )
    second = replace(second, columns=_without_copies(second.columns, shared.values()))
    counters = [name for name in shared if _counts_rows(second, shared[name])]
    # A saved index numbers each file's own rows, so any true id comes first.
    if any(as_text(second.columns[shared[n]]).is_unique for n in shared if n not in counters):
        candidates = {n: shared[n] for n in shared if n in preferred or n not in counters}
    else:
        candidates = shared
    keys = _keys(second.columns, candidates, preferred, source)
    ours = pd.MultiIndex.from_arrays([plain_ids(table.columns[key]) for key in keys])
    theirs = pd.MultiIndex.from_arrays([plain_ids(second.columns[shared[key]]) for key in keys])
    rows = theirs.get_indexer(ours)
    if len(absent := np.flatnonzero(rows < 0)):
        ids = dict.fromkeys(", ".join(id) for id in ours[absent])
        raise InputError(f"{source} has no row for the {listing(keys)} {listing(ids)}.")
    notes.append(f"Joined the features in {source} on {listing(keys)}.")
    if n_unused := len(theirs) - len(np.unique(rows)):
        notes.append(
            Note(
                f"Left out the rows of {source} that have no labels: {n_unused:,} in all. If none "
                "of their labels is on, give each a row that says so.",
                is_doubt=True,
            )
        )
    taken = second.columns.take(rows)
    names = {name: name for name in taken if name not in shared.values()}
    for name, other in shared.items():
        if name not in (*keys, *counters) and not plain_ids(table.columns[name]).equals(
            plain_ids(taken[other])
        ):
            names[other] = f"{other} ({source})"
            notes.append(f"The files differ in {name!r}, so the second's is {names[other]!r}.")
    return replace(
        table,
        columns=Columns(
            table.columns.cells | {new: taken.cells[old] for old, new in names.items()}
        ),
        free_text=table.free_text | {names[name] for name in second.free_text & names.keys()},
        joined=set(names.values()),
        shared=set(shared),
        keys=tuple(keys),
    )


def _column_of_headings(table: Table, second: Table) -> str | None:
    """The column of the second file that lists the first's headings, as sites above species."""
    headings = plain_ids(pd.Series(list(table.columns)[1:], dtype=TEXT))
    for name in list(second.columns)[:_LEADING_COLUMNS] if len(headings) > 1 else ():
        ids = plain_ids(second.columns[name])
        is_joined_by_rows = name in table.columns and plain_ids(table.columns[name]).isin(ids).any()
        if ids.is_unique and headings.isin(ids).mean() > 0.5 and not is_joined_by_rows:
            return name
    return None


def _on_its_side(table: Table, key: str) -> Table:
    """The first column's cells become the names, and the other names become the column ``key``."""
    first, *sites = table.columns
    names = distinct_names(as_text(table.columns[first]).fillna("").tolist(), [])
    if "" in names:
        raise InputError(f"Row {names.index('') + 1} has no name in {first!r}.")
    cells = np.array([table.columns[site].to_numpy(object, na_value=None) for site in sites])
    columns = {name: as_cells(row.tolist()) for name, row in zip(names, cells.T, strict=True)}
    return Table(
        Columns({key: text_cells(sites)} | columns), len(sites), table.format, table.separator
    )


def _without_copies(columns: Columns, ids: Collection[str]) -> Columns:
    """Rows that are the same in every cell say nothing new."""
    if any(as_text(columns[name]).is_unique for name in ids):
        return columns
    cells = pd.DataFrame({name: as_text(column) for name, column in columns.items()})
    return columns.take(np.flatnonzero(~cells.duplicated()))


def _counts_rows(table: Table, name: str) -> bool:
    if name not in table.unnamed and not re.fullmatch(r"index|unnamed: \d+", name, re.I):
        return False
    return bool(as_text(table.columns[name]).str.isdecimal().all())


def _row_names(table: Table) -> str:
    return next(filter(table.unnamed.__contains__, table.columns), next(iter(table.columns)))


def _keys(
    theirs: Columns, shared: dict[str, str], preferred: Collection[str], source: str
) -> list[str]:
    """The likeliest id, if it tells the second file's rows apart; else all the shared columns."""
    likeliest = min(shared, key=lambda name: (name not in preferred, not has_id_name(name)))
    for keys in ([likeliest], list(shared)):
        cells = pd.DataFrame({key: plain_ids(theirs[shared[key]]) for key in keys})
        if not (is_twin := cells.duplicated()).any():
            return keys
    twin = ", ".join(cells[is_twin].iloc[0])
    raise InputError(f"{source} has more than one row for the {listing(shared)} {twin!r}.")


def plain_ids(ids: pd.Series) -> pd.Series:
    """Ids as they survive a spreadsheet, which turns 007 and 7.0 into 7."""
    return as_text(ids).fillna("").str.replace(r"^0*(\d+?)(\.0+)?$", r"\1", regex=True)
