"""Heatmaps of the labels' dependence, ordered by factor, and within one by its tree."""

from collections.abc import Hashable, Iterable
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from ilf.describe.sentences import say
from ilf.describe.wording import given_in
from ilf.factors.result import Result
from ilf.report import key, style
from ilf.report.branches import tree_order
from ilf.report.canvas import KEY_SIZE, Canvas, KeyEntry
from ilf.report.lettering import shown, text_width, widest
from ilf.report.selection import Factor

SIGNED = LinearSegmentedColormap.from_list(
    "signed", ["#993F00", "#DE7526", "#F5C49C", "white", "#AAD2E8", "#2C8CC1", "#004F7E"]
)
_UNSIGNED = LinearSegmentedColormap.from_list("unsigned", ["white", "#222222"])
_RAMP = np.linspace(0, 1, 64)[None]
_UNTESTED = "#EFE9D2"
_STRIP, _HEADING = 5.0, 16.0
_LEAST_WIDTH = 310.0
_SUBGROUP_DASHES = (0, (3, 2))


class _Matrix(NamedTuple):
    """Signed strengths, NaN where untested, and the cells that have no sign, and so on."""

    heading: str
    values: np.ndarray
    unsigned: np.ndarray
    edges: np.ndarray
    borderline: np.ndarray
    unjudged: np.ndarray


def draw_heatmap(
    canvas: Canvas, result: Result, factors: list[Factor], max_labels: int = 60
) -> style.Size:
    """Each pair's dependence given the features. Returns the size."""
    chosen = _cut_down(
        result, factors, result.edges[["source", "target"]].to_numpy().ravel(), max_labels
    )
    matrices = [_given_features(result, _labels_of(chosen))]
    return _draw(canvas, result, matrices, chosen, _omission(chosen, factors, "evidence"))


def draw_comparison(
    canvas: Canvas, result: Result, factors: list[Factor], max_labels: int = 40
) -> style.Size:
    """Plain correlation beside dependence given the features, on one scale. Returns the size."""
    # Choosing by edges would leave out just the correlations that the features explain away.
    labels = _labels_of(factors)
    strengths = np.abs(np.triu(result.correlations.loc[labels, labels], 1))
    peaks = (strengths + strengths.T).max(axis=0)
    ranked = [labels[j] for j in np.argsort(-peaks, kind="stable")]
    chosen = _cut_down(result, factors, ranked, max_labels)
    labels = _labels_of(chosen)
    nothing = np.zeros((len(labels),) * 2, dtype=bool)
    plain = result.correlations.loc[labels, labels].to_numpy()
    given = _given_features(result, labels)
    plain = np.where(given.unjudged, np.nan, plain)
    has_no_sign = result.record.label_counts.is_unsigned[result.positions(labels)]
    unsigned = has_no_sign | has_no_sign[:, None]
    heading = say("key.correlation", given=given_in(result))
    raw = _Matrix(heading, plain, unsigned, nothing, nothing, given.unjudged)
    matrices = [raw, given]
    return _draw(canvas, result, matrices, chosen, _omission(chosen, factors, "correlations"))


def _labels_of(factors: list[Factor]) -> list[Hashable]:
    return [label for factor in factors for label in factor.labels]


def _omission(chosen: list[Factor], factors: list[Factor], measure: str) -> list[str]:
    kept, total = len(_labels_of(chosen)), len(_labels_of(factors))
    words = say("key.strongest_labels", n=kept, n_labels=total, measure=measure)
    return [words] if kept < total else []


def _cut_down(
    result: Result, factors: list[Factor], ranked: Iterable[Hashable], most: int
) -> list[Factor]:
    """The factors with only the leading labels, then the commonest. Alike labels are adjacent."""
    commonest = result.frequencies.loc[_labels_of(factors)].sort_values(
        ascending=False, kind="stable"
    )
    in_order = dict.fromkeys([*ranked, *commonest.index])
    kept = set([label for label in in_order if label in commonest.index][:most])
    chosen = []
    for factor in factors:
        members = [label for label in factor.labels if label in kept]
        if len(members) > 2 and result.has_inside:
            members = [label for label in tree_order(result, factor) if label in kept]
        elif len(members) > 2:
            distances = 1 - np.abs(np.nan_to_num(_given_features(result, members).values)).clip(
                0, 1
            )
            tree = hierarchy.linkage(squareform(distances, checks=False), "average", "", True)
            members = [members[leaf] for leaf in hierarchy.leaves_list(tree)]
        if members:
            chosen.append(factor._replace(labels=tuple(members)))
    return chosen


def _given_features(result: Result, labels: list[Hashable]) -> _Matrix:
    index = pd.Index(labels, dtype=object)
    pairs = result.pairs[result.pairs["source"].isin(labels) & result.pairs["target"].isin(labels)]
    first, second = (index.get_indexer(pairs[end]) for end in ("source", "target"))

    def square(column: pd.Series) -> np.ndarray:
        matrix = np.zeros((len(labels),) * 2, dtype=column.dtype)
        matrix[first, second] = matrix[second, first] = column.to_numpy()
        return matrix

    unsigned = pairs["sign"] == 0
    values = square((pairs["effect"] * pairs["sign"].mask(unsigned, 1)).where(pairs["judged"]))
    doubted = result.edges[result.edges["borderline"]].set_index(["source", "target"]).index
    borderline = pd.Series(pd.MultiIndex.from_frame(pairs[["source", "target"]]).isin(doubted))
    marks = map(square, (unsigned, pairs["edge"], borderline, ~pairs["judged"]))
    return _Matrix(say("key.dependence", given=given_in(result)), values, *marks)


def _draw(
    canvas: Canvas,
    result: Result,
    matrices: list[_Matrix],
    chosen: list[Factor],
    remarks: list[str],
) -> style.Size:
    names = [shown(label) for label in _labels_of(chosen)]
    cell = float(np.clip(240 / len(names), 9.5, 30))
    side, margin = cell * len(names), widest(names) + _STRIP + 7
    for row, name in enumerate(names):
        canvas.text(margin - _STRIP - 6, _HEADING + (row + 0.5) * cell, name, ha="right")
    sizes = np.array([len(factor.labels) for factor in chosen])
    spans = list(zip((sizes.cumsum() - sizes) * cell, sizes * cell, strict=True))
    for factor, (start, length) in zip(chosen, spans, strict=True):
        x, top = margin - _STRIP / 2 - 2, _HEADING + start
        canvas.lines([[(x, top + 0.7), (x, top + length - 0.7)]], _STRIP, factor.colour)
    subgroups = _subgroup_spans(result, chosen) * cell
    off_diagonal = ~np.eye(len(names), dtype=bool)
    largest = max(np.abs(np.nan_to_num(m.values))[off_diagonal].max(initial=0) for m in matrices)
    limit = max(0.1, np.ceil(10 * largest - 1e-9) / 10)
    pitch = max(side, *(text_width(m.heading, bold=True) for m in matrices)) + 14
    for k, matrix in enumerate(matrices):
        left = margin + k * pitch
        canvas.text(left, _HEADING / 2 - 2, matrix.heading, bold=True)
        _draw_cells(canvas, matrix, limit, left, cell)
        outlines = [_square(left + start, _HEADING + start, length) for start, length in spans]
        frame = _square(left, _HEADING, side)
        canvas.lines([frame, frame[[0, 2]]], 0.5, style.LONE)
        canvas.lines([o for o, n in zip(outlines, sizes, strict=True) if n > 1], 0.8, style.INK)
        inner = [_square(left + start, _HEADING + start, length) for start, length in subgroups]
        canvas.lines(inner, 0.7, style.INK, linestyles=[_SUBGROUP_DASHES])
        upright: dict[str, Any] = {"rotation": 90, "rotation_mode": "anchor", "ha": "right"}
        for column, name in enumerate(names):
            canvas.text(left + (column + 0.5) * cell, _HEADING + side + 4, name, **upright)
    width = max(margin + len(matrices) * pitch - 12, _LEAST_WIDTH)
    entries = _key(canvas, result, matrices[-1], limit) + _outline_key(canvas, sizes, subgroups)
    bottom = canvas.key(entries, _HEADING + side + margin - _STRIP - 4, width)
    return width, canvas.remarks(remarks + key.doubts(result), bottom, width)


def _subgroup_spans(result: Result, chosen: list[Factor]) -> np.ndarray:
    """The first row and the number of rows of each subgroup that is part of a larger factor."""
    spans, start = [], 0
    if result.has_inside:
        home = {label: labels for labels in result.subgroups for label in labels}
        for factor in chosen:
            for _, run in groupby(factor.labels, home.get):
                length = len(list(run))
                if 1 < length < len(factor.labels):
                    spans.append((start, length))
                start += length
    return np.array(spans, dtype=float).reshape(-1, 2)


def _draw_cells(canvas: Canvas, matrix: _Matrix, limit: float, left: float, cell: float) -> None:
    n, shares = len(matrix.values), matrix.values / limit
    colours = np.where(matrix.unsigned[..., None], _UNSIGNED(shares), SIGNED((shares + 1) / 2))
    colours = np.where(np.isnan(shares)[..., None], to_rgb(_UNTESTED), colours[..., :3])
    colours[np.diag_indices(n)] = 1
    canvas.image(colours, (left, _HEADING, n * cell, n * cell))
    rows, columns = np.indices((n, n))
    centres = np.stack([left + (columns + 0.5) * cell, _HEADING + (rows + 0.5) * cell], axis=-1)
    inks, radius = np.where(np.abs(shares) > 0.5, "white", style.INK), 0.6 + cell / 16
    if (firm := matrix.edges & ~matrix.borderline).any():
        canvas.discs(centres[firm], np.full(firm.sum(), radius), inks[firm], "none")
    if (doubted := matrix.borderline).any():
        canvas.discs(centres[doubted], np.full(doubted.sum(), radius), "none", inks[doubted])
    if matrix.unjudged.any():
        _cross_out(canvas, centres[matrix.unjudged], cell / 5)


def _cross_out(canvas: Canvas, centres: np.ndarray, reach: float) -> None:
    strokes = reach * np.array([[(-1, -1), (1, 1)], [(-1, 1), (1, -1)]])
    canvas.lines((centres[:, None, None] + strokes).reshape(-1, 2, 2), 0.5, style.MUTED)


def _square(left: float, top: float, side: float) -> np.ndarray:
    return np.array([left, top]) + side * np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0), (1, 0)])


def scale_entry(canvas: Canvas, low: str, high: str) -> KeyEntry:
    """The signed colours, between the words for their two ends."""
    lead = text_width(low, KEY_SIZE) + 8

    def draw(x: float, y: float) -> None:
        canvas.text(x - (lead + 70) / 2, y, low, size=KEY_SIZE, color=style.MUTED)
        canvas.image(SIGNED(_RAMP), (x + lead / 2 - 35, y - 4, 70, 8))

    return lead + 70, draw, high


def _key(canvas: Canvas, result: Result, matrix: _Matrix, limit: float) -> list[KeyEntry]:
    def swatch(colours: np.ndarray, width: float, words: str) -> KeyEntry:
        return width, lambda x, y: canvas.image(colours, (x - width / 2, y - 4, width, 8)), words

    meanings = key.stroke_words(result)
    low = f"{meanings['less']}, \N{MINUS SIGN}{limit:g}"
    entries = [scale_entry(canvas, low, f"+{limit:g}, {meanings['more']}")]
    if (matrix.unsigned & (matrix.values > limit / 50)).any():
        entries.append(swatch(_UNSIGNED(_RAMP), 35, meanings["varies"]))
    if (np.isnan(matrix.values) & ~matrix.unjudged).any():
        entries.append(swatch(np.array([[to_rgb(_UNTESTED)]]), 8, "no effect measured"))
    marks = {
        "could not judge": (matrix.unjudged, lambda x, y: _cross_out(canvas, np.c_[x, y], 2)),
        "edge": (matrix.edges, lambda x, y: canvas.discs([(x, y)], [1.5], style.INK, "none")),
        "borderline edge": (
            matrix.borderline,
            lambda x, y: canvas.discs([(x, y)], [1.5], "none", style.INK),
        ),
    }
    return entries + [(4, draw, words) for words, (cells, draw) in marks.items() if cells.any()]


def _outline_key(canvas: Canvas, factor_sizes: np.ndarray, subgroups: np.ndarray) -> list[KeyEntry]:
    def entry(words: str, dashes: Any) -> KeyEntry:
        def draw(x: float, y: float) -> None:
            canvas.lines([_square(x - 4, y - 4, 8)], 0.8, style.INK, linestyles=[dashes])

        return 8, draw, words

    entries = [entry("factor", "solid")] if (factor_sizes > 1).any() else []
    return [*entries, entry("subgroup", _SUBGROUP_DASHES)] if len(subgroups) else entries
