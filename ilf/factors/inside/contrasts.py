"""Each value of a label against its first value, and the tables of all pairs of those at ψ₀ = 1.

A contrast is a binary variable: 1 where the label has the value, 0 where it has its reference, and
unknown elsewhere. The odds ratio of two contrasts is a cell of the labels' cross table. A binary
label is its own contrast.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ilf.data.chunks import row_chunks
from ilf.factors.inside.odds import RowScores, Tables, row_scores
from ilf.factors.inside.residuals import EDGE, LabelResiduals
from ilf.marginals.given_labels import GivenLabels, Regressors

_FEWEST_ROWS_AT_ONCE = 1000
#: A pair's design effect takes about this many arrays of the rows.
_ARRAYS_PER_PAIR = 16


@dataclass(frozen=True, eq=False)
class Contrasts:
    """A label has as many contrasts as dichotomies, and they are numbered alike.

    Attributes
    ----------
    values : each contrast's value, as its label's code.
    y, p, is_known : (contrasts, rows), as in `LabelResiduals`.
    """

    data: LabelResiduals
    values: np.ndarray
    y: np.ndarray
    p: np.ndarray
    is_known: np.ndarray | None

    @classmethod
    def of(cls, data: LabelResiduals) -> Self:
        values = np.ones(len(data.y), dtype=np.int64)
        if data.sample.is_binary:
            return cls(data, values, data.y, data.p, data.is_known)
        y = data.y.copy()
        p = data.p.copy()
        is_known = np.ones(y.shape, dtype=bool) if data.is_known is None else data.is_known.copy()
        for label in np.flatnonzero(data.sample.n_values > 2).tolist():
            own = data.dichotomies.of_labels([label])
            chances = data.value_probabilities(label)
            reference, *others = np.flatnonzero(chances.any(axis=1))
            codes = data.sample.labels[:, label]
            values[own] = others
            y[own] = codes == values[own, None]
            p[own] = (chances[others] / (chances[others] + chances[reference])).clip(EDGE, 1 - EDGE)
            is_known[own] = (y[own] | (codes == reference)) & data.sample.rows_with([label])
        return cls(data, values, y * is_known, p, is_known)

    @cached_property
    def heterogeneity(self) -> np.ndarray:
        """By how much the rows differ: the variance of each logit p, weighted by information."""
        found = np.empty(len(self.p))
        for k, p in enumerate(self.p):
            logits = np.log(p / (1 - p))
            weights = p * (1 - p) * self.data.weights
            centred = logits - logits @ weights / weights.sum()
            found[k] = centred**2 @ weights / weights.sum()
        return found

    def tables_at_independence(self, a: np.ndarray, b: np.ndarray) -> Tables:
        """At ψ₀ = 1 each π_ik is a product, and so is t_i = |y_a - p_a| |y_b - p_b|.

        The design effect is only that of the weights: see `design_effects`.
        """
        data = self.data
        totals = _CellSums(len(self.p))
        variances = _CellSums(len(self.p))
        for rows in row_chunks(data.n_rows, len(self.p), _FEWEST_ROWS_AT_ONCE):
            # Each side of a product takes the root of the row's weight.
            roots = np.sqrt(data.weights[None, rows])
            if self.is_known is not None:
                roots = roots * self.is_known[:, rows]
            p = self.p[:, rows]
            on = self.y[:, rows] * roots
            variance = roots * p * (1 - p)
            totals.add(if_on=on * (1 - p), if_off=(roots - on) * p)
            variances.add(if_on=variance * (1 - p), if_off=variance * p)
        cell_variances = variances.of(a, b) + 1e-30
        return Tables(
            trial_log_ratio=np.zeros(len(a)),
            totals=totals.of(a, b),
            variances=cell_variances,
            information=cell_variances.sum(axis=0),
            design_effect=np.full(len(a), data.inflation * data.kish_effect),
        )

    def design_effects(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Those of some pairs' tables at ψ₀ = 1, under the weights and the groups."""
        effects = np.empty(len(a))
        for some in row_chunks(len(a), _ARRAYS_PER_PAIR * self.data.n_rows):
            p_a = self.p[a[some]]
            p_b = self.p[b[some]]
            has_both = self._has_both(a[some], b[some])
            products = (self.y[a[some]] - p_a) * (self.y[b[some]] - p_b) * has_both
            variances = p_a * (1 - p_a) * p_b * (1 - p_b) * has_both
            effects[some] = self.data.design_effect(products, variances)
        return effects

    def modelled(
        self, a: int, b: int, start: float = 0.0, is_used: np.ndarray | bool = True
    ) -> RowScores[Tables]:
        """One pair's table in some rows, from a `GivenLabels` model of a given b."""
        weights = self.data.weights * (self._has_both(a, b) & is_used)
        given = Regressors((self.y[b] - self.p[b])[None], self.p[b][None])
        model = GivenLabels(self.y[a], self.p[a], weights, given)
        model.add([0], np.array([0, 0, start, 0]))
        log_ratio = float(model.log_odds_ratios[0])
        return row_scores(
            self.data,
            self.y[a],
            self.y[b],
            weights,
            log_ratio=log_ratio,
            logits_without_b=model.in_all_rows(model.logits) - np.float32(log_ratio) * self.y[b],
            p_b=self.p[b],
        )

    def _has_both(self, a: np.ndarray | int, b: np.ndarray | int) -> np.ndarray | bool:
        return self.is_known is None or np.asarray(self.is_known[a] & self.is_known[b])


class _CellSums:
    """Σ_i u_ai u_bi for all pairs and each cell, where u depends on whether a contrast is on."""

    def __init__(self, n_contrasts: int) -> None:
        self._both = np.zeros((n_contrasts, n_contrasts))
        self._first = np.zeros_like(self._both)
        self._neither = np.zeros_like(self._both)

    def add(self, if_on: np.ndarray, if_off: np.ndarray) -> None:
        self._both += if_on @ if_on.T
        self._first += if_on @ if_off.T
        self._neither += if_off @ if_off.T

    def of(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """(4, pairs)."""
        return np.stack(
            [self._both[a, b], self._first[a, b], self._first[b, a], self._neither[a, b]]
        )
