"""Each factor's tree of splits, with what each split loses."""

from itertools import groupby

import numpy as np

from ilf.describe.sentences import say
from ilf.describe.summary import what_is_lacking
from ilf.factors.result import Result
from ilf.report import key, style
from ilf.report.branches import MOST_LEAVES, Tree, tree_of
from ilf.report.canvas import KEY_SIZE, Canvas, KeyEntry, tint
from ilf.report.lettering import widest, wrapped_names
from ilf.report.selection import Factor, leading_lone, lone_caption

_LINE, _HEADING, _TEXT_WIDTH, _TREE_WIDTH, _LOSS_WIDTH = 11.5, 18.0, 300.0, 150.0, 46.0
_MARGIN, _LEAST_WIDTH, _MOST_LINES = 30.0, 340.0, 3
_CUT = style.Stroke(style.MUTED, (3, 2))


def draw_tree(
    canvas: Canvas, result: Result, factors: list[Factor], max_labels: int | None = None
) -> style.Size:
    """The trees one under another, then the lone labels and a key. Returns the size."""
    joined = [factor for factor in factors if not factor.is_lone]
    trees = [tree_of(result, factor) for factor in joined]
    texts = [[wrapped_names(row, _TEXT_WIDTH, _MOST_LINES) for row in tree.rows] for tree in trees]
    names_width = widest(line for rows in texts for lines in rows for line in lines)
    width = max(_MARGIN + names_width + 5 + _TREE_WIDTH + _LOSS_WIDTH, _LEAST_WIDTH)
    top = 0.0
    for factor, tree, rows in zip(joined, trees, texts, strict=True):
        canvas.text(0, top + 7, f"Factor {factor.number}", bold=True)
        if tree.brackets:
            canvas.text(width, top + 7, "Loss", bold=True, ha="right")
        bounds = top + _HEADING + np.cumsum([0, *(_LINE * len(lines) + 1 for lines in rows)])
        _draw_rows(canvas, factor, tree, rows, bounds, _MARGIN + names_width, width)
        _draw_brackets(canvas, factor, tree, bounds, _MARGIN + names_width + 5, width)
        top = bounds[-1] + 4
    if lone := [factor.labels[0] for factor in leading_lone(result, factors, max_labels)]:
        canvas.text(0, top + 7, lone_caption(len(lone), len(factors) - len(joined)), bold=True)
        top += _HEADING
        for line in wrapped_names(lone, width - 5, len(lone)):
            canvas.text(0, top + _LINE / 2, line)
            top += _LINE
    top = canvas.key(_key(canvas, trees), top, width)
    return width, canvas.remarks(_remarks(result, joined, trees), top, width)


def _draw_rows(
    canvas: Canvas,
    factor: Factor,
    tree: Tree,
    rows: list[list[str]],
    bounds: np.ndarray,
    right: float,
    width: float,
) -> None:
    for lines, top in zip(rows, bounds, strict=False):
        for k, line in enumerate(lines):
            canvas.text(right, top + (k + 0.5) * _LINE, line, ha="right")
    for caption, run in groupby(range(len(rows)), tree.captions.__getitem__):
        if caption:
            numbers = list(run)
            top, bottom = bounds[numbers[0]], bounds[numbers[-1] + 1]
            canvas.box((0, top, width - _LOSS_WIDTH + 4, bottom - top - 1.5), tint(factor.colour))
            canvas.text(3, top + _LINE / 2, caption, size=KEY_SIZE, color=style.MUTED)


def _draw_brackets(
    canvas: Canvas, factor: Factor, tree: Tree, bounds: np.ndarray, left: float, width: float
) -> None:
    middles, right = (bounds[:-1] + bounds[1:]) / 2 - 0.5, width - _LOSS_WIDTH
    for bracket in tree.brackets:
        heights, rows = np.transpose(bracket.path)
        x = left + 3 + heights * (right - left - 3)
        path = np.column_stack([x, np.interp(rows, np.arange(len(middles)), middles)])
        if bracket.cut:
            canvas.lines([path], 0.8, _CUT.colour, linestyles=[_CUT.linestyle])
        else:
            canvas.lines([path], 1.1, factor.colour)
        if not np.isnan(bracket.loss):
            look = {"color": style.INK if bracket.cut else style.MUTED, "ha": "right"}
            y, loss = bounds[bracket.gap] - 0.5, f"{bracket.loss:.3f}".replace("-0.000", "0.000")
            canvas.text(width, y, loss, size=KEY_SIZE, bold=bracket.cut, **look)


def _key(canvas: Canvas, trees: list[Tree]) -> list[KeyEntry]:
    def entry(words: str, stroke: style.Stroke) -> KeyEntry:
        def draw(x: float, y: float) -> None:
            segment = [(x - 9, y), (x + 9, y)]
            canvas.lines([segment], 1.0, stroke.colour, linestyles=[stroke.linestyle])

        return 18, draw, words

    entries = {
        False: entry("kept in one subgroup", style.Stroke(style.INK)),
        True: entry("split by the default cut", _CUT),
    }
    drawn = {bracket.cut for tree in trees for bracket in tree.brackets}
    return [entries[is_cut] for is_cut in sorted(drawn)]


def _remarks(result: Result, joined: list[Factor], trees: list[Tree]) -> list[str]:
    found = [what_is_lacking(result)]
    if any(tree.brackets for tree in trees):
        found.append(say("key.tree"))
    if result.has_inside and any(len(factor.labels) > MOST_LEAVES for factor in joined):
        found.append(say("key.tree_rows", n=MOST_LEAVES))
    return found + key.doubts(result)
