"""The label graph, by its edges or by its direct links."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from ilf.describe.labels import doubts_about_lone
from ilf.describe.sentences import say
from ilf.factors.result import Result
from ilf.report import key, style
from ilf.report.canvas import Canvas, KeyEntry, tint
from ilf.report.layout import CAPTION_HEIGHT, PADDING, Layout, lay_out
from ilf.report.lettering import shown
from ilf.report.scene import Scene, compose, looks
from ilf.report.selection import Factor


def draw_graph(
    canvas: Canvas,
    result: Result,
    factors: list[Factor],
    max_labels: int | None = None,
    all_edges: bool = False,
) -> style.Size:
    """Each factor in a panel of its own, above the lone labels and a key. Returns the size."""
    scene = compose(result, factors, "none" if all_edges else "dense", max_labels)
    return _draw(canvas, result, scene, key.omissions(result, scene))


def draw_links(
    canvas: Canvas, result: Result, factors: list[Factor], max_labels: int | None = None
) -> style.Size:
    """The graph with every factor drawn by its direct links and subgroups. Returns the size."""
    scene = compose(result, factors, "all", max_labels)
    return _draw(canvas, result, scene, key.omissions(result, scene, wants_links=True))


def _draw(canvas: Canvas, result: Result, scene: Scene, omissions: list[str]) -> style.Size:
    aspect = 1.4 if len(scene.labels) < 80 else 0.8  # many labels need a whole page
    layout = lay_out(result, scene, aspect)
    caption: dict[str, Any] = {"size": style.CAPTION_SIZE, "color": style.MUTED}
    for words, colour, _, box in layout.panels:
        canvas.box(box, tint(colour))
        canvas.text(box[0] + PADDING, box[1] + CAPTION_HEIGHT - 2, words, bold=True, **caption)
    for words, _, _, box in layout.subgroups:
        canvas.box(box, "white")
        canvas.text(box[0] + 6, box[1] + 9, words, backing="white", **caption)
    _draw_lines(canvas, layout, scene)
    hollow = doubts_about_lone(result)
    colours = [factor.colour for factor in scene.factors for _ in factor.labels]
    is_hollow = [label in hollow for label in layout.labels]
    fills = np.where(is_hollow, "white", colours)
    canvas.discs(layout.nodes, layout.radii, fills, np.where(is_hollow, style.MUTED, "white"))
    boxed = {panel.number for panel in layout.subgroups}
    grounds = [
        "white" if factor.number in boxed else tint(factor.colour)
        for factor in scene.factors
        for _ in factor.labels
    ]
    for label, (x, y), ground in zip(layout.labels, layout.names, grounds, strict=True):
        canvas.text(x, y, shown(label), ha="center", backing=ground)
    width, height = layout.size
    entries = _line_key(canvas, result, scene.lines) + _node_key(
        canvas, result, layout.labels, hollow
    )
    height = canvas.remarks(key.causes(result, scene), height + 4, width, style.INK)
    height = canvas.remarks([key.lines_remark(result, scene)], height, width)
    return width, canvas.remarks(omissions, canvas.key(entries, height - 6, width), width)


def _draw_lines(canvas: Canvas, layout: Layout, scene: Scene) -> None:
    position = {label: j for j, label in enumerate(layout.labels)}
    lines = scene.lines
    ends = [lines[end].map(position).to_numpy(dtype=int) for end in ("source", "target")]
    segments = layout.nodes[np.column_stack(ends)]
    widths, opacities = looks(scene)
    for name in reversed(key.strokes_drawn(lines)):
        stroke, chosen = style.STROKES[name], (lines["stroke"] == name).to_numpy()
        look = {"linestyles": [stroke.linestyle], "alpha": opacities[chosen]}
        canvas.lines(segments[chosen], widths[chosen], stroke.colour, **look)
    if (doubted := lines["borderline"].to_numpy(dtype=bool)).any():
        canvas.lines(_crossbars(segments[doubted]), 0.7, style.MUTED, alpha=opacities[doubted])


def _crossbars(segments: np.ndarray) -> np.ndarray:
    """A short stroke across the middle of each segment."""
    along = segments[:, 1] - segments[:, 0]
    across = style.CROSSBAR * along[:, ::-1] * [1, -1] / np.linalg.norm(along, axis=1)[:, None]
    return np.asarray(segments.mean(axis=1)[:, None] + np.stack([-across, across], axis=1))


def _line_key(canvas: Canvas, result: Result, lines: pd.DataFrame) -> list[KeyEntry]:
    def entry(words: str, stroke: style.Stroke, width: Any = 1.3, barred: bool = False) -> KeyEntry:
        def draw(x: float, y: float) -> None:
            segment = np.array([[(x - 9, y), (x + 9, y)]])
            canvas.lines(segment, width, stroke.colour, linestyles=[stroke.linestyle], alpha=0.8)
            if barred:
                canvas.lines(_crossbars(segment), 0.7, style.MUTED)

        return 18, draw, words

    words, plain = key.stroke_words(result), style.Stroke(style.LONE)
    entries = [entry(words[name], style.STROKES[name]) for name in key.strokes_drawn(lines)]
    if (strongest := lines["effect"].max()) > 0:
        entries.append(
            entry(f"effect {strongest:.2f}", plain, style.edge_width(strongest, strongest))
        )
    if lines["borderline"].any():
        entries.append(entry(say("key.borderline"), plain, barred=True))
    return entries


def _node_key(
    canvas: Canvas, result: Result, labels: list[Hashable], hollow: dict[Hashable, str]
) -> list[KeyEntry]:
    def entry(words: str, radius: float, fill: str, outline: str) -> KeyEntry:
        return 2 * radius, lambda x, y: canvas.discs([(x, y)], [radius], fill, outline), words

    largest = result.frequencies.max()
    share = float(f"{largest / 2:.1g}")
    radius = float(style.node_radius(np.array(share), largest))
    how = "off its commonest value " if result.record.labels.n_values.max() > 2 else ""
    entries = [entry(f"{how}in {100 * share:g}% of rows", radius, style.LONE, "white")]
    if reasons := dict.fromkeys(hollow[label] for label in labels if label in hollow):
        entries.append(entry(", or ".join(reasons), 2.2, "white", style.MUTED))
    return entries
