"""One column of a frame: decide how to read it, and read it as numbers."""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError, warn
from ilf._utils.text import listing
from ilf.data import column_kinds, times
from ilf.data.cells import TEXT, is_filled, read_numbers
from ilf.data.words import Vocabulary, learn_vocabulary

Categories = tuple[str, ...] | None  # None marks a numeric feature

_DECIMAL_MARKS = (".", ",")
_NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal")
#: With this many rows to a value, a category loses little even if its values are quantities.
_ROWS_PER_CATEGORY = 10
#: New categories are ordinary, until they are this share of the rows.
_MANY_UNSEEN = 0.1


class Reading(NamedTuple):
    """How to read a column. With nothing set, it holds plain numbers.

    ``form`` is how its text spells a quantity: a decimal mark, or a format of time. ``note`` is the
    start of a sentence, to be followed by the names of the columns that it holds for.
    """

    categories: Categories = None
    form: str | None = None
    vocabulary: Vocabulary | None = None
    note: str | None = None


_NUMBERS = Reading()


def reading_by_type(dtype: Any) -> Reading | None:
    """The reading of a column whose values need no look: numbers, or a few declared categories."""
    if isinstance(dtype, pd.CategoricalDtype):
        is_few = len(dtype.categories) < column_kinds.FEW_VALUES
        return Reading(_category_names(dtype.categories.tolist())) if is_few else None
    return _NUMBERS if dtype.kind in "biufc" else None


def choose_reading(column: pd.Series, name: Hashable, words: bool, is_text: bool) -> Reading:
    """Numbers and times are quantities in any type. A declared category stays one.

    ``words`` allows a column to become many features or none; ``is_text`` declares it prose.
    """
    if isinstance(column.dtype, pd.CategoricalDtype) or _is_arrow_dictionary(column.dtype):
        return _as_declared(column, words)
    kind = pd.api.types.infer_dtype(column)
    if column.dtype.kind == "M" or kind == "period":
        return Reading(form=times.ISO)
    if column.dtype.kind == "m" or kind in (*_NUMBER_KINDS, "timedelta"):
        return _NUMBERS
    try:
        codes, distinct = _distinct_names(column.array)
    except (TypeError, NotImplementedError) as error:
        raise InputError(f"Feature {name!r} must hold numbers or categories ({error}).") from error
    cells = _as_cells(distinct)
    is_value = _is_value(cells)
    n_filled = int(np.count_nonzero(codes >= 0))
    if is_value.any():
        is_plain_text = kind == "string" and all(is_value) and cells.tolist() == distinct
        if reading := _as_numbers(cells[is_value], n_filled, is_plain_text, cells[~is_value]):
            return reading
        if reading := _as_times(cells[is_value], cells[~is_value], kind):
            return reading
    categories = tuple(sorted(set(distinct)))
    why = column_kinds.why_rows_differ(len(categories), n_filled)
    is_prose = words and (is_text or column_kinds.is_prose(column, 1.5 if why else 3))
    if is_prose and (reading := _as_words(column)):
        return reading
    return _as_categories(column, categories, words)


def _is_arrow_dictionary(dtype: Any) -> bool:
    return isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "index_type")


def _as_declared(column: pd.Series, words: bool) -> Reading:
    if isinstance(column.dtype, pd.CategoricalDtype):
        declared = column.dtype.categories.tolist()
    else:
        declared = sorted(column.dropna().unique().tolist())
    why = column_kinds.why_rows_differ(column.nunique(), column.count())
    if words and why and column_kinds.is_prose(column) and (reading := _as_words(column)):
        return reading
    return _as_categories(column, _category_names(declared), words)


def _as_categories(column: pd.Series, categories: tuple[str, ...], words: bool) -> Reading:
    counts = column.value_counts().to_numpy(np.int64)
    if words and column_kinds.names_rows(counts):
        return Reading((), note=column_kinds.LEFT_OUT)
    why = column_kinds.why_rows_differ(int(np.count_nonzero(counts)), int(counts.sum()))
    return Reading(categories, note=why and f"Read as categories, which say little, since {why}")


def _as_words(column: pd.Series) -> Reading | None:
    vocabulary = learn_vocabulary(column)
    if not vocabulary:
        return None
    return Reading(vocabulary=vocabulary, note="Read as words and pairs of words")


def _as_numbers(
    cells: pd.Series, n_filled: int, is_plain_text: bool, gaps: pd.Series
) -> Reading | None:
    """Distinct cells as numbers, unless they are rather codes or a few choices."""
    readings = {mark: _written(cells, mark) for mark in _DECIMAL_MARKS}
    mark = max(readings, key=lambda mark: np.isfinite(readings[mark]).sum())
    values = readings[mark]
    is_number = np.isfinite(values)
    numbers = cells[is_number]
    if not column_kinds.are_measurements(values, len(cells) - len(numbers)):
        return None
    are_repeated = n_filled >= _ROWS_PER_CATEGORY * len(cells)
    if column_kinds.are_codes(numbers) or (are_repeated and len(cells) < column_kinds.FEW_VALUES):
        return None
    # With no stray word to explain why digits are text, someone may have made them so on purpose.
    if is_plain_text and cells.str.fullmatch(r"\d+").all():
        lengths = cells.str.len()
        are_like_postcodes = lengths.min() == lengths.max() >= 5 and n_filled >= 2 * len(cells)
        if are_repeated or are_like_postcodes:
            note = "Read as categories, since their whole numbers are given as text"
            return Reading(tuple(sorted(set(cells))), note=note)
    comma = " with a decimal comma" if mark == "," else ""
    return Reading(form=mark, note=f"Read as numbers{comma}{_as_missing(cells[~is_number], gaps)}")


def _as_times(cells: pd.Series, gaps: pd.Series, kind: str) -> Reading | None:
    if (form := times.guess_form(cells)) is None:
        return None
    missing = _as_missing(cells[np.isnan(_written(cells, form))], gaps)
    if kind in ("date", "datetime", "time") and not missing:
        return Reading(form=form)
    what = {times.ISO: "dates", times.CLOCK: "times"}.get(form, f"dates of the form {form}")
    return Reading(form=form, note=f"Read as {what}{missing}")


def _as_missing(unread: pd.Series, gaps: pd.Series) -> str:
    words = sorted({*unread, *gaps} - {""})
    return f", with {listing((word[:30] for word in words), 4)} as missing" if words else ""


def read_quantities(column: pd.Series, name: Hashable, form: str | None) -> np.ndarray:
    """Numbers, with NaN for gaps."""
    refuse_complex(column.dtype)
    if (seconds := times.typed_seconds(column)) is not None:
        return seconds
    if column.dtype.kind in "biuf":
        return column.to_numpy(np.float64, na_value=np.nan)
    if form is not None and pd.api.types.infer_dtype(column) not in _NUMBER_KINDS:
        return _from_text(column, name, form)
    parsed = pd.to_numeric(column.astype(object), errors="coerce")
    unread = np.flatnonzero((parsed.isna() & column.notna()).to_numpy())
    unread = unread[_is_value(_as_cells(column.iloc[unread]))]
    if len(unread):
        raise _unreadable(column, name, unread[0], "a number")
    return parsed.to_numpy(np.float64, na_value=np.nan)


def _from_text(column: pd.Series, name: Hashable, form: str) -> np.ndarray:
    codes, distinct = _distinct_names(column.array)
    cells = _as_cells(distinct)
    values = _written(cells, form)
    if form not in _DECIMAL_MARKS and np.isnan(values).all():
        has_digits = cells.str.contains(r"\d").to_numpy(bool)
        if has_digits.any():
            row = int(np.argmax(codes == has_digits.argmax()))
            raise _unreadable(column, name, row, f"a time ({form})")
    return np.append(values, np.nan)[codes]


def warn_of_unread(column: pd.Series, name: Hashable, reading: Reading, read: np.ndarray) -> None:
    """Warn of later cells that held something, and became gaps."""
    if not (reading.categories or reading.form):
        return
    lost = _as_cells(column[np.isnan(read)].dropna())
    if reading.form:
        lost = lost[_is_value(lost)]
    if len(lost) == 0 or (reading.categories and len(lost) < _MANY_UNSEEN * column.count()):
        return
    if reading.categories:
        what = f"values that were not among its categories ({listing(reading.categories, 3)})"
    else:
        what = "text that cannot be read"
    warn(
        f"Feature {name!r} has {what} in {len(lost):,} of {len(column):,} rows: "
        f"{listing(lost.unique(), 3)}. They are taken as missing.",
    )


def category_codes(array: Any, categories: tuple[str, ...]) -> np.ndarray:
    """Each value's place among the categories, or NaN."""
    codes, distinct = _distinct_names(array)
    known = {category: code for code, category in enumerate(categories)}
    return np.array([*(known.get(value, np.nan) for value in distinct), np.nan])[codes]


def _distinct_names(array: Any) -> tuple[np.ndarray, list[str]]:
    """Each row's place among the distinct values, or -1 for a gap; and their names."""
    is_coded = isinstance(array, pd.Categorical)
    codes, distinct = (array.codes, array.categories) if is_coded else pd.factorize(array)
    return codes, list(map(_category_name, distinct.tolist()))


def _as_cells(values: Iterable[Any]) -> pd.Series:
    """Stripped text that Arrow can hold: it takes no lone surrogate."""
    texts = [_category_name(value).encode(errors="replace").decode().strip() for value in values]
    return pd.Series(texts, dtype=TEXT)


def _category_names(values: Iterable[Any]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(_category_name, values)))


def _category_name(value: Any) -> str:
    """Text that is the same for 3, 3.0 and '3', since one gap turns whole numbers into floats."""
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if is_whole else value)


def _is_value(cells: pd.Series) -> np.ndarray:
    return is_filled(cells) & (cells != "").to_numpy(bool)


def _written(cells: pd.Series, form: str) -> np.ndarray:
    if form not in _DECIMAL_MARKS:
        return times.written_seconds(cells, form)
    values = read_numbers(cells, form)
    return np.where(np.isinf(values), np.nan, values)


def _unreadable(column: pd.Series, name: Hashable, row: int, wanted: str) -> InputError:
    return InputError(
        f"Feature {name!r} must be {wanted}, but row {row + 1} has {column.iloc[row]!r}."
    )


def refuse_complex(dtype: Any) -> None:
    if dtype.kind == "c":
        raise InputError("Complex data not supported: features must be real numbers or categories.")
