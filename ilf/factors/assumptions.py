"""Is the shortcut safe on this data? Look for dependence between the factors that it found."""

import numpy as np

from ilf.factors.blankets import features_for_all
from ilf.factors.context import RuleContext
from ilf.factors.findings import Findings, Group, pair_index


def links_between(
    factors: list[Group], findings: Findings, context: RuleContext
) -> list[tuple[tuple[int, int], Group, float]]:
    """The edges that cross factors, each with a small witness; one for each set of labels."""
    factor = {label: k for k, members in enumerate(factors) for label in members}
    features = features_for_all(context, findings.boundaries)
    edges = [
        (findings.pairs.log_adjusted[pair_index(*pair, context.n_labels)], pair, given)
        for pair, given in findings.witnesses.items()
    ]
    edges += [(edge.log_adjusted, edge.pair, ()) for edge in findings.group_edges]
    links: dict[frozenset[int], tuple[tuple[int, int], Group, float]] = {}
    for log_adjusted, pair, given in sorted(edges):
        if factor[pair[0]] != factor[pair[1]]:
            needed = _needed_labels(pair, given, features, context)
            links.setdefault(frozenset(pair + needed), (pair, needed, float(np.exp(log_adjusted))))
    return list(links.values())


def _needed_labels(
    pair: tuple[int, int], given: Group, features: Group, context: RuleContext
) -> Group:
    """Drop each given label without which the pair is still plainly dependent."""

    def log_p(labels: Group) -> float:
        return float(context.test.test(pair[:1], pair[1:], [*labels, *features]).log_p)

    if not given:
        return given
    plain = max(log_p(given), 2 * np.log(context.alpha / context.n_labels))
    for label in given:
        fewer = tuple(v for v in given if v != label)
        if log_p(fewer) <= plain:
            given = fewer
    return given
