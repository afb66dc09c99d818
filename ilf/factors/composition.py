"""The Composition rule: join two labels if they are dependent given the features."""

from dataclasses import replace

import numpy as np

from ilf.factors.corrections import adjust
from ilf.factors.findings import Findings, Group, PairTests
from ilf.factors.search import Search
from ilf.factors.ties import PAIR_SHARE, weak_ties
from ilf.independence.base import Evidence, IndependenceTest


def composition(search: Search, boundaries: tuple[Group, ...] | None = None) -> Findings:
    """Test each pair given X, or given each label's boundary in X. Correct under Composition.

    Without that assumption it can split a factor, such as three labels bound by parity, but it
    never merges two. It makes one boundary search and one batched query per label.
    """
    boundaries = boundaries or search.label_boundaries()
    evidence = given_features(search, boundaries)
    adjusted = adjust(evidence.log_p, search.correction)
    if not search.test.pools_labels:
        return Findings(PairTests.of(evidence, adjusted), boundaries)
    if search.correction is not None:
        adjusted = np.minimum(adjusted - np.log(PAIR_SHARE), 0)
    findings = Findings(PairTests.of(evidence, adjusted), boundaries)
    return replace(findings, ties=weak_ties(findings, search))


def given_features(search: Search, boundaries: tuple[Group, ...]) -> Evidence:
    """The test of each pair given X alone."""
    labels, run = range(search.n_labels), search.workers.map
    if search.test.takes_all_features:
        return Evidence.stack(run("Testing pairs", _against_later, labels, search.test))
    ordered = run("Testing pairs", _against_all, labels, search.test, boundaries)
    return one_per_pair(Evidence.stack(ordered), search)


def _against_later(label: int, test: IndependenceTest) -> Evidence:
    later = np.arange(label + 1, test.variables.n_labels)
    return test.test_many([label], later, test.variables.feature_indices)


def _against_all(label: int, test: IndependenceTest, boundaries: tuple[Group, ...]) -> Evidence:
    labels = np.arange(test.variables.n_labels)
    return test.test_many([label], labels[labels != label], boundaries[label])


def one_per_pair(ordered: Evidence, search: Search) -> Evidence:
    """From each label against all others: the weaker direction for "and", else the stronger."""
    i, j = np.triu_indices(search.n_labels, 1)
    forward, backward = i * (search.n_labels - 1) + j - 1, j * (search.n_labels - 1) + i
    is_weaker = ordered.log_p[forward] >= ordered.log_p[backward]
    chosen = ordered.take(np.where(is_weaker == (search.rule == "and"), forward, backward))
    if search.rule == "or" and search.correction is not None:
        return chosen._replace(log_p=np.minimum(chosen.log_p + np.log(2), 0))  # two chances
    return chosen
