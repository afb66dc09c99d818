"""A decomposition in plain words."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from ilf._utils.text import counted, listing
from ilf.data.label_values import is_on_off
from ilf.data.labels import LabelSchema
from ilf.describe import cautions
from ilf.describe import inside as sentences
from ilf.factors.result import Result

#: The summary describes the inside of this many factors, and lists names up to so many characters.
_MOST_DESCRIBED, _LONGEST_LIST = 3, 300


def spell_set(schema: LabelSchema, labels: list[int], codes: list[int]) -> tuple[Hashable, ...]:
    """The labels that are on, and ``"name=value"`` for each that is not just on or off."""
    parts: list[Hashable] = []
    for label, code in zip(labels, codes, strict=True):
        name, values = schema.names[label], schema.spellings[label]
        if not is_on_off(values):
            parts.append(f"{name}={values[code]}")
        elif code:
            parts.append(name)
    return tuple(parts)


def label_set_table(result: Result, labels: Any) -> pd.DataFrame:
    """Some labels' code book, with each set spelled out."""
    members = result.positions(labels)
    seen = result.complete_sets(members)
    on = [spell_set(result.record.labels, members, values) for values in seen.sets.tolist()]
    return pd.DataFrame({"labels": on, "rows": seen.counts.astype(int)}).rename_axis("code")


def rows_in_words(result: Result) -> str:
    """``600 weighted rows in 300 groups``."""
    rows = counted(result.n_rows, "weighted row" if result.record.is_weighted else "row")
    return (
        f"{rows} in {counted(result.record.n_groups, 'group')}" if result.record.n_groups else rows
    )


def summary(result: Result) -> str:
    """The factors and their inside, then the lone labels, the doubts and the warnings."""
    record = result.record
    given = counted(len(result.feature_names), "feature")
    if record.is_given_probabilities:
        given = "a model's probabilities: an edge is dependence that this model misses"
    lines = [
        f"{counted(len(result.labels), 'label')} in {counted(len(result.factors), 'factor')}, from "
        f"{rows_in_words(result)} and {given}."
    ]
    for number, factor in enumerate(result.factors):
        if len(factor) == 1:
            break
        lines.append(f"Factor {number + 1} ({len(factor)} labels): {_listed(factor)}")
        if number < _MOST_DESCRIBED:
            lines += [f"  {line}" for line in sentences.factor_lines(result.inside, number)]
    if strongest := sentences.strongest_links(result.inside):
        lines += ["Strongest direct links:", *(f"  {line}" for line in strongest)]
    if lone := [factor[0] for factor in result.factors if len(factor) == 1]:
        lines.append(f"On their own ({counted(len(lone), 'label')}): {_listed(lone)}")
    if (
        not result.has_inside
        and record.settings["test"] == "residual"
        and len(result.factors[0]) > 1
    ):
        lines.append(what_is_lacking(result) or "")
    lines += [f"Doubt: {doubt}" for doubt in cautions.doubts(result)]
    return "\n".join([*lines, *(f"Warning: {warning}" for warning in cautions.warnings(result))])


def what_is_lacking(result: Result) -> str | None:
    """Why a result has no links, subgroups and sizes, and how to get them; None if it has."""
    record = result.record
    lacks = "This result has no direct links, subgroups or odds ratios"
    if record.inside is not None:
        return None
    if record.settings["test"] != "residual":
        return f"{lacks}: they need the label models of the default test. Decompose with that."
    if record.label_fit is None:
        return f"{lacks}: it was saved in format version 1. Decompose the data again for them."
    return f"{lacks}: the classifier had no use for them. Decompose the data for them."


def explain(result: Result, a: Hashable, b: Hashable) -> str:
    """A chain of edges between two labels and what links them, or the test that found none."""
    i, j = result.positions([a, b])
    a, b = result.names([i, j])
    if a == b:
        return f"{a!r} is one label, so it is in its own factor."
    if not nx.has_path(result.graph, a, b):
        return _why_apart(result, a, b)
    path = nx.shortest_path(result.graph, a, b)
    inside = sentences.describe_pair(result.inside, *result.positions([a, b]))
    between = (
        None
        if not result.has_inside or len(path) == 2
        else result.names(result.inside.through(i, j) or ())
    )
    if between and nx.is_path(
        result.graph, [a, *between, b]
    ):  # then the edges tell the whole story
        path, inside = [a, *between, b], []
    through = f", through {listing(path[1:-1], 20)}" if len(path) > 2 else ""
    steps = [f"- {_describe_edge(result, u, v)}" for u, v in pairwise(path)]
    return "\n".join([f"{a!r} and {b!r} are together in one factor{through}:", *steps, *inside])


def _describe_edge(result: Result, a: Hashable, b: Hashable) -> str:
    edge = result.graph.edges[a, b]
    doubt = " This edge is borderline." if edge["borderline"] else ""
    if edge["kind"] == "dag":
        return f"{a!r} and {b!r} are adjacent in the DAG, or have a child in common."
    given = "the model" if result.record.is_given_probabilities else "the features"
    predict = "predicts" if result.record.is_given_probabilities else "predict"
    spellings = [result.record.labels.spellings[label] for label in result.positions([a, b])]
    if edge["sign"] == 0:
        relation = f"depend on each other given {given}"
    elif all(map(is_on_off, spellings)):
        often = "more" if edge["sign"] > 0 else "less"
        relation = f"occur together {often} often than {given} {predict}"
    else:
        high, other = map(_quoted, (spellings[0][-1], spellings[1][-1 if edge["sign"] > 0 else 0]))
        relation = f"depend on each other given {given}, with {high} and {other} going together"
    if edge["kind"] == "block":
        first, second = (f"({listing(block, 5)})" for block in edge["blocks"])
        return (
            f"Taken as groups, {first} and {second} {relation} ({_numbers(edge)}). No pair shows "
            f"it alone; {a!r} and {b!r} come closest.{doubt}"
        )
    if edge.get("witness"):
        relation += f", once {listing(edge['witness'])} are known too"
    if "modifier" in edge:
        relation += f", in a way that changes with {edge['modifier']!r}"
    rows = f", {counted(edge['n_rows'], 'row')}" if edge["n_rows"] < result.n_rows else ""
    return f"{a!r} and {b!r} {relation} ({_numbers(edge)}{rows}).{doubt}"


def _why_apart(result: Result, a: Hashable, b: Hashable) -> str:
    lines = [f"{a!r} and {b!r} are apart, in different factors: no chain of edges joins them."]
    pairs = result.pairs
    test = pairs[pairs["source"].isin([a, b]) & pairs["target"].isin([a, b])].iloc[0].to_dict()
    rare = [label for label in (a, b) if label in result.too_rare]
    if not test["judged"]:
        if not rare:
            lines.append(
                f"The test could not judge this pair: {cautions.why_not_judged(result, a, b)}."
            )
    elif test["p_adjusted"] <= result.settings["alpha"]:
        lines.append(
            f"They are dependent ({_numbers(test)}), but the effect is below "
            f"min_effect = {result.settings['min_effect']:g}."
        )
    elif not np.isnan(test["p_value"]):
        given = " and the other labels" if result.settings["method"] == "intersection" else ""
        lines.append(
            f"Their test found no dependence given the features{given} ({_numbers(test)}; "
            f"alpha = {result.settings['alpha']:g})."
        )
    if test["judged"] and result.has_inside:
        lines += sentences.describe_size(result.inside, *result.positions([a, b]))
    raw = result.correlations.loc[a, b]
    shared = [feature for feature in result.boundaries[a] if feature in result.boundaries[b]]
    if shared and abs(raw) * np.sqrt(test["n_rows"]) > 3:
        lines.append(
            f"With the features ignored their correlation is {raw:+.2f}; "
            f"both depend on {listing(shared, 5)}."
        )
    if rare:
        lines.append(f"Too rare to judge: {listing(rare)}. This does not show independence.")
    elif not test["judged"]:
        lines.append("This does not show independence.")
    elif not result.record.is_exact:
        lines.append(f"Dependence too weak to show in {counted(test['n_rows'], 'row')} may remain.")
    return "\n".join(lines)


def _quoted(value: Any) -> str:
    """A gap turns a column of whole numbers into floats, which should not show."""
    return repr(value).removesuffix(".0")


def _listed(labels: Sequence[Hashable]) -> str:
    names = list(map(str, labels))
    n_shown = max(3, int((np.cumsum([len(name) + 2 for name in names]) <= _LONGEST_LIST).sum()))
    more = f" and {len(names) - n_shown:,} more" if len(names) > n_shown else ""
    return sentences.joined(names[:n_shown]) + more


def _numbers(test: dict[Any, Any]) -> str:
    parts = [_p("p", test["p_value"]), _p("adjusted p", test["p_adjusted"])]
    if not np.isnan(test["effect"]):
        parts.append(f"effect {test['effect']:.2f}")
    if "stability" in test:
        parts.append(f"in one factor in {test['stability']:.0%} of resamples")
    return ", ".join(parts)


def _p(name: str, value: float) -> str:
    return f"{name} < 1e-300" if value < 1e-300 else f"{name} = {value:.2g}"
