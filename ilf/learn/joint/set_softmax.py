"""A softmax over label sets in which a set scores the sum of its labels' linear scores.

    p(s | x) ∝ exp(bias_s + Σ_{j in s} β_j · x)

Each set has only a bias of its own, so a rare set borrows strength from all that share its labels.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ilf._numerics.lanes import LANES
from ilf._numerics.lbfgs import minimise
from ilf._numerics.products import mean_squares, times, transposed_times
from ilf.data.design import compact
from ilf.data.features import Matrix

#: How firmly a set's bias is held to its log count. Tuned on the ten benchmark sets.
_BIAS_PRECISION = 0.3
_CHUNK_CELLS = 2**17


@dataclass(frozen=True, eq=False)
class SetSoftmax:
    """``coefficients`` is (columns + 1, labels), with intercepts last; ``biases`` is per set."""

    coefficients: np.ndarray
    biases: np.ndarray

    def label_scores(self, X: Matrix) -> np.ndarray:
        return times(X, self.coefficients[:-1]) + self.coefficients[-1]

    def set_scores(self, X: Matrix, members: sparse.csr_array) -> np.ndarray:
        """(sets, rows)."""
        return times(members, self.label_scores(X).T) + self.biases[:, None]


def set_members(sets: np.ndarray) -> sparse.csr_array:
    """Label sets as a matrix for `times`."""
    return compact(sparse.csr_array(sets, dtype=np.float32))


def own_score_penalty(n_labels: int) -> np.ndarray:
    """For features that are the labels' own log-odds: a label leans on its own, and little else."""
    return np.where(np.eye(n_labels), 1, 1000).astype(np.float32)


def fit_set_softmax(
    X: Matrix,
    codes: np.ndarray,
    members: sparse.csr_array,
    weights: np.ndarray,
    penalty: float | np.ndarray,
    start: SetSoftmax | None = None,
    most_steps: int = 40,
) -> SetSoftmax:
    """``codes`` has each row's set; ``penalty`` is one precision, or one per coefficient."""
    (n_rows, width), (n_sets, n_labels) = X.shape, members.shape
    counts = np.bincount(codes, weights, n_sets)
    shares = members.T @ counts / counts.sum()

    def packed(
        coefficients: np.ndarray | float, intercepts: np.ndarray | float, biases: np.ndarray | float
    ) -> np.ndarray:
        flat = np.empty((width + 1) * n_labels + n_sets, dtype=np.float32)
        model = unpacked(flat)
        model.coefficients[:-1], model.coefficients[-1] = coefficients, intercepts
        model.biases[:] = biases
        return flat

    def unpacked(flat: np.ndarray) -> SetSoftmax:
        return SetSoftmax(flat[:-n_sets].reshape(width + 1, n_labels), flat[-n_sets:])

    centre = packed(0, 0, np.log(counts + 1e-3))
    precision = packed(penalty, 0.01, _BIAS_PRECISION)
    table = members.toarray() if n_labels <= LANES else members  # BLAS is faster when narrow
    if sparse.issparse(X) and width <= LANES:
        X = X.toarray()
    step = max(64, _CHUNK_CELLS // n_sets // 16 * 16)

    def objective(flat: np.ndarray) -> tuple[np.float64, np.ndarray]:
        model, distance = unpacked(flat), flat - centre
        gradient = precision * distance
        loss, own = float(gradient @ distance) / 2, unpacked(gradient)
        scores = model.label_scores(X)
        for first in range(0, n_rows, step):
            rows = slice(first, first + step)
            errors = times(table, scores[rows].T)
            errors += model.biases[:, None]
            errors -= errors.max(axis=0)
            truth = codes[rows], np.arange(errors.shape[1])
            loss -= float(weights[rows] @ errors[truth])
            totals = np.exp(np.maximum(errors, -40, out=errors), out=errors).sum(axis=0)
            loss += float(weights[rows] @ np.log(totals))
            errors *= weights[rows] / totals
            errors[truth] -= weights[rows]
            own.biases[:] += errors.sum(axis=1)
            scores[rows] = transposed_times(table, errors).T
        own.coefficients[:-1] += transposed_times(X, scores)
        own.coefficients[-1] += scores.sum(axis=0)
        return np.float64(loss), gradient

    spread = counts.sum() * shares * (1 - shares)
    curvature = packed(np.outer(mean_squares(X), spread), spread, counts) + precision
    begin = centre
    if start is not None:
        begin = packed(start.coefficients[:-1], start.coefficients[-1], start.biases)
    return unpacked(minimise(objective, begin, curvature, 0.05 + 2e-4 * n_rows, most_steps))
