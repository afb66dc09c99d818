"""Every way in which ilf draws a sample's rows or splits them."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import RepeatedKFold

from ilf._errors import InputError
from ilf.data.sample import Sample

#: More rows than this add time to judging a model, but little certainty.
MOST_CHECK_ROWS = 20_000


class Fold(NamedTuple):
    """Rows to learn from, rows to judge by, and any further rows to predict."""

    train: np.ndarray
    check: np.ndarray
    others: np.ndarray = np.empty(0, dtype=np.int64)

    @property
    def predict(self) -> np.ndarray:
        """All the rows to predict, with those to judge by first."""
        return np.concatenate([self.check, self.others])


def shuffled_rows(sample: Sample, seed: Any, most: int) -> np.ndarray:
    """At most so many rows, drawn without replacement and in random order."""
    return np.random.default_rng(seed).permutation(sample.n_rows)[:most]


def k_folds(sample: Sample, n_folds: int, rows: Any = None, seed: Any = None) -> list[Fold]:
    """Deal the rows, or some of them, into folds: at random, or without a seed in turn.

    The first fold also predicts the rows that were left out.
    """
    rows = np.arange(sample.n_rows) if rows is None else rows
    turn = (
        np.arange(len(rows)) if seed is None else np.random.default_rng(seed).permutation(len(rows))
    )
    fold = turn % n_folds
    first, *others = (Fold(rows[fold != k], rows[fold == k]) for k in range(fold.max() + 1))
    return [first._replace(others=_all_but(sample, rows)), *others]


def hold_out(sample: Sample, n_checked: int) -> Fold:
    """Judge by the first rows, and learn from the rest."""
    return Fold(np.arange(n_checked, sample.n_rows), np.arange(n_checked))


def quarter_of(sample: Sample, fold: Fold, seed: Any) -> Fold:
    """Learn from a quarter of a fold's training rows, and predict all the others."""
    rng = np.random.default_rng(seed)
    train = np.sort(rng.permutation(fold.train)[: -(-len(fold.train) // 4)])
    others = rng.permutation(_all_but(sample, train))
    return Fold(train, np.sort(others[:MOST_CHECK_ROWS]), np.sort(others[MOST_CHECK_ROWS:]))


def repeated_folds(sample: Sample, n_folds: int, n_repeats: int, seed: int) -> list[Fold]:
    """The folds of scikit-learn's ``RepeatedKFold``, so that other tools can be run on them too."""
    if sample.n_rows < n_folds:
        raise InputError(f"{n_folds} folds need {n_folds} rows, but there are {sample.n_rows}.")
    splitter = RepeatedKFold(n_splits=n_folds, n_repeats=n_repeats, random_state=seed % 2**32)
    return [Fold(*rows) for rows in splitter.split(sample.labels)]


def _all_but(sample: Sample, rows: np.ndarray) -> np.ndarray:
    return np.setdiff1d(np.arange(sample.n_rows), rows, assume_unique=True)
