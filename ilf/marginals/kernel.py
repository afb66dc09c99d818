"""Kernel ridge regression on every column: the model for weak curved effects of many features.

With the Gaussian kernel k(x, z) = exp(-2 ‖x - z‖² / mean ‖x - z‖²) and some rows z as landmarks, it
minimises Σ_i (y_i - ȳ - Σ_z a_z k(x_i, z))² + λ a' K_zz a, for all labels at once.

References
----------
Williams and Seeger (2001). Using the Nyström method to speed up kernel machines. NIPS 13.
"""

import numpy as np
from scipy import linalg, sparse

from ilf._numerics.logistic import base_logits, sigmoid
from ilf._numerics.products import column_moments
from ilf.data.chunks import row_chunks
from ilf.data.design import as_dense
from ilf.data.features import Matrix
from ilf.data.folds import Fold
from ilf.marginals.training import Training

# Tuned on real features with drawn labels.
_SHARPNESS = 2.0
_PENALTY = 0.4
#: These bound the time and the memory.
_MOST_LANDMARKS = 700
_MOST_ROWS = 10_000
#: A further ridge, relative to the Gram matrix's diagonal, for landmarks that are nearly equal.
_JITTER = 1e-4


class KernelRidge:
    """Some labels' regressions. A missing label counts as its mean."""

    def __init__(self, labels: list[int], training: Training) -> None:
        self._X = training.X
        rng = np.random.default_rng([training.seed, 4])
        shuffled = rng.permutation(training.rows)
        self._rows = np.sort(shuffled[:_MOST_ROWS])
        landmarks = self._X[shuffled[:_MOST_LANDMARKS]]
        self._landmarks = landmarks.T
        self._landmark_squares = _squared_lengths(landmarks)
        _, variances = column_moments(landmarks)
        self._scale = _SHARPNESS / (2 * variances.sum() + 1e-9)
        self._penalty = _PENALTY * self._kernel(shuffled[:_MOST_LANDMARKS])

        weights = training.weights(self._rows, labels)
        Y = training.labels[:, labels][self._rows]
        self._base = base_logits(Y, weights)
        self._rates = sigmoid(self._base)
        self._targets = Y - self._rates
        if weights is not None:
            self._targets *= weights / weights.mean(axis=0)
        self._basis = self._kernel(self._rows)
        self._gram = _gram(self._basis)

    def logits(self, fold: Fold) -> np.ndarray:
        """The logits of the rows that a fold predicts, (rows, labels)."""
        rows = fold.predict
        is_used = np.isin(self._rows, fold.train)
        if is_used.mean() > 0.5:
            gram = self._gram - _gram(self._basis[~is_used])
        else:
            gram = _gram(self._basis[is_used])
        system = gram + self._penalty
        system[np.diag_indices(len(system))] += _JITTER * self._gram.diagonal().mean()
        moments = self._basis.T @ (self._targets * is_used[:, None])
        coefficients = linalg.cho_solve(linalg.cho_factor(system), moments)
        coefficients = coefficients.astype(np.float32)
        chunks = row_chunks(len(rows), _MOST_LANDMARKS)
        fitted = np.vstack([self._basis_of(rows[some]) @ coefficients for some in chunks])
        # Stacking refits the slope. This one is the logit's at a rate of 1/2, and milder beyond.
        return np.asarray(self._base + 2 * fitted / np.sqrt(self._rates * (1 - self._rates)))

    def _basis_of(self, rows: np.ndarray) -> np.ndarray:
        has_all_rows = len(self._rows) == self._X.shape[0]
        return self._basis[rows] if has_all_rows else self._kernel(rows)

    def _kernel(self, rows: np.ndarray) -> np.ndarray:
        X = self._X[rows]
        products = as_dense(X @ self._landmarks)
        distances = _squared_lengths(X)[:, None] + self._landmark_squares - 2 * products
        return np.asarray(np.exp(-np.float32(self._scale) * distances.clip(0, 30 / self._scale)))


def _squared_lengths(X: Matrix) -> np.ndarray:
    return np.asarray((X.power(2) if sparse.issparse(X) else X**2).sum(axis=1))


def _gram(basis: np.ndarray) -> np.ndarray:
    """In double precision, since rounding must not make it indefinite."""
    precise = basis.astype(np.float64)
    return np.asarray(precise.T @ precise)
