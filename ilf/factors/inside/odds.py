"""The odds ratio of two binary variables given other things, with its interval.

Each row i has its own 2 by 2 table of probabilities π_ik, and all these have one odds ratio ψ. From
trial tables with the ratio ψ₀, a row that falls in cell k gets the weight

    t_i = V_i / π_ik,    where V_i = 1 / Σ_k 1 / π_ik,

and the cells' totals S_k = Σ w_i t_i give

    ψ = ψ₀ S_11 S_00 / (S_10 S_01).

Each S_k has the mean V = Σ w_i V_i if ψ₀ is right, and Σ ± S_k is the efficient score of log ψ. It
is doubly robust: either variable's model given the other may be wrong. The result is exact for any
ψ₀ if the rows are alike, and otherwise one step from ψ₀.

For the interval, cell k counts as S_k V / M_k rows, where M_k = Σ w_i V_i² / π_ik is the variance
of S_k. That table gets Cornfield's score interval, which holds with an empty cell too.

References
----------
Tchetgen Tchetgen, Robins and Rotnitzky (2010), On doubly robust estimation in a semiparametric odds
ratio model.
Cornfield (1956), A statistical problem arising from retrospective studies.
"""

import math
from collections.abc import Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from scipy import special

from ilf.factors.inside.residuals import LabelResiduals
from ilf.factors.inside.used_rows import UsedRows

#: The sign of each cell in the odds ratio: both on, only the first, only the second, neither.
SIGNS = np.array([1.0, -1.0, -1.0, 1.0])[:, None]
#: The upper end of a 95% interval.
_UPPER_LEVEL = 0.975
#: An interval that reaches from under the inverse of this to over it says nothing.
_MOST_RATIO = 1000
#: Newton's steps to a limit, which leave it off by under 0.01%.
_N_STEPS = 4
#: Keeps odds finite in single precision.
MOST_LOGIT = 25


class Ratios(NamedTuple):
    """Odds ratios and their 95% intervals. NaN stands for one that was not estimated."""

    odds_ratio: np.ndarray
    odds_ratio_low: np.ndarray
    odds_ratio_high: np.ndarray


class Tables(NamedTuple):
    """Each pair's rows as one table.

    Attributes
    ----------
    trial_log_ratio : log ψ₀.
    totals, variances : (4, pairs), the S_k and the M_k.
    information : V.
    design_effect : by how much weights and groups raise the variance.
    """

    trial_log_ratio: np.ndarray
    totals: np.ndarray
    variances: np.ndarray
    information: np.ndarray
    design_effect: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Tables"]) -> "Tables":
        """The pairs of several, one after the other."""
        return cls._make(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True))

    def take(self, pairs: np.ndarray | slice) -> "Tables":
        return Tables._make(field[..., pairs] for field in self)

    @property
    def counts(self) -> np.ndarray:
        """The rows that each cell counts as."""
        return np.asarray(self.totals * self.information / self.variances)

    @property
    def expected_counts(self) -> np.ndarray:
        """Their means at ψ₀."""
        return np.asarray(self.information**2 / self.variances)

    def ratios(self, quantile: float) -> Ratios:
        """An empty cell gives 0 or infinity with one finite limit, and an empty margin NaN."""
        counts = self.counts
        scale = np.exp(self.trial_log_ratio) * _cross_ratio(self.variances)
        bound = quantile**2 * self.design_effect
        estimate = scale * _cross_ratio(counts)
        low = scale * _cross_ratio(_limit(counts, bound, side=-1))
        high = scale * _cross_ratio(_limit(counts, bound, side=1))
        low = np.minimum(low, estimate)
        high = np.maximum(high, estimate)
        is_blank = (low < 1 / _MOST_RATIO) & (high > _MOST_RATIO)
        return Ratios._make(np.where(is_blank, np.nan, values) for values in (estimate, low, high))


class Size(Protocol):
    """Estimates of some pairs' odds ratios."""

    def ratios(self, quantile: float) -> Ratios:
        """With the interval of so many standard errors."""


S = TypeVar("S", bound=Size, covariant=True)


class RowScores(NamedTuple, Generic[S]):
    """Some pairs' estimates; and the efficient scores of their logs, with variances, by row."""

    size: S
    scores: np.ndarray
    variances: np.ndarray


def row_scores(
    data: LabelResiduals,
    a: np.ndarray,
    b: np.ndarray,
    rows: UsedRows,
    *,
    log_ratios: np.ndarray,
    logits_without_b: np.ndarray,
    p_b: np.ndarray,
) -> RowScores[Tables]:
    """From the values a and b, and trial tables: logit P(a | b = 0), log ψ₀ and P(b).

    Each pair has one ψ₀. The other arrays are of the rows that it uses.

    Tables with the two label models as margins would need no fit. But where the labels nearly
    imply or exclude each other, the models' noise would then pass for a far larger ratio.
    """
    # 1 / π_ik, for the cells in the order of `SIGNS`.
    inverses = np.empty((4, *a.shape), dtype=np.float32)
    logits_with_b = logits_without_b + log_ratios.astype(np.float32)[:, None]
    for k, (logits, chance) in enumerate([(logits_with_b, p_b), (logits_without_b, 1 - p_b)]):
        odds = np.exp(logits.clip(-MOST_LOGIT, MOST_LOGIT))
        inverses[k + 2] = (1 + odds) / chance
        inverses[k] = inverses[k + 2] / odds
    variances = (rows.weights > 0) / inverses.sum(axis=0)
    information = variances * rows.weights
    cell_weights = np.multiply(inverses, variances, out=inverses)
    cell_variances = np.vecdot(cell_weights, information)
    is_in_cell = 3 - 2 * a - b == np.arange(4, dtype=a.dtype)[:, None, None]
    own_weights = np.multiply(cell_weights, is_in_cell, out=cell_weights)
    scores = rows.in_all_rows(own_weights[0] - own_weights[1] - own_weights[2] + own_weights[3])
    variances = rows.in_all_rows(variances)
    tables = Tables(
        trial_log_ratio=log_ratios,
        totals=np.vecdot(own_weights, rows.weights).astype(np.float64),
        variances=cell_variances.astype(np.float64) + 1e-30,
        information=information.sum(axis=1).astype(np.float64),
        design_effect=data.design_effect(scores, variances),
    )
    return RowScores(tables, scores, variances)


def degrees_of_freedom(data: LabelResiduals) -> float:
    """As many groups as their sizes are worth, less one; infinite without groups."""
    if data.clusters is None:
        return math.inf
    sizes = data.clusters.sums(data.weights).astype(np.float64)
    return float(max(sizes.sum() ** 2 / (sizes**2).sum() - 1, 1))


def quantile_of(data: LabelResiduals) -> float:
    """The 97.5% point of Student's t."""
    df = degrees_of_freedom(data)
    if math.isinf(df):
        return float(special.ndtri(_UPPER_LEVEL))
    return float(special.stdtrit(df, _UPPER_LEVEL))


def _cross_ratio(cells: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(cells[0] * cells[3] / (cells[1] * cells[2]))


def _limit(counts: np.ndarray, bound: np.ndarray, side: int) -> np.ndarray:
    """The table with the same margins from which the counts differ by a chi-square of ``bound``.

    With m rows moved onto the diagonal or off it, that statistic is m² Σ_k 1 / (count_k ± m).
    It is convex in m, so Newton's method descends to the root from any m above it. The first m is
    the least at which one cell alone gives the bound.
    """
    signs = side * SIGNS
    shifts = signs * bound / 2
    moved = (shifts + np.sqrt(shifts**2 + bound * counts)).min(axis=0)
    for _ in range(_N_STEPS):
        shares = moved / np.maximum(counts + signs * moved, 1e-30)
        chi_square = moved * shares.sum(axis=0)
        slope = (shares * (2 - signs * shares)).sum(axis=0)
        moved -= np.maximum(chi_square - bound, 0) / (slope + 1e-30)
    return np.asarray(np.maximum(counts + signs * moved, 0))
