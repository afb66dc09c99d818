"""Queries about features, or given only some of them: Rao's score test in an additive model."""

import numpy as np

from ilf._numerics.tails import chi2_log_tail, skewed_deviance
from ilf.independence.base import Evidence
from ilf.marginals.additive import EfficientScores


def score_test(candidate: EfficientScores, n_rows: int) -> Evidence:
    """U' I⁻¹ U against a chi-square with one degree of freedom per column.

    ilf departs from the textbook for rare labels: the statistic is scaled down by as much as
    `skewed_deviance` lowers the largest single z².
    """
    information = candidate.information
    scores = candidate.scores
    if len(scores) == 0:
        return Evidence(0.0, 0.0, 0.0, 0.0)
    variances = information.diagonal()
    damped = [
        skewed_deviance(s, v, k * v)
        for s, v, k in zip(scores, variances, candidate.skews, strict=True)
    ]
    damping = min(1.0, max(damped) / max((scores**2 / variances).max(), 1e-12))
    statistic = damping * float(scores @ np.linalg.solve(information, scores))
    df = float(len(scores))
    effect = np.sqrt(min(max(statistic - df, 0) / n_rows, 1))
    sign = int(np.sign(scores[0])) if df == 1 else 0
    return Evidence(chi2_log_tail(statistic, df), statistic, df, effect, sign)


def summed(tests: list[Evidence], n_rows: int) -> Evidence:
    """Join the score tests of one label's dichotomies. They are independent, so they add up."""
    if len(tests) == 1:
        return tests[0]
    statistic = float(sum(test.statistic for test in tests))
    df = float(sum(test.df for test in tests))
    effect = np.sqrt(min(max(statistic - df, 0) / n_rows, 1))
    return Evidence(chi2_log_tail(statistic, df), statistic, df, effect)
