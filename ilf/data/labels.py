"""Label columns, however they are spelled, become zeros and ones, and go back again."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ilf._errors import InputError
from ilf.data.names import align_columns, column_names

# Each pair is (off, on). Text is matched whatever its case and surrounding spaces.
_SPELLINGS: tuple[tuple[Any, Any], ...] = (
    (0, 1),
    (-1, 1),
    ("false", "true"),
    ("no", "yes"),
    ("f", "t"),
    ("n", "y"),
)
_ADVICE = "Labels must be 0/1, -1/+1, true/false or yes/no."


def _meaning(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return float(value)
    except ValueError:
        return value.strip().lower()


def binary_column(column: pd.Series, name: Hashable) -> tuple[np.ndarray, tuple[Any, Any]]:
    """Read one label as 0, 1 or -1 (missing), with the user's own (off, on) values.

    Any other value is an error that names the column, the row (counted from 1) and the value.
    """
    codes, uniques = pd.factorize(column)
    values = pd.Index(uniques).tolist()
    meanings = [_meaning(value) for value in values]
    counts = np.bincount(codes[codes >= 0], minlength=len(values))
    off, on = max(
        _SPELLINGS,
        key=lambda pair: sum(n for n, m in zip(counts, meanings, strict=True) if m in pair),
    )
    for code, meaning in enumerate(meanings):
        if meaning not in (off, on):
            row = int(np.argmax(codes == code)) + 1
            raise InputError(
                f"Label {name!r} has the value {values[code]!r} in row {row}. {_ADVICE}"
            )
    like = type(values[0]) if values else int
    spelling = tuple(values[meanings.index(m)] if m in meanings else like(m) for m in (off, on))
    states = np.array([meaning == on for meaning in meanings] + [-1], dtype=np.int8)
    return states[codes], (spelling[0], spelling[1])


@dataclass(frozen=True)
class LabelSchema:
    """The labels' names (positions, if unnamed) and each one's (off, on) spelling."""

    names: tuple[Hashable, ...]
    named: bool
    spellings: tuple[tuple[Any, Any], ...]

    def spell(self, values: np.ndarray) -> np.ndarray:
        """Turn a matrix of zeros and ones into the spelling that the user gave."""
        kinds = {type(value) for pair in self.spellings for value in pair}
        uniform = len(kinds) == 1 or kinds == {int, float}
        table = np.array(self.spellings, dtype=None if uniform else object)
        return np.where(values, table[:, 1], table[:, 0])


def read_labels(Y: Any) -> tuple[np.ndarray, LabelSchema]:
    """Validate a frame, array or sparse matrix of labels; return (rows, labels) of uint8."""
    if Y is None:
        raise InputError("This requires y to be passed, but the target y is None.")
    names: tuple[Hashable, ...]
    if sparse.issparse(Y):
        matrix = sparse.csc_array(Y)
        names, named = tuple(range(Y.shape[1])), False
        columns = (pd.Series(matrix[:, [j]].toarray().ravel()) for j in range(Y.shape[1]))
        shape = Y.shape
    else:
        frame = _as_frame(Y)
        names, named = column_names(frame, "label")
        if (plain := _plain_labels(frame)) is not None:
            like = type(plain.flat[0].item())
            schema = LabelSchema(names, named, ((like(0), like(1)),) * len(names))
            return plain.astype(np.uint8, order="C"), schema
        columns = (column for _, column in frame.items())
        shape = frame.shape
    if 0 in shape:
        raise InputError(
            f"There are no label values: Y has {shape[0]} rows and {shape[1]} columns."
        )
    values = np.empty(shape, dtype=np.uint8, order="F")
    spellings = []
    for j, (name, column) in enumerate(zip(names, columns, strict=True)):
        states, spelling = binary_column(column, name)
        if (states < 0).any():
            row = int(np.argmax(states < 0)) + 1
            raise InputError(
                f"Label {name!r} is missing (NaN) in row {row}. Fill it in or drop the row."
            )
        values[:, j] = states
        spellings.append(spelling)
    return np.ascontiguousarray(values), LabelSchema(names, named, tuple(spellings))


def _plain_labels(frame: pd.DataFrame) -> np.ndarray | None:
    """The values, in the usual case of one numeric type that holds only 0 and 1."""
    dtype, *others = set(frame.dtypes) or {None}
    if others or not isinstance(dtype, np.dtype) or dtype.kind not in "biuf" or frame.empty:
        return None
    values = frame.to_numpy()
    return values if ((values == 0) | (values == 1)).all() else None


def read_labels_as(Y: Any, names: tuple[Hashable, ...]) -> np.ndarray:
    """Read labels in the order of ``names``: by name from a frame, by position otherwise."""
    values, _ = read_labels(align_columns(Y, names, "label"))
    if values.shape[1] != len(names):
        raise InputError(f"Y has {values.shape[1]} labels, but {len(names)} were expected.")
    return values


def _as_frame(Y: Any) -> pd.DataFrame:
    if isinstance(Y, pd.DataFrame):
        return Y
    if isinstance(Y, pd.Series):
        return Y.to_frame()
    try:
        array = np.asarray(Y)
    except ValueError as error:
        raise InputError(
            "Y must have one column per label, but its rows differ in length."
        ) from error
    if array.ndim not in (1, 2):
        raise InputError(f"Y must have one column per label, but its shape is {array.shape}.")
    return pd.DataFrame(array, columns=getattr(Y, "columns", None))
