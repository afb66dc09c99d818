"""Write rows of results as CSV or JSON, a chunk at a time."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ilf._utils.errors import InputError
from ilf.cli.output import tell, write

if TYPE_CHECKING:
    import pandas as pd

_OTHER_FORMATS = (".arff", ".bz2", ".gz", ".ods", ".parquet", ".tsv", ".xls", ".xlsx", ".zip")
_CHUNK_CELLS = 2_000_000


def check_table_path(path: Path | None) -> None:
    """Refuse a name that promises another format than the one written."""
    if path is not None and path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"Cannot write {path}: tables are written as .csv or .json.")


def beside(context: "pd.DataFrame | None", results: "pd.DataFrame") -> "pd.DataFrame":
    """Results to the right of ids or other columns, which give way if they share a name."""
    import pandas as pd

    if context is None:
        return results
    taken, names = set(map(str, [*context, *results])), {}
    for name in set(context) & set(map(str, results)):
        names[name] = unused(name, taken)
        tell(f"The column {name!r} is written as {names[name]!r}, as a result has its name.")
    return pd.concat([context.rename(columns=names), results], axis=1)


def unused(name: str, taken: set[str]) -> str:
    """The name, with underscores after it until it is none of those taken."""
    while name in taken:
        name += "_"
    return name


def write_table(table: "pd.DataFrame", path: Path | None, as_json: bool = False) -> None:
    """As CSV that is safe in a spreadsheet, or as a JSON list with an object per row."""
    as_json = as_json or (path is not None and path.suffix.lower() == ".json")
    write(_json_pieces(table) if as_json else _csv_pieces(table), path)


def _chunks(table: "pd.DataFrame") -> "Iterator[pd.DataFrame]":
    step = max(1, _CHUNK_CELLS // table.shape[1])
    return (table.iloc[start : start + step] for start in range(0, len(table), step))


def _csv_pieces(table: "pd.DataFrame") -> Iterator[str]:
    from ilf.io.csv_text import to_csv_text

    header = to_csv_text(table.iloc[:0])
    yield header
    for chunk in _chunks(table):
        yield to_csv_text(chunk).removeprefix(header)


def _json_pieces(table: "pd.DataFrame") -> Iterator[str]:
    opening = "[\n"
    for chunk in _chunks(table):
        for row in chunk.astype(object).where(chunk.notna(), None).to_dict("records"):
            yield opening + json.dumps(row, ensure_ascii=False, default=str)
            opening = ",\n"
    yield "\n]\n" if len(table) else "[]\n"
