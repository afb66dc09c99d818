"""Labels that are already known, and a factor's table given them."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ilf._errors import InputError, listing
from ilf.data.labels import binary_column
from ilf.decision.table import FactorTable, candidates, divide_rows, overlaps

UNKNOWN = -1


def read_known(known: Any, names: tuple[Hashable, ...], n_rows: int) -> np.ndarray:
    """(rows, labels) of 0, 1 and ``UNKNOWN``, from a mapping, a frame or a full matrix."""
    if not isinstance(known, Mapping | pd.DataFrame):
        matrix = np.atleast_2d(known)
        if matrix.shape[1:] != (len(names),):
            raise InputError(
                f"known must map labels to values, or have {len(names)} columns with NaN for "
                f"what is unknown, but its shape is {matrix.shape}."
            )
        known = dict(zip(names, matrix.T, strict=True))
    states = np.full((n_rows, len(names)), UNKNOWN, dtype=np.int8)
    for label, given in known.items():
        values = np.atleast_1d(given)
        if values.shape not in ((1,), (n_rows,)):
            raise InputError(
                f"Label {label!r} needs one value, or one for each of the {n_rows} rows, "
                f"but has {values.size}."
            )
        states[:, position_of(label, names)] = binary_column(pd.Series(values), label)[0]
    return states


def position_of(label: Hashable, names: tuple[Hashable, ...]) -> int:
    """Find a label by name or, where no name is a number, by position."""
    if label in names:
        return names.index(label)
    named_by_text = all(isinstance(name, str) for name in names)
    if named_by_text and isinstance(label, int | np.integer) and 0 <= label < len(names):
        return int(label)
    raise InputError(f"There is no label {label!r}. The labels are {listing(names)}.")


def condition(table: FactorTable, states: np.ndarray, names: tuple[Hashable, ...]) -> FactorTable:
    """Keep the sets that agree with each row's known labels, and scale them to sum to 1."""
    own = states[:, table.labels]
    if (own == UNKNOWN).all():
        return table
    chunks = []
    for rows, numbers, probabilities in candidates(table):
        on, off = own[rows] == 1, own[rows] == 0
        agrees = overlaps(table, numbers, on) == on.sum(axis=1, keepdims=True)
        agrees &= (overlaps(table, numbers, off) == 0) & (probabilities > 0)
        cells = np.nonzero(agrees)[0], numbers[agrees]
        shape = len(numbers), len(table.sets)
        chunks.append(sparse.csr_array((probabilities[agrees], cells), shape=shape))
    kept = sparse.vstack(chunks, format="csr")
    totals = kept.sum(axis=1)
    if not totals.all():
        row = int(totals.argmin())
        given = [names[j] for j in table.labels if states[row, j] != UNKNOWN]
        raise InputError(
            f"In row {row + 1} the known values of {listing(given)} have probability 0, "
            "so nothing follows from them."
        )
    kept = kept if sparse.issparse(table.probabilities) else kept.toarray()
    return FactorTable(table.labels, table.sets, divide_rows(kept, totals))
