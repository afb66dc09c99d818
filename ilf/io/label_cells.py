"""Respell a label's cells as the user asks. `ilf.data.label_values` says what they then are."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf._utils.text import listing
from ilf.data.cells import TEXT, read_numbers
from ilf.data.column_kinds import FEW_VALUES
from ilf.data.label_values import binary_column, is_gap, is_word, meaning_of
from ilf.data.spellings import canonical, loose
from ilf.io.number_text import guess_decimal
from ilf.io.table import Columns, holds_lists, is_sparse

Values: TypeAlias = np.ndarray | pd.Categorical

_ABSENT = ("", "-", "\u2013", "no", "false")


@dataclass
class LabelCells:
    """One column, as each row's position among the distinct ``values``. The last is a blank."""

    name: str
    rows: np.ndarray
    values: list[Any]
    declared: pd.CategoricalDtype | None
    #: The user has said that a value of this label is an answer like the others.
    is_vouched_for: bool = False

    @classmethod
    def of(cls, column: pd.Series, name: str, blank: str = "") -> "LabelCells":
        if holds_lists(column):
            raise InputError(
                f"Label {name!r} holds lists or records. For a list of tags, set tags."
            )
        if isinstance(column.dtype, pd.CategoricalDtype):
            rows, values, declared = column.array.codes, column.array.categories, column.dtype
        else:
            rows, values = pd.factorize(column.sparse.to_dense() if is_sparse(column) else column)
            declared = None
        return cls(name, rows, [*map(_trimmed, values.tolist()), blank], declared)

    def column(self) -> pd.Series:
        """The cells as a frame would hold them. A declared category stays one."""
        if self.declared is None:
            return pd.Series(np.array(self.values, dtype=object)[self.rows], dtype=object)
        kept = dict.fromkeys(value for value in self.values if value not in ("", "?"))
        return pd.Series(as_declared(self, pd.CategoricalDtype(list(kept), self.declared.ordered)))

    def error(self, position: int, advice: str) -> InputError:
        row = int(np.argmax(self.rows % len(self.values) == position)) + 1
        value = self.values[position]
        return InputError(f"Label {self.name!r} has the value {value!r} in row {row}. {advice}")


def _trimmed(value: Any) -> Any:
    return canonical(value) if isinstance(value, str) else value


def is_binary(column: pd.Series) -> bool:
    """Whether a column holds on and off values, and perhaps gaps."""
    try:
        return bool((binary_column(column, "")[0] >= 0).any())
    except InputError:
        return False


def spell_numbers(
    labels: Mapping[str, LabelCells], decimal: str | None, separator: str | None, notes: list[str]
) -> None:
    """Replace the text of measurements by their numbers, under the file's one decimal mark."""
    measured = {}
    for name, cells in labels.items():
        if len(cells.values) <= FEW_VALUES or cells.declared is not None:
            continue
        texts = pd.Series([v if isinstance(v, str) else None for v in cells.values], dtype=TEXT)
        is_number = ~np.isnan(np.fmax(read_numbers(texts, "."), read_numbers(texts, ",")))
        if 2 * is_number.sum() > len(texts):
            measured[name] = texts
    if not measured:
        return
    by_row = {
        name: texts.iloc[labels[name].rows].reset_index(drop=True)
        for name, texts in measured.items()
    }
    mark = decimal or guess_decimal(Columns(by_row), {}, separator, notes)
    for name, texts in measured.items():
        numbers = read_numbers(texts, mark).tolist()
        pairs = zip(labels[name].values, numbers, strict=True)
        labels[name].values = [text if np.isnan(number) else number for text, number in pairs]


def as_flags(values: list[Any]) -> dict[str, int]:
    """0 or 1 for each word among the values, if they are all of one pair such as no and yes."""
    words = [value for value in values if is_word(value) and not is_gap(value)]
    try:
        codes = binary_column(pd.Series(words, dtype=object), "")[0]
    except InputError:
        return {}
    return dict(zip(words, codes.tolist(), strict=True))


def as_numbers(values: np.ndarray) -> np.ndarray:
    """Whole numbers, or floats if some are missing. 0 and 1 take the least room."""
    if (values % 1 > 0).any():
        return values
    is_small = not (np.abs(values) > 1).any()
    if np.isnan(values).any():
        return values.astype(np.float32 if is_small else np.float64)
    return values.astype(np.int8 if is_small else np.int64)


def as_declared(cells: LabelCells, dtype: pd.CategoricalDtype, allow_new: bool = False) -> Values:
    """Categories in their declared spelling and order. A declared word for a gap is a value."""
    categories = dtype.categories.tolist()
    exact = {value: code for code, value in enumerate(categories)}
    alike = {meaning_of(value): code for value, code in exact.items()}
    codes = [exact.get(value, alike.get(meaning_of(value), -1)) for value in cells.values]
    for k in np.unique(cells.rows % len(codes)).tolist():
        if codes[k] < 0 and not is_gap(cells.values[k]):
            if not allow_new:
                raise cells.error(k, f"Its declared values are {listing(categories, 20)}.")
            if cells.values[k] not in categories:
                categories.append(cells.values[k])
            codes[k] = categories.index(cells.values[k])
    return pd.Categorical.from_codes(np.array(codes)[cells.rows], categories, dtype.ordered)


def option_texts(labels: Collection[LabelCells]) -> set[str]:
    """The words that are each a column's own text, even if that is "None" or "Inactive".

    They are so if the column's name ends in its word, or most columns have a word of their own.
    """
    named, sole = set(), Counter[str]()
    for cells in labels:
        filled = [value for value in cells.values if value not in ("", "?")]
        if len(filled) == 1 and is_word(word := filled[0]):
            if re.search(rf"(^|\W){re.escape(loose(word))}\W*$", loose(cells.name)):
                named.add(word)
            sole[word] += bool((cells.rows < 0).any())
    own = {word for word, count in sole.items() if count == 1}
    return named | (own if 2 * len(own) > len(labels) and not as_flags(list(own)) else set())


def as_presence(cells: LabelCells, options: Collection[str]) -> np.ndarray:
    """A count above 0, or any text but a word for no, is 1. A word for a gap stays one."""
    texts = pd.Series(list(map(str, cells.values)), dtype=TEXT)
    counts = np.fmax(read_numbers(texts, "."), read_numbers(texts, ","))
    filled = [text for text in texts if text and text != "?"]
    flags = as_flags(cells.values)
    if len(filled) == 2 and not flags:  # the option's text, or "Not selected"
        flags = as_flags(filled[:1]) | as_flags(filled[1:])
    values = []
    for k, (text, count) in enumerate(zip(texts, counts, strict=True)):
        if count < 0:
            raise cells.error(k, "No count is negative. To say what it means, set label_map.")
        if not np.isnan(count):
            values.append(float(count > 0))
        elif filled == [text] and text in options:
            values.append(1)
        elif text.lower() in _ABSENT:
            values.append(0)
        else:
            values.append(np.nan if is_gap(text) else flags.get(text, 1))
    return as_numbers(np.array(values, dtype=float)[cells.rows])


def whole(number: Any) -> Any:
    return int(number) if isinstance(number, float) and number.is_integer() else number


def distinct_values(values: Values) -> tuple[Any, ...]:
    if isinstance(values, pd.Categorical):
        return tuple(values.categories.tolist())
    return tuple(whole(value) for value in np.unique(values).tolist() if not pd.isna(value))
