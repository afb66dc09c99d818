"""Dependence whose sign changes with some variable, and so cancels in the overall covariance.

A *modifier* cuts the rows into strata s. With T_s the sum of the residuals' products in s, and V_s
its variance, Σ_s T_s² / V_s is referred to a chi-square with one degree of freedom a stratum.
Bonferroni's correction covers the choice of modifier. The idea is that of the weighted generalised
covariance measure, with strata as the weights.

Matrix products find each pair's best modifier. Where that one is promising, its statistic is taken
again with an allowance for `model_error` in each stratum, which can only lower it.

With groups of rows, the best modifier's statistic is divided by the design effect along its own
direction, c_s = T_s / V_s. By the Cauchy-Schwarz inequality it then stays below Wald's statistic.

References
----------
Scheidegger, Hörrmann and Bühlmann (2022). The weighted generalised covariance measure. Journal of
Machine Learning Research 23.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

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


class _Test(NamedTuple):
    """Σ_s z_s², its degrees of freedom, the share from strata with a positive z, and the rows."""

    statistic: float
    df: float
    positive: float
    n_rows: float


def changing_sign_tests(
    a: Residuals,
    b: Residuals,
    log_p_to_beat: np.ndarray,
    error: ModelError,
    modifiers: Modifiers,
    design: RowDesign,
) -> Evidence:
    """The best modifier's corrected test, for each dichotomy of ``a`` with each of ``b``.

    A pair gets a p-value of 1 if it cannot go below its entry in ``log_p_to_beat``.
    """
    a = a.in_rows(modifiers.rows)
    b = b.in_rows(modifiers.rows)
    design = design.in_rows(modifiers.rows)
    best = _best_modifiers(a, b, log_p_to_beat, modifiers, design.weights)
    pairs = np.nonzero(best >= 0)
    tests = [
        _test(a.take(i), b.take(j), modifiers.stratum_of_rows(m), error.take((i, j)), design)
        for i, j, m in zip(*pairs, best[pairs], strict=True)
    ]
    statistic, df, positive, n_rows = np.reshape(tests, (-1, len(_Test._fields))).T
    log_p = design.to_student(chi2_log_tails(statistic, df)) + modifiers.log_chances[best[pairs]]

    found = Evidence(
        np.zeros(best.shape),
        effect=np.zeros(best.shape),
        sign=np.zeros(best.shape, dtype=int),
        modifier=modifiers.variable[best],
    )
    found.log_p[pairs] = np.minimum(log_p, 0)
    found.effect[pairs] = np.sqrt(((statistic - df) / np.maximum(n_rows, 1)).clip(0, 1))
    found.sign[pairs] = (positive > _MOSTLY).astype(int) - (positive < 1 - _MOSTLY)
    return found


def _best_modifiers(
    a: Residuals, b: Residuals, log_p_to_beat: np.ndarray, modifiers: Modifiers, weights: np.ndarray
) -> np.ndarray:
    """Each pair's modifier of the least corrected p for Σ_s T_s² / V_s; -1 if that is too large."""
    is_wanted = log_p_to_beat > -np.inf
    a_used = np.flatnonzero(is_wanted.any(axis=1))
    b_used = np.flatnonzero(is_wanted.any(axis=0))
    summer = _Summer(a.take(a_used), b.take(b_used), weights, is_wanted[np.ix_(a_used, b_used)])
    least_log_p = log_p_to_beat[is_wanted]
    best = np.full(len(least_log_p), -1)

    # Tails are costly, so they are taken only past the most lenient pair's critical value.
    level = np.exp(least_log_p.max() - modifiers.log_chances.min())
    most_df = 1 + max(map(len, modifiers.strata))
    critical = np.append(np.inf, chdtri(np.arange(1, most_df + 1), min(level, 1)))
    for batch in _batches(modifiers, len(best)):
        statistics, df = summer.statistics([modifiers.strata[m] for m in batch])
        is_large = statistics > critical[df]
        for k in np.flatnonzero(is_large.any(axis=1)):
            pairs = np.flatnonzero(is_large[k])
            log_p = chi2_log_tails(statistics[k, pairs], df[k, pairs])
            log_p += modifiers.log_chances[batch[k]]
            wins = log_p < least_log_p[pairs]
            least_log_p[pairs[wins]] = log_p[wins]
            best[pairs[wins]] = batch[k]

    matrix = np.full(is_wanted.shape, -1)
    matrix[is_wanted] = best
    return matrix


def _batches(modifiers: Modifiers, n_pairs: int) -> list[np.ndarray]:
    n_cells = n_pairs * sum(map(len, modifiers.strata))
    n_modifiers = len(modifiers.strata)
    return np.array_split(np.arange(n_modifiers), min(1 + n_cells // _CELLS_PER_BATCH, n_modifiers))


class _Summer:
    """Σ w a b, Σ (w a b)² and Σ w² v_a v_b within strata, for many pairs, by matrix products."""

    def __init__(self, a: Residuals, b: Residuals, weights: np.ndarray, wanted: np.ndarray) -> None:
        weighted = weights * a.values
        # By row, so that a stratum is quick to gather: (rows, 3, dichotomies).
        self._left = np.stack([weighted.T, weighted.T**2, (weights**2 * a.variances).T], axis=1)
        self._right = np.stack([b.values.T, b.values.T**2, b.variances.T], axis=1)
        self._left = np.ascontiguousarray(self._left)
        self._right = np.ascontiguousarray(self._right)
        self._wanted = np.flatnonzero(wanted)
        self._all_rows = self._within(np.arange(len(weights)))

    def statistics(self, strata: list[list[np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
        """Σ_s T_s² / V_s and its degrees of freedom, for some modifiers: (modifiers, pairs)."""
        sums = []
        for own in strata:
            listed = [self._within(rows) for rows in own]
            sums += [*listed, self._all_rows - sum(listed)]
        totals, observed, modelled = np.stack(sums, axis=1)
        variances = np.maximum(observed, modelled)
        is_counted = variances >= _LEAST_VARIANCE
        squares = is_counted * totals**2 / variances.clip(_LEAST_VARIANCE)
        # Row m adds up the strata of modifier m.
        adding = np.eye(len(strata), dtype=np.float32).repeat([len(own) + 1 for own in strata], 1)
        return adding @ squares, (adding @ is_counted.astype(np.float32)).astype(np.intp)

    def _within(self, rows: np.ndarray) -> np.ndarray:
        """The sums over some rows, as (3, wanted pairs)."""
        left = self._left.take(rows, axis=0).transpose(1, 2, 0)
        right = self._right.take(rows, axis=0).transpose(1, 0, 2)
        return np.asarray((left @ right).reshape(len(left), -1).take(self._wanted, axis=1))


def _test(
    a: Residuals, b: Residuals, strata: np.ndarray, error: ModelError, design: RowDesign
) -> _Test:
    """One pair of dichotomies within the ``strata``, which number each row's.

    V is the larger of the observed and the modelled variance. The first guards against a few
    coincidences of rare labels, and the second against their absence.
    """
    weights = design.weights * (a.p > 0) * (b.p > 0)

    def sums(terms: np.ndarray | float) -> np.ndarray:
        return np.bincount(strata, weights * terms)

    products = a.values * b.values
    totals = sums(products)
    n_rows = sums(1.0)
    variances = np.maximum(sums(weights * products**2), sums(weights * a.variances * b.variances))
    is_counted = (n_rows >= 2) & (variances >= _LEAST_VARIANCE)

    # If both models are off in a stratum, the product of their mean residuals is no dependence.
    offsets = sums(a.values) * sums(b.values) / np.maximum(n_rows, 1)
    a_missed = sums(a.missed**2)
    b_missed = sums(b.missed**2)
    bounds = np.sqrt(a_missed * b_missed)
    # The strata's biases go together, so each is weighed as if the others added to it.
    shares = bounds / np.sqrt(a_missed.sum() * b_missed.sum() + 1e-24)
    allowed = error._replace(bound=bounds).allow_for(totals - offsets, variances * shares)
    # But where they are not, that product is noise, and must not add to the evidence.
    squares = is_counted * np.minimum(allowed**2, totals**2) / variances.clip(_LEAST_VARIANCE)

    statistic = squares.sum()
    positive = squares[allowed > 0].sum() / (statistic + 1e-12)
    if design.has_dependent_rows:
        statistic /= _inflation(a, b, strata, design)
    return _Test(statistic, is_counted.sum(), positive, n_rows.sum())


def _inflation(a: Residuals, b: Residuals, strata: np.ndarray, design: RowDesign) -> float:
    """By how much dependent rows raise the variance along the direction that a modifier found."""
    weights = design.weights
    correlation = design.correlations(
        np.stack([a.values, b.values]), np.stack([a.variances, b.variances])
    ).prod()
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
