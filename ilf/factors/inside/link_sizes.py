"""A link's odds ratio given the features and the other labels, from the models that found it.

For two binary labels, their two models together give each row's 2 by 2 table, from which `odds`
takes the estimate. For ordered labels, a model with the same neighbours gives the ratio per step
(`steps`). Of a pair's two models, the one with more information on it leads.
"""

from typing import NamedTuple

import numpy as np

from ilf._numerics.logistic import sigmoid
from ilf.factors.inside.odds import Ratios, Tables, quantile_of, row_scores
from ilf.factors.inside.residuals import EDGE, LabelResiduals
from ilf.factors.inside.steps import Step, StepModel, Steps, is_per_step
from ilf.marginals.given_labels import GivenLabels, Regressors


class _BinaryModel(NamedTuple):
    """A binary label's logits and weights in all rows, and its neighbours' c_k with variances."""

    logits: np.ndarray
    weights: np.ndarray
    log_ratios: dict[int, float]
    variances: dict[int, float]


class LinkSizes:
    """Keeps what it needs of each label's models, and then gives any of their pairs its ratio."""

    def __init__(self, data: LabelResiduals) -> None:
        self._data = data
        self._quantile = quantile_of(data)
        self._ordered = Steps(data)
        self._binary: dict[int, _BinaryModel] = {}
        self._steps: dict[tuple[int, int], Step] = {}

    def add(self, label: int, neighbours: list[int], models: list[GivenLabels]) -> None:
        """``models`` are those of the label's dichotomies, with the neighbours' terms first."""
        data = self._data
        sample = data.sample
        if sample.n_values[label] <= 2:
            model = models[0]
            owners = data.dichotomies.owner[data.dichotomies.of_labels(neighbours)].tolist()
            self._binary[label] = _BinaryModel(
                logits=model.in_all_rows(model.logits),
                weights=model.in_all_rows(model.weights),
                log_ratios=dict(zip(owners, model.log_odds_ratios.tolist(), strict=False)),
                variances=dict(zip(owners, model.variances.tolist(), strict=False)),
            )
        if is_per_step(sample.n_values, sample.ordered, label, np.array(neighbours)).any():
            self._add_steps(label, neighbours, models)

    def ratios(self, ends: list[tuple[int, int]]) -> Ratios:
        """Those of some pairs of neighbours, with NaN where a label has no order."""
        found = np.full((len(Ratios._fields), len(ends)), np.nan, dtype=np.float32)
        tables = {}
        for k, (a, b) in enumerate(ends):
            if a in self._binary and b in self._binary:
                tables[k] = self._table(a, b)
            elif (a, b) in self._steps:
                steps = self._steps[a, b], self._steps[b, a]
                surer = min(steps, key=lambda step: np.nan_to_num(step.error, nan=np.inf))
                found[:, k] = np.ravel(surer.ratios(self._quantile))
        if tables:
            found[:, list(tables)] = Tables.joined(list(tables.values())).ratios(self._quantile)
        return Ratios._make(found)

    def _table(self, a: int, b: int) -> Tables:
        if self._binary[a].variances[b] > self._binary[b].variances[a]:
            return self._table(b, a)
        data = self._data
        of_a = self._binary[a]
        of_b = self._binary[b]
        y_a = data.y[data.dichotomies.first[a]]
        y_b = data.y[data.dichotomies.first[b]]
        log_ratio = np.float32(of_a.log_ratios[b])
        a_without_b = of_a.logits - log_ratio * y_b
        b_without_a = of_b.logits - np.float32(of_b.log_ratios[a]) * y_a
        # P(b | the rest) sums the table over a.
        b_logits = b_without_a + np.logaddexp(0, a_without_b + log_ratio)
        b_logits -= np.logaddexp(0, a_without_b)
        found = row_scores(
            data,
            y_a,
            y_b,
            of_a.weights * (of_b.weights > 0),
            log_ratio=float(log_ratio),
            logits_without_b=a_without_b,
            p_b=sigmoid(b_logits).clip(EDGE, 1 - EDGE),
        )
        return found.size

    def _add_steps(self, label: int, neighbours: list[int], models: list[GivenLabels]) -> None:
        """Each ordered neighbour becomes one term. All other terms stay as the models have them."""
        data = self._data
        sample = data.sample
        ordered = [other for other in neighbours if sample.ordered[other]]
        owners = data.dichotomies.owner[data.dichotomies.of_labels(neighbours)]
        terms = {term for model in models for term in model.terms}
        kept = sorted(terms - set(np.flatnonzero(sample.ordered[owners]).tolist()))
        parts = [self._ordered.ordinal(other).as_term for other in ordered]
        regressors = Regressors.joined([*parts, models[0].regressors.take(kept)])
        # A label's first dichotomy is known wherever the label is.
        is_used = models[0].in_all_rows(models[0].weights) > 0
        model = StepModel(data, self._ordered.ordinal(label), regressors, is_used)
        for term, other in enumerate(ordered):
            if is_per_step(sample.n_values, sample.ordered, label, other):
                self._steps[label, other] = model.row_scores(term).size
