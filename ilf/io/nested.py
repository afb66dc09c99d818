"""Cells that hold a record, or a vector such as an embedding, become a column for each part."""

from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa

from ilf.data.vectors import vectors_in
from ilf.io.grid import text_cells
from ilf.io.limits import MAX_JSON_CELLS, check_columns, check_dense_cells
from ilf.io.table import Cells, is_text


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
    """The columns ``name.key`` or ``name.0``, or none if the cells have no such parts."""
    filled = column.dropna()
    if not is_text(column) and all(isinstance(cell, dict) for cell in filled):
        keys = dict.fromkeys(key for cell in filled for key in cell)
        check_columns(len(keys), f"The number of keys in {name!r}")
        check_dense_cells(len(column), len(keys), "keys", MAX_JSON_CELLS)
        records = [cell or {} for cell in column]
        return {f"{name}.{key}": as_cells([cell.get(key) for cell in records]) for key in keys}
    first = filled.iloc[0]
    width = len(first) if isinstance(first, list) else 1
    check_columns(width, f"The length of {name!r}")
    check_dense_cells(len(column), width, "numbers", MAX_JSON_CELLS)
    vectors = vectors_in(column, name, is_asked)
    return {} if vectors is None else dict(vectors.items())
