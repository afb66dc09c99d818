"""CSV text in which no name can run as a spreadsheet formula."""

import re
from typing import Any

import pandas as pd

# Text that already starts with apostrophes gets one more, so that undoing the guard is exact.
FORMULA_START = r"'*(?:[\t\r\n]| *[-=+@])"
_NEEDS_GUARD = re.compile(FORMULA_START)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def to_csv_text(frame: pd.DataFrame) -> str:
    """A frame as CSV without its index. Text such as ``=1+1`` gets an apostrophe in front."""
    guarded = frame.set_axis([_guard(name) for name in frame.columns], axis=1)
    for position, (_, column) in enumerate(frame.items()):
        if not pd.api.types.is_numeric_dtype(column):
            guarded.isetitem(position, column.astype(object).map(_guard))
    # The csv module quotes a lone carriage return only if the line terminator holds one.
    pieces = guarded.to_csv(index=False, lineterminator="\r\n").split('"')
    pieces[::2] = [unquoted.replace("\r\n", "\n") for unquoted in pieces[::2]]
    return '"'.join(pieces)


def _guard(value: Any) -> Any:
    if isinstance(value, str) and _NEEDS_GUARD.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value
