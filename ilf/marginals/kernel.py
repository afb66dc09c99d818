"""Kernel ridge regression on every column: the model for weak curved effects of many features.

With the Gaussian kernel k(x, z) = exp(-2 ‖x - z‖² / mean ‖x - z‖²) and some rows z as landmarks, it
minimises Σ_i (y_i - ȳ - Σ_z a_z k(x_i, z))² + λ a' K_zz a, for all labels at once.

References
----------
Williams and Seeger (2001). Using the Nyström method to speed up kernel machines. NIPS 13.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from ilf._numerics.logistic import base_logits, sigmoid
from ilf._numerics.products import column_moments, squared_lengths
from ilf.data.chunks import row_chunks
from ilf.data.design import as_dense
from ilf.data.features import Matrix
from ilf.marginals.training import Training

# Tuned on real features with drawn labels.
_SHARPNESS = 2.0
_PENALTY = 0.4
#: These bound the time and the memory.
_MOST_LANDMARKS = 700
_MOST_ROWS = 10_000
#: A pivoted Cholesky factorisation drops the landmarks of which the others leave less than this
#: share unexplained. With few columns that is most of them. Set for speed.
_LEAST_NOVELTY = 1e-4
#: A further ridge, relative to the Gram matrix's diagonal, that outweighs rounding.
_JITTER = 1e-4


class _Equations(NamedTuple):
    """The normal equations of some rows: K' K and K' (y - ȳ), for their kernel matrix K."""

    gram: np.ndarray
    moments: np.ndarray


def kernel_logits(labels: list[int], training: Training) -> np.ndarray:
    """Some labels' paired logits. A fold's equations are those of all rows, less its own rows'."""
    model = _KernelRidge(labels, training)
    folds = training.folds[:-1]
    held_out = [model.equations(fold.validation) for fold in folds]
    gram = sum(part.gram for part in held_out)
    moments = sum(part.moments for part in held_out)
    parts = [
        model.logits(fold.predict, _Equations(gram - own.gram, moments - own.moments))
        for fold, own in zip(folds, held_out, strict=True)
    ]
    quarter = model.logits(training.quarter.predict, model.equations(training.quarter.train))
    return training.gather([*parts, quarter])


class _KernelRidge:
    """What the folds share: K, y - ȳ and the penalty. A missing label counts as its mean."""

    def __init__(self, labels: list[int], training: Training) -> None:
        self._X = training.X
        shuffled = np.random.default_rng([training.seed, 4]).permutation(training.rows)
        self._rows = np.sort(shuffled[:_MOST_ROWS])
        landmarks = self._X[shuffled[:_MOST_LANDMARKS]]
        _, variances = column_moments(landmarks)
        self._scale = np.float32(_SHARPNESS / (2 * variances.sum() + 1e-9))
        among = self._kernel(landmarks, landmarks)
        _, pivots, rank, _ = linalg.lapack.spstrf(among, tol=_LEAST_NOVELTY, lower=True)
        kept = pivots[:rank] - 1
        self._landmarks = landmarks[kept]
        self._basis = self._kernel(self._X[self._rows], self._landmarks)
        self._penalty = _PENALTY * among[kept][:, kept]
        mean_diagonal = squared_lengths(self._basis).sum() / len(self._penalty)
        self._penalty[np.diag_indices(len(self._penalty))] += _JITTER * mean_diagonal

        Y, weights = training.cells(labels, self._rows)
        self._base = base_logits(Y.T, weights.T)
        weights /= weights.mean(axis=1, keepdims=True) + 1e-9
        self._targets = np.ascontiguousarray((Y.T - sigmoid(self._base)) * weights.T)

    def equations(self, rows: np.ndarray) -> _Equations:
        is_used = np.isin(self._rows, rows)
        basis = self._basis[is_used]
        return _Equations(basis.T @ basis, basis.T @ self._targets[is_used])

    def logits(self, rows: np.ndarray, equations: _Equations) -> np.ndarray:
        """What the solution of some equations predicts, (rows, labels)."""
        # Not by Cholesky's method: rounding in single precision can make the system indefinite.
        system = linalg.lu_factor((equations.gram + self._penalty).T, overwrite_a=True)
        coefficients = linalg.lu_solve(system, equations.moments)
        # Stacking refits the slope. This one is the logit's at a rate of 1/2, and milder beyond.
        rates = sigmoid(self._base)
        coefficients *= 2 / np.sqrt(rates * (1 - rates))
        logits = np.empty((len(rows), len(rates)), dtype=np.float32)
        for some in row_chunks(len(rows), _MOST_LANDMARKS):
            logits[some] = self._base + self._basis_of(rows[some]) @ coefficients
        return logits

    def _basis_of(self, rows: np.ndarray) -> np.ndarray:
        if len(self._rows) == self._X.shape[0]:
            return self._basis[rows]
        return self._kernel(self._X[rows], self._landmarks)

    def _kernel(self, X: Matrix, landmarks: Matrix) -> np.ndarray:
        exponents = as_dense(X @ (2 * self._scale * landmarks).T)
        exponents -= self._scale * squared_lengths(X)[:, None]
        exponents -= self._scale * squared_lengths(landmarks)
        return np.asarray(np.exp(exponents.clip(-30, 0, out=exponents), out=exponents))
