"""What the key of a graph says: only marks that are drawn, and what the drawing leaves out."""

from collections.abc import Hashable

import pandas as pd

from ilf.factors import Decomposition
from ilf.factors.wording import counted
from ilf.report import style
from ilf.report.lettering import shown
from ilf.report.scene import Scene, is_dense
from ilf.report.selection import Factor, lacks_inside

BORDERLINE = "borderline: other rows may not show it"
_TOO_RARE, _UNJUDGED = "too rare to judge", "not judged against every label"


def stroke_words(d: Decomposition) -> dict[str, str]:
    """What each stroke means. Labels of several values are high or low, not on or off."""
    words = {name: stroke.words for name, stroke in style.STROKES.items()}
    if any(len(values) > 2 for values in d._record.labels.spellings):
        words |= {"more": "rise together", "less": "one rises as the other falls"}
    return words


def strokes_drawn(lines: pd.DataFrame) -> list[str]:
    drawn = set(lines["stroke"])
    return [name for name in style.STROKES if name in drawn]


def unjudged_pairs(d: Decomposition) -> pd.DataFrame:
    """The pairs in different factors that no test could judge, but for labels that are too rare."""
    if "judged" not in d.pairs:
        return d.pairs[:0]
    pairs = d.pairs[~d.pairs["judged"]]
    factor = {label: k for k, labels in enumerate(d.factors) for label in labels}
    are_apart = pairs["source"].map(factor) != pairs["target"].map(factor)
    return pairs[are_apart & ~pairs["source"].isin(d.too_rare) & ~pairs["target"].isin(d.too_rare)]


def hollow_labels(d: Decomposition) -> dict[Hashable, str]:
    """The lone labels that may stand alone only for want of rows, each with the reason."""
    pairs = unjudged_pairs(d)
    in_doubt = {*pairs["source"], *pairs["target"]}
    lone = [labels[0] for labels in d.factors if len(labels) == 1 and labels[0] in in_doubt]
    return dict.fromkeys(d.too_rare, _TOO_RARE) | dict.fromkeys(lone, _UNJUDGED)


def lines_remark(d: Decomposition, scene: Scene) -> str:
    """Whether edges or direct links are drawn, or nothing if there is no line."""
    given = "given the features" if d.feature_names else "with no features to go by"
    edges = f"Edges: pairs that depend on each other, {given}."
    if not scene.subgroups:
        return edges if len(scene.lines) else ""
    linked = [factor for factor in scene.factors if factor.number in scene.subgroups]
    n_edges = sum(d.edges["source"].isin(factor.labels).sum() for factor in linked)
    known = "the features and the other labels" if d.feature_names else "the other labels"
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
    if (lacking := lacks_inside(d)) and (wants_links or any(is_dense(d, f) for f in joined)):
        found.append(lacking)
    return found + doubts(d)


def doubts(d: Decomposition) -> list[str]:
    """Why factors that are drawn apart may not be independent."""
    found = []
    if len(pairs := unjudged_pairs(d)):
        example = " and ".join(map(shown, pairs.iloc[0][["source", "target"]]))
        found.append(
            f"Could not judge {counted(len(pairs), 'pair')} in different factors "
            f"({'such as ' * (len(pairs) > 1)}{example}): apart does not mean independent there."
        )
    between = getattr(d, "between_factors", None)
    if between is not None and between.p_value <= d.settings["alpha"]:
        found.append("Weak dependence remains between the factors, though no single pair shows it.")
    return found


def _named(factors: list[Factor]) -> str:
    numbers = ", ".join(str(factor.number) for factor in factors)
    return f"Factor{'s' * (len(factors) > 1)} {numbers}"
