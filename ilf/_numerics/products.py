"""A design matrix times a dense one, in single precision and free of the GIL."""

from typing import Any

import numpy as np
from scipy import sparse

from ilf._numerics.lanes import LANES, add_lanes, as_lanes, lane_zeros
from ilf._utils.jit import kernel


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


def column_moments(X: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and variance."""
    means = np.ones(X.shape[0], dtype=np.float32) @ X / np.float32(X.shape[0])
    return means, np.maximum(mean_squares(X) - means**2, 0)


class Centred:
    """A design less its column means, and then a column of ones. A sparse one stays sparse.

    Uncentred columns all move with the intercept, which costs a gradient method many steps.
    """

    def __init__(self, X: Any) -> None:
        self.X, (self.means, variances) = X, column_moments(X)
        self.mean_squares = np.append(variances, 1)

    def times(self, coefficients: np.ndarray) -> np.ndarray:
        scores = times(self.X, coefficients[:-1])
        scores += coefficients[-1] - self.means @ coefficients[:-1]
        return scores

    def transposed_times(self, errors: np.ndarray) -> np.ndarray:
        totals = np.ones(len(errors), dtype=errors.dtype) @ errors
        return np.vstack([transposed_times(self.X, errors - totals / len(errors)), totals])

    def from_plain(self, coefficients: np.ndarray) -> np.ndarray:
        """The same linear function of this design, from coefficients for the uncentred one."""
        return np.vstack([coefficients[:-1], coefficients[-1] + self.means @ coefficients[:-1]])

    def to_plain(self, coefficients: np.ndarray) -> np.ndarray:
        return np.vstack([coefficients[:-1], coefficients[-1] - self.means @ coefficients[:-1]])


def _sparse_product(X: Any, dense: np.ndarray, transposed: bool) -> np.ndarray:
    width, product = dense.shape[1], lane_zeros(X.shape[transposed], dense.shape[1])
    if transposed or width > LANES:
        _add_rows(X.indptr, X.indices, X.data, as_lanes(dense), product, transposed)
    else:
        _sum_narrow_rows(X.indptr, X.indices, X.data, as_lanes(dense), product, lane_zeros(4, 1))
    return np.ascontiguousarray(product[:, :width])


@kernel
def _add_rows(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    dense: np.ndarray,
    product: np.ndarray,
    transposed: bool,
) -> None:
    """Each stored value adds a multiple of one row of ``dense`` to one row of ``product``."""
    width = dense.shape[1]
    for row in range(len(starts) - 1):
        for entry in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
            target, source, value = np.intp(row), np.intp(columns[entry]), values[entry]
            if transposed:
                target, source = source, target
            for k in range(0, width, LANES):
                add_lanes(product, target * width + k, dense, source * width + k, value)


@kernel
def _sum_narrow_rows(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    dense: np.ndarray,
    product: np.ndarray,
    partial: np.ndarray,
) -> None:
    """Four partial sums take turns, so that no addition waits for the one before it."""
    for row in range(len(starts) - 1):
        for entry in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
            turn = np.intp(entry) & 3
            add_lanes(partial, turn * LANES, dense, columns[entry] * LANES, values[entry])
        for k in range(LANES):
            product[row, k] = partial[0, k] + partial[1, k] + partial[2, k] + partial[3, k]
            partial[0, k] = partial[1, k] = partial[2, k] = partial[3, k] = 0
