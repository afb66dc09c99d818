"""A column as its distinct values, since reading each of them once is enough."""

from collections.abc import Hashable
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf.data import times
from ilf.data.cells import DECIMAL_MARKS, FLAGS, GAPS, TEXT, name_of, read_numbers


class Distinct:
    """``rows`` has each row's position among the ``values``, or -1 for a gap."""

    def __init__(self, array: Any, name: Hashable) -> None:
        try:
            if isinstance(array, pd.Categorical):
                self.rows = array.codes
                values = array.categories
            else:
                self.rows, values = pd.factorize(array)
        except (TypeError, NotImplementedError) as error:
            message = f"Feature {name!r} must hold numbers or categories ({error})."
            raise InputError(message) from error
        self.values: list[Any] = values.tolist()
        self.names = list(map(name_of, self.values))

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.rows[self.rows >= 0], minlength=len(self.values))

    @cached_property
    def texts(self) -> list[str]:
        """Stripped text that Arrow can hold: it takes no lone surrogate."""
        return [name.encode(errors="replace").decode().strip() for name in self.names]

    @cached_property
    def cells(self) -> pd.Series:
        return pd.Series(self.texts, dtype=TEXT)

    @cached_property
    def is_filled(self) -> np.ndarray:
        """Which values are neither empty nor a word for a missing number."""
        return np.array([text != "" and text.lower() not in GAPS for text in self.texts], bool)

    def quantities(self, form: str) -> np.ndarray:
        """Each value as a number, or NaN. ``form`` is a decimal mark or a format of time.

        A value that is a number already stays that number, whatever the text beside it shows.
        """
        if form not in DECIMAL_MARKS:
            return times.written_seconds(self.cells, form)
        numbers = read_numbers(self.cells, form)
        for k, value in enumerate(self.values):
            if not isinstance(value, str) and isinstance(value, Number):
                numbers[k] = value
        if np.isin(numbers[~np.isnan(numbers)], (0, 1)).all():
            numbers = np.fmax(numbers, [FLAGS.get(text.lower(), np.nan) for text in self.texts])
        return numbers

    def by_row(self, numbers: Any) -> np.ndarray:
        """From a number for each value to one for each row, with NaN for gaps."""
        return np.append(np.asarray(numbers, dtype=np.float64), np.nan)[self.rows]

    def first_row(self, is_chosen: np.ndarray) -> int:
        """The first row that has one of the chosen values."""
        return int(np.append(is_chosen, False)[self.rows].argmax())
