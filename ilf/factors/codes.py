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
from ilf.data.label_sets import GAP, find_sets, with_gaps
from ilf.data.labels import check_complete
from ilf.data.names import align_columns
from ilf.data.partitions import read_partition
from ilf.factors.result import Result


def encode(result: Result, Y: Any, partition: Any) -> Any:
    """A column of codes for each group of the partition: a frame for a frame, else an array."""
    values, observed = result.record.labels.encode(Y)
    if not result.record.label_counts.has_gaps:
        check_complete(observed, result.labels, "A code book made from complete labels")
    values = with_gaps(values, observed)
    columns = {}
    for name, members in _code_columns(result, partition).items():
        seen = result.complete_sets(members).sets
        columns[name] = encode_sets(values[:, members], seen, _radices(result, members))
    if isinstance(Y, pd.DataFrame):
        return pd.DataFrame(columns, index=Y.index)
    return pd.DataFrame(columns).to_numpy()


def decode(result: Result, codes: Any, partition: Any) -> Any:
    """The inverse of `encode`, with the labels spelled as the decomposed ones were."""
    columns = _code_columns(result, partition)
    table = align_columns(pd.DataFrame(codes), tuple(columns), "code")
    if table.shape[1] != len(columns):
        kind = next(iter(columns)).partition("_")[0]
        raise InputError(f"There are {len(columns)} {kind}s, but {table.shape[1]} code columns.")
    values = np.empty((len(table), len(result.labels)), dtype=np.uint8)
    has_gaps = result.record.label_counts.has_gaps
    for k, (name, members) in enumerate(columns.items()):
        seen = result.complete_sets(members).sets
        radices = _radices(result, members)
        values[:, members] = decode_sets(table.iloc[:, k], name, seen, radices, has_gaps)
    observed = values != GAP
    spelled = result.record.labels.spell(values * observed, None if observed.all() else observed)
    if not isinstance(codes, pd.DataFrame):
        return spelled
    return pd.DataFrame(spelled, table.index, list(result.labels)).infer_objects()


def _code_columns(result: Result, partition: Any) -> dict[str, list[int]]:
    groups = read_partition(partition, result.labels, "partition must be 'factors', 'subgroups'")
    kind = "factor" if groups == result.cut.factors else "group"
    return {f"{kind}_{k}": list(group) for k, group in enumerate(groups, 1)}


def _radices(result: Result, members: list[int]) -> list[int]:
    return [len(result.record.labels.spellings[label]) for label in members]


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
