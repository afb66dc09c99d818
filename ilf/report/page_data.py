"""What the page's script shows, as plain values.

Every stop of the slider is a cut that the decomposition itself made, so the script decides nothing.
"""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import pandas as pd

from ilf.describe import cautions
from ilf.describe.wording import what_is_lacking
from ilf.factors.result import Result
from ilf.io.csv_text import FORMULA_START
from ilf.report import key, page_tables, style
from ilf.report.layout import lay_out
from ilf.report.page_tables import plain, positions
from ilf.report.page_words import findings, headline, why_gone
from ilf.report.scene import Scene, compose, edge_lines, link_lines, looks
from ilf.report.selection import Factor, select

_LEVELS = (1e-20, 1e-10, 1e-6, 1e-4, 1e-3, 0.01, 0.05, 0.1, 0.2, 0.5)
_MOST_ADDED_EDGES, _MOST_MISSES = 5000, 200
_LINE_KEY = ["source", "target", "is_link", "kind", "borderline"]


def page_data(result: Result) -> dict[str, Any]:
    """Labels, factors, lines and pictures, each listed once, and the stops that refer to them."""
    cuts = _cuts(result)
    group_edges = pd.concat([cut.edges[cut.edges["kind"] == "block"] for cut in cuts])
    shared = _Shared(result, group_edges.drop_duplicates(["source", "target"]))
    words = key.stroke_words(result)
    return {
        "stops": [shared.stop(cut) for cut in cuts],
        "own": cuts.index(result),
        "factors": shared.factors,
        "lines": shared.lines,
        "pictures": shared.pictures,
        "labels": page_tables.labels_table(result),
        "pairs": page_tables.pairs_table(result),
        "rows": result.n_rows,
        "given": key.given_phrase(result),
        "givenLabels": result.settings["method"] == "intersection",
        "isExact": result.record.is_exact,
        "minEffect": result.settings["min_effect"],
        "strokes": {
            name: stroke._asdict() | {"words": words[name], "onOffWords": stroke.words}
            for name, stroke in style.STROKES.items()
        },
        "borderline": key.BORDERLINE,
        "fontSize": style.FONT_SIZE,
        "formulaStart": FORMULA_START,
    }


def _cuts(result: Result) -> list[Result]:
    if not result.record.findings.recuttable or result.settings["test"] == "exact":
        return [result]
    own = result.settings["alpha"]
    cuts = [result if alpha == own else result.recut(alpha) for alpha in sorted({*_LEVELS, own})]
    return [cut for cut in cuts if len(cut.edges) <= len(result.edges) + _MOST_ADDED_EDGES]


class _Shared:
    """Makes the stops, and lists once what several of them have in common."""

    def __init__(self, result: Result, group_edges: pd.DataFrame) -> None:
        self.factors: list[dict[str, Any]] = []
        self.lines: list[dict[str, Any]] = []
        self.pictures: list[dict[str, Any]] = []
        self._numbers: dict[Hashable, int] = {}
        self._position = {label: j for j, label in enumerate(result.labels)}
        self._values = dict(zip(result.labels, result.record.labels.spellings, strict=True))
        self._group_edges = group_edges.to_dict("records")

    def stop(self, cut: Result) -> dict[str, Any]:
        factors, edges = select(cut), edge_lines(cut)
        scene = compose(cut, factors)
        views = [self._view(cut, scene, key.omissions(cut, scene))]
        if scene.linked or len(scene.left_out):  # every edge, with the labels where they are
            every = replace(scene, linked=[], lines=edges, left_out=edges[:0])
            views.append(self._view(cut, every, key.doubts(cut)))
        blocks = set(edges["blocks"].dropna())
        return {
            "alpha": cut.settings["alpha"],
            "headline": headline(cut),
            "findings": list(findings(cut, scene).items()),
            "doubts": cautions.doubts(cut),
            "warnings": cautions.warnings(cut),
            "tooRare": positions(cut.too_rare, self._position),
            "lacks": what_is_lacking(cut),
            "gone": [why_gone(e, cut) for e in self._group_edges if e["blocks"] not in blocks],
            "hollow": [[self._position[j], why] for j, why in key.hollow_labels(cut).items()],
            "patterns": page_tables.patterns_table(cut, self._position),
            "factors": [self._factor(cut, factor) for factor in factors],
            "edges": self._lines(edges),
            "links": [] if not cut.has_inside else self._lines(link_lines(cut)),
            "misses": cut.nearest_misses[:_MOST_MISSES].tolist(),
            "picture": self._picture(cut, scene),
            "views": views,
        }

    def _view(self, cut: Result, scene: Scene, omissions: list[str]) -> dict[str, Any]:
        widths, opacities = looks(scene)
        n_left_out = len(scene.left_out)  # these appear only when their label is chosen
        return {
            "lines": self._lines(scene.lines) + self._lines(scene.left_out),
            # Coarse values let many lines share one path.
            "widths": ((2 * widths).round() / 2).tolist() + [1] * n_left_out,
            "opacities": opacities.round(1).clip(0.1).tolist() + [0] * n_left_out,
            "strokes": key.strokes_drawn(scene.lines),
            "strongest": plain(scene.lines["effect"].max()),
            "lead": key.lines_remark(cut, scene),
            "omissions": omissions,
        }

    def _factor(self, cut: Result, factor: Factor) -> dict[str, Any]:
        if (name := ("factor", factor.labels)) not in self._numbers:
            self._numbers[name] = len(self.factors)
            self.factors.append(page_tables.factor_facts(cut, factor, self._position))
        inside = page_tables.factor_inside(cut, factor, self._position)
        return {"facts": self._numbers[name], "colour": factor.colour, **inside}

    def _lines(self, lines: pd.DataFrame) -> list[int]:
        names = list(zip(*(lines[column].tolist() for column in _LINE_KEY), strict=True))
        is_new = pd.Series([name not in self._numbers for name in names], lines.index, bool)
        for line in lines[is_new].to_dict("records"):
            self._numbers[tuple(line[column] for column in _LINE_KEY)] = len(self.lines)
            self.lines.append(page_tables.line_row(line, self._position, self._values))
        return [self._numbers[name] for name in names]

    def _picture(self, cut: Result, scene: Scene) -> int:
        parts = tuple(tuple(labels) for boxes in scene.boxes.values() for labels in boxes.values())
        name = "picture", cut.factors, parts, tuple(self._lines(scene.lines))
        if name not in self._numbers:
            self._numbers[name] = len(self.pictures)
            layout = lay_out(cut, scene, aspect=1.4)
            self.pictures.append(
                {
                    "size": layout.size,
                    "labels": positions(layout.labels, self._position),
                    "nodes": layout.nodes.round(1).tolist(),
                    "offsets": (layout.names - layout.nodes).round(1).tolist(),
                    "panels": [panel._asdict() for panel in layout.panels],
                    "subgroups": [panel._asdict() for panel in layout.subgroups],
                }
            )
        return self._numbers[name]
