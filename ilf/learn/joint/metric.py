"""The distance between rows that a kernel model uses, and the steps by which it is learned."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ilf._numerics.products import column_moments, squared_lengths, times, transposed_times
from ilf.data.design import as_dense
from ilf.data.features import Matrix
from ilf.learn.joint.base_learners import scale_columns, scale_rows

#: The least relevance of a column, where chance alone gives 1. Tuned on the ten benchmark sets.
_LEAST_RELEVANCE = 0.01

# For speed only: the density below which two sparse matrices are multiplied as they are, and the
# cells that stay in the cache.
_VERY_SPARSE = 0.015
_CHUNK_CELLS = 2**19


@dataclass(frozen=True, eq=False)
class Metric:
    """Weights for the columns; then a linear map of dense rows, or sparse rows to length 1."""

    weights: np.ndarray
    mixing: np.ndarray | None = None

    def apply(self, X: Matrix) -> Matrix:
        X = scale_columns(X, self.weights)
        if sparse.issparse(X):
            return scale_rows(X, 1 / np.sqrt(squared_lengths(X) + 1e-6))
        return X if self.mixing is None else X @ self.mixing

    def distances(self, A: Matrix, B: Matrix) -> np.ndarray:
        """Between rows that `apply` has mapped: (rows of A, rows of B)."""
        return euclidean_distances(A, B)


def relevance(X: Matrix, labels: np.ndarray) -> np.ndarray:
    """How much of the labels' variance each column explains beyond chance, relative to the mean."""
    centred = (labels - labels.mean(axis=0)).astype(np.float32)
    explained = (transposed_times(X, centred) ** 2).sum(axis=1)
    _, variances = column_moments(X)
    by_chance = len(labels) * variances * (labels.var(axis=0).sum() + 1e-9)
    excess = np.maximum(explained / (by_chance + 1e-9) - 1, _LEAST_RELEVANCE)
    return (excess / excess.mean()).astype(np.float32)


def mean_metric(metrics: list[Metric]) -> Metric:
    """Its squared distances are the mean of theirs, once they are on one scale."""
    maps = [metric.weights[:, None] * metric.mixing for metric in metrics]
    products = np.sum([linear @ linear.T / (linear**2).sum() for linear in maps], axis=0)
    return Metric(np.ones_like(metrics[0].weights), matrix_power(products, 0.5, floor=0))


def matrix_power(matrix: np.ndarray, power: float, floor: float) -> np.ndarray:
    """Of a symmetric matrix whose eigenvalues are scaled to a mean of 1 and raised by ``floor``."""
    values, vectors = np.linalg.eigh(matrix)
    raised = (np.maximum(values, 0) / (values.mean() + 1e-12) + floor) ** power
    return np.asarray((vectors * raised) @ vectors.T)


def euclidean_distances(A: Matrix, B: Matrix) -> np.ndarray:
    """√(|a|² + |b|² - 2 a·b)."""
    if not sparse.issparse(A):
        squares = (-2 * A) @ B.T if len(A) < len(B) else A @ (-2 * B).T
    elif A.nnz < _VERY_SPARSE * A.shape[0] * A.shape[1]:
        squares = -2 * (A @ B.T).toarray()
    else:
        step = max(16, _CHUNK_CELLS // A.shape[1])
        parts = [times(B, as_dense(A[k : k + step]).T).T for k in range(0, A.shape[0], step)]
        squares = -2 * np.ascontiguousarray(np.vstack(parts))
    # Saved models rely on this rounding, which shows where a row is near a landmark.
    squares += squared_lengths(A).astype(np.float32)[:, None]
    squares += squared_lengths(B)
    return np.sqrt(squares.clip(0, np.inf, out=squares), out=squares)
