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
from ilf._utils.parallel import Workers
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
#: A pivoted Cholesky factorisation drops the landmarks of which the others leave less than this
#: share unexplained. With few columns that is most of them. Set for speed.
_LEAST_NOVELTY = 1e-4
#: A further ridge, relative to the Gram matrix's diagonal, that outweighs rounding.
_JITTER = 1e-4


class _Equations(NamedTuple):
    """The normal equations of some rows: K' K and K' (y - ȳ), for their kernel matrix K."""

    gram: np.ndarray
    moments: np.ndarray


class _FoldFit(NamedTuple):
    fold: Fold
    equations: _Equations


def kernel_logits(labels: list[int], training: Training, workers: Workers) -> np.ndarray:
    """Some labels' paired logits. A fold's equations are those of all rows, less its own rows'."""
    model = _KernelRidge(labels, training)
    row_sets = [*(fold.validation for fold in training.folds[:-1]), training.quarter.train]
    *held_out, quarter = workers.map("Fitting kernels", _equations, row_sets, model)
    gram = sum(part.gram for part in held_out)
    moments = sum(part.moments for part in held_out)
    equations = [_Equations(gram - part.gram, moments - part.moments) for part in held_out]
    fits = list(map(_FoldFit, training.folds, [*equations, quarter]))
    return training.gather(workers.map("Fitting kernels", _logits, fits, model))


class _KernelRidge:
    """What the folds share: the ``basis`` K and the ``targets`` y - ȳ of the ``rows`` to learn.

    A missing label counts as its mean.
    """

    def __init__(self, labels: list[int], training: Training) -> None:
        self._X = training.X
        shuffled = np.random.default_rng([training.seed, 4]).permutation(training.rows)
        self.rows = np.sort(shuffled[:_MOST_ROWS])
        landmarks = self._X[shuffled[:_MOST_LANDMARKS]]
        _, variances = column_moments(landmarks)
        self._scale = np.float32(_SHARPNESS / (2 * variances.sum() + 1e-9))
        among = self._kernel(landmarks, landmarks)
        _, pivots, rank, _ = linalg.lapack.spstrf(among, tol=_LEAST_NOVELTY, lower=True)
        kept = pivots[:rank] - 1
        self._landmarks = landmarks[kept]
        self.basis = self._kernel(self._X[self.rows], self._landmarks)
        self.penalty = _PENALTY * among[kept][:, kept]
        mean_diagonal = squared_lengths(self.basis).sum() / len(self.penalty)
        self.penalty[np.diag_indices(len(self.penalty))] += _JITTER * mean_diagonal

        weights = training.weights(self.rows, labels)
        Y = training.labels[:, labels][self.rows]
        self.base = base_logits(Y, weights)
        self.targets = np.ascontiguousarray(Y - sigmoid(self.base))
        if weights is not None:
            self.targets *= weights / weights.mean(axis=0)

    def basis_of(self, rows: np.ndarray) -> np.ndarray:
        if len(self.rows) == self._X.shape[0]:
            return self.basis[rows]
        return self._kernel(self._X[rows], self._landmarks)

    def _kernel(self, X: Matrix, landmarks: Matrix) -> np.ndarray:
        exponents = as_dense(X @ (2 * self._scale * landmarks).T)
        exponents -= self._scale * squared_lengths(X)[:, None]
        exponents -= self._scale * squared_lengths(landmarks)
        return np.asarray(np.exp(exponents.clip(-30, 0, out=exponents), out=exponents))


def _equations(rows: np.ndarray, model: _KernelRidge) -> _Equations:
    is_used = np.isin(model.rows, rows)
    basis = model.basis[is_used]
    return _Equations(basis.T @ basis, basis.T @ model.targets[is_used])


def _logits(fit: _FoldFit, model: _KernelRidge) -> np.ndarray:
    """The logits of the rows that a fold predicts, (rows, labels)."""
    # Not by Cholesky's method, since rounding in single precision can make the system indefinite.
    system = linalg.lu_factor((fit.equations.gram + model.penalty).T, overwrite_a=True)
    coefficients = linalg.lu_solve(system, fit.equations.moments)
    rows = fit.fold.predict
    chunks = row_chunks(len(rows), _MOST_LANDMARKS)
    fitted = np.vstack([model.basis_of(rows[some]) @ coefficients for some in chunks])
    # Stacking refits the slope. This one is the logit's at a rate of 1/2, and milder beyond.
    rates = sigmoid(model.base)
    return np.asarray(model.base + 2 / np.sqrt(rates * (1 - rates)) * fitted)
