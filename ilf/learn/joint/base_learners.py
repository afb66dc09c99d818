"""What the base learners are trained on, and what they give back."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from scipy import sparse

from ilf.data.features import Matrix
from ilf.data.folds import Fold
from ilf.data.sample import Sample

#: The code of a row whose label set is not among those that are scored.
UNLISTED = -1


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingRows(Sample):
    """A shuffled sample with standardised features, and weights whose mean is 1.

    Attributes
    ----------
    labels : the labels' `indicators`, with draws in place of missing labels.
    targets : the same, with the probabilities of missing labels instead.
    members : (sets, columns), the indicators of the label sets that are scored.
    codes : each row's place among those sets, or `UNLISTED`.
    """

    weights: np.ndarray = field()
    targets: np.ndarray
    codes: np.ndarray
    members: sparse.csr_array

    _BY_ROW = (*Sample._BY_ROW, "targets", "codes")

    def at_most(self, n_rows: int) -> "TrainingRows":
        """The first rows. They come shuffled, so that is a fair sample."""
        return self if self.n_rows <= n_rows else self.take(np.arange(n_rows))

    @property
    def n_sets(self) -> int:
        return int(self.members.shape[0])

    def set_counts(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The weight of each listed set, in all rows or in some."""
        codes = self.codes[rows]
        is_listed = codes != UNLISTED
        return np.bincount(codes[is_listed], self.weights[rows][is_listed], self.n_sets)


class Scores(NamedTuple):
    """Evidence on the scale of log-odds, roughly: lists of (rows, columns) and of (sets, rows)."""

    labels: list[np.ndarray]
    sets: list[np.ndarray]


class BaseModel(Protocol):
    """A fitted base learner."""

    def scores(self, X: Matrix, members: sparse.csr_array) -> Scores:
        """The same number of arrays for any rows."""


class BaseLearner(Protocol):
    """One kind of base model, with its settings."""

    def inputs(self, rows: TrainingRows, folds: list[Fold]) -> tuple[TrainingRows, list[Fold]]:
        """The rows as `tune`, `fit` and their models take them, so that the folds share that."""
        return rows, folds

    def tune(self, train: TrainingRows, validation: TrainingRows) -> tuple[Self, BaseModel]:
        """The settings that suit the validation rows best, and their model of ``train``."""

    def fit(self, train: TrainingRows) -> BaseModel:
        """A model with these settings."""

    def refit(self, rows: TrainingRows, fold_models: list[Any]) -> BaseModel:
        """The model of all rows as they are, which may start from those of the folds."""


def scale_rows(X: Matrix, factors: np.ndarray) -> Matrix:
    """A copy with each row multiplied by its own factor."""
    if not sparse.issparse(X):
        return X * factors[:, None]
    scaled = X.copy()
    scaled.data *= factors.repeat(np.diff(X.indptr))
    return scaled


def scale_columns(X: Matrix, factors: np.ndarray) -> Matrix:
    """A copy with each column multiplied by its own factor."""
    if not sparse.issparse(X):
        return X * factors
    scaled = X.copy()
    scaled.data *= factors[X.indices]
    return scaled
