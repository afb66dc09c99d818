"""Formats that ilf does not read. Each is named, with what to export."""

import re
from typing import NamedTuple

from ilf._utils.errors import InputError


class _Format(NamedTuple):
    name: str
    advice: str
    suffixes: tuple[str, ...] = ()
    start: bytes | None = None  # a pattern for its first bytes


_AS_TABLE = "Export it as CSV or Parquet."
_AS_SHEET = "Save it as xlsx, without a password, or as CSV."
_UNPACK = "Unpack it first; gzip and bzip2 are read as they are."
_FORMATS = (
    _Format(
        "R's rds or RData files",
        "In R, export the table with write.csv or arrow::write_parquet.",
        (".rds", ".rdata", ".rda"),
        rb"RD[XAB][23]\n|X\n\x00\x00\x00[\x02\x03]",
    ),
    _Format("xls or locked workbooks", _AS_SHEET, (), rb"\xd0\xcf\x11\xe0"),
    _Format("ods, Numbers or xlsb workbooks", _AS_SHEET, (".ods", ".numbers", ".xlsb")),
    _Format("MATLAB 7.3 files", "In MATLAB, save it with the option '-v7'.", (), rb"MATLAB 7\.3"),
    _Format("HDF5 files", _AS_TABLE, (".h5", ".hdf5", ".h5ad"), rb"\x89HDF"),
    _Format("Feather or Arrow files", _AS_TABLE, (".feather", ".arrow"), rb"ARROW1|FEA1"),
    _Format("pickles, which can run code", _AS_TABLE, (".pkl", ".pickle"), rb"\x80[\x02-\x05]"),
    _Format("NumPy's npy files", "Save X and Y together with numpy.savez.", (), rb"\x93NUMPY"),
    _Format("SQLite databases", _AS_TABLE, (), rb"SQLite format 3\x00"),
    _Format("Avro or ORC files", _AS_TABLE, (".avro", ".orc"), rb"Obj\x01"),
    _Format("PDF files", _AS_TABLE, (), rb"%PDF-"),
    _Format("XML files", f"{_AS_TABLE} Mulan's XML goes in labels.", (".xml",), rb"<\?xml"),
    _Format("zip, 7z or tar archives", _UNPACK, (".zip", ".7z", ".tar", ".tgz")),
    _Format("xz or zstd files", _UNPACK, (".xz", ".zst"), rb"\xfd7zXZ\x00|\x28\xb5\x2f\xfd"),
    _Format(
        "KEEL files",
        "Export it as CSV; or delete the lines @inputs and @outputs, which makes it ARFF, and "
        "set labels.",
        (),
        rb"(?is)\s*@relation.*?\n@(in|out)puts?\s",
    ),
)
_HEAD_BYTES = 2**20


def refuse_other_format(data: bytes, suffix: str) -> None:
    """Raise the error for a file whose name or first bytes show one of these formats."""
    head = data[:_HEAD_BYTES]
    for format in _FORMATS:
        if suffix in format.suffixes or (format.start and re.match(format.start, head)):
            raise InputError(f"ilf does not read {format.name}. {format.advice}")
