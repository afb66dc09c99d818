"""Twice the tail of S = Σ_i c_i (y_i - p_i), for independent y_i drawn as Bernoulli(p_i).

Where the p_i are small, S is far from normal: one coincidence of two rare events is many standard
deviations, and yet not unlikely. Both approximations here allow for that.
"""

import math

import numpy as np

from ilf._numerics.tails import normal_log_tails, skewed_deviances

#: The search for the saddlepoint stops within a tenth of a standard deviation, or after these
#: steps.
_TOLERANCE = 0.1
_MOST_STEPS = 12
#: It keeps t · c below this, where the exponential is still far from overflowing.
_LARGEST_TILT = 40.0


def poisson_log_tails(totals: np.ndarray, variances: np.ndarray, thirds: np.ndarray) -> np.ndarray:
    """Log tails from two cumulants: S is taken for a scaled Poisson count (`skewed_deviance`)."""
    return normal_log_tails(np.sqrt(skewed_deviances(totals, variances, thirds)))


def saddlepoint_log_tail(
    total: float, variance: float, p: np.ndarray, c: np.ndarray, counts: np.ndarray
) -> float:
    """The log tail by the saddlepoint approximation (Daniels, 1954), in its form for a lattice.

    Row i stands for ``counts[i]`` draws, so the cumulant function is

        K(t) = Σ_i counts_i [log(1 - p_i + p_i exp(t c_i)) - t c_i p_i].

    With t solving K'(t) = S, the two-sided tail is

        2 exp(K(t) - t S) / max(1, √(2π K''(t)) (1 - exp(-t h)) / h).

    Rare events put S near a lattice whose step h is the largest |c_i|. The numerator alone is
    Chernoff's bound, which the result never exceeds.
    """
    rows = np.flatnonzero(p * c != 0)
    if len(rows) < len(p):
        p, c, counts = p[rows], c[rows], counts[rows]
    c = c if total > 0 else -c
    target = abs(float(total))
    step = float(np.abs(c).max())
    weighted = counts * c

    # Newton's method for K'(t) = S, within a bracket.
    low = 0.0
    high = _LARGEST_TILT / step
    t = min(math.log1p(target * step / variance) / step, high / 2)
    exponent = 0.0
    curvature = 0.0
    for n_steps in range(1, _MOST_STEPS + 1):
        growth = np.exp(t * c)
        normaliser = 1 + p * (growth - 1)
        tilted = p * growth / normaliser
        cumulant = float(counts @ np.log(normaliser)) - t * float(weighted @ p)
        slope = float(weighted @ (tilted - p))
        curvature = float(weighted @ (c * tilted * (1 - p) / normaliser)) + 1e-30
        exponent = min(exponent, cumulant - t * target)
        if (target - slope) ** 2 < _TOLERANCE**2 * curvature or n_steps == _MOST_STEPS:
            break
        if slope < target:
            low = t
        else:
            high = t
        t += (target - slope) / curvature
        if not low < t < high:
            t = (low + high) / 2

    scale = -math.expm1(-t * step) / step * math.sqrt(2 * math.pi * curvature)
    return min(math.log(2) + exponent - math.log(max(scale, 1.0)), 0.0)
