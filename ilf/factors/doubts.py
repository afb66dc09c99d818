"""How far a graph can be trusted: the models' fit, borderline edges, and what is left over."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.stats import ncx2

from ilf._numerics.logistic import base_logits, summed_loss
from ilf.data.probabilities import auc
from ilf.factors.findings import Cut, Findings, GroupEdge, PairTests
from ilf.factors.label_counts import LabelCounts
from ilf.marginals import Marginals

#: An edge is near the level if one this many times stricter would drop it. That is about one more
#: standard error, so that a second sample would miss the edge at least one time in six.
NEAR_LEVEL = 100
#: An edge fades if models with all the rows leave this much less of it than models with a quarter.
#: Tuned on real features with sharpened labels; it marks about one edge in ten of the public sets.
FADING = 0.12
#: The test between factors counts the p-values below this.
_TRUNCATION = 0.05
#: It takes the pairs that would be off their commonest values together in this many rows by chance.
#: Rarer ones can hardly reach a small p-value, and would only dilute it.
_FEWEST_COINCIDENCES = 2.0


class BetweenFactors(NamedTuple):
    """One test of all the pairs that the factors keep apart.

    Attributes
    ----------
    p_value : float
        Small if they hold dependence that is too weak to show in any one pair. 1 with no such pair.
    n_pairs : int
        The pairs that took part: those whose labels are common enough.
    n_small, n_expected : int, float
        How many have a p-value below 0.05, and how many would by chance.
    """

    p_value: float
    n_pairs: int
    n_small: int
    n_expected: float


def label_fit(models: Marginals) -> np.ndarray:
    """Each label's held-out AUC, and the share of its log-loss that X removes: (labels, 2).

    The share is McFadden's pseudo-R². A label of several values gets the mean AUC of its
    dichotomies, weighted by their rows.
    """
    answers = models.dichotomies.sample
    rows = models.strata.rows
    areas, n_rows, losses, base_losses = np.zeros((4, len(models.features)))
    for dichotomy, label in enumerate(models.dichotomies.owner):
        seen = rows[answers.rows_with([dichotomy])[rows]]
        y = answers.labels[seen, dichotomy]
        p = models.p[dichotomy, seen]
        area = auc(p, y)
        if not np.isnan(area):
            areas[label] += area * len(y)
            n_rows[label] += len(y)
            losses[label] += summed_loss(np.log(p / (1 - p)), y, None)
            base_losses[label] += summed_loss(np.full(len(y), base_logits(y[:, None])[0]), y, None)
    with np.errstate(invalid="ignore"):  # a constant label gets NaN
        return np.column_stack([areas / n_rows, 1 - losses / base_losses])


def is_near_level(tests: PairTests | GroupEdge, alpha: float) -> np.ndarray:
    return np.greater(tests.log_adjusted, math.log(alpha / NEAR_LEVEL))


def is_borderline(pairs: PairTests, alpha: float) -> np.ndarray:
    """Which pairs, if they are edges, are near the level or fade as the models get more rows."""
    return np.asarray(is_near_level(pairs, alpha) | (pairs.fade > FADING))


def without_borderline(findings: Findings, alpha: float, min_effect: float) -> Cut:
    """The graph of the edges that are not borderline."""
    adjusted = np.where(is_borderline(findings.pairs, alpha), 0, findings.pairs.log_adjusted)
    firm = replace(findings, pairs=findings.pairs._replace(log_adjusted=adjusted))
    return firm.cut(alpha / NEAR_LEVEL, min_effect)


def between_factors(pairs: PairTests, cut: Cut, counts: LabelCounts) -> BetweenFactors:
    """The truncated product test (Zaykin and others, 2002) of the pairs in different factors.

    The statistic is W = Σ max(log(τ / p), 0). For m independent p-values it is about a Poisson
    number, with mean m τ, of exponential terms: so 2 W is a noncentral chi-square with 0 degrees of
    freedom. Labels of one factor go together, and so do their tests against any other label. As in
    Brown's method (1975), W and m are divided by the factor by which that raises the variance.
    """
    n_labels = len(cut.component)
    first, second = np.triu_indices(n_labels, 1)
    is_apart = cut.component[first] != cut.component[second]
    shares = counts.rarer / np.maximum(counts.observed, 1)
    coincidences = counts.together[first, second] * shares[first] * shares[second]
    is_used = is_apart & pairs.judged & (coincidences >= _FEWEST_COINCIDENCES)
    is_used &= ~np.isnan(pairs.log_p)
    excess = np.maximum(math.log(_TRUNCATION) - pairs.log_p[is_used], 0)
    n_expected = _TRUNCATION * len(excess)
    p_value = 1.0
    if excess.any():
        # The squares of two z-scores that share a label correlate by the others' squared effect.
        squares = np.where(is_apart, 0, np.nan_to_num(pairs.effect)) ** 2
        echo = 1 + np.bincount(first, squares, n_labels) + np.bincount(second, squares, n_labels)
        scale = np.mean(echo[first[is_used]] * echo[second[is_used]])
        p_value = float(ncx2.sf(2 * min(excess.sum(), 1e9) / scale, 1e-9, 2 * n_expected / scale))
    return BetweenFactors(p_value, len(excess), int(np.count_nonzero(excess)), n_expected)
