"""Shrink X without assuming Composition: labels can jointly need a feature that none needs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ilf.boundaries.searches import complete
from ilf.factors.context import RuleContext
from ilf.factors.findings import Findings, Group


def label_blankets(context: RuleContext) -> tuple[Group, ...]:
    """Each label's boundary in X, with the features that matter only together."""
    boundaries = context.label_boundaries()
    if context.test.takes_all_features or context.test.is_oracle:
        return boundaries
    alone = [(label,) for label in range(context.n_labels)]
    return tuple(context.workers.map("Checking features", _blanket, alone, context, boundaries))


def features_for_all(context: RuleContext, boundaries: Sequence[Group]) -> Group:
    """What may stand for X in every test between labels: a blanket of the whole label set."""
    if context.test.takes_all_features:
        return tuple(context.features.tolist())
    return _blanket(tuple(range(context.n_labels)), context, boundaries)


def with_factor_features(findings: Findings, context: RuleContext) -> Findings:
    """Add the features of each factor of several labels."""
    cut = findings.cut(context.alpha, context.min_effect)
    factors = [factor for factor in cut.factors if len(factor) > 1]
    if not context.test.takes_all_features:
        run = context.workers.map
        features = run("Finding factors' features", _blanket, factors, context, findings.boundaries)
        return replace(findings, factor_boundaries=dict(zip(factors, features, strict=True)))
    # Such a test names the feature that a dependence changes with, which is the one to add.
    own = [list(boundary) for boundary in findings.boundaries]
    first = np.triu_indices(context.n_labels, 1)[0]
    for pair in np.flatnonzero(cut.joined & (findings.pairs.modifier >= context.n_labels)):
        own[first[pair]].append(int(findings.pairs.modifier[pair]))
    return replace(findings, factor_boundaries={f: union(own[v] for v in f) for f in factors})


def union(groups: Iterable[Iterable[int]]) -> Group:
    """The members of all groups, in the order met."""
    return tuple(dict.fromkeys(member for group in groups for member in group))


def _blanket(labels: Group, context: RuleContext, boundaries: Sequence[Group]) -> Group:
    start = union(boundaries[label] for label in labels)
    return tuple(complete(context.test, labels, start, context.features, context.boundary_alpha))
