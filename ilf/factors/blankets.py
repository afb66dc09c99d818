"""Shrink X without assuming Composition: labels can jointly need a feature that none needs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ilf.boundaries.searches import complete
from ilf.factors.findings import Findings, Group
from ilf.factors.search import Search


def label_blankets(search: Search) -> tuple[Group, ...]:
    """Each label's boundary in X, with the features that matter only together."""
    boundaries = search.label_boundaries()
    if search.test.takes_all_features or search.test.is_oracle:
        return boundaries
    alone = [(label,) for label in range(search.n_labels)]
    return tuple(search.workers.map("Checking features", _blanket, alone, search, boundaries))


def features_for_all(search: Search, boundaries: Sequence[Group]) -> Group:
    """What may stand for X in every test between labels: a blanket of the whole label set."""
    if search.test.takes_all_features:
        return tuple(search.features.tolist())
    return _blanket(tuple(range(search.n_labels)), search, boundaries)


def with_factor_features(findings: Findings, search: Search) -> Findings:
    """Add the features of each factor of several labels."""
    cut = findings.cut(search.alpha, search.min_effect)
    factors = [factor for factor in cut.factors if len(factor) > 1]
    if not search.test.takes_all_features:
        run = search.workers.map
        features = run("Finding factors' features", _blanket, factors, search, findings.boundaries)
        return replace(findings, factor_boundaries=dict(zip(factors, features, strict=True)))
    # Such a test names the feature that a dependence changes with, which is the one to add.
    own = [list(boundary) for boundary in findings.boundaries]
    first = np.triu_indices(search.n_labels, 1)[0]
    for pair in np.flatnonzero(cut.joined & (findings.pairs.modifier >= search.n_labels)):
        own[first[pair]].append(int(findings.pairs.modifier[pair]))
    return replace(findings, factor_boundaries={f: union(own[v] for v in f) for f in factors})


def union(groups: Iterable[Iterable[int]]) -> Group:
    """The members of all groups, in the order met."""
    return tuple(dict.fromkeys(member for group in groups for member in group))


def _blanket(labels: Group, search: Search, boundaries: Sequence[Group]) -> Group:
    start = union(boundaries[label] for label in labels)
    return tuple(complete(search.test, labels, start, search.features, search.boundary_alpha))
