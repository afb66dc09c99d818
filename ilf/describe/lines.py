"""An edge or a direct link in words, from its row of `edges` or `links`."""

from collections.abc import Hashable

from ilf._utils.text import counted, listing, p_text
from ilf.data.label_values import is_on_off
from ilf.describe.sentences import say
from ilf.describe.sizes import ratio_sentence
from ilf.describe.wording import (
    Row,
    given_in,
    has,
    is_cut,
    numbers_text,
    on_name,
    size_text,
    value_text,
    values_of,
)
from ilf.factors.result import Result

_MOST_NAMES = 5


def edge_sentence(result: Result, edge: Row, start: Hashable) -> str:
    """How an edge's labels depend, and the evidence. The label ``start`` is named first."""
    if start != edge["source"]:
        blocks = edge["blocks"] and edge["blocks"][::-1]
        edge = {**edge, "source": start, "target": edge["source"], "blocks": blocks}
    ends = {"a": repr(edge["source"]), "b": repr(edge["target"])}
    if edge["kind"] == "dag":
        return say("edge.dag", **ends)
    relation = _relation_given(result, edge)
    numbers = numbers_text(result, edge)
    if edge["kind"] == "block":
        first, second = (listing(block, _MOST_NAMES) for block in edge["blocks"])
        text = say(
            "edge.groups", **ends, first=first, second=second, relation=relation, numbers=numbers
        )
    elif is_of_triple(edge):
        third = repr(edge["modifier"])
        text = say("edge.triple", **ends, c=third, given=given_in(result), numbers=numbers)
    else:
        if edge["witness"]:
            relation = say("edge.witness", relation=relation, labels=listing(edge["witness"]))
        if edge["modifier"] is not None and edge["sign"] == 0 and not result.has_crosstabs:
            relation = say("edge.modifier", relation=relation, feature=repr(edge["modifier"]))
        if edge["n_rows"] < result.n_rows:
            numbers += f", {counted(edge['n_rows'], 'row')}"
        text = say("edge", **ends, relation=relation, numbers=numbers)
    return f"{text} {say('edge.borderline')}" if edge["borderline"] else text


def link_sentence(result: Result, link: Row, start: Hashable) -> str:
    """That a pair is linked directly, the evidence and the size, with ``start`` named first."""
    if link["kind"] == "rule":
        return say("link.rule")
    if not link.get("given_labels", True):
        return say("link.by_edge")
    other = link["target"] if start == link["source"] else link["source"]
    size = ratio_sentence(result, link, start, other, given_in(result).with_labels)
    return f"{say('link.tested', numbers=numbers_text(result, link))} {size}".strip()


def link_size(result: Result, link: Row) -> str:
    """A link's labels and its size, under a heading that says what it is adjusted for."""
    fields = {
        "a": repr(on_name(result, link["source"])),
        "b": repr(on_name(result, link["target"])),
        "relation": relation_words(direction(link), not link.get("per_step")),
        "effect": f"{link['effect']:.2f}",
    }
    if not has(link, "odds_ratio"):
        fields["relation"] = relation_words(direction(link), _are_on_off(result, link))
        return say("link.effect", **fields)
    size = say("size.per_step", size=size_text(link)) if link["per_step"] else size_text(link)
    return say("link.ratio", **fields, size=size)


def direction(line: Row) -> str:
    """One of "more", "less", "varies", "untested" and "block"."""
    if line.get("kind") == "block":
        return "block"
    if line["sign"]:
        return "more" if line["sign"] > 0 else "less"
    return "varies" if has(line, "effect") else "untested"


def is_of_triple(line: Row) -> bool:
    """Whether an edge was found by how it changes with a third label."""
    return line.get("witness") == (line.get("modifier"),)


def relation_words(direction: str, are_on_off: bool) -> str:
    """A direction in a few words. Labels that are not just on or off are high or low."""
    if not are_on_off:
        direction = {"more": "rise", "less": "fall"}.get(direction, direction)
    return say(f"relation.{direction}")


def remarks(result: Result, line: Row) -> str:
    """What an edge or a link has to say beyond its numbers, in a few words."""
    found = []
    if line.get("borderline"):
        found.append(say("remark.borderline"))
    if direction(line) in ("more", "less") and _has_words(result, line):
        a, b = map(value_text, _values_that_go_together(result, line))
        found.append(say("remark.values", a=f"{line['source']}={a}", b=f"{line['target']}={b}"))
    if line["kind"] in ("dag", "rule"):
        found.append(say(f"remark.{line['kind']}"))
    if not line.get("given_labels", True):
        found.append(say("remark.by_edge"))
    if line["kind"] == "block":
        found.append(_between_groups(line))
    if is_of_triple(line):
        return "; ".join([*found, say("remark.triple", label=str(line["modifier"]))])
    if line.get("witness"):
        labels = listing(line["witness"], _MOST_NAMES, quoted=False)
        found.append(say("remark.witness", labels=labels))
    # Without a test of modifiers, the column only says which test found the edge.
    if line.get("modifier") is not None and (result.has_crosstabs or line["sign"] == 0):
        found.append(say("remark.modifier", feature=str(line["modifier"])))
    return "; ".join(found)


def why_gone(result: Result, edge: Row) -> str:
    """Why an edge between two groups, which another level has, is not an edge at this one."""
    first, second = edge["blocks"]
    if len(set(result.cut.component[result.positions([*first, *second])])) == 1:
        reason = say("gone.needless")
    elif edge["p_adjusted"] > result.alpha:
        reason = say("gone.above_alpha", p=p_text(edge["p_adjusted"], "adjusted p"))
    else:
        reason = say("gone.fallen_apart")
    return say("gone", groups=_between_groups(edge), reason=reason)


def _relation_given(result: Result, edge: Row) -> str:
    given = given_in(result)
    if edge["sign"] == 0:
        return say("edge.unsigned", given=given)
    if _are_on_off(result, edge):
        return say("edge.more" if edge["sign"] > 0 else "edge.less", given=given)
    if not _has_words(result, edge):
        return say("edge.rise" if edge["sign"] > 0 else "edge.fall", given=given)
    a, b = (
        repr(value) if isinstance(value, str) else value_text(value)
        for value in _values_that_go_together(result, edge)
    )
    return say("edge.values", given=given, a=a, b=b)


def _values_that_go_together(result: Result, line: Row) -> tuple[object, object]:
    """The source's highest value, and the end of the target's values that it goes with."""
    end = -1 if line["sign"] > 0 else 0
    return values_of(result, line["source"])[-1], values_of(result, line["target"])[end]


def _are_on_off(result: Result, line: Row) -> bool:
    return all(is_on_off(values_of(result, line[end])) for end in ("source", "target"))


def _has_words(result: Result, line: Row) -> bool:
    """Whether a label's values are words, which do not say which end is the high one."""
    for label in (line["source"], line["target"]):
        values = values_of(result, label)
        if isinstance(values[-1], str) and not is_on_off(values) and not is_cut(result, label):
            return True
    return False


def _between_groups(edge: Row) -> str:
    first, second = (listing(block, _MOST_NAMES, quoted=False) for block in edge["blocks"])
    return say("remark.groups", first=first, second=second)
