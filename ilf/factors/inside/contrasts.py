"""Each value of a label against its first value, and the tables of all pairs of those at ψ₀ = 1.

A contrast is a binary variable: 1 where the label has the value, 0 where it has its reference, and
unknown elsewhere. The odds ratio of two contrasts is a cell of the labels' cross table. A binary
label is its own contrast.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ilf._utils.parallel import Workers
from ilf.data.chunks import row_chunks
from ilf.factors.inside.odds import RowScores, Tables, row_scores
from ilf.factors.inside.residuals import EDGE, LabelResiduals
from ilf.factors.inside.used_rows import UsedRows
from ilf.marginals.given_labels import Regressors, fit_each_given_one

_FEWEST_ROWS_AT_ONCE = 1000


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

    @property
    def n_known(self) -> np.ndarray:
        """The number of rows in which each is known."""
        if self.is_known is None:
            return np.full(len(self.y), self.data.n_rows)
        return np.asarray(np.count_nonzero(self.is_known, axis=1))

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

    def tables_at_independence(self, a: np.ndarray, b: np.ndarray, workers: Workers) -> Tables:
        """At ψ₀ = 1 each π_ik is a product, and so is t_i = |y_a - p_a| |y_b - p_b|.

        The design effect is only that of the weights: see `design_effects`.
        """
        data = self.data
        totals, variances = workers.map(
            "Counting", _cell_sums, [_of_totals, _of_variances], self, a, b
        )
        cell_variances = variances + 1e-30
        return Tables(
            trial_log_ratio=np.zeros(len(a)),
            totals=totals,
            variances=cell_variances,
            information=cell_variances.sum(axis=0),
            design_effect=np.full(len(a), data.inflation * data.kish_effect),
        )

    def design_effects(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Those of some pairs' tables at ψ₀ = 1, under the weights and the groups."""
        p_a = self.p[a]
        p_b = self.p[b]
        has_both = self._has_both(a, b)
        products = (self.y[a] - p_a) * (self.y[b] - p_b) * has_both
        variances = p_a * (1 - p_a) * p_b * (1 - p_b) * has_both
        return self.data.design_effect(products, variances)

    def modelled(
        self, a: np.ndarray, b: np.ndarray, start: np.ndarray, is_used: np.ndarray | None = None
    ) -> RowScores[Tables]:
        """Some pairs' tables, each from a `GivenLabels` model of a given b.

        ``start`` has a guess of each log odds ratio, and ``is_used`` each pair's rows.
        """
        has_both = self._has_both(a, b)
        rows = UsedRows(has_both if is_used is None else has_both & is_used, self.data.weights)
        y_a = rows.take(self.y[a])
        y_b = rows.take(self.y[b])
        p_b = rows.take(self.p[b])
        given = Regressors(y_b - p_b, p_b)
        fit = fit_each_given_one(y_a, rows.take(self.p[a]), rows.weights, given, start)
        log_ratios = fit.coefficients[:, 2]
        return row_scores(
            self.data,
            y_a,
            y_b,
            rows,
            log_ratios=log_ratios,
            logits_without_b=fit.logits - log_ratios.astype(np.float32)[:, None] * y_b,
            p_b=p_b,
        )

    def _has_both(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        if self.is_known is None:
            return np.ones((len(a), self.data.n_rows), dtype=bool)
        return np.asarray(self.is_known[a] & self.is_known[b])


class _Factors(NamedTuple):
    """A contrast's factor in each row, for the cells in which it is on, and for the others."""

    if_on: np.ndarray
    if_off: np.ndarray


def _of_totals(y: np.ndarray, p: np.ndarray, roots: np.ndarray) -> _Factors:
    residuals = (y - p) * roots
    if_on = np.maximum(residuals, 0)
    return _Factors(if_on, if_off=np.subtract(if_on, residuals, out=residuals))


def _of_variances(y: np.ndarray, p: np.ndarray, roots: np.ndarray) -> _Factors:
    q = 1 - p
    variances = p * q
    variances *= roots
    q *= variances
    variances *= p
    return _Factors(if_on=q, if_off=variances)


def _cell_sums(
    factors: Callable[[np.ndarray, np.ndarray, np.ndarray], _Factors],
    contrasts: Contrasts,
    a: np.ndarray,
    b: np.ndarray,
) -> np.ndarray:
    """Σ_i w_i u_ai u_bi for the factors u, as (4, pairs)."""
    data = contrasts.data
    both, first, neither = np.zeros((3, len(contrasts.y), len(contrasts.y)))
    for rows in row_chunks(data.n_rows, len(contrasts.y), _FEWEST_ROWS_AT_ONCE):
        # Each side of a product takes the root of the row's weight.
        roots = np.sqrt(data.weights[None, rows])
        if contrasts.is_known is not None:
            roots = roots * contrasts.is_known[:, rows]
        u = factors(contrasts.y[:, rows], contrasts.p[:, rows], roots)
        both += u.if_on @ u.if_on.T
        first += u.if_on @ u.if_off.T
        neither += u.if_off @ u.if_off.T
    return np.stack([both[a, b], first[a, b], first[b, a], neither[a, b]])
