"""Kernel ridge regression of labels and of sets, with a Laplace kernel in a learned metric.

f(x) = mean + k(x, X) (K + ridge / weights)⁻¹ (Y - mean), where k(x, z) = exp(-d(x, z) / width).
The metric is refined by the average outer product of f's gradients, as in the recursive feature
machines of Radhakrishnan and others (2024), but by a root of it, and for at most three rounds.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import linalg, sparse

from ilf._numerics.products import times
from ilf._utils.jit import fast_kernel
from ilf.data.design import as_dense
from ilf.data.features import Matrix
from ilf.learn.joint.experts import Rows, Scores, relevance, scaled, squared_lengths

# Bounds on time, and grids that were tuned on the ten benchmark sets.
MOST_ROWS = 4000
_MOST_TUNING_ROWS, _MOST_REFINING_ROWS = 500, 800
_ROWS_PER_MIXED_COLUMN, _MOST_MIXED_COLUMNS = 3, (128, 640)
_LEAST_GAIN = 0.002
_RIDGES = (0.05, 0.5, 4.0)
_N_GRADIENT_ROWS, _N_DIRECTIONS = 400, 8


@dataclass(frozen=True, eq=False)
class Metric:
    """Weights for the columns, and then for dense rows an optional linear map.

    Distance is Euclidean, or with ``by_axis`` the sum of absolute differences.
    """

    weights: np.ndarray
    mixing: np.ndarray | None = None
    by_axis: bool = False

    def apply(self, X: Matrix) -> Matrix:
        X = scaled(X, columns=self.weights)
        if sparse.issparse(X):
            return scaled(X, rows=1 / np.sqrt(squared_lengths(X) + 1e-6))
        return X if self.mixing is None else X @ self.mixing

    def distances(self, A: Matrix, B: Matrix) -> np.ndarray:
        """Between rows that `apply` has mapped."""
        if self.by_axis:
            rows, columns = (np.ascontiguousarray(part, dtype=np.float32) for part in (A, B.T))
            sums = np.zeros((len(rows), columns.shape[1]), dtype=np.float32)
            _sum_differences(rows, columns, sums)
            return sums.astype(A.dtype, copy=False)
        return _distances(A, B)


@dataclass(frozen=True, eq=False)
class KernelExpert:
    """``duals`` and ``means`` have a column per label, and then one per set."""

    metric: Metric
    anchors: Matrix
    width: float
    duals: np.ndarray
    means: np.ndarray

    def predict(self, X: Matrix) -> np.ndarray:
        distances = self.metric.distances(self.metric.apply(X), self.anchors)
        distances *= -1 / self.width
        return np.exp(distances, out=distances) @ self.duals + self.means

    def scores(self, X: Matrix, members: sparse.csr_array) -> Scores:
        labels, sets = np.hsplit(self.predict(X), [members.shape[1]])
        # A saved pool's weights belong to these constants: other values need a new kind of part.
        return Scores([4 * labels - 2], [4 * sets.T, np.log(sets.T.clip(0, np.inf) + 0.02)])


@dataclass(frozen=True)
class KernelRecipe:
    """Columns are weighted by a ``power`` of their relevance, and decorrelated by a power
    ``whitening`` of their covariance. Each of ``n_refinements`` then stretches the metric along
    the directions in which the fitted function changes most."""

    by_axis: bool = False
    power: float = 0.0
    whitening: float = 0.0
    n_refinements: int = 0
    ridge: float = _RIDGES[0]

    def tune(self, train: Rows, check: Rows) -> tuple[Self, KernelExpert]:
        sample, check = train.at_most(_MOST_TUNING_ROWS), check.at_most(_MOST_TUNING_ROWS)
        errors: dict[Self, float] = {}

        def error(recipe: Self) -> float:
            if recipe not in errors:
                misses = (
                    recipe._fit(sample, with_sets=False).predict(check.features) - check.targets
                )
                errors[recipe] = float(check.weights @ (misses**2).sum(axis=1))
            return errors[recipe]

        def best_of(recipes: list[Self]) -> Self:
            """Go along the recipes while the error falls."""
            for recipe, following in pairwise(recipes):
                if error(following) > (1 - _LEAST_GAIN) * error(recipe):
                    return recipe
            return recipes[-1]

        best = best_of([replace(self, power=power) for power in (0.0, 0.25, 0.5)])
        best = best_of([replace(best, ridge=ridge) for ridge in _RIDGES])
        most_columns = np.clip(train.n_rows / _ROWS_PER_MIXED_COLUMN, *_MOST_MIXED_COLUMNS)
        can_mix = not sparse.issparse(train.features) and train.features.shape[1] <= most_columns
        if can_mix and not self.by_axis:
            best = best_of([replace(best, whitening=power) for power in (0.0, 0.25, 0.5)])
            best = best_of([replace(best, n_refinements=n) for n in (0, 1, 3)])
        return best, best.fit(train)

    def finish(self, rows: Rows, trials: list[KernelExpert]) -> KernelExpert:
        if not self.n_refinements:
            return self.fit(rows)
        rows = rows.at_most(MOST_ROWS)
        metric = _mean_metric([trial.metric for trial in trials])
        return _solve(metric, rows, _with_sets(rows), self.ridge)

    def fit(self, train: Rows) -> KernelExpert:
        return self._fit(train.at_most(MOST_ROWS), with_sets=True)

    def _fit(self, train: Rows, with_sets: bool) -> KernelExpert:
        weights = relevance(train.features, train.targets) ** self.power
        if sparse.issparse(train.features) and self.power < 0.5:
            uses = np.bincount(train.features.indices, minlength=len(weights))
            weights *= np.log(1 + len(train.codes) / (1 + uses))
        metric, targets = Metric(weights, by_axis=self.by_axis), train.targets.astype(np.float32)
        if self.whitening:
            centred = metric.apply(train.features - train.features.mean(axis=0))
            metric = Metric(weights, _matrix_power(centred.T @ centred, -self.whitening, 0.5))
        for _ in range(self.n_refinements):
            sample = train.at_most(_MOST_REFINING_ROWS)
            metric = _refined(_solve(metric, sample, targets[: len(sample.codes)], self.ridge))
        return _solve(metric, train, _with_sets(train) if with_sets else targets, self.ridge)


def _with_sets(train: Rows) -> np.ndarray:
    marks = train.codes[:, None] == np.arange(train.n_sets)
    return np.hstack([train.targets, marks], dtype=np.float32)


def _mean_metric(metrics: list[Metric]) -> Metric:
    """Its squared distances are the mean of those that the folds refined, on one scale."""
    maps = [metric.weights[:, None] * metric.mixing for metric in metrics]
    products = np.sum([own @ own.T / (own**2).sum() for own in maps], axis=0)
    return Metric(np.ones_like(metrics[0].weights), _matrix_power(products, 0.5, 0))


def _solve(metric: Metric, train: Rows, targets: np.ndarray, ridge: float) -> KernelExpert:
    anchors = metric.apply(train.features)
    gram, width = _upper_gram(metric, anchors)
    gram[np.diag_indices(len(gram))] += ridge / train.weights.clip(1e-6, 5)
    means = np.average(targets, axis=0, weights=train.weights).astype(np.float32)
    factor = linalg.cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
    duals = linalg.cho_solve(factor, targets - means, check_finite=False)
    return KernelExpert(metric, anchors, width, np.ascontiguousarray(duals), means)


def _upper_gram(metric: Metric, anchors: Matrix) -> tuple[np.ndarray, float]:
    """The kernel matrix from its diagonal on, which is all that Cholesky reads; and the width."""
    n_rows, total = anchors.shape[0], 0.0
    gram, step = np.zeros((n_rows, n_rows), dtype=anchors.dtype), max(128, n_rows // 8)
    strips = {k: gram[k : k + step, k:] for k in range(0, n_rows, step)}
    for k, strip in strips.items():
        strip[:] = metric.distances(anchors[k : k + step], anchors[k:])
        np.fill_diagonal(strip, 0)
        total += float(2 * strip.sum() - strip[:, :step].sum())
    width = total / n_rows**2 / (2.5 if metric.by_axis else 1) + 1e-6
    for strip in strips.values():
        np.exp(strip * (-1 / width), out=strip)
    return gram, width


def _distances(A: Matrix, B: Matrix) -> np.ndarray:
    if sparse.issparse(A) and A.nnz < 0.015 * A.shape[0] * A.shape[1]:
        squares = -2 * (A @ B.T).toarray()
    elif sparse.issparse(A):
        step = max(16, 2**19 // A.shape[1] // 16 * 16)
        parts = [times(B, as_dense(A[k : k + step]).T).T for k in range(0, A.shape[0], step)]
        squares = -2 * np.ascontiguousarray(np.vstack(parts))
    else:
        squares = A @ (-2 * B.T)
    squares += squared_lengths(A)[:, None]
    squares += squared_lengths(B)
    return np.sqrt(squares.clip(0, np.inf, out=squares), out=squares)


def _refined(expert: KernelExpert) -> Metric:
    """Stretch the metric by a root of the mean outer product of the function's gradients."""
    anchors, duals = expert.anchors, expert.duals
    if duals.shape[1] > _N_DIRECTIONS:
        duals = duals @ np.linalg.eigh(duals.T @ duals)[1][:, -_N_DIRECTIONS:]
    points = anchors[:_N_GRADIENT_ROWS]
    distances = _distances(points, anchors) / expert.width
    slopes = np.exp(-distances) / distances.clip(0.05, np.inf)
    np.fill_diagonal(slopes, 0)
    products = np.zeros((anchors.shape[1],) * 2, dtype=np.float32)
    for dual, pull in zip(duals.T, (slopes @ duals).T, strict=True):
        gradients = slopes @ (dual[:, None] * anchors) - pull[:, None] * points
        gradients -= gradients.mean(axis=0) / 2
        products += gradients.T @ gradients
    stretch = _matrix_power(products, 0.25, 0.01)
    mixing = expert.metric.mixing
    return Metric(expert.metric.weights, stretch if mixing is None else mixing @ stretch)


def _matrix_power(matrix: np.ndarray, power: float, floor: float) -> np.ndarray:
    """Eigenvalues are scaled to a mean of 1, and ``floor`` is added to them."""
    values, vectors = np.linalg.eigh(matrix)
    raised = (np.maximum(values, 0) / (values.mean() + 1e-12) + floor) ** power
    return np.asarray((vectors * raised) @ vectors.T)


@fast_kernel
def _sum_differences(rows: np.ndarray, columns: np.ndarray, sums: np.ndarray) -> None:
    """From (rows, features) and (features, other rows), in strips that stay in the cache."""
    for start in range(0, columns.shape[1], 512):
        for i in range(len(rows)):
            own = sums[i, start : start + 512]
            for feature in range(len(columns)):
                value, others = rows[i, feature], columns[feature, start : start + 512]
                for k in range(len(own)):
                    own[k] += abs(value - others[k])
