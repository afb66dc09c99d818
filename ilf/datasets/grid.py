"""A grid of text cells, from CSV or a worksheet, becomes a table: its header, and its rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ilf._errors import InputError
from ilf.datasets.csv_text import unguard
from ilf.datasets.limits import check_columns
from ilf.datasets.number_text import is_filled, looks_like_a_value, read_numbers
from ilf.datasets.selection import loose
from ilf.datasets.table import TEXT, Columns, Table, check_unique_names

HEAD_ROWS = 60  # the filled rows from which the separator and the header are guessed

Row = tuple[int, list[str]]  # its number in the file, from 1, and its cells

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|somme|totale|totaal|suma):?", re.I)


@dataclass(frozen=True)
class Header:
    """The column names, if there are any, and the number of the last row above the data."""

    names: list[str] | None
    row: int
    width: int


@dataclass(frozen=True)
class HeaderHint:
    """What the user says of the header: its row (0 if there is none), or names that it holds."""

    row: int | None = None
    names: Sequence[str] = ()

    @property
    def head_rows(self) -> int:
        return HEAD_ROWS + (self.row or 0)


def text_cells(cells: Sequence[str]) -> pa.ChunkedArray:
    return pa.chunked_array([cells], pa.large_string())


def find_header(head: Sequence[Row], hint: HeaderHint, notes: list[str]) -> Header:
    """Find the names among the first filled rows, below any title."""
    if not head:
        raise InputError("It is empty.")
    if hint.row == 0:
        return Header(None, 0, len(head[0][1]))
    if hint.row is not None:
        names = dict(head).get(hint.row)
        if names is None:
            raise InputError(f"header_row is {hint.row}, but that row is empty or absent.")
        return Header(names, hint.row, len(names))
    rows = [cells for _, cells in head]
    guess = _header_position(rows)
    named = _naming_position(rows, guess, set(map(loose, hint.names)))
    position = guess if named is None else named
    number, cells = head[position]
    if named is None and _is_data(cells, rows[position + 1 :]):
        notes.append(
            f"Found no column names, as row {number} looks like data: they are column_1, "
            "column_2 and so on. Set header_row if a row holds the names."
        )
        return Header(None, number - 1, len(cells))
    if position or any(map(looks_like_a_value, cells)):
        notes.append(f"Took the column names from row {number}.")
    return Header(cells, number, len(cells))


def _naming_position(rows: list[list[str]], guess: int, wanted: set[str]) -> int | None:
    """The guessed row if it holds the wanted names, or else the first row of words that does."""
    if not wanted:
        return None
    of_words = (i for i, cells in enumerate(rows) if not any(map(looks_like_a_value, cells)))
    return next((i for i in chain([guess], of_words) if wanted <= set(map(loose, rows[i]))), None)


def _header_position(rows: list[list[str]]) -> int:
    """The first row that is over half full, unless a fuller row of names follows it."""
    filled = [sum(map(bool, cells)) for cells in rows]
    best = next(i for i, count in enumerate(filled) if 2 * count > max(filled))
    for i in range(best + 1, min(best + 6, len(rows))):
        if any(map(looks_like_a_value, rows[i])):
            if filled[i] == max(filled):
                break
        elif _count_names(rows[i]) > _count_names(rows[best]):
            best = i
    return best


def _count_names(cells: list[str]) -> int:
    return len({cells[0], *filter(None, cells)})  # an index column's name is often empty


def _is_data(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row has a value at the top of every column of values."""
    tops = []
    distinct = len(set(cells)) == len(cells)
    for j, top in enumerate(cells):
        column = [row[j] for row in below if j < len(row) and row[j]] if below else [top]
        if top and column and all(map(looks_like_a_value, column)):
            if distinct and top.isdecimal() and int(top[:9]) > 1 and {*column} <= {"0", "1"}:
                return False  # a label with a number for a name
            tops.append(top)
    if not tops or not all(map(looks_like_a_value, tops)):
        return False
    if not all(top.isdecimal() and len(top) < 10 for top in tops):
        return True
    numbers = list(map(int, tops))
    return not (numbers[-1] > 1 and all(a + 1 == b for a, b in pairwise(numbers)))  # 0, 1, 2, ...


def make_table(
    header: Header, body: Sequence[pa.ChunkedArray], format: str, notes: list[str]
) -> Table:
    """Name the columns, trim the cells, and drop empty rows, empty columns and a row of totals."""
    check_columns(len(body), "Its width")
    given = [] if header.names is None else _clean(text_cells(header.names)).fillna("").tolist()
    columns: Columns = {}
    unnamed = set()
    check_unique_names(filter(None, given))
    for j, cells in enumerate(map(_clean, body)):
        name = given[j] if j < len(given) else ""
        if not name:
            if cells.isna().all():
                continue
            name = f"column_{j + 1}"
            while name in given:
                name += "_"
            if given:
                unnamed.add(name)
        columns[name] = cells
    keep = np.zeros(len(body[0]), dtype=bool)
    for cells in columns.values():
        keep |= cells.notna().to_numpy()
    if keep.any():
        last = np.flatnonzero(keep)[-1]
        if gaps := int((~keep[:last]).sum()):
            notes.append(f"Skipped {gaps:,} empty {'row' if gaps == 1 else 'rows'}.")
        if _holds_totals(columns, last):
            keep[last] = False
            notes.append("Left out the last row, which holds totals.")
    if not keep.all():
        columns = {name: cells[keep].reset_index(drop=True) for name, cells in columns.items()}
    return Table(columns, int(keep.sum()), format, unnamed=unnamed)


def _clean(cells: pa.ChunkedArray) -> pd.Series:
    bare = _is_bare(cells)
    if not bare:
        cells = pc.utf8_trim_whitespace(cells)
    if pc.min(pc.binary_length(cells)).as_py() == 0:
        cells = pc.if_else(pc.equal(cells, ""), None, cells)
    column = pd.Series(pd.array(cells, dtype=TEXT), copy=False)
    return column if bare else unguard(column)


def _is_bare(cells: pa.ChunkedArray) -> bool:
    """Whether the cells hold only ASCII past the space and the apostrophe, as numbers do."""
    buffers = (chunk.buffers()[2] for chunk in cells.chunks)
    return all(np.frombuffer(text, np.int8).min() > ord("'") for text in buffers if text)


def _holds_totals(columns: Columns, row: int) -> bool:
    """Whether a row is headed "Total" and holds the sums of the rows above it."""
    filled = (cells.iloc[: row + 1] for cells in columns.values() if pd.notna(cells.iloc[row]))
    if not _TOTAL.fullmatch(next(filled).iloc[-1]):
        return False
    sums = []
    for cells in filled:
        readings = [read_numbers(cells[is_filled(cells)], decimal) for decimal in ".,"]
        sums.append(any(len(v) > 2 and np.isclose(v[:-1].sum(), v[-1], 1e-3) for v in readings))
    return bool(sums) and all(sums)
