"""Is the shortcut safe on this data? Look for dependence between the factors that it found."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ilf._utils.errors import InputError
from ilf._utils.parallel import Workers, one_thread
from ilf._utils.text import counted, listing
from ilf.data.names import align_columns, columns_behind
from ilf.data.probabilities import with_probabilities
from ilf.data.sample import Sample
from ilf.factors.blankets import features_for_all
from ilf.factors.context import RuleContext, Settings
from ilf.factors.decomposition import Decomposition, Names
from ilf.factors.findings import Findings, Group, pair_index
from ilf.factors.pipeline import check_settings, rows_to_test
from ilf.factors.sequential import sequential
from ilf.independence.base import IndependenceTest

_ASSUMPTIONS = {
    "composition": "Composition",
    "intersection": "Intersection",
    "dag": "faithfulness to its DAG",
}


class Violation(NamedTuple):
    """Two labels of different factors that are dependent given X and the labels ``given``."""

    pair: tuple[Hashable, Hashable]
    given: Names
    p_adjusted: float

    @property
    def labels(self) -> Names:
        """All the labels involved."""
        return (*self.pair, *self.given)


@dataclass(frozen=True, repr=False)
class AssumptionCheck:
    """What `check_assumptions` found. It is true if nothing is wrong, and prints in plain words.

    Attributes
    ----------
    method : the rule that was checked.
    violations : the dependence found between its factors, strongest evidence first.
    other_test : the test that found it, if that is not the one that the decomposition used.
    """

    method: str
    violations: tuple[Violation, ...]
    other_test: str | None = None

    def __bool__(self) -> bool:
        return self.ok

    @property
    def ok(self) -> bool:
        """No dependence was found between the factors."""
        return not self.violations

    @property
    def labels(self) -> Names:
        """Every label that takes part in a violation."""
        return tuple(dict.fromkeys(label for found in self.violations for label in found.labels))

    @property
    def suggested_method(self) -> str | None:
        """The rule to use instead, or None."""
        return None if self.ok else "sequential"

    def __repr__(self) -> str:
        if self.ok:
            return f"No dependence was found between the factors of the {self.method} rule."
        lines = [f"The {self.method} rule missed {counted(len(self.violations), 'link')}:"]
        for (a, b), given, p in self.violations:
            known = f"the features and {listing(given)} are" if given else "the features are"
            lines.append(
                f"- {a!r} and {b!r} are in different factors, but depend on each other once "
                f"{known} known (adjusted p {f'= {p:.2g}' if p > 1e-300 else '< 1e-300'})."
            )
        if self.method in _ASSUMPTIONS:
            lines.append(
                f"Either its assumption, {_ASSUMPTIONS[self.method]}, fails here, or its tests "
                "were too weak."
            )
        test = f", with the {self.other_test} test" if self.other_test else ""
        return "\n".join([*lines, f"Use method='sequential', which assumes nothing{test}."])


def check_assumptions(
    X: Any,
    Y: Any,
    decomposition: Decomposition,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    probabilities: Any = None,
    test: str | IndependenceTest | None = None,
    alpha: float = 0.05,
    n_jobs: int | None = None,
    progress: bool = False,
) -> AssumptionCheck:
    """Look for dependence between factors that a rule's assumption would hide, such as a parity.

    This runs the sequential rule on the pairs that the decomposition left apart. It finds wrong
    splits, not needless merges.

    Parameters
    ----------
    X, Y, groups, sample_weight, probabilities
        As they were given to `decompose`.
    decomposition : Decomposition
    test : str or IndependenceTest, optional
        By default ``"exact"`` if the decomposition used it, and otherwise ``"auto"``.
    alpha : float, default 0.05
        The chance of reporting any violation where the factors are right.
    n_jobs, progress
        As in `ILFDecomposer`.

    Returns
    -------
    AssumptionCheck
        True if nothing is wrong. It prints in plain words.

    Examples
    --------
    >>> from ilf import decompose
    >>> parity = [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]
    >>> check_assumptions(None, parity, decompose(None, parity, test="exact")).labels
    (0, 2, 1)
    """
    if not isinstance(decomposition, Decomposition):
        kind = type(decomposition).__name__
        raise InputError(f"The third argument must be a Decomposition, not {kind}.")
    settings, names = decomposition.settings, decomposition.labels
    test = test or ("exact" if settings["test"] == "exact" else "auto")
    shared = {name: settings[name] for name in ("min_effect", "bins", "random_state")}
    check_settings(checking := Settings("sequential", test=test, alpha=alpha, **shared))
    if X is None and decomposition.feature_names:
        raise InputError("X is None, but the decomposition was made with features.")
    record = decomposition._record
    for name, was_used, value in (
        ("groups", record.n_groups > 0, groups),
        ("sample_weight", record.is_weighted, sample_weight),
        ("probabilities", record.is_given_probabilities, probabilities),
    ):
        if was_used and value is None:
            raise InputError(f"The decomposition was made with {name}, so pass {name} here too.")
    X = columns_behind(X, decomposition.feature_names)
    sample = Sample.from_data(X, align_columns(Y, names, "label"), sample_weight, groups)
    if probabilities is not None:
        sample = with_probabilities(sample, probabilities)
    sample, original = rows_to_test(sample, checking).in_name_order()
    if sample.n_labels != len(names):
        raise InputError(f"Y has {sample.n_labels} labels, but the decomposition has {len(names)}.")
    sorted_names = [names[v] for v in original[: len(names)]]
    number = {name: v for v, name in enumerate(sorted_names)}
    factors = [tuple(number[name] for name in factor) for factor in decomposition.factors]
    if len(factors) == 1:
        return AssumptionCheck(settings["method"], ())
    context = RuleContext.bind(checking, sample, Workers(n_jobs, progress))
    with one_thread():
        links = _links_between(factors, sequential(context, factors), context)
    violations = (
        Violation((sorted_names[i], sorted_names[j]), tuple(sorted_names[v] for v in given), p)
        for (i, j), given, p in links
    )
    other_test = None if context.test.name == settings["test"] else context.test.name
    return AssumptionCheck(settings["method"], tuple(violations), other_test)


def _links_between(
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
