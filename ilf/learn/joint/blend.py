"""Turn several experts' scores of each label into its calibrated marginal.

A label's log-odds is an intercept plus a weighted sum of its scores. One set of weights is fitted
to all labels, and each label's own are drawn towards those, so that a rare label borrows from
the others.
"""

import numpy as np

from ilf._numerics.logistic import base_logits, newton_coefficients, sigmoid
from ilf.data.indicators import column_labels, indicators, normalised
from ilf.data.sample import Sample

# Tuned on the benchmark sets.
_SHARED_PRECISION, _OWN_PRECISION, _INTERCEPT_PRECISION = 1.0, 200.0, 4.0
_MOST_SHARED_CELLS = 300_000


def fit_blends(scores: np.ndarray, sample: Sample) -> np.ndarray:
    """From held-out scores, (scores, rows, columns), to each column's intercept and weights.

    Only observed cells count.
    """
    assert sample.weights is not None
    Y, n_scores = indicators(sample.labels, sample.n_values), len(scores)
    weights = np.broadcast_to(sample.weights[:, None], Y.shape)
    if sample.observed is not None:
        weights = weights * sample.observed[:, column_labels(sample.n_values)]
    means = scores.mean(axis=1)
    rates = base_logits(Y, weights)

    starts, slopes = _shared_blend(scores - means[:, None], Y, weights, rates, means.mean(axis=0))

    precision = np.array([_INTERCEPT_PRECISION] + [_OWN_PRECISION] * n_scores)
    blends = np.empty((Y.shape[1], 1 + n_scores), dtype=np.float32)
    for j, (start, slope) in enumerate(zip(starts, slopes, strict=True)):
        columns = np.vstack([np.ones(len(Y), np.float32), scores[:, :, j] - means[:, [j]]])
        offset = (start + slope @ columns[1:]).astype(np.float32)
        own = newton_coefficients(columns, Y[:, j].copy(), precision, offset, weights[:, j].copy())
        blends[j] = start + own[0] - (slope + own[1:]) @ means[:, j], *(slope + own[1:])
    return blends


def _shared_blend(
    centred: np.ndarray, Y: np.ndarray, weights: np.ndarray, rates: np.ndarray, means: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One fit to all cells. It gives each label an intercept and weights, by its rate alone.

    Some scores are on the scale of probabilities, and so need more weight the rarer a label is.
    A label whose scores spread widely has its mean log-odds further out than that of its rate.
    """
    n_scores, some = len(centred), slice(max(_MOST_SHARED_CELLS // Y.shape[1], 50))
    rarity = np.cosh(np.minimum(np.abs(rates), 4) / 2) - 1  # 1 / (2 sd) - 1, for a label's sd
    centred, ones = centred[:, some], np.ones(Y[some].shape, dtype=np.float32)
    columns = np.concatenate([[ones, ones * (means - rates)], centred, centred * rarity])
    columns, offset = columns.reshape(len(columns), -1), (rates + centred.mean(axis=0)).ravel()
    precision = np.array([0.1, 0.1] + [_SHARED_PRECISION] * (2 * n_scores))
    fitted = newton_coefficients(columns, Y[some].ravel(), precision, offset, weights[some].ravel())
    (shift, pull), common, by_rarity = np.split(fitted, [2, 2 + n_scores])
    slopes = 1 / n_scores + common + np.outer(rarity, by_rarity)
    return rates + shift + pull * (means - rates), slopes


def blended(
    scores: np.ndarray, blends: np.ndarray, n_values: np.ndarray, floors: np.ndarray | float = 0.0
) -> np.ndarray:
    """The marginals, (rows, columns), kept so far from 0 and 1."""
    logits = blends[:, 0] + np.einsum("erj,je->rj", scores, blends[:, 1:], dtype=np.float64)
    return normalised(sigmoid(logits).clip(floors, 1 - floors), n_values)
