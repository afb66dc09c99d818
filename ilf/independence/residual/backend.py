"""The residual test as a backend: it takes held-out probabilities, and routes each query."""

import copy
import math
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any, Self

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf._utils.parallel import Workers
from ilf._utils.settings import seed_from
from ilf.data.label_sets import label_sets, with_gaps
from ilf.independence.base import Evidence, IndependenceTest, Indices, TripleTest, by_chain_rule
from ilf.independence.counts import CountTest, as_indices
from ilf.independence.residual.label_groups import group_tests
from ilf.independence.residual.label_pairs import LabelPairs
from ilf.independence.residual.score_tests import score_test, summed
from ilf.independence.residual.triples import triple_tests
from ilf.marginals import Marginals, as_source
from ilf.marginals.additive import AdditiveModels

#: Pairs are tested in square tiles, whose sides have at most so many dichotomies and cells.
_MOST_PER_SIDE = 128
_CELLS_PER_SIDE = 2**24


class ResidualTest(IndependenceTest):
    """Predict each label from the features, out of fold, and test whether the residuals correlate.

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
        self._marginals = models
        self.label_pairs = LabelPairs(sample, models)
        self._rows = models.strata.rows
        self._distinct_features = models.strata.variables

    def test(self, a: Indices, b: Indices, given: Indices = ()) -> Evidence:
        return by_chain_rule(lambda u, v, z: self.test_many([u], [v], z).take(0), a, b, given)

    def test_many(self, a: Indices, candidates: Indices, given: Indices = ()) -> Evidence:
        if len(a) != 1 or len(candidates) == 0:
            return super().test_many(a, candidates, given)
        target = int(a[0])
        others = as_indices(candidates)
        known = as_indices(given)
        n_labels = self.variables.n_labels
        if target < n_labels and others.max() < n_labels and self._covers_features(known):
            given_labels = np.unique(known[known < n_labels])
            wanted = np.ones((1, len(others)), dtype=bool)
            found = self.label_pairs.test(np.array([target]), others, given_labels, wanted).take(0)
        else:
            found = self._about_features(target, others, known)
        is_known = np.isin(others, known) | (target in known)
        labels = known[known < n_labels]
        if len(labels) and target < n_labels:
            is_known |= np.isin(self._twins[others], self._twins[labels])
            is_known |= self._twins[target] in self._twins[labels]
        return found._replace(log_p=np.where(is_known, 0.0, found.log_p))

    def test_pairs(self, workers: Workers) -> Evidence:
        n_labels = self.variables.n_labels
        if n_labels < 2:
            return Evidence.stack([])
        dichotomies = self.label_pairs.dichotomies
        per_side = np.clip(_CELLS_PER_SIDE // self.variables.n_rows, 8, _MOST_PER_SIDE)
        n_sides = min(-(-dichotomies.first[-1] // per_side), n_labels)
        sides = np.array_split(np.arange(n_labels), n_sides)
        tiles = list(combinations_with_replacement(sides, 2))
        pairs, found = zip(*workers.map("Testing pairs", _test_tile, tiles, self), strict=True)
        first, second = np.hstack(pairs)
        return Evidence.stack(found).take(np.lexsort((second, first)))

    def test_groups(self, groups: Sequence[Sequence[int]]) -> Evidence:
        """A label of several values takes part with its first dichotomy."""
        first = self.label_pairs.dichotomies.first
        dichotomies = [first[list(group)].tolist() for group in groups]
        return group_tests(self.label_pairs.residuals, dichotomies, self.label_pairs.design)

    def test_triples(self, component: np.ndarray) -> list[TripleTest]:
        """A label of several values takes part with its first dichotomy."""
        pairs = self.label_pairs
        residuals = pairs.residuals
        if not self.variables.is_binary:
            residuals = residuals.take(pairs.dichotomies.first[:-1])
        return triple_tests(residuals, component, pairs.design)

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
        by_dichotomy = [
            [
                score_test(scores, n_rows)
                for scores in self._additive.efficient_scores(dichotomy, candidates, given)
            ]
            for dichotomy in self.label_pairs.dichotomies.of_labels([label])
        ]
        return Evidence.stack(
            [summed(list(own), n_rows) for own in zip(*by_dichotomy, strict=True)]
        )

    @cached_property
    def _counts(self) -> CountTest:
        return CountTest().bind(self.variables)

    @cached_property
    def _additive(self) -> AdditiveModels:
        return AdditiveModels(self.variables, self.label_pairs.dichotomies.sample, self._rows)

    @cached_property
    def _twins(self) -> np.ndarray:
        """A number for each variable, shared by labels that are copies but for their spelling."""
        labels = with_gaps(self.variables.labels, self.variables.observed)
        respelled = np.array([pd.factorize(column)[0] for column in labels.T], dtype=np.uint8)
        return np.concatenate([label_sets(respelled).codes, self.variables.feature_indices])


def _test_tile(
    tile: tuple[np.ndarray, np.ndarray], test: ResidualTest
) -> tuple[np.ndarray, Evidence]:
    """The pairs of an earlier label of one side with a later of the other, and their tests."""
    first, second = tile
    is_pair = np.less.outer(first, second)
    found = test.label_pairs.test(first, second, as_indices([]), is_pair)
    i, j = np.nonzero(is_pair)
    return np.array([first[i], second[j]]), found.take(is_pair)
