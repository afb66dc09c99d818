"""Read one sheet of an xlsx workbook."""

import io
import re
import warnings
import zipfile
from typing import Any

from ilf._errors import InputError, listing
from ilf.datasets.grid import HeaderHint, Row, find_header, make_table, text_cells
from ilf.datasets.limits import MAX_SHEET_CELLS, check_dense_cells, check_unpacked_bytes
from ilf.datasets.table import Table


def read_workbook(
    data: bytes, sheet: str | int | None, hint: HeaderHint, notes: list[str]
) -> Table:
    """Read the named sheet (or the nth, from 1), or else the first that holds a table."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_unpacked_bytes(sum(member.file_size for member in archive.infolist()), len(data))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it drops
            rows = _read_sheet(data, sheet, notes)
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever zip, XML or its own code raises
        raise InputError(f"It is not an xlsx workbook that can be read ({error}).") from error
    width = max((len(cells) for _, cells in rows), default=0)
    header = find_header(rows[: hint.head_rows], hint, notes)
    below = [cells for number, cells in rows if number > header.row]
    body = [
        text_cells([cells[j] if j < len(cells) else "" for cells in below]) for j in range(width)
    ]
    return make_table(header, body, "xlsx", notes)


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
    rows, blanks, width = list[Row](), set[str](), 0
    for number, cells in enumerate(page.iter_rows(), 1):
        texts = [_text(cell.value) for cell in cells]
        blanks |= {
            cell.coordinate
            for cell in cells
            if cell.value is None and cell.data_type == "n" and hasattr(cell, "coordinate")
        }
        while texts and not texts[-1]:
            texts.pop()
        if texts:
            rows.append((number, texts))
            width = max(width, len(texts))
            check_dense_cells(len(rows), width, "columns", MAX_SHEET_CELLS)
    if blanks:
        _refuse_uncomputed(_open(data, results=False)[page.title], blanks)
    return rows


def _refuse_uncomputed(page: Any, blanks: set[str]) -> None:
    """A formula that no spreadsheet program has computed reads as an empty cell."""
    for cells in page.iter_rows():
        for cell in cells:
            if cell.data_type == "f" and cell.coordinate in blanks:
                raise InputError(
                    f"Cell {cell.coordinate} holds a formula but not its result. "
                    "Open the workbook in a spreadsheet program and save it."
                )


def _text(value: Any) -> str:
    if value is None:
        return ""
    if not isinstance(value, float):
        return str(value).strip()
    # A further zero keeps a true 1.234 from passing for a thousand and more.
    return re.sub(r"^(-?[1-9]\d{0,2}\.\d{3})$", r"\g<1>0", repr(value).removesuffix(".0"))
