"""A path becomes bytes, unpacked if need be, and bytes become text."""

import bz2
import gzip
import io
import math
import re
import zlib
from pathlib import Path

import charset_normalizer

from ilf._errors import InputError
from ilf.datasets.limits import check_unpacked_bytes

_PACKED_SUFFIXES = (".gz", ".gzip", ".bz2")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_CHUNK_BYTES = 2**24


def unpacked_name(path: Path) -> Path:
    """The path without the suffix of its compression."""
    return path.with_suffix("") if path.suffix.lower() in _PACKED_SUFFIXES else path


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked if it is gzip or bzip2."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read it: {error.strerror}.") from error
    if data.startswith(b"\x1f\x8b"):
        return _unpack(gzip.GzipFile(fileobj=io.BytesIO(data)))
    if re.match(rb"BZh[1-9]1AY&SY", data):
        return _unpack(bz2.BZ2File(io.BytesIO(data)))
    return data


def _unpack(packed: io.BufferedIOBase) -> bytes:
    unpacked = io.BytesIO()
    try:
        while chunk := packed.read(_CHUNK_BYTES):
            check_unpacked_bytes(unpacked.tell() + len(chunk))
            unpacked.write(chunk)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"The compressed data is damaged or cut short ({error}).") from error
    return unpacked.getvalue()


def decode(data: bytes, encoding: str | None, notes: list[str]) -> str:
    """Text in the given encoding, or else in UTF-8, UTF-16 or Windows-1252."""
    if encoding is not None:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise InputError(f"Cannot read it with the encoding {encoding!r}: {error}.") from error
    # Its scores are made for prose and misjudge tables, so take the strictest encoding that fits.
    matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in str(match)[:8]:
        raise InputError("It is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding.")
    if match.encoding != "utf_8" and not data.isascii():
        notes.append(f"Read the text as {match.encoding}.")
    return str(match).removeprefix("\ufeff")


def split_lines(text: str) -> list[str]:
    """Split at line ends only: ``str.splitlines`` also splits at characters that names may hold."""
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
