"""What the experts learn from, and what they give back."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from scipy import sparse

from ilf._numerics.products import column_moments, transposed_times
from ilf.data.features import Matrix
from ilf.data.sample import Sample


@dataclass(frozen=True, eq=False, kw_only=True)
class Rows(Sample):
    """A sample as the experts see it: features standardised, and weights with a mean of 1.

    ``labels`` are `indicators`, with draws in place of missing labels. ``targets`` has the
    probabilities of those instead. ``members`` lists the sets that are scored, and ``codes`` has
    each row's, or -1 if unlisted.
    """

    weights: np.ndarray = field()
    targets: np.ndarray
    codes: np.ndarray
    members: sparse.csr_array

    _BY_ROW = (*Sample._BY_ROW, "targets", "codes")

    def at_most(self, n_rows: int) -> "Rows":
        """The first rows. They come shuffled, so that is a fair sample."""
        return self if len(self.codes) <= n_rows else self.take(np.arange(n_rows))

    @property
    def n_sets(self) -> int:
        return int(self.members.shape[0])

    def set_counts(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        codes, weights = self.codes[rows], self.weights[rows]
        return np.bincount(codes[codes >= 0], weights[codes >= 0], self.n_sets)


class Scores(NamedTuple):
    """Evidence on the scale of log-odds, roughly: lists of (rows, labels) and of (sets, rows)."""

    labels: list[np.ndarray]
    sets: list[np.ndarray]


class Expert(Protocol):
    def scores(self, X: Matrix, members: sparse.csr_array) -> Scores:
        """The same number of arrays for any rows."""


class Recipe(Protocol):
    """How to fit one kind of expert."""

    def tune(self, train: Rows, check: Rows) -> tuple[Self, Expert | None]:
        """The settings that suit ``check`` best, and their expert if it saw all of ``train``."""

    def fit(self, train: Rows) -> Expert:
        """An expert with these settings."""

    def finish(self, rows: Rows, trials: list[Any]) -> Expert:
        """The expert to keep, given all rows and the experts that the folds trained."""


@dataclass(frozen=True, eq=False)
class Committee:
    """The mean of several experts' scores."""

    experts: list[Expert]

    def scores(self, X: Matrix, members: sparse.csr_array) -> Scores:
        labels, sets = zip(*(expert.scores(X, members) for expert in self.experts), strict=True)
        return Scores(list(np.mean(labels, axis=0)), list(np.mean(sets, axis=0)))


def associations(X: Matrix, labels: np.ndarray) -> np.ndarray:
    """The covariance of each column with each label, times the rows: (columns, labels)."""
    return transposed_times(X, (labels - labels.mean(axis=0)).astype(np.float32))


def relevance(X: Matrix, labels: np.ndarray) -> np.ndarray:
    """How much label variance each column explains alone, beyond chance, relative to the mean."""
    variances = column_moments(X)[1] * len(labels) * (labels.var(axis=0).sum() + 1e-9)
    excess = np.maximum((associations(X, labels) ** 2).sum(axis=1) / (variances + 1e-9) - 1, 0.01)
    return (excess / excess.mean()).astype(np.float32)


def scaled(X: Matrix, rows: np.ndarray | None = None, columns: np.ndarray | None = None) -> Matrix:
    """A copy with each row, or each column, multiplied by its own factor."""
    if not sparse.issparse(X):
        return X * (columns if rows is None else rows[:, None])
    copy = X.copy()
    copy.data *= columns[X.indices] if rows is None else rows.repeat(np.diff(X.indptr))  # type: ignore[index]
    return copy


def squared_lengths(X: Matrix) -> np.ndarray:
    if not sparse.issparse(X):
        return np.einsum("rc,rc->r", X, X).astype(np.float32, copy=False)
    return np.asarray(X.power(2).sum(axis=1), dtype=np.float32).ravel()
