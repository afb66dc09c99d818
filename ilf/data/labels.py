"""A table of labels, however it is spelled, becomes codes, and goes back again."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ilf._utils.errors import InputError, warn
from ilf._utils.notes import Note
from ilf._utils.text import listing
from ilf.data.frames import as_pandas
from ilf.data.label_table import read_label_columns
from ilf.data.label_values import MISSING, as_floats, meaning_of, recode_column
from ilf.data.names import align_columns, column_names
from ilf.data.ranges import normal_scores
from ilf.data.tag_lists import holds_tags, holds_texts, tag_table

#: Codes, (rows, labels) of uint8 with 0 where missing; and which are observed, or None if all are.
Codes = tuple[np.ndarray, np.ndarray | None]


@dataclass(frozen=True)
class LabelSchema:
    """The labels' names (positions, if unnamed), and each one's values in the order of its codes.

    A binary label's values are (off, on). ``unordered`` lists the labels whose values are mere
    categories, by position. A count or a measurement is an ordered label whose values are ranges:
    ``ranges`` has its position, its kind, and the lowest number of each range but the first.
    """

    names: tuple[Hashable, ...]
    named: bool
    spellings: tuple[tuple[Any, ...], ...]
    unordered: tuple[int, ...] = ()
    ranges: tuple[tuple[int, str, tuple[float, ...]], ...] = ()

    @property
    def n_values(self) -> np.ndarray:
        """A label that showed only one value still counts as binary."""
        return np.array([max(len(values), 2) for values in self.spellings])

    @property
    def ordered(self) -> np.ndarray:
        return ~np.isin(np.arange(len(self.names)), self.unordered)

    @property
    def kinds(self) -> tuple[str, ...]:
        """For each label "binary", "ordered", "unordered", "count" or "measurement"."""
        kinds = ["binary" if n_values == 2 else "ordered" for n_values in self.n_values]
        for j in self.unordered:
            kinds[j] = "unordered"
        for j, kind, _ in self.ranges:
            kinds[j] = kind
        return tuple(kinds)

    @property
    def is_cut(self) -> np.ndarray:
        """Which labels are counts or measurements."""
        return np.isin(np.arange(len(self.names)), [j for j, _, _ in self.ranges])

    @property
    def coded_1_and_2(self) -> tuple[Hashable, ...]:
        """The labels of just 1 and 2. Questionnaires mostly mean yes by 1, but some mean no."""
        spellings = zip(self.names, self.spellings, strict=True)
        return tuple(name for name, values in spellings if [*map(meaning_of, values)] == [1, 2])

    @property
    def notes(self) -> tuple[Note, ...]:
        """What was not plain about reading the labels."""
        notes = []
        if self.ranges:
            cut = listing(self.names[j] for j, _, _ in self.ranges)
            notes.append(Note(f"Read as counts or measurements, and cut into ranges: {cut}."))
        return tuple(notes)

    def scores(self, codes: pd.DataFrame, Y: Any) -> np.ndarray | None:
        """Normal scores, if any label is cut: of its numbers in Y, and of the others' codes."""
        if not self.ranges:
            return None
        columns = [column.to_numpy(np.float64) for _, column in codes.items()]
        if Y is not None:
            given = list(_columns(_as_table(align_columns(as_pandas(Y), self.names, "label"))))
            for j, _, _ in self.ranges:
                columns[j] = as_floats(given[j])
        return np.column_stack(list(map(normal_scores, columns)))

    def spell(self, codes: np.ndarray, observed: np.ndarray | None = None) -> np.ndarray:
        """Turn codes, (..., labels), into the user's values, with NaN or None where missing."""
        width = self.n_values.max()
        padded = [(*values, *values[-1:] * (width - len(values))) for values in self.spellings]
        kinds = {type(value) for values in padded for value in values}
        uniform = len(kinds) == 1 or kinds == {int, float}
        table = np.array(padded, dtype=None if uniform else object)
        spelled = table[np.arange(len(table)), np.asarray(codes, dtype=np.uint8)]
        if observed is None:
            return spelled
        if table.dtype.kind in "iuf":
            return np.where(observed, spelled, np.nan)
        return np.where(observed, spelled.astype(object), np.array(None))

    def encode(self, Y: Any, allow_new: bool = False) -> Codes:
        """Read later labels: by name from a frame, by position otherwise.

        A value that was not seen before is refused, or with ``allow_new`` gets the next code.
        """
        Y = as_pandas(Y)
        # A few later rows may show no list, or a class that looks like one.
        is_text = holds_texts(Y)
        if (is_text and len(self.names) > 1) or (not is_text and holds_tags(Y)):
            Y = tag_table(Y, is_later=True)
            if new := [tag for tag in Y if tag not in self.names]:
                warn(f"These tags are new, and left out: {listing(new)}.")
            none = 0 * Y.sum(axis=1, skipna=False)
            Y = pd.DataFrame({name: Y.get(name, none) for name in self.names})
        table = _as_table(align_columns(Y, self.names, "label"))
        if table.shape[1] != len(self.names):
            raise InputError(f"Y has {table.shape[1]} labels, but {len(self.names)} were expected.")
        if set(self.spellings) == {(0, 1)} and (plain := _plain_labels(table)) is not None:
            return plain.astype(np.uint8, order="C"), None
        cuts = {j: own for j, _, own in self.ranges}
        return _stacked(
            [
                recode_column(column, self.names[j], self.spellings[j], allow_new, cuts.get(j, ()))
                for j, column in enumerate(_columns(table))
            ]
        )


def read_labels(Y: Any) -> tuple[np.ndarray, np.ndarray | None, LabelSchema]:
    """Validate a frame, array or sparse matrix of labels, or lists of tags. See `Codes`."""
    Y = as_pandas(Y)
    table = _as_table(tag_table(Y) if holds_tags(Y) else Y)
    names: tuple[Hashable, ...] = tuple(range(table.shape[1]))
    named = False
    if isinstance(table, pd.DataFrame):
        names, named = column_names(table, "label")
    if (plain := _plain_labels(table)) is not None:
        like = type(plain.flat[0].item())
        schema = LabelSchema(names, named, ((like(0), like(1)),) * len(names))
        return plain.astype(np.uint8, order="C"), None, schema
    dtypes = zip(names, getattr(table, "dtypes", ()), strict=False)
    declared = {name for name, dtype in dtypes if isinstance(dtype, pd.CategoricalDtype)}
    columns = read_label_columns(_columns(table), names, len(names), settled=declared)
    schema = LabelSchema(
        names,
        named,
        spellings=tuple(column.values for column in columns),
        unordered=tuple(j for j, column in enumerate(columns) if column.kind == "unordered"),
        ranges=tuple((j, c.kind, c.cuts) for j, c in enumerate(columns) if c.cuts),
    )
    return *_stacked([column.codes for column in columns]), schema


def code_frame(codes: np.ndarray, observed: np.ndarray | None, names: Any) -> pd.DataFrame:
    """The codes by name, with NaN where a label is missing."""
    with_gaps = codes if observed is None else np.where(observed, codes, np.float32("nan"))
    return pd.DataFrame(with_gaps, columns=list(names), copy=False)


def read_binary_labels(Y: Any, who: str = "This") -> tuple[np.ndarray, LabelSchema]:
    """As `read_labels`, for ``who`` takes only complete labels of two values."""
    codes, observed, schema = read_labels(Y)
    check_binary(schema.n_values, schema.names, who)
    check_complete(observed, schema.names, who)
    return codes, schema


def check_binary(n_values: np.ndarray, names: Any, who: str, instead: str = "") -> None:
    """Refuse labels of more than two values. ``instead`` says what takes them."""
    if several := [names[j] for j in np.flatnonzero(n_values > 2)]:
        raise InputError(
            f"{who} needs binary labels, but these have more than two values: "
            f"{listing(several)}. {instead}".strip()
        )


def check_complete(observed: np.ndarray | None, names: Any, who: str, instead: str = "") -> None:
    """Refuse missing labels. ``instead`` says what takes them."""
    if observed is not None and not observed.all():
        label, row = np.argwhere(~observed.T)[0]
        raise InputError(
            f"Label {names[label]!r} is missing (NaN) in row {row + 1}. "
            f"{who} needs complete labels. {instead}".strip()
        )


def _as_table(Y: Any) -> Any:
    """A frame or a CSC matrix, with at least one cell."""
    if Y is None:
        raise InputError("This requires y to be passed, but the target y is None.")
    table = sparse.csc_array(Y) if sparse.issparse(Y) else _as_frame(Y)
    if 0 in table.shape:
        n_rows, width = table.shape
        raise InputError(f"There are no label values: Y has {n_rows} rows and {width} columns.")
    return table


def _columns(table: Any) -> Iterator[pd.Series]:
    if isinstance(table, pd.DataFrame):
        return (column for _, column in table.items())
    return (pd.Series(table[:, [j]].toarray().ravel()) for j in range(table.shape[1]))


def _stacked(columns: list[np.ndarray]) -> Codes:
    codes = np.array(columns).T
    observed = np.ascontiguousarray(codes != MISSING)
    return np.maximum(codes, 0).astype(np.uint8, order="C"), None if observed.all() else observed


def _plain_labels(table: Any) -> np.ndarray | None:
    """The values, in the usual case of a frame of one numeric type that holds only 0 and 1."""
    if not isinstance(table, pd.DataFrame):
        return None
    dtype, *others = set(table.dtypes)
    if others or not isinstance(dtype, np.dtype) or dtype.kind not in "biuf":
        return None
    values = table.to_numpy()
    return values if ((values == 0) | (values == 1)).all() else None


def _as_frame(Y: Any) -> pd.DataFrame:
    if isinstance(Y, pd.DataFrame):
        return Y
    if isinstance(Y, pd.Series):
        return Y.to_frame()
    try:
        array = np.asarray(Y)
        if array.dtype.kind in "US":  # numpy turned the numbers and gaps of a mixed list into text
            array = np.asarray(Y, dtype=object)
    except ValueError as error:
        raise InputError(
            "Y must have one column per label, but its rows differ in length."
        ) from error
    if array.ndim not in (1, 2):
        raise InputError(f"Y must have one column per label, but its shape is {array.shape}.")
    return pd.DataFrame(array, columns=getattr(Y, "columns", None))
