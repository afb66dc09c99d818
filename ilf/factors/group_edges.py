"""Group edges: dependence that no single pair shows, found by testing whole groups."""

from dataclasses import replace

import numpy as np

from ilf.factors.context import RuleContext
from ilf.factors.findings import Findings, Group, GroupEdge, pair_index, passes
from ilf.factors.triple_edges import TRIPLE_SHARE
from ilf.independence.base import Evidence

#: The part of alpha that goes to pairs. Triples and groups share the rest. Any split holds the
#: level; this one was tuned for power on the synthetic generators.
PAIR_SHARE = 0.85
#: A later round would get a ninetieth of the groups' part, or less.
_MOST_ROUNDS = 8


def find_group_edges(findings: Findings, context: RuleContext) -> tuple[GroupEdge, ...]:
    """Test the components against each other, join the dependent ones, and repeat.

    Each round is corrected for its own tests, and round k spends 1 / (k (k + 1)) of the groups'
    part of alpha, so that all rounds together stay within it.
    """
    for k in range(1, _MOST_ROUNDS + 1):
        groups = findings.cut(context.alpha, context.min_effect).factors
        if len(groups) < 2:
            break
        evidence = context.test.test_groups(groups)
        chances = len(evidence.log_p) * k * (k + 1) / (1 - PAIR_SHARE - TRIPLE_SHARE)
        adjusted = np.minimum(evidence.log_p + np.log(chances), 0)
        first, second = np.triu_indices(len(groups), 1)
        significant = np.flatnonzero(adjusted <= np.log(context.alpha))
        found = [
            _group_edge(
                groups[first[n]], groups[second[n]], evidence.take(n), adjusted[n], findings
            )
            for n in significant[np.argsort(adjusted[significant], kind="stable")]
        ]
        found = [edge for edge in found if passes(edge, context.alpha, context.min_effect)]
        if not found:
            break
        findings = replace(findings, group_edges=(*findings.group_edges, *found))
    return findings.cut(context.alpha, context.min_effect).group_edges


def _group_edge(
    first: Group, second: Group, evidence: Evidence, log_adjusted: float, findings: Findings
) -> GroupEdge:
    log_p = findings.pairs.log_p[pair_index(np.c_[list(first)], np.r_[second], findings.n_labels)]
    i, j = np.unravel_index(log_p.argmin(), log_p.shape)
    pair = min(first[i], second[j]), max(first[i], second[j])
    return GroupEdge(
        first,
        second,
        pair,
        log_p=float(evidence.log_p),
        log_adjusted=float(log_adjusted),
        effect=float(evidence.effect),
        sign=int(evidence.sign),
    )
