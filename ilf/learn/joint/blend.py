"""Turn several experts' scores of each label into its calibrated marginal.

A label's log-odds is an intercept plus a weighted sum of its scores. One set of weights is fitted
to all labels, and each label's own are drawn towards those, so that a rare label borrows from
the others.
"""

import numpy as np

from ilf._numerics.logistic import base_logits, fit_newton, sigmoid
from ilf.data.indicators import column_labels, indicators, normalised
from ilf.data.sample import Sample

# Tuned on the benchmark sets.
_SHARED_PRECISION, _OWN_PRECISION, _INTERCEPT_PRECISION = 4.0, 100.0, 3.0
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

    some = slice(max(_MOST_SHARED_CELLS // Y.shape[1], 50))
    columns = (scores[:, some] - means[:, None]).reshape(n_scores, -1)
    offset = np.tile(rates, len(Y[some])) + columns.mean(axis=0)
    # A label whose scores spread widely has its rate's log-odds above its mean log-odds.
    levels = np.tile(means.mean(axis=0) - rates, len(Y[some]))
    columns = np.vstack([np.ones_like(offset), levels, columns])
    precision = np.array([0.1, 0.1] + [_SHARED_PRECISION] * n_scores)
    shared = fit_newton(columns, Y[some].ravel(), precision, offset, weights=weights[some].ravel())[
        0
    ]
    starts, slopes = rates + shared[0] + shared[1] * levels[: len(rates)], shared[2:] + 1 / n_scores

    precision = np.array([_INTERCEPT_PRECISION] + [_OWN_PRECISION] * n_scores)
    blends = np.empty((Y.shape[1], 1 + n_scores), dtype=np.float32)
    for j, start in enumerate(starts):
        columns = np.vstack([np.ones(len(Y), np.float32), scores[:, :, j] - means[:, [j]]])
        offset = (start + slopes @ columns[1:]).astype(np.float32)
        own = fit_newton(columns, Y[:, j].copy(), precision, offset, weights=weights[:, j].copy())[
            0
        ]
        blends[j] = start + own[0] - (slopes + own[1:]) @ means[:, j], *(slopes + own[1:])
    return blends


def blended(scores: np.ndarray, blends: np.ndarray, n_values: np.ndarray) -> np.ndarray:
    """The marginals, (rows, columns)."""
    logits = blends[:, 0] + np.einsum("erj,je->rj", scores, blends[:, 1:], dtype=np.float64)
    return normalised(sigmoid(logits), n_values)
