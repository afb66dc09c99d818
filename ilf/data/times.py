"""Dates, times of day and durations become seconds, from whatever type or text they come in."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from ilf.data.column_kinds import is_date

ISO = "ISO8601"
CLOCK = "clock"
_CLOCK = re.compile(r"\d\d?:[0-5]\d(:\d\d(\.\d+)?)?")
_CELLS_TO_JUDGE = 200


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


def guess_form(cells: pd.Series) -> str | None:
    """The format that reads most of these distinct texts, if most of them are times."""
    some = cells.iloc[:: 1 + len(cells) // _CELLS_TO_JUDGE].tolist()
    if 2 * sum(1 for cell in some if _CLOCK.fullmatch(cell)) > len(some):
        return CLOCK
    dates = list(filter(is_date, some))
    if 2 * len(dates) <= len(some):
        return None
    forms = [ISO]
    with warnings.catch_warnings(action="ignore"):  # that a date does not fit the order asked for
        for date in dates[:20]:
            # Where no day is above 12, points suggest day first, and slashes month first.
            for day_first in ("." in date[:3], "." not in date[:3]):
                forms.append(guess_datetime_format(date, dayfirst=day_first) or ISO)
    forms = list(dict.fromkeys([*forms, "%m/%d/%y", "%d/%m/%y", "%d.%m.%y", "%d-%b-%y"]))
    n_read = [np.isfinite(written_seconds(cells, form)).sum() for form in forms]
    return forms[np.argmax(n_read)] if 2 * max(n_read) > len(cells) else None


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
