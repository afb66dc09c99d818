"""Check the arguments of a `FactorTable`."""

from typing import Any

import numpy as np
from scipy import sparse

from ilf._utils.errors import InputError
from ilf.data.label_sets import set_keys

# Wide enough for probabilities that were normalised in single precision.
_SUM_TOLERANCE = 1e-4


def divide_rows(matrix: Any, totals: np.ndarray) -> Any:
    """Divide each row of a dense or CSR matrix by its total, in a copy."""
    if not sparse.issparse(matrix):
        return matrix / totals[:, None]
    divided = matrix.copy()
    divided.data /= np.repeat(totals, np.diff(matrix.indptr))
    return divided


def read_positions(labels: Any) -> tuple[int, ...]:
    positions = np.asarray(labels)
    if positions.ndim != 1 or not positions.size or positions.dtype.kind not in "iu":
        raise InputError(f"A factor's labels must be one or more positions, not {labels!r}.")
    return tuple(positions.tolist())


def read_n_values(given: Any, n_labels: int) -> np.ndarray:
    n_values = np.full(n_labels, 2) if given is None else np.asarray(given)
    if n_values.shape != (n_labels,) or not np.isin(n_values, np.arange(2, 256)).all():
        raise InputError(f"n_values needs a number from 2 to 255 for each label, not {given!r}.")
    return n_values.astype(np.int64)


def read_sets(given: Any, n_values: np.ndarray) -> np.ndarray:
    sets = np.asarray(given)
    n_labels = len(n_values)
    if sets.ndim != 2 or sets.shape[1] != n_labels or not len(sets):
        raise InputError(
            f"sets must have a row per label set and {n_labels} columns, one per label of the "
            f"factor, but its shape is {sets.shape}."
        )
    is_whole = sets.dtype.kind in "bu" or np.isin(sets, range(256)).all()
    if not is_whole or (sets.max(axis=0) >= n_values).any():
        raise InputError("sets must hold only 0 and 1, or codes below n_values.")
    sets = sets.astype(np.uint8, copy=False)
    if len(np.unique(set_keys(sets))) < len(sets):
        raise InputError("sets lists a label set twice.")
    return sets


def read_probabilities(given: Any, n_sets: int) -> Any:
    if sparse.issparse(given):
        matrix = sparse.csr_array(given, dtype=np.float64)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        values = matrix.data
    else:
        matrix = values = np.asarray(given, dtype=np.float64)
    if matrix.ndim != 2 or matrix.shape[1] != n_sets or not matrix.shape[0]:
        raise InputError(
            f"probabilities must have at least one row and {n_sets} columns, one per label set, "
            f"but its shape is {matrix.shape}."
        )
    if not values.min(initial=0) >= 0:
        raise InputError("probabilities must not be negative or missing (NaN).")
    totals = matrix.sum(axis=1)
    errors = np.abs(totals - 1)
    if errors.max() > _SUM_TOLERANCE:
        row = int(errors.argmax())
        raise InputError(f"The probabilities of row {row + 1} sum to {totals[row]:.6g}, not 1.")
    return divide_rows(matrix, totals) if errors.max() > 1e-12 else matrix
