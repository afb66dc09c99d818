"""What every statistic of a factor's inside starts from: each question's held-out errors."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg

from ilf.data.clusters import Clusters
from ilf.data.dichotomies import Dichotomies
from ilf.data.folds import shuffled_rows
from ilf.data.sample import Sample
from ilf.independence.residual.covariance import Residuals
from ilf.marginals import Marginals


@dataclass(frozen=True, eq=False)
class Errors:
    """Labels as yes-or-no questions, beside their probabilities given the features.

    Attributes
    ----------
    sample : the labels themselves, without features.
    questions : how they are asked. Its own rows are not used.
    y, p : (questions, rows), the answers and their probabilities.
    e, quarter : the errors of `Residuals`, which are 0 where there is no answer.
    asked : (questions, rows), whether a row has an answer; None if all have.
    inflation : by how much products of errors vary more than independent ones would.
    """

    sample: Sample
    questions: Dichotomies
    y: np.ndarray
    p: np.ndarray
    e: np.ndarray
    quarter: np.ndarray
    asked: np.ndarray | None
    inflation: float = 1.0

    @classmethod
    def of(cls, sample: Sample, marginals: Marginals) -> Self:
        questions, within = marginals.questions, marginals.within
        observed, source = questions.sample.observed, within or marginals
        residuals = Residuals.of(questions.sample, source)
        return cls(
            sample.select(range(sample.n_labels), np.arange(0)),
            questions,
            np.ascontiguousarray(questions.sample.labels.T, dtype=np.uint8),
            np.asarray(source.p, dtype=np.float32).clip(1e-6, 1 - 1e-6),
            residuals.errors,
            residuals.quarter,
            None if observed is None else np.ascontiguousarray(observed.T),
            1.0 if within is None else float(within.inflation.mean()),
        )

    def take(self, rows: np.ndarray) -> Self:
        """Some of the rows."""
        arrays = {name: getattr(self, name) for name in ("y", "p", "e", "quarter", "asked")}
        taken = {name: a.take(rows, axis=1) for name, a in arrays.items() if a is not None}
        return replace(self, sample=self.sample.take(rows), **taken)

    def at_most(self, n_rows: int, seed: int) -> Self:
        """A random draw of the rows, if there are more."""
        if self.n_rows <= n_rows:
            return self
        return self.take(np.sort(shuffled_rows(self.sample, [seed, 5], n_rows)))

    @property
    def n_rows(self) -> int:
        return self.sample.n_rows

    @cached_property
    def weights(self) -> np.ndarray:
        """The rows' weights, with a mean of 1."""
        given = self.sample.weights
        if given is None or not given.any():
            return np.ones(self.n_rows, dtype=np.float32)
        return (given / given.mean()).astype(np.float32)

    @cached_property
    def clusters(self) -> Clusters | None:
        return None if self.sample.groups is None else Clusters(self.sample.groups)

    def weights_of(self, question: int) -> np.ndarray:
        """The rows' weights, with 0 where a question has no answer."""
        return self.weights if self.asked is None else self.weights * self.asked[question]

    def design_effect(self, terms: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """How much more Σ_i w_i u_i varies than it would if a weight w stood for w separate rows.

        ``terms`` holds the u_i and ``variances`` their modelled variances s_i², (..., rows). The
        result is the larger of Σ w² s² / Σ w s², and Σ_groups (Σ w u)² / Σ w u². The second is a
        sandwich over the same sum without groups, so one subject who has two rare labels in ten
        rows counts as one coincidence, and ten subjects count as ten.
        """
        w = self.weights
        if self.sample.weights is None and self.clusters is None:
            return np.full(terms.shape[:-1], self.inflation)
        totals = terms * w if self.clusters is None else self.clusters.sums(terms * w)
        seen = (totals**2).sum(axis=-1) / (terms**2 @ w + 1e-12)
        modelled = (variances @ w**2 + 1e-12) / (variances @ w + 1e-12)
        return np.asarray(self.inflation * np.maximum(seen, modelled), dtype=np.float64)


def leading_direction(matrix: np.ndarray) -> np.ndarray:
    """The unit eigenvector of a symmetric matrix's largest eigenvalue, with a positive sum."""
    last = len(matrix) - 1
    vector = linalg.eigh(matrix, subset_by_index=[last, last])[1][:, 0]
    return np.asarray(vector if vector.sum() >= 0 else -vector)
