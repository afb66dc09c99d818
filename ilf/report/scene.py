"""What a drawing of the graph holds, the same for a figure and for the page."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ilf.factors import Decomposition
from ilf.report import style
from ilf.report.selection import Factor, Subgroup, leading_lone, subgroups_of

#: A factor is dense from this many labels, with more than this many edges for each. Set by eye.
_FEWEST_DENSE_LABELS, _MOST_EDGES_A_LABEL = 7, 2
MOST_LONE = 24


@dataclass(frozen=True, eq=False)
class Scene:
    """The labels and lines to draw.

    Attributes
    ----------
    factors : the joined factors, then the lone labels that are named.
    n_lone : how many labels stand alone, named or not.
    subgroups : by its number, the subgroups of each factor that is drawn by its direct links.
    lines : rows of `edge_lines` and `link_lines`.
    """

    factors: list[Factor]
    n_lone: int
    subgroups: dict[int, list[Subgroup]]
    lines: pd.DataFrame

    @property
    def labels(self) -> list[Hashable]:
        return [label for factor in self.factors for label in factor.labels]


def compose(
    d: Decomposition,
    factors: list[Factor],
    by_links: Literal["none", "dense", "all"] = "dense",
    most_lone: int = MOST_LONE,
) -> Scene:
    """Choose each factor's lines: its edges or, where the result has them, its direct links."""
    joined = [factor for factor in factors if not factor.is_lone]
    linked = []
    if by_links != "none" and not d._lacks_inside:
        linked = [factor for factor in joined if by_links == "all" or is_dense(d, factor)]
    subgroups = {factor.number: subgroups_of(d, factor) for factor in linked}
    lines = _within(edge_lines(d), [f for f in joined if f.number not in subgroups])
    if linked:
        lines = pd.concat([lines, _within(link_lines(d), linked)], ignore_index=True)
    named = leading_lone(d, factors, most_lone)
    return Scene(joined + named, len(factors) - len(joined), subgroups, lines)


def is_dense(d: Decomposition, factor: Factor) -> bool:
    """Whether a factor has too many edges for the eye to follow."""
    n_edges, n_labels = d.edges["source"].isin(factor.labels).sum(), len(factor.labels)
    return n_labels >= _FEWEST_DENSE_LABELS and bool(n_edges > _MOST_EDGES_A_LABEL * n_labels)


def edge_lines(d: Decomposition) -> pd.DataFrame:
    """The edges, each with the name of its ``stroke`` in `style.STROKES`."""
    edges = d.edges.assign(is_link=False)
    return edges.assign(stroke=np.where(edges["kind"] == "block", "block", _by_sign(edges)))


def link_lines(d: Decomposition) -> pd.DataFrame:
    """The direct links, likewise. One is borderline if the edge of its pair is."""
    edges = edge_lines(d)
    doubted = set(_ends(edges[edges["borderline"]]))
    borderline = np.array([ends in doubted for ends in _ends(d.links)]).astype(bool)
    return d.links.assign(is_link=True, borderline=borderline, stroke=_by_sign(d.links))


def _by_sign(lines: pd.DataFrame) -> np.ndarray:
    signs, is_measured = lines["sign"], lines["effect"].notna()
    return np.select([signs > 0, signs < 0, is_measured], ["more", "less", "varies"], "untested")


def _ends(lines: pd.DataFrame) -> list[frozenset[Hashable]]:
    return [frozenset(ends) for ends in zip(lines["source"], lines["target"], strict=True)]


def _within(lines: pd.DataFrame, factors: list[Factor]) -> pd.DataFrame:
    return lines[lines["source"].isin([label for factor in factors for label in factor.labels])]


def looks(scene: Scene, lines: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The width and opacity of each line. Weak ones fade in a crowd, or between subgroups."""
    widths = style.edge_width(lines["effect"].to_numpy(), lines["effect"].max())
    home = {
        label: subgroup.labels
        for subgroups in scene.subgroups.values()
        for subgroup in subgroups
        for label in subgroup.labels
    }
    ends = zip(lines["source"], lines["target"], strict=True)
    crosses = np.array([home.get(a) is not home.get(b) for a, b in ends], dtype=bool)
    least = style.least_opacity(len(lines))
    opacities = np.interp(widths, [0.6, 1.6], [least, style.EDGE_OPACITY])
    return widths, opacities * np.where(crosses, style.BETWEEN_SUBGROUPS, 1)
