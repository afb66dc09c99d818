"""What the key of a graph says: only marks that are drawn, and what the drawing leaves out."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from ilf.data.label_values import is_on_off
from ilf.factors import Decomposition
from ilf.factors.wording import counted
from ilf.report import style
from ilf.report.lettering import shown
from ilf.report.scene import Scene, is_dense
from ilf.report.selection import Factor

BORDERLINE = "borderline: other rows may not show it"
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


def unjudged_pairs(d: Decomposition) -> np.ndarray:
    """The pairs in different factors that could not be judged, though neither label is too rare.

    Returns their labels' positions, (pairs, 2).
    """
    ends = np.column_stack(np.triu_indices(len(d.labels), 1))[~d._record.is_judged]
    is_rare = pd.Index(d.labels, dtype=object).isin(d.too_rare)
    return np.asarray(ends[np.not_equal(*d._cut.component[ends.T]) & ~is_rare[ends].any(axis=1)])


def hollow_labels(d: Decomposition) -> dict[Hashable, str]:
    """The lone labels that may stand alone only for want of rows, each with the reason."""
    in_doubt = {d.labels[j] for j in np.unique(unjudged_pairs(d))}
    lone = [labels[0] for labels in d.factors if len(labels) == 1 and labels[0] in in_doubt]
    return dict.fromkeys(d.too_rare, _TOO_RARE) | dict.fromkeys(lone, _UNJUDGED)


def lines_remark(d: Decomposition, scene: Scene) -> str:
    """Whether edges or direct links are drawn, or nothing if there is no line."""
    edges = f"Edges: pairs that depend on each other, {given_phrase(d)}."
    if not scene.subgroups:
        return edges if len(scene.lines) else ""
    linked = [factor for factor in scene.factors if factor.number in scene.subgroups]
    n_edges = sum(d.edges["source"].isin(factor.labels).sum() for factor in linked)
    known = f"{given(d)} and the other labels" if given(d) else "the other labels"
    links = (
        f"{counted(scene.lines['is_link'].sum(), 'direct link')}, in place of "
        f"{counted(n_edges, 'edge')}: the pairs that still depend, given {known}."
    )
    if not scene.lines["is_link"].all():
        links = f"{_named(linked)}: {links} Other factors: every edge."
    return links


def omissions(d: Decomposition, scene: Scene, wants_links: bool = False) -> list[str]:
    """Sentences on what a reader would wrongly conclude from the drawing alone."""
    found = []
    if any(len(subgroups) > 1 for subgroups in scene.subgroups.values()):
        found.append("White boxes are subgroups: parts of a factor that are nearly independent.")
    joined = [factor for factor in scene.factors if not factor.is_lone]
    if (lacking := d._lacks_inside) and (wants_links or any(is_dense(d, f) for f in joined)):
        found.append(lacking)
    return found + doubts(d)


def doubts(d: Decomposition) -> list[str]:
    """Why factors that are drawn apart may not be independent."""
    found = []
    if len(pairs := unjudged_pairs(d)):
        example = " and ".join(shown(d.labels[j]) for j in pairs[0])
        found.append(
            f"Could not judge {counted(len(pairs), 'pair')} in different factors "
            f"({'such as ' * (len(pairs) > 1)}{example}): apart does not mean independent there."
        )
    if not d._record.is_exact and d.between_factors.p_value <= d.settings["alpha"]:
        found.append("Weak dependence remains between the factors, though no single pair shows it.")
    return found


def _named(factors: list[Factor]) -> str:
    numbers = ", ".join(str(factor.number) for factor in factors)
    return f"Factor{'s' * (len(factors) > 1)} {numbers}"
