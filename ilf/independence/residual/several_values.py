"""One verdict on two labels of several values, from the tests of their questions.

Three tests share the level, by Bonferroni's inequality:

- the *trend*, the covariance of the two labels' residual ranks, if both have an order;
- the *omnibus*, Σ z² over the pairs of questions, against a chi-square. Under independence those
  z-scores are uncorrelated, so this is Pearson's test of the whole table, given X;
- the *best single pair* of questions, which also covers rare values and modifiers.

The effect is the first canonical correlation of the two labels' residuals: the largest correlation
that any scoring of their values reaches. For binary labels that is the plain correlation.
"""

import math

import numpy as np
from scipy.special import ndtri_exp

from ilf._numerics.tails import chi2_log_tail
from ilf.independence.base import Evidence

#: Any split holds the level; this one was tuned for power on the synthetic generators.
_TREND_SHARE, _OMNIBUS_SHARE, _BEST_SHARE = 0.4, 0.35, 0.25
#: The dependence has a sign if the trend reaches this share of the effect: half of its square.
_MOSTLY_TREND = 0.7


def combine(
    questions: Evidence,
    omnibus_log_p: np.ndarray,
    correlations: np.ndarray,
    trend: tuple[float, float] | None,
    n_rows: int,
) -> Evidence:
    """Join the tests of two labels' questions.

    ``omnibus_log_p`` holds the plain tests that may be summed, and ``correlations`` is the matrix
    of all pairs of questions. ``trend`` is that test's log p-value and correlation.
    """
    best = questions.take(int(questions.log_p.argmin()))
    tests = [(best.log_p + math.log(len(questions.log_p)), _BEST_SHARE)]
    if len(omnibus_log_p) > 1:
        statistic = float((ndtri_exp(omnibus_log_p - math.log(2)) ** 2).sum())
        tests.append((chi2_log_tail(statistic, float(len(omnibus_log_p))), _OMNIBUS_SHARE))
    # Chance alone adds about 1 / rows to the squared correlation for each further question.
    chance = (sum(correlations.shape) - 2) / max(n_rows, 1)
    effect, sign = math.sqrt(np.clip(np.linalg.norm(correlations, 2) ** 2 - chance, 0, 1)), 0
    if trend is not None:
        tests.append((trend[0], _TREND_SHARE))
        effect = max(effect, abs(trend[1]))
        if abs(trend[1]) >= _MOSTLY_TREND * effect:
            sign = int(np.sign(trend[1]))
    log_p, shares = np.array(tests).T
    log_p -= np.log(shares / shares.sum())
    if log_p.argmin() == 0 and best.modifier >= 0:
        return Evidence(min(log_p[0], 0.0), effect=max(effect, best.effect), modifier=best.modifier)
    return Evidence(min(log_p.min(), 0.0), effect=effect, sign=sign)
