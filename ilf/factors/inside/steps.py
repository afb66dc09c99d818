"""The odds ratio per step of two ordered labels: Goodman's uniform association.

One step up in b multiplies the odds of one step up in a by ψ, at every value of either, and the
same holds with a and b swapped. For two binary labels that is their odds ratio. It is fitted as an
adjacent-category logit on top of a's label model p:

    P(a = u | x, b) ∝ p_u(x) exp(g_u + u η),    η = log ψ (b - E[b | x]) + d E[b | x] + s E[a | x]

Other labels enter η as b does. The ridge is that of `GivenLabels`, and the interval is Wald's, with
the larger of the modelled and the sandwich variance.

References
----------
Goodman (1979), Simple models for the analysis of association in cross-classifications having
ordered categories.
"""

import math
from typing import NamedTuple

import numpy as np

from ilf._numerics.descent import damped_newton
from ilf.factors.inside.odds import Ratios, RowScores
from ilf.factors.inside.residuals import LabelResiduals
from ilf.marginals.given_labels import HELD_PRECISION, Regressors
from ilf.marginals.scores import PRECISION

#: If the ridge holds over this share of an estimate's information, the data did not set it.
_MOST_RIDGE_SHARE = 0.02
#: The first step is kept if it is off by at most this many standard errors.
_MOST_BIAS = 0.25
#: A direction is sure if log ψ is this many half-widths of its interval from 0: about z = 3.
_SURE_WIDTHS = 1.5
#: Newton's method stops once a step would gain less log-likelihood than this.
_LEAST_GAIN = 1e-3
#: No coefficient moves further in one step: beyond that the quadratic model is useless.
_LONGEST_MOVE = 2.0
_MOST_STEPS = 40


class Step(NamedTuple):
    """log ψ and its standard error, which is NaN if ψ could not be estimated."""

    log_ratio: float
    error: float

    def ratios(self, quantile: float) -> Ratios:
        with np.errstate(over="ignore"):
            return Ratios._make(
                np.exp([self.log_ratio + side * quantile * self.error]) for side in (0, -1, 1)
            )


class _Fit(NamedTuple):
    """P(a = u) as (values, rows), and the penalised information."""

    chances: np.ndarray
    information: np.ndarray


class Ordinal(NamedTuple):
    """An ordered label.

    Attributes
    ----------
    codes, is_known : (rows,)
    p : (values, rows), each value's probability given the features.
    variances, thirds : (rows,), its second and third cumulants, with 0 where it is not known.
    as_term : the label as one regressor: b - E[b | x], and E[b | x] about its mean.
    """

    codes: np.ndarray
    is_known: np.ndarray
    p: np.ndarray
    variances: np.ndarray
    thirds: np.ndarray
    as_term: Regressors


class Steps:
    """Fits ratios per step, and remembers what each label's models share."""

    def __init__(self, data: LabelResiduals) -> None:
        self._data = data
        self._ordinals: dict[int, Ordinal] = {}

    def ordinal(self, label: int) -> Ordinal:
        if label not in self._ordinals:
            codes = np.ascontiguousarray(self._data.sample.labels[:, label])
            is_known = self._data.sample.rows_with([label])
            p = self._data.value_probabilities(label)
            values = np.arange(len(p), dtype=np.float32)
            means = values @ p
            centred = (values[:, None] - means) * is_known
            residuals = (codes - means) * is_known
            self._ordinals[label] = Ordinal(
                codes=codes,
                is_known=is_known,
                p=p,
                variances=(p * centred**2).sum(axis=0),
                thirds=(p * centred**2 * centred).sum(axis=0),
                as_term=Regressors(residuals[None], (means - means.mean())[None]),
            )
        return self._ordinals[label]

    def first_step(self, a: int, b: int) -> RowScores[Step] | None:
        """θ = Σ w e_a e_b / Σ w v_a v_b, one Newton step from ψ = 1; None if it may be far off.

        Its relative error is about |θ Σ w t_a t_b| / (2 Σ w v_a v_b) + r², for the third cumulants
        t and the residuals' correlation r.
        """
        weights = self._data.weights
        first = self.ordinal(a)
        second = self.ordinal(b)
        products = first.as_term.residuals[0] * second.as_term.residuals[0]
        variances = first.variances * second.variances
        information = float(variances @ weights)
        if _MOST_RIDGE_SHARE * information <= PRECISION:
            return None
        step = float(products @ weights) / information
        skewness = abs(step * float((first.thirds * second.thirds) @ weights)) / (2 * information)
        squared_correlation = step**2 * information / float((variances > 0) @ weights)
        if abs(step) * (skewness + squared_correlation) > _MOST_BIAS / math.sqrt(information):
            return None
        scores = products - np.float32(step) * variances
        error = _score_deviation(self._data, scores, variances) / information
        return RowScores(Step(step, error), scores, variances)

    def of_pair(self, a: int, b: int, is_used: np.ndarray | bool = True) -> RowScores[Step]:
        """Two labels' ψ given the features, from the model of the one with fewer values."""
        own, other = sorted((self.ordinal(a), self.ordinal(b)), key=lambda label: len(label.p))
        return StepModel(self._data, own, other.as_term, other.is_known & is_used).row_scores(0)


class StepModel:
    """The model of one ordered label, fitted. Its coefficients are the g_u, and then those of η."""

    def __init__(
        self, data: LabelResiduals, label: Ordinal, regressors: Regressors, is_used: np.ndarray
    ) -> None:
        self._data = data
        self._rows = np.flatnonzero(is_used & label.is_known)
        self._weights = data.weights[self._rows]
        self._codes = label.codes[self._rows]
        self._p = label.p.take(self._rows, axis=1)
        self._values = np.arange(len(self._p), dtype=np.float32)
        columns = np.vstack([regressors.residuals, regressors.p, label.as_term.p])
        self._columns = columns.take(self._rows, axis=1)
        n_free = len(self._values) + len(regressors.p)
        self._precision = np.repeat([PRECISION, HELD_PRECISION], [n_free, len(regressors.p) + 1])
        # What the likelihood is linear in: the rows of each value, and Σ w a column.
        counts = np.bincount(self._codes, self._weights, len(self._values))
        self._totals = np.append(counts, self._columns @ (self._weights * self._codes))
        start = np.zeros(len(self._precision))
        self._coefficients, self._fit = damped_newton(self._loss, self._move, start, _MOST_STEPS)
        self._covariance = np.linalg.inv(self._fit.information)

    def row_scores(self, term: int) -> RowScores[Step]:
        """One regressor's `Step`, and each row's efficient score for it."""
        data = self._data
        position = len(self._values) + term
        variance = self._covariance[position, position]
        by_value = self._exponents(self._covariance[position] / variance)
        by_value -= (by_value * self._fit.chances).sum(axis=0)
        scores = np.zeros(data.n_rows, dtype=np.float32)
        variances = np.zeros_like(scores)
        scores[self._rows] = by_value[self._codes, np.arange(len(self._rows))]
        variances[self._rows] = (by_value**2 * self._fit.chances).sum(axis=0)
        error = variance * _score_deviation(data, scores, variances)
        is_estimated = PRECISION * variance < _MOST_RIDGE_SHARE
        step = Step(float(self._coefficients[position]), error if is_estimated else math.nan)
        return RowScores(step, scores, variances)

    def _exponents(self, coefficients: np.ndarray) -> np.ndarray:
        """g_u + u η, (values, rows)."""
        coefficients = coefficients.astype(np.float32)
        k = len(self._values)
        eta = coefficients[k:] @ self._columns
        return np.asarray(coefficients[:k, None] + self._values[:, None] * eta)

    def _loss(self, coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        """The penalised loss, up to a constant, and each row's P(a = u)."""
        exponents = self._exponents(coefficients)
        highest = exponents.max(axis=0)
        chances = self._p * np.exp(exponents - highest)
        sums = chances.sum(axis=0) + np.float32(1e-30)
        loss = (np.log(sums) + highest) @ self._weights.astype(np.float64)
        penalty = self._precision @ coefficients**2 / 2
        return float(loss - self._totals @ coefficients + penalty), chances / sums

    def _move(self, coefficients: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, bool, _Fit]:
        """The Newton step to subtract, and whether the fit is good enough."""
        means = self._values @ chances
        weighted = chances * self._weights
        spread = weighted * (self._values[:, None] - means)
        expected_counts = weighted.sum(axis=1, dtype=np.float64)
        expected = np.append(expected_counts, self._columns @ (self._weights * means))
        gradient = expected - self._totals + self._precision * coefficients
        k = len(self._values)
        information = np.empty((len(gradient), len(gradient)))
        information[:k, :k] = np.diag(expected_counts) - weighted @ chances.T
        information[:k, k:] = spread @ self._columns.T
        information[k:, :k] = information[:k, k:].T
        information[k:, k:] = (self._columns * (self._values @ spread)) @ self._columns.T
        # Rounding in single precision must not make it indefinite.
        information += np.diag(self._precision + 1e-5 * information.diagonal())
        move = np.linalg.solve(information, gradient)
        is_done = move @ gradient / 2 < _LEAST_GAIN
        move *= _LONGEST_MOVE / max(np.abs(move).max(), _LONGEST_MOVE)
        return move, is_done, _Fit(chances, information)


def _score_deviation(data: LabelResiduals, scores: np.ndarray, variances: np.ndarray) -> float:
    """The standard deviation of Σ w score."""
    variance = max(scores**2 @ data.weights, variances @ data.weights)
    return math.sqrt(variance * data.design_effect(scores, variances))


def is_per_step(
    n_values: np.ndarray, is_ordered: np.ndarray, a: np.ndarray | int, b: np.ndarray | int
) -> np.ndarray:
    """Whether both labels of a pair are ordered, and one has more than two values."""
    return np.asarray(is_ordered[a] & is_ordered[b] & (np.maximum(n_values[a], n_values[b]) > 2))


def sure_directions(ratios: Ratios) -> np.ndarray:
    """+1 or -1 where a ratio per step is surely above or below 1, and otherwise 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        log_ratios = np.log(ratios.odds_ratio)
        half_widths = np.log(ratios.odds_ratio_high) - log_ratios
    is_sure = np.abs(log_ratios) > _SURE_WIDTHS * half_widths
    return np.where(is_sure, np.sign(log_ratios), 0).astype(int)
