"""What holds one factor together, and how it comes apart. Factors go by position."""

from ilf._utils.text import counted, listing
from ilf.describe.lines import is_of_triple
from ilf.describe.patterns import pattern_sentence, without_label
from ilf.describe.sentences import say
from ilf.describe.wording import rough_percent
from ilf.factors.findings import Group
from ilf.factors.inside.patterns import closeness
from ilf.factors.result import Result

# These only keep a summary to a few lines, and were set by eye.
_MOST_WIDE_PATTERNS = 3
_MOST_TRIPLES = 3
_MOST_SUBGROUPS = 8
_MOST_NAMES = 8
_MOST_IN_AN_EXAMPLE = 10
_FEWEST_HUB_LINKS = 4
#: The links get a line if they leave out at least this many edges, and this share of them.
_FEWEST_INDIRECT = 3
_LEAST_INDIRECT_SHARE = 0.25
#: The squared correlation from which a rule between labels gets a line. A label that is nearly
#: always on is implied by many.
_WORTH_A_LINE = 0.05


def factor_lines(result: Result, k: int) -> list[str]:
    """The lines under a factor in the summary."""
    patterns = [pattern for factor, pattern in result.inside.patterns if factor == k]
    wide = [pattern for pattern in patterns if pattern.is_wide][:_MOST_WIDE_PATTERNS]
    lines = [pattern_sentence(result, pattern) for pattern in wide] + _triples(result, k)
    if result.has_inside and len(result.factors[k]) > 2:
        described = {pattern.label for pattern in wide}
        lines += _hub(result, k, described) or _few_links(result, k)
        lines += _subgroup_lines(result, k)
    others = patterns[len(wide) :]
    if others and closeness(others[0], result.record.seen) > _WORTH_A_LINE:
        lines.append(pattern_sentence(result, others[0]))
        if others[1:]:
            lines[-1] += " " + say("factor.more_patterns", n=len(others) - 1)
    return lines


def factor_in_brief(result: Result, k: int) -> str:
    """Its links and subgroups in a sentence each, where they are worth one."""
    if not result.has_inside or len(result.factors[k]) == 1:
        return ""
    found = _triples(result, k)[:1] + _few_links(result, k)
    subgroups = _subgroups(result, k)
    if subgroups:
        small = [group for group in subgroups if len(group) <= _MOST_IN_AN_EXAMPLE] or subgroups
        examples = [f"({listing(result.names(group), 5, quoted=False)})" for group in small[:2]]
        number = counted(len(subgroups), "subgroup")
        found.append(
            say("factor.subgroups_such_as", subgroups=number, examples=" and ".join(examples))
        )
    return " ".join(found)


def sets_heading(result: Result, n_sets: int, n_complete: int, has_common: bool) -> str:
    """What stands above a factor's commonest label sets."""
    if not n_complete:
        return say("factor.no_complete_row")
    rows = counted(n_complete, "complete row" if n_complete < result.n_rows else "row")
    return say("factor.sets" if has_common else "factor.rare_sets", n=n_sets, rows=rows)


def _triples(result: Result, k: int) -> list[str]:
    edges = result.edges[result.edges["source"].isin(result.factors[k])]
    triples = dict.fromkeys(
        tuple(sorted(result.positions([edge["source"], edge["target"], edge["modifier"]])))
        for edge in edges[edges["modifier"].notna()].to_dict("records")
        if is_of_triple(edge)
    )
    surest = list(triples)[:_MOST_TRIPLES]
    return [say("factor.triple", labels=listing(result.names(triple))) for triple in surest]


def _hub(result: Result, k: int, described: set[int | None]) -> list[str]:
    """The label that most of the links meet in, if there is one."""
    links = result.inside.graph.subgraph(result.cut.factors[k])
    hub, degree = max(links.degree, key=lambda node: node[1])
    n_links = links.number_of_edges()
    if degree < _FEWEST_HUB_LINKS or degree <= n_links / 2 or hub in described:
        return []
    text = say("factor.hub", label=repr(result.labels[hub]), n=degree, n_links=n_links)
    return [f"{text} {without_label(result, hub)}"]


def _few_links(result: Result, k: int) -> list[str]:
    n_edges = result.graph.subgraph(result.factors[k]).number_of_edges()
    n_links = result.inside.graph.subgraph(result.cut.factors[k]).number_of_edges()
    if n_edges - n_links < max(_FEWEST_INDIRECT, _LEAST_INDIRECT_SHARE * n_edges):
        return []
    edges = counted(n_edges, "edge")
    return [say("factor.few_links", edges=edges, links=counted(n_links, "direct link"))]


def _subgroups(result: Result, k: int) -> list[Group]:
    factor = result.cut.factors[k]
    parts = [group for group in result.inside.subgroups if group[0] in factor]
    return [group for group in parts if 1 < len(group) < len(factor)]


def _subgroup_lines(result: Result, k: int) -> list[str]:
    subgroups = _subgroups(result, k)
    if len(subgroups) < 2:
        return []
    lines = [_subgroup_heading(result, k, counted(len(subgroups), "subgroup"))]
    for rank, group in enumerate(subgroups[:_MOST_SUBGROUPS], 1):
        by_links = sorted(group, key=lambda label: -result.inside.graph.degree[label])
        central_first = sorted(by_links[:_MOST_NAMES]) + by_links[_MOST_NAMES:]
        names = listing(result.names(central_first), _MOST_NAMES, quoted=False)
        lines.append(f"  {k + 1}.{rank}: {names}")
    if len(subgroups) > _MOST_SUBGROUPS:
        lines.append("  " + say("factor.smaller_subgroups", n=len(subgroups) - _MOST_SUBGROUPS))
    return lines


def _subgroup_heading(result: Result, k: int, subgroups: str) -> str:
    kinds = {pattern.kind for factor, pattern in result.inside.patterns if factor == k}
    if "shared_tendency" in kinds:
        return say("factor.subgroups_beyond", subgroups=subgroups)
    if result.is_crowded(k):
        return say("factor.subgroups_crowded", subgroups=subgroups)
    share = result.share_within_subgroups(k)
    if share is None:
        return say("factor.subgroups", subgroups=subgroups)
    has_none_label = not set(result.record.seen.mostly_none_labels).isdisjoint(
        result.cut.factors[k]
    )
    key = "factor.subgroups_hold_rest" if has_none_label else "factor.subgroups_hold"
    return say(key, subgroups=subgroups, share=rough_percent(share))
