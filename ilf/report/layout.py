"""Lay out the label graph: a panel for each factor, and a grid of the lone labels last.

Lengths are in points, and y runs down.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ilf.factors.result import Result
from ilf.report import tiling
from ilf.report.lettering import shown, text_width
from ilf.report.parts_placement import place_components, place_in_boxes
from ilf.report.placement import NAME_HEIGHT, Network, Placement
from ilf.report.scene import Scene
from ilf.report.selection import Factor, lone_caption
from ilf.report.style import CAPTION_SIZE, LONE, Box, Size, node_radius

PADDING, CAPTION_HEIGHT = 8.0, 13.0
_LEAST_WIDTH, _CAPTION_WIDTH = 340.0, 56.0


class Panel(NamedTuple):
    """The box around a factor, or within it. That of the lone labels has no ``number``."""

    caption: str
    colour: str
    number: int | None
    box: Box


@dataclass(frozen=True, eq=False)
class Layout:
    """The centre of each label's node and name, in the order of ``labels``."""

    labels: list[Hashable]
    radii: np.ndarray
    nodes: np.ndarray
    names: np.ndarray
    panels: list[Panel]
    subgroups: list[Panel]
    size: Size


def lay_out(result: Result, scene: Scene, aspect: float) -> Layout:
    """Arrange the factors in a picture about ``aspect`` times as wide as it is high."""
    labels = scene.labels
    position = {label: j for j, label in enumerate(labels)}
    ends = [scene.lines[end].map(position).to_numpy(dtype=int) for end in ("source", "target")]
    network = Network(
        np.column_stack(ends),
        scene.lines["effect"].to_numpy(),
        node_radius(result.frequencies.loc[labels].to_numpy(), result.frequencies.max()),
        np.array([text_width(shown(label)) for label in labels]),
    )
    joined = [factor for factor in scene.factors if not factor.is_lone]
    # Small graphs have room to breathe; large ones must fit a page.
    spacing = float(np.interp(len(labels), [10, 150, 400], [62, 36, 27]))
    placements = []
    for factor in joined:
        own = network.among(np.array([position[label] for label in factor.labels]))
        placements.append(_place_factor(scene, factor, own, spacing, aspect))
    lone = network.among(np.arange(sum(len(factor.labels) for factor in joined), len(labels)))
    caption = lone_caption(len(lone.radii), scene.n_lone)
    boxes = _arrange(list(map(_panel_size, placements)), lone, caption, aspect)
    panels = [
        Panel(f"Factor {factor.number}", factor.colour, factor.number, box)
        for factor, box in zip(joined, boxes, strict=False)
    ]
    if scene.n_lone:
        placements.append(_grid(lone, boxes[-1][2]))
        panels.append(Panel(caption, LONE, None, boxes[-1]))
    points, subgroups = [], []
    for placement, panel in zip(placements, panels, strict=True):
        x, y = corner = _corner(placement, panel)
        points.append(np.stack([placement.nodes, placement.names]) + corner)
        subgroups += [
            panel._replace(caption=name, box=(left + x, top + y, width, height))
            for name, (left, top, width, height) in placement.boxes
        ]
    nodes, names = np.concatenate(points, axis=1)
    return Layout(labels, network.radii, nodes, names, panels, subgroups, tiling.extent(boxes))


def _arrange(sizes: list[Size], lone: Network, caption: str, aspect: float) -> list[Box]:
    """The boxes of the factors, then of any lone labels, in the tightest arrangement tried."""
    lone_width = 0.0
    if len(lone.radii):
        longest = max(lone.widths.max() + 3 * PADDING, text_width(caption, CAPTION_SIZE, True))
        lone_width = longest + 2 * PADDING

    def stacked(sizes: list[Size], width: float) -> list[Box]:
        grid = [(width, _panel_size(_grid(lone, width))[1])] if lone_width else []
        return tiling.tile(sizes + grid, width)

    def stacks(sizes: list[Size], least: float) -> list[list[Box]]:
        least = max(least, lone_width, *(width for width, _ in sizes))
        return [stacked(sizes, width) for width in tiling.widths_from(least)]

    options = stacks(sizes, _LEAST_WIDTH)
    if sizes and (sizes[1:] or lone_width):
        options += [tiling.beside(sizes[0], rest) for rest in stacks(sizes[1:], _LEAST_WIDTH / 3)]
    wide_enough = [boxes for boxes in options if tiling.extent(boxes)[0] >= _LEAST_WIDTH - 1]
    return tiling.tightest(wide_enough, aspect)


def _place_factor(
    scene: Scene, factor: Factor, network: Network, spacing: float, aspect: float
) -> Placement:
    spacing *= max(1.0, float(network.widths.mean()) / 45) ** 0.5
    position = {label: j for j, label in enumerate(factor.labels)}
    parts = {
        caption: np.array([position[label] for label in labels])
        for caption, labels in scene.boxes.get(factor.number, {}).items()
    }
    if len(parts) < 2:
        return place_components(network, spacing, aspect)
    return place_in_boxes(network, parts, 0.7 * spacing, aspect)


def _panel_size(placement: Placement) -> Size:
    width, height = placement.size
    return max(width, _CAPTION_WIDTH) + 2 * PADDING, height + 2 * PADDING + CAPTION_HEIGHT


def _corner(placement: Placement, panel: Panel) -> np.ndarray:
    """Where a placement starts, if it is to lie in the middle of its panel."""
    left, top, width, height = panel.box
    centre = np.array([left + width / 2, top + (height + CAPTION_HEIGHT) / 2])
    return np.asarray(centre - placement.size / 2)


def _grid(lone: Network, width: float) -> Placement:
    """Lone labels down as many columns as fit, largest first, each column as wide as it needs."""
    radii, widths = lone.radii, lone.widths
    order, room = np.argsort(-radii, kind="stable"), width - 2 * PADDING
    for n_rows in range(max(1, int(widths.sum() // room)), len(order) + 1):
        starts = np.arange(0, len(order), n_rows)
        indents = 2 * np.maximum.reduceat(radii[order], starts) + 3
        columns = indents + np.maximum.reduceat(widths[order], starts) + PADDING
        if columns.sum() <= room:
            break
    columns += (room - columns.sum()) / len(columns)
    heights = np.maximum(NAME_HEIGHT + 2, 2 * radii[order[:n_rows]] + 2)
    column, row = np.divmod(np.argsort(order), n_rows)
    left, y = (columns.cumsum() - columns)[column], (heights.cumsum() - heights / 2)[row]
    nodes = np.column_stack([left + (indents[column] - 3) / 2, y])
    names = np.column_stack([left + indents[column] + widths / 2, y])
    return Placement(nodes, names, np.array([room, heights.sum()]))
