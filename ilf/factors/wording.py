"""A decomposition in plain words."""

from collections.abc import Hashable
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

from ilf._errors import listing

if TYPE_CHECKING:
    from ilf.factors.decomposition import Decomposition

_COUNT_TESTS = ("sp-mi", "g", "chi2", "permutation")


def counted(number: int, noun: str) -> str:
    """``1 label``, ``2 labels``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def summary(d: "Decomposition") -> str:
    """The factors, one a line, then the lone labels and the warnings."""
    lines = [
        f"{counted(len(d.labels), 'label')} in {counted(len(d.factors), 'factor')}, from "
        f"{counted(d.n_rows, 'row')} and {counted(len(d.feature_names), 'feature')}."
    ]
    for number, factor in enumerate(d.factors, 1):
        if len(factor) > 1:
            lines.append(f"Factor {number} ({len(factor)} labels): {', '.join(map(str, factor))}")
    if lone := [str(factor[0]) for factor in d.factors if len(factor) == 1]:
        lines.append(f"On their own ({counted(len(lone), 'label')}): {', '.join(lone)}")
    return "\n".join([*lines, *(f"Warning: {warning}" for warning in d.warnings)])


def warnings(d: "Decomposition") -> tuple[str, ...]:
    """What a reader should know before trusting the graph."""
    found = []
    constant = [label for label in d.too_rare if d.frequencies[label] in (0, 1)]
    if rare := [label for label in d.too_rare if label not in constant]:
        found.append(
            f"Too rare to judge: {listing(rare)}. Standing alone does not show that such a label "
            "is independent."
        )
    if constant:
        found.append(f"Constant in these rows, so nothing can be tested: {listing(constant)}.")
    features = set(d.feature_names)
    if both := [label for label in d.labels if isinstance(label, str) and label in features]:
        found.append(
            f"Named as both a label and a feature: {listing(both)}. A label that is also in X "
            "always stands alone."
        )
    if d.settings["correction"] is None and not d._record.is_exact and len(d.labels) > 2:
        n_pairs = len(d.labels) * (len(d.labels) - 1) // 2
        found.append(
            f"The {n_pairs:,} pairs were tested without a correction: chance alone would add about "
            f"{n_pairs * d.settings['alpha']:.2g} edges, and one is enough to merge two factors."
        )
    is_counted = d.settings["test"] in _COUNT_TESTS and not d._record.is_exact
    if is_counted and d.settings.get("binned_features"):
        found.append(
            "This test cuts numeric features into bins, so labels that only share such a feature "
            "can look dependent. The default test does not."
        )
    return tuple(found)


def explain(d: "Decomposition", a: Hashable, b: Hashable) -> str:
    """The shortest chain of edges between two labels, or the test that found none."""
    if a == b:
        return f"{a!r} is one label, so it is in its own factor."
    if not nx.has_path(d.graph, a, b):
        return _why_apart(d, a, b)
    path = nx.shortest_path(d.graph, a, b)
    through = f", through {listing(path[1:-1], 20)}" if len(path) > 2 else ""
    steps = [f"- {_describe_edge(u, v, d.graph.edges[u, v])}" for u, v in pairwise(path)]
    return "\n".join([f"{a!r} and {b!r} are together in one factor{through}:", *steps])


def _describe_edge(a: Hashable, b: Hashable, edge: dict[str, Any]) -> str:
    if edge["kind"] == "dag":
        return f"{a!r} and {b!r} are adjacent in the DAG, or have a child in common."
    relation = {
        1: "occur together more often than the features predict",
        -1: "occur together less often than the features predict",
        0: "depend on each other given the features",
    }[edge["sign"]]
    if edge["kind"] == "block":
        first, second = (f"({listing(block, 5)})" for block in edge["blocks"])
        return (
            f"Taken as groups, {first} and {second} {relation} ({_numbers(edge)}). No pair shows "
            f"it alone; {a!r} and {b!r} come closest."
        )
    if edge.get("witness"):
        relation += f", once {listing(edge['witness'])} are known too"
    if "modifier" in edge:
        relation += f", in a way that changes with {edge['modifier']!r}"
    return f"{a!r} and {b!r} {relation} ({_numbers(edge)})."


def _why_apart(d: "Decomposition", a: Hashable, b: Hashable) -> str:
    lines = [f"{a!r} and {b!r} are apart, in different factors: no chain of edges joins them."]
    pairs = d.pairs
    test = pairs[pairs["source"].isin([a, b]) & pairs["target"].isin([a, b])].iloc[0].to_dict()
    if test["p_adjusted"] <= d.settings["alpha"]:
        lines.append(
            f"They are dependent ({_numbers(test)}), but the effect is below "
            f"min_effect = {d.settings['min_effect']:g}."
        )
    elif not np.isnan(test["p_value"]):
        given = " and the other labels" if d.settings["method"] == "intersection" else ""
        lines.append(
            f"Their test found no dependence given the features{given} ({_numbers(test)}; "
            f"alpha = {d.settings['alpha']:g})."
        )
    raw = d.correlations.loc[a, b]
    shared = [feature for feature in d.boundaries[a] if feature in d.boundaries[b]]
    if shared and abs(raw) * np.sqrt(d.n_rows) > 3:
        lines.append(
            f"With the features ignored their correlation is {raw:+.2f}; "
            f"both depend on {listing(shared, 5)}."
        )
    if rare := [label for label in (a, b) if label in d.too_rare]:
        lines.append(f"Too rare to judge: {listing(rare)}. This does not show independence.")
    elif not d._record.is_exact:
        lines.append(f"Dependence too weak to show in {counted(d.n_rows, 'row')} may remain.")
    return "\n".join(lines)


def _numbers(test: dict[Any, Any]) -> str:
    parts = [_p("p", test["p_value"]), _p("adjusted p", test["p_adjusted"])]
    if not np.isnan(test["effect"]):
        parts.append(f"effect {test['effect']:.2f}")
    if "stability" in test:
        parts.append(f"in one factor in {test['stability']:.0%} of resamples")
    return ", ".join(parts)


def _p(name: str, value: float) -> str:
    return f"{name} < 1e-300" if value < 1e-300 else f"{name} = {value:.2g}"
