"""Draw in points on any axes. Text and lines scale with the drawing, so that none collide."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.colors import to_rgb
from matplotlib.patches import FancyBboxPatch
from matplotlib.text import Text

from ilf.report.lettering import font_for, text_width
from ilf.report.style import FONT_SIZE, INK, MUTED, Box, Size

#: What a key shows: the width of a sample, a function that draws it around a point, and its words.
KeyEntry = tuple[float, Callable[[float, float], object], str]

KEY_SIZE = 7.5
_MARGIN, _KEY_LINE, _REMARK_LINE, _TITLE_SIZE = 6.0, 15.0, 10.5, 11.0
_FILL = 0.96  # on a screen, hinted letters come out wider than they were measured


class Canvas(Artist):
    """A drawing whose y runs down. As an artist, it resizes text and lines before each draw."""

    def __init__(self, ax: Axes) -> None:
        super().__init__()
        self.ax = ax
        self._texts: list[tuple[Text, float]] = []
        self._strokes: list[tuple[Any, np.ndarray]] = []
        self.set_zorder(-1)
        self.set_in_layout(False)
        ax.add_artist(self)

    def draw(self, renderer: Any) -> None:
        scale = self.ax.transData.get_matrix()[0, 0] / renderer.points_to_pixels(1.0)
        for text, size in self._texts:
            text.set_fontsize(max(1.0, size * abs(scale)))
        for artist, widths in self._strokes:
            artist.set_linewidth(widths * abs(scale))

    def text(
        self,
        x: float,
        y: float,
        text: str,
        *,
        size: float = FONT_SIZE,
        bold: bool = False,
        backing: Any = None,
        **style: Any,
    ) -> None:
        """Write text exactly as it is, with its middle at height ``y``."""
        style = {"color": INK, "ha": "left", "va": "center_baseline", "zorder": 4, **style}
        if backing is not None:
            style["bbox"] = {"boxstyle": "round,pad=0.06", "fc": backing, "lw": 0, "alpha": 0.7}
        font = font_for(text, size, bold)
        artist = self.ax.text(
            x, y, text, fontproperties=font, parse_math=False, usetex=False, clip_on=True, **style
        )
        artist.set_in_layout(False)
        self._texts.append((artist, size))

    def lines(self, paths: Any, widths: Any, colour: Any, **style: Any) -> None:
        collection = LineCollection(paths, colors=colour, linewidths=widths, **style)
        self._add(collection, widths)

    def discs(self, centres: Any, radii: Any, fill: Any, outline: Any = "white") -> None:
        sizes = 2 * np.asarray(radii)
        where = {"offsets": centres, "offset_transform": self.ax.transData, "units": "xy"}
        look = {"facecolors": fill, "edgecolors": outline, "linewidths": 0.6, "zorder": 3}
        self._add(EllipseCollection(sizes, sizes, 0, **where, **look), 0.6)

    def box(self, box: Box, fill: Any, zorder: float = 0) -> None:
        left, top, width, height = box
        shape = "round,pad=0,rounding_size=4"
        self.ax.add_patch(
            FancyBboxPatch((left, top), width, height, shape, fc=fill, lw=0, zorder=zorder)
        )

    def image(self, colours: np.ndarray, box: Box) -> None:
        left, top, width, height = box
        extent = (left, left + width, top + height, top)
        self.ax.imshow(colours, extent=extent, origin="upper", interpolation="none")

    def key(self, entries: Sequence[KeyEntry], top: float, width: float) -> float:
        """Write a legend in as many lines as it needs, and return where it ends."""
        x, y = 0.0, top + _KEY_LINE
        for sample_width, draw_sample, words in entries:
            length = sample_width + 4 + text_width(words, KEY_SIZE)
            if x and x + length > _FILL * width:
                x, y = 0.0, y + _KEY_LINE
            draw_sample(x + sample_width / 2, y)
            self.text(x + sample_width + 4, y, words, size=KEY_SIZE, color=MUTED)
            x += length + 12
        return y + _KEY_LINE / 2 if entries else top

    def remarks(
        self, sentences: Sequence[str], top: float, width: float, colour: str = MUTED
    ) -> float:
        """Write each sentence from a new line, wrapped to the width, and return where they end."""
        lines: list[str] = []
        for first, *rest in filter(None, map(str.split, sentences)):
            lines.append(first)
            for word in rest:
                if text_width(longer := f"{lines[-1]} {word}", KEY_SIZE) <= _FILL * width:
                    lines[-1] = longer
                else:
                    lines.append(word)
        for row, line in enumerate(lines):
            self.text(0, top + (row + 0.7) * _REMARK_LINE, line, size=KEY_SIZE, color=colour)
        return top + len(lines) * _REMARK_LINE + 2 * bool(lines)

    def frame(self, width: float, height: float, title: str | None) -> Size:
        """Show the drawing, under its title, and return its size with margins."""
        top = 0.0
        if title:
            top = -2 * _TITLE_SIZE
            size = _TITLE_SIZE * min(1, width / (text_width(title, _TITLE_SIZE, True) + 1))
            self.text(0, top + 0.7 * _TITLE_SIZE, title, size=size, bold=True)
        self.ax.set(xlim=(-_MARGIN, width + _MARGIN), ylim=(height + _MARGIN, top - _MARGIN))
        self.ax.set_aspect("equal")
        self.ax.set_axis_off()
        return width + 2 * _MARGIN, height - top + 2 * _MARGIN

    def _add(self, collection: Any, widths: Any) -> None:
        self.ax.add_collection(collection, autolim=False)
        self._strokes.append((collection, np.asarray(widths)))


def tint(colour: str, strength: float = 0.07) -> tuple[float, ...]:
    """A pale, opaque version of a colour."""
    return tuple(1 - strength * (1 - channel) for channel in to_rgb(colour))
