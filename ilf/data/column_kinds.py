"""What a column holds, judged by its name and values. Frames and files share these rules."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from ilf.data.cells import as_text
from ilf.data.words import count_words

_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*)|.*[a-z](Id|ID)")
_ROW_NAME = re.compile(r"_*(index(_level_\d+)?|idx|key|row|#|unnamed: \d+)_*", re.IGNORECASE)
_SUBJECT_NAME = re.compile(
    r"(subject|patient|participant|respondent|person|user|customer|household)"
    r"[\W_]?(id|no|nr|num|number|code|key)?\.?|(pat|pt|u?subj)id|subj|mrn",
    re.IGNORECASE,
)
_TIME_NAME = re.compile(
    r"(.*[\W_])?(t|time|date|day|week|month|year|age|wave|period|step)s?([\W_].*)?", re.IGNORECASE
)
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"
    rf"|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})([ t]\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
# In fewer rows than these, an ordinary feature may well have no value twice.
_ROWS_TO_JUDGE_TEXT = 10
# In fewer rows than these, an ordinary feature may well rise by 1 from row to row.
_ROWS_TO_JUDGE_A_COUNTER = 20
#: A value with fewer rows than these teaches a model next to nothing, and may point to a person.
FEWEST_ROWS_OF_A_VALUE = 5
MANY_CATEGORIES = 50
#: A column with fewer values than this is a small set of choices, not a measurement or an id.
FEW_VALUES = 10
_TEXTS_TO_JUDGE = 2000
LEFT_OUT = "Not conditioned on, since nearly every row has a value of its own, as in an id"


@lru_cache(maxsize=2**16)  # a wide table's names are asked about several times
def has_id_name(name: str) -> bool:
    """Whether a name alone makes `is_named_id` or `is_repeating_id` worth asking."""
    return any(kind.fullmatch(name) for kind in (_ID_NAME, _ROW_NAME, _SUBJECT_NAME))


def is_named_id(column: pd.Series, name: str, unnamed: bool = False) -> bool:
    """Whether a column is called an id, or nothing at all, and most rows have their own value."""
    if not (unnamed or _ID_NAME.fullmatch(name) or _ROW_NAME.fullmatch(name)):
        return False
    return bool(2 * column.nunique() > len(column)) and _could_be_ids(column)


def why_an_id(array: Any, name: str, is_leading: bool) -> str | None:
    """Why a column's name, or its place at the front of the table, shows it to be an id."""
    if not (is_leading or has_id_name(name)) or isinstance(array.dtype, pd.SparseDtype):
        return None
    column = pd.Series(array, copy=False)
    if is_named_id(column, name):
        return "it looks like an id"
    if is_leading and not _TIME_NAME.fullmatch(name) and _counts_rows(column):
        return "it counts the rows"
    return None


def _counts_rows(column: pd.Series) -> bool:
    if len(column) < _ROWS_TO_JUDGE_A_COUNTER or column.dtype.kind not in "iuf":
        return False
    return bool((np.diff(column.to_numpy(np.float64, na_value=np.nan)) == 1).all())


def is_repeating_id(column: pd.Series, name: str) -> bool:
    """Whether a column is called an id or a subject, has many values, and some of them repeat."""
    if not (_ID_NAME.fullmatch(name) or _SUBJECT_NAME.fullmatch(name)):
        return False
    return bool(FEW_VALUES <= column.nunique() < column.count()) and _could_be_ids(column)


def is_coded_category(column: pd.Series, name: str) -> bool:
    """Whether a column's name says that its values, which repeat, are ids and no quantities."""
    return is_repeating_id(column, name) or (
        name.lower().endswith("id") and is_named_id(column.drop_duplicates(), name)
    )


def _could_be_ids(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.SparseDtype):
        return False
    return not as_text(column).str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", na=False).any()


def why_rows_differ(n_distinct: int, n_filled: int) -> str | None:
    """Why categories tell rows apart and do not describe them, if that is so."""
    if n_distinct == n_filled >= _ROWS_TO_JUDGE_TEXT:
        return "every row has another value"
    if n_distinct >= MANY_CATEGORIES and 2 * n_distinct > n_filled:
        return "most rows have a value of their own"
    return None


def names_rows(counts: np.ndarray) -> bool:
    """Whether categories with these counts are an id: rows differ, and few are in common ones."""
    n_filled = int(counts.sum())
    is_varied = why_rows_differ(int(np.count_nonzero(counts)), n_filled) is not None
    return is_varied and are_mostly_rare(counts)


def are_mostly_rare(counts: np.ndarray) -> bool:
    """Whether four rows in five are in categories that are too small to learn from."""
    return bool(counts[counts < FEWEST_ROWS_OF_A_VALUE].sum() > 0.8 * counts.sum())


def is_date(cell: str) -> bool:
    """Whether text has the shape of a date, with or without a time."""
    return bool(_DATE.fullmatch(cell))


def are_codes(cells: pd.Series) -> bool:
    """Whether text cells are digits padded with zeros to one length, as postcodes are."""
    head = cells.iloc[:100].dropna()
    if head.empty or not re.fullmatch(r"\d{3,99}", head.iloc[0]):
        return False
    cells = cells.dropna()
    same_length = cells.str.fullmatch(rf"\d{{{len(head.iloc[0])}}}")
    return bool(same_length.all() and cells.str.startswith("0").any())


def are_measurements(values: np.ndarray, n_words: int) -> bool:
    """Whether numbers (NaN for none) among so many distinct words make a column of numbers."""
    numbers = np.unique(values[~np.isnan(values)])
    is_varied = len(numbers) >= FEW_VALUES or (numbers != np.round(numbers)).any()
    return bool(is_varied and len(numbers) >= n_words)


def is_prose(column: pd.Series) -> bool:
    """Whether a column holds free text. See `are_prose`."""
    if column.dtype.kind != "O":
        return False
    return are_prose(list(map(str, column.dropna().unique())), int(column.count()))


def are_prose(distinct: Sequence[str], n_filled: int, fewest_words: float = 3) -> bool:
    """Whether the distinct texts of so many rows have several words each, and seldom repeat.

    Long texts may repeat more often, since no one names a category with a whole sentence.
    """
    if len(distinct) < FEW_VALUES:
        return False
    texts = distinct[:: 1 + len(distinct) // _TEXTS_TO_JUDGE]
    n_words = np.mean([0 if is_date(text) else count_words(text) for text in texts])
    if n_words >= 8 and len(distinct) >= MANY_CATEGORIES:
        return True
    return bool(n_words >= fewest_words and 5 * len(distinct) > n_filled)
