"""What a drawing of the graph holds, the same for a figure and for the page."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ilf.describe.lines import direction
from ilf.factors.result import Result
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
    result: Result,
    factors: list[Factor],
    inside: Literal["none", "dense", "all"] = "dense",
    most_lone: int | None = None,
) -> Scene:
    """Choose the lines and boxes. ``inside`` says which factors show their links and subgroups."""
    joined = [factor for factor in factors if not factor.is_lone]
    opened = []
    if inside != "none" and result.has_inside:
        opened = [factor for factor in joined if inside == "all" or is_dense(result, factor)]
    # Where most rows have one label, all pairs repel once the others are known: edges say more.
    linked = [
        f for f in opened if inside == "all" or len(within(result.links, [f])) <= n_edges(result, f)
    ]
    lines = within(edge_lines(result), [factor for factor in joined if factor not in linked])
    if linked:
        lines = pd.concat([lines, within(link_lines(result), linked)], ignore_index=True)
    nones = [
        label for factor in opened if is_dense(result, factor) for label in _nones(result, factor)
    ]
    is_left_out = lines["source"].isin(nones) | lines["target"].isin(nones)
    return Scene(
        joined + leading_lone(result, factors, most_lone),
        len(factors) - len(joined),
        {factor.number: _boxes(result, factor, nones) for factor in opened},
        linked,
        lines[~is_left_out],
        lines[is_left_out],
    )


def _nones(result: Result, factor: Factor) -> list[Hashable]:
    patterns = result.patterns[result.patterns["factor"] == factor.number - 1]
    return patterns["label"][patterns["kind"] == "none_of_the_others"].tolist()


def _boxes(result: Result, factor: Factor, nones: list[Hashable]) -> dict[str, list[Hashable]]:
    boxes: dict[str, list[Hashable]] = {}
    subgroups = subgroups_of(result, factor)
    rest = "In no subgroup" if len(subgroups) > 1 else "The others"
    for name, labels in subgroups:
        for label in labels:
            if label not in nones:
                boxes.setdefault(f"Subgroup {name}" if name else rest, []).append(label)
    own = [label for label in nones if label in factor.labels]
    return boxes | ({_NONE_CAPTION: own} if own else {})


def n_edges(result: Result, factor: Factor) -> int:
    return int(result.edges["source"].isin(factor.labels).sum())


def is_dense(result: Result, factor: Factor) -> bool:
    """Whether a factor has too many edges for the eye to follow."""
    n_labels = len(factor.labels)
    return (
        n_labels >= _FEWEST_DENSE_LABELS
        and n_edges(result, factor) > _MOST_EDGES_A_LABEL * n_labels
    )


def edge_lines(result: Result) -> pd.DataFrame:
    """The edges, each with the name of its ``stroke`` in `style.STROKES`."""
    return result.edges.assign(is_link=False, stroke=_strokes(result.edges))


def link_lines(result: Result) -> pd.DataFrame:
    """The direct links, likewise, strongest first. One is borderline if the edge of its pair is."""
    links = result.links_by_strength
    doubted = set(_ends(result.edges[result.edges["borderline"]]))
    borderline = np.array([ends in doubted for ends in _ends(links)], dtype=bool)
    return links.assign(is_link=True, borderline=borderline, stroke=_strokes(links))


def _strokes(lines: pd.DataFrame) -> np.ndarray:
    rows = lines[["kind", "sign", "effect"]].to_dict("records")
    return np.array([direction(row) for row in rows], dtype=str)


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
