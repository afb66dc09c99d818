"""Dependence whose sign changes with some variable, and so cancels in the overall covariance.

A *modifier* cuts the rows into strata s. With T_s the sum of the residuals' products in s, and V_s
its variance, Σ_s T_s² / V_s is referred to a chi-square with one degree of freedom a stratum.
Each T_s has its own allowance for `model_error`.
Bonferroni's correction covers the choice of modifier. The idea is that of the weighted generalised
covariance measure, with strata as the weights.

With groups of rows, the best modifier's statistic is divided by the design effect along its own
direction, c_s = T_s / V_s. By the Cauchy-Schwarz inequality it then stays below Wald's statistic.

References
----------
Scheidegger, Hörrmann and Bühlmann (2022). The weighted generalised covariance measure. Journal of
Machine Learning Research 23.
"""

from typing import NamedTuple

import numpy as np

from ilf._numerics.tails import chi2_log_tails
from ilf.independence.base import Evidence
from ilf.independence.residual.design_effects import RowDesign
from ilf.independence.residual.model_error import ModelError
from ilf.independence.residual.modifiers import Modifiers
from ilf.independence.residual.residuals import Residuals

#: A stratum with less variance than this holds next to no evidence, and costs no degree of freedom.
#: A convention: it is what two rows give if both labels have a probability of about 0.1.
_LEAST_VARIANCE = 0.02
#: The dependence has one sign if the strata of that sign give this share of the statistic.
#: A convention, which changes no p-value.
_MOSTLY = 0.9
#: Modifiers are taken in batches of about this many strata times pairs, which stay in the cache.
_CELLS_PER_BATCH = 2**16


class _Sums(NamedTuple):
    """For residuals a and b with variances v, the sums that each stratum needs."""

    products: np.ndarray  # Σ w a b
    observed_variance: np.ndarray  # Σ (w a b)²
    modelled_variance: np.ndarray  # Σ w² v_a v_b
    a_missed: np.ndarray  # Σ w m_a², where b is observed
    b_missed: np.ndarray
    a: np.ndarray  # Σ w a, where b is observed
    b: np.ndarray  # Σ w b, where a is observed
    n_rows: np.ndarray  # Σ w, where both are


class _Statistics(NamedTuple):
    """Σ_s z_s², its degrees of freedom, and its part from the strata with a positive z."""

    total: np.ndarray
    df: np.ndarray
    positive: np.ndarray


def changing_sign_tests(
    a: Residuals, b: Residuals, wanted: np.ndarray, modifiers: Modifiers, design: RowDesign
) -> Evidence:
    """The best modifier's corrected test, for each pair in ``np.nonzero(wanted)``."""
    a_used = np.flatnonzero(wanted.any(axis=1))
    b_used = np.flatnonzero(wanted.any(axis=0))
    a = a.take(a_used).in_rows(modifiers.rows)
    b = b.take(b_used).in_rows(modifiers.rows)
    wanted = wanted[np.ix_(a_used, b_used)]
    design = design.in_rows(modifiers.rows)
    summer = _Summer(a, b, design.weights, wanted)
    error = ModelError.between(a, b, design.weights).take(wanted)

    # 1. The best modifier of each pair.
    pairs = np.arange(wanted.sum())
    best = np.zeros(len(pairs), dtype=int)
    least_log_p = np.zeros(len(pairs))
    statistic, df, positive = np.zeros((3, len(pairs)))
    for batch in _batches(modifiers, len(pairs)):
        found = _statistics(summer, [modifiers.strata[m] for m in batch], error)
        log_p = np.zeros(found.total.shape)
        is_large = found.total > found.df
        log_p[is_large] = chi2_log_tails(found.total[is_large], found.df[is_large])
        log_p += modifiers.log_chances[batch, None]
        wins = log_p.min(axis=0) < least_log_p
        winners = log_p.argmin(axis=0)[wins], pairs[wins]
        best[wins] = batch[winners[0]]
        least_log_p[wins] = log_p[winners]
        statistic[wins] = found.total[winners]
        df[wins] = found.df[winners]
        positive[wins] = found.positive[winners] / found.total[winners]

    # 2. Its p-value under the design.
    if design.has_dependent_rows:
        a_correlations = design.correlations(a.values, a.variances)
        b_correlations = design.correlations(b.values, b.variances)
        for k, (i, j) in enumerate(np.argwhere(wanted)):
            if least_log_p[k] < 0:
                correlation = a_correlations[i] * b_correlations[j]
                strata = modifiers.stratum_of_rows(best[k])
                statistic[k] /= _inflation(a.take(i), b.take(j), correlation, strata, design)
    log_p = design.to_student(chi2_log_tails(statistic, df)) + modifiers.log_chances[best]
    n_rows = _Sums(*summer.all_rows).n_rows
    return Evidence(
        np.minimum(log_p, 0),
        effect=np.sqrt(((statistic - df) / np.maximum(n_rows, 1)).clip(0, 1)),
        sign=(positive > _MOSTLY).astype(int) - (positive < 1 - _MOSTLY),
        modifier=modifiers.variable[best],
    )


class _Summer:
    """Each term of `_Sums` is a factor of a times one of b, so the sums are matrix products."""

    def __init__(self, a: Residuals, b: Residuals, weights: np.ndarray, wanted: np.ndarray) -> None:
        a_is_observed = a.p > 0
        b_is_observed = b.p > 0
        left = _Sums(
            products=weights * a.values,
            observed_variance=(weights * a.values) ** 2,
            modelled_variance=weights**2 * a.variances,
            a_missed=weights * a.missed**2,
            b_missed=weights * a_is_observed,
            a=weights * a.values,
            b=weights * a_is_observed,
            n_rows=weights * a_is_observed,
        )
        right = _Sums(
            products=b.values,
            observed_variance=b.values**2,
            modelled_variance=b.variances,
            a_missed=b_is_observed,
            b_missed=b.missed**2,
            a=b_is_observed,
            b=b.values,
            n_rows=b_is_observed,
        )
        # By row, so that a stratum is quick to gather: (rows, sums, dichotomies).
        self._left = np.ascontiguousarray(np.stack(left).transpose(2, 0, 1))
        self._right = np.ascontiguousarray(np.stack(right).transpose(2, 0, 1))
        self._wanted = np.flatnonzero(wanted)
        self.all_rows = self.within(np.arange(len(weights)))

    def within(self, rows: np.ndarray) -> np.ndarray:
        """The sums over some rows, as (sums, wanted pairs)."""
        left = self._left.take(rows, axis=0).transpose(1, 2, 0)
        right = self._right.take(rows, axis=0).transpose(1, 0, 2)
        return np.asarray((left @ right).reshape(len(left), -1).take(self._wanted, axis=1))


def _batches(modifiers: Modifiers, n_pairs: int) -> list[np.ndarray]:
    n_cells = n_pairs * sum(map(len, modifiers.strata))
    n_modifiers = len(modifiers.strata)
    return np.array_split(np.arange(n_modifiers), min(1 + n_cells // _CELLS_PER_BATCH, n_modifiers))


def _statistics(summer: _Summer, strata: list[list[np.ndarray]], error: ModelError) -> _Statistics:
    """For some modifiers, given by their strata: (modifiers, pairs)."""
    sums = []
    for own in strata:
        listed = [summer.within(rows) for rows in own]
        sums += [*listed, summer.all_rows - sum(listed)]
    squares, is_counted = _signed_squares(_Sums(*np.stack(sums, axis=1)), error)
    starts = np.cumsum([0, *(len(own) + 1 for own in strata[:-1])])
    return _Statistics(
        total=np.add.reduceat(np.abs(squares), starts),
        df=np.add.reduceat(is_counted, starts, dtype=np.float32),
        positive=np.add.reduceat(np.maximum(squares, 0), starts),
    )


def _signed_squares(sums: _Sums, error: ModelError) -> tuple[np.ndarray, np.ndarray]:
    """Each stratum's T² / V, with the sign of T; and whether the stratum holds any evidence.

    V is the larger of the observed and the modelled variance. The first guards against a few
    coincidences of rare labels, and the second against their absence.
    """
    variance = np.maximum(sums.observed_variance, sums.modelled_variance)
    is_counted = (sums.n_rows >= 2) & (variance >= _LEAST_VARIANCE)
    # If both models are off in a stratum, the product of their mean residuals is no dependence.
    offset = sums.a * sums.b / np.maximum(sums.n_rows, 1)
    bound = np.sqrt(np.abs(sums.a_missed * sums.b_missed))
    # The strata's biases go together, so each is weighed as if the others added to it.
    share = bound / (error.bound + 1e-12)
    total = error._replace(bound=bound).allow_for(sums.products - offset, variance * share)
    # But where they are not, that product is noise, and must not add to the evidence.
    squares = np.minimum(total**2, sums.products**2) / np.maximum(variance, _LEAST_VARIANCE)
    return np.copysign(squares, total) * is_counted, is_counted


def _inflation(
    a: Residuals, b: Residuals, correlation: np.ndarray, strata: np.ndarray, design: RowDesign
) -> float:
    """By how much dependent rows raise the variance along the direction that a modifier found."""
    weights = design.weights
    products = a.values * b.values
    variances = a.variances * b.variances
    totals = np.bincount(strata, weights * products)
    direction = totals / (np.bincount(strata, weights**2 * variances) + _LEAST_VARIANCE)
    products = products * direction[strata]
    variances = variances * direction[strata] ** 2
    effect = design.effects_of_products(products, variances, correlation)
    # The statistic already allows for the weights themselves.
    from_weights = (variances @ weights**2 + 1e-12) / (variances @ weights + 1e-12)
    return max(float(effect / from_weights), 1.0)
