"""The Composition rule: join two labels if they are dependent given the features."""

from dataclasses import replace

import numpy as np

from ilf.factors.context import RuleContext
from ilf.factors.corrections import adjust
from ilf.factors.findings import Findings, Group, PairTests
from ilf.factors.group_edges import PAIR_SHARE, find_group_edges
from ilf.factors.triple_edges import with_triple_edges
from ilf.independence.base import Evidence, IndependenceTest


def composition(context: RuleContext, boundaries: tuple[Group, ...] | None = None) -> Findings:
    """Test each pair given X, or given each label's boundary in X. Correct under Composition.

    The default test is given all of X, so there the boundaries only describe the labels.
    Without that assumption it can split a factor, such as four labels bound by parity, but it
    never merges two. It makes one boundary search and one batched query per label. With count
    tests this is ILF-Compo (Gasse, Aussem and Elghazel, 2015), to which ilf adds the correction
    for the number of pairs and, where the test can pool labels, `with_triple_edges` and
    `find_group_edges`.
    """
    boundaries = boundaries or context.label_boundaries()
    evidence = given_features(context, boundaries)
    adjusted = adjust(evidence.log_p, context.correction)
    if not context.test.pools_labels:
        return Findings(PairTests.of(evidence, adjusted), boundaries)
    if context.correction is not None:
        adjusted = np.minimum(adjusted - np.log(PAIR_SHARE), 0)
    findings = with_triple_edges(Findings(PairTests.of(evidence, adjusted), boundaries), context)
    return replace(findings, group_edges=find_group_edges(findings, context))


def given_features(context: RuleContext, boundaries: tuple[Group, ...]) -> Evidence:
    """The test of each pair given X alone."""
    if context.test.takes_all_features:
        return context.test.test_pairs(context.workers)
    labels = range(context.n_labels)
    ordered = context.workers.map("Testing pairs", _against_all, labels, context.test, boundaries)
    return one_per_pair(Evidence.stack(ordered), context)


def _against_all(label: int, test: IndependenceTest, boundaries: tuple[Group, ...]) -> Evidence:
    labels = np.arange(test.variables.n_labels)
    return test.test_many([label], labels[labels != label], boundaries[label])


def one_per_pair(ordered: Evidence, context: RuleContext) -> Evidence:
    """From each label against all others: the weaker direction for "and", else the stronger."""
    i, j = np.triu_indices(context.n_labels, 1)
    forward = i * (context.n_labels - 1) + j - 1
    backward = j * (context.n_labels - 1) + i
    is_weaker = ordered.log_p[forward] >= ordered.log_p[backward]
    is_chosen = is_weaker if context.rule == "and" else ~is_weaker
    chosen = ordered.take(np.where(is_chosen, forward, backward))
    if context.rule == "or" and context.correction is not None:
        return chosen._replace(log_p=np.minimum(chosen.log_p + np.log(2), 0))  # two chances
    return chosen
