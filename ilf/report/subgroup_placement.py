"""Place a factor subgroup by subgroup, each in a box of its own."""

import numpy as np

from ilf.report import tiling
from ilf.report.lettering import text_width
from ilf.report.placement import Network, Placement, place
from ilf.report.style import CAPTION_SIZE

_PADDING, _CAPTION_HEIGHT, _GAP = 6.0, 11.0, 12.0
_MIRRORS = np.array([[1, 1], [-1, 1], [1, -1], [-1, -1]])


def place_in_boxes(
    network: Network, parts: dict[str, np.ndarray], spacing: float, aspect: float
) -> Placement:
    """``parts`` gives each box's caption and its nodes."""
    placements = [place(network.among(members), spacing) for members in parts.values()]
    sizes = [
        (
            max(placement.size[0], text_width(caption, CAPTION_SIZE)) + 2 * _PADDING,
            placement.size[1] + 2 * _PADDING + _CAPTION_HEIGHT,
        )
        for caption, placement in zip(parts, placements, strict=True)
    ]
    widths = tiling.widths_from(max(width for width, _ in sizes))
    boxes = tiling.tightest([tiling.tile(sizes, width, _GAP) for width in widths], aspect)
    centres, points = np.empty((len(network.radii), 2)), np.empty((2, len(network.radii), 2))
    for members, placement, (left, top, width, height) in zip(
        parts.values(), placements, boxes, strict=True
    ):
        centres[members] = left + width / 2, top + (height + _CAPTION_HEIGHT) / 2
        points[:, members] = np.stack([placement.nodes, placement.names]) - placement.size / 2
    for members in 2 * list(parts.values()):  # twice, as each choice bears on the others
        points[:, members] *= _best_mirror(network, centres, points[0], members)
    nodes, names = centres + points
    return Placement(
        nodes, names, np.array(tiling.extent(boxes)), tuple(zip(parts, boxes, strict=True))
    )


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
