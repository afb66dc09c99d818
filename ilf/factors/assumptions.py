"""Is the shortcut safe on this data? Look for dependence between the factors that it found."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from ilf._utils.errors import InputError
from ilf._utils.parallel import Workers, one_thread
from ilf.data.names import align_columns, columns_behind
from ilf.data.probabilities import with_probabilities
from ilf.data.sample import Sample
from ilf.factors.blankets import features_for_all
from ilf.factors.context import RuleContext, Settings
from ilf.factors.findings import Findings, Group, pair_index
from ilf.factors.pipeline import check_settings, rows_to_test
from ilf.factors.result import Names, Result
from ilf.factors.sequential import sequential
from ilf.independence.base import IndependenceTest


class Violation(NamedTuple):
    """Two labels of different factors that are dependent given X and the labels ``given``."""

    pair: tuple[Hashable, Hashable]
    given: Names
    p_adjusted: float

    @property
    def labels(self) -> Names:
        """All the labels involved."""
        return (*self.pair, *self.given)


class Violations(NamedTuple):
    """The violations, and the test that found them if the result was made with another."""

    violations: tuple[Violation, ...]
    other_test: str | None = None


def find_violations(
    result: Result,
    X: Any,
    Y: Any,
    *,
    groups: Any,
    sample_weight: Any,
    probabilities: Any,
    test: str | IndependenceTest | None,
    alpha: float,
    workers: Workers,
) -> Violations:
    """Run the sequential rule, which assumes nothing, on the pairs that a result left apart."""
    used = result.settings
    settings = Settings(
        "sequential",
        test=test or ("exact" if used["test"] == "exact" else "auto"),
        alpha=alpha,
        min_effect=used["min_effect"],
        bins=used["bins"],
        random_state=used["random_state"],
    )
    check_settings(settings)
    sample = _same_sample(result, X, Y, groups, sample_weight, probabilities)
    sample, original = rows_to_test(sample, settings).in_name_order()
    if len(result.factors) == 1:
        return Violations(())
    names = result.names(original[: sample.n_labels])
    number = {name: v for v, name in enumerate(names)}
    factors = [tuple(number[name] for name in factor) for factor in result.factors]
    context = RuleContext.bind(settings, sample, workers)
    with one_thread():
        violations = _crossing_edges(factors, sequential(context, factors), context, names)
    return Violations(violations, None if context.test.name == used["test"] else context.test.name)


def _same_sample(
    result: Result, X: Any, Y: Any, groups: Any, sample_weight: Any, probabilities: Any
) -> Sample:
    """The data as the result saw it. What it was made with must be given again."""
    record = result.record
    if X is None and result.feature_names:
        raise InputError("X is None, but the decomposition was made with features.")
    if groups is None and not record.n_groups:
        groups = False  # or a repeating id in X would be taken for them
    X = columns_behind(X, result.feature_names)
    sample = Sample.from_data(X, align_columns(Y, result.labels, "label"), sample_weight, groups)
    for name, was_used, value in (
        ("groups", record.n_groups > 0, sample.groups),
        ("sample_weight", record.is_weighted, sample_weight),
        ("probabilities", record.is_given_probabilities, probabilities),
    ):
        if was_used and value is None:
            raise InputError(f"The decomposition was made with {name}, so pass {name} here too.")
    if sample.n_labels != len(result.labels):
        raise InputError(
            f"Y has {sample.n_labels} labels, but the decomposition has {len(result.labels)}."
        )
    return sample if probabilities is None else with_probabilities(sample, probabilities)


def _crossing_edges(
    factors: list[Group], findings: Findings, context: RuleContext, names: Names
) -> tuple[Violation, ...]:
    """The edges that cross factors, each with a small witness; one for each set of labels."""
    factor = {label: k for k, members in enumerate(factors) for label in members}
    features = features_for_all(context, findings.boundaries)
    edges = [
        (findings.pairs.log_adjusted[pair_index(*pair, context.n_labels)], pair, given)
        for pair, given in findings.witnesses.items()
    ]
    edges += [(edge.log_adjusted, edge.pair, ()) for edge in findings.group_edges]
    found: dict[frozenset[int], Violation] = {}
    for log_adjusted, (a, b), given in sorted(edges):
        if factor[a] != factor[b]:
            needed = _needed_labels((a, b), given, features, context)
            violation = Violation(
                pair=(names[a], names[b]),
                given=tuple(names[label] for label in needed),
                p_adjusted=float(np.exp(log_adjusted)),
            )
            found.setdefault(frozenset((a, b, *needed)), violation)
    return tuple(found.values())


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
