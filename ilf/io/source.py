"""A path becomes bytes, unpacked if need be, and bytes become text."""

import bz2
import gzip
import io
import math
import re
import tempfile
import zlib
from pathlib import Path

import charset_normalizer

from ilf._utils.errors import InputError
from ilf.io.limits import check_unpacked_bytes

_PACKED_SUFFIXES = (".gz", ".gzip", ".bz2")
_CHUNK_BYTES = 2**24
_BYTES_TO_JUDGE = 2**26
#: The unpacker has read a little more than it has given out.
_READ_AHEAD = 1.01
_MOST_BYTES_IN_MEMORY = 2**29


def unpacked_name(path: Path) -> Path:
    """The path without the suffix of its compression."""
    return path.with_suffix("") if path.suffix.lower() in _PACKED_SUFFIXES else path


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked if it is gzip or bzip2."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read it: {error.strerror}.") from error
    source = io.BytesIO(data)
    if data.startswith(b"\x1f\x8b"):
        return _unpack(gzip.GzipFile(fileobj=source), source)
    if re.match(rb"BZh[1-9]1AY&SY", data):
        return _unpack(bz2.BZ2File(source), source)
    return data


def _unpack(packed: io.BufferedIOBase, source: io.BytesIO) -> bytes:
    """The size so far, scaled to the whole file, refuses a large one early. Much goes to disk."""
    n_packed = len(source.getvalue())
    with tempfile.SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY) as unpacked:
        try:
            while chunk := packed.read(_CHUNK_BYTES):
                unpacked.write(chunk)
                n_expected = unpacked.tell()
                if n_expected >= _BYTES_TO_JUDGE:
                    n_expected = int(n_expected * _READ_AHEAD * n_packed / source.tell())
                check_unpacked_bytes(n_expected, n_packed)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"The compressed data is damaged or cut short ({error}).") from error
        unpacked.seek(0)
        return unpacked.read()


def decode(data: bytes, encoding: str | None, notes: list[str]) -> str:
    """Text in the given encoding, or else in UTF-8, UTF-16 or Windows-1252."""
    if encoding is not None:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise InputError(f"Cannot read it with the encoding {encoding!r}: {error}.") from error
    matches = charset_normalizer.from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    match = next((m for m in matches if "utf_8" in m.could_be_from_charset), matches.best())
    if match is None:
        raise InputError("It is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding.")
    if "utf_8" not in match.could_be_from_charset:
        notes.append(f"Read the text as {match.encoding}. Set encoding if it looks garbled.")
    return str(match)


def split_lines(text: str) -> list[str]:
    """Split at line ends only: ``str.splitlines`` also splits at characters that names may hold."""
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
