"""Weak ties: dependence that no single pair shows, found by testing whole groups."""

from dataclasses import replace

import numpy as np

from ilf.factors.findings import Findings, Group, Tie, pair_index, passes
from ilf.factors.search import Search
from ilf.independence.base import Evidence

#: The part of alpha that goes to pairs. The rest goes to ties.
PAIR_SHARE = 0.8
_MOST_ROUNDS = 8


def weak_ties(findings: Findings, search: Search) -> tuple[Tie, ...]:
    """Test the components against each other, join the dependent ones, and repeat.

    Each round is corrected for its own tests, and round k spends 1 / (k (k + 1)) of the ties'
    part of alpha, so that all rounds together stay within it.
    """
    for k in range(1, _MOST_ROUNDS + 1):
        groups = findings.cut(search.alpha, search.min_effect).factors
        if len(groups) < 2:
            break
        evidence = search.test.test_groups(groups)
        chances = len(evidence.log_p) * k * (k + 1) / (1 - PAIR_SHARE)
        adjusted = np.minimum(evidence.log_p + np.log(chances), 0)
        first, second = np.triu_indices(len(groups), 1)
        significant = np.flatnonzero(adjusted <= np.log(search.alpha))
        found = [
            _tie(groups[first[n]], groups[second[n]], evidence.take(n), adjusted[n], findings)
            for n in significant[np.argsort(adjusted[significant], kind="stable")]
        ]
        found = [tie for tie in found if passes(tie, search.alpha, search.min_effect)]
        if not found:
            break
        findings = replace(findings, ties=(*findings.ties, *found))
    return findings.cut(search.alpha, search.min_effect).ties


def _tie(
    first: Group, second: Group, evidence: Evidence, log_adjusted: float, findings: Findings
) -> Tie:
    log_p = findings.pairs.log_p[pair_index(np.c_[list(first)], np.r_[second], findings.n_labels)]
    i, j = np.unravel_index(log_p.argmin(), log_p.shape)
    pair = min(first[i], second[j]), max(first[i], second[j])
    numbers = float(evidence.log_p), float(log_adjusted), float(evidence.effect)
    return Tie(first, second, pair, *numbers, int(evidence.sign))
