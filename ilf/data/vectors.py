"""A column whose cells are vectors, such as embeddings, becomes a column for each position."""

import re
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf.data.column_kinds import FEW_VALUES

_PRINTED = re.compile(r"\[(?:[-+\d.eE,\s]|nan)+\]")
#: NumPy prints only the ends of a long array.
_CUT_SHORT = re.compile(r"\[[-+\d.eE,\s]+?\s\.\.\.,?\s[-+\d.eE,\s]+\]")
_SEQUENCES = (list, tuple, np.ndarray)


def vectors_in(column: pd.Series, name: Hashable, is_asked: bool) -> pd.DataFrame | None:
    """The columns ``name.0``, ``name.1`` and so on, if the cells are vectors of one length.

    Unasked, lists of whole numbers are left alone: they are tags or tokens more often than not.
    """
    is_filled = column.notna().to_numpy(bool)
    cells = column[is_filled].tolist()
    if all(isinstance(cell, str) for cell in cells):
        if any(map(_CUT_SHORT.fullmatch, cells)):
            raise InputError(
                f"The vectors in {name!r} are cut short with '...', so their values were lost on "
                "export. Export them again as Parquet, or with a column for each position; or "
                "leave the column out."
            )
        are_ranges = not is_asked and len(set(cells)) < max(FEW_VALUES, len(cells) / 2)
        if are_ranges or not all(map(_PRINTED.fullmatch, cells)):
            return None
        cells = [cell[1:-1].replace(",", " ").split() for cell in cells]
    try:
        vectors = np.array(cells, dtype=float)
    except (ValueError, TypeError, OverflowError):
        return None
    if vectors.ndim != 2 or not (is_asked or (np.abs(np.modf(vectors)[0]) > 0).any()):
        return None
    parts = np.full((len(column), vectors.shape[1]), np.nan)
    parts[is_filled] = vectors
    return pd.DataFrame(parts, column.index, [f"{name}.{j}" for j in range(parts.shape[1])])


def with_vectors_opened(frame: pd.DataFrame, known: Collection[Hashable] | None) -> pd.DataFrame:
    """The frame with each column of vectors replaced by its parts.

    In later rows, only the columns are opened whose parts are among the ``known`` names.
    """
    pieces, start = [], 0
    for j, (name, dtype) in enumerate(frame.dtypes.items()):
        if dtype.kind != "O" or isinstance(dtype, pd.CategoricalDtype):
            continue
        if known is not None and (name in known or f"{name}.0" not in known):
            continue
        column = frame.iloc[:, j]
        first = _first_cell(column)
        is_list = isinstance(first, _SEQUENCES)
        if is_list or (isinstance(first, str) and first.startswith("[")):
            parts = vectors_in(column, name, is_asked=is_list or known is not None)
            if parts is not None:
                pieces += [frame.iloc[:, start:j], parts]
                start = j + 1
    if not pieces:
        return frame
    opened = pd.concat([*pieces, frame.iloc[:, start:]], axis=1)
    opened.attrs = frame.attrs
    return opened


def _first_cell(column: pd.Series) -> Any:
    return column.iloc[column.notna().argmax()] if len(column) else None
