"""Decide what each column of a table is: a number, a time, a category, prose or an id.

This is the only place that does so, for a frame and for a file's cells alike.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf._utils.notes import Note
from ilf._utils.text import listing
from ilf.data import column_kinds, times
from ilf.data.cells import DECIMAL_MARKS, FLAGS
from ilf.data.distinct import Distinct
from ilf.data.spellings import value_spellings

Kind = Literal["number", "time", "category", "text", "id", "groups"]

#: The key in ``DataFrame.attrs`` for a dict from columns to their kinds, or to formats of dates.
DECLARED_KINDS = "ilf_kinds"
#: The key in ``DataFrame.attrs`` that lists columns to be read as words, whatever they look like.
DECLARED_TEXT = "ilf_text"

#: Among categories only these are gaps, since "NA" may be Namibia.
NO_CATEGORY = ("", "?", "\\N")

_DECLARABLE = ("number", "category", "text", "id", "groups")
_NUMBER_TYPES = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")
#: With this many rows to a value, a category loses little even if its values are quantities.
_ROWS_PER_CATEGORY = 10
_DIGIT = re.compile(r"\d")


class Reading(NamedTuple):
    """How to read a column.

    ``form`` is how its text spells a quantity: a decimal mark, or a format of time. ``note`` is a
    sentence with ``{}`` for the names of the columns that it holds for.
    """

    kind: Kind = "number"
    categories: tuple[str, ...] = ()
    form: str | None = None
    note: Note | None = None


_NUMBERS = Reading()
_WORDS = Reading("text", note=Note("Read as words and pairs of words: {}."))


@dataclass(frozen=True)
class Guesses:
    """What is known beforehand, and what may be guessed.

    Attributes
    ----------
    declared : the kind of some columns, or the format of their dates.
    finds_ids, finds_text : whether a column may turn out to be an id, or prose.
    is_day_first : which of day and month comes first, in dates that could have either.
    decimal : a file's one decimal mark. There all is text, so digits as text mean nothing special.
    """

    declared: Mapping[Hashable, str] = field(default_factory=dict)
    finds_ids: bool = True
    finds_text: bool = True
    decimal: str | None = None
    is_day_first: bool | None = None


def declared_in(frame: pd.DataFrame) -> dict[Hashable, str]:
    """The kinds that a frame's ``attrs`` declare."""
    declared = dict.fromkeys(frame.attrs.get(DECLARED_TEXT, ()), "text")
    declared |= frame.attrs.get(DECLARED_KINDS, {})
    for name, kind in declared.items():
        if kind not in _DECLARABLE and "%" not in str(kind):
            raise InputError(
                f"{DECLARED_KINDS} gives {name!r} the kind {kind!r}. It must be one of "
                f"{listing(_DECLARABLE)}, or a format of dates such as '%d/%m/%Y'."
            )
    return declared


def choose_readings(columns: Mapping[Any, Any], guesses: Guesses) -> dict[Any, Reading]:
    """The reading of each column, which is an array of NumPy or pandas."""
    readings = {}
    for position, (name, array) in enumerate(columns.items()):
        reading = choose_reading(array, name, guesses)
        is_open = guesses.finds_ids and name not in guesses.declared and isinstance(name, str)
        if is_open and reading.kind in ("number", "category"):
            is_leading = position == 0 and len(columns) > 1
            if why := column_kinds.why_an_id(array, name, is_leading):
                reading = left_out(why)
        readings[name] = reading
    return readings


def left_out(why: str) -> Reading:
    """The reading of a column that is no feature, for this reason."""
    return Reading("id", note=Note(f"Kept {{}} as an id, not a feature: {why}."))


def notes_on(readings: Mapping[Any, Reading]) -> tuple[Note, ...]:
    """A sentence for each thing that was not plain, with the columns that it holds for."""
    noted = defaultdict(list)
    for name, reading in readings.items():
        if reading.note:
            noted[reading.note].append(name)
    return tuple(Note(note.format(listing(names)), note.is_doubt) for note, names in noted.items())


def choose_reading(array: Any, name: Hashable, guesses: Guesses) -> Reading:
    """One column's reading by its values. Numbers and times are quantities in any type."""
    declared = guesses.declared.get(name)
    if declared == "id":
        return Reading("id")
    if declared == "groups":
        return Reading("groups")
    if declared == "text":
        return _WORDS
    if declared == "category":
        return _as_categories(array, Distinct(array, name), finds_ids=False)
    if array.dtype.kind in "biufc":
        if declared != "number" and (declared or times.are_numbered_dates(array, name)):
            return Reading("time", form=times.ISO, note=Note("Read as numbered dates: {}."))
        return _NUMBERS
    if declared == "number":
        return Reading(form=guesses.decimal or ".")
    if declared is not None:
        return Reading("time", form=declared)
    if isinstance(array.dtype, pd.CategoricalDtype) or _is_arrow_dictionary(array.dtype):
        return _as_declared_categories(array, name, guesses)
    held = "string" if isinstance(array.dtype, pd.StringDtype) else pd.api.types.infer_dtype(array)
    if array.dtype.kind == "M" or held == "period":
        return Reading("time", form=times.ISO)
    if array.dtype.kind == "m" or held == "timedelta":
        return Reading("time", form=times.CLOCK)
    if held in _NUMBER_TYPES:
        return _NUMBERS
    distinct = Distinct(array, name)
    if reading := _as_numbers(distinct, held, guesses.decimal) or _as_times(
        distinct, held, guesses
    ):
        return reading
    if guesses.finds_text and _is_prose(distinct):
        return _WORDS
    return _as_categories(array, distinct, guesses.finds_ids)


def _is_arrow_dictionary(dtype: Any) -> bool:
    return isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "index_type")


def _is_prose(distinct: Distinct) -> bool:
    n_filled = int(distinct.counts.sum())
    is_varied = column_kinds.why_rows_differ(len(distinct.texts), n_filled) is not None
    return column_kinds.are_prose(distinct.texts, n_filled, 1.5 if is_varied else 3)


def _as_declared_categories(array: Any, name: Hashable, guesses: Guesses) -> Reading:
    """A category stays one, unless it tells the rows apart."""
    distinct = Distinct(array, name)
    n_filled = int(distinct.counts.sum())
    is_varied = column_kinds.why_rows_differ(int(np.count_nonzero(distinct.counts)), n_filled)
    if guesses.finds_text and is_varied and column_kinds.are_prose(distinct.texts, n_filled):
        return _WORDS
    return _as_categories(array, distinct, guesses.finds_ids)


def _as_categories(array: Any, distinct: Distinct, finds_ids: bool) -> Reading:
    """Declared categories keep their order, and may be called ``?``. Others are sorted."""
    if finds_ids and column_kinds.names_rows(distinct.counts):
        return left_out("nearly every row has a value of its own")
    is_declared = isinstance(array, pd.Categorical)
    counts: dict[str, int] = defaultdict(int)
    for name, count in zip(distinct.names, distinct.counts.tolist(), strict=True):
        if is_declared or name.strip() not in NO_CATEGORY:
            counts[name] += count
    categories = dict.fromkeys(value_spellings(counts).values())
    why = column_kinds.why_rows_differ(len(categories), sum(counts.values()))
    note = Note(f"Read as categories, which say little, since {why}: {{}}.") if why else None
    return Reading("category", tuple(categories if is_declared else sorted(categories)), note=note)


def _as_numbers(distinct: Distinct, held: str, decimal: str | None) -> Reading | None:
    """Text as numbers, unless it is rather codes or a few choices."""
    is_filled = distinct.is_filled
    has_digits = any(map(_DIGIT.search, distinct.texts))
    words = (text for text, filled in zip(distinct.texts, is_filled, strict=True) if filled)
    if not has_digits and not all(word.lower() in FLAGS for word in words):
        return None
    by_mark = {mark: distinct.quantities(mark) for mark in decimal or DECIMAL_MARKS}
    mark = max(by_mark, key=lambda mark: np.count_nonzero(~np.isnan(by_mark[mark])))
    values = by_mark[mark]
    is_number = ~np.isnan(values)
    if column_kinds.are_codes(distinct.cells[is_number]):
        return None
    n_values = int(is_filled.sum())
    n_unread = int(np.count_nonzero(is_filled & ~is_number))
    is_repeated = distinct.counts.sum() >= _ROWS_PER_CATEGORY * n_values
    is_few = n_values < column_kinds.FEW_VALUES
    if n_unread and (
        (is_few and is_repeated) or not column_kinds.are_measurements(values, n_unread)
    ):
        return None
    if decimal is not None or not has_digits:
        return Reading(form=mark)
    # With no stray word to explain why digits are text, someone may have made them so on purpose.
    if held == "string" and all(map(str.isdecimal, distinct.names)):
        if is_few:
            return None
        lengths = set(map(len, distinct.names))
        are_like_postcodes = len(lengths) == 1 and min(lengths) >= 5
        if is_repeated or (are_like_postcodes and distinct.counts.sum() >= 2 * n_values):
            note = Note("Read as categories, since their whole numbers are given as text: {}.")
            return Reading("category", tuple(sorted(distinct.names)), note=note)
    comma = " with a decimal comma" if mark == "," else ""
    return Reading(form=mark, note=_read_as(f"numbers{comma}", n_unread))


def _as_times(distinct: Distinct, held: str, guesses: Guesses) -> Reading | None:
    if not any(map(_DIGIT.search, distinct.texts)):
        return None
    forms = times.likely_forms(distinct.cells[distinct.is_filled], guesses.is_day_first)
    if not forms:
        return None
    form = forms[0]
    if len(forms) > 1:
        doubt = f"Read as dates of the form {form}, though {forms[1]} fits too: {{}}."
        return Reading("time", form=form, note=Note(doubt, is_doubt=True))
    n_unread = int(np.count_nonzero(distinct.is_filled & np.isnan(distinct.quantities(form))))
    if held in ("date", "datetime", "time") and not n_unread:
        return Reading("time", form=form)
    what = {times.ISO: "dates", times.CLOCK: "times"}.get(form, f"dates of the form {form}")
    return Reading("time", form=form, note=_read_as(what, n_unread))


def _read_as(what: str, n_unread: int) -> Note:
    """Notes are saved with results, so they quote no cell."""
    if n_unread:
        return Note(f"Read as {what}, with other text as missing: {{}}.", is_doubt=True)
    return Note(f"Read as {what}: {{}}.")
