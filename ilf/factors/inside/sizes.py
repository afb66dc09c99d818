"""The odds ratio of each two binary labels given the features, and the counts behind it.

All pairs get the estimate of `odds` from ψ₀ = 1, by a few matrix products. A pair that depends gets
it again, from the tables of a `GivenLabels` model of one label given the other.
"""

from typing import NamedTuple

import numpy as np

from ilf.data.chunks import row_chunks
from ilf.factors.findings import PairTests
from ilf.factors.inside.odds import SIGNS, Tables, quantile_of, row_scores
from ilf.factors.inside.residuals import LabelResiduals
from ilf.marginals.given_labels import GivenLabels

#: Rows times pairs that get a model though they hardly need one. This bounds the time.
_SPARE_WORK = 1e6
#: The step from ψ₀ = 1 is good enough while it moves log ψ by less than this. Tuned.
_NEAR_ONE = 0.3
#: A pair may become an edge at another level if its adjusted p-value is under this.
_MAY_BE_EDGE = 0.5
#: Rows added to each cell for a fit's starting point, which must be finite.
_START_ROWS = 0.5
_FEWEST_ROWS_AT_ONCE = 1000


class Sizes(NamedTuple):
    """For each pair of labels, as in `PairTests`. All are NaN unless both labels are binary."""

    odds_ratio: np.ndarray
    odds_ratio_low: np.ndarray
    odds_ratio_high: np.ndarray
    observed: np.ndarray
    expected: np.ndarray


class Counts(NamedTuple):
    """Pairs of binary labels, with their tables at ψ₀ = 1.

    Attributes
    ----------
    positions : where each stands among all the pairs of labels.
    first, second : their dichotomies.
    observed : the weighted rows with both on.
    expected : Σ_i w_i P(a | x_i) P(b | x_i).
    """

    positions: np.ndarray
    first: np.ndarray
    second: np.ndarray
    observed: np.ndarray
    expected: np.ndarray
    tables: Tables


class _CellSums:
    """Σ_i u_ai u_bi for all pairs and each cell, where u depends on whether a label is on."""

    def __init__(self, n_labels: int) -> None:
        self._both = np.zeros((n_labels, n_labels))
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


def count_pairs(data: LabelResiduals) -> Counts:
    """At ψ₀ = 1 each π_ik is a product, and so is t_i = |y_a - p_a| |y_b - p_b|."""
    is_binary = data.sample.n_values <= 2
    first, second = np.triu_indices(len(is_binary), 1)
    positions = np.flatnonzero(is_binary[first] & is_binary[second])
    a = data.dichotomies.first[first[positions]]
    b = data.dichotomies.first[second[positions]]
    totals = _CellSums(len(data.p))
    variances = _CellSums(len(data.p))
    observed = np.zeros((len(data.p), len(data.p)))
    expected = np.zeros_like(observed)
    for rows in row_chunks(data.n_rows, len(data.p), _FEWEST_ROWS_AT_ONCE):
        # Each side of a product takes the root of the row's weight.
        roots = np.sqrt(data.weights[None, rows])
        if data.is_known is not None:
            roots = roots * data.is_known[:, rows]
        p = data.p[:, rows]
        on = data.y[:, rows] * roots
        chance = p * roots
        variance = chance * (1 - p)
        totals.add(if_on=on * (1 - p), if_off=(roots - on) * p)
        variances.add(if_on=variance * (1 - p), if_off=variance * p)
        observed += on @ on.T
        expected += chance @ chance.T
    cell_variances = variances.of(a, b) + 1e-30
    tables = Tables(
        trial_log_ratio=np.zeros(len(a)),
        totals=totals.of(a, b),
        variances=cell_variances,
        information=cell_variances.sum(axis=0),
        design_effect=np.full(len(a), data.inflation * data.kish_effect),
    )
    return Counts(positions, a, b, observed[a, b], expected[a, b], tables)


def find_sizes(data: LabelResiduals, counts: Counts, pairs: PairTests) -> Sizes:
    """Where pairs times rows are too many, weak pairs and those far from an edge get no model."""
    tables = Tables._make(values.copy() for values in counts.tables)
    shrunk = (tables.counts + _START_ROWS) / (tables.expected_counts + _START_ROWS)
    first_step = (SIGNS * np.log(shrunk)).sum(axis=0)
    may_be_edge = pairs.log_adjusted[counts.positions] < np.log(_MAY_BE_EDGE)
    is_modelled = may_be_edge & (np.abs(first_step) > _NEAR_ONE)
    surest = np.argsort(pairs.log_p[counts.positions], kind="stable")
    is_modelled[surest[: int(_SPARE_WORK / data.n_rows)]] = True
    for k in np.flatnonzero(is_modelled):
        found = _modelled_table(data, counts.first[k], counts.second[k], first_step[k])
        for values, new in zip(tables, found, strict=True):
            values[..., k] = new[..., 0]
    sizes = np.full((len(Sizes._fields), len(pairs.log_p)), np.nan, dtype=np.float32)
    ratios = tables.ratios(quantile_of(data))
    sizes[:, counts.positions] = *ratios, counts.observed, counts.expected
    return Sizes._make(sizes)


def _modelled_table(data: LabelResiduals, a: int, b: int, start: float) -> Tables:
    weights = data.weights_of(a) if data.is_known is None else data.weights_of(a) * data.is_known[b]
    model = GivenLabels(data.y[a], data.p[a], weights, data.regressors)
    model.add([b], np.array([0, 0, start, 0]))
    log_ratio = float(model.log_odds_ratios[0])
    found = row_scores(
        data,
        data.y[a],
        data.y[b],
        weights,
        log_ratio=log_ratio,
        logits_without_b=model.in_all_rows(model.logits) - np.float32(log_ratio) * data.y[b],
        p_b=data.p[b],
    )
    return found.table
