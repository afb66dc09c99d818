"""Test the covariance of two labels' residuals, with a tail that is right for rare labels.

The statistic is that of the generalised covariance measure (Shah and Peters, 2020):

    T = Σ_i (a_i - p_a(x_i)) (b_i - p_b(x_i)),

whose mean under independence is only the product of the two models' errors. ilf departs twice.

1. They refer T / sqrt(Σ_i product_i²) to a normal. That has no power for rare labels, and the
   modelled variance alone has far too much. ilf takes the tail of T with b's residuals held fixed
   and a_i drawn as Bernoulli(p_a(x_i)), as a conditional randomisation test does (Candès and
   others, 2018), by a saddlepoint approximation. It does so both ways and keeps the larger p-value.
2. They need the product of the models' errors to vanish. ilf estimates what remains of it from
   models that had a quarter of the rows, and subtracts that: see `less_bias`.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from ilf._numerics.tails import normal_log_tail, skewed_deviance
from ilf._utils.jit import fast_kernel, helper, kernel
from ilf.data.sample import Sample
from ilf.marginals import Marginals
from ilf.marginals.protocol import WithinLevels

#: The bias that remains, as a share of what the last three quarters of the rows removed. A bias
#: that falls as rows^-r leaves 1 / (4^r - 1): 1/3 for a parametric model (r = 1), and 1 for a slow
#: one (r = 1/2). This value, r = 0.7, was tuned on the synthetic generators.
REMAINING_BIAS = 0.6
#: The most signal that the quarter's models are made to lose, and the rows at which they lose 70%
#: of that. Tuned on the synthetic generators at 1,000 to 50,000 rows.
_MOST_LOST, _ROWS_TO_LOSE = 0.2, 20_000
#: The saddlepoint takes passes over the rows, so it is used only where it could change an edge:
#: for small p-values, and for a variance so small that two cumulants do not fix the tail.
_EXACT_BELOW = math.log(2e-3)
_NORMAL_ABOVE = 300.0


class Residuals(NamedTuple):
    """Per row (and label, first, if there are several): y - p, p, and y - p from a quarter."""

    errors: np.ndarray
    p: np.ndarray
    quarter: np.ndarray

    @classmethod
    def of(cls, answers: Sample, models: Marginals | WithinLevels) -> Self:
        """From binary labels and their held-out probabilities. A missing cell is 0 throughout.

        With many rows the models stop improving before they are exact, so the quarter's also
        lose up to a fifth of their signal. Their errors are then scaled to the others' size, so
        that only a falling correlation counts as bias.
        """
        kept = 1 - _MOST_LOST * math.sqrt(answers.n_rows / (answers.n_rows + _ROWS_TO_LOSE))
        p = models.p if answers.observed is None else models.p * answers.observed.T
        errors, quarter = np.empty_like(models.p), np.empty_like(models.p)
        for j, y in enumerate(np.ascontiguousarray(answers.labels.T)):
            errors[j] = y - p[j]
            quarter[j] = y - kept * models.quarter_p[j] - (1 - kept) * models.p[j].mean()
            quarter[j] *= p[j] > 0
            quarter[j] *= math.sqrt(
                dot(errors[j], errors[j]) / (dot(quarter[j], quarter[j]) + 1e-9)
            )
        return cls(errors, np.ascontiguousarray(p), quarter)

    def take(self, labels: int | np.ndarray | slice) -> "Residuals":
        return Residuals(*(values[labels] for values in self))


@helper
def less_bias(total: float, quarter_total: float) -> float:
    """|T| - REMAINING_BIAS · (|T from a quarter| - |T|), if that difference is positive.

    An effect of the features that both models miss looks like dependence. It shrinks as the models
    get more rows, and true dependence does not.
    """
    size, sign = abs(total), math.copysign(1.0, total)
    if sign * quarter_total > size:
        size -= REMAINING_BIAS * (sign * quarter_total - size)
    return sign * size if size > 0 else 0.0


@fast_kernel
def cumulants(p: np.ndarray, weights: np.ndarray, counts: Any) -> tuple[float, float]:
    """The variance and third cumulant of the sum of weights * y, with y Bernoulli(p)."""
    one, two = np.float32(1), np.float32(2)
    variance = third = np.float32(0)
    for row in range(len(p)):
        term = p[row] * (one - p[row]) * weights[row] * weights[row]
        if counts is not None:
            term *= counts[row]
        variance += term
        third += term * (one - two * p[row]) * weights[row]
    return float(variance), float(third)


@kernel
def bernoulli_log_p(total: float, p: np.ndarray, weights: np.ndarray, counts: Any = None) -> float:
    """The two-sided log p-value of the sum of weights * (y - p), with y Bernoulli(p).

    ``counts`` says for how many independent draws each row stands, if not for one.
    """
    variance, third = cumulants(p, weights, counts)
    rough = normal_log_tail(math.sqrt(skewed_deviance(total, variance, third)))
    if rough > _EXACT_BELOW or variance > _NORMAL_ABOVE:
        return rough
    exact = _saddlepoint(total, variance, p, weights, counts) + math.log(2)
    return exact if exact < 0 else 0.0


@helper
def _saddlepoint(
    total: float, variance: float, p: np.ndarray, weights: np.ndarray, counts: Any
) -> float:
    """The log of one tail: exp(K(t) - t T) / (sqrt(2π K''(t)) (1 - exp(-t h)) / h).

    K(t) = Σ_i log(1 - p_i + p_i exp(t w_i)) - t w_i p_i is the cumulant function, and t solves
    K'(t) = T, by Newton steps within a bracket. Rare labels put the sum near a lattice whose step h
    is the largest weight, hence this lattice form. It is never worse than Chernoff's bound.
    """
    sign, target, step = math.copysign(1.0, total), abs(total), 0.0
    for row in range(len(weights)):
        step = max(step, np.float64(abs(weights[row])))
    low, high = 0.0, 40 / step
    t = min(math.log1p(target * step / variance) / step, high / 2)
    exponent = spread = 0.0
    for _ in range(12):
        cumulant = mean = spread = 0.0
        for row in range(len(p)):
            w, chance = sign * weights[row], np.float64(p[row])
            count = 1.0 if counts is None else counts[row]
            if abs(t * w) < 0.1:  # the series is as good, and spares the exponential
                second = count * chance * (1 - chance) * w * w
                third = second * (1 - 2 * chance) * w * t
                cumulant += t * t * (second / 2 + third / 6)
                mean += t * (second + third / 2)
                spread += second + third
            else:
                raised = chance * math.exp(t * w)
                tilted = raised / (1 - chance + raised)
                cumulant += count * (math.log(1 - chance + raised) - t * w * chance)
                mean += count * w * (tilted - chance)
                spread += count * w * w * tilted * (1 - tilted)
        exponent = min(exponent, cumulant - t * target)
        if (target - mean) ** 2 < 0.01 * spread:
            break
        low, high = (t, high) if mean < target else (low, t)
        t += (target - mean) / spread
        if not low < t < high:
            t = (low + high) / 2
    scale = -math.expm1(-t * step) / step * math.sqrt(spread)
    return exponent - max(0.0, math.log(scale * math.sqrt(2 * math.pi) + 1e-300))


@fast_kernel
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for row in range(len(a)):
        total += a[row] * b[row]
    return total


def covariance_tests(
    target: Residuals, others: Residuals, candidates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One label against some others: the log p-values, and the residuals' correlations.

    Each label's model gives a null distribution, and the larger p-value counts.
    """
    log_p, correlation = np.zeros((2, len(candidates)))
    _fill_tests(*target, *others, candidates, log_p, correlation)
    return log_p, correlation


@kernel
def _fill_tests(
    own_errors: np.ndarray,
    own_p: np.ndarray,
    own_quarter: np.ndarray,
    errors: np.ndarray,
    p: np.ndarray,
    quarter: np.ndarray,
    candidates: np.ndarray,
    log_p: np.ndarray,
    correlation: np.ndarray,
) -> None:
    # A floor of 1 keeps two labels that the features determine from correlating by rounding.
    own_squares = max(dot(own_errors, own_errors), 1.0)
    for k in range(len(candidates)):
        j = candidates[k]
        other = errors[j]
        total = dot(own_errors, other)
        correlation[k] = total / math.sqrt(own_squares * max(dot(other, other), 1.0))
        total = less_bias(total, dot(own_quarter, quarter[j]))
        if total != 0:
            log_p[k] = max(
                bernoulli_log_p(total, own_p, other, None),
                bernoulli_log_p(total, p[j], own_errors, None),
            )
