"""Pack boxes in rows, in their order. Lengths are in points, and y runs down."""

import numpy as np

from ilf.report.style import Box, Size

GAP = 6.0


def tile(sizes: list[Size], width: float, gap: float = GAP) -> list[Box]:
    """Rows of boxes, each row stretched to the full width."""
    rows = _rows(sizes, width, gap)
    for share in (0.9, 0.8, 0.7, 0.6):  # even the rows out, where that takes no more of them
        if len(evener := _rows(sizes, share * width, gap)) == len(rows):
            rows = evener
    boxes, top = [], 0.0
    for row in rows:
        height, left = max(h for _, h in row), 0.0
        stretch = (width - gap * (len(row) - 1)) / sum(w for w, _ in row)
        for w, _ in row:
            boxes.append((left, top, w * stretch, height))
            left += w * stretch + gap
        top += height + gap
    return boxes


def beside(first: Size, others: list[Box]) -> list[Box]:
    """The first box on the left of the others, with both sides stretched to one height."""
    height = max(first[1], extent(others)[1])
    stretch = (height + GAP) / (extent(others)[1] + GAP)
    moved = [
        (x + first[0] + GAP, y * stretch, w, (h + GAP) * stretch - GAP) for x, y, w, h in others
    ]
    return [(0.0, 0.0, first[0], height), *moved]


def extent(boxes: list[Box]) -> Size:
    left, top, width, height = boxes[-1]
    return left + width, top + height


def widths_from(least: float) -> np.ndarray:
    """The widths worth trying."""
    return np.asarray(least * 1.04 ** np.arange(45))


def tightest(options: list[list[Box]], aspect: float) -> list[Box]:
    """The arrangement of least area, with a charge for a shape far from width / height = aspect."""

    def cost(boxes: list[Box]) -> float:
        width, height = extent(boxes)
        return float(width * height * (1 + 0.5 * np.log(width / height / aspect) ** 2))

    return min(options, key=cost)


def _rows(sizes: list[Size], width: float, gap: float) -> list[list[Size]]:
    rows: list[list[Size]] = []
    used = np.inf
    for size in sizes:
        if used + size[0] > width:
            rows.append([])
            used = 0.0
        rows[-1].append(size)
        used += size[0] + gap
    return rows
