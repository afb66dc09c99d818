"""Logs of tail probabilities, accurate where the probabilities themselves underflow."""

import math

import numpy as np
from scipy.special import log_ndtr

from ilf._utils.jit import helper, kernel

#: At -1 a Poisson count would be 0, the least that it can be.
_LEAST_EXCESS = -0.99


@kernel
def chi2_log_tail(statistic: float, df: float) -> float:
    """log P(chi-square with ``df`` degrees of freedom >= statistic); 0 if df is 0.

    This is log Q(df / 2, statistic / 2), by its series below the mean and its continued
    fraction above.
    """
    a = df / 2
    x = statistic / 2
    if a <= 0 or x <= 0:
        return 0.0
    log_front = a * math.log(x) - x - math.lgamma(a)
    if x < a + 1:
        term = total = 1 / a
        step = a
        while term > total * 1e-16:
            step += 1
            term *= x / step
            total += term
        return math.log1p(-total * math.exp(log_front) * (1 - 1e-16))
    b = x + 1 - a
    c = 1e300
    d = 1 / b
    fraction = d
    for i in range(1, 100_000):
        numerator = -i * (i - a)
        b += 2
        d = 1 / (numerator * d + b)
        c = b + numerator / c
        fraction *= d * c
        if abs(d * c - 1) < 1e-15:
            break
    return log_front + math.log(fraction)


def chi2_log_tails(statistics: np.ndarray, df: np.ndarray | float) -> np.ndarray:
    """`chi2_log_tail` of each entry."""
    statistics, df = np.broadcast_arrays(statistics, df)
    tails = np.empty(statistics.shape)
    _fill_chi2_log_tails(tails.ravel(), statistics.astype(float).ravel(), df.astype(float).ravel())
    return tails


@kernel
def _fill_chi2_log_tails(tails: np.ndarray, statistics: np.ndarray, df: np.ndarray) -> None:
    for k in range(len(tails)):
        tails[k] = chi2_log_tail(statistics[k], df[k])


def normal_log_tails(z: np.ndarray) -> np.ndarray:
    """log P(|standard normal| >= |z|)."""
    return np.asarray(math.log(2) + log_ndtr(-np.abs(z)))


def skewed_deviances(totals: np.ndarray, variances: np.ndarray, thirds: np.ndarray) -> np.ndarray:
    """`skewed_deviance` of each entry."""
    deviances = np.empty(totals.shape)
    flat = (array.astype(float).ravel() for array in (totals, variances, thirds))
    _fill_skewed_deviances(deviances.ravel(), *flat)
    return deviances


@kernel
def _fill_skewed_deviances(
    deviances: np.ndarray, totals: np.ndarray, variances: np.ndarray, thirds: np.ndarray
) -> None:
    for k in range(len(deviances)):
        deviances[k] = skewed_deviance(totals[k], variances[k], thirds[k])


@helper
def skewed_deviance(total: float, variance: float, third: float) -> float:
    """The squared z-score of a centred sum with these second and third cumulants.

    The sum is taken for a scaled Poisson count, whose deviance is

        2 (total² / variance) ((1 + u) log(1 + u) - u) / u²,    u = total · third / variance².

    So one coincidence of two rare events is not mistaken for ten standard deviations.
    """
    if variance <= 0:
        return 0.0
    excess = total * third / (variance * variance)
    if excess < _LEAST_EXCESS:
        excess = _LEAST_EXCESS
    if math.fabs(excess) < 1e-4:
        return total * total / variance
    return (
        2
        * total
        * total
        / variance
        * ((1 + excess) * math.log1p(excess) - excess)
        / (excess * excess)
    )


@helper
def rough_log_tail(statistic: float, df: float) -> float:
    """Chernoff's bound on `chi2_log_tail`: cheap, and close enough to rank by."""
    if statistic <= df or df <= 0:
        return 0.0
    return (df - statistic + df * math.log(statistic / df)) / 2
