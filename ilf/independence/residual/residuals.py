"""What the default test works on: residuals, and weighted sums of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ilf.data.chunks import row_chunks
from ilf.marginals import Marginals

#: The most signal that the quarter's models are made to lose, and the rows at which they lose 70%
#: of that. Tuned on the synthetic generators at 1,000 to 50,000 rows.
_MOST_LOST = 0.2
_ROWS_TO_LOSE = 20_000


class Residuals(NamedTuple):
    """Arrays of shape (dichotomies, rows), each 0 where its dichotomy is not observed.

    Attributes
    ----------
    values : y - p
    p : the held-out probability of a yes.
    missed : p - q, for the probability q from models that had a quarter of the rows. It stands
        for what the model still misses: see `model_error`.
    n_features : (dichotomies,), how many features the label's model needs.
    """

    values: np.ndarray
    p: np.ndarray
    missed: np.ndarray
    n_features: np.ndarray

    @classmethod
    def of(cls, marginals: Marginals) -> Self:
        """From the label models.

        With many rows the models stop improving before they are exact, so the quarter's also
        lose up to a fifth of their signal.
        """
        answers = marginals.dichotomies.sample
        models = marginals.within or marginals
        lost = _MOST_LOST * math.sqrt(answers.n_rows / (answers.n_rows + _ROWS_TO_LOSE))
        p = models.p if answers.observed is None else models.p * answers.observed.T
        values = np.empty_like(models.p)
        missed = np.empty_like(models.p)
        for j, y in enumerate(np.ascontiguousarray(answers.labels.T)):
            values[j] = y - p[j]
            missed[j] = p[j] - (1 - lost) * models.quarter_p[j] - lost * models.p[j].mean()
            missed[j] *= p[j] > 0
        n_features = np.array([len(own) for own in marginals.features])
        return cls(values, np.ascontiguousarray(p), missed, n_features[marginals.dichotomies.owner])

    @property
    def quarter(self) -> np.ndarray:
        """The residuals of the quarter's models."""
        return self.values + self.missed

    def with_blanks(self, is_used: np.ndarray, hidden: np.ndarray) -> "Residuals":
        """Only the cells that are used, and with what blank features hide as missed too."""
        missed = np.copysign(np.sqrt(self.missed**2 + hidden * self.variances), self.missed)
        return Residuals(self.values * is_used, self.p * is_used, missed * is_used, self.n_features)

    @classmethod
    def joined(cls, parts: Sequence["Residuals"]) -> Self:
        """The dichotomies of several, one after the other."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def variances(self) -> np.ndarray:
        return self.p * (1 - self.p)

    def take(self, dichotomies: int | np.ndarray | slice) -> "Residuals":
        return Residuals(*(array[dichotomies] for array in self))

    def in_rows(self, rows: np.ndarray) -> "Residuals":
        """Some of the rows, given in rising order."""
        if len(rows) == self.p.shape[-1]:
            return self
        return self._replace(
            values=self.values.take(rows, axis=-1),
            p=self.p.take(rows, axis=-1),
            missed=self.missed.take(rows, axis=-1),
        )


class Terms(NamedTuple):
    """One score's coefficients c_d, and its probabilities p_d as (dichotomies, rows)."""

    coefficients: np.ndarray
    p: np.ndarray


@dataclass(frozen=True, eq=False)
class Scores:
    """Sums Σ_d c_d (y_d - p_d) of residuals, each over some dichotomies d.

    A binary label's score is its residual. An ordered label's is its residual rank, and that of a
    set of labels is their residual count.

    Attributes
    ----------
    values, p, missed : (scores, rows), the sums of the same fields of `Residuals`.
    n_features : (scores,), the most that any of its dichotomies has.
    variances : (scores, rows), Σ_d c_d² p_d (1 - p_d).
    third_cumulants : (scores, rows), Σ_d c_d³ p_d (1 - p_d) (1 - 2 p_d).
    terms : each score's `Terms`, which give its whole distribution. They are None for a set of
        labels, whose residuals are not independent draws as one label's dichotomies are.
    """

    values: np.ndarray
    p: np.ndarray
    missed: np.ndarray
    n_features: np.ndarray
    variances: np.ndarray
    third_cumulants: np.ndarray
    terms: list[Terms | None]

    @classmethod
    def each(cls, residuals: Residuals) -> Self:
        """A score for each dichotomy: its residual."""
        variances = residuals.variances
        one = np.ones(1, dtype=np.float32)
        return cls(
            residuals.values,
            residuals.p,
            residuals.missed,
            residuals.n_features,
            variances,
            third_cumulants=variances * (1 - 2 * residuals.p),
            terms=[Terms(one, p[None]) for p in residuals.p],
        )

    def summed(self, coefficients: np.ndarray, first: np.ndarray) -> Self:
        """From the scores of `each`: score k sums the dichotomies ``first[k]:first[k + 1]``."""
        c = coefficients.astype(np.float32)
        runs = list(map(slice, first, first[1:]))

        def sums(array: np.ndarray, power: int = 1) -> np.ndarray:
            return np.asarray(sparse.csr_array((c**power, np.arange(len(c)), first)) @ array)

        return type(self)(
            values=sums(self.values),
            p=sums(self.p),
            missed=sums(self.missed),
            n_features=np.maximum.reduceat(self.n_features, first[:-1]),
            variances=sums(self.variances, power=2),
            third_cumulants=sums(self.third_cumulants, power=3),
            terms=[Terms(c[run], self.p[run]) for run in runs],
        )

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_modelled(self) -> np.ndarray:
        return np.array([terms is not None for terms in self.terms])

    @property
    def largest_coefficients(self) -> list[float]:
        """Each score's greatest |c_d|, or 0 if it has no terms."""
        return [0 if terms is None else np.abs(terms.coefficients).max() for terms in self.terms]

    def take(self, scores: np.ndarray) -> Self:
        return type(self)(
            self.values[scores],
            self.p[scores],
            self.missed[scores],
            self.n_features[scores],
            self.variances[scores],
            self.third_cumulants[scores],
            terms=[self.terms[k] for k in scores],
        )


def weighted_products(a: np.ndarray, b: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Σ_i w_i a_i b_i for each row of ``a`` with each row of ``b``."""
    sums = np.zeros((len(a), len(b)))
    for rows in row_chunks(len(weights), len(a) + len(b)):
        sums += (a[:, rows] * weights[rows]) @ b[:, rows].T
    return sums


def weighted_gram(a: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`weighted_products` of ``a`` with itself, at half the cost."""
    sums = np.zeros((len(a), len(a)))
    for rows in row_chunks(len(weights), len(a)):
        scaled = a[:, rows] * np.sqrt(weights[rows])
        sums += scaled @ scaled.T
    return sums


def shared_sums(a: np.ndarray, b_is_observed: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Σ_i w_i a_i for each row of ``a``, over the rows in which each of some others is observed."""
    if b_is_observed.all():
        return np.broadcast_to((a @ weights)[:, None], (len(a), len(b_is_observed)))
    return weighted_products(a, b_is_observed.astype(np.float32, copy=False), weights)
