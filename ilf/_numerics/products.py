"""A design matrix times a dense one, in single precision and free of the GIL."""

from typing import Any

import numpy as np
from scipy import sparse

from ilf._jit import fast_kernel


def times(X: Any, W: np.ndarray) -> np.ndarray:
    """X @ W, for X dense or CSR."""
    if not sparse.issparse(X):
        return X @ W
    product = np.zeros((X.shape[0], W.shape[1]), dtype=np.float32)
    _add_product(X.indptr, X.indices, X.data, np.ascontiguousarray(W), product, False)
    return product


def transposed_times(X: Any, R: np.ndarray) -> np.ndarray:
    """X.T @ R, for X dense or CSR."""
    if not sparse.issparse(X):
        return X.T @ R
    product = np.zeros((X.shape[1], R.shape[1]), dtype=np.float32)
    _add_product(X.indptr, X.indices, X.data, np.ascontiguousarray(R), product, True)
    return product


def mean_squares(X: Any) -> np.ndarray:
    """Each column's mean square."""
    if sparse.issparse(X):
        return (np.bincount(X.indices, X.data**2, X.shape[1]) / X.shape[0]).astype(np.float32)
    return np.einsum("rc,rc->c", X, X) / np.float32(len(X))


@fast_kernel
def _add_product(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    dense: np.ndarray,
    product: np.ndarray,
    transposed: bool,
) -> None:
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            value, column = values[entry], np.uintp(columns[entry])
            source, target = (np.uintp(row), column) if transposed else (column, np.uintp(row))
            for k in range(dense.shape[1]):
                product[target, k] += value * dense[source, k]
