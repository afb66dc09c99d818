"""Stacking (Wolpert, 1992): a logistic regression on several models' held-out logits.

    logit P(y) = mean + b₀ + Σ_m b_m (z_m - the average of z_m),

where z_m are model m's logits and ``mean`` is their plain average, towards which a ridge penalty
draws the result. Several labels are fitted at once, each on its own.
"""

from collections.abc import Sequence

import numpy as np

from ilf._numerics.logistic import log_losses
from ilf._numerics.newton import fit_logistic

#: A prior standard deviation of 0.5 around equal weights. Tuned on the benchmark sets.
_PRECISION = 4.0
_INTERCEPT_PRECISION = 0.1
#: A model that is surer than this counts as no surer.
_LARGEST_LOGIT = 15


def stack_logits(
    models: Sequence[np.ndarray], rows: np.ndarray | slice, Y: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """One calibrated logit for each label and row, from each model's (labels, rows).

    It is learned from ``rows``, whose labels and weights are ``Y`` and ``weights``.
    """
    n_labels, n_rows = models[0].shape
    columns = np.ones((n_labels, 1 + len(models), n_rows), dtype=np.float32)
    for m, logits in enumerate(models, 1):
        logits.clip(-_LARGEST_LOGIT, _LARGEST_LOGIT, out=columns[:, m])
    mean = columns[:, 1:].mean(axis=1)
    shares = weights / (weights.sum(axis=1, keepdims=True) + np.float32(1e-9))
    columns[:, 1:] -= _in_rows(columns[:, 1:], rows) @ shares[:, :, None]
    precision = np.array([_INTERCEPT_PRECISION] + [_PRECISION] * len(models))
    fit = fit_logistic(_in_rows(columns, rows), Y, precision, _in_rows(mean, rows), None, weights)
    return np.asarray(mean + (fit.coefficients.astype(np.float32)[:, None] @ columns)[:, 0])


def label_losses(logits: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each label's Σ weight · log-loss, from arrays of shape (labels, rows)."""
    return np.asarray((weights * log_losses(logits, Y)).sum(axis=1), dtype=np.float64)


def gains_from(
    extra: np.ndarray, logits: np.ndarray, Y: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The log-likelihood that a second model adds for each label, less the 1/2 that chance adds."""
    without = stack_logits([logits], slice(None), Y, weights)
    with_it = stack_logits([logits, extra], slice(None), Y, weights)
    return label_losses(without, Y, weights) - label_losses(with_it, Y, weights) - 0.5


def _in_rows(array: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
    """Fancy indexing would lay the result out by row, which is slow to work on."""
    return array[..., rows] if isinstance(rows, slice) else array.take(rows, axis=-1)
