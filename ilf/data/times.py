"""Dates, times of day and durations become seconds, from whatever type or text they come in.

A date also has a place in the day, the week and the year, which a count of seconds hides.
"""

import re
import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from ilf.data.cells import as_text
from ilf.data.column_kinds import is_date

ISO = "ISO8601"
CLOCK = "clock"
_CLOCK = re.compile(r"\d\d?:[0-5]\d(:\d\d(\.\d+)?)?")
_CELLS_TO_JUDGE = 200
#: A time's offset from UTC.
OFFSET = r"(:\d\d(?:\.\d+)?) ?(?:[-+]\d\d(?::?\d\d)?)$"
_DATE_NAME = re.compile(
    r"(?i:(.*[\W_])?(\w*date|datum|fecha|day|timestamp|datetime|dob)([\W_].*)?|.*[ _](at|on))"
)
_HOUR = 3600
_DAY = 24 * _HOUR
#: Spreadsheets count days from 1899-12-30. These numbers are the years 1941 to 2064.
_SERIAL_OF_1970 = 25_569
_SERIALS = (15_000, 60_000)
#: Seconds since 1970, for the years 1973 to 2096.
_UNIX_TIMES = (1e8, 4e9)
#: For each part of the calendar, the seconds that it takes to come round.
_CYCLES = {"hour": _DAY, "weekday": 7 * _DAY, "season": 366 * _DAY}
#: The season is the day of the year, and so a number.
CATEGORICAL_PARTS = ("hour", "weekday")


def are_numbered_dates(numbers: Any, name: Hashable) -> bool:
    """Whether a column is named like a date, and holds a spreadsheet's days or Unix's seconds."""
    if not isinstance(name, str) or not _DATE_NAME.fullmatch(name) or numbers.dtype.kind in "bc":
        return False
    values = pd.Series(numbers).to_numpy(np.float64, na_value=np.nan)
    return _are_within(values, _SERIALS) or _are_within(values, _UNIX_TIMES)


def numbered_seconds(numbers: np.ndarray) -> np.ndarray:
    """Numbers that stand for dates are seconds already, unless they are a spreadsheet's days."""
    if _are_within(numbers, _SERIALS):
        return np.round((numbers - _SERIAL_OF_1970) * _DAY)
    return numbers


def _are_within(values: np.ndarray, bounds: tuple[float, float]) -> bool:
    known = values[~np.isnan(values)]
    return len(known) > 0 and bool(bounds[0] <= known.min() and known.max() <= bounds[1])


def calendar_part(seconds: np.ndarray, part: str) -> np.ndarray:
    """The "hour" from 0, the "weekday" from 0 for Monday, or the "season": the day of the year."""
    if part == "hour":
        return np.asarray(seconds // _HOUR % 24)
    days = seconds // _DAY
    if part == "weekday":
        return np.asarray((days + 3) % 7)  # 1970 began on a Thursday
    dates = np.nan_to_num(days).astype(np.int64).astype("datetime64[D]")
    return np.where(np.isnan(days), np.nan, (dates - dates.astype("datetime64[Y]")).astype(float))


def spell_part(value: float, part: str) -> str:
    """The inverse of `calendar_part`, in words."""
    if part == "hour":
        return f"{int(value):02}:00"
    day = pd.Timestamp("2024-01-01") + pd.Timedelta(days=int(value))  # that was a Monday
    if part == "weekday":
        return str(day.day_name())
    return f"{day.day} {day.month_name()}"


def spell_seconds(seconds: float, form: str) -> str:
    """A date as its day in ISO 8601, and a time or a duration as hours and minutes."""
    if form == CLOCK:
        return f"{int(seconds // _HOUR):02}:{int(seconds % _HOUR // 60):02}"
    return str(np.datetime64(int(seconds // _DAY), "D"))


def recurring_parts(seconds: np.ndarray) -> tuple[str, ...]:
    """The parts that vary, and come round. Within one turn, the date itself says as much."""
    known = seconds[~np.isnan(seconds)]
    span = np.ptp(known) if len(known) else 0
    parts = (part for part, cycle in _CYCLES.items() if span > cycle)
    return tuple(part for part in parts if np.ptp(calendar_part(known, part)) > 0)


def on_the_local_clock(column: pd.Series) -> pd.Series:
    """Dates without their time zone: people's habits follow the clock on their own wall."""
    if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind == "M":
        column = pa.array(column).to_pandas(date_as_object=False)
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return column.dt.tz_localize(None)
    if column.dtype.kind == "O" and pd.api.types.infer_dtype(column) in ("string", "datetime"):
        return as_text(column).str.strip().str.replace(OFFSET, r"\1+00:00", regex=True)
    return column


def typed_seconds(column: pd.Series) -> np.ndarray | None:
    """Seconds, since 1970 for dates, if the column's type is one of time. A period is its start."""
    if column.dtype.kind == "O":
        kind = pd.api.types.infer_dtype(column)
        if kind == "period":
            column = pd.to_datetime(column.map(lambda period: period.start_time, "ignore"))
        elif kind == "timedelta":
            column = pd.to_timedelta(column)
    if column.dtype.kind not in "Mm":
        return None
    if isinstance(column.dtype, pd.ArrowDtype):
        column = pa.array(column).to_pandas(date_as_object=False)
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_convert(None)
    values = column.to_numpy()
    if values.dtype.kind == "M":
        values = values - np.datetime64(0, "s")
    return np.asarray(values / np.timedelta64(1, "s"))


def from_seconds(seconds: np.ndarray, form: str) -> Any:
    """The inverse of `typed_seconds`, to the microsecond: dates, or durations for a clock."""
    microseconds = np.round(np.nan_to_num(seconds) * 1e6).astype(np.int64)
    times = microseconds.astype("timedelta64[us]" if form == CLOCK else "datetime64[us]")
    times[np.isnan(seconds)] = "NaT"
    return pd.array(times)


def likely_forms(cells: pd.Series, is_day_first: bool | None) -> list[str]:
    """The format that reads most of these distinct texts, if most of them are times.

    Where day and month could be either way round, there are two, and the first gives the shorter
    span: the 1st to the 5th of March is likelier than the 3rd of January to May.
    """
    some = cells.iloc[:: 1 + len(cells) // _CELLS_TO_JUDGE].tolist()
    if 2 * sum(1 for cell in some if _CLOCK.fullmatch(cell)) > len(some):
        return [CLOCK]
    dates = list(filter(is_date, some))
    if 2 * len(dates) <= len(some):
        return []
    forms = [ISO]
    with warnings.catch_warnings(action="ignore"):  # that a date does not fit the order asked for
        for date in dates[:20]:
            # Where no day is above 12, points suggest day first, and slashes month first.
            for day_first in ("." in date[:3], "." not in date[:3]):
                forms.append(guess_datetime_format(date, dayfirst=day_first) or ISO)
    forms = list(dict.fromkeys([*forms, "%m/%d/%y", "%d/%m/%y", "%d.%m.%y", "%d-%b-%y"]))
    seconds = {form: written_seconds(cells, form) for form in forms}
    n_read = {form: int(np.isfinite(seconds[form]).sum()) for form in forms}
    best = max(forms, key=n_read.__getitem__)
    if 2 * n_read[best] <= len(cells):
        return []
    swapped = best.replace("%d", "%_").replace("%m", "%d").replace("%_", "%m")
    if best.startswith("%Y") or swapped == best or n_read.get(swapped, 0) < n_read[best]:
        return [best]
    if is_day_first is not None:
        return [best if best.startswith("%d") == is_day_first else swapped]
    return sorted(
        [best, swapped], key=lambda form: np.nanmax(seconds[form]) - np.nanmin(seconds[form])
    )


def written_seconds(cells: pd.Series, form: str) -> np.ndarray:
    """Each text's seconds, or NaN. ISO 8601 is understood beside any other format of dates."""
    cells = cells.astype(object)
    if form == CLOCK:
        with_seconds = [_with_seconds(cell) if _CLOCK.fullmatch(cell) else None for cell in cells]
        times = pd.to_timedelta(pd.Series(with_seconds, dtype=object), errors="coerce")
    else:
        times = pd.to_datetime(cells, format=form, utc=True, errors="coerce")
    seconds = typed_seconds(times)
    assert seconds is not None
    if form not in (ISO, CLOCK) and (unread := np.isnan(seconds)).any():
        seconds[unread] = written_seconds(cells[unread], ISO)
    return seconds


def _with_seconds(time: str) -> str:
    return time if time.count(":") == 2 else f"{time}:00"
