"""The inside of the factors in plain words."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from ilf._utils.text import listing
from ilf.data.label_values import is_on_off
from ilf.factors.findings import Group, pair_index
from ilf.factors.inside.description import Description, Link
from ilf.factors.inside.errors import leading_direction
from ilf.factors.inside.measuring import pairs_among
from ilf.factors.inside.patterns import closeness
from ilf.factors.inside.rules import EXACT, Pattern
from ilf.factors.inside.strengths import are_crowded
from ilf.factors.result import Result

#: The summary stays a few lines: it names at most this many of each kind of thing.
_FEW, _MOST_SUBGROUPS, _MOST_NAMES = 3, 8, 8
#: The squared correlation from which a rule between labels gets a line. A label that is nearly
#: always on is implied by many.
_WORTH_A_LINE = 0.05
_NOT_DIRECT = "No direct link shows once the other labels are known"


def factor_lines(inside: Description, number: int) -> list[str]:
    """What holds one factor together, and how it comes apart."""
    factor = inside.cut.factors[number]
    patterns = [pattern for k, pattern in inside.patterns if k == number]
    wide = [pattern for pattern in patterns if pattern.is_wide][:_FEW]
    lines = [describe_pattern(inside, pattern) for pattern in wide]
    if inside.inside is not None and len(factor) > 2:
        lines += _link_lines(inside, factor, {pattern.label for pattern in wide})
        lines += _subgroup_lines(inside, number)
    if (others := patterns[len(wide) :]) and closeness(others[0], inside.seen) > _WORTH_A_LINE:
        more = f" The patterns hold {len(others) - 1:,} more." if len(others) > 1 else ""
        lines.append(describe_pattern(inside, others[0]) + more)
    return lines


def strongest_links(inside: Description) -> list[str]:
    """Of the surest links, but for a "none" label's, the few with the largest effect."""
    if inside.inside is None:
        return []
    nones = set(inside.seen.mostly_none_labels)
    # The sizes are given the features alone, so they speak only for links that are edges too.
    surest = [
        link for link in inside.links if nones.isdisjoint(link[:2]) and inside.edges[link[:2]]
    ]
    strongest = sorted(surest[: 4 * _FEW], key=lambda link: -link.effect)
    return [
        f"{_names(inside, link[:2], ' and ')} {_size(inside, link)}." for link in strongest[:_FEW]
    ]


def pattern_table(result: Result) -> pd.DataFrame:
    """The patterns, each with its sentence in ``text``."""
    texts = [describe_pattern(result.inside, pattern) for _, pattern in result.inside.patterns]
    return result.patterns.assign(text=pd.Series(texts, dtype=str))


def describe_pattern(inside: Description, pattern: Pattern) -> str:
    """One pattern as a sentence or two."""
    labels, rows = _names(inside, pattern.labels), f"{pattern.n_rows:,} rows"
    if pattern.kind == "shared_tendency":
        return _describe_tendency(inside, pattern)
    if pattern.kind == "same":
        return f"{labels} are the same in every row, and on in {rows}."
    if pattern.kind == "exclusive":
        return f"{labels} exclude each other: {rows} have one of them, and none has two."
    if pattern.label is None:
        many = len(pattern.labels) > _MOST_NAMES
        which = f"these {len(pattern.labels)} labels" if many else labels
        if pattern.share == 1:
            return f"Every row has exactly one of {which}, as if they were one label's values."
        return f"Most rows ({_percent(pattern.share)}) have exactly one of {which}."
    label = _names(inside, [pattern.label])
    if pattern.kind == "implies":
        return f"{label} implies {labels}, in all of its {rows}."
    means = "means" if pattern.share >= EXACT else "mostly means"
    holds = "" if pattern.share == 1 else f" (in {_percent(pattern.share)} of {rows})"
    others = f"{len(pattern.labels)} others" if len(pattern.labels) > _FEW else labels
    return f'{label} {means} "none of {others}"{holds}. {_falls_apart(inside, pattern.label)}'


def describe_pair(inside: Description, a: int, b: int) -> list[str]:
    """For two labels of one factor: how they are linked, their size, and their rules."""
    lines = []
    if inside.inside is not None:
        lines += [_describe_way(inside, a, b), *describe_size(inside, a, b)]
    for _, pattern in inside.patterns:
        members = pattern.labels if pattern.label is None else (pattern.label, *pattern.labels)
        is_about = {a, b} <= set(members) and pattern.label in (None, a, b)
        if is_about and pattern.kind != "shared_tendency":
            lines.append(describe_pattern(inside, pattern))
    return lines


def describe_size(inside: Description, a: int, b: int) -> list[str]:
    """A sentence with two binary labels' odds ratio and counts; for others none."""
    counts = _counts(inside, a, b)
    return [f"Given the features, {_names(inside, (a, b), ' and ')} have {counts}."] * bool(counts)


def joined(names: Sequence[Hashable]) -> str:
    """Names without quotes, between commas, or between semicolons if they hold commas."""
    texts = list(map(str, names))
    return ("; " if any("," in text for text in texts) else ", ").join(texts)


def _describe_way(inside: Description, a: int, b: int) -> str:
    between = inside.through(a, b)
    tendencies = (p.labels for _, p in inside.patterns if p.kind == "shared_tendency")
    if between != () and any(a in labels and b in labels for labels in tendencies):
        way = f", and are linked through {_names(inside, between)}" if between else ""
        return f"{_NOT_DIRECT}: they share the tendency of the whole factor{way}."
    if between is None:
        return f"{_NOT_DIRECT}, nor a chain of links: their dependence is spread over many labels."
    if between:
        way = ", then ".join(repr(inside.names[label]) for label in between)
        return f"{_NOT_DIRECT}: they depend through {way}."
    return "They are linked directly: they still depend once the other labels are known too."


def _link_lines(inside: Description, factor: Group, subjects: set[int | None]) -> list[str]:
    """How many edges are direct, and the label that most links meet in, if there is one."""
    graph = inside.graph.subgraph(factor)
    n_links, n_edges = graph.number_of_edges(), inside.edges[np.ix_(factor, factor)].sum() // 2
    hub, degree = max(graph.degree, key=lambda node: node[1])
    if degree >= 4 and degree > n_links / 2 and hub not in subjects:
        name = repr(inside.names[hub])
        return [f"{name} is in {degree} of its {n_links} direct links. {_falls_apart(inside, hub)}"]
    n_indirect = n_edges - sum(inside.edges[a, b] for a, b in graph.edges)
    if n_indirect < max(_FEW, n_edges / 4):
        return []
    return [f"It has {n_edges:,} edges, but only {n_links:,} direct links."]


def _subgroup_lines(inside: Description, number: int) -> list[str]:
    factor, tree = inside.cut.factors[number], inside.trees[number]
    groups = [group for group in inside.subgroups if group[0] in factor]
    several = [group for group in groups if len(group) > 1]
    if len(several) < 2:
        return []
    nones = set(inside.seen.mostly_none_labels)
    # Setting a "none" label aside loses far more than any split of the rest.
    splits = [s for s in tree.splits if nones.isdisjoint(tree.order[s.start : s.stop])]
    losses, keeps = np.array([split.loss for split in splits]).clip(0), ""
    if losses.sum() > 0:
        kept = losses[[not split.cut for split in splits]].sum() / losses.sum()
        whose = "its" if len(splits) == len(tree.splits) else "the remaining"
        keeps = f", which hold {_percent(kept)} of {whose} dependence"
    assert inside.inside is not None
    if are_crowded(inside.inside.sizes, pairs_among(np.array(factor), len(inside.names))):
        keeps = ", whose labels go together more than the rest do"
    if any(k == number and p.kind == "shared_tendency" for k, p in inside.patterns):
        keeps = " beyond that tendency"
    lines = [f"It has {len(several)} subgroups{keeps}:"]
    for k, group in enumerate(several[:_MOST_SUBGROUPS], 1):
        central = sorted(group, key=lambda label: -inside.graph.degree[label])[:_MOST_NAMES]
        shown = joined([inside.names[label] for label in group if label in central])
        more = f" and {len(group) - len(central)} more" if len(group) > len(central) else ""
        lines.append(f"  {number + 1}.{k}: {shown}{more}")
    if len(several) > _MOST_SUBGROUPS:
        lines.append(f"  and {len(several) - _MOST_SUBGROUPS} smaller ones")
    return lines


def _describe_tendency(inside: Description, pattern: Pattern) -> str:
    assert inside.inside is not None
    labels = np.array(pattern.labels)
    loadings = leading_direction(inside.inside.strengths_among(labels, len(inside.names)).value)
    clearest = _names(inside, labels[np.argsort(-np.abs(loadings))[:2]].tolist(), " and ")
    is_plain = loadings.min() > -0.05 and inside.seen.is_binary[labels].all()
    meaning = ": rows with one of them tend to have the others too" if is_plain else ""
    return (
        f"One shared tendency explains {_percent(pattern.share)} of the dependence among "
        f"{len(labels)} labels{meaning}. It shows most in {clearest}, and may be a missing feature."
    )


def _falls_apart(inside: Description, label: int) -> str:
    sizes = [len(part) for part in inside.without(label)]
    if len(sizes) == 1:
        return f"Without it, the other {sizes[0]} still make one factor."
    several, n_lone = [str(size) for size in sizes if size > 1], sizes.count(1)
    parts = [f"{n_lone} lone label{'s' * (n_lone > 1)}"] * (n_lone > 0)
    if several:
        kind = "factors" if len(several) > 1 else "a factor"
        parts.insert(0, f"{kind} of {', '.join(several)} labels")
    return f"Without it, the rest fall apart into {' and '.join(parts)}."


def _size(inside: Description, link: Link) -> str:
    if link.sign != 0 and (counts := _counts(inside, link.first, link.second)):
        return f"have {counts}"
    relation = {1: "rise together", -1: "move apart", 0: "depend, in no one direction"}[link.sign]
    return f"{relation}, with an effect of {link.effect:.2f}"


def _counts(inside: Description, a: int, b: int) -> str:
    assert inside.inside is not None
    position = pair_index(a, b, len(inside.names))
    ratio, low, high, observed, expected = (float(v[position]) for v in inside.inside.sizes)
    if np.isnan(ratio):
        return ""
    size = f"{_number(ratio)} (95% interval {_number(low)} to {_number(high)})"
    if np.isinf(ratio):
        size = f"at least {_number(low)}"
    elif ratio == 0:
        size = f"at most {_number(high)}"
    together = f"{observed:,.0f} rows together against {_number(expected)} expected"
    return f"an odds ratio of {size}, and {together}"


def _names(inside: Description, labels: Sequence[int], joint: str = "") -> str:
    """A label of two values that are not just off and on goes by the value that counts as on."""
    names = []
    for label in labels:
        name, values = inside.names[label], inside.labels.spellings[label]
        names.append(f"{name}={values[1]}" if len(values) == 2 and not is_on_off(values) else name)
    return joint.join(map(repr, names)) if joint else listing(names, _MOST_NAMES)


def _number(value: float) -> str:
    if np.isinf(value):
        return "infinity"
    return f"{value:,.0f}" if value >= 9.95 else f"{value:.2g}"


def _percent(share: float) -> str:
    """Rounded, but never up to 100%."""
    return f"{min(share, 0.99) if share < 1 else 1:.0%}"
