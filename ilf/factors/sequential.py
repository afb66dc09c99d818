"""The sequential rule: the true factors, under no assumption, from a quadratic number of tests."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ilf._utils.parallel import progress_bar
from ilf.factors.blankets import features_for_all, label_blankets, with_factor_features
from ilf.factors.composition import composition
from ilf.factors.context import RuleContext
from ilf.factors.findings import Findings, Group, PairTests, pair_index, passes
from ilf.independence.counts import as_indices


def sequential(context: RuleContext, known: Sequence[Group] = ()) -> Findings:
    """Test each label against each later one that it is not yet connected to.

    The test is given X, all earlier labels, and the later ones already found independent of this
    label. Correct for every distribution and order, with at most one such test per pair
    (Gasse and Aussem, 2016; here given X). On a sample, ilf first looks at pairs given X alone.
    ``known`` lists groups to take as connected.
    """
    n = context.n_labels
    findings = _first_look(context)
    features = as_indices(features_for_all(context, findings.boundaries))
    cut = findings.cut(context.alpha, context.min_effect)
    component = np.arange(n)
    for group in (*cut.factors, *known):
        component[np.isin(component, component[list(group)])] = component[group[0]]
    first, second = np.triu_indices(n, 1)
    witnesses: dict[tuple[int, int], Group]
    witnesses = {(int(first[k]), int(second[k])): () for k in np.flatnonzero(cut.joined)}
    witnesses |= findings.witnesses
    # Outcomes choose the later tests, which rules out Holm: Bonferroni, over the open pairs.
    n_open = int((component[first] != component[second]).sum())
    penalty = np.log(2 * max(n_open, 1)) if context.correction else 0.0

    with progress_bar("Testing given other labels", n, context.workers.progress) as advance:
        for i in range(n):
            given = list(range(i))
            for j in range(i + 1, n):
                if component[i] == component[j]:
                    continue  # and j must not be given: it was not found independent
                evidence = context.test.test([i], [j], np.append(as_indices(given), features))
                result = PairTests.of(evidence, np.minimum(evidence.log_p + penalty, 0))
                is_edge = passes(result, context.alpha, context.min_effect)
                if is_edge or context.test.is_oracle:
                    for column, value in zip(findings.pairs, result, strict=True):
                        column[pair_index(i, j, n)] = value
                if is_edge:
                    witnesses[i, j] = tuple(given)
                    component[component == component[j]] = component[i]
                else:
                    given.append(j)
            advance(1)
    return with_factor_features(replace(findings, witnesses=witnesses, recuttable=False), context)


def _first_look(context: RuleContext) -> Findings:
    """On a sample, spend half of alpha on tests given X alone.

    Their edges are true under no assumption, they have the most power, and each saves later tests.
    """
    boundaries = label_blankets(context)
    if context.test.is_oracle:
        return Findings(PairTests.untested(context.n_labels), boundaries)
    chances = 2 if context.correction else 1
    findings = composition(replace(context, alpha=context.alpha / chances), boundaries)
    adjusted = np.minimum(findings.pairs.log_adjusted + np.log(chances), 0)
    group_edges = [
        edge._replace(log_adjusted=edge.log_adjusted + np.log(chances))
        for edge in findings.group_edges
    ]
    return replace(
        findings,
        pairs=findings.pairs._replace(log_adjusted=adjusted),
        group_edges=tuple(group_edges),
    )
