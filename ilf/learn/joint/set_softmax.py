"""A softmax over label sets in which a set scores the sum of its labels' linear scores.

    p(s | x) ∝ exp(bias_s + Σ_{j in s} β_j · x)

Each set has only a bias of its own, so a rare set borrows strength from all that share its labels.
The fit maximises the likelihood, with a ridge on β and one that draws bias_s to log(count of s).
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ilf._numerics.lbfgs import minimise
from ilf._numerics.products import Centred, times
from ilf.data.design import compact
from ilf.data.features import Matrix

#: How firmly a set's bias is held to its log count. Tuned on the ten benchmark sets.
_BIAS_PRECISION = 0.3
#: Derived: the intercepts repeat what the biases say, and this only makes them unique.
_INTERCEPT_PRECISION = 0.01
#: Stands for the count of a set that these rows lack, so that its logarithm is finite.
ABSENT_COUNT = 1e-3
#: The fit stops when a step would gain less log-likelihood than this, plus so much a row. Tuned.
_TOLERANCE = 0.05
_TOLERANCE_PER_ROW = 2e-4
#: Derived: a set's log-odds against the true one stays within this, for single precision.
_MOST_LOG_ODDS = 60

# For speed only: the cells that stay in the cache, and the width up to which dense beats sparse.
_CHUNK_CELLS = 2**17
_NARROW = 16


@dataclass(frozen=True, eq=False)
class SetSoftmax:
    """``coefficients`` is (columns + 1, labels), with intercepts last; ``biases`` is per set."""

    coefficients: np.ndarray
    biases: np.ndarray

    def set_scores(self, X: Matrix, members: sparse.csr_array) -> np.ndarray:
        """(sets, rows)."""
        label_scores = times(X, self.coefficients[:-1]) + self.coefficients[-1]
        return times(members, label_scores.T) + self.biases[:, None]


def set_members(sets: np.ndarray) -> sparse.csr_array:
    """Label sets as a matrix for `times`."""
    return compact(sparse.csr_array(sets, dtype=np.float32))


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
    n_rows, width = X.shape
    n_sets, n_labels = members.shape
    counts = np.bincount(codes, weights, n_sets)

    # The optimiser works on one flat vector, of which a model is a view.
    def as_model(flat: np.ndarray) -> SetSoftmax:
        return SetSoftmax(flat[:-n_sets].reshape(width + 1, n_labels), flat[-n_sets:])

    def as_flat(
        slopes: np.ndarray | float, intercepts: np.ndarray | float, biases: np.ndarray | float
    ) -> np.ndarray:
        flat = np.empty((width + 1) * n_labels + n_sets, dtype=np.float32)
        model = as_model(flat)
        model.coefficients[:-1] = slopes
        model.coefficients[-1] = intercepts
        model.biases[:] = biases
        return flat

    prior_mean = as_flat(slopes=0, intercepts=0, biases=np.log(counts + ABSENT_COUNT))
    precision = as_flat(slopes=penalty, intercepts=_INTERCEPT_PRECISION, biases=_BIAS_PRECISION)
    table = members.toarray() if n_labels <= _NARROW else members
    by_label = table.T
    design = Centred(X.toarray() if sparse.issparse(X) and width <= _NARROW else X)
    chunk_rows = max(64, _CHUNK_CELLS // n_sets)
    labels = members[codes].toarray()
    weighted_labels = labels * weights[:, None]
    ones = np.ones(n_sets, dtype=np.float32)

    def objective(flat: np.ndarray) -> tuple[np.float64, np.ndarray]:
        model = as_model(flat)
        distance = flat - prior_mean
        flat_gradient = precision * distance
        gradient = as_model(flat_gradient)
        loss = float(flat_gradient @ distance) / 2
        label_scores = design.times(model.coefficients)
        true_scores = np.einsum("rj,rj->r", label_scores, labels) + model.biases[codes]
        residuals = np.empty_like(label_scores)
        for first in range(0, n_rows, chunk_rows):
            rows = slice(first, first + chunk_rows)
            # Each set's odds against the row's true set, (sets, rows).
            odds = times(table, label_scores[rows].T)
            odds += model.biases[:, None]
            odds -= true_scores[rows]
            np.exp(odds.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS, out=odds), out=odds)
            totals = ones @ odds
            loss += float(weights[rows] @ np.log(totals))
            scales = weights[rows] / totals
            gradient.biases[:] += odds @ scales
            residuals[rows] = (times(by_label, odds) * scales).T
        residuals -= weighted_labels
        gradient.biases[:] -= counts
        gradient.coefficients[:] += design.transposed_times(residuals)
        return np.float64(loss), flat_gradient

    rates = members.T @ counts / counts.sum()
    information = counts.sum() * rates * (1 - rates)
    curvature = precision + as_flat(
        slopes=np.outer(design.mean_squares[:-1], information),
        intercepts=information,
        biases=counts,
    )
    begin = prior_mean
    if start is not None:
        begin = np.append(design.from_plain(start.coefficients), start.biases)
    tolerance = _TOLERANCE + _TOLERANCE_PER_ROW * n_rows
    fitted = as_model(minimise(objective, begin, curvature, tolerance, most_steps))
    return SetSoftmax(design.to_plain(fitted.coefficients), fitted.biases)
