"""Stacking (Wolpert, 1992): a logistic regression on several models' held-out logits."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ilf._numerics.logistic import newton_coefficients, summed_loss

#: A prior standard deviation of 0.5 around equal weights. Tuned on the benchmark sets.
_PRECISION = 4.0


def stack_weights(
    centred: np.ndarray, y: np.ndarray, mean: np.ndarray, first: float, weights: Any = None
) -> np.ndarray:
    """The b in logit P(y) = mean + b · centred, for a row of ones and each model's centred logits.

    ``mean`` is the models' plain average, towards which a ridge penalty draws the result. ``first``
    is the intercept's precision.
    """
    precision = np.array([first] + [_PRECISION] * (len(centred) - 1))
    return newton_coefficients(centred, y, precision, mean, weights)


def stack_logits(
    logits: Sequence[np.ndarray], y: np.ndarray, rows: np.ndarray, weights: Any = None
) -> np.ndarray:
    """One calibrated logit for every row, learned from ``rows``, which ``weights`` weighs."""
    columns = np.stack([np.ones_like(logits[0]), *logits]).clip(-15, 15)
    mean = columns[1:].mean(axis=0)
    if len(rows) == 0:
        return mean
    columns[1:] -= columns[1:, rows].mean(axis=1, keepdims=True)
    slopes = stack_weights(columns.take(rows, axis=1), y[rows], mean[rows], 0.1, weights)
    return mean + slopes.astype(np.float32) @ columns


def gain_from(
    extra: np.ndarray, logits: Sequence[np.ndarray], y: np.ndarray, weights: Any = None
) -> float:
    """The log-likelihood that one more model adds to the stack, less the 1/2 that chance adds."""
    rows = np.arange(len(y))
    without = stack_logits(logits, y, rows, weights)
    with_it = stack_logits([*logits, extra], y, rows, weights)
    return summed_loss(without, y, weights) - summed_loss(with_it, y, weights) - 0.5
