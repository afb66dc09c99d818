"""The Intersection rule: join two labels if they are dependent given everything else."""

from dataclasses import replace

import numpy as np

from ilf.boundaries.iamb import extend, without
from ilf.factors.blankets import features_for_all, label_blankets, with_factor_features
from ilf.factors.composition import one_per_pair
from ilf.factors.corrections import adjust
from ilf.factors.findings import Findings, Group, PairTests, passes
from ilf.factors.search import Search
from ilf.independence.base import Evidence
from ilf.independence.conditioned import Conditioned


def intersection(search: Search) -> Findings:
    """Test each pair given all else, or given each label's boundary among all other variables.

    Correct under Intersection, which holds if every label set is possible at every x. Without it
    the full form can split a factor, such as three copies, and the boundary form can also merge.
    """
    boundaries = label_blankets(search)
    test_pairs = _full_form if search.intersection_form == "full" else _boundary_form
    evidence, given = test_pairs(search, boundaries)
    pairs = PairTests.of(evidence, adjust(evidence.log_p, search.correction))
    edges = np.transpose(np.triu_indices(search.n_labels, 1))[passes(pairs, search.alpha, 0)]
    witnesses = {(i, j): tuple(sorted({*given[i], *given[j]} - {i, j})) for i, j in edges.tolist()}
    return with_factor_features(Findings(pairs, boundaries, witnesses), search)


def _full_form(search: Search, boundaries: tuple[Group, ...]) -> tuple[Evidence, list[Group]]:
    """Each pair's test, and the labels that each label's tests were given."""
    labels, run = tuple(range(search.n_labels)), search.workers.map
    if search.test.is_oracle or search.test.takes_all_features:
        features = features_for_all(search, boundaries)
        rows = run("Testing pairs", _against_later, labels, search, features)
        return Evidence.stack(rows), [labels] * len(labels)
    rows = run("Testing pairs", _against_all, labels, search, boundaries)
    return one_per_pair(Evidence.stack(rows), search), [labels] * len(labels)


def _against_later(label: int, search: Search, features: Group) -> Evidence:
    others = without(range(search.n_labels), [label])
    return _each_given_rest(search, label, others[label:], [*others, *features])


def _against_all(label: int, search: Search, boundaries: tuple[Group, ...]) -> Evidence:
    """Intersection lets a label's own features stand for X, if found given the other labels."""
    others = without(range(search.n_labels), [label])
    test = Conditioned(search.test, others)
    features = extend(test, [label], boundaries[label], search.features, search.boundary_alpha)
    return _each_given_rest(search, label, others, [*others, *features])


def _boundary_form(search: Search, boundaries: tuple[Group, ...]) -> tuple[Evidence, list[Group]]:
    rows = search.workers.map("Finding boundaries", _given_boundary, range(search.n_labels), search)
    # The theory joins two labels if either is in the other's boundary. "and" only guards a sample.
    rule = "or" if search.test.is_oracle else search.rule
    evidence = one_per_pair(Evidence.stack([row for row, _ in rows]), replace(search, rule=rule))
    return evidence, [members for _, members in rows]


def _given_boundary(label: int, search: Search) -> tuple[Evidence, Group]:
    """Test the label against each other label given the rest of its boundary; list those inside."""
    others = without(range(search.n_labels), [label])
    if search.test.takes_all_features:
        boundary = (*search.find_boundary([label], others, search.features), *search.features)
    else:
        boundary = search.find_boundary([label], search.all_but(label))
    inside, outside = others[np.isin(others, boundary)], without(others, boundary)
    evidence = Evidence.stack(
        [
            _each_given_rest(search, label, inside, list(boundary)),
            search.test.test_many([label], outside, boundary),
        ]
    )
    return evidence.take(np.argsort(np.r_[inside, outside])), tuple(inside.tolist())


def _each_given_rest(
    search: Search, label: int, partners: np.ndarray, given: list[int]
) -> Evidence:
    rest = np.array(given, dtype=np.int64)
    return Evidence.stack([search.test.test([label], [j], rest[rest != j]) for j in partners])
