"""What a drawing of the graph holds, the same for a figure and for the page."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ilf.decomposition import Decomposition
from ilf.report import style
from ilf.report.selection import Factor, leading_lone, subgroups_of

#: A factor is dense from this many labels, with more than this many edges for each. Set by eye.
_FEWEST_DENSE_LABELS, _MOST_EDGES_A_LABEL = 7, 2
_NONE_CAPTION = '"None of the others"'


@dataclass(frozen=True, eq=False)
class Scene:
    """The labels and lines to draw.

    Attributes
    ----------
    factors : the joined factors, then the lone labels that are named.
    n_lone : how many labels stand alone, named or not.
    boxes : for each factor that is shown from inside, by its number: its boxes' labels by caption.
    linked : the factors that are drawn by their direct links.
    lines : rows of `edge_lines` and `link_lines`.
    left_out : those of a label that means "none of the others", which would cover all the rest.
    """

    factors: list[Factor]
    n_lone: int
    boxes: dict[int, dict[str, list[Hashable]]]
    linked: list[Factor]
    lines: pd.DataFrame
    left_out: pd.DataFrame

    @property
    def labels(self) -> list[Hashable]:
        return [label for factor in self.factors for label in factor.labels]


def compose(
    d: Decomposition,
    factors: list[Factor],
    inside: Literal["none", "dense", "all"] = "dense",
    most_lone: int | None = None,
) -> Scene:
    """Choose the lines and boxes. ``inside`` says which factors show their links and subgroups."""
    joined = [factor for factor in factors if not factor.is_lone]
    opened = []
    if inside != "none" and not d._lacks_inside:
        opened = [factor for factor in joined if inside == "all" or is_dense(d, factor)]
    # Where most rows have one label, all pairs repel once the others are known: edges say more.
    linked = [f for f in opened if inside == "all" or len(within(d.links, [f])) <= n_edges(d, f)]
    lines = within(edge_lines(d), [factor for factor in joined if factor not in linked])
    if linked:
        lines = pd.concat([lines, within(link_lines(d), linked)], ignore_index=True)
    nones = [label for factor in opened if is_dense(d, factor) for label in _nones(d, factor)]
    is_left_out = lines["source"].isin(nones) | lines["target"].isin(nones)
    return Scene(
        joined + leading_lone(d, factors, most_lone),
        len(factors) - len(joined),
        {factor.number: _boxes(d, factor, nones) for factor in opened},
        linked,
        lines[~is_left_out],
        lines[is_left_out],
    )


def _nones(d: Decomposition, factor: Factor) -> list[Hashable]:
    patterns = d.patterns[d.patterns["factor"] == factor.number - 1]
    return patterns["label"][patterns["kind"] == "none_of_the_others"].tolist()


def _boxes(d: Decomposition, factor: Factor, nones: list[Hashable]) -> dict[str, list[Hashable]]:
    boxes: dict[str, list[Hashable]] = {}
    subgroups = subgroups_of(d, factor)
    rest = "In no subgroup" if len(subgroups) > 1 else "The others"
    for name, labels in subgroups:
        for label in labels:
            if label not in nones:
                boxes.setdefault(f"Subgroup {name}" if name else rest, []).append(label)
    own = [label for label in nones if label in factor.labels]
    return boxes | ({_NONE_CAPTION: own} if own else {})


def n_edges(d: Decomposition, factor: Factor) -> int:
    return int(d.edges["source"].isin(factor.labels).sum())


def is_dense(d: Decomposition, factor: Factor) -> bool:
    """Whether a factor has too many edges for the eye to follow."""
    n_labels = len(factor.labels)
    return n_labels >= _FEWEST_DENSE_LABELS and n_edges(d, factor) > _MOST_EDGES_A_LABEL * n_labels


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


def within(lines: pd.DataFrame, factors: list[Factor]) -> pd.DataFrame:
    return lines[lines["source"].isin([label for factor in factors for label in factor.labels])]


def looks(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """The width and opacity of each line. Weak ones fade in a crowd, or between subgroups."""
    lines = scene.lines
    widths = style.edge_width(lines["effect"].to_numpy(), lines["effect"].max())
    home = {
        label: caption
        for boxes in scene.boxes.values()
        for caption, labels in boxes.items()
        for label in labels
    }
    ends = zip(lines["source"], lines["target"], strict=True)
    crosses = np.array([home.get(a) != home.get(b) for a, b in ends], dtype=bool)
    least = style.least_opacity(len(lines), len({*lines["source"], *lines["target"]}))
    opacities = np.interp(widths, [0.6, 1.6], [least, style.EDGE_OPACITY])
    return widths, opacities * np.where(crosses, style.BETWEEN_SUBGROUPS, 1)
