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

#: The sign of each cell in the odds ratio: both on, only the first, only the second, neither.
SIGNS = np.array([1.0, -1.0, -1.0, 1.0])[:, None]
#: The upper end of a 95% interval.
_UPPER_LEVEL = 0.975
#: An interval that reaches from under the inverse of this to over it says nothing.
_MOST_RATIO = 1000
#: Each halves the range in which a limit lies.
_N_BISECTIONS = 16
#: Keeps odds finite in single precision.
_MOST_LOGIT = 25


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
        offset = self.trial_log_ratio + _log_cross_ratio(self.variances)
        bound = quantile**2 * self.design_effect
        estimate = np.exp(offset + _log_cross_ratio(counts))
        low = np.exp(offset + _log_cross_ratio(_limit(counts, bound, side=-1)))
        high = np.exp(offset + _log_cross_ratio(_limit(counts, bound, side=1)))
        low = np.minimum(low, estimate)
        high = np.maximum(high, estimate)
        is_blank = (low < 1 / _MOST_RATIO) & (high > _MOST_RATIO)
        return Ratios._make(np.where(is_blank, np.nan, values) for values in (estimate, low, high))


class Size(Protocol):
    """An estimate of one pair's odds ratio."""

    def ratios(self, quantile: float) -> Ratios:
        """With the interval of so many standard errors."""


S = TypeVar("S", bound=Size, covariant=True)


class RowScores(NamedTuple, Generic[S]):
    """One pair's estimate, and each row's efficient score for its log, with its variance."""

    size: S
    scores: np.ndarray
    variances: np.ndarray


def row_scores(
    data: LabelResiduals,
    a: np.ndarray,
    b: np.ndarray,
    weights: np.ndarray,
    *,
    log_ratio: float,
    logits_without_b: np.ndarray,
    p_b: np.ndarray,
) -> RowScores[Tables]:
    """From the values a and b, and trial tables: logit P(a | b = 0), log ψ₀ and P(b).

    Tables with the two label models as margins would need no fit. But where the labels nearly
    imply or exclude each other, the models' noise would then pass for a far larger ratio.
    """
    logits = np.stack([logits_without_b + np.float32(log_ratio), logits_without_b])
    odds = np.exp(logits.clip(-_MOST_LOGIT, _MOST_LOGIT))
    inverses_if_off = (1 + odds) / np.stack([p_b, 1 - p_b])
    inverses = np.vstack([inverses_if_off / odds, inverses_if_off])
    variances = (weights > 0) / inverses.sum(axis=0)
    cell_weights = inverses * variances
    cell = 3 - 2 * a - b
    own_weights = cell_weights * (cell == np.arange(4, dtype=cell.dtype)[:, None])
    scores = SIGNS[:, 0].astype(np.float32) @ own_weights
    table = Tables(
        trial_log_ratio=np.array([log_ratio]),
        totals=(own_weights @ weights).astype(np.float64)[:, None],
        variances=(cell_weights @ (variances * weights)).astype(np.float64)[:, None] + 1e-30,
        information=np.array([variances @ weights], dtype=np.float64),
        design_effect=data.design_effect(scores[None], variances[None]),
    )
    return RowScores(table, scores, variances)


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


def _log_cross_ratio(cells: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray((SIGNS * np.log(cells)).sum(axis=0))


def _limit(counts: np.ndarray, bound: np.ndarray, side: int) -> np.ndarray:
    """The table with the same margins from which the counts differ by a chi-square of ``bound``.

    With m rows moved onto the diagonal or off it, that statistic is m² Σ_k 1 / (count_k ± m).
    """
    signs = side * SIGNS
    most = counts[signs[:, 0] < 0].min(axis=0)
    # The sum of the four inverses is at least 16 / rows, which bounds the search.
    step = np.minimum(most, np.sqrt(bound * counts.sum(axis=0) / 16))
    moved = np.zeros_like(step)
    for _ in range(_N_BISECTIONS):
        step = step / 2
        trial = moved + step
        chi_square = trial**2 * (1 / (counts + signs * trial).clip(1e-30)).sum(axis=0)
        moved += step * (chi_square < bound)
    return np.asarray(counts + signs * moved)
