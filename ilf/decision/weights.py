"""A table written by hand, such as ``{"00": 3, "11": 1}``, becomes exact probabilities."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from ilf._utils.errors import InputError

LabelSet = tuple[int, ...]


def read_weights(table: Mapping[Any, Any]) -> dict[LabelSet, Fraction]:
    """Scale the weights to sum to 1, and leave out the sets of weight 0.

    A key has one bit per label, as text or a tuple. A weight is a number or text such as
    ``"2/7"``. A float means the decimal that it prints as, so 0.1 + 0.2 ties with 0.3.
    """
    if not isinstance(table, Mapping):
        raise InputError(
            f"A table must map label sets to weights, like {{'01': 3, '10': 1}}, not {table!r}."
        )
    weights = {_label_set(key): _weight(key, value) for key, value in table.items()}
    if len(weights) < len(table):
        raise InputError("The table lists a label set twice.")
    if len({len(bits) for bits in weights}) > 1:
        raise InputError("The table's label sets differ in length. Give one bit per label.")
    total = sum(weights.values())
    if not total:
        raise InputError("The table needs a label set of positive weight.")
    return {bits: weight / total for bits, weight in weights.items() if weight}


def _label_set(key: Any) -> LabelSet:
    if not isinstance(key, str | tuple) or not key or not set(key) <= {"0", "1", 0, 1}:
        raise InputError(f"A label set is one bit per label, like '010', not {key!r}.")
    return tuple(int(bit) for bit in key)


def _weight(key: Any, value: Any) -> Fraction:
    try:
        weight = Fraction(str(value))
    except (ValueError, ZeroDivisionError):
        raise InputError(f"The weight of {key!r} must be a number, not {value!r}.") from None
    if weight < 0:
        raise InputError(f"The weight of {key!r} is negative: {value!r}.")
    return weight
