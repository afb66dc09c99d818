"""The residual test as a backend: it takes held-out probabilities, and routes each query."""

import copy
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf._utils.parallel import Workers
from ilf._utils.settings import seed_from
from ilf.data.label_sets import label_sets, with_gaps
from ilf.independence.base import Evidence, IndependenceTest, Indices, by_chain_rule
from ilf.independence.counts import CountTest, as_indices
from ilf.independence.residual.groups import group_tests
from ilf.independence.residual.label_pairs import LabelPairs
from ilf.independence.residual.score_tests import score_test, summed
from ilf.marginals import Marginals, as_source
from ilf.marginals.additive import AdditiveModels


class ResidualTest(IndependenceTest):
    """Predict each label from the features, out of fold, and test whether the errors go together.

    This is a variant of the generalised covariance measure (Shah and Peters, 2020), whose statistic
    is Σ_i (a_i - P(a | x_i)) (b_i - P(b | x_i)). ilf takes its tail by a saddlepoint approximation,
    allows for effects that both models miss, and also tests it within the strata of each feature,
    which finds dependence that changes sign. It takes missing labels, labels of several values,
    groups and sampling weights.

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
    takes_missing_labels = True
    takes_groups_and_weights = True
    takes_probabilities = True
    pools_labels = True

    def __init__(self, estimator: Any = None, *, random_state: Any = None) -> None:
        self.estimator = estimator
        self.random_state = random_state

    @property
    def name(self) -> str:
        return "residual"

    def prepare(self, workers: Workers) -> None:
        sample = self.variables
        for stale in ("_counts", "_additive", "_twins"):
            self.__dict__.pop(stale, None)
        source = as_source(self.estimator, sample.probabilities is not None)
        models = source.held_out(sample, seed_from(self.random_state), workers)
        self._marginals, self.label_pairs = models, LabelPairs(sample, models)
        self._rows, self._distinct_features, _ = models.strata

    def test(self, a: Indices, b: Indices, given: Indices = ()) -> Evidence:
        return by_chain_rule(lambda u, v, z: self.test_many([u], [v], z).take(0), a, b, given)

    def test_many(self, a: Indices, candidates: Indices, given: Indices = ()) -> Evidence:
        if len(a) != 1 or len(candidates) == 0:
            return super().test_many(a, candidates, given)
        target, others, known = int(a[0]), as_indices(candidates), as_indices(given)
        n_labels = self.variables.n_labels
        if target < n_labels and others.max() < n_labels and self._covers_features(known):
            found = self.label_pairs.test(target, others, np.unique(known[known < n_labels]))
        else:
            found = self._about_features(target, others, known)
        is_known = np.isin(others, known) | (target in known)
        if len(labels := known[known < n_labels]) and target < n_labels:
            is_known |= np.isin(self._twins[others], self._twins[labels])
            is_known |= self._twins[target] in self._twins[labels]
        return found._replace(log_p=np.where(is_known, 0.0, found.log_p))

    def test_groups(self, groups: Sequence[Sequence[int]]) -> Evidence:
        """A label of several values takes part with its first question."""
        first = self.label_pairs.questions.first
        questions = [first[list(group)].tolist() for group in groups]
        return group_tests(self.label_pairs.residuals, questions, self.label_pairs.design)

    def relevant_features(self, label: int, alpha: float) -> list[int]:
        found = self._marginals.features[label]
        strongest_first = sorted(found, key=found.__getitem__)
        return [f for f in strongest_first if found[f] <= math.log(alpha)]

    def label_models(self) -> Marginals:
        """The held-out probabilities that the bound test works from."""
        return self._marginals

    def with_models(self, models: Marginals) -> Self:
        """The same test of the same sample, from other label models."""
        other = copy.copy(self)
        other.estimator = models
        return other.bind(self.variables)

    def _covers_features(self, given: np.ndarray) -> bool:
        is_given = np.zeros(len(self.variables.names), dtype=bool)
        is_given[given] = True
        return bool(is_given[self._distinct_features].all())

    def _about_features(self, target: int, candidates: np.ndarray, given: np.ndarray) -> Evidence:
        """Counting is exact when no conditioner is binned; otherwise a label needs a model."""
        n_labels = self.variables.n_labels
        if self.variables.groups is not None or self.variables.weights is not None:
            raise InputError(
                "With groups or weights, the default test compares labels given all features, and "
                "nothing else. Keep boundary='iamb', and a method other than 'dag'."
            )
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
        if (
            self.variables.observed is not None
            and len(candidates) > 1
            and min(candidates) < self.variables.n_labels
        ):
            # Each label has its own gaps, so each test has its own rows.
            return Evidence.stack([self._score_tests(label, [v], given) for v in candidates])
        n_rows = max(self.variables.rows_with([label, *candidates, *given])[self._rows].sum(), 1)
        by_question = [
            [
                score_test(*own, n_rows)
                for own in self._additive.efficient_scores(question, candidates, given)
            ]
            for question in self.label_pairs.questions.of_labels([label])
        ]
        return Evidence.stack([summed(list(own), n_rows) for own in zip(*by_question, strict=True)])

    @cached_property
    def _counts(self) -> CountTest:
        return CountTest().bind(self.variables)

    @cached_property
    def _additive(self) -> AdditiveModels:
        return AdditiveModels(self.variables, self.label_pairs.questions.sample, self._rows)

    @cached_property
    def _twins(self) -> np.ndarray:
        """A number for each variable, shared by labels that are copies but for their spelling."""
        labels = with_gaps(self.variables.labels, self.variables.observed)
        respelled = np.array([pd.factorize(column)[0] for column in labels.T], dtype=np.uint8)
        return np.concatenate([label_sets(respelled).codes, self.variables.feature_indices])
