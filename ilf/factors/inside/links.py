"""Direct links: the pairs of labels that still depend once all the other labels are known too.

This is neighbourhood selection with tests in place of a penalty.

1. Each label's `GivenLabels` model takes in other labels for as long as one passes a score test.
   There is no limit on their number (`neighbours`).
2. A pair that either label chose is put into both labels' models.
3. Each model tests the pair by its likelihood ratio (`likelihood_ratios`), less the allowances for
   model error and for cut neighbours (`coarse`), and divided by the design effect.
4. The weaker of the two results counts, so that one right model is enough (`_combine`).
5. The p-values are corrected for all pairs, chosen or not (`adjust_links`).

The same models give each link its odds ratio (`link_sizes`).

References
----------
Meinshausen and Bühlmann (2006), High-dimensional graphs and variable selection with the lasso.
Jalali, Johnson and Ravikumar (2011), On learning discrete graphical models using greedy methods.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ilf._numerics.tails import chi2_log_tail
from ilf._utils.parallel import Workers
from ilf.factors.corrections import adjust
from ilf.factors.inside.coarse import Attenuation
from ilf.factors.inside.likelihood_ratios import drop_each, may_matter
from ilf.factors.inside.link_sizes import LabelSizes, link_ratios, sizes_of
from ilf.factors.inside.neighbours import Neighbourhoods
from ilf.factors.inside.residuals import LabelResiduals
from ilf.factors.inside.steps import Steps, is_per_step, sure_directions
from ilf.marginals.given_labels import GivenLabels

# These constants were tuned on synthetic networks.
#: A term enters at this level, or at that at which this share of models take in one by chance.
_LOOSEST_ENTRY = 0.05
_CHANCE_ENTRIES = 0.15
#: One label's model contradicts the other's if its z-score is this far under what it should be.
_CONTRADICTION = 2.5
#: It cannot do so with under this share of the other's information.
_TOO_LITTLE = 0.04
#: If it does not, it counts as at least this share of the other's z-score.
_LEAST_Z_SHARE = 0.5
#: Ordered labels have a direction if the trend holds this share of their excess deviance.
_MOSTLY_TREND = 0.5


class LinkTests(NamedTuple):
    """The pairs that were tested, (pairs, 2), and the results. All others have a p-value of 1."""

    ends: np.ndarray
    log_p: np.ndarray
    effect: np.ndarray
    sign: np.ndarray
    odds_ratio: np.ndarray
    odds_ratio_low: np.ndarray
    odds_ratio_high: np.ndarray


class _Verdict(NamedTuple):
    """What one label's models say of another label. ``information`` is that of the estimates."""

    log_p: float
    information: float
    effect: float
    sign: int


class _TermTests(NamedTuple):
    """For each of a label's dichotomies and each of its neighbours': (own, given).

    Attributes
    ----------
    estimates : step 3's signed z-score times the standard error of the log odds ratio.
    correlations : the partial correlation.
    design_effects : what its deviance was divided by.
    """

    estimates: np.ndarray
    correlations: np.ndarray
    design_effects: np.ndarray


class _JointTest(NamedTuple):
    """``excess`` is the deviance beyond its degrees of freedom."""

    log_p: float
    excess: float
    sign: int


class _OfLabel(NamedTuple):
    """What one label's models say of each of its neighbours."""

    verdicts: dict[int, _Verdict]
    sizes: LabelSizes


def link_tests(
    data: LabelResiduals, labels: np.ndarray, is_holm: bool, workers: Workers
) -> LinkTests:
    """Test the pairs among some labels, each given the rest of them."""
    by_label: dict[int, _OfLabel] = {}
    if len(labels) > 1:
        found = Neighbourhoods.of(data, labels, _entry_gain(data, labels, is_holm), workers)
        linked = list(found.neighbours)
        shared = found, Attenuation(data), Steps(data)
        results = workers.map("Testing links", _test_label, linked, *shared)
        by_label = dict(zip(linked, results, strict=True))
    ends = [(a, b) for a, of_a in by_label.items() for b in of_a.verdicts if a < b]
    combined = [_combine(by_label[a].verdicts[b], by_label[b].verdicts[a]) for a, b in ends]
    sizes = {label: of_label.sizes for label, of_label in by_label.items()}
    ratios = link_ratios(data, sizes, ends, workers)
    first, second = np.array(ends, dtype=np.int64).reshape(-1, 2).T
    has_steps = is_per_step(data.sample.n_values, data.sample.ordered, first, second)
    has_steps &= ~np.isnan(ratios.odds_ratio)
    signs = np.where(has_steps, sure_directions(ratios), [verdict.sign for verdict in combined])
    return LinkTests(
        ends=np.column_stack([first, second]),
        log_p=np.array([verdict.log_p for verdict in combined]),
        effect=np.array([verdict.effect for verdict in combined]),
        sign=signs.astype(np.int8),
        **ratios._asdict(),
    )


def adjust_links(tests: LinkTests, n_labels: int, correction: str | None) -> np.ndarray:
    """The links' log p-values, corrected for all the pairs of labels."""
    untested = np.zeros(n_labels * (n_labels - 1) // 2 - len(tests.log_p))
    return adjust(np.append(tests.log_p, untested), correction)[: len(tests.log_p)]


def _entry_gain(data: LabelResiduals, labels: np.ndarray, is_holm: bool) -> float:
    """The deviance from which a term enters a model."""
    level = min(_LOOSEST_ENTRY, _CHANCE_ENTRIES / len(data.dichotomies.of_labels(labels)))
    if is_holm:  # its level is so strict that it is enough to let in one pair in all by chance
        level = min(level, 2 / len(labels) ** 2)
    return float(special.chdtri(1, level))


def _test_label(
    label: int, found: Neighbourhoods, attenuation: Attenuation, steps: Steps
) -> _OfLabel:
    neighbours = found.neighbours[label]
    models = found.models_of(label)
    return _OfLabel(
        verdicts=_test_neighbours(found, label, models, attenuation.shares(label, neighbours)),
        sizes=sizes_of(steps, label, neighbours, models),
    )


def _test_neighbours(
    found: Neighbourhoods, label: int, models: list[GivenLabels], shares: np.ndarray
) -> dict[int, _Verdict]:
    """Test each of a label's neighbours in the models of its dichotomies.

    ``shares`` has what is left of each one's z-scores after the allowance for cut neighbours.
    """
    data = found.data
    tests = _test_terms(found, label, models)
    own = data.dichotomies.of_labels([label])
    given = data.dichotomies.of_labels(found.neighbours[label])
    owners = data.dichotomies.owner[given]
    # A label's first dichotomy is known wherever the label is.
    weights = models[0].in_all_rows(models[0].weights)
    positions = models[0].positions[: len(given)]
    covariances = np.array([model.covariance[np.ix_(positions, positions)] for model in models])
    verdicts = {}
    for other, share in zip(found.neighbours[label], shares, strict=True):
        terms = slice(*np.searchsorted(owners, [other, other + 1]))
        information = np.linalg.inv(covariances[:, terms, terms])
        trend = None
        if data.sample.ordered[[label, other]].all():
            trend = np.outer(data.dichotomies.steps[own], data.dichotomies.steps[given[terms]])
        joint = _joint_test(share * tests.estimates[:, terms], information, trend)
        if information.size == 1:
            effect = abs(tests.correlations[:, terms].item())
        else:  # a correlation r in n rows has a deviance of about n r² / (1 - r²)
            n_rows = weights @ data.sample.rows_with([other])
            excess = joint.excess * tests.design_effects[:, terms].mean()
            effect = math.sqrt(excess / max(excess + n_rows, 1e-12))
        total_information = float(np.einsum("qjj->", information))
        verdicts[other] = _Verdict(joint.log_p, total_information, effect, joint.sign)
    return verdicts


def _test_terms(found: Neighbourhoods, label: int, models: list[GivenLabels]) -> _TermTests:
    """Step 3, for each term in each model."""
    data = found.data
    own = data.dichotomies.of_labels([label])
    given = data.dichotomies.of_labels(found.neighbours[label])
    is_of = data.dichotomies.owner[given] == np.array(found.neighbours[label])[:, None]
    estimates = np.empty((len(own), len(given)))
    correlations = np.empty_like(estimates)
    design_effects = np.full_like(estimates, data.inflation)
    trend_products = np.zeros((len(is_of), data.n_rows * data.has_design), dtype=np.float32)
    # A label's first dichotomy is known wherever the label is.
    errors = data.model_error(own, given, models[0].in_all_rows(models[0].weights))
    for k, model in enumerate(models):
        # Wald's numbers, and then the likelihood ratio's for the terms that need them.
        information = 1 / model.variances[: len(given)]
        scores = model.log_odds_ratios[: len(given)] * information
        deviances = scores**2 / information
        correlations[k] = np.sqrt(deviances / (deviances + model.weights.sum() + 1))
        terms = np.arange(len(given))
        if not data.has_design:
            terms = may_matter(model, len(given), found.entry_gain)
        dropped = drop_each(model, terms, found.entry_gain)
        deviances[terms] = dropped.deviance
        weighted = dropped.partialled * model.weights
        scores[terms] = np.vecdot(dropped.residuals, weighted)
        information[terms] = np.vecdot(dropped.variances * dropped.partialled, weighted)
        # The floor keeps labels that the rest determine from correlating by rounding.
        own_squares = np.maximum(dropped.residuals**2 @ model.weights, 1)
        their_squares = np.maximum(np.vecdot(dropped.partialled, weighted), 1)
        correlations[k, terms] = scores[terms] / np.sqrt(own_squares * their_squares)
        if data.has_design:
            products = model.in_all_rows(dropped.residuals * dropped.partialled)
            variances = model.in_all_rows(dropped.variances * dropped.partialled**2)
            design_effects[k] = data.design_effect(products, variances)
            steps = data.dichotomies.steps[own[k]] * data.dichotomies.steps[given]
            trend_products += (is_of * steps).astype(np.float32) @ products
        evidence = errors.take(k).allow_for(scores, information * design_effects[k])
        z = np.sign(model.log_odds_ratios[: len(given)]) * np.sqrt(deviances)
        z *= np.abs(evidence) / np.abs(scores).clip(1e-12)
        estimates[k] = z * np.sqrt(model.variances[: len(given)])
    # A subject's own level shows in two labels' trend more than in any one pair of dichotomies.
    of_trends = data.design_effect(trend_products, trend_products**2) @ is_of
    estimates /= np.sqrt(np.maximum(design_effects, of_trends))
    return _TermTests(estimates, correlations, design_effects)


def _joint_test(
    estimates: np.ndarray, information: np.ndarray, trend: np.ndarray | None
) -> _JointTest:
    """Wald's test Σ_q c_q' I_q c_q of one label's dichotomies q against another's.

    Ordered labels are also tested along the one pattern ``trend``, and each test has half of alpha.
    """
    scores = np.einsum("qjk,qk->qj", information, estimates)
    deviance = float((scores * estimates).sum())
    log_p = chi2_log_tail(deviance, float(estimates.size))
    excess = max(deviance - estimates.size, 0)
    if trend is None:
        return _JointTest(log_p, excess, 0)
    trend_score = float((scores * trend).sum())
    trend_deviance = trend_score**2 / float(np.einsum("qj,qjk,qk->", trend, information, trend))
    if estimates.size > 1:
        least = min(log_p, chi2_log_tail(trend_deviance, 1.0))
        log_p = min(least + math.log(2), 0)
    sign = int(np.sign(trend_score)) if trend_deviance >= _MOSTLY_TREND * excess else 0
    return _JointTest(log_p, max(excess, trend_deviance), sign)


def _combine(first: _Verdict, second: _Verdict) -> _Verdict:
    """Step 4: the weaker result, unless it is weak only because that model cannot tell.

    A hub that its many neighbours all but decide learns nothing from one more of them. So if the
    weaker z-score is as large as its model's information lets one expect, half the stronger counts.
    """
    strong, weak = sorted((first, second), key=lambda verdict: verdict.log_p)
    strong_z = -special.ndtri_exp(strong.log_p - math.log(2))
    weak_z = -special.ndtri_exp(weak.log_p - math.log(2))
    information_share = weak.information / strong.information
    expected_z = strong_z * math.sqrt(information_share)
    agrees = information_share < _TOO_LITTLE or weak_z > expected_z - _CONTRADICTION
    least_z = _LEAST_Z_SHARE * strong_z
    if agrees and weak_z < least_z:
        return strong._replace(log_p=chi2_log_tail(least_z**2, 1.0))
    if strong.sign * weak.sign < 0:
        return weak._replace(log_p=0.0)
    return weak
