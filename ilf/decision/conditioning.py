"""Labels that are already known, and a factor's table given them."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf._utils.text import listing
from ilf.data.label_values import recode_column
from ilf.data.labels import LabelSchema
from ilf.decision.product import Tables
from ilf.decision.table import UNKNOWN, FactorTable


def as_states(codes: np.ndarray, observed: np.ndarray | None) -> np.ndarray:
    """Codes, with ``UNKNOWN`` where they are not observed."""
    states = codes.astype(np.int16)
    if observed is not None:
        states[~observed] = UNKNOWN
    return states


def read_known(known: Any, schema: LabelSchema, n_rows: int) -> np.ndarray:
    """(rows, labels) of codes and ``UNKNOWN``, from a mapping, a frame or a full matrix."""
    names = schema.names
    if not isinstance(known, Mapping | pd.DataFrame):
        matrix = np.atleast_2d(_as_array(known))
        if matrix.shape[1:] != (len(names),):
            raise InputError(
                f"known must map labels to values, or have {len(names)} columns with NaN for "
                f"what is unknown, but its shape is {matrix.shape}."
            )
        known = dict(zip(names, matrix.T, strict=True))
    states = np.full((n_rows, len(names)), UNKNOWN, dtype=np.int16)
    for label, given in known.items():
        values = np.atleast_1d(_as_array(given))
        if values.shape not in ((1,), (n_rows,)):
            raise InputError(
                f"Label {label!r} needs one value, or one for each of the {n_rows} rows, "
                f"but has {values.size}."
            )
        position = position_of(label, names)
        states[:, position] = recode_column(pd.Series(values), label, schema.spellings[position])
    return states


def _as_array(given: Any) -> np.ndarray:
    """numpy would turn a NaN beside text into the word "nan"."""
    return np.asarray(given, dtype=object if isinstance(given, list | tuple) else None)


def position_of(label: Hashable, names: tuple[Hashable, ...]) -> int:
    """Find a label by name or, where no name is a number, by position."""
    if label in names:
        return names.index(label)
    named_by_text = all(isinstance(name, str) for name in names)
    if named_by_text and isinstance(label, int | np.integer) and 0 <= label < len(names):
        return int(label)
    raise InputError(f"There is no label {label!r}. The labels are {listing(names)}.")


def condition(
    tables: Tables, states: np.ndarray, names: tuple[Hashable, ...], first_row: int = 0
) -> list[FactorTable]:
    """Keep the sets that agree with each row's known labels, and scale them to sum to 1."""
    result = []
    for table in tables:
        own = states[:, table.labels]
        if (own == UNKNOWN).all():
            result.append(table)
            continue
        conditioned, log_evidence = table._given(own)
        if np.isneginf(log_evidence).any():
            row = int(log_evidence.argmin())
            given = [names[j] for j in table.labels if states[row, j] != UNKNOWN]
            raise InputError(
                f"In row {first_row + row + 1} the known values of {listing(given)} have "
                "probability 0, so nothing follows from them."
            )
        result.append(conditioned)
    return result
