"""Cells of text, and the numbers in them as people type them: thousands marks, currencies, gaps."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

TEXT = pd.StringDtype("pyarrow")
# These mean "no value" among numbers and labels. Among categories, "NA" may be Namibia.
GAPS = frozenset(
    {"?", "na", "n/a", "nan", "null", "none", "<na>", ".", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
#: What programs print for a missing value. Unlike "none" or "null", these name no tag or subject.
PRINTED_GAPS = ("?", "NA", "N/A", "#N/A", "NaN", "nan", "\\N")
FLAGS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
DECIMAL_MARKS = (".", ",")
#: Text in single or double quotes, with backslash escapes.
QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""

_ROUGHLY_A_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_SPACES = " \u00a0\u202f\u2009"
_GROUPING = f"{_SPACES}'\u2019"
_CURRENCY = f"[{_SPACES}]?[$€£¥₹][{_SPACES}]?"
_FIRST_ROWS = 300


def as_text(column: pd.Series) -> pd.Series:
    """Any column as text, in which a whole number has no decimals."""
    if isinstance(column.dtype, pd.StringDtype):
        return column
    if column.dtype == object:
        return column.map(name_of, na_action="ignore").astype(TEXT)
    is_sparse = isinstance(column.dtype, pd.SparseDtype)
    text = (column.sparse.to_dense() if is_sparse else column).astype(TEXT)
    return text.str.removesuffix(".0") if column.dtype.kind == "f" else text


def name_of(value: Any) -> str:
    """Text that is the same for 3, 3.0 and '3', since one gap turns whole numbers into floats."""
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if is_whole else value)


def holds_collections(column: pd.Series) -> bool:
    """Whether cells are lists, records or bytes. Objects may also be numbers beside text."""
    if column.dtype != object:
        return False
    return any(issubclass(kind, list | dict | bytes) for kind in set(map(type, column)))


def looks_like_a_value(cell: str) -> bool:
    """Whether a cell is a number or a yes or no, and so unlikely to be a name."""
    return bool(_ROUGHLY_A_NUMBER.fullmatch(cell)) or cell.lower() in FLAGS


def is_filled(cells: pd.Series) -> np.ndarray:
    """Which text cells are neither empty nor a word for a missing value."""
    return (cells.notna() & ~cells.str.lower().isin(GAPS)).to_numpy(bool)


def plain_numbers(cells: pd.Series, decimal: str) -> np.ndarray | None:
    """The quick reading, if every filled cell is a number with nothing but a decimal mark."""
    text = pa.array(cells.array)
    if decimal == ",":
        if pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, ",", ".")
    try:
        pc.cast(text[:_FIRST_ROWS], pa.float64())  # a failing cast is slow, so fail on a few
        return np.array(pc.cast(text, pa.float64()))
    except pa.ArrowInvalid:
        return None


def read_numbers(cells: pd.Series, decimal: str) -> np.ndarray:
    """The value of each text cell, and NaN where it holds no number. 5% is 0.05."""
    if (plain := plain_numbers(cells, decimal)) is not None:
        return plain
    marks = _GROUPING + ("," if decimal == "." else ".")
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}([{marks}][0-9]{{2,3}})*[{marks}][0-9]{{3}})"
    digits = rf"(({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)(e[-+]?[0-9]+)?|inf|infinity)"
    number = rf"(([-+]?({_CURRENCY})?|{_CURRENCY}[-+]){digits}({_CURRENCY}|[{_SPACES}]?%)?)"
    text = cells.str.lower().str.replace("\u2212", "-")
    if text.str.contains("[\uff01-\uff5e]", na=False).any():  # typed at full width
        text = text.str.normalize("NFKC")
    text = text.str.replace(r"^\((.*)\)$", r"-\1", regex=True)  # an accountant's minus
    text = text.str.replace(r"^(.*)-$", r"-\1", regex=True)
    text = text.where(text.str.fullmatch(number, na=False))
    bare = text.str.replace(f"[{marks}$€£¥₹%]", "", regex=True).str.replace(decimal, ".")
    values = np.array(pc.cast(pa.array(bare.array), pa.float64()))
    return np.where(text.str.endswith("%", na=False).to_numpy(bool), values / 100, values)
