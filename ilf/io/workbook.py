"""Read one sheet of an xlsx workbook."""

import io
import re
import warnings
import zipfile
from bisect import bisect_left
from datetime import datetime
from typing import Any

from ilf._utils.errors import InputError
from ilf._utils.text import listing
from ilf.data.cells import name_of
from ilf.io.grid import make_table
from ilf.io.headers import HeaderHint, Row, find_header, head_of
from ilf.io.limits import MAX_SHEET_CELLS, check_dense_cells, check_unpacked_bytes
from ilf.io.table import Table, text_cells

_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s/>]")
_NEVER_COMPUTED = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)""")
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f])_")
# Strict OOXML is the same XML under other namespaces, which openpyxl does not know.
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
_TRANSITIONAL = rb"http://schemas.openxmlformats.org/\1/2006/"


def read_workbook(
    data: bytes, sheet: str | int | None, hint: HeaderHint, notes: list[str]
) -> Table:
    """Read the named sheet (or the nth, from 1), or else the first that holds a table."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_unpacked_bytes(sum(member.file_size for member in archive.infolist()), len(data))
            if _STRICT.search(archive.read("_rels/.rels")):
                data = _transitional(archive)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it drops
            rows = _read_sheet(data, sheet, notes)
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever zip, XML or its own code raises
        raise InputError(f"It is not an xlsx workbook that can be read ({error}).") from error
    width = max((len(cells) for _, cells in rows), default=0)
    header = find_header(list(head_of(rows, hint.row or 0)), hint, notes)
    below = [cells for number, cells in rows if number > header.row]
    if hint.keeps_empty_rows:
        check_dense_cells(rows[-1][0], width, "columns", MAX_SHEET_CELLS)
        by_number = dict(rows)
        below = [by_number.get(n, []) for n in range(header.row + 1, rows[-1][0] + 1)]
    columns = [[cells[j] if j < len(cells) else "" for cells in below] for j in range(width)]
    typed = [[getattr(cell, "value", None) for cell in cells] for cells in columns]
    return make_table(header, list(map(text_cells, columns)), "xlsx", hint, notes, typed)


class _Typed(str):
    """The text of a number or a date, by which the layout is found, and the value itself."""

    value: float | datetime


def _transitional(archive: zipfile.ZipFile) -> bytes:
    rewritten = io.BytesIO()
    with zipfile.ZipFile(rewritten, "w") as copy:
        for name in archive.namelist():
            copy.writestr(name, _STRICT.sub(_TRANSITIONAL, archive.read(name)))
    return rewritten.getvalue()


def _open(data: bytes, *, results: bool) -> Any:
    import openpyxl  # slow to import, and most files are not workbooks

    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=results)
    for page in book.worksheets:
        page.reset_dimensions()  # some programs declare a size that cuts the data short
    return book


def _read_sheet(data: bytes, sheet: str | int | None, notes: list[str]) -> list[Row]:
    book = _open(data, results=True)
    titles = [page.title for page in book.worksheets]
    if sheet is not None:
        by_name = {str(n): title for n, title in enumerate(titles, 1)}
        by_name |= {title.casefold(): title for title in titles}
        if str(sheet).casefold() not in by_name:
            raise InputError(f"It has no sheet {sheet!r}. Its sheets are {listing(titles)}.")
        return _read_rows(data, book[by_name[str(sheet).casefold()]])
    visible = [page for page in book.worksheets if page.sheet_state == "visible"]
    fallback = None
    for page in visible:
        rows = _read_rows(data, page)
        if sum(sum(map(bool, cells)) > 1 for _, cells in rows) > 1:
            break
        if rows and not fallback:
            fallback = page, rows
    else:
        page, rows = fallback or (book.worksheets[0], [])
    if len(titles) > 1:
        notes.append(f"Read the sheet {page.title!r}, of {listing(titles)}.")
    return rows


def _read_rows(data: bytes, page: Any) -> list[Row]:
    rows, width = list[Row](), 0
    for number, cells in enumerate(page.iter_rows(values_only=True), 1):
        texts = list(map(_text, cells))
        while texts and not texts[-1]:
            texts.pop()
        if texts:
            rows.append((number, texts))
            width = max(width, len(texts))
            check_dense_cells(len(rows), width, "columns", MAX_SHEET_CELLS)
    with page._get_source() as source:  # in read-only mode openpyxl reports no merged cells
        xml = source.read()
    if _FORMULA.search(xml):
        _refuse_uncomputed(data, page)
    _fill_merged(rows, width, [area.decode() for area in _MERGED.findall(xml)])
    return rows


def _fill_merged(rows: list[Row], width: int, areas: list[str]) -> None:
    """Copy each merged range's value over the range, within the rows and columns in use."""
    from openpyxl.utils import range_boundaries

    numbers, n_filled = [number for number, _ in rows], 0
    for left, top, right, bottom in map(range_boundaries, areas):
        spanned = rows[bisect_left(numbers, top) : bisect_left(numbers, bottom + 1)]
        if not spanned or spanned[0][0] != top or len(spanned[0][1]) < left:
            continue
        value, right = spanned[0][1][left - 1], min(right, width)
        n_filled += len(spanned) * (right - left + 1)
        if n_filled > len(rows) * width:
            raise InputError("Its merged cells overlap.")
        for _, cells in spanned:
            cells += [""] * (right - len(cells))
            cells[left - 1 : right] = [value] * (right - left + 1)


def _refuse_uncomputed(data: bytes, page: Any) -> None:
    """A formula that no spreadsheet program has computed reads as an empty cell, or as 0."""
    written, first, are_all_zero = _open(data, results=False)[page.title], None, True
    for formulas, results in zip(written.iter_rows(), page.iter_rows(), strict=True):
        for formula, result in zip(formulas, results, strict=True):
            if formula.data_type != "f":
                continue
            if result.value is None and result.data_type == "n":
                raise _uncomputed(formula.coordinate)
            first = first or formula.coordinate
            are_all_zero &= not result.value
    if first and are_all_zero:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = (name for name in archive.namelist() if name.endswith("workbook.xml"))
            if any(_NEVER_COMPUTED.search(archive.read(name)) for name in parts):
                raise _uncomputed(first)


def _uncomputed(cell: str) -> InputError:
    return InputError(
        f"Cell {cell} holds a formula but not its result. "
        "Open the workbook in a spreadsheet program and save it."
    )


def _text(value: Any) -> str:
    if value is None:
        return ""
    if type(value) in (int, float, datetime):
        text = _Typed(name_of(value))
        text.value = value
        return text
    return _ESCAPED_CONTROL.sub(lambda code: chr(int(code[1], 16)), str(value)).strip()
