"""Twice the tail of S = Σ_i c_i (y_i - p_i), for independent y_i drawn as Bernoulli(p_i).

Where the p_i are small, S is far from normal: one coincidence of two rare events is many standard
deviations, and yet not unlikely. Both approximations here allow for that.
"""

import math

import numpy as np

from ilf._numerics.tails import normal_log_tail, skewed_deviance
from ilf._utils.jit import kernel

#: The search for the saddlepoint stops within a tenth of a standard deviation, or after these
#: steps.
_TOLERANCE = 0.1
_MOST_STEPS = 12
#: It keeps t · c below this, where the exponential is still far from overflowing.
_LARGEST_TILT = 40.0
#: Below this t · c, three terms of the cumulant function's series are as good as its exponential.
_SMALL_TILT = 0.1


def poisson_log_tails(totals: np.ndarray, variances: np.ndarray, thirds: np.ndarray) -> np.ndarray:
    """Log tails from two cumulants: S is taken for a scaled Poisson count (`skewed_deviance`)."""
    tails = np.empty(totals.shape)
    _fill_poisson_log_tails(tails.ravel(), totals.ravel(), variances.ravel(), thirds.ravel())
    return tails


@kernel
def _fill_poisson_log_tails(
    tails: np.ndarray, totals: np.ndarray, variances: np.ndarray, thirds: np.ndarray
) -> None:
    for k in range(len(tails)):
        tails[k] = normal_log_tail(math.sqrt(skewed_deviance(totals[k], variances[k], thirds[k])))


@kernel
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
    sign = math.copysign(1.0, total)
    target = abs(total)
    step = 0.0
    for row in range(len(c)):
        step = max(step, np.float64(abs(c[row])))

    # Newton's method for K'(t) = S, within a bracket.
    low = 0.0
    high = _LARGEST_TILT / step
    t = min(math.log1p(target * step / variance) / step, high / 2)
    exponent = 0.0
    curvature = 0.0
    for n_steps in range(1, _MOST_STEPS + 1):
        cumulant = 0.0
        slope = 0.0
        curvature = 0.0
        for row in range(len(p)):
            value = sign * c[row]
            chance = np.float64(p[row])
            if abs(t * value) < _SMALL_TILT:
                second = counts[row] * chance * (1 - chance) * value * value
                third = second * (1 - 2 * chance) * value * t
                cumulant += t * t * (second / 2 + third / 6)
                slope += t * (second + third / 2)
                curvature += second + third
            else:
                raised = chance * math.exp(t * value)
                tilted = raised / (1 - chance + raised)
                cumulant += counts[row] * (math.log(1 - chance + raised) - t * value * chance)
                slope += counts[row] * value * (tilted - chance)
                curvature += counts[row] * value * value * tilted * (1 - tilted)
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
