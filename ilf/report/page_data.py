"""What the page's script shows, as plain values.

Every stop of the slider is a cut that the result itself made, so the script decides nothing.
"""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import pandas as pd

from ilf.describe import cautions, summary
from ilf.describe.labels import doubts_about_lone
from ilf.describe.lines import why_gone
from ilf.describe.pairs import condition_of_tests
from ilf.describe.sentences import SENTENCES
from ilf.describe.wording import given_in, row_noun, stability_key
from ilf.factors.result import LEAD_ALPHA, Result
from ilf.io.csv_text import FORMULA_START
from ilf.report import key, page_tables, style
from ilf.report.layout import Panel, lay_out
from ilf.report.lettering import text_width
from ilf.report.page_tables import plain
from ilf.report.scene import Scene, compose, edge_lines, link_lines, looks
from ilf.report.selection import Factor, select

_ALPHAS = (1e-20, 1e-10, 1e-6, 1e-4, 1e-3, 0.01, 0.05, 0.1, 0.2, 0.5)
_MOST_ADDED_EDGES = 5000
_MOST_MISSES = 200

#: Where a stop's lines stand in the page's list, by their source, their target and ``is_link``.
LineNumbers = dict[tuple[Hashable, Hashable, bool], int]


def page_data(result: Result) -> dict[str, Any]:
    """Labels, factors, lines and pictures, each listed once, and the stops that refer to them."""
    cuts = _cuts(result)
    group_edges = pd.concat([cut.edges[cut.edges["kind"] == "block"] for cut in cuts])
    shared = _Shared(group_edges.drop_duplicates(["source", "target"]))
    words = key.stroke_words(result)
    return {
        "stops": [shared.stop(cut) for cut in cuts],
        "own": cuts.index(result),
        "factors": shared.factors,
        "lines": shared.lines,
        "pictures": shared.pictures,
        "labels": page_tables.labels_table(result),
        "pairs": page_tables.pairs_table(result),
        "crosstabs": page_tables.crosstabs(result),
        "stabilityKey": stability_key(result),
        "rows": result.n_rows,
        "rowNoun": row_noun(result),
        "sentences": SENTENCES,
        "given": given_in(result)._asdict(),
        "condition": condition_of_tests(result),
        "isExact": result.record.is_exact,
        "minEffect": f"{result.settings['min_effect']:g}",
        "leadAlpha": LEAD_ALPHA,
        "strokes": {
            name: stroke._asdict() | {"words": words[name]}
            for name, stroke in style.STROKES.items()
        },
        "fontSize": style.FONT_SIZE,
        "formulaStart": FORMULA_START,
    }


def _cuts(result: Result) -> list[Result]:
    if not result.record.findings.recuttable or result.settings["test"] == "exact":
        return [result]
    alphas = sorted({*_ALPHAS, result.alpha})
    cuts = [result if alpha == result.alpha else result.recut(alpha) for alpha in alphas]
    return [cut for cut in cuts if len(cut.edges) <= len(result.edges) + _MOST_ADDED_EDGES]


class _Shared:
    """Makes the stops, and lists once what several of them have in common."""

    def __init__(self, group_edges: pd.DataFrame) -> None:
        self.factors: list[dict[str, Any]] = []
        self.lines: list[dict[str, Any]] = []
        self.pictures: list[dict[str, Any]] = []
        self._numbers: dict[Hashable, int] = {}
        self._group_edges = group_edges.to_dict("records")

    def stop(self, cut: Result) -> dict[str, Any]:
        factors = select(cut)
        edges = edge_lines(cut)
        links = link_lines(cut) if cut.has_inside else edges[:0]
        numbers = self._list_lines(cut, edges) | self._list_lines(cut, links)
        scene = compose(cut, factors)
        views = [_view(cut, scene, numbers, key.omissions(cut, scene))]
        if scene.linked or len(scene.left_out):  # every edge, with the labels where they are
            every = replace(scene, linked=[], lines=edges, left_out=edges[:0])
            views.append(_view(cut, every, numbers, key.doubts(cut)))
        blocks = set(edges["blocks"].dropna())
        return {
            "alpha": cut.alpha,
            "alphaText": f"{cut.alpha:g}",
            "headline": summary.headline(cut),
            "findings": list(key.cards(cut, scene).items()),
            "doubts": cautions.doubts(cut),
            "warnings": cautions.warnings(cut),
            "tooRare": cut.positions(cut.too_rare),
            "lacks": summary.what_is_lacking(cut),
            "gone": [why_gone(cut, e) for e in self._group_edges if e["blocks"] not in blocks],
            "hollow": [[cut.position[j], why] for j, why in doubts_about_lone(cut).items()],
            "patterns": page_tables.patterns_table(cut),
            "factors": [self._factor(cut, factor) for factor in factors],
            "edges": _numbers_of(edges, numbers),
            "links": _numbers_of(links, numbers),
            "modifiers": page_tables.modifiers_table(cut),
            "misses": cut.nearest_misses[:_MOST_MISSES].tolist(),
            "picture": self._picture(cut, scene),
            "views": views,
        }

    def _factor(self, cut: Result, factor: Factor) -> dict[str, Any]:
        name = ("factor", factor.labels, cut.features(factor.labels))
        if name not in self._numbers:
            self._numbers[name] = len(self.factors)
            self.factors.append(page_tables.factor_facts(cut, factor))
        inside = page_tables.factor_inside(cut, factor)
        return {"facts": self._numbers[name], "colour": factor.colour, **inside}

    def _list_lines(self, cut: Result, lines: pd.DataFrame) -> LineNumbers:
        """Stops share a line only if all of it is the same: a link's numbers can change."""
        numbers = {}
        for line in lines.to_dict("records"):
            name = repr(line)
            if name not in self._numbers:
                self._numbers[name] = len(self.lines)
                self.lines.append(page_tables.line_row(cut, line))
            numbers[line["source"], line["target"], line["is_link"]] = self._numbers[name]
        return numbers

    def _picture(self, cut: Result, scene: Scene) -> int:
        parts = tuple(tuple(labels) for boxes in scene.boxes.values() for labels in boxes.values())
        ends = tuple(zip(scene.lines["source"], scene.lines["target"], strict=True))
        name = ("picture", cut.factors, parts, ends)
        if name not in self._numbers:
            self._numbers[name] = len(self.pictures)
            layout = lay_out(cut, scene, aspect=1.4)
            self.pictures.append(
                {
                    "size": layout.size,
                    "labels": cut.positions(layout.labels),
                    "nodes": layout.nodes.round(1).tolist(),
                    "offsets": (layout.names - layout.nodes).round(1).tolist(),
                    "panels": [_panel(panel, is_bold=True) for panel in layout.panels],
                    "subgroups": [_panel(panel, is_bold=False) for panel in layout.subgroups],
                }
            )
        return self._numbers[name]


def _panel(panel: Panel, is_bold: bool) -> dict[str, Any]:
    width = text_width(panel.caption, style.CAPTION_SIZE, is_bold)
    return panel._asdict() | {"width": round(width, 1)}


def _view(cut: Result, scene: Scene, numbers: LineNumbers, omissions: list[str]) -> dict[str, Any]:
    widths, opacities = looks(scene)
    n_left_out = len(scene.left_out)  # these appear only when their label is chosen
    return {
        "lines": _numbers_of(scene.lines, numbers) + _numbers_of(scene.left_out, numbers),
        # Coarse values let many lines share one path.
        "widths": ((2 * widths).round() / 2).tolist() + [1] * n_left_out,
        "opacities": opacities.round(1).clip(0.1).tolist() + [0] * n_left_out,
        "strokes": key.strokes_drawn(scene.lines),
        "strongest": plain(scene.lines["effect"].max()),
        "lead": key.lines_remark(cut, scene),
        "omissions": omissions,
    }


def _numbers_of(lines: pd.DataFrame, numbers: LineNumbers) -> list[int]:
    names = zip(lines["source"], lines["target"], lines["is_link"], strict=True)
    return [numbers[name] for name in names]
