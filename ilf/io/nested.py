"""Cells that hold a record, or a vector such as an embedding, become a column for each part."""

from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ilf.data.vectors import vectors_in
from ilf.io.limits import MAX_JSON_CELLS, check_columns, check_dense_cells
from ilf.io.table import Cells, holds_lists, is_text, text_cells


def as_cells(values: list[Any]) -> Cells:
    """Numbers and dates keep their type, and text is read as the cells of a CSV file are."""
    values = [None if value != value else value for value in values]  # Python writes NaN for a gap
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {list, dict}:
        return pd.Series(values, dtype=object)
    with suppress(OverflowError):
        if kinds == {int}:  # a long id has no exact float
            return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values, pa.int64())))
        if kinds in ({float}, {int, float}):
            return pd.Series(values, dtype=float)
    if kinds == {datetime}:
        return pd.Series(np.array(values, dtype="datetime64[us]"))
    # JSON can spell half a surrogate pair, which is no character.
    texts = ("" if value is None else str(value).strip() for value in values)
    cells = [text.encode(errors="replace").decode() or None for text in texts]
    if float not in kinds:  # the text of any other value can be read in only one way
        return text_cells(cells)
    mixed = [
        value if type(value) is float else cell for value, cell in zip(values, cells, strict=True)
    ]
    return pd.Series(mixed, dtype=object)


def is_nested(cells: Cells) -> bool:
    """A quick look at whether `parts_of` is worth asking."""
    if isinstance(cells, pd.Series):
        if not is_text(cells):
            return holds_lists(cells)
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
