"""One question's model given the features and other labels, grown by forward selection.

    logit P(y) = logit p + a + b logit p + Σ_k (c_k e_k + d_k p_k),

where p = P(y | x), and e_k = y_k - p_k are the errors of other questions. So the features enter
through the label models, and nothing is learned from them again. A ridge penalty holds b and d near
0 and leaves c almost free, yet finite where one label decides another.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ilf._numerics.logistic import fit_newton, log_losses, sigmoid

_FREE, _HELD = 0.1, 1.0
#: A likelihood ratio is not refitted if one more Newton step would change it by under this share.
_CLOSE = 0.1
#: A model matrix with more cells than this is refitted only for a term that is in doubt.
_COSTLY = 300_000


class Terms(NamedTuple):
    """What a model can be given: errors e_k and probabilities p_k, each (terms, rows)."""

    e: np.ndarray
    p: np.ndarray


class LeftOut(NamedTuple):
    """For each of some terms: what the model would be without it.

    Attributes
    ----------
    deviance : twice the log-likelihood lost.
    errors, variances : (terms, rows), y - P(y) and P(y) (1 - P(y)) in the smaller model.
    news : (terms, rows), the part of the term's errors that the other columns do not predict.
    """

    deviance: np.ndarray
    errors: np.ndarray
    variances: np.ndarray
    news: np.ndarray


class Conditional:
    """The model of the answers ``y``. ``chosen`` numbers its terms; the k-th is column 2 + 2 k."""

    def __init__(self, y: np.ndarray, p: np.ndarray, weights: np.ndarray, terms: Terms) -> None:
        self.y, self.weights, self.terms = y, weights, terms
        self.offset = self.logits = np.log(p / (1 - p))
        self.centre = self.offset.mean()
        self.chosen: list[int] = []
        self._cumulants: np.ndarray | None = None
        self.coefficients, self.covariance = np.zeros(2), np.zeros((2, 2))

    @property
    def precision(self) -> np.ndarray:
        return np.array([_FREE, _HELD] * (len(self.chosen) + 1))

    def add(self, terms: Sequence[int], start: np.ndarray | None = None) -> None:
        """Take in more terms, or none, and fit."""
        self.chosen += terms
        self._cumulants = None
        if start is None:
            start = np.append(self.coefficients, np.zeros(2 * len(terms)))
        self.coefficients, self.logits, hessian = fit_newton(
            self.columns(), self.y, self.precision, self.offset, start, self.weights
        )
        self.covariance = np.linalg.inv(hessian)

    def columns(self, offset: np.ndarray | None = None, terms: Terms | None = None) -> np.ndarray:
        """The model matrix, (columns, rows), of its own rows or of others."""
        offset, terms = self.offset if offset is None else offset, terms or self.terms
        columns = np.empty((2 + 2 * len(self.chosen), len(offset)), dtype=np.float32)
        columns[0], columns[1] = 1, offset - self.centre
        columns[2::2], columns[3::2] = terms.e[self.chosen], terms.p[self.chosen]
        return columns

    def loss_on(self, other: "Conditional") -> float:
        """The log loss on another model's rows."""
        linear = self.coefficients.astype(np.float32) @ self.columns(other.offset, other.terms)
        return float(log_losses(other.offset + linear, other.y) @ other.weights.astype(np.float64))

    def cumulants(self) -> np.ndarray:
        """Each row's weighted error, variance and third cumulant, (3, rows)."""
        if self._cumulants is None:
            chance = sigmoid(self.logits)
            variance = self.weights * chance * (1 - chance)
            errors = self.weights * (self.y - chance)
            self._cumulants = np.stack([errors, variance, variance * (1 - 2 * chance)])
        return self._cumulants

    def grow(self, candidates: np.ndarray, entry: float) -> bool:
        """Add candidates while one has a score statistic of ``entry``. Say whether any had."""
        before = len(self.chosen)
        while True:
            # The scores are linear guesses, so a refit must come before the model is far larger.
            most = max(4, 3 * len(self.chosen))
            picked = self._pick(
                [k for k in candidates.tolist() if k not in self.chosen], entry, most
            )
            if picked:
                guesses = np.column_stack([list(picked.values()), np.zeros(len(picked))])
                self.add(list(picked), np.append(self.coefficients, guesses))
            if len(picked) < most:
                return len(self.chosen) > before

    def _pick(self, candidates: list[int], entry: float, most: int) -> dict[int, float]:
        """The next few terms by Rao's score test, each given those before; and a first guess."""
        if len(candidates) == 0:
            return {}
        errors, variance, third = self.cumulants()
        news = self.terms.e[candidates]
        if self.chosen:
            columns = self.columns()
            slopes = (news @ (columns * variance).T) @ self.covariance
            news -= slopes.astype(np.float32) @ columns
        picked: dict[int, float] = {}
        scores = news @ errors
        for _ in range(min(len(candidates), most)):
            squares = news * news
            information = squares @ variance + 1e-6
            deviances = skewed_deviances(scores, information, (squares * news) @ third)
            if deviances[best := int(deviances.argmax())] < entry:
                break
            # Newton's first step U / V would overshoot for rare labels, where U / V = e^c - 1.
            step = float(scores[best] / information[best])
            picked[candidates[best]] = math.copysign(min(math.log1p(abs(step)), 5), step)
            slopes = news @ (news[best] * variance) / information[best]
            scores = scores - slopes * scores[best]
            news -= slopes[:, None] * news[best]
            news[best] = scores[best] = 0
        return picked

    def left_out(self, n_terms: int, least: float) -> LeftOut:
        """Likelihood ratios for the first terms. Those under ``least`` may be rough.

        The quadratic approximation says how the other coefficients move when one is set to 0. The
        loss there bounds the ratio from above, and its gradient says by about how much. Only where
        that is much, as it is for exact rules, is the smaller model really fitted.
        """
        columns, precision, own = self.columns(), self.precision, 2 + 2 * np.arange(n_terms)
        spread, estimate = self.covariance[own, own], self.coefficients[own]
        directions = self.covariance[own] / spread[:, None]
        news = directions.astype(np.float32) @ columns
        points = self.coefficients - estimate[:, None] * directions
        logits = self.logits - estimate[:, None].astype(np.float32) * news
        best = self._objective(self.logits, self.coefficients)
        bound = 2 * (self._objective(logits, points) - best)
        gradients = ((sigmoid(logits) - self.y) * self.weights) @ columns.T + precision * points
        slack = ((gradients @ self.covariance) * gradients).sum(axis=1)
        slack -= (gradients * directions).sum(axis=1) ** 2 * spread
        wald, is_loose = estimate**2 / spread, slack > _CLOSE * bound
        # Where the bound is far above Wald's statistic, that errs low, and may be large enough.
        is_sure = is_loose & (wald > 4 * least) & (bound > 1.5 * wald) & (columns.size > _COSTLY)
        deviance = np.where(is_sure, wald, bound - slack)
        for k in np.flatnonzero(is_loose & ~is_sure & (bound > least)):
            kept = np.arange(len(columns)) != own[k]
            points[k, kept], logits[k], _ = fit_newton(
                columns[kept], self.y, precision[kept], self.offset, points[k, kept], self.weights
            )
            deviance[k] = 2 * (self._objective(logits[k], points[k]) - best)
        chance = sigmoid(logits)
        return LeftOut(
            deviance.clip(0), self.y - chance, chance * (1 - chance), news * (self.weights > 0)
        )

    def _objective(self, logits: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        loss = (log_losses(logits, self.y) * self.weights).sum(axis=-1, dtype=np.float64)
        return np.asarray(loss + coefficients**2 @ self.precision / 2)


def skewed_deviances(totals: np.ndarray, variances: np.ndarray, thirds: np.ndarray) -> np.ndarray:
    """`skewed_deviance` for arrays, and no more than a penalised coefficient could gain."""
    variances = np.maximum(variances, 1e-9, dtype=np.float64)
    excess = np.maximum(totals * thirds / variances**2, -0.99)
    excess = np.where(np.abs(excess) < 1e-4, 1e-4, excess)
    damping = 2 * ((1 + excess) * np.log1p(excess) - excess) / excess**2
    return np.asarray(totals**2 * np.minimum(damping / variances, 1 / (variances + _FREE)))
