"""Tell a file's format, and hand the file to that format's reader."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from ilf._utils.errors import InputError, check_choice
from ilf._utils.files import PathLike
from ilf.data.cells import as_text
from ilf.io.arff import read_arff
from ilf.io.delimited import read_delimited
from ilf.io.headers import HeaderHint
from ilf.io.matrices import read_matlab, read_npz
from ilf.io.other_formats import refuse_other_format
from ilf.io.parquet import read_parquet
from ilf.io.records import looks_like_fasttext, read_fasttext, read_json_lines
from ilf.io.source import decode, read_bytes, unpacked_name
from ilf.io.statistical import read_statistical
from ilf.io.svmlight import looks_like_svmlight, read_svmlight
from ilf.io.table import Table
from ilf.io.workbook import read_workbook

_FORMATS = (
    *("arff", "csv", "fasttext", "jsonl", "mat", "npz", "parquet"),
    *("sas", "spss", "stata", "svmlight", "xlsx"),
)
#: Patterns for the first bytes.
_SIGNATURES = {
    rb"PAR1\x15": "parquet",
    rb"(?s)PK\x03\x04.{26}[^/\x00]{1,200}?\.npy": "npz",
    rb"PK\x03\x04": "xlsx",
    rb"MATLAB 5\.0 MAT": "mat",
    rb"\$FL[23]@": "spss",
    rb"<stata_dta>|[h-s][\x01\x02]\x01\x00": "stata",
    rb"HEADER RECORD\*{7}LIB|\x00{12}\xc2\xea\x81\x60": "sas",
}
_SUFFIXES = (
    {".arff": "arff", ".csv": "csv", ".tsv": "csv", ".parquet": "parquet"}
    | dict.fromkeys((".svm", ".svmlight", ".libsvm"), "svmlight")
    | dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl")
    | dict.fromkeys((".ft", ".fasttext"), "fasttext")
    | {".mat": "mat", ".npz": "npz", ".dta": "stata"}
    | dict.fromkeys((".sav", ".zsav"), "spss")
    | dict.fromkeys((".xpt", ".sas7bdat"), "sas")
)
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_LABELLED_LINES = re.compile(rb'(?:"?__label__.*\n){2}')
_ARFF_START = re.compile(r"(?:\s|%[^\r\n]*+)*+@(relation|attribute)\s", re.IGNORECASE)


def read_cells(path: PathLike, **options: Any) -> pd.DataFrame:
    """Any table as text cells, NA where empty. The options are those of ``read_table``."""
    with naming(path):
        table = read_table(Path(path).expanduser(), [], **options)
    return pd.DataFrame({name: as_text(column) for name, column in table.columns.items()})


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put the file's name before the message of any ``InputError``."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error.__cause__


def read_table(
    path: Path,
    notes: list[str],
    *,
    format: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header_row: int | None = None,
    sheet: str | int | None = None,
    expected: Sequence[str] = (),
    keeps_empty_rows: bool = False,
) -> Table:
    """Read a file's columns, and add to ``notes`` what was guessed on the way.

    ``expected`` names columns that the file should have, which helps to find its header.
    """
    check_choice("format", format, (None, *_FORMATS))
    separator = "\t" if separator in ("tab", r"\t") else separator
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(f"separator must be one character or 'tab', not {separator!r}.")
    if header_row is not None and (type(header_row) is not int or header_row < 0):
        raise InputError(f"header_row counts from 1, or is 0 for none; it is not {header_row!r}.")
    hint = HeaderHint(header_row, expected, keeps_empty_rows)
    suffix = unpacked_name(path).suffix.lower()
    if path.is_dir():
        return _with_rows(read_parquet(path, notes))
    data = read_bytes(path)
    format = format or _format_of(data, suffix)
    if format == "parquet":
        table = read_parquet(data, notes)
    elif format in ("sas", "spss", "stata"):
        table = read_statistical(data, format, unpacked_name(path), encoding, notes)
    elif format == "mat":
        table = read_matlab(data, notes)
    elif format == "npz":
        table = read_npz(data, notes)
    elif format == "xlsx":
        table = read_workbook(data, sheet, hint, notes)
    else:
        text = decode(data, encoding, notes)
        del data  # a large file should not be held twice
        format = format or _format_of_text(text, notes)
        if format == "arff":
            table = read_arff(text)
        elif format == "svmlight":
            table = read_svmlight(text, notes)
        elif format == "jsonl":
            table = read_json_lines(text)
        elif format == "fasttext":
            table = read_fasttext(text, notes, is_csv=suffix == ".csv")
        else:
            table = read_delimited(text, separator, hint, notes)
    return _with_rows(table)


def _with_rows(table: Table) -> Table:
    if not table.rows:
        raise InputError("It has no rows of data.")
    return table


def _format_of(data: bytes, suffix: str) -> str | None:
    refuse_other_format(data, suffix)
    if suffix in (".csv", ".tsv") and _LABELLED_LINES.match(data):
        return "fasttext"
    signed = (format for start, format in _SIGNATURES.items() if re.match(start, data))
    return next(signed, _SUFFIXES.get(suffix))


def _format_of_text(text: str, notes: list[str]) -> str:
    if _ARFF_START.match(text):
        return "arff"
    if _JSON_START.match(text):
        return "jsonl"
    if looks_like_fasttext(text[:100_000]):
        return "fasttext"
    if looks_like_svmlight(text[:100_000]):
        notes.append("Read it as svmlight.")
        return "svmlight"
    return "csv"
