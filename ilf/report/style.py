"""The colours and sizes that figures, pages and exports share. Sizes are in points."""

from typing import Any, NamedTuple

import numpy as np

Size = tuple[float, float]  # width, height
Box = tuple[float, float, float, float]  # left, top, width, height

INK, MUTED, LONE = "#1F2328", "#5B6470", "#98A1AC"
FONT_SIZE, CAPTION_SIZE = 8.0, 7.5
EDGE_OPACITY, BETWEEN_SUBGROUPS = 0.85, 0.4  # the second multiplies the first
CROSSBAR = 2.5  # how far the mark of a borderline edge reaches to each side

# Paul Tol's "muted" scheme for factors, and Okabe and Ito's blue and vermilion for signs:
# both were designed for colour-blind readers.
_FACTOR_COLOURS = (
    "#332288",
    "#44AA99",
    "#AA4499",
    "#999933",
    "#882255",
    "#117733",
    "#CC6677",
    "#88CCEE",
    "#DDCC77",
)


class Stroke(NamedTuple):
    """A kind of line. Its dashes and gaps are in line widths, so thick dashes stay dashes."""

    colour: str
    dashes: tuple[float, ...] = ()

    @property
    def linestyle(self) -> Any:
        """As matplotlib spells it."""
        return (0, self.dashes) if self.dashes else "solid"


STROKES = {
    "more": Stroke("#0072B2"),
    "less": Stroke("#D55E00", (3.7, 1.6)),
    "varies": Stroke("#555555", (6, 1.6, 1, 1.6)),
    "untested": Stroke("#555555"),
    "block": Stroke("#555555", (1, 1.6)),
}


def factor_colour(number: int, size: int) -> str:
    """The colour of the factor with this number, counted from 1. Lone labels are grey."""
    return LONE if size == 1 else _FACTOR_COLOURS[(number - 1) % len(_FACTOR_COLOURS)]


def node_radius(frequency: np.ndarray, largest: float) -> np.ndarray:
    """Above a size that can still be seen, area follows frequency."""
    return np.sqrt(2.0**2 + (8.0**2 - 2.0**2) * frequency / (largest or 1.0))


def edge_width(effect: np.ndarray, strongest: float) -> np.ndarray:
    """Width follows the effect. Where even the strongest edge is weak, all are thin."""
    share = effect / np.fmax(strongest, 0.3)
    return 0.4 + 2.6 * np.nan_to_num(share, nan=0.4).clip(0, 1)


def least_opacity(n_lines: int, n_labels: int) -> float:
    """In a crowd, weak lines fade so that the strong ones can be followed."""
    in_all = np.interp(n_lines, [150, 400, 1500], [EDGE_OPACITY, 0.55, 0.2])
    for_each = np.interp(n_lines / max(n_labels, 1), [1.5, 3, 10], [EDGE_OPACITY, 0.35, 0.15])
    return float(min(in_all, for_each))
