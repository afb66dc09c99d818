"""One factor's label sets as whole numbers, and back.

The K sets seen in the data are 0 to K - 1, commonest first. Any other set is K plus its values
read as the digits of a number, so that new rows survive the round trip too. A partly known
set is -1 less such a number, whose digits are 0 for a missing label and 1 more for the others.
"""

import math
from collections.abc import Hashable, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf.data.label_sets import GAP, find_sets


def encode_sets(values: np.ndarray, seen: np.ndarray, radices: Sequence[int]) -> np.ndarray:
    """Each row's code. Codes too large for int64 come as Python integers."""
    codes = find_sets(seen, values)
    unseen = codes < 0
    if unseen.any():
        is_partial = (values[unseen] == GAP).any(axis=1)
        number = np.zeros(unseen.sum(), dtype=object)
        for column, radix in zip(values[unseen].T.astype(int), radices, strict=True):
            digits = np.where(column == GAP, 0, column + is_partial)
            number = number * (radix + is_partial).astype(object) + digits.astype(object)
        codes = codes.astype(np.int64 if number.max() < 2**62 else object)
        codes[unseen] = np.where(is_partial, -1 - number, number + len(seen))
    return codes


def decode_sets(
    column: pd.Series, name: Hashable, seen: np.ndarray, radices: Sequence[int], has_gaps: bool
) -> np.ndarray:
    """The label set that each code stands for."""
    positions, uniques = pd.factorize(column, use_na_sentinel=False)
    sets = np.empty((len(uniques), len(radices)), dtype=np.uint8)
    wider = [radix + 1 for radix in radices]
    lowest, limit = -math.prod(wider) if has_gaps else 0, len(seen) + math.prod(radices)
    for position, value in enumerate(pd.Index(uniques).tolist()):
        code = _whole_number(value)
        if code is None or not lowest <= code < limit:
            row = int(np.argmax(positions == position)) + 1
            raise InputError(f"{name!r} has {value!r} in row {row}, which is none of its codes.")
        if code < 0:
            sets[position] = [digit - 1 if digit else GAP for digit in _digits(-1 - code, wider)]
        elif code < len(seen):
            sets[position] = seen[code]
        else:
            sets[position] = _digits(code - len(seen), radices)
    return sets[positions]


def _whole_number(value: Any) -> int | None:
    if isinstance(value, float) and abs(value) > 2**53:
        return None  # its last digits, and so some labels, are already lost
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return None
    if not number.is_finite() or number.as_tuple().exponent > 0:  # type: ignore[operator]
        return None
    return int(number) if number == int(number) else None


def _digits(number: int, radices: Sequence[int]) -> list[int]:
    digits = []
    for radix in reversed(radices):
        number, digit = divmod(number, radix)
        digits.append(digit)
    return digits[::-1]
