"""The one model of a label given the features and other labels.

For one dichotomy y with the held-out probability p = P(y | x), and others y_k with theirs p_k,

    logit P(y | x, others) = logit p + a + b logit p + Σ_k (c_k (y_k - p_k) + d_k p_k).

So the features enter through the label models, and nothing is learned from them again. c_k is the
log odds ratio of y and y_k given all else in the model. A ridge penalty holds b and the d_k near 0,
and leaves a and the c_k almost free, yet finite where one label decides another.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ilf._numerics.logistic import fit_newton, log_losses, sigmoid
from ilf.marginals.scores import (
    PRECISION,
    RowCumulants,
    score_system,
    select_forward,
    unpartialled_gains,
)

#: The ridge on b and the d_k: a prior deviation of 1. Tuned on the synthetic generators.
HELD_PRECISION = 1.0
#: Candidates have next to no ridge, which would hide a few coincidences of rare labels.
_CANDIDATE_PRECISION = 1e-3
#: The screen runs low once a model has terms, so this share of the entry gain passes it. Tuned.
_SCREEN_SHARE = 0.5
#: The scores extrapolate from the last fit, so between two fits a model gains at most this many
#: terms, or this many times those that it has. Both only bear on the time.
_FIRST_ADDED = 4
_GROWTH = 3
#: Keeps the logit of a probability finite in single precision.
_EDGE = 1e-7


class Regressors(NamedTuple):
    """What a model can be given: residuals y_k - p_k and probabilities p_k, each (terms, rows)."""

    residuals: np.ndarray
    p: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Regressors"]) -> Self:
        """The terms of several, one after the other."""
        residuals = np.vstack([part.residuals for part in parts])
        return cls(residuals, np.vstack([part.p for part in parts]))

    def take(self, terms: Sequence[int] | np.ndarray) -> "Regressors":
        return Regressors(self.residuals.take(terms, axis=0), self.p.take(terms, axis=0))


class GivenLabels:
    """The model of the 0-or-1 values ``y``. It begins as logit p, until `add` or `fit`.

    Attributes
    ----------
    rows : the rows that have a weight. Its other arrays hold only these: see `in_all_rows`.
    terms : the regressors in the model, by number.
    coefficients : a and b, then c_k and d_k for each term.
    covariance : the inverse of the penalised information, in the same order.
    logits : each row's fitted logit.
    """

    def __init__(
        self, y: np.ndarray, p: np.ndarray, weights: np.ndarray, regressors: Regressors
    ) -> None:
        self.n_rows = len(y)
        self.rows = slice(None) if weights.all() else np.flatnonzero(weights)
        self.y = y[self.rows]
        self.weights = weights[self.rows]
        self.regressors = regressors
        p = p[self.rows]
        self.offset = np.log(p.clip(_EDGE) / (1 - p).clip(_EDGE))
        self._mean_offset = self.offset @ self.weights / max(self.weights.sum(), _EDGE)
        self.terms: list[int] = []
        self.coefficients = np.zeros(2)
        self.covariance = np.zeros((2, 2))
        self.logits = self.offset

    @property
    def positions(self) -> np.ndarray:
        """Where each term's c_k stands among the coefficients."""
        return 2 + 2 * np.arange(len(self.terms))

    @property
    def log_odds_ratios(self) -> np.ndarray:
        """Each term's c_k."""
        return self.coefficients[2::2]

    @property
    def variances(self) -> np.ndarray:
        """The variance of each term's c_k, if a weight w stood for w independent rows."""
        return self.covariance.diagonal()[2::2]

    @property
    def precision(self) -> np.ndarray:
        """The ridge on each coefficient."""
        return np.array([PRECISION, HELD_PRECISION] * (len(self.terms) + 1))

    def add(self, terms: Sequence[int], start: np.ndarray | None = None) -> Self:
        """Take in more regressors, and fit from ``start``, or from the last fit."""
        self.terms += terms
        if start is None:
            start = np.append(self.coefficients, np.zeros(2 * len(terms)))
        self.coefficients = start
        return self.fit()

    def fit(self) -> Self:
        """Maximise the penalised likelihood by Newton's method."""
        self.coefficients, self.logits, hessian = fit_newton(
            self.columns(), self.y, self.precision, self.offset, self.coefficients, self.weights
        )
        self.covariance = np.linalg.inv(hessian)
        return self

    def columns(self, rows_of: "GivenLabels | None" = None) -> np.ndarray:
        """The model matrix, (coefficients, rows), of its own rows or of another model's."""
        source = rows_of or self
        columns = np.empty((2 + 2 * len(self.terms), len(source.y)), dtype=np.float32)
        columns[0] = 1
        columns[1] = source.offset - self._mean_offset
        columns[2::2] = source._in_own_rows(source.regressors.residuals[self.terms])
        columns[3::2] = source._in_own_rows(source.regressors.p[self.terms])
        return columns

    def in_all_rows(self, values: np.ndarray) -> np.ndarray:
        """From (..., its rows) to (..., all rows), with 0 in the others."""
        if isinstance(self.rows, slice):
            return values
        spread = np.zeros((*values.shape[:-1], self.n_rows), dtype=values.dtype)
        spread[..., self.rows] = values
        return spread

    def loss_on(self, other: "GivenLabels") -> float:
        """The log loss on another model's rows."""
        logits = other.offset + self.coefficients.astype(np.float32) @ self.columns(other)
        return float(log_losses(logits, other.y) @ other.weights.astype(np.float64))

    def select(self, candidates: np.ndarray, entry_gain: float) -> bool:
        """Add regressors while one gains ``entry_gain`` by the score test. Say whether any did."""
        n_before = len(self.terms)
        while True:
            waiting = [k for k in candidates.tolist() if k not in self.terms]
            most = max(_FIRST_ADDED, _GROWTH * len(self.terms))
            best = self._best_of(waiting, entry_gain, most) if waiting else []
            if best:
                self.add(best)
            if len(best) < most:
                return len(self.terms) > n_before

    def _best_of(self, candidates: list[int], entry_gain: float, most: int) -> list[int]:
        their_columns = self._in_own_rows(self.regressors.residuals[candidates])
        columns = np.vstack([self.columns(), their_columns])
        precision = np.append(self.precision, np.full(len(candidates), _CANDIDATE_PRECISION))
        system = score_system(columns, self.y, sigmoid(self.logits), self.weights, precision)
        system.scores[: len(self.coefficients)] -= self.precision * self.coefficients
        best = select_forward(system, np.full(len(candidates), entry_gain), most)
        return [candidates[k] for k in best]

    def _in_own_rows(self, values: np.ndarray) -> np.ndarray:
        return values if isinstance(self.rows, slice) else values.take(self.rows, axis=1)


def screen(models: Sequence[GivenLabels], residuals: np.ndarray, entry_gain: float) -> np.ndarray:
    """Which of some residuals each model should try in `select`, (models, residuals)."""
    cumulants = RowCumulants._make(np.zeros((3, len(models), residuals.shape[1]), np.float32))
    for k, model in enumerate(models):
        p = sigmoid(model.logits)
        variances = model.weights * p * (1 - p)
        cumulants.residuals[k, model.rows] = model.weights * (model.y - p)
        cumulants.variances[k, model.rows] = variances
        cumulants.thirds[k, model.rows] = variances * (1 - 2 * p)
    shares = np.array([_SCREEN_SHARE if model.terms else 1 for model in models])
    return np.asarray(unpartialled_gains(cumulants, residuals) > entry_gain * shares[:, None])
