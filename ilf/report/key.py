"""Which sentences go with a drawing: only marks that are drawn, and what it leaves out."""

import numpy as np
import pandas as pd

from ilf._utils.text import counted
from ilf.data.label_values import is_on_off
from ilf.describe.factors import factor_in_brief
from ilf.describe.lines import relation_words
from ilf.describe.patterns import pattern_sentence
from ilf.describe.sentences import say
from ilf.describe.sizes import modification_sentence, modifications
from ilf.describe.summary import strongest_links, what_is_lacking
from ilf.describe.wording import given_in
from ilf.factors.result import Result
from ilf.report import style
from ilf.report.lettering import shown
from ilf.report.scene import Scene, is_dense, n_edges, within
from ilf.report.selection import Factor

_MOST_CAUSES = 3
_MOST_MISSES = 3
_LONGEST_CAUSE = 400


def stroke_words(result: Result) -> dict[str, str]:
    """What each stroke means."""
    are_on_off = all(map(is_on_off, result.record.labels.spellings))
    return {name: relation_words(name, are_on_off) for name in style.STROKES}


def strokes_drawn(lines: pd.DataFrame) -> list[str]:
    drawn = set(lines["stroke"])
    return [name for name in style.STROKES if name in drawn]


def cards(result: Result, scene: Scene) -> dict[str, str]:
    """What a reader of the page should see first, under short headings."""
    found = {
        say("card.cause"): " ".join(causes(result, scene)[:2]),
        say("card.inside", number=1): factor_in_brief(result, 0),
        say("card.link", given=given_in(result)): "".join(strongest_links(result, 1)),
    }
    for surest in modifications(result)[:1]:
        heading = say("card.modifier", given=given_in(result))
        found[heading] = modification_sentence(result, surest, "modifier.named")
    if result.has_weak_dependence:
        found[say("card.misses")] = f"{_pairs(result, result.nearest_misses[:_MOST_MISSES])}."
    return {heading: text for heading, text in found.items() if text}


def causes(result: Result, scene: Scene) -> list[str]:
    """The patterns that hold a whole dense factor together, which no lines could show."""
    dense = [f.number - 1 for f in scene.factors if not f.is_lone and is_dense(result, f)]
    has_several = len(result.factors) - len(result.lone) > 1
    wide = [(k, pattern) for k, pattern in result.inside.patterns if pattern.is_wide and k in dense]
    found = []
    for k, pattern in wide[:_MOST_CAUSES]:
        text = pattern_sentence(result, pattern)
        found.append(shown(f"Factor {k + 1}: {text}" if has_several else text, _LONGEST_CAUSE))
    return found


def lines_remark(result: Result, scene: Scene) -> str:
    """Whether edges or direct links are drawn, or nothing if there is no line."""
    lines = pd.concat([scene.lines, scene.left_out])
    given = given_in(result)
    if not scene.linked:
        return say("key.edges", given=given) if len(lines) else ""
    links = say(
        "key.links",
        links=counted(lines["is_link"].sum(), "direct link"),
        edges=counted(sum(n_edges(result, factor) for factor in scene.linked), "edge"),
        given=given,
    )
    if lines["is_link"].all():
        return links
    return say("key.some_links", factors=_named(scene.linked), links=links)


def omissions(result: Result, scene: Scene, wants_links: bool = False) -> list[str]:
    """Sentences on what a reader would wrongly conclude from the drawing alone."""
    found = []
    by_edges = [f for f in scene.factors if f.number in scene.boxes and f not in scene.linked]
    if by_edges:
        n_links = len(within(result.links, by_edges))
        found.append(say("key.by_edges", factors=_named(by_edges), n=n_links))
    if len(scene.left_out):
        noun = "link" if scene.left_out["is_link"].all() else "edge"
        found.append(say("key.left_out", lines=counted(len(scene.left_out), noun)))
    if any(caption.startswith("Subgroup") for boxes in scene.boxes.values() for caption in boxes):
        found.append(say("key.subgroups"))
    has_dense = any(is_dense(result, factor) for factor in scene.factors if not factor.is_lone)
    if not result.has_inside and (wants_links or has_dense):
        found.append(what_is_lacking(result))
    return found + doubts(result)


def doubts(result: Result) -> list[str]:
    """Why factors that are drawn apart may not be independent."""
    found = []
    n_open = len(result.open_pairs)
    if n_open:
        key = "key.open_pairs" if n_open > 1 else "key.open_pair"
        found.append(say(key, n=n_open, example=_pairs(result, result.open_pairs[:1])))
    if result.has_weak_dependence:
        found.append(say("key.weak", pairs=_pairs(result, result.nearest_misses[:_MOST_MISSES])))
    return found


def _pairs(result: Result, pairs: np.ndarray) -> str:
    return "; ".join(" and ".join(map(shown, result.names(pair))) for pair in pairs)


def _named(factors: list[Factor]) -> str:
    numbers = ", ".join(str(factor.number) for factor in factors)
    return f"Factor{'s' * (len(factors) > 1)} {numbers}"
