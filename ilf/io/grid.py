"""A grid of text cells, from CSV or a worksheet, becomes a table."""

import re
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ilf.data.cells import is_filled, looks_like_a_value, read_numbers
from ilf.data.column_kinds import has_id_name
from ilf.io.csv_text import FORMULA_START
from ilf.io.headers import Header, HeaderHint, distinct_names
from ilf.io.limits import check_columns
from ilf.io.nested import as_cells
from ilf.io.number_text import text_bytes
from ilf.io.table import Columns, Table, text_cells

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|somme|totale|totaal|suma):?", re.I)
_MOST_FOOTNOTES = 10
_BARE = bytes(range(ord("'") + 1, 128))  # ASCII past the space and the apostrophe, as in numbers


def make_table(
    header: Header,
    body: Sequence[pa.ChunkedArray],
    format: str,
    hint: HeaderHint,
    notes: list[str],
    typed: Sequence[Sequence[Any]] = (),
) -> Table:
    """Name the columns, trim the cells, and drop empty rows and columns, totals and footnotes.

    ``typed`` has, column by column, the value of each cell that is not text, and else None.
    """
    check_columns(len(body), "Its width")
    given = [name or "" for name in _clean(text_cells(header.names or [])).to_pylist()]
    given = distinct_names(given, notes)
    taken, named, unnamed = set(given), {}, set()
    places = {}
    for j, cells in enumerate(map(_clean, body)):
        name = given[j] if j < len(given) else ""
        if not name:
            if cells.null_count == len(cells):
                continue
            name = f"column_{j + 1}"
            while name in taken:
                name += "_"
            if given:
                unnamed.add(name)
        named[name] = cells
        places[name] = j
    columns = Columns(named)
    keep = _rows_to_keep(columns, len(body[0]), hint.keeps_empty_rows, notes)
    if not keep.all():
        columns = columns.take(np.flatnonzero(keep))
    for name in columns if typed else ():
        values = list(compress(typed[places[name]], keep))
        if any(value is not None for value in values):
            pairs = zip(values, columns.cells[name].to_pylist(), strict=True)
            columns.cells[name] = as_cells([text if v is None else v for v, text in pairs])
    return Table(columns, int(keep.sum()), format, unnamed=unnamed)


def _clean(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Trim the cells, and undo the guard that `to_csv_text` puts before a formula."""
    if not text_bytes(cells).translate(None, _BARE):
        return cells
    cells = pc.utf8_trim_whitespace(cells)
    if pc.any(pc.starts_with(cells, "'")).as_py():
        cells = pc.replace_substring_regex(cells, f"^'({FORMULA_START})", r"\1")
    return pc.if_else(pc.equal(cells, ""), None, cells)


def _rows_to_keep(columns: Columns, rows: int, keeps_empty: bool, notes: list[str]) -> np.ndarray:
    keep = np.zeros(rows, dtype=bool)
    for cells in columns.cells.values():
        keep |= cells.is_valid().to_numpy()
        if keep.all():
            break
    last = np.flatnonzero(keep).max(initial=-1)
    # Where rows have ids, one without an id is no row to predict.
    if keeps_empty and not any(map(has_id_name, columns)):
        if not keep.all():
            notes.append(f"Kept {_empty_rows(~keep)}, so that each row gets its prediction.")
        keep[:] = True
    elif last > 0 and not keep[:last].all():
        notes.append(f"Skipped {_empty_rows(~keep[:last])}.")
    if (is_header := _repeats_names(columns, rows)).any():
        keep &= ~is_header
        notes.append("Left out the rows that repeat the column names.")
    if not keeps_empty and (footnotes := _footnotes(columns, np.flatnonzero(keep))):
        keep[footnotes] = False
        last = np.flatnonzero(keep)[-1]
        notes.append("Left out the text below the table.")
    if last >= 0 and _holds_totals(columns, last):
        keep[last:] = False
        notes.append("Left out the last row, which holds totals.")
    return keep


def _footnotes(columns: Columns, rows: np.ndarray) -> list[int]:
    """The last rows, if each holds only a phrase, below a first column that has none."""
    if len(columns) < 3:
        return []
    first, *others = columns.cells.values()
    found: list[int] = []
    for row in rows[: -_MOST_FOOTNOTES - 1 : -1].tolist():
        text = first[row].as_py() or ""
        # A merged cell has filled its range.
        if " " not in text or any(cells[row].as_py() not in (None, text) for cells in others):
            break
        found.append(row)
    if not found or len(found) == len(rows):
        return []
    return [] if pc.any(pc.match_substring(first[: found[-1]], " ")).as_py() else found


def _repeats_names(columns: Columns, rows: int) -> np.ndarray:
    """The rows that are headers again, as in files that were run together."""
    is_header = np.full(rows, len(columns) > 1 and not any(map(looks_like_a_value, columns)))
    for name, cells in columns.cells.items():
        if not is_header.any():
            break
        is_header &= pc.equal(cells, name).fill_null(False).to_numpy()
    return is_header


def _empty_rows(is_empty: np.ndarray) -> str:
    return "1 empty row" if is_empty.sum() == 1 else f"{is_empty.sum():,} empty rows"


def _holds_totals(columns: Columns, row: int) -> bool:
    """Whether a row is headed "Total" and holds the sums of the rows above it."""
    names = (name for name, cells in columns.cells.items() if cells[int(row)].is_valid)
    if not _TOTAL.fullmatch(columns[next(names)].iloc[row]):
        return False
    sums = [_ends_in_its_sum(columns[name].iloc[: row + 1]) for name in names]
    return bool(sums) and all(sums)


def _ends_in_its_sum(cells: pd.Series) -> bool:
    readings = [read_numbers(cells[is_filled(cells)], decimal) for decimal in ".,"]
    return any(len(v) > 2 and np.isclose(v[:-1].sum(), v[-1], 1e-3) for v in readings)
