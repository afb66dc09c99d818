"""Numeric columns as bins for trees, and as curves for additive models."""

from typing import NamedTuple

import numpy as np

#: A column with up to this many values gets a knot at each.
_MOST_EXACT_KNOTS = 32
#: For speed only: so many values times the knots stay in the cache.
_VALUES_AT_ONCE = 6000


def quantiles(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """As numpy's ``quantile``, at a fifth of its cost for a column of a small table."""
    places = np.arange(len(values))
    return np.interp(shares * places[-1], places, np.sort(values))


def even_cuts(candidates: np.ndarray, n_bins: int) -> np.ndarray:
    """At most ``n_bins - 1`` of the sorted candidates, evenly spaced in rank."""
    if len(candidates) < n_bins:
        return candidates
    return candidates[np.arange(1, n_bins) * len(candidates) // n_bins]


class Curves(NamedTuple):
    """A linear spline basis: curve c has the value ``heights[c, k]`` at ``knots[k]``.

    The first three are bends |x - knot|, at the median and a sixth of the way from each end.
    Curve 2 + m is cos(π m r), for the knot's rank r in (0, 1), so later curves are ever finer.
    """

    knots: np.ndarray
    heights: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Curves":
        """Knots at 16 quantiles (32 from 20,000 rows), and one more in each tail."""
        knots = np.unique(values)
        if len(knots) > _MOST_EXACT_KNOTS:
            inner = np.linspace(0, 1, 17 if len(values) < 20_000 else 33)
            varied = values[values != 0] if 2 * np.count_nonzero(values) < len(values) else values
            shares = np.concatenate([inner, inner[1:2] / 4, 1 - inner[1:2] / 4])
            knots = np.append(quantiles(varied, shares), values.min())
            knots = np.unique(knots.astype(values.dtype))
        n_knots = len(knots)
        if n_knots < 3:
            return cls(knots, np.empty((0, n_knots), dtype=np.float32))
        bends = [np.abs(knots - knots[k]) for k in (n_knots // 2, n_knots // 6, -1 - n_knots // 6)]
        ranks = (np.arange(n_knots) + 0.5) / n_knots
        cosines = np.cos(np.pi * np.outer(np.arange(1, n_knots), ranks))
        return cls(knots, np.vstack([*bends, cosines]).astype(np.float32))

    def at(self, values: np.ndarray, curves: list[int] | slice) -> np.ndarray:
        """Some of the curves at these values, (curves, values)."""
        heights = self.heights[curves]
        if 4 * len(varied := np.flatnonzero(values)) >= len(values):
            return self._between_knots(values, heights)
        found = self._between_knots(np.zeros(1, values.dtype), heights).repeat(len(values), axis=1)
        found[:, varied] = self._between_knots(values[varied], heights)
        return found

    def _between_knots(self, values: np.ndarray, heights: np.ndarray) -> np.ndarray:
        """A linear spline is its first height, plus each slope times the way gone along it."""
        starts = self.knots[:-1, None]
        widths = np.diff(self.knots)
        slopes = np.diff(heights) / widths
        found = np.empty((len(heights), len(values)), dtype=np.float32)
        for first in range(0, len(values), _VALUES_AT_ONCE):
            some = slice(first, first + _VALUES_AT_ONCE)
            gone = np.maximum(values[some], starts)
            gone -= starts
            np.minimum(gone, widths[:, None], out=gone)
            np.add(heights[:, :1], slopes @ gone, out=found[:, some])
        return found
