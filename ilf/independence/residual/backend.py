"""The residual test as a backend: it takes held-out probabilities, and routes each query."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ilf._errors import InputError
from ilf._parallel import Workers
from ilf._settings import seed_from
from ilf.data.label_sets import label_sets
from ilf.data.levels import as_levels
from ilf.data.strata import Strata
from ilf.independence.base import Evidence, IndependenceTest, Indices, by_chain_rule
from ilf.independence.counts import CountTest, as_indices
from ilf.independence.residual.covariance import Residuals, covariance_tests
from ilf.independence.residual.groups import group_tests
from ilf.independence.residual.modifiers import make_modifiers, modifier_tests
from ilf.independence.residual.score_tests import score_test
from ilf.marginals import Marginals, as_source
from ilf.marginals.additive import AdditiveModels
from ilf.marginals.given_labels import refit_given

#: The part of a pair's level that goes to the overall covariance. Modifiers share the rest.
#: Any split holds the level; this one was tuned for power on the synthetic generators.
_OVERALL_SHARE = 0.7
#: Below this sum of v_a v_b, dependence of either sign cannot show within strata.
_LEAST_INFORMATION = 2.0
#: Stratum entries times pairs: this bounds the time, by trying fewer features as modifiers.
_MODIFIER_WORK = 1e10
#: A label is adjusted for at most this many others: those whose errors go most with its own.
_MOST_ADJUSTERS = 8


class ResidualTest(IndependenceTest):
    """Predict each label from the features, out of fold, and test whether the errors go together.

    This is a variant of the generalised covariance measure (Shah and Peters, 2020), whose statistic
    is Σ_i (a_i - P(a | x_i)) (b_i - P(b | x_i)). ilf takes its tail by a saddlepoint approximation,
    allows for effects that both models miss, and also tests it within the strata of each feature,
    which finds dependence that changes sign.

    Parameters
    ----------
    estimator : scikit-learn classifier, optional
        Each label's model. By default ilf blends ridge and stepwise logistic models, with a
        network and trees where they help.
    random_state : int, optional
        Seeds the folds and the models. By default the decomposer's seed.

    Examples
    --------
    >>> from ilf.independence import Variables
    >>> data = Variables.from_data(None, [[0, 0], [1, 1]] * 30)
    >>> bool(ResidualTest().bind(data).test([0], [1]).p_value < 1e-6)
    True
    """

    takes_all_features = True
    needs_binary_labels = True
    pools_labels = True

    def __init__(self, estimator: Any = None, *, random_state: Any = None) -> None:
        self.estimator = estimator
        self.random_state = random_state

    @property
    def name(self) -> str:
        return "residual"

    def prepare(self, workers: Workers) -> None:
        sample = self.variables
        if sample.labels.max(initial=0) > 1:
            raise InputError("The residual test takes labels of 0 and 1 only.")
        for stale in ("_counts", "_additive", "_label_strata", "_twins", "_correlations"):
            self.__dict__.pop(stale, None)
        models = as_source(self.estimator).held_out(sample, seed_from(self.random_state), workers)
        self._residuals, self._marginals = Residuals.of(sample.labels, models), models
        self._rows, self._distinct_features, _ = models.strata
        self._adjusted: dict[tuple[int, tuple[int, ...]], Residuals] = {}
        variances = models.p[:, self._rows] * (1 - models.p[:, self._rows])
        self._informative = variances @ variances.T >= _LEAST_INFORMATION
        uses = Counter(feature for found in models.features for feature in found)
        by_use = np.argsort([-uses[v] for v in self._distinct_features.tolist()], kind="stable")
        entries = _MODIFIER_WORK / max(np.triu(self._informative, 1).sum(), 100)
        self._modifiers = make_modifiers(models.strata, by_use, entries)

    def test(self, a: Indices, b: Indices, given: Indices = ()) -> Evidence:
        return by_chain_rule(lambda u, v, z: self.test_many([u], [v], z).take(0), a, b, given)

    def test_many(self, a: Indices, candidates: Indices, given: Indices = ()) -> Evidence:
        if len(a) != 1 or len(candidates) == 0:
            return super().test_many(a, candidates, given)
        target, others, known = int(a[0]), as_indices(candidates), as_indices(given)
        n_labels = self.variables.n_labels
        if target < n_labels and others.max() < n_labels and self._covers_features(known):
            found = self._between_labels(target, others, np.unique(known[known < n_labels]))
        else:
            found = self._about_features(target, others, known)
        is_known = np.isin(others, known) | (target in known)
        if len(labels := known[known < n_labels]) and target < n_labels:
            is_known |= np.isin(self._twins[others], self._twins[labels])
            is_known |= self._twins[target] in self._twins[labels]
        return found._replace(log_p=np.where(is_known, 0.0, found.log_p))

    def test_groups(self, groups: Sequence[Sequence[int]]) -> Evidence:
        return group_tests(self._residuals, groups)

    def relevant_features(self, label: int, alpha: float) -> list[int]:
        found = self._marginals.features[label]
        strongest_first = sorted(found, key=found.__getitem__)
        return [f for f in strongest_first if found[f] <= math.log(alpha)]

    def label_models(self) -> Marginals:
        """The held-out probabilities that the bound test works from."""
        return self._marginals

    def _covers_features(self, given: np.ndarray) -> bool:
        is_given = np.zeros(len(self.variables.names), dtype=bool)
        is_given[given] = True
        return bool(is_given[self._distinct_features].all())

    def _between_labels(self, label: int, candidates: np.ndarray, given: np.ndarray) -> Evidence:
        target, others, positions = self._residuals.take(label), self._residuals, candidates
        families = [self._modifiers]
        if len(given):
            target, *adjusted = (self._given(v, given) for v in [label, *candidates.tolist()])
            others = Residuals(*map(np.stack, zip(*adjusted, strict=True)))
            positions = np.arange(len(candidates))
            families.append(make_modifiers(self._label_strata, given, 30 * len(self._rows)))
        log_p, correlation = covariance_tests(target, others, positions)
        effect, sign = np.abs(correlation), np.sign(correlation).astype(int)
        modifier = np.full(len(candidates), -1)
        families = [family for family in families if len(family.variable)]
        wanted = np.flatnonzero(self._informative[label, candidates] & bool(families))
        log_p[wanted] = np.minimum(log_p[wanted] - math.log(_OVERALL_SHARE), 0)
        if len(wanted) == 0:
            families = []
        for family in families:
            within, *details = modifier_tests(target, others, positions[wanted], family)
            within += math.log(len(families) / (1 - _OVERALL_SHARE))
            wins = within < log_p[wanted]
            for values, better in zip(
                (log_p, modifier, effect, sign), (within, *details), strict=True
            ):
                values[wanted[wins]] = better[wins]
        return Evidence(log_p, effect=effect, sign=sign, modifier=modifier)

    def _given(self, label: int, given: np.ndarray) -> Residuals:
        n_rows, own = self.variables.n_rows, self._residuals.take(label)
        others = given[given != label]
        z = np.abs(self._correlations[label, others]) * np.sqrt(n_rows)
        best = np.argsort(-z, kind="stable")[:_MOST_ADJUSTERS]
        if len(others) > 3:  # among many, those that look unrelated would only add noise
            best = best[z[best] > 2]
        chosen = tuple(sorted(others[best].tolist()))
        if not chosen:
            return own
        if (found := self._adjusted.get((label, chosen))) is None:
            if len(self._adjusted) * n_rows > 2**23:
                self._adjusted = {}
            y = np.ascontiguousarray(self.variables.labels[:, label], dtype=np.uint8)
            p = refit_given(y, own.p, *self._residuals.take(np.array(chosen))[:2])
            found = self._adjusted[label, chosen] = Residuals(y - p, p, own.quarter + own.p - p)
        return found

    def _about_features(self, target: int, candidates: np.ndarray, given: np.ndarray) -> Evidence:
        """Counting is exact when no conditioner is binned; otherwise a label needs a model."""
        n_labels = self.variables.n_labels
        if not self._counts.is_binned(given).any():
            return self._counts.test_many([target], candidates, given)
        if target < n_labels:
            return self._score_tests(target, candidates.tolist(), given.tolist())
        return Evidence.stack([
            self._score_tests(v, [target], given.tolist()) if v < n_labels
            else self._counts.test_many([target], [v], given)
            for v in candidates.tolist()
        ])  # fmt: skip

    def _score_tests(self, label: int, candidates: list[int], given: list[int]) -> Evidence:
        scores = self._additive.efficient_scores(label, candidates, given)
        return Evidence.stack([score_test(*own, len(self._rows)) for own in scores])

    @cached_property
    def _counts(self) -> CountTest:
        return CountTest().bind(self.variables)

    @cached_property
    def _additive(self) -> AdditiveModels:
        return AdditiveModels(self.variables, self._rows)

    @cached_property
    def _label_strata(self) -> Strata:
        levels = as_levels(self.variables.labels[self._rows])
        return Strata(self._rows, np.arange(self.variables.n_labels), levels)

    @cached_property
    def _twins(self) -> np.ndarray:
        """A number for each variable, shared by labels that are copies or opposites."""
        labels = self.variables.labels
        twins = label_sets(np.ascontiguousarray((labels != labels[0]).T, dtype=np.uint8)).codes
        return np.concatenate([twins, self.variables.feature_indices])

    @cached_property
    def _correlations(self) -> np.ndarray:
        gram = self._residuals.errors @ self._residuals.errors.T
        scale = np.sqrt(np.maximum(gram.diagonal(), 1))
        return gram / np.outer(scale, scale)
