"""Which columns of a file hold numbers, and with which decimal mark."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ilf._utils.errors import InputError
from ilf._utils.notes import Note
from ilf.data.cells import PRINTED_GAPS, TEXT, is_filled, read_numbers
from ilf.io.table import Cells, Columns, is_text

_ONLY_GAPS = re.compile(f"(?:{'|'.join(map(re.escape, PRINTED_GAPS))})*+".encode())
_PROVES_NOTHING = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$|^[^.,]*$"
_SAMPLE_ROWS = 300
_BATCH_CELLS = 10_000


class PlainNumbers(NamedTuple):
    """A column's values, if ``mark`` is the decimal one or is empty."""

    values: np.ndarray
    mark: str


@dataclass(frozen=True)
class _Cell:
    """A cell to cite in an error. Notes are saved with results, so they name only its column."""

    column: str
    row: int
    text: str

    def __str__(self) -> str:
        return f"{self.column!r} has {self.text!r} in row {self.row}"


def text_bytes(cells: pa.ChunkedArray) -> bytes:
    """All the cells' text, run together."""
    return b"".join([cells.chunk(k).buffers()[2] or b"" for k in range(cells.num_chunks)])


def read_plain(columns: Columns) -> dict[str, PlainNumbers]:
    """The quick reading of the text columns that hold only numbers as programs print them."""
    found: dict[str, PlainNumbers] = {}
    for names, cells in _batches(columns):
        if (plain := _read_plain(cells)) is not None:
            by_column = zip(names, plain.values.reshape(len(names), -1), strict=True)
            found |= {name: PlainNumbers(values, plain.mark) for name, values in by_column}
        elif len(names) > 1:
            each = ((name, _read_plain(columns.cells[name])) for name in names)
            found |= {name: plain for name, plain in each if plain is not None}
    return found


def _batches(columns: Columns) -> Iterator[tuple[list[str], pa.ChunkedArray]]:
    """Short text columns, end to end: a call to Arrow costs as much as a few hundred cells."""
    names = [name for name, cells in columns.cells.items() if isinstance(cells, pa.ChunkedArray)]
    step = 1 + _BATCH_CELLS // (1 + len(columns.cells[names[0]])) if names else 1
    for start in range(0, len(names), step):
        batch = names[start : start + step]
        chunks = [chunk for name in batch for chunk in columns.cells[name].chunks]
        yield batch, pa.chunked_array([pa.concat_arrays(chunks)] if step > 1 else chunks)


def _read_plain(cells: pa.ChunkedArray) -> PlainNumbers | None:
    text = text_bytes(cells)
    letters = text.translate(None, b"0123456789.,+-eE")
    marks = [mark for mark in ".," if mark.encode() in text]
    if len(marks) > 1 or not _ONLY_GAPS.fullmatch(letters):
        return None
    if _may_hold_codes(cells, marks):
        return None
    if letters:
        cells = pc.if_else(pc.is_in(cells, pa.array(PRINTED_GAPS, cells.type)), None, cells)
    if marks == [","]:
        cells = pc.replace_substring(cells, ",", ".")
    try:
        if len(cells) > _SAMPLE_ROWS:  # a failing cast is slow, so fail on a few
            cells[:_SAMPLE_ROWS].cast(pa.float64())
        return PlainNumbers(cells.cast(pa.float64()).to_numpy(), "".join(marks))
    except pa.ArrowInvalid:
        return None


def _may_hold_codes(cells: pa.ChunkedArray, marks: list[str]) -> bool:
    """Whether some cell is padded with zeros, as 01234 is."""
    padded = pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 2))
    if marks:
        padded = pc.and_not(padded, pc.starts_with(cells, f"0{marks[0]}"))
    return bool(pc.any(padded).as_py())


def guess_decimal(
    every: Columns, plain: Mapping[str, PlainNumbers], separator: str | None, notes: list[str]
) -> str:
    """The file's one decimal mark. ``1,234`` alone proves nothing, and may be refused."""
    witnesses = {
        _witness(every.only(n for n in plain if plain[n].mark == mark), mark) for mark in ".,"
    }
    judged = every.only(name for name in every if name not in plain or name in witnesses)
    marked = judged.only(name for name, cells in judged.cells.items() if _has_marks(cells))
    columns = {name: _only_text(cells) for name, cells in marked.items()}
    proofs, doubts = _evidence({name: _spread(cells) for name, cells in columns.items()})
    if not proofs:
        proofs, doubts = _evidence(columns)
    if len(proofs) == 2:
        raise InputError(
            f"Numbers are written in two ways: {proofs['.']}, but {proofs[',']}. "
            "Set decimal to '.' or ',', or name a column that holds no numbers in categorical."
        )
    if "," in proofs:
        notes.append("Read the numbers with a decimal comma.")
    if proofs:
        return next(iter(proofs))
    # Semicolons are the habit of the countries that write a thousand as 1.000.
    if doubt := doubts.get(",") or (separator == ";" and doubts.get(".")):
        raise InputError(
            f"{doubt}, whose mark may be for decimals or for thousands. Set decimal to '.' or ','."
        )
    if doubts:
        doubted = doubts["."].column
        notes.append(
            Note(
                f"Read the point in {doubted!r} as a decimal one. Set decimal if it marks "
                "thousands.",
                is_doubt=True,
            )
        )
    return "."


def _has_marks(cells: Cells) -> bool:
    """A quick look at whether text has a point or a comma beside a digit."""
    if isinstance(cells, pd.Series):
        return is_text(cells) or cells.dtype == object
    return bool(re.search(rb"[.,]\d|\d[.,]", text_bytes(cells)))


def _only_text(cells: pd.Series) -> pd.Series:
    """A value that the format has typed says nothing of how text spells numbers."""
    return (
        cells if is_text(cells) else cells.where([isinstance(c, str) for c in cells]).astype(TEXT)
    )


def _witness(columns: Columns, mark: str) -> str | None:
    """One column to speak for the plain ones: the first that proves the mark, or else has it."""
    for names, cells in _batches(columns):
        proof = pc.index(pc.match_substring_regex(cells, _PROVES_NOTHING), False).as_py()
        if proof >= 0:
            return names[proof * len(names) // len(cells)]
    return next(
        (n for n, cells in columns.cells.items() if mark.encode() in text_bytes(cells)), None
    )


def _spread(cells: pd.Series) -> pd.Series:
    return cells.iloc[:: max(1, len(cells) // _SAMPLE_ROWS)]


def _evidence(columns: Mapping[str, pd.Series]) -> tuple[dict[str, _Cell], dict[str, _Cell]]:
    """For each mark, a cell that proves it to be the decimal one, and a cell that leaves doubt."""
    proofs: dict[str, _Cell] = {}
    doubts: dict[str, _Cell] = {}
    for name, cells in columns.items():
        if not cells.str.contains("[.,]", na=False).any():
            continue
        point, comma = read_numbers(cells, "."), read_numbers(cells, ",")
        by_point, by_comma = ~np.isnan(point), ~np.isnan(comma)
        if 2 * (by_point | by_comma).sum() <= is_filled(cells).sum():
            continue
        for mark, rows in ((".", by_point & ~by_comma), (",", by_comma & ~by_point)):
            if rows.any():
                proofs.setdefault(mark, _cite(name, cells, rows))
        if (rows := by_point & by_comma & (point != comma)).any():
            doubts.setdefault("," if "," in cells[rows].iloc[0] else ".", _cite(name, cells, rows))
    return proofs, doubts


def _cite(name: str, cells: pd.Series, rows: np.ndarray) -> _Cell:
    first = int(rows.argmax())
    return _Cell(name, cells.index[first] + 1, cells.iloc[first])
