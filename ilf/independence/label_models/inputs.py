"""The features in the forms that the label models need, and the rows' split into folds."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ilf.datasets.design import Design
from ilf.datasets.features import Matrix
from ilf.independence.levels import Levels, cut_into_levels

#: No model learns from more rows than this. The test itself uses them all.
MOST_CORE_ROWS = 100_000
_N_STRATA = 6


class Split(NamedTuple):
    """Rows to learn from, rows to judge by, and all rows to predict (the judging ones first)."""

    train: np.ndarray
    check: np.ndarray
    predict: np.ndarray


@dataclass(frozen=True, eq=False)
class Inputs:
    """The distinct, varying features, in an order that depends on their values alone.

    Attributes
    ----------
    kept : each feature's position in the data.
    X, by_column : the standardised design, for fast access to rows and to columns.
    source : the feature behind each of the design's columns.
    core : the rows that models learn from.
    levels : the core rows' features, cut into a few strata each.
    """

    kept: np.ndarray
    X: Matrix
    by_column: Matrix
    source: np.ndarray
    core: np.ndarray
    levels: Levels

    @classmethod
    def of(cls, features: Matrix, categorical: np.ndarray, seed: int) -> Self:
        n_rows = features.shape[0]
        core = np.sort(np.random.default_rng(seed).permutation(n_rows)[:MOST_CORE_ROWS])
        sample = features if len(core) == n_rows else features[core]
        kept = _distinct_columns(sample)
        design = Design.fit(sample[:, kept], categorical[kept])
        X = design.reading(kept).apply(features)
        by_column = sparse.csc_array(X) if design.is_sparse else np.ascontiguousarray(X.T).T
        levels = cut_into_levels(sample[:, kept], categorical[kept], _N_STRATA, keep_whole=True)
        return cls(kept, X, by_column, design.source, core, levels)

    def column(self, column: int) -> np.ndarray:
        """One column of the design, dense."""
        if not sparse.issparse(self.by_column):
            return self.by_column[:, column]
        stored = slice(*self.by_column.indptr[column : column + 2])
        values = np.zeros(self.X.shape[0], dtype=np.float32)
        values[self.by_column.indices[stored]] = self.by_column.data[stored]
        return values

    def __sizeof__(self) -> int:
        return 8 * self.X.size


def cross_splits(core: np.ndarray, n_rows: int, seed: int) -> list[Split]:
    """Folds of the core rows. The first also predicts every row outside the core."""
    n_folds = min(5 if n_rows <= 20_000 else 3, len(core))
    fold = np.random.default_rng([seed, 1]).permutation(len(core)) % n_folds
    splits = [Split(core[fold != k], core[fold == k], core[fold == k]) for k in range(n_folds)]
    outside = np.setdiff1d(np.arange(n_rows), core, assume_unique=True)
    splits[0] = splits[0]._replace(predict=np.concatenate([splits[0].check, outside]))
    return splits


def quarter_split(first: Split, n_rows: int, seed: int) -> Split:
    """Learn from a quarter of a fold's training rows, and predict all the others."""
    rng = np.random.default_rng([seed, 2])
    train = np.sort(rng.permutation(first.train)[: -(-len(first.train) // 4)])
    others = rng.permutation(np.setdiff1d(np.arange(n_rows), train, assume_unique=True))
    check, rest = np.sort(others[:20_000]), np.sort(others[20_000:])
    return Split(train, check, np.concatenate([check, rest]))


def _distinct_columns(matrix: Matrix) -> np.ndarray:
    """The first of each set of equal columns, constants apart, ordered by a hash of the values."""
    columns = sparse.csc_array(matrix) if sparse.issparse(matrix) else None
    first: dict[bytes, int] = {}
    for j in range(matrix.shape[1]):
        if columns is None:
            rows = np.flatnonzero(matrix[:, j])
            values = matrix[rows, j]
        else:
            stored = slice(*columns.indptr[j : j + 2])
            rows, values = columns.indices[stored], columns.data[stored]
        values = np.nan_to_num(values.astype(np.float64), nan=np.inf)
        if len(rows) and (len(rows) < matrix.shape[0] or values.min() < values.max()):
            content = rows.astype(np.int32).tobytes() + values.tobytes()
            first.setdefault(hashlib.sha256(content).digest(), j)
    return np.array([first[key] for key in sorted(first)], dtype=np.int64)
