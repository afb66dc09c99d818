"""Place a factor part by part: in captioned boxes, and within those by connected component."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ilf.report import tiling
from ilf.report.lettering import text_width
from ilf.report.placement import Network, Placement, place
from ilf.report.style import CAPTION_SIZE, Box, Size

_PADDING, _CAPTION_HEIGHT, _GAP = 6.0, 11.0, 10.0
_MIRRORS = np.array([[1, 1], [-1, 1], [1, -1], [-1, -1]])
_MOST_REORDERED = 10


def place_components(network: Network, spacing: float, aspect: float) -> Placement:
    """Lay out any graph: direct links need not join a whole factor."""
    n = len(network.radii)
    lines = sparse.coo_array((np.ones(len(network.ends)), network.ends.T), shape=(n, n))
    count, component = connected_components(lines, directed=False)
    if count == 1:
        return place(network, spacing)
    parts = sorted((np.flatnonzero(component == k) for k in range(count)), key=len, reverse=True)
    placements = [place(network.among(members), spacing) for members in parts]
    boxes = _tiled([tuple(placement.size) for placement in placements], aspect)
    centres, offsets = _gathered(parts, placements, boxes)
    nodes, names = centres + offsets
    return Placement(nodes, names, np.array(tiling.extent(boxes)))


def place_in_boxes(
    network: Network, parts: dict[str, np.ndarray], spacing: float, aspect: float
) -> Placement:
    """``parts`` gives each box's caption and its nodes."""
    members = list(parts.values())
    placements = [place_components(network.among(own), spacing, aspect) for own in members]
    sizes = [
        (
            max(placement.size[0], text_width(caption, CAPTION_SIZE)) + 2 * _PADDING,
            placement.size[1] + 2 * _PADDING + _CAPTION_HEIGHT,
        )
        for caption, placement in zip(parts, placements, strict=True)
    ]
    boxes = _tiled(sizes, aspect)
    size = tiling.extent(boxes)
    if len(boxes) <= _MOST_REORDERED:
        boxes = _with_neighbours_close(network, members, sizes, boxes)
    centres, offsets = _gathered(members, placements, boxes)
    centres[:, 1] += _CAPTION_HEIGHT / 2
    for own in 2 * members:  # twice, as each choice bears on the others
        offsets[:, own] *= _best_mirror(network, centres, offsets[0], own)
    nodes, names = centres + offsets
    size = size[0], max(top + height for _, top, _, height in boxes)
    return Placement(nodes, names, np.array(size), tuple(zip(parts, boxes, strict=True)))


def _tiled(sizes: list[Size], aspect: float) -> list[Box]:
    widths = tiling.widths_from(max(width for width, _ in sizes))
    return tiling.tightest([tiling.tile(sizes, width, _GAP) for width in widths], aspect)


def _gathered(
    parts: Sequence[np.ndarray], placements: list[Placement], boxes: list[Box]
) -> tuple[np.ndarray, np.ndarray]:
    """The middle of each node's box, and from there the way to the node and to its name."""
    n = sum(map(len, parts))
    centres, offsets = np.empty((n, 2)), np.empty((2, n, 2))
    for members, placement, middle in zip(parts, placements, _middles(boxes), strict=True):
        centres[members] = middle
        offsets[:, members] = np.stack([placement.nodes, placement.names]) - placement.size / 2
    return centres, offsets


def _middles(boxes: list[Box]) -> np.ndarray:
    return np.array([(left + width / 2, top + height / 2) for left, top, width, height in boxes])


def _with_neighbours_close(
    network: Network, parts: list[np.ndarray], sizes: list[Size], boxes: list[Box]
) -> list[Box]:
    """Swap boxes wherever that shortens the lines between them and takes little more room."""
    (width, height), order = tiling.extent(boxes), list(range(len(boxes)))
    part_of = np.empty(len(network.radii), dtype=int)
    for k, members in enumerate(parts):
        part_of[members] = k

    def cost(boxes: list[Box]) -> float:
        return float((np.subtract(*_middles(boxes)[part_of[network.ends.T]]) ** 2).sum())

    for i, j in 2 * list(combinations(order, 2)):
        swapped = order.copy()
        swapped[i], swapped[j] = order[j], order[i]
        tiled = tiling.tile([sizes[k] for k in swapped], width + 1e-6, _GAP)
        moved = [tiled[k] for k in np.argsort(swapped)]
        if tiling.extent(tiled)[1] <= 1.08 * height and cost(moved) < 0.98 * cost(boxes):
            order, boxes = swapped, moved
    return boxes


def _best_mirror(
    network: Network, centres: np.ndarray, offsets: np.ndarray, members: np.ndarray
) -> np.ndarray:
    """The way to flip one box's drawing that makes the lines to other boxes shortest."""
    lengths = []
    for mirror in _MIRRORS:
        nodes = centres + offsets
        nodes[members] = centres[members] + mirror * offsets[members]
        lengths.append(np.linalg.norm(np.subtract(*nodes[network.ends.T]), axis=1).sum())
    return np.asarray(_MIRRORS[np.argmin(np.round(lengths, 6))])
