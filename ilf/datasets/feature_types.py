"""Decide whether a column is a quantity, a category or an id, and give it that type."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ilf._errors import InputError, listing
from ilf.datasets.number_text import FLAGS, is_filled, plain_numbers, read_flags, read_numbers
from ilf.datasets.selection import loose
from ilf.datasets.table import as_text, canonical, is_sparse, is_text

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|index|idx|key|row|#|unnamed: \d+)|.*[a-z](Id|ID)"
)
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"
    rf"|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})([ t]\d\d?:\d\d.*)?"
)
# In fewer rows than these, an ordinary feature may well have no value twice.
_ROWS_TO_JUDGE_TEXT = 10
_ROWS_TO_JUDGE_A_COUNTER = 20
_MANY_CATEGORIES = 50


def as_categories(column: pd.Series) -> pd.Series:
    """Categories named by their text. ``?`` is missing, unless the file declares it a category."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    codes, cells = pd.factorize(as_text(column))
    names = [None if cell == "?" else canonical(cell) for cell in cells]
    merged, categories = pd.factorize(np.array([*names, None], dtype=object), sort=True)
    return pd.Series(pd.Categorical.from_codes(merged[codes], list(categories)))


def as_known_categories(
    column: pd.Series, name: str, known: Iterable[object], notes: list[str]
) -> pd.Series:
    """Categories in their known spelling: saving a file turns 07 into 7, and 3 into 3.0."""
    typed = as_categories(column).cat.remove_unused_categories()
    levels = dict.fromkeys(map(str, known))
    alike = defaultdict(list)
    for level in levels:
        alike[_meaning(level)].append(level)
    names = []
    for cell in map(str, typed.cat.categories):
        candidates = alike[_meaning(cell)]
        names.append(candidates[0] if len(candidates) == 1 else cell)
    if unseen := [cell for cell in names if cell not in levels]:
        notes.append(f"{name!r} has categories that are new: {listing(unseen)}.")
    categories = pd.Index(list(levels | dict.fromkeys(names)))
    codes = np.append(categories.get_indexer(names), -1)[typed.cat.codes]
    return pd.Series(pd.Categorical.from_codes(codes, categories))


def _meaning(category: str) -> str | float:
    if re.fullmatch(r"[-+]?\d{1,15}([.,]\d+)?", category):
        return float(category.replace(",", "."))
    return FLAGS.get(category.lower(), loose(category))


def as_quantities(column: pd.Series, name: str, decimal: str) -> pd.Series:
    """Numbers, with yes and no as 1 and 0. Any other text is an error."""
    if is_sparse(column):
        return column
    if column.dtype.kind in "iuf":
        return pd.Series(column.to_numpy(np.float64, na_value=np.nan), copy=False)
    cells = as_text(column)
    values, unread = _read(cells, decimal)
    if unread.any():
        raise _not_a_number(name, cells, unread)
    return pd.Series(values, copy=False)


def as_guessed(column: pd.Series, name: str, decimal: str) -> pd.Series:
    """Quantities if every cell is one, else categories. Text among many numbers is an error."""
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype == object:
        return as_categories(column)
    if not is_text(column):
        return as_quantities(column, name, decimal)
    values, unread = _read(column, decimal)
    if not unread.any():
        return as_categories(column) if _are_codes(column) else pd.Series(values, copy=False)
    numbers = np.unique(values[~np.isnan(values)])
    measured = len(numbers) >= 10 or (numbers != np.round(numbers)).any()
    if measured and len(numbers) >= column[unread].nunique():
        raise _not_a_number(
            name, column, unread, "Mend it, or name the column in categorical or ids."
        )
    return as_categories(column)


def is_named_id(column: pd.Series, name: str, unnamed: bool) -> bool:
    """Whether a column is called an id, or nothing at all, and its values bear that out."""
    if is_sparse(column) or not (unnamed or _ID_NAME.fullmatch(name)):
        return False
    cells = as_text(column)
    if cells.str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", na=False).any():
        return False
    return bool(2 * cells.nunique() > len(cells))


def why_no_feature(typed: pd.Series, first: bool) -> str | None:
    """Why a column's values tell rows apart and do not describe them, if that is so."""
    if isinstance(typed.dtype, pd.CategoricalDtype):
        codes = typed.array.codes
        used = np.flatnonzero(np.bincount(codes[codes >= 0]))
        filled = int((codes >= 0).sum())
        names = map(str, typed.array.categories[used])
        if len(used) and all(re.fullmatch(_DATE, name, re.IGNORECASE) for name in names):
            return "it holds dates"
        if len(used) == filled >= _ROWS_TO_JUDGE_TEXT:
            return "every row has another value"
        if len(used) >= _MANY_CATEGORIES and 2 * len(used) > filled:
            return "most rows have a value of their own"
        return None
    may_count = first and not is_sparse(typed) and len(typed) >= _ROWS_TO_JUDGE_A_COUNTER
    return "it counts the rows" if may_count and (np.diff(typed) == 1).all() else None


def _read(cells: pd.Series, decimal: str) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's value, and which cells hold text that is no value."""
    if (values := plain_numbers(cells, decimal)) is not None:
        return values, np.zeros(len(cells), dtype=bool)
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    words = pd.Series(distinct)
    values = read_numbers(words, decimal)
    if np.isin(values[~np.isnan(values)], (0, 1)).all():
        values = np.where(np.isnan(values), read_flags(words), values)
    return values[codes], (np.isnan(values) & is_filled(words))[codes]


def _are_codes(cells: pd.Series) -> bool:
    """Whether the cells are digits padded with zeros to one length, as postcodes are."""
    head = cells.iloc[:100].dropna()
    if head.empty or not re.fullmatch(r"\d{3,99}", head.iloc[0]):
        return False
    cells = cells.dropna()
    same_length = cells.str.fullmatch(rf"\d{{{len(head.iloc[0])}}}")
    return bool(same_length.all() and cells.str.startswith("0").any())


def _not_a_number(name: str, cells: pd.Series, unread: np.ndarray, advice: str = "") -> InputError:
    row = int(unread.argmax())
    return InputError(
        f"Feature {name!r} holds numbers, but row {row + 1} has {cells.iloc[row][:60]!r}. "
        f"{advice}".strip()
    )
