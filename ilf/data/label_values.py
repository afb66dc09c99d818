"""What one label column may hold, and its values as codes."""

import re
from collections.abc import Hashable
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf.data.cells import GAPS
from ilf.data.ranges import choose_cuts, range_codes, range_names
from ilf.data.spellings import canonical, places_among, value_spellings

#: The code of a missing label, in `LabelColumn.codes`.
MISSING = -1
#: Codes are bytes, and one value is kept for a missing label.
MOST_DECLARED_VALUES = 255
#: With more numbers than these, an undeclared label is a count or a measurement.
MOST_NUMBERS = 21
#: With more words than these, it names its rows.
_MOST_WORDS = 50
#: Fractions are the points of a scale, as half stars are, if each has so many rows on average.
_ROWS_PER_POINT = 5

# Each pair is (off, on). Text is matched whatever its case and surrounding spaces.
_SPELLINGS: tuple[tuple[Any, Any], ...] = (
    (0, 1),
    (-1, 1),
    ("false", "true"),
    ("no", "yes"),
    ("f", "t"),
    ("n", "y"),
    ("unchecked", "checked"),
    ("not checked", "checked"),
    ("not selected", "selected"),
    ("unselected", "selected"),
    ("not quoted", "quoted"),
    ("not mentioned", "mentioned"),
    ("off", "on"),
    ("absent", "present"),
    ("negative", "positive"),
    ("neg", "pos"),
    ("inactive", "active"),
    ("nein", "ja"),
    ("falsch", "wahr"),
    ("non", "oui"),
    ("faux", "vrai"),
    ("no", "sí"),
    ("falso", "verdadero"),
)
_BINARY = "Labels must be 0/1, -1/+1, true/false or yes/no"
_DECLARE = "If these are its values, declare them: as a pandas category, or with ordinal."


class LabelColumn(NamedTuple):
    """One label.

    Attributes
    ----------
    codes : each row's code, or `MISSING`.
    values : the user's value for each code.
    kind : "ordered" (also if binary), "unordered", "count" or "measurement".
    cuts : for the last two, the lowest number of each range but the first.
    typo : why the column looks like a binary label with a typo, if it does.
    """

    codes: np.ndarray
    values: tuple[Any, ...]
    kind: str = "ordered"
    cuts: tuple[float, ...] = ()
    typo: str | None = None


def read_label_column(column: pd.Series, name: Hashable) -> LabelColumn:
    """Read a binary, ordered or categorical label, a count or a measurement.

    Numbers are ordered and text is not. A pandas category is trusted as it is declared. Otherwise
    a word such as ``?`` or ``NA`` is a gap, and ``Good`` and ``good`` are one value.
    """
    if column.dtype.kind in "iuf" and column.nunique() > MOST_NUMBERS:
        return _as_ranges(as_floats(column), name)
    found = _Values(column, name)
    if not found.strays:
        codes, pair = found.as_binary()
        return LabelColumn(codes, pair)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _as_declared(column, name)
    typo = found.typo()
    try:
        has_numbers = any(isinstance(meaning, Real | Decimal) for meaning in found.meanings)
        label = found.as_numbers() if has_numbers else found.as_words()
    except InputError:
        if typo is None:
            raise
        raise InputError(typo) from None
    return label if label.cuts else label._replace(typo=typo)


def _as_declared(column: pd.Series, name: Hashable) -> LabelColumn:
    values = tuple(map(_plain, column.cat.categories.tolist()))
    if len(values) <= MOST_DECLARED_VALUES:
        kind = "ordered" if column.cat.ordered or len(values) <= 2 else "unordered"
        return LabelColumn(column.cat.codes.to_numpy(np.int16), values, kind)
    if column.cat.ordered and column.cat.categories.dtype.kind in "iuf":
        return _as_ranges(as_floats(column), name)
    raise InputError(
        f"Label {name!r} has {len(values):,} categories, and the limit is "
        f"{MOST_DECLARED_VALUES}. Join the rare ones."
    )


def _as_ranges(numbers: np.ndarray, name: Hashable) -> LabelColumn:
    """Whole numbers that start at 0 or 1 are a count, and all others a measurement."""
    if np.isinf(numbers).any():
        row = int(np.isinf(numbers).argmax()) + 1
        raise InputError(f"Label {name!r} is infinite in row {row}. Use NaN for a gap.")
    known = numbers[~np.isnan(numbers)]
    is_whole = bool((known % 1 == 0).all())
    kind = "count" if is_whole and known.min() in (0, 1) else "measurement"
    cuts = choose_cuts(known)
    names = range_names(cuts, is_whole, starts_at_0=known.min() == 0)
    return LabelColumn(range_codes(numbers, cuts), names, kind, cuts)


def as_floats(column: pd.Series) -> np.ndarray:
    """A column's numbers, with NaN for anything else."""
    if column.dtype.kind in "biuf":
        return np.asarray(column.to_numpy(np.float64, na_value=np.nan))
    rows, values = pd.factorize(column)
    meanings = map(meaning_of, values.tolist())
    numbers = [float(m) if isinstance(m, Real | Decimal) else np.nan for m in meanings]
    return np.array([*numbers, np.nan])[rows]


def binary_column(column: pd.Series, name: Hashable) -> tuple[np.ndarray, tuple[Any, Any]]:
    """Read one label as 0, 1 or `MISSING`, with the user's own (off, on) values.

    Any other value is an error that names the column, the row (counted from 1) and the value.
    """
    found = _Values(column, name)
    if found.strays:
        raise found.error(found.strays[0], f"{_BINARY}.")
    return found.as_binary()


def recode_column(
    column: pd.Series,
    name: Hashable,
    values: tuple[Any, ...],
    allow_new: bool = False,
    cuts: tuple[float, ...] = (),
) -> np.ndarray:
    """A later column as the codes of known values. With ``allow_new``, any other is len(values).

    A label with ``cuts`` may hold numbers, or the names of its ranges.
    """
    if cuts:
        codes = range_codes(as_floats(column), cuts)
        named = column.astype(object).where(codes == MISSING)
        return np.where(codes == MISSING, _recoded(named, name, values, allow_new), codes)
    return _recoded(column, name, values, allow_new)


def _recoded(
    column: pd.Series, name: Hashable, values: tuple[Any, ...], allow_new: bool
) -> np.ndarray:
    found = _Values(column, name)
    if is_on_off(values) and not (found.strays and allow_new):
        return binary_column(column, name)[0]
    by_meaning = {meaning_of(value): code for code, value in enumerate(values)}
    by_value = {value: code for code, value in enumerate(values)}
    by_spelling = places_among(list(map(str, found.values)), list(map(str, values)))
    codes = []
    for k, value in enumerate(found.values):
        code = by_value.get(_plain(value), by_meaning.get(meaning_of(value), by_spelling[k]))
        if code >= 0:
            codes.append(code)
        elif found.meanings[k] is None:
            codes.append(MISSING)
        elif allow_new:
            codes.append(len(values))
        else:
            raise found.error(k, f"Its known values are {', '.join(map(repr, values))}.")
    return found.recoded(codes)


def is_on_off(values: tuple[Any, ...]) -> bool:
    """Whether a label's values mean off and on, as 0/1 and no/yes do, and ham/spam do not."""
    return tuple(map(meaning_of, values)) in _SPELLINGS


def meaning_of(value: Any) -> Any:
    """A number for what reads as one, None for blank text, and otherwise text in lower case."""
    if not isinstance(value, str):
        return value
    text = re.sub(r"^(-?\d+),00?$", r"\1", canonical(value).replace("\u2212", "-"))
    try:
        return float(text) if np.isfinite(float(text)) else text.lower()
    except ValueError:
        return text.lower() or None


def is_gap(value: Any) -> bool:
    """Whether a cell is blank, or a word for a missing value."""
    return isinstance(value, str) and value.strip().lower() in (*GAPS, "")


def is_word(value: Any) -> bool:
    return isinstance(meaning_of(value), str)


def _plain(value: Any) -> Any:
    """A value that a saved file can hold: ranges and dates become their text."""
    return value if isinstance(value, str | int | float) else str(value)


class _Values:
    """A column's distinct values, and the binary spelling that most of its rows fit."""

    def __init__(self, column: pd.Series, name: Hashable) -> None:
        try:
            self.rows, uniques = pd.factorize(column)
        except TypeError as error:
            raise InputError(f"Label {name!r} must hold single values ({error}).") from error
        self.name = name
        self.values = pd.Index(uniques, tupleize_cols=False).tolist()
        self.counts = np.bincount(self.rows[self.rows >= 0], minlength=len(self.values))
        self.meanings = list(map(meaning_of, self.values))
        if not isinstance(column.dtype, pd.CategoricalDtype):
            self.meanings = [None if is_gap(value) else meaning_of(value) for value in self.values]
            self._merge_spellings()
        self.pair = max(_SPELLINGS, key=self._count)
        if any(isinstance(m, str) and m not in self.pair for m in self.meanings):
            # Among words, as in none, mild and severe, it is one of them.
            for k, value in enumerate(self.values):
                if meaning_of(value) == "none":
                    self.meanings[k] = "none"
        self.strays = [k for k, m in enumerate(self.meanings) if m not in (*self.pair, None)]

    def _merge_spellings(self) -> None:
        words = [k for k, meaning in enumerate(self.meanings) if isinstance(meaning, str)]
        spelling = value_spellings({self.values[k]: self.counts[k] for k in words})
        for k in words:
            self.values[k] = spelling[self.values[k]]
            self.meanings[k] = meaning_of(self.values[k])

    def _count(self, meanings: tuple[Any, ...]) -> int:
        return sum(n for n, m in zip(self.counts, self.meanings, strict=True) if m in meanings)

    def error(self, k: int, advice: str) -> InputError:
        row = int(np.argmax(self.rows == k)) + 1
        return InputError(
            f"Label {self.name!r} has the value {self.values[k]!r} in row {row}. {advice}"
        )

    def recoded(self, codes: list[int]) -> np.ndarray:
        return np.array([*codes, MISSING], dtype=np.int16)[self.rows]

    def as_binary(self) -> tuple[np.ndarray, tuple[Any, Any]]:
        filled = [v for v, m in zip(self.values, self.meanings, strict=True) if m is not None]
        like = type(filled[0]) if filled else int
        off, on = (
            self.values[self.meanings.index(m)] if m in self.meanings else like(m)
            for m in self.pair
        )
        codes = [MISSING if m is None else self.pair.index(m) for m in self.meanings]
        return self.recoded(codes).astype(np.int8), (off, on)

    def typo(self) -> str | None:
        """The message for a binary label with other values that each occur at most twice."""
        is_signed = set(self.meanings) - {None} == {-1, 0, 1}
        n_strays = self.counts[self.strays]
        is_mostly_binary = self._count(self.pair) >= n_strays.sum()
        if not is_mostly_binary or n_strays.max() > 2 or is_signed:
            return None
        advice = f"{_BINARY}, unless other values occur more than twice. {_DECLARE}"
        return str(self.error(self.strays[0], advice))

    def as_numbers(self) -> LabelColumn:
        for k, meaning in enumerate(self.meanings):
            if meaning is not None and not isinstance(meaning, Real | Decimal):
                raise self.error(k, f"It mixes numbers and text. {_DECLARE}")
        ordered = sorted(set(self.meanings) - {None})
        n_filled = self.counts.sum()
        is_whole = all(float(number).is_integer() for number in ordered)
        most = max(n_filled // 2, 7) if is_whole else max(n_filled // _ROWS_PER_POINT, 1)
        if len(ordered) > min(MOST_NUMBERS, most):
            numbers = [np.nan if m is None else float(m) for m in (*self.meanings, None)]
            return _as_ranges(np.array(numbers)[self.rows], self.name)
        values = tuple(_plain(self.values[self.meanings.index(meaning)]) for meaning in ordered)
        codes = [MISSING if m is None else ordered.index(m) for m in self.meanings]
        return LabelColumn(self.recoded(codes), values)

    def as_words(self) -> LabelColumn:
        filled = [k for k, meaning in enumerate(self.meanings) if meaning is not None]
        for k in filled:
            if not isinstance(self.values[k], str):
                raise self.error(k, f"Labels are numbers or text. {_DECLARE}")
        words = sorted({self.values[k] for k in filled})
        if len(words) > min(_MOST_WORDS, max(self.counts.sum() // 2, 7)):
            advice = f"With {len(words):,} different values it looks like free text or an id."
            raise self.error(self.strays[0], f"{advice} {_DECLARE}")
        codes = [words.index(value) if value in words else MISSING for value in self.values]
        kind = "ordered" if len(words) <= 2 else "unordered"
        return LabelColumn(self.recoded(codes), tuple(words), kind)
