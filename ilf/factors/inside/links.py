"""Direct links: the pairs of labels that still depend once all the other labels are known too.

This is neighbourhood selection (Meinshausen and Bühlmann, 2006) with tests in place of a penalty.

1. Each label's `Conditional` model takes in other labels for as long as one adds anything. There
   is no limit on their number, and all labels are scanned at once by matrix products.
2. A pair that either label chose is put into both models, and so is one summary of all the
   labels left, if it adds anything.
3. Each model tests the pair by its likelihood ratio, and the weaker result counts, so that one
   right model is enough. The p-values are corrected for all pairs, chosen or not.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ilf._numerics.tails import chi2_log_tail
from ilf.factors.inside.conditional import Conditional, LeftOut
from ilf.factors.inside.errors import Errors
from ilf.factors.inside.neighbours import Neighbourhoods
from ilf.independence.residual.covariance import less_bias

#: One label's model contradicts the other's if its z-score falls short of the other's by this.
_CONTRADICTION = 2.5
#: It cannot do so with under this share of the other's information.
_TOO_LITTLE = 0.04


class Side(NamedTuple):
    """What one label's model says of another label. ``information`` is that of the estimate."""

    log_p: float
    information: float
    effect: float
    sign: int


class LinkTests(NamedTuple):
    """The pairs that were tested, (pairs, 2), and the results. All others have a p-value of 1."""

    ends: np.ndarray
    log_p: np.ndarray
    effect: np.ndarray
    sign: np.ndarray


def link_tests(errors: Errors, labels: np.ndarray, is_holm: bool) -> LinkTests:
    """Test the pairs among some labels, each given the rest of them."""
    if len(labels) < 2:
        return LinkTests(
            np.empty((0, 2), dtype=np.int64), np.empty(0), np.empty(0), np.empty(0, np.int8)
        )
    # About one model in seven takes in a label by chance. Holm's level is so strict that it is
    # enough to let in one pair in all, which is faster.
    level = min(0.05, 0.15 / len(errors.questions.of_labels(labels)))
    entry = float(special.chdtri(1, min(level, 2 / len(labels) ** 2) if is_holm else level))
    found = Neighbourhoods.of(errors, labels, entry)
    sides = {
        label: _test_label(errors, label, others, found.models_of(label), entry)
        for label, others in found.neighbours.items()
    }
    ends = [(a, b) for a, others in found.neighbours.items() for b in others if a < b]
    results = np.array([_combine(sides[a][b], sides[b][a]) for a, b in ends]).reshape(-1, 4)
    log_p, _, effect, sign = results.T
    return LinkTests(
        np.array(ends, dtype=np.int64).reshape(-1, 2), log_p, effect, sign.astype(np.int8)
    )


def _test_label(
    errors: Errors, label: int, others: list[int], models: list[Conditional], least: float
) -> dict[int, Side]:
    """Test each of the other labels in the models of one label's questions."""
    questions = errors.questions
    own, given = questions.of_labels([label]), questions.of_labels(others)
    members = questions.owner[given] == np.array(others)[:, None]
    steps = np.outer(questions.steps[own], questions.steps[given])
    estimates, correlations, design_effects = np.empty((3, len(own), len(given)))
    along_trend = np.zeros((len(others), errors.n_rows), dtype=np.float32)
    for k, (question, model) in enumerate(zip(own, models, strict=True)):
        left = model.left_out(len(given), least)
        products = left.errors * left.news
        estimates[k], correlations[k] = _estimates(errors, question, given, model, left)
        design_effects[k] = errors.design_effect(products, left.variances * left.news**2)
        along_trend += (members * steps[k]).astype(np.float32) @ products
    # A subject's own level shows in a label's trend more than in any one of its questions.
    of_trend = errors.design_effect(along_trend, along_trend**2) @ members
    estimates /= np.sqrt(np.maximum(design_effects, of_trend))
    is_used = np.any([model.weights > 0 for model in models], axis=0)
    sides = {}
    for other, member in zip(others, members, strict=True):
        at = 2 + 2 * np.flatnonzero(member)
        information = np.linalg.inv([model.covariance[np.ix_(at, at)] for model in models])
        trend = steps[:, member] if errors.sample.ordered[[label, other]].all() else None
        side = _side(estimates[:, member], information, trend)
        if information.size == 1:
            effect = abs(correlations[0, member].item())
        else:
            n_rows = errors.weights @ (errors.sample.rows_with([other]) & is_used)
            excess = side.effect * design_effects[:, member].mean()
            effect = math.sqrt(excess / (excess + n_rows + 1))
        sides[other] = side._replace(effect=effect)
    return sides


def _estimates(
    errors: Errors, question: int, given: np.ndarray, model: Conditional, left: LeftOut
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients, scaled so that Wald's test gives the likelihood ratio; partial correlations.

    As for an edge, `less_bias` first takes off what the label models may still miss.
    """
    weights, at = model.weights, 2 + 2 * np.arange(len(given))
    totals = ((left.errors * left.news) @ weights).astype(np.float64)
    full, quarter = (v[given] @ (v[question] * weights) for v in (errors.e, errors.quarter))
    kept = [less_bias(t, t + d) for t, d in zip(totals, quarter - full, strict=True)]
    size = (
        np.sqrt(left.deviance * model.covariance[at, at])
        * np.abs(kept)
        / np.abs(totals).clip(1e-12)
    )
    squares = [np.maximum(values**2 @ weights, 1) for values in (left.errors, left.news)]
    return np.sign(model.coefficients[at]) * size, totals / np.sqrt(squares[0] * squares[1])


def _side(estimates: np.ndarray, information: np.ndarray, pattern: np.ndarray | None) -> Side:
    """Wald's test of one label's questions against another's. Its effect is the excess deviance.

    Ordered labels are also tested for the one pattern of a monotone trend, at half the level.
    """
    scores = np.einsum("qjk,qk->qj", information, estimates)
    statistic, total = float((scores * estimates).sum()), float(np.einsum("qjj->", information))
    log_p = chi2_log_tail(statistic, float(estimates.size))
    side = Side(log_p, total, max(statistic - estimates.size, 0), 0)
    if pattern is None:
        return side
    along = float((scores * pattern).sum())
    trend = along**2 / float(np.einsum("qj,qjk,qk->", pattern, information, pattern))
    if estimates.size > 1:
        log_p = min(min(log_p, chi2_log_tail(trend, 1.0)) + math.log(2), 0)
    is_monotone = trend >= side.effect / 2
    return Side(log_p, total, max(side.effect, trend), int(np.sign(along)) * is_monotone)


def _combine(first: Side, second: Side) -> Side:
    """The weaker result, unless it is weak only because that model cannot tell.

    A hub that its many neighbours all but decide learns nothing from one more of them. So if the
    weaker z-score is as large as its model's information lets one expect, half the stronger counts.
    """
    strong, weak = sorted((first, second))
    z_strong, z_weak = (-special.ndtri_exp(side.log_p - math.log(2)) for side in (strong, weak))
    share = weak.information / strong.information
    agrees = share < _TOO_LITTLE or z_weak > z_strong * math.sqrt(share) - _CONTRADICTION
    if agrees and z_weak < z_strong / 2:
        return strong._replace(log_p=chi2_log_tail(z_strong**2 / 4, 1.0))
    if strong.sign * weak.sign < 0:
        return weak._replace(log_p=0.0)
    return weak
