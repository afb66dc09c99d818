"""Why two labels are together or apart.

A page cannot hold this text for every pair at every level, so report/templates/pairs.js chooses
the same sentences by the same steps. A test holds the two texts equal.
"""

from collections.abc import Hashable
from itertools import pairwise

import networkx as nx

from ilf._utils.text import counted, listing
from ilf.describe import cautions, lines, sizes
from ilf.describe.patterns import pattern_sentence
from ilf.describe.sentences import say
from ilf.describe.wording import Row, count_text, given_in, has, numbers_text, row_noun
from ilf.factors.result import LEAD_ALPHA, Result

_MOST_ON_THE_WAY = 20
_MOST_FEATURES = 5


def explain(result: Result, a: Hashable, b: Hashable) -> str:
    """The verdict and its reasons, then the pair's sizes, a sentence to a line."""
    a, b = result.names(result.positions([a, b]))
    if a == b:
        return say("pair.same_label", a=repr(a))
    why = _why_together if nx.has_path(result.graph, a, b) else _why_apart
    found = why(result, a, b)
    if result.pair(a, b)["judged"]:
        found += _sizes(result, a, b) + _without_features(result, a, b)
    return "\n".join(found + _patterns(result, a, b))


def condition_of_tests(result: Result) -> str:
    """What each pair's own test was given."""
    given = given_in(result)
    return given.with_labels if result.settings["method"] == "intersection" else given.alone


def _why_together(result: Result, a: Hashable, b: Hashable) -> list[str]:
    chain = result.chain(a, b)
    between = chain[1:-1]
    key = "pair.together_through" if between else "pair.together"
    found = [say(key, a=repr(a), b=repr(b), labels=listing(between, _MOST_ON_THE_WAY))]
    found += [f"- {lines.edge_sentence(result, result.edge(u, v), u)}" for u, v in pairwise(chain)]
    # The links' models have no terms for three labels, so they cannot speak for such an edge.
    if result.has_inside and (between or not lines.is_of_triple(result.edge(a, b))):
        found.append(_way_of_links(result, a, b))
    if between or result.edge(a, b)["kind"] == "block":
        found.append(_own_test(result, result.pair(a, b)))
    return found


def _way_of_links(result: Result, a: Hashable, b: Hashable) -> str:
    link = result.link(a, b)
    if link is not None:
        return lines.link_sentence(result, link, a)
    i, j = result.positions([a, b])
    between = result.names(result.inside.through(i, j) or ())
    share_tendency = any(
        pattern.kind == "shared_tendency" and {i, j} <= set(pattern.labels)
        for _, pattern in result.inside.patterns
    )
    if share_tendency:
        key = "way.tendency_through" if between else "way.tendency"
    else:
        key = "way.through" if between else "way.spread"
    return say(key, alpha=f"{result.alpha:g}", labels=", then ".join(map(repr, between)))


def _why_apart(result: Result, a: Hashable, b: Hashable) -> list[str]:
    test = result.pair(a, b)
    rare = [label for label in (a, b) if label in result.too_rare]
    verdict = say("pair.open" if rare or not test["judged"] else "pair.apart", a=repr(a), b=repr(b))
    if rare:
        return [verdict, say("pair.too_rare", labels=listing(rare))]
    found = [verdict, _own_test(result, test)]
    if _outcome(result, test) in ("test.lead", "test.nothing") and not result.record.is_exact:
        found.append(say("pair.may_remain", rows=counted(test["n_rows"], "row")))
    return found


def _own_test(result: Result, test: Row) -> str:
    """Why a pair has no edge of its own."""
    if not test["judged"]:
        reason = cautions.why_not_judged(result, test["source"], test["target"])
        return say("test.not_judged", reason=reason)
    return say(
        _outcome(result, test),
        condition=condition_of_tests(result),
        numbers=numbers_text(result, test),
        alpha=f"{result.alpha:g}",
        min_effect=f"{result.settings['min_effect']:g}",
    )


def _outcome(result: Result, test: Row) -> str:
    if not test["judged"]:
        return "test.not_judged"
    if not has(test, "p_value"):
        return "test.not_made"
    if test["p_adjusted"] <= result.alpha:
        return "test.small_effect"
    if test["p_adjusted"] <= LEAD_ALPHA:
        return "test.strict_level"
    if test.get("direct"):
        return "test.only_link"
    return "test.lead" if test["p_value"] < LEAD_ALPHA else "test.nothing"


def _sizes(result: Result, a: Hashable, b: Hashable) -> list[str]:
    test = result.pair(a, b)
    given = given_in(result)
    ratio = sizes.ratio_sentence(result, test, a, b, given.alone)
    steps = [sizes.step_sentence(result, label) for label in (a, b)]
    found = list(filter(None, [ratio, *steps])) if ratio else []
    if has(test, "observed") and has(test, "expected"):
        rows = counted(round(test["observed"]), row_noun(result))
        expected = count_text(test["expected"])
        found.append(say("size.counts", rows=rows, expected=expected, given=given))
    found += [
        sizes.modification_sentence(result, modification, "modifier.of_pair")
        for modification in sizes.modifications(result)
        if {modification.source, modification.target} == {a, b}
    ]
    if test["edge"]:
        found += sizes.value_sentences(result, a, b)
    return found


def _without_features(result: Result, a: Hashable, b: Hashable) -> list[str]:
    """How the pair looks if nothing is given, and which features make the difference."""
    i, j = result.positions([a, b])
    found = []
    if not result.record.label_counts.is_unsigned[[i, j]].any():
        correlation = f"{result.correlations.iloc[i, j]:+.2f}"
        has_ranges = result.record.labels.is_cut[[i, j]].any()
        key = "pair.correlation_of_ranges" if has_ranges else "pair.correlation"
        found.append(say(key, given=given_in(result), correlation=correlation))
    shared = [feature for feature in result.boundaries[a] if feature in result.boundaries[b]]
    if shared:
        found.append(say("pair.shared_features", features=listing(shared, _MOST_FEATURES)))
    return found


def _patterns(result: Result, a: Hashable, b: Hashable) -> list[str]:
    """The rules that tie just these two, or that tie both alike."""
    ends = result.positions([a, b])
    return [
        pattern_sentence(result, pattern)
        for _, pattern in result.inside.patterns
        if pattern.kind != "shared_tendency"
        and set(ends) <= {pattern.label, *pattern.labels}
        and pattern.label in (None, *ends)
    ]
