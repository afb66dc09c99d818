"""A softmax over label sets in which a set scores the sum of its labels' linear scores.

    p(s | x) ∝ exp(bias_s + Σ_{j in s} β_j · x)

Each set has only a bias of its own, so a rare set borrows strength from all that share its labels.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ilf._numerics.lanes import LANES
from ilf._numerics.lbfgs import minimise
from ilf._numerics.products import Centred, times, transposed_times
from ilf._utils.jit import fast_kernel
from ilf.data.design import compact
from ilf.data.features import Matrix

#: How firmly a set's bias is held to its log count. Tuned on the ten benchmark sets.
_BIAS_PRECISION = 0.3
_CHUNK_CELLS = 2**17
#: A set's log-odds against the true one stays within this, so that single precision holds it.
_LIMIT = np.float32(60)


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
    rates = members.T @ counts / counts.sum()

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
    design = Centred(X)
    step = max(64, _CHUNK_CELLS // n_sets // 16 * 16)

    labels, ones = members[codes].toarray(), np.ones(n_sets, dtype=np.float32)
    weighted_labels = labels * weights[:, None]

    def objective(flat: np.ndarray) -> tuple[np.float64, np.ndarray]:
        model, distance = unpacked(flat), flat - centre
        gradient = precision * distance
        loss, own = float(gradient @ distance) / 2, unpacked(gradient)
        scores = design.times(model.coefficients)
        truth = np.einsum("rj,rj->r", scores, labels) + model.biases[codes]
        for first in range(0, n_rows, step):
            rows = slice(first, first + step)
            odds = times(table, scores[rows].T)
            _to_odds(odds, model.biases, truth[rows])
            totals = ones @ odds
            loss += float(weights[rows] @ np.log(totals))
            shares = weights[rows] / totals
            own.biases[:] += odds @ shares
            scores[rows] = (transposed_times(table, odds) * shares).T
        scores -= weighted_labels
        own.biases[:] -= counts
        own.coefficients[:] += design.transposed_times(scores)
        return np.float64(loss), gradient

    spread = counts.sum() * rates * (1 - rates)
    curvature = packed(np.outer(design.mean_squares[:-1], spread), spread, counts) + precision
    begin = centre
    if start is not None:
        begin = np.append(design.from_plain(start.coefficients), start.biases)
    fitted = unpacked(minimise(objective, begin, curvature, 0.05 + 2e-4 * n_rows, most_steps))
    return SetSoftmax(design.to_plain(fitted.coefficients), fitted.biases)


@fast_kernel
def _to_odds(scores: np.ndarray, biases: np.ndarray, truth: np.ndarray) -> None:
    """Overwrite the scores, (sets, rows), with each set's odds against the row's true one.

    exp(z) is taken as exp(z / 256)²⁵⁶, by Taylor's series. Within ±15 that is right to four
    digits, which is enough for fitting, and it takes under half the time of numpy's.
    """
    for k in range(scores.shape[0]):
        for row in range(scores.shape[1]):
            z = scores[k, row] + biases[k] - truth[row]
            z = z if z < _LIMIT else _LIMIT
            z = z if z > -_LIMIT else -_LIMIT
            odds = one = np.float32(1)
            for order in range(4, 0, -1):
                odds = one + odds * z * np.float32(1 / 256 / order)
            for _ in range(8):
                odds *= odds
            scores[k, row] = odds
