"""A design matrix times a dense one, in single precision and free of the GIL."""

from typing import Any

import numpy as np
from scipy import sparse

from ilf._jit import kernel
from ilf._numerics.lanes import LANES, add_lanes, lane_zeros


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
    padded = lane_zeros(len(dense), width)
    padded[:, :width] = dense
    product = lane_zeros(X.shape[transposed], width)
    if transposed:
        _scatter(X.indptr, X.indices, X.data, padded, product)
    else:
        _gather(X.indptr, X.indices, X.data, padded, product, lane_zeros(4, width))
    return np.ascontiguousarray(product[:, :width])


@kernel
def _scatter(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, R: np.ndarray, product: np.ndarray
) -> None:
    width = R.shape[1]
    for row in range(len(starts) - 1):
        for entry in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
            for k in range(0, width, LANES):
                add_lanes(product, columns[entry] * width + k, R, row * width + k, values[entry])


@kernel
def _gather(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    W: np.ndarray,
    product: np.ndarray,
    partial: np.ndarray,
) -> None:
    """Four partial sums take turns, so that no addition waits for the one before it."""
    width = W.shape[1]
    for row in range(len(starts) - 1):
        for entry in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
            at = (np.intp(entry) & 3) * width
            for k in range(0, width, LANES):
                add_lanes(partial, at + k, W, columns[entry] * width + k, values[entry])
        for k in range(width):
            product[row, k] = partial[0, k] + partial[1, k] + partial[2, k] + partial[3, k]
            partial[0, k] = partial[1, k] = partial[2, k] = partial[3, k] = 0
