"""Rao's score test of further terms in a logistic model, and forward selection by it.

A candidate column c has the score U = Σ_i w_i c_i (y_i - p_i), with the variance
I = Σ_i w_i c_i² p_i (1 - p_i) once c is partialled on the model's own columns. Adding it would
gain a deviance of about U² / I. ilf asks the same of that gain corrected for skewness
(`skewed_deviance`), so that a rare label does not pick a term by one coincidence.

References
----------
Rao (1948), Large sample tests of statistical hypotheses concerning several parameters.
Goodnight (1979), A tutorial on the SWEEP operator.
"""

from typing import NamedTuple

import numpy as np

from ilf._numerics.tails import skewed_deviance
from ilf._utils.jit import fast_kernel, kernel

#: A ridge that keeps separable labels finite: a prior deviation of about 3 per coefficient.
PRECISION = 0.1
#: The share added to the information's diagonal, which outweighs rounding in single precision.
_ROUNDING = 1e-4


class ScoreSystem(NamedTuple):
    """The log-likelihood near a fitted model, along its own columns and then the candidates'.

    Attributes
    ----------
    information : (columns, columns), with the ridge on its diagonal.
    scores : each column's U.
    skews : each score's third cumulant over its variance.
    """

    information: np.ndarray
    scores: np.ndarray
    skews: np.ndarray


def score_system(
    columns: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    weights: np.ndarray,
    precision: np.ndarray | float = PRECISION,
) -> ScoreSystem:
    """The system of ``columns``, (columns, rows), which begin with ones and are overwritten."""
    variances = weights * p * (1 - p)
    scores = np.empty(len(columns))
    skews = np.empty(len(columns))
    _score_and_scale(
        columns,
        weights * (y - p),
        p,
        variances,
        np.sqrt(variances),
        variances.sum() + 1e-9,
        scores,
        skews,
    )
    information = (columns @ columns.T).astype(np.float64)
    information[np.diag_indices(len(columns))] += precision + _ROUNDING * information.diagonal()
    return ScoreSystem(information, scores, skews)


def select_forward(system: ScoreSystem, entry_gains: np.ndarray, most: int) -> list[int]:
    """The candidates to add, best first and each given those before. The system is overwritten.

    The candidates are its last columns, and each must gain its own deviance in ``entry_gains``.
    """
    added = np.empty(max(most, 0), dtype=np.int64)
    pivot_row = np.empty_like(system.scores)
    n_added = _sweep(system.information, system.scores, system.skews, entry_gains, added, pivot_row)
    return list(added[:n_added].tolist())


@fast_kernel
def _score_and_scale(
    columns: np.ndarray,
    residuals: np.ndarray,
    p: np.ndarray,
    variances: np.ndarray,
    deviations: np.ndarray,
    total_variance: float,
    scores: np.ndarray,
    skews: np.ndarray,
) -> None:
    """Fill in the scores and skews, and multiply the columns by the rows' standard deviations."""
    one = np.float32(1)
    two = np.float32(2)
    for k in range(len(columns)):
        score = first = second = third = np.float32(0)
        for row in range(len(p)):
            score += columns[k, row] * residuals[row]
            first += columns[k, row] * variances[row]
        mean = np.float32(first / total_variance)
        for row in range(len(p)):
            centred = columns[k, row] - mean
            second += variances[row] * centred * centred
            third += variances[row] * centred * centred * centred * (one - two * p[row])
            columns[k, row] *= deviations[row]
        scores[k] = score
        skews[k] = third / (second + 1e-9)


@kernel
def _sweep(
    information: np.ndarray,
    scores: np.ndarray,
    skews: np.ndarray,
    entry_gains: np.ndarray,
    added: np.ndarray,
    pivot_row: np.ndarray,
) -> int:
    """Partial out the model's columns, then the best candidate for as long as one gains enough."""
    n_present = len(scores) - len(entry_gains)
    for step in range(n_present + len(added)):
        pivot = step
        if step >= n_present:
            best_excess = 0.0
            for k in range(n_present, len(scores)):
                variance = information[k, k]
                plain_gain = scores[k] * scores[k] / (variance + 1e-12)
                gain = skewed_deviance(scores[k], variance, skews[k] * variance)
                to_beat = best_excess + entry_gains[k - n_present]
                if gain > to_beat and plain_gain > to_beat:
                    pivot = k
                    best_excess = gain - entry_gains[k - n_present]
            if best_excess == 0:
                return step - n_present
            added[step - n_present] = pivot - n_present
        pivot_score = scores[pivot]
        for i in range(len(scores)):
            pivot_row[i] = information[pivot, i]
        for i in range(len(scores)):
            slope = pivot_row[i] / pivot_row[pivot]
            scores[i] -= slope * pivot_score
            for j in range(len(scores)):
                information[i, j] -= slope * pivot_row[j]
    return len(added)
