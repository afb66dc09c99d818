"""The factor graph: features on the left, each joined to the factors that it bears on."""

from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from ilf._utils.text import counted
from ilf.describe.sentences import say
from ilf.factors.result import Result
from ilf.report import key, style
from ilf.report.canvas import KEY_SIZE, Canvas, tint
from ilf.report.lettering import shown, widest, wrapped_names
from ilf.report.selection import Factor

_MOST_FACTORS, _MOST_FEATURES, _MOST_LINES = 24, 60, 4
_LINE, _TOP, _LINK_WIDTH, _TEXT_WIDTH, _PADDING = 11.0, 16.0, 110.0, 260.0, 6.0


def draw_factor_graph(
    canvas: Canvas, result: Result, factors: list[Factor], max_features: int | None = None
) -> style.Size:
    """The largest factors, each with its labels and its leading features. Returns the size."""
    by_size = sorted(factors, key=lambda f: (-len(f.labels), -result.frequencies[f.labels[0]]))
    drawn = sorted(by_size[:_MOST_FACTORS])
    most = max_features or min(12, _MOST_FEATURES // len(drawn))
    features = [result.leading_features(factor.labels) for factor in drawn]
    users: dict[Hashable, list[int]] = defaultdict(list)
    for feature in dict.fromkeys(feature for own in features for feature in own[:most]):
        users[feature] = [k for k, own in enumerate(features) if feature in own]
    order = sorted(users, key=lambda feature: float(np.mean(users[feature])))
    texts = [wrapped_names(factor.labels, _TEXT_WIDTH, _MOST_LINES) for factor in drawn]
    heights = np.array([(len(lines) + 1) * _LINE + 1.5 * _PADDING for lines in texts])
    height = max(heights.sum() + 4 * len(drawn), _LINE * len(order))
    steps = heights + (height - heights.sum()) / len(drawn)
    middles = _TOP + steps.cumsum() - steps / 2
    dots = max(widest(map(shown, order)), 45) + 7
    left = dots + _LINK_WIDTH
    width = max(widest(line for lines in texts for line in lines), 170) + 2 * _PADDING + 4
    canvas.text(dots + 3, 4, "Features", bold=True, ha="right")
    canvas.text(left, 4, "Factors and their labels", bold=True)
    for row, feature in enumerate(order):
        y = _TOP + (row + 0.5) * height / len(order)
        canvas.text(dots - 6, y, shown(feature), ha="right")
        canvas.discs([(dots, y)], [2.6], style.MUTED)
        curves = [_curve((dots, y), (left, middles[k])) for k in users[feature]]
        canvas.lines(curves, 0.9, [drawn[k].colour for k in users[feature]], alpha=0.7)
    for k, factor in enumerate(drawn):
        n_drawn = len(users.keys() & features[k])
        box = (left, middles[k] - heights[k] / 2, width, heights[k])
        _draw_factor(canvas, factor, box, [_caption(factor, n_drawn, len(features[k])), *texts[k]])
    rest = len(factors) - len(drawn)
    note = [say("key.more_factors", factors=counted(rest, "more factor"))] if rest else []
    return left + width, canvas.remarks(note + key.doubts(result), _TOP + height, left + width)


def _draw_factor(canvas: Canvas, factor: Factor, box: style.Box, lines: list[str]) -> None:
    left, top, _, height = box
    canvas.box(box, tint(factor.colour, 0.12))
    canvas.lines([[(left + 1, top), (left + 1, top + height)]], 3, factor.colour, zorder=3)
    x, y = left + _PADDING + 3, top + 0.75 * _PADDING + _LINE / 2
    canvas.text(x, y, lines[0], size=KEY_SIZE, color=style.MUTED)
    for row, line in enumerate(lines[1:], 1):
        canvas.text(x, y + row * _LINE, line)


def _caption(factor: Factor, n_drawn: int, n_features: int) -> str:
    part = f"{n_drawn} of its " if n_drawn < n_features else ""
    return f"Factor {factor.number}: {part}{counted(n_features, 'feature')}"


def _curve(start: tuple[float, float], end: tuple[float, float]) -> np.ndarray:
    along = np.linspace(0, 1, 30)
    eased = np.column_stack([along, along**2 * (3 - 2 * along)])
    return np.asarray(np.add(start, eased * np.subtract(end, start)))
