"""Read what scikit-learn passes to ``fit``: labels or one ordinary target, and weights."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.multiclass import type_of_target

from ilf._errors import InputError, listing
from ilf.datasets.labels import LabelSchema, read_labels


def read_target(Y: Any) -> tuple[np.ndarray, LabelSchema, bool]:
    """Labels of 0 and 1, their schema, and whether Y was one-dimensional."""
    if Y is None or sparse.issparse(Y) or isinstance(Y, pd.DataFrame):
        return *read_labels(Y), False
    column = np.asarray(Y, dtype=object if isinstance(Y, list | tuple) else None)
    if column.ndim != 1 or len(column) == 0 or pd.isna(column).any():
        return *read_labels(Y), False
    if not np.isscalar(column[0]):
        raise InputError("Y must have one column per label, but its rows differ in length.")
    if type_of_target(np.asarray(Y), "y", raise_unknown=True) == "continuous":
        raise InputError("Unknown label type: y is continuous, but labels must have two values.")
    classes, codes = np.unique(np.asarray(Y), return_inverse=True)
    if len(classes) > 2:
        raise InputError(
            f"Only binary classification is supported. y has the values {listing(classes.tolist())}"
            ": give each its own column of 0 and 1."
        )
    if len(classes) == 1:
        raise InputError("y has only one class. To fit a constant label, pass it as a column.")
    name = Y.name if isinstance(Y, pd.Series) and isinstance(Y.name, str) else 0
    schema = LabelSchema((name,), name != 0, (tuple(classes.tolist()),))
    return codes.astype(np.uint8)[:, None], schema, True


def read_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """One finite, non-negative weight per row, or None if they are all 1."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows.")
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        row = int(bad.argmax())
        raise InputError(f"sample_weight is {weights[row]} in row {row + 1}. It must be 0 or more.")
    if not weights.any():
        raise InputError("Every sample_weight is zero, so there is nothing to learn from.")
    return None if (weights == 1).all() else weights
