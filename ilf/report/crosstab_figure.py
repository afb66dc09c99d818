"""Which values of two labels go together: observed against expected rows."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ilf._utils.errors import InputError
from ilf.describe.sentences import say
from ilf.describe.sizes import ratio_sentence
from ilf.describe.wording import count_text, given_in, row_noun
from ilf.factors.result import Names, Result
from ilf.report import style
from ilf.report.canvas import KEY_SIZE, Canvas
from ilf.report.cells import DEEPEST, Cells, cells_of
from ilf.report.heatmap_figure import SIGNED, scale_entry
from ilf.report.lettering import shown, widest
from ilf.report.selection import Factor

_CELL_HEIGHT = 26.0
_LEAST_CELL_WIDTH = 40.0
_WIDEST_LEVEL_VALUE = 70.0
_HEADING = 16.0
_LEAST_WIDTH = 310.0
#: White letters read better from this shade on.
_DARK = 0.6


def draw_crosstab(
    canvas: Canvas, result: Result, factors: list[Factor], pair: Sequence[Hashable] | None = None
) -> style.Size:
    """One pair's heat map; by default that of the surest edge. Returns the size."""
    a, b = _chosen_pair(result, factors, pair)
    cells = cells_of(result, a, b)
    down = list(map(shown, cells.down))
    across = list(map(shown, cells.across))
    is_upright = widest(across) > _WIDEST_LEVEL_VALUE
    cell_width = max(_LEAST_CELL_WIDTH, 0 if is_upright else widest(across) + 8)
    left = max(widest(down), 1.15 * widest([shown(a)])) + 6
    top = _HEADING + (widest(across) + 6 if is_upright else 13)
    canvas.text(left - 6, top - 7, shown(a), bold=True, ha="right")
    canvas.text(left, _HEADING / 2 - 2, shown(b), bold=True)
    for row, value in enumerate(down):
        canvas.text(left - 6, top + (row + 0.5) * _CELL_HEIGHT, value, ha="right")
    look: dict[str, Any] = {"rotation": 90, "rotation_mode": "anchor"}
    for column, value in enumerate(across):
        x = left + (column + 0.5) * cell_width
        canvas.text(
            x, top - (4 if is_upright else 7), value, **(look if is_upright else {"ha": "center"})
        )
    _draw_cells(canvas, cells, (left, top, cell_width, _CELL_HEIGHT))

    width = max(left + len(across) * cell_width, left + 1.15 * widest([shown(b)]), _LEAST_WIDTH)
    scale = scale_entry(canvas, say("key.fewer", n=DEEPEST), say("key.more", n=DEEPEST))
    bottom = canvas.key([scale], top + len(down) * _CELL_HEIGHT, width)
    given = given_in(result)
    remarks = [say("key.crosstab", row=row_noun(result), given=given)]
    if result.pair(a, b)["judged"]:
        remarks.append(shown(ratio_sentence(result, result.pair(a, b), a, b, given.alone), 400))
    return width, canvas.remarks(remarks, bottom, width)


def _chosen_pair(result: Result, factors: list[Factor], pair: Sequence[Hashable] | None) -> Names:
    if not result.has_crosstabs:
        raise InputError(say("lacks.crosstabs"))
    if pair is not None:
        ends = result.positions(pair)
        if len(ends) != 2 or ends[0] == ends[1]:
            raise InputError(f"pair must name two different labels, not {pair!r}.")
        return result.names(ends)
    labels = [label for factor in factors for label in factor.labels]
    edges = result.edges[result.edges["source"].isin(labels)]
    if edges.empty:
        raise InputError("There is no edge to draw. Name two labels as the pair.")
    return edges["source"].iloc[0], edges["target"].iloc[0]


def _draw_cells(canvas: Canvas, cells: Cells, first: style.Box) -> None:
    left, top, width, height = first
    for (row, column), shade in np.ndenumerate(cells.shades):
        x = left + column * width
        y = top + row * height
        canvas.box((x + 0.6, y + 0.6, width - 1.2, height - 1.2), SIGNED((shade + 1) / 2))
        look: dict[str, Any] = {
            "ha": "center",
            "color": "white" if abs(shade) > _DARK else style.INK,
        }
        observed = f"{cells.observed[row, column]:,.0f}"
        expected = f"({count_text(cells.expected.item(row, column))})"
        canvas.text(x + width / 2, y + 0.31 * height, observed, bold=True, **look)
        canvas.text(x + width / 2, y + 0.71 * height, expected, size=KEY_SIZE, **look)
