"""Decide whether a column is a quantity, a category or an id, and give it that type."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf._utils.text import listing
from ilf.data.cells import TEXT, as_text, is_filled, plain_numbers, read_numbers
from ilf.data.column_kinds import FEW_VALUES, are_codes, are_measurements, is_date, why_rows_differ
from ilf.io.number_text import FLAGS, text_bytes
from ilf.io.selection import loose
from ilf.io.table import Cells, canonical, is_sparse, is_text

# In fewer rows than these, an ordinary feature may well rise by 1 from row to row.
_ROWS_TO_JUDGE_A_COUNTER = 20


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
        alike[gist(level)].append(level)
    names = []
    for cell in map(str, typed.cat.categories):
        candidates = alike[gist(cell)]
        names.append(candidates[0] if len(candidates) == 1 else cell)
    if unseen := [cell for cell in names if cell not in levels]:
        notes.append(f"{name!r} has categories that are new: {listing(unseen)}.")
    categories = pd.Index(list(levels | dict.fromkeys(names)))
    codes = np.append(categories.get_indexer(names), -1)[typed.cat.codes]
    return pd.Series(pd.Categorical.from_codes(codes, categories))


def gist(category: str) -> str | float:
    """What is left of a cell however it is saved: 07, 7 and 7.0 are one, as are yes and TRUE."""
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
        return as_categories(column) if are_codes(column) else pd.Series(values, copy=False)
    if are_measurements(values, column[unread].nunique()):
        raise _not_a_number(
            name, column, unread, "Mend it, or name the column in categorical or ids."
        )
    return as_categories(column)


def read_few_words(cells: Cells, seen: dict[tuple[str, ...], Any]) -> Any:
    """The quick `as_guessed`, for a column of a few words without digits; else None.

    Its type hangs on those words alone, and in a wide file many columns have the same.
    """
    if isinstance(cells, pd.Series) or re.search(rb"\d", text_bytes(cells)):
        return None
    encoded = cells.combine_chunks().dictionary_encode()
    if len(encoded.dictionary) >= FEW_VALUES:
        return None
    words = encoded.dictionary.to_pylist()
    key = tuple(sorted(words))
    if key not in seen:
        seen[key] = as_guessed(pd.Series([*key, None], dtype=TEXT), "", ".").values
    positions = np.array([*map(key.index, words), len(key)])
    rows = encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices
    return seen[key][positions[rows.to_numpy()]]


def why_no_feature(typed: pd.Series, first: bool) -> str | None:
    """Why a column's values tell rows apart and do not describe them, if that is so."""
    if isinstance(typed.dtype, pd.CategoricalDtype):
        codes = typed.array.codes
        used = np.flatnonzero(np.bincount(codes[codes >= 0]))
        filled = int((codes >= 0).sum())
        names = map(str, typed.array.categories[used])
        if len(used) and all(map(is_date, names)):
            return "it holds dates"
        return why_rows_differ(len(used), filled)
    may_count = first and not is_sparse(typed) and len(typed) >= _ROWS_TO_JUDGE_A_COUNTER
    if may_count and np.isfinite(typed).all() and (np.diff(typed) == 1).all():
        return "it counts the rows"
    return None


def _read(cells: pd.Series, decimal: str) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's value, and which cells hold text that is no value."""
    if (values := plain_numbers(cells, decimal)) is not None:
        return values, np.zeros(len(cells), dtype=bool)
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    words = pd.Series(distinct)
    values = read_numbers(words, decimal)
    if np.isin(values[~np.isnan(values)], (0, 1)).all():
        values = np.fmax(values, [FLAGS.get(str(word).lower(), np.nan) for word in words])
    return values[codes], (np.isnan(values) & is_filled(words))[codes]


def _not_a_number(name: str, cells: pd.Series, unread: np.ndarray, advice: str = "") -> InputError:
    row = int(unread.argmax())
    return InputError(
        f"Column {name!r} holds numbers, but row {row + 1} has {cells.iloc[row][:60]!r}. "
        f"{advice}".strip()
    )
