"""The covariance test: the one test between two scores, such as two labels' residuals.

For scores a and b, and row weights w, the statistic is that of the generalised covariance measure:

    T = Σ_i w_i a_i b_i.

If the labels are independent given X, its mean is only the product of the two models' errors.

1. Shah and Peters need that product to vanish. ilf allows for what may remain: see `model_error`.
2. Groups and weights make T vary φ times as much as independent rows would. So row i is taken for
   w_i / φ independent ones: see `design_effects`.
3. Shah and Peters refer T to a normal, which has no power for rare labels. ilf holds b fixed and
   draws a from its label model, as a conditional randomisation test does, and takes the tail of
   that sum of Bernoulli terms. It does so both ways, and keeps the larger p-value.

References
----------
Shah and Peters (2020). The hardness of conditional independence testing and the generalised
covariance measure. Annals of Statistics 48.

Candès, Fan, Janson and Lv (2018). Panning for gold: model-X knockoffs for high dimensional
controlled variable selection. Journal of the Royal Statistical Society B 80.
"""

import math
from typing import NamedTuple

import numpy as np

from ilf._numerics.bernoulli_sums import poisson_log_tails, saddlepoint_log_tail
from ilf._numerics.tails import chi2_log_tails
from ilf.independence.residual.design_effects import RowDesign
from ilf.independence.residual.model_error import ModelError
from ilf.independence.residual.residuals import Scores, weighted_products

#: The saddlepoint takes passes over the rows, so it is used only where it could change an edge:
#: for p-values below the first number, and where two cumulants may not fix the tail. That takes a
#: small variance, and a tilt T h / variance of some size, with h the largest step of the sum: below
#: this one the deviance is within about 2%. All three were set for speed.
_SADDLEPOINT_BELOW = math.log(2e-3)
_LARGE_VARIANCE = 150.0
_SMALL_TILT = 0.5


class _Cumulants(NamedTuple):
    """The second and third cumulants of T for each pair, if one side is drawn and one is fixed."""

    variance: np.ndarray
    third: np.ndarray


class CovarianceTests(NamedTuple):
    """For each pair of scores: the log p-value, T, the design effect φ, and the models' error."""

    log_p: np.ndarray
    products: np.ndarray
    design_effects: np.ndarray
    error: ModelError


def covariance_tests(
    a: Scores, b: Scores, design: RowDesign, wanted: np.ndarray
) -> CovarianceTests:
    """Each score of ``a`` with each of ``b``. A pair that is not ``wanted`` gets a p-value of 1."""
    weights = design.weights
    design_effects = design.design_effects(a, b, wanted)
    a_drawn = _cumulants(a, b, weights, design_effects)
    b_drawn = _cumulants(b, a, weights, design_effects.T)
    variance = np.maximum(a_drawn.variance, b_drawn.variance.T)

    products = weighted_products(a.values, b.values, weights)
    error = ModelError.between(a, b, weights)
    total = error.allow_for(products * wanted, variance * design_effects**2) / design_effects
    log_p = np.maximum(
        _log_tails(total, a_drawn, a, b, weights, design_effects),
        _log_tails(total.T, b_drawn, b, a, weights, design_effects.T).T,
    )

    is_unmodelled = np.outer(~a.is_modelled, ~b.is_modelled)
    if is_unmodelled.any():
        # Two sets of labels: a normal tail, under the largest of three estimates of the variance.
        observed = weighted_products(a.values**2, b.values**2, weights) / design_effects
        variance = np.maximum(observed, variance)
        log_p = np.where(is_unmodelled, chi2_log_tails(total**2 / (variance + 1e-12), 1), log_p)
    return CovarianceTests(design.to_student(log_p), products, design_effects, error)


def _cumulants(
    drawn: Scores, fixed: Scores, weights: np.ndarray, design_effects: np.ndarray
) -> _Cumulants:
    """Σ_i (w_i / φ) κ_r(drawn_i) fixed_i^r, for r = 2 and 3."""
    squares = weights * fixed.values**2
    variance = drawn.variances @ squares.T
    third = drawn.third_cumulants @ (squares * fixed.values).T
    return _Cumulants(variance / design_effects, third / design_effects)


def _log_tails(
    total: np.ndarray,
    cumulants: _Cumulants,
    drawn: Scores,
    fixed: Scores,
    weights: np.ndarray,
    design_effects: np.ndarray,
) -> np.ndarray:
    """Two-sided log tails of T under the model of ``drawn``; minus infinity where it has none."""
    log_p = poisson_log_tails(total, cumulants.variance, cumulants.third)
    needs_saddlepoint = (log_p <= _SADDLEPOINT_BELOW) & (cumulants.variance <= _LARGE_VARIANCE)
    steps = np.outer(drawn.largest_coefficients, np.abs(fixed.values).max(axis=1))
    needs_saddlepoint &= np.abs(total) * steps > _SMALL_TILT * cumulants.variance
    for i, terms in enumerate(drawn.terms):
        if terms is None:
            log_p[i] = -np.inf
            continue
        for j in np.flatnonzero(needs_saddlepoint[i]):
            log_p[i, j] = saddlepoint_log_tail(
                total[i, j],
                cumulants.variance[i, j],
                p=terms.p.ravel(),
                c=np.outer(terms.coefficients, fixed.values[j]).ravel(),
                counts=np.tile(weights / np.float32(design_effects[i, j]), len(terms.p)),
            )
    return log_p
