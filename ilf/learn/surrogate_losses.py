"""Each surrogate's loss on rows of scores, with its gradient. Kinks are rounded over a width."""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from ilf.consistency.phi import Exponential, Hinge, OwnPhi, Phi
from ilf.consistency.surrogates import (
    LabelSetMargin,
    PerLabel,
    Regularised,
    Surrogate,
    distance_of,
    phi_of,
    powers_of,
)
from ilf.data.chunks import row_chunks
from ilf.decision.losses import pair_penalties

Pair = tuple[np.ndarray, np.ndarray]
#: Derived: below this margin an exponential loss is far from any optimum, and near overflow.
_STEEPEST = -30.0


def has_kinks(surrogate: Surrogate) -> bool:
    """Whether ``width`` matters."""
    if isinstance(surrogate, LabelSetMargin | Regularised):
        return isinstance(surrogate, LabelSetMargin) or 1 in powers_of(surrogate)[1]
    return isinstance(phi_of(surrogate), Hinge)


def row_losses(
    surrogate: Surrogate, penalty: str, sets: Any, width: float, scores: np.ndarray, Y: np.ndarray
) -> Pair:
    """The loss of each row and its gradient in the scores. ``sets`` are the margin's columns."""
    if isinstance(surrogate, LabelSetMargin):
        return _margin(surrogate, sets, width, scores, Y)
    a = pair_penalties(penalty, Y.shape[1])[Y.sum(axis=1)]
    if isinstance(surrogate, Regularised):
        return _regularised(surrogate, a, width, scores, Y)
    phi = partial(_phi, phi_of(surrogate), width)
    if isinstance(surrogate, PerLabel):
        signs = 2.0 * Y - 1
        values, slopes = phi(signs * scores)
        return a * values.sum(axis=1), a[:, None] * signs * slopes
    return _pairs(phi, a, scores, Y)


def _phi(phi: Phi, width: float, t: np.ndarray) -> Pair:
    if isinstance(phi, Hinge):
        excess = (phi.margin - t) / width
        return width * np.logaddexp(0, excess), -expit(excess)
    # A line search may overshoot. Going on along the tangent keeps exp() finite.
    held = np.maximum(t, _STEEPEST) if isinstance(phi, Exponential | OwnPhi) else t
    slopes = phi.slope(held)
    return phi(held) + slopes * (t - held), slopes


def _pairs(phi: Any, a: np.ndarray, scores: np.ndarray, Y: np.ndarray) -> Pair:
    """Each label that is on meets the row's labels that are off, so few labels on is cheap."""
    losses = np.zeros(len(Y))
    gradient = np.zeros_like(scores)
    all_rows, all_on = np.nonzero(Y)
    for chunk in row_chunks(len(all_on), 4 * Y.shape[1]):
        rows = all_rows[chunk]
        on = all_on[chunk]
        values, slopes = phi(scores[rows, on, None] - scores[rows])
        charged = a[rows, None] * (1 - Y[rows])
        slopes = slopes * charged
        np.add.at(losses, rows, (values * charged).sum(axis=1))
        np.subtract.at(gradient, rows, slopes)
        gradient[rows, on] += slopes.sum(axis=1)
    return losses, gradient


def _regularised(
    surrogate: Regularised, a: np.ndarray, width: float, scores: np.ndarray, Y: np.ndarray
) -> Pair:
    power, penalties = powers_of(surrogate)
    losses, gradient = _pairs(lambda t: (-(t**power), -power * t ** (power - 1)), a, scores, Y)
    for k in penalties:
        squares = scores**2 + (width**2 if k == 1 else 0)
        losses += surrogate.tau * (squares ** (k / 2)).sum(axis=1)
        gradient += surrogate.tau * k * scores * squares ** (k / 2 - 1)
    return losses, gradient


def _margin(
    surrogate: LabelSetMargin, sets: np.ndarray, width: float, scores: np.ndarray, Y: np.ndarray
) -> Pair:
    differing = Y.sum(axis=1, keepdims=True) + (1 - 2.0 * Y) @ sets.T
    raised = scores + distance_of(surrogate, differing)
    top = raised.max(axis=1, keepdims=True)
    shares = np.exp((raised - top) / width)
    totals = shares.sum(axis=1, keepdims=True)
    is_true = differing == 0
    return (top + width * np.log(totals))[:, 0] - scores[is_true], shares / totals - is_true
