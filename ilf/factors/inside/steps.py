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

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ilf._numerics.descent import damped_newton
from ilf._numerics.newton import ROWS_AT_ONCE, block_of_rows
from ilf._numerics.series import exp_of_minus, log_of
from ilf._utils.jit import fast_kernel, helper
from ilf.factors.inside.odds import Ratios, RowScores
from ilf.factors.inside.residuals import LabelResiduals
from ilf.independence.residual.residuals import weighted_products
from ilf.marginals.given_labels import HELD_PRECISION, Regressors
from ilf.marginals.scores import PRECISION

#: If the ridge holds over this share of an estimate's information, the data did not set it.
_MOST_RIDGE_SHARE = 0.02
#: The first step is kept if it is off by at most this many standard errors.
_MOST_BIAS = 0.25
#: A direction is sure if log ψ is this many half-widths of its interval from 0: about z = 3.
_SURE_WIDTHS = 1.5
#: Newton's method stops once a step would gain less log-likelihood than this.
_LEAST_GAIN = 0.01
#: Or less than 1 for so many rows of the rarest value, up to 1: such a step is short.
_ROWS_PER_GAIN = 200
#: No coefficient moves further in one step: beyond that the quadratic model is useless.
_LONGEST_MOVE = 2.0
_MOST_STEPS = 40


class Step(NamedTuple):
    """Some pairs' log ψ, and its standard error, which is NaN if ψ could not be estimated."""

    log_ratio: np.ndarray
    error: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Step"]) -> "Step":
        """The pairs of several, one after the other."""
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def take(self, pairs: np.ndarray | list[int]) -> "Step":
        return Step(self.log_ratio[pairs], self.error[pairs])

    def ratios(self, quantile: float) -> Ratios:
        with np.errstate(over="ignore"):
            return Ratios._make(
                np.exp(self.log_ratio + side * quantile * self.error) for side in (0, -1, 1)
            )


class _Point(NamedTuple):
    """A model at some coefficients, without its penalty.

    Attributes
    ----------
    chances : (values, rows), P(a = u).
    means, variances : (rows,), those of a.
    expected, information : the mean and the covariance of what the likelihood is linear in.
    """

    chances: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    expected: np.ndarray
    information: np.ndarray


class _Fit(NamedTuple):
    """A point near the best, its penalised covariance, and Newton's step from it, to subtract."""

    point: _Point
    covariance: np.ndarray
    move: np.ndarray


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
        self.data = data
        self._ordinals: dict[int, Ordinal] = {}

    def ordinal(self, label: int) -> Ordinal:
        if label not in self._ordinals:
            codes = np.ascontiguousarray(self.data.sample.labels[:, label])
            is_known = self.data.sample.rows_with([label])
            p = self.data.value_probabilities(label)
            values = np.arange(len(p), dtype=np.float32)
            means = values @ p
            centred = (values[:, None] - means) * is_known
            residuals = (codes.astype(np.float32) - means) * is_known
            squares = p * centred**2
            self._ordinals[label] = Ordinal(
                codes=codes,
                is_known=is_known,
                p=p,
                variances=squares.sum(axis=0),
                thirds=(squares * centred).sum(axis=0),
                as_term=Regressors(residuals[None], (means - means.mean())[None]),
            )
        return self._ordinals[label]

    def first_steps(self, a: np.ndarray, b: np.ndarray) -> Step:
        """θ = Σ w e_a e_b / Σ w v_a v_b, one Newton step from ψ = 1; NaN if it may be far off.

        Its relative error is about |θ Σ w t_a t_b| / (2 Σ w v_a v_b) + r², for the third cumulants
        t and the residuals' correlation r. The standard errors lack the design effect.
        """
        labels, (first, second) = np.unique([a, b], return_inverse=True)
        residuals, variances = self._residuals_and_variances(labels)

        def sums(values: np.ndarray) -> np.ndarray:
            return np.asarray(weighted_products(values, values, self.data.weights)[first, second])

        information = sums(variances) + 1e-30
        step = sums(residuals) / information
        thirds = np.array([self.ordinal(label).thirds for label in labels])
        skewness = np.abs(step * sums(thirds)) / (2 * information)
        squared_correlation = step**2 * information / (sums(np.sign(variances)) + 1e-30)
        is_near = np.abs(step) * (skewness + squared_correlation) <= _MOST_BIAS / information**0.5
        is_near &= _MOST_RIDGE_SHARE * information > PRECISION
        # Σ w (e_a e_b - θ v_a v_b)², multiplied out.
        squares = sums(residuals**2) - 2 * step * sums(residuals * variances)
        squares += step**2 * sums(variances**2)
        error = np.sqrt(np.maximum(squares, information)) / information
        return Step(np.where(is_near, step, np.nan), np.where(is_near, error, np.nan))

    def at_first_steps(self, a: np.ndarray, b: np.ndarray, steps: Step) -> RowScores[Step]:
        """Some of `first_steps`, with their design effects and their rows' scores."""
        scores, variances = self._residuals_and_variances(a)
        b_residuals, b_variances = self._residuals_and_variances(b)
        variances *= b_variances
        scores *= b_residuals
        scores -= steps.log_ratio.astype(np.float32)[:, None] * variances
        error = steps.error * np.sqrt(self.data.design_effect(scores, variances))
        return RowScores(steps._replace(error=error), scores, variances)

    def modelled(
        self, a: np.ndarray, b: np.ndarray, is_used: np.ndarray | None = None
    ) -> RowScores[Step]:
        """Some pairs' ψ given the features, each from the model of its label with fewer values.

        ``is_used`` has each pair's rows.
        """
        found = []
        for k, pair in enumerate(zip(a.tolist(), b.tolist(), strict=True)):
            own, other = sorted(map(self.ordinal, pair), key=lambda label: len(label.p))
            rows = other.is_known if is_used is None else other.is_known & is_used[k]
            found.append(StepModel(self.data, own, other.as_term, rows).row_scores(np.arange(1)))
        return RowScores(
            size=Step.joined([one.size for one in found]),
            scores=np.vstack([one.scores for one in found]),
            variances=np.vstack([one.variances for one in found]),
        )

    def _residuals_and_variances(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ordinals = [self.ordinal(label) for label in labels.tolist()]
        residuals = np.array([ordinal.as_term.residuals[0] for ordinal in ordinals])
        return residuals, np.array([ordinal.variances for ordinal in ordinals])


class StepModel:
    """The model of one ordered label, fitted. Its coefficients are the g_u, and then those of η."""

    def __init__(
        self, data: LabelResiduals, label: Ordinal, regressors: Regressors, is_used: np.ndarray
    ) -> None:
        self._data = data
        is_used = is_used & label.is_known
        self._rows = slice(None) if is_used.all() else np.flatnonzero(is_used)
        self._weights = data.weights[self._rows]
        self._codes = label.codes[self._rows].astype(np.intp)
        self._p = self._in_own_rows(label.p)
        self._values = np.arange(len(self._p), dtype=np.float32)
        columns = np.concatenate([regressors.residuals, regressors.p, label.as_term.p])
        self._columns = self._in_own_rows(columns)
        n_free = len(self._values) + len(regressors.p)
        self._precision = np.repeat([PRECISION, HELD_PRECISION], [n_free, len(regressors.p) + 1])
        # What the likelihood is linear in: the rows of each value, and Σ w a column.
        counts = np.bincount(self._codes, self._weights, len(self._values))
        self._least_gain = max(_LEAST_GAIN, min(counts.min() / _ROWS_PER_GAIN, 1))
        self._answers = self._codes.astype(np.float32)
        self._totals = np.append(counts, self._columns @ (self._weights * self._answers))
        start = self._start(label.as_term.residuals[0, self._rows], len(regressors.p))
        coefficients, self._fit = damped_newton(self._loss, self._move, start, _MOST_STEPS)
        self._coefficients = coefficients - self._fit.move

    def row_scores(self, terms: np.ndarray) -> RowScores[Step]:
        """Some regressors' `Step`, and each row's efficient score for each.

        That score is g_a + a η less its mean, where g and η are along the regressor's own row of
        the covariance.
        """
        data = self._data
        fit = self._fit.point
        k = len(self._values)
        variance = self._fit.covariance.diagonal()[k + terms]
        directions = (self._fit.covariance[k + terms] / variance[:, None]).astype(np.float32)
        g = directions[:, :k]
        eta = directions[:, k:] @ self._columns
        mean_g = g @ fit.chances
        covariance = (g * self._values) @ fit.chances - mean_g * fit.means
        own_scores = g.take(self._codes, axis=1) - mean_g + eta * (self._answers - fit.means)
        own_variances = g**2 @ fit.chances - mean_g**2
        own_variances += eta * (2 * covariance + eta * fit.variances)
        scores, variances = np.zeros((2, len(terms), data.n_rows), dtype=np.float32)
        scores[:, self._rows] = own_scores
        variances[:, self._rows] = np.maximum(own_variances, 0)
        of_sum = np.maximum(scores**2 @ data.weights, variances @ data.weights)
        error = variance * np.sqrt(of_sum * data.design_effect(scores, variances))
        error[PRECISION * variance >= _MOST_RIDGE_SHARE] = np.nan
        return RowScores(Step(self._coefficients[k + terms], error), scores, variances)

    def _in_own_rows(self, values: np.ndarray) -> np.ndarray:
        return values if isinstance(self._rows, slice) else values.take(self._rows, axis=1)

    def _start(self, residuals: np.ndarray, n_terms: int) -> np.ndarray:
        """The coefficients if the label were normal, from least squares; 0 if those are large.

        Slopes β that leave the variance τ² of σ² give log ψ = β / τ². With κ = 1 / τ² - 1 / σ²,
        they also give s = κ and g_u = -κ (u - its mean)² / 2.
        """
        terms = self._columns[:n_terms]
        weighted = terms * self._weights
        products = weighted @ residuals
        slopes = np.linalg.solve(weighted @ terms.T + np.eye(n_terms), products)
        total_weight = self._weights.sum() + 1
        variance = (residuals**2 @ self._weights + 1) / total_weight
        left = max(variance - slopes @ products / total_weight, 1e-6)
        narrowing = 1 / left - 1 / variance
        of_eta = np.concatenate([slopes / left, np.zeros(n_terms), [narrowing]])
        mean = self._totals[: len(self._values)] @ self._values / total_weight
        g = -narrowing * (self._values - mean) ** 2 / 2
        start = np.concatenate([g - g.mean(), of_eta])
        return start if np.abs(of_eta).max() < _LONGEST_MOVE else np.zeros_like(start)

    def _loss(self, coefficients: np.ndarray) -> tuple[float, _Point]:
        """The penalised loss, up to a constant."""
        by_row = np.empty((3, len(self._weights)), dtype=np.float32)
        point = _Point(
            chances=np.empty_like(self._p),
            means=by_row[0],
            variances=by_row[1],
            expected=np.empty(len(coefficients)),
            information=np.empty((len(coefficients), len(coefficients))),
        )
        single = coefficients.astype(np.float32)
        k = len(self._values)
        eta = single[k:] @ self._columns
        loss = _tilt(self._p, single[:k], eta, self._weights, point.chances, by_row)
        _moments(
            point.chances, self._columns, self._weights, by_row, point.expected, point.information
        )
        penalty = self._precision @ coefficients**2 / 2
        return float(loss - self._totals @ coefficients + penalty), point

    def _move(self, coefficients: np.ndarray, point: _Point) -> tuple[np.ndarray, bool, _Fit]:
        """The Newton step to subtract, and whether the fit is good enough."""
        gradient = point.expected - self._totals + self._precision * coefficients
        # Rounding in single precision must not make it indefinite.
        ridge = self._precision + 1e-5 * point.information.diagonal()
        covariance = np.linalg.inv(point.information + np.diag(ridge))
        move = covariance @ gradient
        is_done = move @ gradient / 2 < self._least_gain
        move *= _LONGEST_MOVE / max(np.abs(move).max(), _LONGEST_MOVE)
        return move, is_done, _Fit(point, covariance, move)


@fast_kernel
def _tilt(
    p: np.ndarray,
    g: np.ndarray,
    eta: np.ndarray,
    weights: np.ndarray,
    chances: np.ndarray,
    by_row: np.ndarray,
) -> float:
    """Σ w log Σ_u p_u exp(g_u + u η). Fills in the chances, which are those terms' shares."""
    highest = by_row[0]
    sums = by_row[1]
    for row in range(len(eta)):
        highest[row] = g[0]
        sums[row] = 1e-30
    for u in range(len(p)):
        for row in range(len(eta)):
            exponent = g[u] + np.float32(u) * eta[row]
            highest[row] = exponent if exponent > highest[row] else highest[row]
    for u in range(len(p)):
        for row in range(len(eta)):
            exponent = g[u] + np.float32(u) * eta[row]
            chances[u, row] = p[u, row] * exp_of_minus(highest[row] - exponent)
            sums[row] += chances[u, row]
    for u in range(len(p)):
        for row in range(len(eta)):
            chances[u, row] /= sums[row]
    loss = 0.0
    for row in range(len(eta)):
        loss += weights[row] * (log_of(sums[row]) + highest[row])
    return loss


@fast_kernel
def _moments(
    chances: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    by_row: np.ndarray,
    expected: np.ndarray,
    information: np.ndarray,
) -> None:
    """The sums over rows of the mean and covariance of each [a = u], and then of each a · column.

    The first two of ``by_row`` are filled with a's means and variances.
    """
    k = len(chances)
    means = by_row[0]
    variances = by_row[1]
    weighted = by_row[2]
    for row in range(len(weights)):
        means[row] = 0
        variances[row] = 0
    for u in range(k):
        for row in range(len(weights)):
            means[row] += np.float32(u) * chances[u, row]
    for u in range(k):
        for row in range(len(weights)):
            distance = np.float32(u) - means[row]
            variances[row] += chances[u, row] * distance * distance
            weighted[row] = chances[u, row] * distance
        for j in range(len(columns)):
            information[u, k + j] = information[k + j, u] = _sum(weights, weighted, columns[j])
        for v in range(u):
            information[u, v] = information[v, u] = -_sum(weights, chances[u], chances[v])
    for u in range(k):
        # The indicators add up to 1, so their covariances with one of them add up to 0.
        information[u, u] = 0
        for v in range(k):
            if v != u:
                information[u, u] -= information[u, v]
        expected[u] = information[u, u] + _sum(weights, chances[u], chances[u])
    for j in range(len(columns)):
        expected[k + j] = _sum(weights, means, columns[j])
        for row in range(len(weights)):
            weighted[row] = variances[row] * columns[j, row]
        for i in range(j + 1):
            covariance = _sum(weights, weighted, columns[i])
            information[k + i, k + j] = information[k + j, k + i] = covariance


@helper
def _sum(weights: np.ndarray, a: np.ndarray, b: np.ndarray) -> float:
    """Σ w a b."""
    total = 0.0
    for start in range(0, len(weights), ROWS_AT_ONCE):
        part = np.float32(0)
        for row in block_of_rows(start, len(weights)):
            part += weights[row] * a[row] * b[row]
        total += float(part)
    return total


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
