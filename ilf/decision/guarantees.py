"""Thresholds on a distribution's probabilities that keep a promise, set on held-out rows.

Neither needs the probabilities to be right. Better ones accept more rows, and list fewer sets.

References
----------
Angelopoulos, Bates, Candès, Jordan and Lei (2021). Learn then Test: calibrating predictive
algorithms to achieve risk control. arXiv:2110.01052.
Wiens (2003). A fixed sequence Bonferroni procedure for testing multiple endpoints. Pharmaceutical
Statistics 2.
Korn and Graubard (1998). Confidence intervals for proportions with small expected number of
positive counts estimated from survey data. Survey Methodology 24.
Sadinle, Lei and Wasserman (2019). Least ambiguous set-valued classifiers with bounded error levels.
Journal of the American Statistical Association 114.
Angelopoulos, Bates, Fisch, Lei and Schuster (2024). Conformal risk control. ICLR.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betaincc, betaincinv, expit

from ilf.data.chunks import row_chunks
from ilf.data.clusters import Clusters
from ilf.independence.residual.design_effects import design_effect

#: The thresholds that may be chosen, from the highest. They are fixed before any row is seen.
_THRESHOLDS = np.append(expit(np.arange(14, -14, -0.05)), 0.0)
# Where the tests start was tuned on six of the benchmark sets. It bears on how many rows are
# accepted, and not on the promise.
_MAIN_SHARE = 0.8
_START_RATIO = 3.0
#: The number of rows needed is found to within 10%, up to about 14,000 times the fewest.
_GROWTH = 1.1 ** np.arange(101)
#: In floating point, 0.9 / (1 - 0.9) is a little more than 9.
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class RiskCurve:
    """What each threshold, from the highest, would accept of the held-out rows.

    Attributes
    ----------
    thresholds : the least probability of a predicted set that is accepted.
    shares : of the rows that are accepted.
    errors, expected_errors : the share of those that are wrong, as seen and as the model expects.
    sizes : their number. With groups or weights, that of as informative independent rows.
    """

    thresholds: np.ndarray
    shares: np.ndarray
    errors: np.ndarray
    expected_errors: np.ndarray
    sizes: np.ndarray

    def bounds(self, confidence: float) -> np.ndarray:
        """Clopper and Pearson's upper bound on the error, at each threshold by itself."""
        n_wrong = self.errors * self.sizes
        bounds = betaincinv(n_wrong + 1, self.sizes - n_wrong, confidence)
        return np.asarray(np.where(self.errors < 1, bounds, 1.0))


def risk_curve(
    probabilities: np.ndarray,
    is_wrong: np.ndarray,
    groups: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> RiskCurve:
    """From the probability of each row's predicted set, and whether that set was wrong."""
    if weights is not None and not weights.all():
        kept = weights > 0
        groups = None if groups is None else groups[kept]
        return risk_curve(probabilities[kept], is_wrong[kept], groups, weights[kept])
    first = np.searchsorted(-_THRESHOLDS, -probabilities)
    used, steps = np.unique(first, return_inverse=True)
    row_weights = np.ones(len(steps)) if weights is None else weights
    accepted = np.bincount(steps, row_weights).cumsum()
    sizes = accepted
    if groups is not None or weights is not None:
        sizes = accepted / _design_effects(steps, is_wrong, groups, row_weights)
    return RiskCurve(
        # Thresholds that accept the same rows pass or fail together, so the lowest stands for all.
        thresholds=_THRESHOLDS[np.append(used[1:], len(_THRESHOLDS)) - 1],
        shares=accepted / accepted[-1],
        errors=np.bincount(steps, row_weights * is_wrong).cumsum() / accepted,
        expected_errors=np.bincount(steps, row_weights * (1 - probabilities)).cumsum() / accepted,
        sizes=sizes,
    )


def _design_effects(
    steps: np.ndarray, is_wrong: np.ndarray, groups: np.ndarray | None, weights: np.ndarray
) -> np.ndarray:
    """At each threshold, how many of the accepted rows are worth one independent row."""
    clusters = None if groups is None else Clusters(groups)
    residuals = is_wrong - is_wrong.mean()
    correlation = 1.0  # without an error, nothing shows that a group's rows differ
    if clusters is not None and residuals.any():
        correlation = float(clusters.correlation(residuals, np.full(len(steps), residuals.std())))
    effects = []
    for chunk in row_chunks(steps.max() + 1, 8 * len(steps)):
        accepted = weights * (steps <= np.arange(chunk.start, chunk.stop)[:, None])
        errors = accepted @ is_wrong / accepted.sum(axis=1)
        terms = is_wrong - errors[:, None]
        effects.append(design_effect(terms, np.ones(len(steps)), accepted, clusters, correlation))
    return np.concatenate(effects)


def fewest_rows(max_error: float, confidence: float) -> int:
    """So many rows without an error are just enough: (1 - max_error)ⁿ ≤ 1 - confidence."""
    return math.ceil(math.log1p(-confidence) / math.log1p(-max_error))


def last_safe_step(curve: RiskCurve, max_error: float, confidence: float) -> int | None:
    """The place in the curve of the lowest threshold that keeps the promise, if any does.

    This is Learn then Test. With k of n accepted rows wrong, a threshold's p-value against "its
    error is above max_error" is P(Binomial(n, max_error) ≤ k). Thresholds are tested from the
    highest down. One that passes hands its level to the next, and one that fails loses it. So that
    an early error does not end all tests, the level 1 - confidence comes in parts, at several
    starts: Wiens's fallback procedure.
    """
    n_wrong = curve.errors * curve.sizes
    p_values = np.where(
        curve.errors < 1, betaincc(n_wrong + 1, curve.sizes - n_wrong, max_error), 1.0
    )
    parts = (1 - confidence) * _starts(curve, max_error, fewest_rows(max_error, confidence))
    level = 0.0
    last = None
    for step, p_value in enumerate(p_values):
        level += parts[step]
        if level > 0 and p_value <= level:
            last = step
        else:
            level = 0.0
    return last


def _starts(curve: RiskCurve, max_error: float, fewest: int) -> np.ndarray:
    """Each threshold's share of the level. The shares sum to 1.

    Most goes to the test that the model itself expects to pass most clearly. In case the model is
    badly calibrated, the rest goes to the tests of 3, 9, 27... times the fewest rows that can pass.
    """
    reached = np.maximum.accumulate(curve.sizes)
    shares = np.zeros(len(reached))
    margins = (max_error - curve.expected_errors) * np.sqrt(curve.sizes)
    shares[np.where(reached >= fewest, margins, -np.inf).argmax()] = _MAIN_SHARE
    sizes = fewest * _START_RATIO ** np.arange(1, 20)
    spares = np.searchsorted(reached, sizes[sizes <= reached[-1]])
    if len(spares) == 0:
        spares = np.array([len(reached) - 1])
    np.add.at(shares, spares, (1 - _MAIN_SHARE) / len(spares))
    return shares


def rows_needed(curve: RiskCurve, n_rows: int, max_error: float, confidence: float) -> int | None:
    """About how many rows like these ``n_rows`` would let a threshold pass. None if none would.

    A few sure rows are often right by luck, so the model's own expectation is a floor on the error.
    """
    errors = np.maximum(curve.errors, curve.expected_errors)
    candidates = np.ceil(fewest_rows(max_error, confidence) * _GROWTH)
    for needed in candidates[candidates > n_rows]:
        sizes = curve.sizes * needed / n_rows
        larger = replace(curve, sizes=sizes, errors=np.floor(errors * sizes) / sizes)
        step = last_safe_step(larger, max_error, confidence)
        if step is not None and errors[step] < max_error:
            return int(needed)
    return None


def conformal_threshold(
    scores: np.ndarray,
    coverage: float,
    groups: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> float:
    """The highest threshold that leaves few enough rows' scores below it; -inf if there is none.

    By conformal risk control, with W the total weight and B that of the heaviest group or row:

        (the weight below the threshold + B) / (W + B) ≤ 1 - coverage

    For independent rows of weight 1, this is the usual quantile of split conformal prediction.
    """
    row_weights = np.ones(len(scores)) if weights is None else weights
    spare = row_weights.sum() - rows_for_coverage(len(scores), coverage, groups, weights)
    order = np.argsort(scores)
    n_missed = np.searchsorted(row_weights[order].cumsum(), (1 - coverage) * spare, side="right")
    return float(scores[order[n_missed]]) if spare >= 0 else -math.inf


def rows_for_coverage(
    n_rows: int, coverage: float, groups: np.ndarray | None, weights: np.ndarray | None
) -> float:
    """The least total weight W at which a threshold exists: B · coverage / (1 - coverage)."""
    row_weights = np.ones(n_rows) if weights is None else weights
    heaviest = (row_weights if groups is None else np.bincount(groups, row_weights)).max()
    return float(heaviest * coverage / (1 - coverage)) * (1 - _ROUNDING)
