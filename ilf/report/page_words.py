"""The sentences of the page that change with the level."""

from collections.abc import Hashable
from typing import Any

from ilf._utils.text import counted
from ilf.data.label_values import is_on_off
from ilf.describe.inside import strongest_links
from ilf.describe.wording import rows_in_words
from ilf.factors.result import Result
from ilf.report import key
from ilf.report.scene import Scene, n_edges, within
from ilf.report.selection import Factor, subgroups_of

_MOST_IN_AN_EXAMPLE = 10


def about_data(result: Result) -> str:
    """What the result was found from."""
    record = result.record
    features = counted(len(result.feature_names), "feature")
    if record.is_given_probabilities:
        features = "a model's probabilities"
    return f"{rows_in_words(result)}, {counted(len(result.labels), 'label')} and {features}."


def headline(result: Result) -> str:
    """The result in a sentence or two, for a reader who does not know the theory."""
    sizes = [len(factor) for factor in result.factors if len(factor) > 1]
    n_labels, n_lone = len(result.labels), len(result.factors) - len(sizes)
    given = (
        f"Once {key.given(result)} are known" if key.given(result) else "With no features to go by"
    )
    if n_labels == 1:
        return "There is only one label, so there is nothing for it to depend on."
    if not sizes:
        return f"{given}, no dependence was found among the {n_labels:,} labels: each stands alone."
    who = f"{sum(sizes):,} of the {n_labels:,}" if n_lone else f"all {n_labels:,}"
    span = f"{sizes[0]:,}" if sizes[0] == sizes[-1] else f"{sizes[-1]:,} to {sizes[0]:,}"
    groups = f"{len(sizes):,} separate factors of {span} labels" if sizes[1:] else "one factor"
    rest = f" That leaves {counted(n_lone, 'label')} standing alone." if n_lone else ""
    return f"{given}, {who} labels still depend on others. They form {groups}.{rest}"


def findings(result: Result, scene: Scene) -> dict[str, str]:
    """What a reader should see first, under short headings."""
    largest = scene.factors[0]
    found = {
        "What holds it together": " ".join(key.causes(result, scene)[:2]),
        f"Inside factor {largest.number}": _inside(result, largest),
        "Strongest direct link": "".join(strongest_links(result.inside)[:1]),
    }
    if result.has_weak_dependence:
        found["Apart, but nearest to an edge"] = (
            f"{key.pairs_in_words(result, result.nearest_misses[:3])}."
        )
    return {heading: text for heading, text in found.items() if text}


def _inside(result: Result, factor: Factor) -> str:
    if not result.has_inside or factor.is_lone:
        return ""
    edges, links = n_edges(result, factor), len(within(result.links, [factor]))
    text = f"Its {edges:,} edges come down to {counted(links, 'direct link')}." * (
        links < 0.7 * edges
    )
    if groups := [labels for name, labels in subgroups_of(result, factor) if name]:
        small = [labels for labels in groups if len(labels) <= _MOST_IN_AN_EXAMPLE] or groups
        examples = " and ".join(f"({_names(labels, 5)})" for labels in small[:2])
        text += f" It has {counted(len(groups), 'subgroup')}, such as {examples}."
    return text.strip()


def why_gone(edge: dict[Any, Any], cut: Result) -> str:
    """Why an edge between two groups, which another level has, is not an edge at this one."""
    homes = [{cut.graph.nodes[label]["factor"] for label in group} for group in edge["blocks"]]
    if len(homes[0] | homes[1]) == 1:
        reason = "other edges already join the two groups, so it is not needed"
    elif edge["p_adjusted"] > cut.settings["alpha"]:
        reason = f"its adjusted p, {edge['p_adjusted']:.2g}, is above alpha"
    else:
        reason = "one of its groups has fallen apart, and the test was of that group as a whole"
    return f"The edge {between_groups(edge)} is not drawn at this level: {reason}."


def between_groups(edge: dict[Any, Any]) -> str:
    return "between the groups ({}) and ({})".format(*map(_names, edge["blocks"]))


def line_remarks(line: dict[Any, Any], values: dict[Hashable, tuple[Any, ...]]) -> str:
    """What an edge or a link has to say beyond its numbers."""
    remarks = []
    if line["borderline"]:
        remarks.append("borderline")
    a, b = line["source"], line["target"]
    if line["stroke"] in ("more", "less") and not (is_on_off(values[a]) and is_on_off(values[b])):
        other = values[b][-1 if line["sign"] > 0 else 0]
        remarks.append(f"{a}={values[a][-1]} goes with {b}={other}")
    if line["kind"] == "dag":
        remarks.append("joined by the DAG, with no test of their own")
    if line["kind"] == "rule":
        remarks.append("follows from an exact pattern")
    if line["kind"] == "block":
        remarks.append(between_groups(line))
    if not line["is_link"] and line["witness"]:
        remarks.append(f"also given {_names(line['witness'])}")
    if not line["is_link"] and line["modifier"] is not None:
        remarks.append(f"changes with {line['modifier']}")
    return "; ".join(remarks)


def _names(group: tuple[Hashable, ...], most: int = 6) -> str:
    rest = f" and {len(group) - most} more" if len(group) > most else ""
    names = list(map(str, group[:most]))
    return ("; " if any("," in name for name in names) else ", ").join(names) + rest
