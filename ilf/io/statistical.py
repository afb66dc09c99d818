"""Read the files of SPSS, Stata and SAS, with their value labels and declared missing codes."""

import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from ilf._utils.errors import InputError
from ilf.data.cells import TEXT, name_of
from ilf.io import limits
from ilf.io.table import Columns, Table

_NAMES = {"spss": "an SPSS", "stata": "a Stata", "sas": "a SAS"}


def read_statistical(
    data: bytes, format: str, path: Path, encoding: str | None, notes: list[str]
) -> Table:
    """A column whose values all have labels becomes categories, in the order of their codes."""
    import pyreadstat  # slow to import, and most files are of other formats

    read: Any = {"spss": pyreadstat.read_sav, "stata": pyreadstat.read_dta}.get(format)
    if read is None:
        is_transport = data.startswith(b"HEADER RECORD")
        read = pyreadstat.read_xport if is_transport else pyreadstat.read_sas7bdat
    with tempfile.TemporaryDirectory() as folder:
        unpacked = Path(folder) / "data"
        unpacked.write_bytes(data)
        try:
            _, about = read(str(unpacked), metadataonly=True, encoding=encoding)
            most_rows = _check_size(about, len(data))
            frame, about = read(str(unpacked), encoding=encoding, row_limit=most_rows + 1)
            value_labels = about.variable_value_labels
            if format == "sas" and (catalog := _catalog_beside(path)):
                formats = pyreadstat.read_sas7bcat(str(catalog), encoding=encoding)[1].value_labels
                value_labels = {n: formats.get(f, {}) for n, f in about.variable_to_label.items()}
                notes.append(f"Took the value labels from {catalog.name}.")
        except InputError:
            raise
        except Exception as error:  # its older versions do not export all their classes of error
            raise InputError(
                f"It is not {_NAMES[format]} file that can be read ({error})."
            ) from error
    limits.check_dense_cells(len(frame), frame.shape[1], "columns", limits.MAX_STATISTICAL_CELLS)
    columns = {
        name: _column(values, value_labels.get(name, {}), about.variable_measure.get(name))
        for name, values in frame.items()
    }
    return Table(Columns(columns), len(frame), format)


def _check_size(about: Any, n_bytes: int) -> int:
    """Refuse a file that declares too much. Give the most rows, as some do not declare theirs."""
    width = max(about.number_columns, 1)
    n_rows = about.number_rows or 0
    limits.check_columns(width, "Its width")
    limits.check_dense_cells(n_rows, width, "columns", limits.MAX_STATISTICAL_CELLS)
    limits.check_unpacked_bytes(n_rows * sum(about.variable_storage_width.values()), n_bytes)
    return int(limits.MAX_STATISTICAL_CELLS // width)


def _catalog_beside(path: Path) -> Path | None:
    """SAS keeps value labels in a file of their own."""
    candidates = path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")
    return next(filter(Path.is_file, candidates), None)


def _column(values: pd.Series, labels: dict[Any, str], measure: str | None) -> pd.Series:
    if pd.api.types.infer_dtype(values) == "string":
        text = values.astype(TEXT).str.strip()
        values = text.mask(text.eq("").fillna(False))
    elif values.dtype == object and pd.api.types.infer_dtype(values) in ("integer", "empty"):
        values = values.astype(float)  # whole numbers with gaps
    codes = sorted(values.dropna().unique()) if labels else []
    # A scale with only its ends labelled, or an age with "90 or over", stays numbers.
    if not codes or not all(code in labels for code in codes):
        return values
    names = {code: labels[code].strip() or name_of(code) for code in codes}
    dtype = pd.CategoricalDtype(list(dict.fromkeys(names.values())), ordered=measure != "nominal")
    return values.map(names).astype(dtype)
