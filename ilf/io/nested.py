"""Cells that hold a record, or a vector such as an embedding, become a column for each part."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ilf.data.column_kinds import FEW_VALUES
from ilf.io.grid import text_cells
from ilf.io.limits import MAX_JSON_CELLS, check_columns, check_dense_cells
from ilf.io.table import Cells, is_text

_PRINTED_VECTOR = r"\[[-+\d.eE,\s]+\]"


def as_cells(values: list[Any]) -> Cells:
    """Numbers keep their type, and text is read as the cells of a CSV file are."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {list, dict}:
        return pd.Series(values, dtype=object)
    with suppress(OverflowError):
        if kinds == {int}:  # a long id has no exact float
            return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values, pa.int64())))
        if kinds in ({float}, {int, float}):
            return pd.Series(values, dtype=float)
    # JSON can spell half a surrogate pair, which is no character.
    texts = ("" if value is None else str(value).strip() for value in values)
    return text_cells([text.encode(errors="replace").decode() for text in texts])


def is_nested(cells: Cells) -> bool:
    """A quick look at whether `parts_of` is worth asking."""
    if isinstance(cells, pd.Series):
        if not is_text(cells):
            return bool(cells.dtype == object)
        cells = pa.array(cells.array)
    first = cells.drop_null()[:1].to_pylist() if cells.null_count else [cells[0].as_py()]
    return bool(first) and first[0].startswith("[")


def parts_of(column: pd.Series, name: str, is_asked: bool) -> dict[str, Cells]:
    """The columns ``name.key`` or ``name.0``, or none if the cells have no such parts.

    Unasked, lists of whole numbers are left alone: they are tags or tokens more often than not.
    """
    filled = column.dropna()
    if is_text(column):
        are_ranges = not is_asked and filled.nunique() < max(FEW_VALUES, len(filled) / 2)
        if are_ranges or not filled.str.fullmatch(_PRINTED_VECTOR).all():
            return {}
        filled = filled.map(lambda cell: cell[1:-1].replace(",", " ").split())
    if all(isinstance(cell, dict) for cell in filled):
        keys = dict.fromkeys(key for cell in filled for key in cell)
        check_columns(len(keys), f"The number of keys in {name!r}")
        check_dense_cells(len(column), len(keys), "keys", MAX_JSON_CELLS)
        records = [cell or {} for cell in column]
        return {f"{name}.{key}": as_cells([cell.get(key) for cell in records]) for key in keys}
    try:
        vectors = np.array(filled.tolist(), dtype=float)
    except (ValueError, TypeError, OverflowError):
        return {}
    if vectors.ndim != 2 or not (is_asked or (np.abs(np.modf(vectors)[0]) > 0).any()):
        return {}
    check_columns(vectors.shape[1], f"The length of {name!r}")
    check_dense_cells(len(column), vectors.shape[1], "numbers", MAX_JSON_CELLS)
    table = pd.DataFrame(vectors, filled.index).reindex(column.index)
    return {f"{name}.{j}": part for j, part in table.items()}
