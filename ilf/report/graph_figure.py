"""The label graph."""

from typing import Any

import numpy as np
import pandas as pd

from ilf.factors import Decomposition
from ilf.report import style
from ilf.report.canvas import Canvas, KeyEntry, remark, tint
from ilf.report.layout import CAPTION_HEIGHT, PADDING, Layout, lay_out
from ilf.report.lettering import shown
from ilf.report.selection import Factor


def draw_graph(canvas: Canvas, d: Decomposition, factors: list[Factor]) -> style.Size:
    """Each factor in a panel of its own, above the lone labels and a key. Returns the size."""
    n_labels = sum(len(factor.labels) for factor in factors)
    layout = lay_out(d, factors, aspect=1.4 if n_labels < 80 else 0.8)  # many need a whole page
    for panel in layout.panels:
        canvas.box(panel.box, tint(panel.colour))
        left, top = panel.box[0] + PADDING, panel.box[1] + CAPTION_HEIGHT - 2
        canvas.text(left, top, panel.caption, size=7.5, bold=True, color=style.MUTED)
    edges = d.edges[d.edges["source"].isin(layout.labels)]
    _draw_edges(canvas, layout, edges)
    colours = [factor.colour for factor in factors for _ in factor.labels]
    rare = pd.Index(layout.labels, dtype=object).isin(d.too_rare)
    fills, outlines = np.where(rare, "white", colours), np.where(rare, style.MUTED, "white")
    canvas.discs(layout.nodes, layout.radii, fills, outlines)
    for label, (x, y), colour in zip(layout.labels, layout.names, colours, strict=True):
        canvas.text(x, y, shown(label), ha="center", backing=tint(colour))
    width, height = layout.size
    given = [remark("Given the features:")] if len(edges) and d.feature_names else []
    entries = [*given, *_edge_key(canvas, edges), *_node_key(canvas, d, bool(rare.any()))]
    return width, canvas.key(entries, height, width)


def _draw_edges(canvas: Canvas, layout: Layout, edges: pd.DataFrame) -> None:
    position = {label: j for j, label in enumerate(layout.labels)}
    opacities = [style.least_opacity(len(edges)), style.EDGE_OPACITY]
    for (sign, kind), group in edges.groupby(["sign", "kind"]):
        ends = np.column_stack([group[end].map(position) for end in ("source", "target")])
        widths = style.edge_width(group["effect"].to_numpy(), edges["effect"].max())
        canvas.lines(
            layout.nodes[ends],
            widths,
            style.SIGN_COLOURS[sign],
            linestyles="dotted" if kind == "block" else style.SIGN_DASHES[sign],
            alpha=np.interp(widths, [0.6, 1.6], opacities),
        )


def _edge_key(canvas: Canvas, edges: pd.DataFrame) -> list[KeyEntry]:
    def entry(words: str, colour: str, dashes: str = "solid", width: Any = 1.3) -> KeyEntry:
        def draw(x: float, y: float) -> None:
            canvas.lines([[(x - 9, y), (x + 9, y)]], width, colour, linestyles=dashes, alpha=0.8)

        return 18, draw, words

    entries = []
    for sign, words in style.SIGN_WORDS.items():
        if (effects := edges["effect"][edges["sign"] == sign]).size:
            meaning = words if sign or effects.notna().any() else "dependent"
            entries.append(entry(meaning, style.SIGN_COLOURS[sign], style.SIGN_DASHES[sign]))
    if (edges["kind"] == "block").any():
        entries.append(entry(style.BLOCK_WORDS, style.MUTED, "dotted"))
    if (strongest := edges["effect"].max()) > 0:
        width = style.edge_width(strongest, strongest)
        entries.append(entry(f"effect {strongest:.2f}", style.LONE, width=width))
    return entries


def _node_key(canvas: Canvas, d: Decomposition, any_rare: bool) -> list[KeyEntry]:
    def entry(words: str, radius: float, fill: str, outline: str) -> KeyEntry:
        return 2 * radius, lambda x, y: canvas.discs([(x, y)], [radius], fill, outline), words

    largest = d.frequencies.max()
    share = float(f"{largest / 2:.1g}")
    radius = float(style.node_radius(np.array(share), largest))
    entries = [entry(f"in {100 * share:g}% of rows", radius, style.LONE, "white")]
    return entries + [entry("too rare to judge", 2.2, "white", style.MUTED)] * any_rare
