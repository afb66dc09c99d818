"""Blend several models' held-out logits into one calibrated logit."""

from collections.abc import Sequence

import numpy as np

from ilf._numerics.logistic import fit_newton, log_losses

_PRECISION = 4.0


def blend(experts: Sequence[np.ndarray], y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A logistic regression on the experts, fitted on ``rows`` and drawn towards their mean."""
    columns = np.stack([np.ones_like(experts[0]), *experts]).clip(-15, 15)
    mean = columns[1:].mean(axis=0)
    columns[1:] -= columns[1:, rows].mean(axis=1, keepdims=True)
    precision = np.array([0.1] + [_PRECISION] * len(experts))
    weights = fit_newton(columns.take(rows, axis=1), y[rows], precision, mean[rows])[0]
    return mean + weights.astype(np.float32) @ columns


def gain_from(extra: np.ndarray, experts: Sequence[np.ndarray], y: np.ndarray) -> float:
    """The log-likelihood that one more expert adds to the blend, less what chance would add."""
    rows = np.arange(len(y))
    without, with_it = blend(experts, y, rows), blend([*experts, extra], y, rows)
    return float((log_losses(without, y) - log_losses(with_it, y)).sum()) - 0.5
