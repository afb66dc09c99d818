"""Read what scikit-learn passes to ``fit``: labels or one ordinary target."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.multiclass import type_of_target

from ilf._errors import InputError, listing
from ilf.data.labels import LabelSchema, read_binary_labels


def read_target(Y: Any) -> tuple[np.ndarray, LabelSchema, bool]:
    """Labels of 0 and 1, their schema, and whether Y was one-dimensional."""
    if Y is None or sparse.issparse(Y) or isinstance(Y, pd.DataFrame):
        return *read_binary_labels(Y, "The classifier"), False
    column = np.asarray(Y, dtype=object if isinstance(Y, list | tuple) else None)
    if column.ndim != 1 or len(column) == 0 or pd.isna(column).any():
        return *read_binary_labels(Y, "The classifier"), False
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
