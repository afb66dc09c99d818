"""Whatever holds the features becomes a frame, a sparse matrix or a two-dimensional array."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ilf._utils.errors import InputError
from ilf.data.frames import as_pandas
from ilf.data.vectors import with_vectors_opened


def as_table(X: Any) -> Any:
    """X may also be texts, records, vectors in a column, or a dict of columns."""
    if sparse.issparse(X) and X.ndim == 2:  # one of its formats is a dict
        return X
    X = as_pandas(X)
    if isinstance(X, str):
        X = [X]
    if isinstance(X, Mapping):
        X = _from_mapping(X)
    elif _is_list_of(X, Mapping):
        X = pd.DataFrame(list(X))
    elif _is_list_of_texts(X):
        X = pd.Series(X, dtype=object)
    if isinstance(X, pd.Series):
        X = X.to_frame()
    if isinstance(X, pd.DataFrame):
        return X
    try:
        table = X if sparse.issparse(X) else np.asarray(X)
    except ValueError as error:
        raise InputError(
            "X must have one column per feature, but its rows differ in length."
        ) from error
    if table.ndim != 2:
        raise InputError(
            f"X must have one column per feature, but its shape is {table.shape}. Reshape your "
            "data with reshape(1, -1) if it is one row, or reshape(-1, 1) if it is one feature."
        )
    if table.dtype.kind in "US":  # numpy turned the numbers of a mixed list into text
        table = np.asarray(X, dtype=object)
    if table.dtype.kind == "O" or hasattr(X, "columns"):
        return pd.DataFrame(table, columns=getattr(X, "columns", None)).infer_objects()
    return table


def as_later_table(X: Any, names: tuple[Hashable, ...], is_named: bool) -> Any:
    """As `as_table`, for rows with these known columns. Then X may also be one row by itself."""
    known = set(names)
    if isinstance(X, pd.Series) and is_named and known <= set(X.index):
        X = X.to_dict()
    if isinstance(X, Mapping) and not sparse.issparse(X):
        is_one_vector = (f"{n}.0" in known and _is_vector(cell) for n, cell in X.items())
        X = [X] if any(is_one_vector) else X
    # scikit-learn's checks ask that a model fitted to an array refuse a flat array.
    elif _is_vector(X) and len(X) == len(names) > 1 and (is_named or not hasattr(X, "shape")):
        X = [X]
    table = as_table(X)
    if not isinstance(table, pd.DataFrame):
        return table
    return with_vectors_opened(table, known)


def _from_mapping(X: Mapping[Any, Any]) -> pd.DataFrame:
    """Columns, if all the values are lists, and else one row."""
    if not all(map(pd.api.types.is_list_like, X.values())):
        return pd.DataFrame([dict(X)])
    try:
        return pd.DataFrame({n: list(c) if np.ndim(c) > 1 else c for n, c in X.items()})
    except ValueError as error:
        raise InputError(f"The columns of X do not make a table ({error}).") from error


def _is_flat(X: Any) -> bool:
    return isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 1)


def _is_vector(X: Any) -> bool:
    return _is_flat(X) and not any(map(pd.api.types.is_list_like, X))


def _is_list_of(X: Any, kind: type) -> bool:
    return isinstance(X, Sequence) and len(X) > 0 and all(isinstance(row, kind) for row in X)


def _is_list_of_texts(X: Any) -> bool:
    return _is_flat(X) and len(X) > 0 and pd.api.types.infer_dtype(X) == "string"
