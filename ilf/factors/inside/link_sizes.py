"""A link's odds ratio given the features and the other labels, from the models that found it.

For two binary labels, their two models together give each row's 2 by 2 table, from which `odds`
takes the estimate. For ordered labels, a model with the same neighbours gives the ratio per step
(`steps`). Of a pair's two models, the one with more information on it leads.
"""

from typing import NamedTuple

import numpy as np

from ilf._utils.parallel import Workers
from ilf.factors.inside.odds import MOST_LOGIT, Ratios, Tables, quantile_of, row_scores
from ilf.factors.inside.residuals import EDGE, LabelResiduals
from ilf.factors.inside.steps import Step, StepModel, Steps, is_per_step
from ilf.factors.inside.used_rows import UsedRows, in_batches
from ilf.marginals.given_labels import GivenLabels, Regressors


class LabelSizes(NamedTuple):
    """What is kept of one label's models.

    Attributes
    ----------
    logits, is_used : a binary label's in all rows. They are empty for any other.
    log_ratios, variances : a binary label's c_k for each neighbour, and its variance.
    steps : the ratio with each neighbour for which it is per step.
    """

    logits: np.ndarray
    is_used: np.ndarray
    log_ratios: dict[int, float]
    variances: dict[int, float]
    steps: dict[int, Step]


def sizes_of(
    steps: Steps, label: int, neighbours: list[int], models: list[GivenLabels]
) -> LabelSizes:
    """``models`` are those of the label's dichotomies, with the neighbours' terms first."""
    data = steps.data
    sample = data.sample
    per_step = {}
    if is_per_step(sample.n_values, sample.ordered, label, np.array(neighbours)).any():
        per_step = _steps_of(steps, label, neighbours, models)
    if sample.n_values[label] > 2:
        return LabelSizes(np.empty(0), np.empty(0), {}, {}, per_step)
    model = models[0]
    owners = data.dichotomies.owner[data.dichotomies.of_labels(neighbours)].tolist()
    return LabelSizes(
        logits=model.in_all_rows(model.logits),
        is_used=model.in_all_rows(model.weights) > 0,
        log_ratios=dict(zip(owners, model.log_odds_ratios.tolist(), strict=False)),
        variances=dict(zip(owners, model.variances.tolist(), strict=False)),
        steps=per_step,
    )


def link_ratios(
    data: LabelResiduals,
    sizes: dict[int, LabelSizes],
    ends: list[tuple[int, int]],
    workers: Workers,
) -> Ratios:
    """Those of some pairs of neighbours, with NaN where a label has no order."""
    quantile = quantile_of(data)
    found = np.full((len(Ratios._fields), len(ends)), np.nan, dtype=np.float32)
    binary = {}
    steps = {}
    for k, (a, b) in enumerate(ends):
        if b in sizes[a].steps:
            both = sizes[a].steps[b], sizes[b].steps[a]
            steps[k] = min(both, key=lambda step: (np.isnan(step.error[0]), step.error[0]))
        elif sizes[a].variances and sizes[b].variances:
            binary[k] = (b, a) if sizes[a].variances[b] > sizes[b].variances[a] else (a, b)
    if steps:
        found[:, list(steps)] = Step.joined(list(steps.values())).ratios(quantile)
    if binary:
        batches = in_batches(np.array(list(binary.values())), data.n_rows)
        tables = workers.map("Sizing links", _tables, batches, data, sizes)
        found[:, list(binary)] = Tables.joined(tables).ratios(quantile)
    return Ratios._make(found)


def _tables(ends: np.ndarray, data: LabelResiduals, sizes: dict[int, LabelSizes]) -> Tables:
    """Of some pairs of binary labels, (pairs, 2), whose first label leads."""
    first, second = ends.T.tolist()
    is_used = np.array([sizes[a].is_used & sizes[b].is_used for a, b in ends.tolist()])
    rows = UsedRows(is_used, data.weights)
    y_a, y_b = (rows.take(data.y[data.dichotomies.first[side]]) for side in (first, second))

    def without(own: list[int], others: list[int], y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each model's c for the other label, and its logits if that one is off."""
        c = [sizes[a].log_ratios[b] for a, b in zip(own, others, strict=True)]
        logits = rows.take(np.array([sizes[a].logits for a in own]))
        logits -= np.array(c, dtype=np.float32)[:, None] * y
        return np.array(c), logits.clip(-MOST_LOGIT, MOST_LOGIT)

    log_ratios, a_without_b = without(first, second, y_b)
    _, b_without_a = without(second, first, y_a)
    # P(b | the rest) sums the table over a.
    a_odds = np.exp(a_without_b)
    ratios = np.exp(log_ratios.clip(-MOST_LOGIT, MOST_LOGIT), dtype=np.float32)[:, None]
    b_odds = np.exp(b_without_a) * ((1 + a_odds * ratios) / (1 + a_odds))
    found = row_scores(
        data,
        y_a,
        y_b,
        rows,
        log_ratios=log_ratios,
        logits_without_b=a_without_b,
        p_b=(b_odds / (1 + b_odds)).clip(EDGE, 1 - EDGE),
    )
    return found.size


def _steps_of(
    steps: Steps, label: int, neighbours: list[int], models: list[GivenLabels]
) -> dict[int, Step]:
    """Each ordered neighbour becomes one term. All other terms stay as the models have them."""
    data = steps.data
    sample = data.sample
    ordered = [other for other in neighbours if sample.ordered[other]]
    owners = data.dichotomies.owner[data.dichotomies.of_labels(neighbours)]
    terms = {term for model in models for term in model.terms}
    kept = sorted(terms - set(np.flatnonzero(sample.ordered[owners]).tolist()))
    parts = [steps.ordinal(other).as_term for other in ordered]
    regressors = Regressors.joined([*parts, models[0].regressors.take(kept)])
    # A label's first dichotomy is known wherever the label is.
    is_used = models[0].in_all_rows(models[0].weights) > 0
    model = StepModel(data, steps.ordinal(label), regressors, is_used)
    wanted = np.flatnonzero(is_per_step(sample.n_values, sample.ordered, label, np.array(ordered)))
    found = model.row_scores(wanted).size
    return {ordered[term]: found.take([k]) for k, term in enumerate(wanted)}
