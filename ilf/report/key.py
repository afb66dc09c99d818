"""What the key of a graph says: only marks that are drawn, and what the drawing leaves out."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from ilf._utils.text import counted
from ilf.data.label_values import is_on_off
from ilf.decomposition import Decomposition
from ilf.describe.cautions import open_pairs
from ilf.report import style
from ilf.report.lettering import shown
from ilf.report.scene import Scene, is_dense, n_edges, within
from ilf.report.selection import Factor

BORDERLINE = "borderline: other rows may not show it"
_WIDE_PATTERNS = ("none_of_the_others", "exactly_one", "shared_tendency")
_TOO_RARE, _UNJUDGED = "too rare to judge", "not judged against every label"


def given(d: Decomposition) -> str:
    """What the labels were conditioned on, or nothing."""
    if d._record.is_given_probabilities:
        return "the model's probabilities"
    return "the features" if d.feature_names else ""


def given_phrase(d: Decomposition) -> str:
    return f"given {given(d)}" if given(d) else "with no features to go by"


def stroke_words(d: Decomposition) -> dict[str, str]:
    """What each stroke means. Labels that are not just on or off are high or low."""
    words = {name: stroke.words for name, stroke in style.STROKES.items()}
    if not all(map(is_on_off, d._record.labels.spellings)):
        words |= {"more": "rise together", "less": "one rises as the other falls"}
    return words


def strokes_drawn(lines: pd.DataFrame) -> list[str]:
    drawn = set(lines["stroke"])
    return [name for name in style.STROKES if name in drawn]


def hollow_labels(d: Decomposition) -> dict[Hashable, str]:
    """The lone labels that may stand alone only for want of rows, each with the reason."""
    in_doubt = {d.labels[j] for j in np.unique(open_pairs(d))}
    lone = [labels[0] for labels in d.factors if len(labels) == 1 and labels[0] in in_doubt]
    return dict.fromkeys(d.too_rare, _TOO_RARE) | dict.fromkeys(lone, _UNJUDGED)


def nearest_misses(d: Decomposition, most: int) -> np.ndarray:
    """The judged pairs in different factors that have the smallest p-values, if below 0.05."""
    ends = np.column_stack(np.triu_indices(len(d.labels), 1))
    log_p = d._record.findings.pairs.log_p
    is_near = np.not_equal(*d._cut.component[ends.T]) & d._record.is_judged & (log_p < np.log(0.05))
    return np.asarray(ends[is_near][np.argsort(log_p[is_near], kind="stable")[:most]])


def causes(d: Decomposition, scene: Scene) -> list[str]:
    """The patterns that hold a whole dense factor together, which no lines could show."""
    dense = [f.number - 1 for f in scene.factors if not f.is_lone and is_dense(d, f)]
    patterns = d.patterns[
        d.patterns["kind"].isin(_WIDE_PATTERNS) & d.patterns["factor"].isin(dense)
    ]
    has_several = sum(len(labels) > 1 for labels in d.factors) > 1
    return [
        shown(f"Factor {factor + 1}: {text}" if has_several else text, 400)
        for factor, text in patterns[["factor", "text"]].head(3).itertuples(index=False)
    ]


def lines_remark(d: Decomposition, scene: Scene) -> str:
    """Whether edges or direct links are drawn, or nothing if there is no line."""
    lines = pd.concat([scene.lines, scene.left_out])
    if not scene.linked:
        return f"Edges: pairs that depend on each other, {given_phrase(d)}." * (len(lines) > 0)
    known = f"{given(d)} and the other labels" if given(d) else "the other labels"
    replaced = sum(n_edges(d, factor) for factor in scene.linked)
    links = (
        f"{counted(lines['is_link'].sum(), 'direct link')}, in place of "
        f"{counted(replaced, 'edge')}: the pairs that still depend, given {known}."
    )
    if not lines["is_link"].all():
        links = f"{_named(scene.linked)}: {links} Other factors: every edge."
    return links


def omissions(d: Decomposition, scene: Scene, wants_links: bool = False) -> list[str]:
    """Sentences on what a reader would wrongly conclude from the drawing alone."""
    found = []
    if by_edges := [f for f in scene.factors if f.number in scene.boxes and f not in scene.linked]:
        n_links = len(within(d.links, by_edges))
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
    if (lacking := d._lacks_inside) and (wants_links or any(is_dense(d, f) for f in joined)):
        found.append(lacking)
    return found + doubts(d)


def doubts(d: Decomposition) -> list[str]:
    """Why factors that are drawn apart may not be independent."""
    found = []
    if len(pairs := open_pairs(d)):
        example = pairs_in_words(d, pairs[:1])
        found.append(
            f"Could not judge {counted(len(pairs), 'pair')} in different factors "
            f"({'such as ' * (len(pairs) > 1)}{example}): apart does not mean independent there."
        )
    if has_weak_dependence(d):
        nearest = pairs_in_words(d, nearest_misses(d, 3))
        found.append(f"Weak dependence remains between the factors. Nearest to an edge: {nearest}.")
    return found


def has_weak_dependence(d: Decomposition) -> bool:
    return not d._record.is_exact and d.between_factors.p_value <= d.settings["alpha"]


def pairs_in_words(d: Decomposition, pairs: np.ndarray) -> str:
    return "; ".join(" and ".join(shown(d.labels[j]) for j in pair) for pair in pairs)


def _named(factors: list[Factor]) -> str:
    numbers = ", ".join(str(factor.number) for factor in factors)
    return f"Factor{'s' * (len(factors) > 1)} {numbers}"
