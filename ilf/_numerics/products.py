"""A design matrix times a dense one, in single precision and free of the GIL."""

from typing import Any

import numpy as np
from scipy import sparse

from ilf._jit import fast_kernel
from ilf._numerics.lanes import LANES, add_lanes


def times(X: Any, W: np.ndarray) -> np.ndarray:
    """X @ W, for X dense or CSR."""
    if not sparse.issparse(X):
        return X @ W
    return _sparse_product(X, W, False)


def transposed_times(X: Any, R: np.ndarray) -> np.ndarray:
    """X.T @ R, for X dense or CSR."""
    if not sparse.issparse(X):
        return X.T @ R
    return _sparse_product(X, R, True)


def mean_squares(X: Any) -> np.ndarray:
    """Each column's mean square."""
    if sparse.issparse(X):
        return (np.bincount(X.indices, X.data**2, X.shape[1]) / X.shape[0]).astype(np.float32)
    return np.einsum("rc,rc->c", X, X) / np.float32(len(X))


def _sparse_product(X: Any, dense: np.ndarray, transposed: bool) -> np.ndarray:
    width = dense.shape[1]
    padded = np.zeros((len(dense), -(-width // LANES) * LANES), dtype=np.float32)
    padded[:, :width] = dense
    product = np.zeros((X.shape[transposed], padded.shape[1]), dtype=np.float32)
    _add_product(X.indptr, X.indices, X.data, padded, product, transposed)
    return np.ascontiguousarray(product[:, :width])


@fast_kernel
def _add_product(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    dense: np.ndarray,
    product: np.ndarray,
    transposed: bool,
) -> None:
    width = dense.shape[1]
    for row in range(len(starts) - 1):
        for entry in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
            value, column = values[entry], np.intp(columns[entry])
            source, target = (row, column) if transposed else (column, row)
            for k in range(0, width, LANES):
                add_lanes(product, target * width + k, dense, source * width + k, value)
