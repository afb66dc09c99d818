"""The terms that a stepwise model is built from: columns, curves of a column, and products."""

from typing import NamedTuple

import numpy as np

from ilf.independence.label_models.inputs import Inputs

_MOST_COLUMNS_OF_A_FEATURE = 64
_MOST_EXACT_KNOTS = 32


class Term(NamedTuple):
    """A column of the design; curve number ``curve`` of it; or its product with ``partner``."""

    column: int
    curve: int = -1
    partner: int = -1

    @property
    def columns(self) -> tuple[int, ...]:
        return (self.column,) if self.partner < 0 else (self.column, self.partner)


class Terms:
    """Lists and evaluates terms.

    A curve is piecewise linear between quantiles of its column. The first curves are bends at the
    median and near each end; the rest are ever faster cosines of the rank.
    """

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        order = np.argsort(inputs.source, kind="stable")
        ends = np.searchsorted(inputs.source[order], np.arange(1, len(inputs.kept) + 1))
        self._columns_of = np.split(order, ends)
        self._curves: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def columns_of(self, feature: int) -> list[int]:
        return self._columns_of[feature][:_MOST_COLUMNS_OF_A_FEATURE].tolist()

    def curves_of(self, column: int) -> list[Term]:
        return [Term(column, curve) for curve in range(len(self._knots_and_heights(column)[1]))]

    def values(self, terms: list[Term], rows: np.ndarray | slice) -> np.ndarray:
        """(terms, rows) in single precision, after a first row of ones."""
        used = dict.fromkeys(column for term in terms for column in term.columns)
        raw = {column: self.inputs.column(column)[rows] for column in used}
        n_rows = len(range(self.inputs.X.shape[0])[rows]) if isinstance(rows, slice) else len(rows)
        values = np.ones((len(terms) + 1, n_rows), dtype=np.float32)
        places: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        for target, (column, curve, partner) in zip(values[1:], terms, strict=True):
            if curve < 0:
                target[:] = raw[column] if partner < 0 else raw[column] * raw[partner]
                continue
            knots, heights = self._knots_and_heights(column)
            if column not in places:
                place = np.interp(raw[column], knots, np.arange(len(knots)))
                below = np.minimum(place.astype(np.intp), len(knots) - 2)
                places[column] = below, (place - below).astype(np.float32)
            below, share = places[column]
            target[:] = heights[curve][below] + np.diff(heights[curve])[below] * share
        return values

    def _knots_and_heights(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        if column not in self._curves:
            self._curves[column] = _curves(self.inputs.column(column)[self.inputs.core])
        return self._curves[column]


def _curves(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    knots = np.unique(values)
    if len(knots) > _MOST_EXACT_KNOTS:
        n_pieces = 16 if len(values) < 20_000 else 32
        inner = np.linspace(0, 1, n_pieces + 1)
        varied = values[values != 0] if 2 * np.count_nonzero(values) < len(values) else values
        shares = np.concatenate([inner, inner[1:2] / 4, 1 - inner[1:2] / 4])
        knots = np.unique(np.append(np.quantile(varied, shares), values.min()))
    n_knots = len(knots)
    if n_knots < 3:
        return knots, np.empty((0, n_knots), dtype=np.float32)
    bends = [np.abs(knots - knots[k]) for k in (n_knots // 2, n_knots // 6, -1 - n_knots // 6)]
    ranks = (np.arange(n_knots) + 0.5) / n_knots
    cosines = np.cos(np.pi * np.outer(np.arange(1, n_knots), ranks))
    return knots, np.vstack([*bends, cosines]).astype(np.float32)
