"""One verdict on two labels of several values, from the tests of their dichotomies.

Three tests share the pair's alpha, by Bonferroni's inequality:

- the *trend*, the covariance of the two labels' residual ranks, if both have an order;
- the *omnibus*, Σ z² over the pairs of dichotomies, against a chi-square. Under independence those
  z-scores are uncorrelated, so this is Pearson's test of the whole table, given X;
- the *best single pair* of dichotomies, which also covers rare values and changing signs.

The effect is the first canonical correlation of the two labels' residuals: the largest correlation
that any scoring of their values reaches. For binary labels that is the plain correlation.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri_exp

from ilf._numerics.tails import chi2_log_tails
from ilf.independence.base import Evidence

#: Any split holds the level; this one was tuned for power on the synthetic generators.
_TREND_SHARE = 0.4
_OMNIBUS_SHARE = 0.35
_BEST_SHARE = 0.25
#: The dependence has a sign if the trend reaches this share of the effect: half of its square.
_MOSTLY_TREND = 0.7


class Tables(NamedTuple):
    """A matrix over dichotomies is one table for each pair of labels.

    Label i of the rows has the dichotomies ``first_a[i]:first_a[i + 1]``, and the columns alike.
    """

    first_a: np.ndarray
    first_b: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        return np.outer(np.diff(self.first_a), np.diff(self.first_b))

    def reduce(self, operation: np.ufunc, matrix: np.ndarray) -> np.ndarray:
        """One number for each table."""
        by_row = operation.reduceat(matrix, self.first_a[:-1], axis=0)
        return np.asarray(operation.reduceat(by_row, self.first_b[:-1], axis=1))

    def expand(self, matrix: np.ndarray) -> np.ndarray:
        """Each table's number in all of its cells."""
        return matrix.repeat(np.diff(self.first_a), axis=0).repeat(np.diff(self.first_b), axis=1)

    def spectral_norms(self, matrix: np.ndarray) -> np.ndarray:
        """Each table's largest singular value. Tables of one shape are taken together."""
        heights = np.diff(self.first_a)
        widths = np.diff(self.first_b)
        norms = np.empty((len(heights), len(widths)))
        for height, width in product(np.unique(heights), np.unique(widths)):
            rows = self.first_a[:-1][heights == height, None] + np.arange(height)
            columns = self.first_b[:-1][widths == width, None] + np.arange(width)
            tables = matrix[rows[:, None, :, None], columns[None, :, None, :]]
            norms[np.ix_(heights == height, widths == width)] = np.linalg.norm(tables, 2, (2, 3))
        return norms


class Trends(NamedTuple):
    """For each pair of labels: whether both have an order, and the test of their residual ranks."""

    exists: np.ndarray
    log_p: np.ndarray
    correlation: np.ndarray


def combine(
    tables: Tables,
    cells: Evidence,
    summable_log_p: np.ndarray,
    correlations: np.ndarray,
    trends: Trends,
    n_rows: np.ndarray,
) -> Evidence:
    """Join the tests of the pairs of dichotomies, ``cells``, into one for each pair of labels.

    ``summable_log_p`` has their plain covariance tests, with NaN for those that the omnibus must
    leave out. ``n_rows`` counts the rows in which both labels are observed.
    """
    # 1. The three tests, each divided by its part of alpha. One that does not apply gets none.
    least_log_p = tables.reduce(np.minimum, cells.log_p)
    is_summed = ~np.isnan(summable_log_p)
    squares = np.where(is_summed, ndtri_exp(summable_log_p - math.log(2)) ** 2, 0)
    df = tables.reduce(np.add, is_summed.astype(int))
    has_omnibus = df > 1
    log_p = np.stack(
        [
            least_log_p + np.log(tables.sizes / _BEST_SHARE),
            np.where(has_omnibus, chi2_log_tails(tables.reduce(np.add, squares), df), np.inf)
            - math.log(_OMNIBUS_SHARE),
            np.where(trends.exists, trends.log_p, np.inf) - math.log(_TREND_SHARE),
        ]
    )
    log_p += np.log(_BEST_SHARE + _OMNIBUS_SHARE * has_omnibus + _TREND_SHARE * trends.exists)

    # 2. The effect. Chance alone adds about 1 / rows to its square for each further dichotomy.
    n_further = np.add.outer(np.diff(tables.first_a), np.diff(tables.first_b)) - 2
    squared = tables.spectral_norms(correlations) ** 2 - n_further / np.maximum(n_rows, 1)
    trend = trends.correlation * trends.exists
    effect = np.maximum(np.sqrt(squared.clip(0, 1)), np.abs(trend))
    sign = np.sign(trend).astype(int) * (np.abs(trend) >= _MOSTLY_TREND * effect)

    # 3. Two binary labels have one cell. Others take a cell's details if its modifier decides.
    is_best = cells.log_p == tables.expand(least_log_p)
    modifier = tables.reduce(np.maximum, np.where(is_best, cells.modifier, -1))
    best_effect = tables.reduce(np.maximum, np.where(is_best, cells.effect, 0))
    is_single = tables.sizes == 1
    is_modified = (log_p.argmin(axis=0) == 0) & (modifier >= 0)
    return Evidence(
        np.where(is_single, least_log_p, np.minimum(log_p.min(axis=0), 0)),
        effect=np.select(
            [is_single, is_modified], [best_effect, np.maximum(effect, best_effect)], effect
        ),
        sign=np.select([is_single, is_modified], [tables.reduce(np.add, cells.sign), 0], sign),
        modifier=np.where(is_single | is_modified, modifier, -1),
    )
