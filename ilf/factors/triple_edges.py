"""Edges from three labels that depend only together. Each is a pair given the third label."""

import math
from dataclasses import replace
from itertools import permutations

from ilf.factors.context import RuleContext
from ilf.factors.findings import Findings, PairTests, pair_index

#: The part of alpha that goes to triples. A convention: a parity is seldom weak.
TRIPLE_SHARE = 0.02


def with_triple_edges(findings: Findings, context: RuleContext) -> Findings:
    """Join the components of each dependent triple, by the pairs that it has across them."""
    component = findings.cut(context.alpha, context.min_effect).component
    pairs = PairTests(*(column.copy() for column in findings.pairs))
    witnesses = dict(findings.witnesses)
    for triple in context.test.test_triples(component):
        log_adjusted = triple.log_adjusted - math.log(TRIPLE_SHARE)
        if log_adjusted > math.log(context.alpha) or triple.effect < context.min_effect:
            continue
        for a, b, third in permutations(triple.labels):
            if a < b and component[a] != component[b] and (a, b) not in witnesses:
                witnesses[a, b] = (third,)
                pair = pair_index(a, b, context.n_labels)
                pairs.log_p[pair] = triple.log_p
                pairs.log_adjusted[pair] = log_adjusted
                pairs.effect[pair] = triple.effect
                pairs.sign[pair] = 0
                pairs.modifier[pair] = third
    return replace(findings, pairs=pairs, witnesses=witnesses)
