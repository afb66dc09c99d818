"""Read a Parquet file, or a folder of them."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.parquet

from ilf._utils.errors import InputError
from ilf.data.cells import TEXT
from ilf.io.headers import distinct_names
from ilf.io.limits import (
    MAX_PARQUET_CELLS,
    check_cells,
    check_columns,
    check_dense_cells,
    check_unpacked_bytes,
)
from ilf.io.table import Columns, Table, holds_lists


def read_parquet(source: bytes | Path, notes: list[str]) -> Table:
    """Numbers, times and categories keep their types; text is read as the cells of CSV are."""
    try:
        table = _read_folder(source, notes) if isinstance(source, Path) else _read_file(source)
        table.validate(full=True)  # reading does not check that text is UTF-8
        names = distinct_names(table.column_names, notes)
        columns = dict(zip(names, map(_column, table.columns), strict=True))
        about = table.schema.pandas_metadata or {}
        for entry in about.get("columns", []):
            # Parquet itself keeps only categories of text.
            name = entry.get("field_name")
            if entry.get("pandas_type") == "categorical" and name in columns:
                columns[name] = _as_category(table[name], entry.get("metadata") or {})
        for name, classes in _class_names(table.schema).items():
            if name in columns:
                columns[name] = _with_class_names(columns[name], classes)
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
        free_text=stored_index | {name for name in names if holds_lists(columns[name])},
    )


def _read_file(data: bytes) -> pa.Table:
    _check_size([pa.BufferReader(data)], len(data))
    return pyarrow.parquet.ParquetFile(pa.BufferReader(data)).read(use_threads=False)


def _read_folder(folder: Path, notes: list[str]) -> pa.Table:
    """As Spark and pandas write them. A folder such as ``year=2024`` gives a column."""
    found = (path for path in folder.rglob("*") if path.suffix in (".parquet", ".parq", ".pq"))
    paths = sorted(
        (path for path in found if not _is_hidden(path.relative_to(folder))),
        key=lambda path: (path.parent, len(path.name), path.name),  # part.2 comes before part.10
    )
    if not paths:
        raise InputError("It is a folder, and holds no Parquet files.")
    _check_size(paths, sum(path.stat().st_size for path in paths))
    schemas = [pyarrow.parquet.read_schema(path) for path in paths]
    for path, schema in zip(paths, schemas, strict=True):
        if set(schema.names) != set(schemas[0].names):
            raise InputError(f"{paths[0].name} and {path.name} have different columns.")
    files = list(map(str, paths))
    layout = {"format": "parquet", "partitioning": "hive", "partition_base_dir": str(folder)}
    # A part in which a column is empty may have given it no type.
    schemas.append(pyarrow.dataset.dataset(files, **layout).schema)
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    notes.append(f"Read its {len(paths):,} Parquet files as one table.")
    return pyarrow.dataset.dataset(files, schema, **layout).to_table(use_threads=False)


def _is_hidden(path: Path) -> bool:
    return any(part.startswith((".", "_")) and "=" not in part for part in path.parts)


def _check_size(sources: list[Any], n_packed: int) -> None:
    """Refuse files that are too large, before any of their text is spelled out."""
    n_rows = n_values = n_bytes = 0
    for source in sources:
        about = pyarrow.parquet.read_metadata(source)
        check_columns(about.num_columns, "Its width")
        n_rows += about.num_rows
        check_dense_cells(n_rows, about.num_columns, "columns", MAX_PARQUET_CELLS)
        groups = list(map(about.row_group, range(about.num_row_groups)))
        chunks = [group.column(j) for group in groups for j in range(about.num_columns)]
        n_values += sum(chunk.num_values for chunk in chunks)  # the items of lists count too
        check_cells(n_values, MAX_PARQUET_CELLS)
        n_bytes += sum(group.total_byte_size for group in groups)
        check_unpacked_bytes(n_bytes, n_packed)
        texts = [chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
        coded = list({chunk.path_in_schema for chunk in texts if chunk.has_dictionary_page})
        if coded:
            file = pyarrow.parquet.ParquetFile(source, read_dictionary=coded)
            for group in range(about.num_row_groups):
                columns = file.read_row_group(group, coded, use_threads=False).columns
                n_bytes += sum(_spelled_bytes(part) for column in columns for part in column.chunks)
                check_unpacked_bytes(n_bytes, n_packed)


def _spelled_bytes(array: pa.Array) -> int:
    """The size of text that is stored once in a dictionary, when each row has its own copy."""
    if pa.types.is_dictionary(array.type):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if pa.types.is_struct(array.type):
        return sum(map(_spelled_bytes, array.flatten()))
    return _spelled_bytes(array.values) if pa.types.is_nested(array.type) else 0


def _column(values: pa.ChunkedArray) -> pd.Series:
    kind = values.type
    if pa.types.is_integer(kind):
        return values.to_pandas(types_mapper=pd.ArrowDtype)  # a long id has no exact float
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return values.cast(pa.float64(), safe=False).to_pandas()
    if pa.types.is_dictionary(kind) or pa.types.is_temporal(kind):
        return values.to_pandas(date_as_object=False)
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


def _class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """The names behind the numbers of Hugging Face's ``ClassLabel``, alone or in a list."""
    found = {}
    with suppress(ValueError, KeyError, TypeError, AttributeError, IndexError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        for name, feature in features.items():
            item = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
            if isinstance(item, dict) and item.get("_type") == "ClassLabel":
                found[name] = list(map(str, item["names"]))
    return found


def _with_class_names(column: pd.Series, classes: list[str]) -> pd.Series:
    """Hugging Face writes -1 for an unknown class."""
    names = dict(enumerate(classes))
    if not holds_lists(column):
        dtype = pd.CategoricalDtype(list(dict.fromkeys(classes)))
        return column.astype(object).map(names).astype(dtype)
    lists = [
        None if cell is None or -1 in cell else [names.get(k, k) for k in cell] for cell in column
    ]
    return pd.Series(lists, dtype=object)
