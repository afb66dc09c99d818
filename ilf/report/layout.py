"""Lay out the label graph: a panel for each factor, and a grid of the lone labels last.

Lengths are in points, and y runs down.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ilf.factors import Decomposition
from ilf.report.lettering import shown, text_width
from ilf.report.placement import NAME_HEIGHT, Placement, place
from ilf.report.selection import Factor
from ilf.report.style import LONE, Box, Size, node_radius

PADDING, CAPTION_HEIGHT = 8.0, 13.0
_GAP, _LEAST_WIDTH = 6.0, 340.0
_CAPTION_WIDTH = 56.0


class Panel(NamedTuple):
    """The box around a factor. That of the lone labels has no ``number``."""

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
    size: Size


def lay_out(d: Decomposition, factors: list[Factor], aspect: float) -> Layout:
    """Arrange the factors in a picture about ``aspect`` times as wide as it is high."""
    labels = [label for factor in factors for label in factor.labels]
    frequencies = d.frequencies.loc[labels].to_numpy()
    radii = node_radius(frequencies, d.frequencies.max())
    widths = np.array([text_width(shown(label)) for label in labels])
    joined = [factor for factor in factors if not factor.is_lone]
    starts = np.cumsum([0, *(len(factor.labels) for factor in joined)])
    members = [slice(*starts[k : k + 2]) for k in range(len(joined))]
    # Small graphs have room to breathe; large ones must fit a page.
    spacing = float(np.interp(len(labels), [10, 150, 400], [62, 36, 27]))
    placements = [
        _place_factor(d, factor, radii[part], widths[part], spacing)
        for factor, part in zip(joined, members, strict=True)
    ]
    lone = slice(starts[-1], len(labels))
    sizes = [_panel_size(placement) for placement in placements]
    boxes = _arrange(sizes, radii[lone], widths[lone], aspect)
    panels = [
        Panel(f"Factor {factor.number}", factor.colour, factor.number, box)
        for factor, box in zip(joined, boxes, strict=False)
    ]
    if len(joined) < len(factors):
        placements.append(_grid(radii[lone], widths[lone], boxes[-1][2]))
        panels.append(Panel("On their own", LONE, None, boxes[-1]))
    nodes, names = np.concatenate(list(map(_centred, placements, panels)), axis=1)
    return Layout(labels, radii, nodes, names, panels, _extent(boxes))


def _arrange(sizes: list[Size], radii: np.ndarray, widths: np.ndarray, aspect: float) -> list[Box]:
    """The boxes of the factors, then of any lone labels, in the tightest arrangement tried."""

    def stacked(sizes: list[Size], width: float) -> list[Box]:
        grid = [(width, _panel_size(_grid(radii, widths, width))[1])] if len(radii) else []
        return _tile(sizes + grid, width)

    def stacks(sizes: list[Size], least: float) -> list[list[Box]]:
        least = max(least, widths.max(initial=0) + 5 * PADDING, *(w for w, _ in sizes))
        return [stacked(sizes, width) for width in least * 1.04 ** np.arange(45)]

    def cost(boxes: list[Box]) -> float:
        width, height = _extent(boxes)
        return float(width * height * (1 + 0.5 * np.log(width / height / aspect) ** 2))

    options = stacks(sizes, _LEAST_WIDTH)
    if sizes and (sizes[1:] or len(radii)):
        options += [_beside(sizes[0], others) for others in stacks(sizes[1:], _LEAST_WIDTH / 3)]
    return min((boxes for boxes in options if _extent(boxes)[0] >= _LEAST_WIDTH - 1), key=cost)


def _beside(first: Size, others: list[Box]) -> list[Box]:
    """The first box on the left of the others, with both sides stretched to one height."""
    height = max(first[1], _extent(others)[1])
    stretch = (height + _GAP) / (_extent(others)[1] + _GAP)
    moved = [
        (x + first[0] + _GAP, y * stretch, w, (h + _GAP) * stretch - _GAP) for x, y, w, h in others
    ]
    return [(0.0, 0.0, first[0], height), *moved]


def _extent(boxes: list[Box]) -> Size:
    left, top, width, height = boxes[-1]
    return left + width, top + height


def _place_factor(
    d: Decomposition, factor: Factor, radii: np.ndarray, widths: np.ndarray, spacing: float
) -> Placement:
    position = {label: j for j, label in enumerate(factor.labels)}
    edges = d.edges[d.edges["source"].isin(factor.labels)]
    ends = np.column_stack([edges[end].map(position) for end in ("source", "target")])
    spacing *= max(1.0, float(widths.mean()) / 45) ** 0.5
    return place(ends, edges["effect"].to_numpy(), radii, widths, spacing)


def _panel_size(placement: Placement) -> Size:
    width, height = placement.size
    return max(width, _CAPTION_WIDTH) + 2 * PADDING, height + 2 * PADDING + CAPTION_HEIGHT


def _centred(placement: Placement, panel: Panel) -> np.ndarray:
    left, top, width, height = panel.box
    centre = np.array([left + width / 2, top + (height + CAPTION_HEIGHT) / 2])
    return np.asarray(np.stack([placement.nodes, placement.names]) + centre - placement.size / 2)


def _rows(sizes: list[Size], width: float) -> list[list[Size]]:
    rows: list[list[Size]] = []
    used = np.inf
    for size in sizes:
        if used + size[0] > width:
            rows.append([])
            used = 0.0
        rows[-1].append(size)
        used += size[0] + _GAP
    return rows


def _tile(sizes: list[Size], width: float) -> list[Box]:
    """Rows of boxes, in order, each row stretched to the full width."""
    rows = _rows(sizes, width)
    for share in (0.9, 0.8, 0.7, 0.6):  # even the rows out, where that takes no more of them
        if len(evener := _rows(sizes, share * width)) == len(rows):
            rows = evener
    boxes, top = [], 0.0
    for row in rows:
        height, left = max(h for _, h in row), 0.0
        stretch = (width - _GAP * (len(row) - 1)) / sum(w for w, _ in row)
        for w, _ in row:
            boxes.append((left, top, w * stretch, height))
            left += w * stretch + _GAP
        top += height + _GAP
    return boxes


def _grid(radii: np.ndarray, widths: np.ndarray, width: float) -> Placement:
    """Lone labels down as many columns as fit, largest first, each column as wide as it needs."""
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
