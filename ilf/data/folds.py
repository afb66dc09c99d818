"""Every way in which ilf draws a sample's rows or splits them. A group's rows stay together."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold

from ilf.data.sample import Sample

#: More rows than this add time to judging a model, but little certainty.
MOST_VALIDATION_ROWS = 20_000


class Fold(NamedTuple):
    """Rows to learn from, rows to judge by, and any further rows to predict."""

    train: np.ndarray
    validation: np.ndarray
    others: np.ndarray = np.empty(0, dtype=np.int64)

    @property
    def predict(self) -> np.ndarray:
        """All the rows to predict, with those to judge by first."""
        return np.concatenate([self.validation, self.others])


def shuffled_rows(sample: Sample, seed: Any, most: int) -> np.ndarray:
    """At most so many rows, drawn without replacement and in random order."""
    return _draw(sample, np.arange(sample.n_rows), np.random.default_rng(seed), most)


def k_folds(sample: Sample, n_folds: int, rows: Any = None, seed: Any = None) -> list[Fold]:
    """Deal the rows, or some of them, into folds: at random, or without a seed in turn.

    The first fold also predicts the rows that were left out.
    """
    rows = np.arange(sample.n_rows) if rows is None else rows
    if _count_groups(sample, rows) > 1:
        fold = _fold_by_group(sample, rows, n_folds, seed)
    elif seed is None:
        fold = np.arange(len(rows)) % n_folds
    else:
        fold = np.random.default_rng(seed).permutation(len(rows)) % n_folds
    first, *others = (Fold(rows[fold != k], rows[fold == k]) for k in range(fold.max() + 1))
    return [first._replace(others=_all_but(sample, rows)), *others]


def hold_out(sample: Sample, n_checked: int) -> Fold:
    """Judge by the first rows, and learn from the rest."""
    rows = np.arange(sample.n_rows)
    is_checked = rows < n_checked
    if sample.groups is not None and _count_groups(sample, rows) > 1:
        is_checked = np.isin(sample.groups, sample.groups[:n_checked])
        if is_checked.all():
            is_checked = sample.groups == sample.groups[0]
    return Fold(rows[~is_checked], rows[is_checked])


def quarter_of(sample: Sample, fold: Fold, seed: Any) -> Fold:
    """Learn from a quarter of a fold's training rows, and predict all the others."""
    rng = np.random.default_rng(seed)
    train = np.sort(_draw(sample, fold.train, rng, -(-len(fold.train) // 4)))
    others = rng.permutation(_all_but(sample, train))
    return Fold(
        train, np.sort(others[:MOST_VALIDATION_ROWS]), np.sort(others[MOST_VALIDATION_ROWS:])
    )


def _all_but(sample: Sample, rows: np.ndarray) -> np.ndarray:
    return np.setdiff1d(np.arange(sample.n_rows), rows, assume_unique=True)


def _count_groups(sample: Sample, rows: np.ndarray) -> int:
    return 0 if sample.groups is None else len(np.unique(sample.groups[rows]))


def _draw(sample: Sample, rows: np.ndarray, rng: np.random.Generator, most: int) -> np.ndarray:
    """Whole groups while they fit, in random order. A group too large to fit at all is cut."""
    rows = rng.permutation(rows)
    if sample.groups is None:
        return rows[:most]
    turn = rng.permutation(sample.groups.max() + 1)[sample.groups[rows]]
    order = np.argsort(turn, kind="stable")
    sizes = np.bincount(turn)
    sizes[sizes > most] = 0
    is_taken = (sizes > 0) & (np.cumsum(sizes) <= most)
    return rows[order[is_taken[turn[order]]]] if is_taken.any() else rows[order[:most]]


def _fold_by_group(sample: Sample, rows: np.ndarray, n_folds: int, seed: Any) -> np.ndarray:
    """Each row's fold. ``GroupKFold`` evens out their sizes; the seed orders groups of one size."""
    assert sample.groups is not None
    groups = sample.groups[rows]
    if seed is not None:
        groups = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    fold = np.empty(len(rows), dtype=np.int64)
    splitter = GroupKFold(min(n_folds, _count_groups(sample, rows)))
    for k, (_, validation) in enumerate(splitter.split(rows, groups=groups)):
        fold[validation] = k
    return fold
