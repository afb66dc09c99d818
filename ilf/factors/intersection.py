"""The Intersection rule: join two labels if they are dependent given everything else."""

from dataclasses import replace

import numpy as np

from ilf.boundaries.iamb import extend, without
from ilf.factors.blankets import features_for_all, label_blankets, with_factor_features
from ilf.factors.composition import one_per_pair
from ilf.factors.context import RuleContext
from ilf.factors.corrections import adjust
from ilf.factors.findings import Findings, Group, PairTests, passes
from ilf.independence.base import Evidence
from ilf.independence.conditioned import Conditioned


def intersection(context: RuleContext) -> Findings:
    """Test each pair given all else, or given each label's boundary among all other variables.

    Correct under Intersection, which holds if every label set is possible at every x. Without it
    the full form can split a factor, such as three copies, and the boundary form can also merge.
    """
    boundaries = label_blankets(context)
    test_pairs = _full_form if context.intersection_form == "full" else _boundary_form
    evidence, given = test_pairs(context, boundaries)
    pairs = PairTests.of(evidence, adjust(evidence.log_p, context.correction))
    # In the full form every pair's witness is all other labels, so only the edges' are spelled out.
    kept = passes(pairs, context.alpha, 0)
    if context.intersection_form == "boundary":
        kept = pairs.log_adjusted < 0  # an edge at some level
    edges = np.transpose(np.triu_indices(context.n_labels, 1))[kept]
    witnesses = {(i, j): tuple(sorted({*given[i], *given[j]} - {i, j})) for i, j in edges.tolist()}
    return with_factor_features(Findings(pairs, boundaries, witnesses), context)


def _full_form(context: RuleContext, boundaries: tuple[Group, ...]) -> tuple[Evidence, list[Group]]:
    """Each pair's test, and the labels that each label's tests were given."""
    labels = tuple(range(context.n_labels))
    run = context.workers.map
    if context.test.is_oracle or context.test.takes_all_features:
        features = features_for_all(context, boundaries)
        rows = run("Testing pairs", _against_later, labels, context, features)
        return Evidence.stack(rows), [labels] * len(labels)
    rows = run("Testing pairs", _against_all, labels, context, boundaries)
    return one_per_pair(Evidence.stack(rows), context), [labels] * len(labels)


def _against_later(label: int, context: RuleContext, features: Group) -> Evidence:
    others = without(range(context.n_labels), [label])
    return _each_given_rest(context, label, others[label:], [*others, *features])


def _against_all(label: int, context: RuleContext, boundaries: tuple[Group, ...]) -> Evidence:
    """Intersection lets a label's own features stand for X, if found given the other labels."""
    others = without(range(context.n_labels), [label])
    test = Conditioned(context.test, others)
    features = extend(test, [label], boundaries[label], context.features, context.boundary_alpha)
    return _each_given_rest(context, label, others, [*others, *features])


def _boundary_form(
    context: RuleContext, boundaries: tuple[Group, ...]
) -> tuple[Evidence, list[Group]]:
    rows = context.workers.map(
        "Finding boundaries", _given_boundary, range(context.n_labels), context
    )
    # The theory joins two labels if either is in the other's boundary. "and" only guards a sample.
    rule = "or" if context.test.is_oracle else context.rule
    evidence = one_per_pair(Evidence.stack([row for row, _ in rows]), replace(context, rule=rule))
    return evidence, [members for _, members in rows]


def _given_boundary(label: int, context: RuleContext) -> tuple[Evidence, Group]:
    """Test the label against each other label given the rest of its boundary; list those inside."""
    others = without(range(context.n_labels), [label])
    if context.test.takes_all_features:
        boundary = (*context.find_boundary([label], others, context.features), *context.features)
    else:
        boundary = context.find_boundary([label], context.all_but(label))
    inside = others[np.isin(others, boundary)]
    outside = without(others, boundary)
    evidence = Evidence.stack(
        [
            _each_given_rest(context, label, inside, list(boundary)),
            context.test.test_many([label], outside, boundary),
        ]
    )
    return evidence.take(np.argsort(np.r_[inside, outside])), tuple(inside.tolist())


def _each_given_rest(
    context: RuleContext, label: int, partners: np.ndarray, given: list[int]
) -> Evidence:
    rest = np.array(given, dtype=np.int64)
    return Evidence.stack([context.test.test([label], [j], rest[rest != j]) for j in partners])
