"""Turn several base models' scores of each label into its calibrated marginal.

    logit P(label j is on) = a_j + Σ_k w_jk score_jk

One logistic regression on all cells gives a common w, and each label's a from its rate. Each
label's own regression is then drawn towards those, so that a rare label borrows from the others.
"""

from typing import NamedTuple

import numpy as np

from ilf._numerics.logistic import base_logits, sigmoid
from ilf._numerics.newton import fit_logistic
from ilf.data.indicators import column_labels, indicators, normalised
from ilf.data.sample import Sample

# The ridges' precisions, tuned on the ten benchmark sets.
_SHARED_INTERCEPT_PRECISION = 0.1
_SHARED_SLOPE_PRECISION = 1.0
_OWN_INTERCEPT_PRECISION = 4.0
_OWN_SLOPE_PRECISION = 200.0

# Bounds on the time of the shared regression.
_MOST_SHARED_CELLS = 300_000
_FEWEST_SHARED_ROWS = 50


class _SharedFit(NamedTuple):
    """For centred scores: an intercept for each column, and a slope for each score."""

    intercepts: np.ndarray
    slopes: np.ndarray


def fit_calibration(scores: np.ndarray, sample: Sample) -> np.ndarray:
    """From held-out scores, (scores, rows, columns), to each column's intercept and slopes.

    Only observed cells count.
    """
    assert sample.weights is not None
    n_scores, n_rows, n_columns = scores.shape
    Y = indicators(sample.labels, sample.n_values)
    weights = np.broadcast_to(sample.weights[:, None], Y.shape)
    if sample.observed is not None:
        weights = weights * sample.observed[:, column_labels(sample.n_values)]
    means = scores.mean(axis=1)
    shared = _fit_shared(scores, Y, weights)

    precision = np.array([_OWN_INTERCEPT_PRECISION] + [_OWN_SLOPE_PRECISION] * n_scores)
    calibration = np.empty((n_columns, 1 + n_scores), dtype=np.float32)
    by_column = np.ascontiguousarray(scores.transpose(2, 0, 1))
    for j in range(n_columns):
        centred = by_column[j] - means[:, [j]]
        regressors = np.vstack([np.ones(n_rows, np.float32), centred])
        offset = (shared.intercepts[j] + shared.slopes @ centred).astype(np.float32)
        own = fit_logistic(regressors, Y[:, j], precision, offset, weights=weights[:, j])
        change = own.coefficients
        slopes = shared.slopes + change[1:]
        calibration[j, 0] = shared.intercepts[j] + change[0] - slopes @ means[:, j]
        calibration[j, 1:] = slopes
    return calibration


def _fit_shared(scores: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> _SharedFit:
    """One regression on all cells, around the scores' plain average.

    A label whose scores spread widely has its mean log-odds further out than that of its rate.
    """
    n_scores = len(scores)
    means = scores.mean(axis=1)
    rate_logits = base_logits(Y, weights)
    excess = means.mean(axis=0) - rate_logits

    some = slice(max(_MOST_SHARED_CELLS // Y.shape[1], _FEWEST_SHARED_ROWS))
    centred = scores[:, some] - means[:, None]
    ones = np.ones(Y[some].shape, dtype=np.float32)
    regressors = np.concatenate([[ones, ones * excess], centred])
    precision = np.repeat([_SHARED_INTERCEPT_PRECISION, _SHARED_SLOPE_PRECISION], [2, n_scores])
    fitted = fit_logistic(
        regressors.reshape(len(regressors), -1),
        Y[some].ravel(),
        precision,
        (rate_logits + centred.mean(axis=0)).ravel(),
        weights=weights[some].ravel(),
    ).coefficients
    return _SharedFit(
        intercepts=rate_logits + fitted[0] + fitted[1] * excess, slopes=1 / n_scores + fitted[2:]
    )


def calibrated(
    scores: np.ndarray,
    calibration: np.ndarray,
    n_values: np.ndarray,
    floors: np.ndarray | float = 0.0,
) -> np.ndarray:
    """The marginals, (rows, columns), none of them nearer than ``floors`` to 0 or 1."""
    slopes = calibration[:, 1:]
    logits = calibration[:, 0] + np.einsum("krj,jk->rj", scores, slopes, dtype=np.float64)
    return normalised(sigmoid(logits).clip(floors, 1 - floors), n_values)
