"""The one model of a label given the features and other labels.

For one dichotomy y with the held-out probability p = P(y | x), and others y_k with theirs p_k,

    logit P(y | x, others) = logit p + a + b logit p + Σ_k (c_k (y_k - p_k) + d_k p_k).

So the features enter through the label models, and nothing is learned from them again. c_k is the
log odds ratio of y and y_k given all else in the model. A ridge penalty holds b and the d_k near 0,
and leaves a and the c_k almost free, yet finite where one label decides another. A term may
lack its d_k, which is then 0.
"""

import copy
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ilf._numerics.logistic import log_losses, sigmoid
from ilf._numerics.newton import LogisticFit, fit_logistic
from ilf._utils.jit import kernel
from ilf.marginals.scores import PRECISION, score_system, select_forward

#: The ridge on b and the d_k: a prior deviation of 1. Tuned on the synthetic generators.
HELD_PRECISION = 1.0
#: Candidates have next to no ridge, which would hide a few coincidences of rare labels.
_CANDIDATE_PRECISION = 1e-3
#: The scores extrapolate from the last fit, so between two fits a model gains at most this many
#: terms, or this many times those that it has. Both only bear on the time.
_FIRST_ADDED = 8
_GROWTH = 3
#: Keeps the logit of a probability finite in single precision.
_EDGE = 1e-7
#: The ridge on a and b, and on each c_k and d_k.
_PRECISIONS = np.array([PRECISION, HELD_PRECISION])


class Regressors(NamedTuple):
    """What a model can be given: residuals y_k - p_k and probabilities p_k, each (terms, rows).

    ``has_d`` says which terms have a d_k. By default all do.
    """

    residuals: np.ndarray
    p: np.ndarray
    has_d: np.ndarray | None = None

    @classmethod
    def joined(cls, parts: Sequence["Regressors"]) -> Self:
        """The terms of several, one after the other."""
        return cls(
            residuals=np.vstack([part.residuals for part in parts]),
            p=np.vstack([part.p for part in parts]),
            has_d=np.concatenate([part.have_d(range(len(part.p))) for part in parts]),
        )

    def take(self, terms: Sequence[int] | np.ndarray) -> "Regressors":
        residuals = self.residuals.take(terms, axis=0)
        return Regressors(residuals, self.p.take(terms, axis=0), self.have_d(terms))

    def have_d(self, terms: Sequence[int] | np.ndarray) -> np.ndarray:
        """Which of some terms have a d_k."""
        return np.ones(len(terms), dtype=bool) if self.has_d is None else self.has_d.take(terms)


class GivenLabels:
    """The model of the 0-or-1 values ``y``. It begins as logit p, until `add` or `fit`.

    Attributes
    ----------
    rows : the rows that have a weight. Its other arrays hold only these: see `in_all_rows`.
    terms : the regressors in the model, by number.
    columns : the model matrix, (coefficients, rows).
    coefficients : a and b, then c_k and d_k for each term.
    positions : where each term's c_k stands among them.
    precision : the ridge on each.
    covariance : the inverse of the penalised information, in the same order.
    logits : each row's fitted logit.
    """

    def __init__(
        self, y: np.ndarray, p: np.ndarray, weights: np.ndarray, regressors: Regressors
    ) -> None:
        self.n_rows = len(y)
        has_weight = weights > 0
        self.rows = slice(None) if has_weight.all() else has_weight.nonzero()[0]
        self.y = y[self.rows]
        self.weights = weights[self.rows]
        self.regressors = regressors
        self.offset = _logit(p[self.rows])
        self._mean_offset = _mean(self.offset, self.weights)
        self.terms: list[int] = []
        self.columns = np.ones((2, len(self.y)), dtype=np.float32)
        self.columns[1] = self.offset - self._mean_offset
        self.coefficients = np.zeros(2)
        self.positions = np.arange(0)
        self.precision = _PRECISIONS
        self.covariance = np.zeros((2, 2))
        self.logits = self.offset

    @property
    def log_odds_ratios(self) -> np.ndarray:
        """Each term's c_k."""
        return self.coefficients[self.positions]

    @property
    def variances(self) -> np.ndarray:
        """The variance of each term's c_k, if a weight w stood for w independent rows."""
        return self.covariance.diagonal()[self.positions]

    @property
    def pairs(self) -> np.ndarray:
        """The coefficients as (1 + terms, 2): a and b, and then each term's c_k and d_k."""
        pairs = np.zeros((1 + len(self.terms), 2))
        pairs[self._is_free()] = self.coefficients
        return pairs

    def add(self, terms: Sequence[int], start: np.ndarray | None = None) -> Self:
        """Take in more regressors, and fit from the `pairs` in ``start``, or from the last fit."""
        self._extend(terms, start)
        return self.fit()

    def given(self, regressors: Regressors, terms: Sequence[int], pairs: np.ndarray) -> Self:
        """From a model without terms, one with these. It is not fitted, as `select` allows."""
        other = copy.copy(self)
        other.regressors = regressors
        if terms:
            other._extend(terms, pairs)
            other.logits = other.offset + other.coefficients.astype(np.float32) @ other.columns
        return other

    def without_last(self) -> Self:
        """Drop the last term, and fit from where the covariance says that the others then go."""
        k = self.positions[-1]
        slopes = np.linalg.solve(self.covariance[k:, k:], self.coefficients[k:])
        self.coefficients = self.coefficients[:k] - self.covariance[:k, k:] @ slopes
        self.terms = self.terms[:-1]
        self.positions = self.positions[:-1]
        self.columns = self.columns[:k]
        self.precision = self.precision[:k]
        return self.fit()

    def fit(self) -> Self:
        """Maximise the penalised likelihood by Newton's method."""
        fit = fit_logistic(
            self.columns, self.y, self.precision, self.offset, self.coefficients, self.weights
        )
        self.coefficients = fit.coefficients
        self.logits = fit.logits
        self.covariance = fit.covariance
        return self

    def in_all_rows(self, values: np.ndarray) -> np.ndarray:
        """From (..., its rows) to (..., all rows), with 0 in the others."""
        if isinstance(self.rows, slice):
            return values
        spread = np.zeros((*values.shape[:-1], self.n_rows), dtype=values.dtype)
        spread[..., self.rows] = values
        return spread

    def loss_on(self, other: "GivenLabels") -> float:
        """The log loss on another model's rows."""
        pairs = self.pairs.astype(np.float32)
        given = other.regressors.take(self.terms)
        of_terms = pairs[1:, 0] @ given.residuals + pairs[1:, 1] @ given.p
        of_own = pairs[0, 0] + pairs[0, 1] * (other.offset - self._mean_offset)
        logits = other.offset + of_own + of_terms[other.rows]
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
        columns = self._with_room(len(candidates))
        places = np.arange(len(self.columns), len(columns))
        self._copy(self.regressors.residuals, np.array(candidates), columns, places)
        precision = np.concatenate([self.precision, np.full(len(candidates), _CANDIDATE_PRECISION)])
        system = score_system(columns, self.y, sigmoid(self.logits), self.weights, precision)
        system.scores[: len(self.coefficients)] -= self.precision * self.coefficients
        best = select_forward(system, np.full(len(candidates), entry_gain), most)
        return [candidates[k] for k in best]

    def _is_free(self) -> np.ndarray:
        """Which of the `pairs` are coefficients."""
        is_free = np.ones((1 + len(self.terms), 2), dtype=bool)
        is_free[1:, 1] = self.regressors.have_d(self.terms)
        return is_free

    def _extend(self, terms: Sequence[int], pairs: np.ndarray | None) -> None:
        new = np.array(terms, dtype=np.intp)
        has_d = self.regressors.have_d(new)
        n_new = len(new) + int(has_d.sum())
        places = len(self.columns) + (1 + has_d).cumsum() - 1 - has_d
        self.columns = self._with_room(n_new)
        self._copy(self.regressors.residuals, new, self.columns, places)
        self._copy(self.regressors.p, new[has_d], self.columns, places[has_d] + 1)
        self.terms = [*self.terms, *terms]
        self.positions = np.concatenate([self.positions, places])
        is_free = self._is_free()
        self.precision = _PRECISIONS[is_free.nonzero()[1]]
        if pairs is None:
            self.coefficients = np.concatenate([self.coefficients, np.zeros(n_new)])
        else:
            self.coefficients = pairs[is_free]

    def _with_room(self, n_more: int) -> np.ndarray:
        """A copy of the columns, and then some that are yet to be filled."""
        columns = np.empty((len(self.columns) + n_more, len(self.y)), dtype=np.float32)
        columns[: len(self.columns)] = self.columns
        return columns

    def _copy(
        self, values: np.ndarray, terms: np.ndarray, columns: np.ndarray, places: np.ndarray
    ) -> None:
        """Fill some of the columns with some terms' values in the model's rows."""
        if isinstance(self.rows, slice):
            columns[places] = values.take(terms, axis=0)
        else:
            _gather(values, terms, self.rows, columns, places)


@kernel
def _gather(
    values: np.ndarray, terms: np.ndarray, rows: np.ndarray, columns: np.ndarray, places: np.ndarray
) -> None:
    """NumPy would copy all of the terms' rows first."""
    for k in range(len(terms)):
        source = values[terms[k]]
        column = columns[places[k]]
        for i in range(len(rows)):
            column[i] = source[np.uint64(rows[i])]


def fit_each_given_one(
    y: np.ndarray, p: np.ndarray, weights: np.ndarray, given: Regressors, start: np.ndarray
) -> LogisticFit:
    """Many models of one term at once. The arrays are (models, rows), and ``start`` has each c."""
    offset = _logit(p)
    columns = np.empty((len(y), 4, y.shape[1]), dtype=np.float32)
    columns[:, 0] = 1
    columns[:, 1] = offset - _mean(offset, weights)[:, None]
    columns[:, 2] = given.residuals
    columns[:, 3] = given.p
    precision = np.tile(_PRECISIONS, 2)
    return fit_logistic(columns, y, precision, offset, np.outer(start, [0, 0, 1, 0]), weights)


def _logit(p: np.ndarray) -> np.ndarray:
    return np.asarray(np.log(np.maximum(p, _EDGE) / np.maximum(1 - p, _EDGE)))


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.asarray(np.vecdot(values, weights) / (weights.sum(axis=-1) + _EDGE))
