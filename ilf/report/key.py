"""What the key of a graph says: only marks that are drawn, and what the drawing leaves out."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from ilf._utils.text import counted
from ilf.data.label_values import is_on_off
from ilf.describe.inside import pattern_table
from ilf.describe.wording import what_is_lacking
from ilf.factors.result import Result
from ilf.report import style
from ilf.report.lettering import shown
from ilf.report.scene import Scene, is_dense, n_edges, within
from ilf.report.selection import Factor

BORDERLINE = "borderline: other rows may not show it"
_WIDE_PATTERNS = ("none_of_the_others", "exactly_one", "shared_tendency")
_TOO_RARE, _UNJUDGED = "too rare to judge", "not judged against every label"


def given(result: Result) -> str:
    """What the labels were conditioned on, or nothing."""
    if result.record.is_given_probabilities:
        return "the model's probabilities"
    return "the features" if result.feature_names else ""


def given_phrase(result: Result) -> str:
    return f"given {given(result)}" if given(result) else "with no features to go by"


def stroke_words(result: Result) -> dict[str, str]:
    """What each stroke means. Labels that are not just on or off are high or low."""
    words = {name: stroke.words for name, stroke in style.STROKES.items()}
    if not all(map(is_on_off, result.record.labels.spellings)):
        words |= {"more": "rise together", "less": "one rises as the other falls"}
    return words


def strokes_drawn(lines: pd.DataFrame) -> list[str]:
    drawn = set(lines["stroke"])
    return [name for name in style.STROKES if name in drawn]


def hollow_labels(result: Result) -> dict[Hashable, str]:
    """The lone labels that may stand alone only for want of rows, each with the reason."""
    in_doubt = {result.labels[j] for j in np.unique(result.open_pairs)}
    lone = [labels[0] for labels in result.factors if len(labels) == 1 and labels[0] in in_doubt]
    return dict.fromkeys(result.too_rare, _TOO_RARE) | dict.fromkeys(lone, _UNJUDGED)


def causes(result: Result, scene: Scene) -> list[str]:
    """The patterns that hold a whole dense factor together, which no lines could show."""
    dense = [f.number - 1 for f in scene.factors if not f.is_lone and is_dense(result, f)]
    patterns = pattern_table(result)
    patterns = patterns[patterns["kind"].isin(_WIDE_PATTERNS) & patterns["factor"].isin(dense)]
    has_several = sum(len(labels) > 1 for labels in result.factors) > 1
    return [
        shown(f"Factor {factor + 1}: {text}" if has_several else text, 400)
        for factor, text in patterns[["factor", "text"]].head(3).itertuples(index=False)
    ]


def lines_remark(result: Result, scene: Scene) -> str:
    """Whether edges or direct links are drawn, or nothing if there is no line."""
    lines = pd.concat([scene.lines, scene.left_out])
    if not scene.linked:
        return f"Edges: pairs that depend on each other, {given_phrase(result)}." * (len(lines) > 0)
    known = f"{given(result)} and the other labels" if given(result) else "the other labels"
    replaced = sum(n_edges(result, factor) for factor in scene.linked)
    links = (
        f"{counted(lines['is_link'].sum(), 'direct link')}, in place of "
        f"{counted(replaced, 'edge')}: the pairs that still depend, given {known}."
    )
    if not lines["is_link"].all():
        links = f"{_named(scene.linked)}: {links} Other factors: every edge."
    return links


def omissions(result: Result, scene: Scene, wants_links: bool = False) -> list[str]:
    """Sentences on what a reader would wrongly conclude from the drawing alone."""
    found = []
    if by_edges := [f for f in scene.factors if f.number in scene.boxes and f not in scene.linked]:
        n_links = len(within(result.links, by_edges))
        found.append(
            f"{_named(by_edges)}: drawn by edges, which are fewer than the {n_links:,} links."
        )
    if len(scene.left_out):
        noun = "link" if scene.left_out["is_link"].all() else "edge"
        left_out = counted(len(scene.left_out), noun)
        found.append(f'Not drawn: {left_out} of the label that means "none of the others".')
    if any(caption.startswith("Subgroup") for boxes in scene.boxes.values() for caption in boxes):
        found.append("Subgroups gather the most closely related labels of a factor.")
    joined = [factor for factor in scene.factors if not factor.is_lone]
    if (lacking := what_is_lacking(result)) and (
        wants_links or any(is_dense(result, f) for f in joined)
    ):
        found.append(lacking)
    return found + doubts(result)


def doubts(result: Result) -> list[str]:
    """Why factors that are drawn apart may not be independent."""
    found = []
    if len(pairs := result.open_pairs):
        example = pairs_in_words(result, pairs[:1])
        found.append(
            f"Could not judge {counted(len(pairs), 'pair')} in different factors "
            f"({'such as ' * (len(pairs) > 1)}{example}): apart does not mean independent there."
        )
    if result.has_weak_dependence:
        nearest = pairs_in_words(result, result.nearest_misses[:3])
        found.append(f"Weak dependence remains between the factors. Nearest to an edge: {nearest}.")
    return found


def pairs_in_words(result: Result, pairs: np.ndarray) -> str:
    return "; ".join(" and ".join(shown(result.labels[j]) for j in pair) for pair in pairs)


def _named(factors: list[Factor]) -> str:
    numbers = ", ".join(str(factor.number) for factor in factors)
    return f"Factor{'s' * (len(factors) > 1)} {numbers}"
