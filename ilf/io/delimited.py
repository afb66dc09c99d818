"""Read CSV and its kin, whatever the separator."""

import importlib.util
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.csv

from ilf._utils.errors import InputError
from ilf.data.cells import looks_like_a_value
from ilf.io.grid import make_table
from ilf.io.headers import Header, HeaderHint, Row, find_header, head_of
from ilf.io.limits import check_columns
from ilf.io.quoting import with_csv_quotes
from ilf.io.table import Table, text_cells

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\r\n]', re.IGNORECASE)
_GUESS_CHARACTERS = 2**22
_PIECE_CHARACTERS = 2**24
_GUESS_CELLS = 200
_BATCH_ROWS = 10_000


def _private_csv() -> Any:
    """The standard parser, loaded anew, since its limit on a cell's size is process-wide."""
    spec: Any = importlib.util.find_spec("_csv")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(2**31 - 1)  # a cell may hold a whole document
    return module


_csv = _private_csv()


def read_delimited(text: str, separator: str | None, hint: HeaderHint, notes: list[str]) -> Table:
    """Parse text into columns of text cells. A row of the wrong length is an error."""
    if declared := _EXCEL_HINT.match(text):
        separator, text = separator or declared[1], text[declared.end() - 1 :]
    text = with_csv_quotes(text, separator)
    if separator is None:
        separator = _guess_separator(text[:_GUESS_CHARACTERS])
        if separator != ",":
            notes.append(f"Read the cells as separated by {_SEPARATORS[separator]}.")
    head = list(head_of(_filled_rows(text, separator), hint.row or 0))
    if separator in " \t" and _lacks_first_name(head):
        head[0][1].insert(0, "")
    header = find_header(head, hint, notes)
    check_columns(header.width, "Its width")
    if header.width == 1 and hint.keeps_empty_rows:  # there an empty row is a blank line
        cells = [
            _fit(*row, header) for row in _rows(text.rstrip(), separator) if row[0] > header.row
        ]
        body = [text_cells(list(map("".join, cells)))]
    else:
        rows = (number for number, _ in _rows(text, separator) if number > header.row)
        first = next(rows, None)
        regular = first and _read_regular(text, separator, first, header.width)
        body = regular or _read_any(text, separator, header)
    table = make_table(header, body, "csv", hint, notes)
    table.separator = separator
    return table


def _rows(text: str, separator: str) -> Iterator[Row]:
    """Each record, with the number of the line on which it starts."""
    record: list[str] = []

    def lines() -> Iterator[str]:
        for line in _LINE.finditer(text):
            record.append(line[0].strip(" \r\n") + "\n" if separator == " " else line[0])
            yield record[-1]
        record.append("")  # so that a quote left open on the last line is noticed too

    number = 1
    for cells in _csv.reader(lines(), delimiter=separator, skipinitialspace=True):
        if len(record) > 1:  # a stray quote would swallow the rows below it
            try:
                next(_csv.reader(record, delimiter=separator, skipinitialspace=True, strict=True))
            except _csv.Error:
                raise InputError(f"Line {number} opens a quote that is not closed.") from None
        yield number, cells
        number += len(record)
        record.clear()


def _filled_rows(text: str, separator: str) -> Iterator[Row]:
    for number, cells in _rows(text, separator):
        if any(trimmed := [cell.strip() for cell in cells]):
            yield number, trimmed


def _lacks_first_name(head: list[Row]) -> bool:
    """Whether each row starts with a name of its own that has no heading, as R writes tables."""
    if len(head) < 3 or len(head[0][1]) < 2 or any(map(looks_like_a_value, head[0][1])):
        return False
    width, rows = len(head[0][1]) + 1, [cells for _, cells in head[1:]]
    is_wider = all(len(cells) == width for cells in rows) and any(cells[-1] for cells in rows)
    is_named = len({cells[0] for cells in rows}) == len(rows)
    return is_wider and is_named and any(map(looks_like_a_value, rows[0]))


def _guess_separator(text: str) -> str:
    """The separator that gives the most rows one width, and then the most numbers."""
    scores: dict[str, tuple[int, int, bool]] = {}
    for separator in filter(text.__contains__, _SEPARATORS):
        rows: list[list[str]] = []
        with suppress(InputError):  # quotes make no sense under the wrong separator
            for _, cells in head_of(_filled_rows(text, separator)):
                rows.append(cells)
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        judged = (cell for cells in rows if len(cells) > 1 for cell in cells[:_GUESS_CELLS])
        values = sum(map(looks_like_a_value, judged))
        if 2 * widths.total() <= len(rows) and not values:
            continue
        agreeing = max(widths.values())
        agreeing += _lacks_first_name(list(enumerate(rows)))
        if separator == " " and (scores or not values or agreeing < len(rows)):
            continue  # text has spaces, so they are the last resort
        if separator in ";|" and len(rows[0]) == 1 and not values:
            continue  # one column of lists, not a title above a table
        scores[separator] = (agreeing, values, separator == "\t")  # text seldom holds a tab
    return max(scores, key=scores.__getitem__, default=",")


def _read_regular(text: str, separator: str, first: int, width: int) -> list[pa.ChunkedArray]:
    """The quick way, from line ``first``: nothing unless all rows and quotes are regular."""
    start = next(islice(_LINE.finditer(text), first - 1, None)).start()
    if separator == " " or not separator.isascii() or not _quotes_regular(text, separator, start):
        return []
    names = [str(j) for j in range(width)]
    options = (
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**26),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    try:
        pieces = (pa.BufferReader(piece.encode()) for piece in _pieces(text, start))
        return pa.concat_tables([pyarrow.csv.read_csv(piece, *options) for piece in pieces]).columns
    except pa.ArrowInvalid:
        return []


def _pieces(text: str, start: int) -> Iterator[str]:
    """Cut the text between rows, so that a large file is never copied whole."""
    while start < len(text):
        end = text.find("\n", start + _PIECE_CHARACTERS) + 1 or len(text)
        while text.count('"', start, end) % 2 and end < len(text):  # inside a quoted cell
            end = text.find("\n", text.index('"', end)) + 1 or len(text)
        yield text[start:end]
        start = end


def _quotes_regular(text: str, separator: str, start: int) -> bool:
    """Whether every quote opens a cell, closes it, or is doubled inside it."""
    if text.find('"', start) < 0:
        return True
    inside = rf"[^{re.escape(separator)}\r\n]"
    regular = re.compile(rf'(?:[^"]*+(?<!{inside})(?:"[^"]*+")++(?!{inside}))*+[^"]*+')
    return regular.fullmatch(text, start) is not None


def _read_any(text: str, separator: str, header: Header) -> list[pa.ChunkedArray]:
    rows = (_fit(*row, header) for row in _rows(text, separator) if row[0] > header.row)
    chunks: list[list[pa.Array]] = [[] for _ in range(header.width)]
    filled = filter(None, rows)
    while batch := list(islice(filled, _BATCH_ROWS)):
        for column, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            column += text_cells(cells).chunks
    return [pa.chunked_array(column, pa.large_string()) for column in chunks]


def _fit(number: int, cells: list[str], header: Header) -> list[str]:
    """A row of the header's width, or none for a blank line. Only empty cells may differ."""
    width = header.width
    if len(cells) == width:
        return cells
    if not "".join(cells).strip():
        return []
    if len(cells) > width and not "".join(cells[width:]).strip():
        return cells[:width]
    if len(cells) < width and header.names and not any(header.names[len(cells) :]):
        return cells + [""] * (width - len(cells))
    other = f"the header on line {header.row}" if header.names else "the first row"
    raise InputError(
        f"Line {number} has {len(cells)} {'cell' if len(cells) == 1 else 'cells'}, but {other} "
        f"has {width}. Mend that line, or set separator or header_row."
    )
