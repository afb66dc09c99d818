"""A design matrix times a dense one, in single precision."""

from typing import Any

import numpy as np
from scipy import sparse


def times(X: Any, W: np.ndarray) -> np.ndarray:
    """X @ W, for X dense or sparse."""
    return np.asarray(X @ _in_precision_of(X, W))


def transposed_times(X: Any, R: np.ndarray) -> np.ndarray:
    """X.T @ R, for X dense or CSR."""
    return np.asarray(X.T @ _in_precision_of(X, R))


def mean_squares(X: Any) -> np.ndarray:
    """Each column's mean square."""
    if sparse.issparse(X):
        return (np.bincount(X.indices, X.data**2, X.shape[1]) / X.shape[0]).astype(np.float32)
    return np.einsum("rc,rc->c", X, X) / np.float32(len(X))


def squared_lengths(X: Any) -> np.ndarray:
    """Each row's sum of squares, for X dense or CSR."""
    if sparse.issparse(X):
        row_of_entry = np.arange(X.shape[0]).repeat(np.diff(X.indptr))
        return np.bincount(row_of_entry, X.data**2, X.shape[0]).astype(np.float32)
    return np.einsum("rc,rc->r", X, X)


def column_moments(X: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and variance."""
    means = np.ones(X.shape[0], dtype=np.float32) @ X / np.float32(X.shape[0])
    return means, np.maximum(mean_squares(X) - means**2, 0)


class Centred:
    """A design less its column means, and then a column of ones. A sparse one stays sparse.

    Uncentred columns all move with the intercept, which costs a gradient method many steps.
    """

    def __init__(self, X: Any) -> None:
        self.X = X
        self._transposed = X.T
        (self.means, variances) = column_moments(X)
        self.mean_squares = np.append(variances, 1)

    def times(self, coefficients: np.ndarray) -> np.ndarray:
        scores = times(self.X, coefficients[:-1])
        scores += coefficients[-1] - self.means @ coefficients[:-1]
        return scores

    def transposed_times(self, errors: np.ndarray) -> np.ndarray:
        totals = np.ones(len(errors), dtype=errors.dtype) @ errors
        return np.vstack([times(self._transposed, errors - totals / len(errors)), totals])

    def from_plain(self, coefficients: np.ndarray) -> np.ndarray:
        """The same linear function of this design, from coefficients for the uncentred one."""
        return np.vstack([coefficients[:-1], coefficients[-1] + self.means @ coefficients[:-1]])

    def to_plain(self, coefficients: np.ndarray) -> np.ndarray:
        return np.vstack([coefficients[:-1], coefficients[-1] - self.means @ coefficients[:-1]])


def _in_precision_of(X: Any, dense: np.ndarray) -> np.ndarray:
    """SciPy would convert all of a sparse design to double precision, at every product."""
    return dense.astype(np.float32, copy=False) if sparse.issparse(X) else dense
