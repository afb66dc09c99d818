"""Numbers as people type them: decimal commas, thousands marks, currencies, yes and no."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ilf._errors import InputError
from ilf.datasets.table import Columns

FLAGS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
# These mean "no value" among numbers and labels. Among categories, "NA" may be Namibia.
GAPS = frozenset(
    {"?", "na", "n/a", "nan", "null", "none", "<na>"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)

_SPACES = " \u00a0\u202f\u2009"
_GROUPING = f"{_SPACES}'\u2019"
_CURRENCY = f"[{_SPACES}]?[$€£¥₹][{_SPACES}]?"
_ROUGHLY_A_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_SAMPLE_ROWS = 300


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
        pc.cast(text[:_SAMPLE_ROWS], pa.float64())  # a failing cast is slow, so fail on a few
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


def read_flags(cells: pd.Series) -> np.ndarray:
    """1 for true and yes, 0 for false and no, and NaN for anything else."""
    codes, words = pd.factorize(cells)
    return np.array([*(FLAGS.get(word.lower(), np.nan) for word in words), np.nan])[codes]


def guess_decimal(columns: Columns, separator: str | None, notes: list[str]) -> str:
    """The file's one decimal mark. ``1,234`` alone proves nothing, and may be refused."""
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
        notes.append(f"{doubts['.']}: read as a decimal point. Set decimal if it marks thousands.")
    return "."


def _spread(cells: pd.Series) -> pd.Series:
    return cells.iloc[:: max(1, len(cells) // _SAMPLE_ROWS)]


def _evidence(columns: Columns) -> tuple[dict[str, str], dict[str, str]]:
    """For each mark, a cell that proves it to be the decimal one, and a cell that leaves doubt."""
    proofs: dict[str, str] = {}
    doubts: dict[str, str] = {}
    for name, cells in columns.items():
        text = pa.array(cells.array)
        marks = {mark for mark in ".," if pc.any(pc.match_substring(text, mark)).as_py()}
        if not marks or ({*proofs} == marks == {"."} and plain_numbers(cells, ".") is not None):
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


def _cite(name: str, cells: pd.Series, rows: np.ndarray) -> str:
    first = int(rows.argmax())
    return f"{name!r} has {cells.iloc[first]!r} in row {cells.index[first] + 1}"
