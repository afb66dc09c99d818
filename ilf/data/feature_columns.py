"""Read one column as its `Reading` says: as numbers for a matrix, or as a typed column."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError, warn
from ilf._utils.text import listing
from ilf.data import times
from ilf.data.cells import DECIMAL_MARKS, TEXT, as_text
from ilf.data.distinct import Distinct
from ilf.data.feature_kinds import NO_CATEGORY, Reading
from ilf.data.spellings import places_among

_NUMBER_TYPES = ("integer", "floating", "mixed-integer-float", "decimal")
#: New categories are ordinary, until they are this share of the rows.
_MANY_UNSEEN = 0.1


def typed_column(array: Any, name: Hashable, reading: Reading, advice: str = "") -> Any:
    """The column in the pandas type that says what it is, so that it is read alike again.

    Text that is no quantity, among quantities, is refused with the ``advice``.
    """
    if reading.kind == "text":
        return as_text(pd.Series(array, copy=False)).astype(TEXT).array
    if reading.kind == "category":
        if isinstance(array, pd.Categorical):
            return array
        codes = np.nan_to_num(category_codes(array, name, reading.categories), nan=-1)
        dtype = _category_type(reading.categories)
        return pd.Categorical.from_codes(codes.astype(np.int32), dtype=dtype, validate=False)
    if isinstance(array, pd.arrays.SparseArray) or array.dtype.kind in "Mm":
        return array
    if reading.form is None or array.dtype.kind in "biuf":
        numbers = read_quantities(array, name, reading.form)
        return times.from_seconds(numbers, str(reading.form)) if reading.kind == "time" else numbers
    distinct = Distinct(array, name)
    values = distinct.quantities(reading.form)
    is_unread = np.isnan(values) & distinct.is_filled
    if is_unread.any():
        row = distinct.first_row(is_unread)
        what = "numbers" if reading.kind == "number" else "times"
        found = f"row {row + 1} has {str(array[row])[:60]!r}"
        raise InputError(f"Column {name!r} holds {what}, but {found}. {advice}".strip())
    if reading.kind == "time":
        if distinct.cells.str.replace(times.OFFSET, "", regex=True).ne(distinct.cells).any():
            return array  # no type holds each row's own offset from UTC
        return times.from_seconds(distinct.by_row(values), reading.form)
    return distinct.by_row(values)


@lru_cache(maxsize=256)
def _category_type(categories: tuple[str, ...]) -> pd.CategoricalDtype:
    """In a wide table many columns have the same few words, and a type is slow to make."""
    return pd.CategoricalDtype(list(categories))


def read_quantities(array: Any, name: Hashable, form: str | None) -> np.ndarray:
    """Numbers, with NaN for gaps. Without a ``form``, text that is no number is refused."""
    refuse_complex(array.dtype)
    is_date = form not in (None, times.CLOCK, *DECIMAL_MARKS)
    if isinstance(array, np.ndarray) and array.dtype.kind in "biuf" and not is_date:
        return np.asarray(array, dtype=np.float64)
    column = pd.Series(array, dtype=array.dtype, copy=False)
    seconds = times.typed_seconds(column)
    if seconds is not None:
        return seconds
    if column.dtype.kind in "biuf" or pd.api.types.infer_dtype(column) in _NUMBER_TYPES:
        numbers = column.to_numpy(np.float64, na_value=np.nan)
        return times.numbered_seconds(numbers) if is_date else numbers
    distinct = Distinct(array, name)
    values = distinct.quantities(form or ".")
    is_unread = np.isnan(values) & distinct.is_filled & (distinct.counts > 0)
    if form is None:
        if is_unread.any():
            raise _unreadable(column, name, distinct.first_row(is_unread), "a number")
        return distinct.by_row(values)
    if is_date and np.isnan(values).all():
        values = times.numbered_seconds(distinct.quantities("."))
    if form not in DECIMAL_MARKS and np.isnan(values).all():
        is_unread &= distinct.cells.str.contains(r"\d").to_numpy(bool)
        if is_unread.any():
            raise _unreadable(column, name, distinct.first_row(is_unread), f"a time ({form})")
    return distinct.by_row(np.where(np.isinf(values), np.nan, values))


def local_seconds(array: Any, name: Hashable, form: str) -> np.ndarray:
    """A date's seconds on its own clock, for the parts of the calendar."""
    column = times.on_the_local_clock(pd.Series(array, dtype=array.dtype, copy=False))
    return read_quantities(
        column.to_numpy() if column.dtype == object else column.array, name, form
    )


def category_codes(
    array: Any, name: Hashable, categories: tuple[str, ...], is_pooled: bool = False
) -> np.ndarray:
    """Each value's place among the categories. Any other is NaN, or if pooled the next code."""
    distinct = Distinct(array, name)
    places = np.array(places_among(distinct.names, categories), dtype=np.float64)
    is_other = places < 0
    places[is_other] = np.nan
    if is_pooled:
        places[is_other & ~np.isin(distinct.texts, NO_CATEGORY)] = len(categories)
    return distinct.by_row(places)


def warn_of_unread(array: Any, name: Hashable, reading: Reading, read: np.ndarray) -> None:
    """Warn of later cells that held something, and became gaps."""
    if not (reading.categories or reading.form):
        return
    lost = Distinct(array[np.isnan(read)], name)
    is_lost = lost.is_filled & (lost.counts > 0)
    n_lost = int(lost.counts[is_lost].sum())
    n_filled = n_lost + np.count_nonzero(~np.isnan(read))
    if n_lost == 0 or (reading.categories and n_lost < _MANY_UNSEEN * n_filled):
        return
    if reading.categories:
        what = f"values that were not among its categories ({listing(reading.categories, 3)})"
    else:
        what = "text that cannot be read"
    warn(
        f"Feature {name!r} has {what} in {n_lost:,} of {len(read):,} rows: "
        f"{listing(lost.cells[is_lost], 3)}. They are taken as missing.",
    )


def _unreadable(column: pd.Series, name: Hashable, row: int, wanted: str) -> InputError:
    return InputError(
        f"Feature {name!r} must be {wanted}, but row {row + 1} has {column.iloc[row]!r}."
    )


def refuse_complex(dtype: Any) -> None:
    if dtype.kind == "c":
        raise InputError("Complex data not supported: features must be real numbers or categories.")
