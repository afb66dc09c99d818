"""Read a Parquet file."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from ilf._utils.errors import InputError
from ilf.data.cells import TEXT
from ilf.io.headers import distinct_names
from ilf.io.limits import (
    MAX_PARQUET_CELLS,
    check_columns,
    check_dense_cells,
    check_unpacked_bytes,
)
from ilf.io.table import Columns, Table


def read_parquet(data: bytes, notes: list[str]) -> Table:
    """Numbers and categories keep their types; text is read as the cells of a CSV file are."""
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        rows, width = file.metadata.num_rows, file.metadata.num_columns
        check_columns(width, "Its width")
        check_dense_cells(rows, width, "columns", MAX_PARQUET_CELLS)
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        check_unpacked_bytes(sum(group.total_byte_size for group in groups), len(data))
        table = file.read(use_threads=False)
        table.validate(full=True)  # reading does not check that text is UTF-8
        names = distinct_names(table.column_names, notes)
        columns = dict(zip(names, map(_column, table.columns), strict=True))
        about = table.schema.pandas_metadata or {}
        for entry in about.get("columns", []):
            # Parquet itself keeps only categories of text.
            name = entry.get("field_name")
            if entry.get("pandas_type") == "categorical" and name in columns:
                columns[name] = _as_category(table[name], entry.get("metadata") or {})
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"It is not a Parquet file that can be read ({error}).") from error
    stored_index = {name for name in about.get("index_columns", []) if isinstance(name, str)}
    return Table(
        Columns(columns),
        table.num_rows,
        "parquet",
        unnamed=stored_index,
        free_text=stored_index | {name for name in names if columns[name].dtype == object},
    )


def _column(values: pa.ChunkedArray) -> pd.Series:
    kind = values.type
    if pa.types.is_integer(kind):
        return values.to_pandas(types_mapper=pd.ArrowDtype)  # a long id has no exact float
    if pa.types.is_duration(kind):
        return values.to_pandas().dt.total_seconds()
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return values.cast(pa.float64(), safe=False).to_pandas()
    if pa.types.is_dictionary(kind):
        return values.to_pandas()
    try:
        text = pd.Series(pd.array(values.cast(pa.large_string()), dtype=TEXT)).str.strip()
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records and raw bytes
        return pd.Series(values.to_pylist(), dtype=object)
    return text.mask(text.eq("").fillna(False))


def _as_category(values: pa.ChunkedArray, about: dict[str, object]) -> pd.Series:
    if pa.types.is_dictionary(values.type):
        return values.to_pandas()
    cells = pd.Series(values.to_pandas(integer_object_nulls=True))
    return cells.astype(pd.CategoricalDtype(ordered=bool(about.get("ordered"))))
