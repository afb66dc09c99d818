"""Other libraries' tables become pandas', and pandas' indexes show rows that are out of step."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ilf._utils.errors import InputError


def as_pandas(table: Any) -> Any:
    """An Arrow, polars or like table or column as pandas holds it. Anything else is unchanged."""
    if isinstance(table, pd.DataFrame | pd.Series):
        return table
    if hasattr(table, "to_pandas"):
        return table.to_pandas()
    if hasattr(table, "__arrow_c_stream__"):
        stream = pa.chunked_array(table)
        is_table = pa.types.is_struct(stream.type)
        return (pa.Table.from_struct_array(stream) if is_table else stream).to_pandas()
    return table


def column_arrays(frame: pd.DataFrame) -> list[Any]:
    """Each column's values, to be read only. A Series costs more than reading a sparse column."""
    if hasattr(frame, "_iter_column_arrays"):  # private, so pandas may drop it
        return list(frame._iter_column_arrays())
    return [c.to_numpy() if isinstance(c.dtype, np.dtype) else c.array for _, c in frame.items()]


def check_same_order(**tables: Any) -> None:
    """Refuse two indexes that name mostly the same rows, but in other places.

    Indexes with little in common say nothing: one of them was reset, or never meant anything.
    """
    known = {name: table.index for name, table in tables.items() if has_index(table)}
    for (name, index), (other_name, other) in combinations(known.items(), 2):
        if _are_out_of_step(index, other):
            raise InputError(
                f"The index of {other_name} is in another order than that of {name}. To pair the "
                f"rows by index, pass {other_name}.loc[{name}.index]; to pair them by position, "
                f"pass {other_name}.set_axis({name}.index)."
            )


def has_index(table: Any) -> bool:
    return isinstance(table, pd.DataFrame | pd.Series)


def _are_out_of_step(index: pd.Index, other: pd.Index) -> bool:
    if len(index) != len(other) or index.nlevels != other.nlevels or index.equals(other):
        return False
    index, other = index.to_flat_index().astype(object), other.to_flat_index().astype(object)
    if index.equals(other):
        return False
    is_shared, is_other_shared = index.isin(other), other.isin(index)
    if _counts_rows(index) or _counts_rows(other):  # a reset index overlaps any part of a table
        return bool(is_shared.all() and is_other_shared.all())
    return bool(is_shared.mean() > 0.5)


def _counts_rows(index: pd.Index) -> bool:
    return bool(index.equals(pd.RangeIndex(len(index))))
