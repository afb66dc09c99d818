"""Kernel ridge regression of labels and of sets, with a Laplace kernel in a learned metric.

    f(x) = b + Σ_m a_m k(x, z_m),   k(x, z) = exp(-d(x, z) / width)

The z are `landmarks`, so the model holds no training row. This is the subset of regressors: a and
b minimise Σ_i w_i (y_i - f(x_i))² + ridge · aᵀ k(z, z) a.

Dense columns are first replaced by their normal scores. The metric is refined by the average outer
product of f's gradients, as in a recursive feature machine, but by a root of it.

References
----------
Radhakrishnan, Beaglehole, Pandit and Belkin (2024), "Mechanism for feature learning in neural
networks and backpropagation-free machine learning models", Science 383.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from typing import Self, TypeVar

import numpy as np
from scipy import linalg, sparse

from ilf.data.features import Matrix
from ilf.data.folds import Fold
from ilf.learn.joint.base_learners import UNLISTED, BaseLearner, Scores, TrainingRows, scale_rows
from ilf.learn.joint.landmarks import landmarks
from ilf.learn.joint.metric import Metric, euclidean_distances, matrix_power, mean_metric, relevance
from ilf.learn.joint.normal_scores import NormalScores

Learner = TypeVar("Learner")

# Bounds on time and memory.
MOST_ROWS = 8000
_MOST_DENSE_CELLS = 2**25
_MOST_GROUPED_ROWS = 4000
_MOST_TUNING_ROWS = 500
_MOST_REFINING_ROWS = 800
_N_GRADIENT_ROWS = 200
_N_GRADIENT_OUTPUTS = 8

# Tuned on the ten benchmark sets.
#: Each setting goes along its grid while the validation error falls by this share.
_LEAST_GAIN = 0.002
_RELEVANCE_POWERS = (0.0, 0.25, 0.5, 1.0)
_RIDGES = (0.05, 0.5, 4.0)
_WHITENING_POWERS = (0.0, 0.25, 0.5)
_N_REFINEMENTS = (0, 2)
#: Columns are mixed only if there are so many rows for each, within these numbers of columns.
_ROWS_PER_MIXED_COLUMN = 3
_MOST_MIXED_COLUMNS = (128, 640)
#: What is added to the relative eigenvalues of the covariance, and of the gradients' products.
_WHITENING_FLOOR = 0.5
_STRETCH_FLOOR = 0.01
_STRETCH_POWER = 0.25
#: A gradient is taken as if no row were nearer than this share of the width.
_NEAREST = 0.05
#: The width is the mean distance, divided by this for cosines.
_COSINE_SHARPNESS = 2

#: Derived: above the rounding of distances in single precision, so that the penalty is definite.
_JITTER = 0.01


@dataclass(frozen=True, eq=False)
class KernelModel:
    """``duals`` are the a and ``means`` the b: a column per label, and then per set."""

    metric: Metric
    landmarks: Matrix
    width: float
    duals: np.ndarray
    means: np.ndarray
    normal_scores: NormalScores | None = None

    def predict(self, X: Matrix) -> np.ndarray:
        """(rows, columns). Each column is contiguous, as `Scores` wants those of the sets."""
        if self.normal_scores is not None:
            X = self.normal_scores.apply(X)
        distances = self.metric.distances(self.metric.apply(X), self.landmarks)
        duals = self._double_duals if distances.dtype == np.float64 else self.duals
        by_column = duals.T @ _kernel(distances, self.width).T
        by_column += self.means[:, None]
        return by_column.T

    @cached_property
    def _double_duals(self) -> np.ndarray:
        return self.duals.astype(np.float64)

    def scores(self, X: Matrix, members: sparse.csr_array) -> Scores:
        """4p - 2 is the tangent of the log-odds at 1/2. Saved weights rely on these constants."""
        predicted = self.predict(X).astype(np.float32, copy=False)
        labels, sets = np.hsplit(predicted, [members.shape[1]])
        log_sets = sets.T.clip(0, np.inf)
        log_sets += 0.02
        np.log(log_sets, out=log_sets)
        return Scores(labels=[4 * labels - 2], sets=[4 * sets.T, log_sets])


@dataclass(frozen=True)
class KernelLearner(BaseLearner):
    """The settings of a kernel model.

    Attributes
    ----------
    normal_scores : the map of dense columns.
    relevance_power : columns are weighted by this power of their relevance.
    whitening_power : they are then decorrelated by this power of their covariance.
    n_refinements : so often the metric is then stretched where the fitted function changes most.
    """

    normal_scores: NormalScores | None = None
    relevance_power: float = 0.0
    whitening_power: float = 0.0
    n_refinements: int = 0
    ridge: float = _RIDGES[0]

    def inputs(self, rows: TrainingRows, folds: list[Fold]) -> tuple[TrainingRows, list[Fold]]:
        """The rows that the folds can afford, with their columns mapped."""
        trains = [fold.train[: _most_rows(rows.features)] for fold in folds]
        used = np.unique(np.concatenate([*trains, *(fold.validation for fold in folds)]))
        renumbered = [
            Fold(np.searchsorted(used, train), np.searchsorted(used, fold.validation))
            for train, fold in zip(trains, folds, strict=True)
        ]
        return self._mapped(rows.take(used)), renumbered

    def tune(self, train: TrainingRows, validation: TrainingRows) -> tuple[Self, KernelModel]:
        some = train.at_most(_MOST_TUNING_ROWS)
        validation = validation.at_most(_MOST_TUNING_ROWS)

        @cache
        def error(learner: Self) -> float:
            model = learner._exact(learner._metric(some), some)
            residuals = model.predict(validation.features) - validation.targets
            return float(validation.weights @ (residuals**2).sum(axis=1))

        best = _best_of([replace(self, relevance_power=p) for p in _RELEVANCE_POWERS], error)
        best = _best_of([replace(best, ridge=ridge) for ridge in _RIDGES], error)
        if self._can_mix(train):
            best = _best_of([replace(best, whitening_power=p) for p in _WHITENING_POWERS], error)
            best = _best_of([replace(best, n_refinements=n) for n in _N_REFINEMENTS], error)
        return best, best.fit(train)

    def fit(self, train: TrainingRows) -> KernelModel:
        return self._model(self._metric(train), train)

    def refit(self, rows: TrainingRows, fold_models: list[KernelModel]) -> KernelModel:
        rows = self._mapped(rows.at_most(_most_rows(rows.features)))
        if self.n_refinements:
            metric = mean_metric([model.metric for model in fold_models])
        else:
            metric = self._metric(rows)
        return replace(self._model(metric, rows), normal_scores=self.normal_scores)

    def _mapped(self, rows: TrainingRows) -> TrainingRows:
        if self.normal_scores is None:
            return rows
        return replace(rows, features=self.normal_scores.apply(rows.features))

    def _can_mix(self, train: TrainingRows) -> bool:
        if self._has_cosines or sparse.issparse(train.features):
            return False
        most_columns = np.clip(train.n_rows / _ROWS_PER_MIXED_COLUMN, *_MOST_MIXED_COLUMNS)
        return bool(train.features.shape[1] <= most_columns)

    def _metric(self, train: TrainingRows) -> Metric:
        weights = relevance(train.features, train.targets) ** self.relevance_power
        if sparse.issparse(train.features):  # the inverse document frequency
            uses = np.bincount(train.features.indices, minlength=len(weights))
            weights *= np.log(1 + train.n_rows / (1 + uses))
        metric = Metric(weights)
        if self.whitening_power:
            centred = metric.apply(train.features - train.features.mean(axis=0))
            mixing = matrix_power(centred.T @ centred, -self.whitening_power, _WHITENING_FLOOR)
            metric = Metric(weights, mixing)
        some = train.at_most(_MOST_REFINING_ROWS)
        for _ in range(self.n_refinements):
            metric = _refined(self._exact(metric, some))
        return metric

    def _model(self, metric: Metric, train: TrainingRows) -> KernelModel:
        """The regression of the labels and the sets on the kernel at the landmarks."""
        # 1. The landmarks, and the kernel's width.
        points = metric.apply(train.features)
        some = points[:_MOST_TUNING_ROWS]
        mean_distance = _mean_distance(euclidean_distances(some, some))
        grouped = train.at_most(_MOST_GROUPED_ROWS)
        centres = metric.apply(landmarks(grouped.features, grouped.targets, metric, mean_distance))
        width = mean_distance / self._sharpness

        # 2. The regressors, centred for the intercept, and the targets; both times √weight.
        weights = train.weights.astype(np.float64)
        regressors = _kernel(euclidean_distances(points, centres), width).astype(np.float64)
        regressor_means = weights @ regressors / weights.sum()
        regressors -= regressor_means
        regressors *= np.sqrt(weights)[:, None]
        targets = _labels_and_sets(train)
        products = (scale_rows(targets, np.sqrt(weights)).T @ regressors).T

        # 3. The normal equations.
        penalty = _kernel(euclidean_distances(centres, centres), width).astype(np.float64)
        np.fill_diagonal(penalty, 1 + _JITTER)
        factor = linalg.cho_factor(regressors.T @ regressors + self.ridge * penalty)
        duals = linalg.cho_solve(factor, products, overwrite_b=True, check_finite=False)
        intercepts = weights @ targets / weights.sum() - regressor_means @ duals
        return KernelModel(
            metric=metric,
            landmarks=centres,
            width=width,
            duals=duals.astype(np.float32, order="C"),
            means=intercepts.astype(np.float32),
        )

    def _exact(self, metric: Metric, train: TrainingRows) -> KernelModel:
        """Of the labels, with every row as a landmark. It only serves to learn the metric."""
        points = metric.apply(train.features)
        distances = euclidean_distances(points, points)
        width = _mean_distance(distances) / self._sharpness
        gram = _kernel(distances, width)
        np.fill_diagonal(gram, 1 + _JITTER + self.ridge / np.maximum(train.weights, 1e-6))
        means = np.average(train.targets, axis=0, weights=train.weights).astype(np.float32)
        factor = linalg.cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
        duals = linalg.cho_solve(factor, train.targets - means, check_finite=False)
        return KernelModel(metric, points, width, duals, means)

    @property
    def _has_cosines(self) -> bool:
        return self.normal_scores is not None and self.normal_scores.n_cosines > 0

    @property
    def _sharpness(self) -> float:
        return _COSINE_SHARPNESS if self._has_cosines else 1


def _most_rows(X: Matrix) -> int:
    if sparse.issparse(X):
        return MOST_ROWS
    return int(np.clip(_MOST_DENSE_CELLS // X.shape[1], _MOST_TUNING_ROWS, MOST_ROWS))


def _labels_and_sets(train: TrainingRows) -> sparse.csr_array:
    """A column for each label, and then a mark for each listed set."""
    listed = np.flatnonzero(train.codes != UNLISTED)
    marks = sparse.csr_array(
        (np.ones(len(listed)), (listed, train.codes[listed])), (train.n_rows, train.n_sets)
    )
    return sparse.hstack([sparse.csr_array(train.targets), marks], format="csr")


def _best_of(learners: list[Learner], error: Callable[[Learner], float]) -> Learner:
    """Go along the learners while the error falls."""
    for learner, following in pairwise(learners):
        if error(following) > (1 - _LEAST_GAIN) * error(learner):
            return learner
    return learners[-1]


def _mean_distance(distances: np.ndarray) -> float:
    return float(distances.mean()) + 1e-6


def _kernel(distances: np.ndarray, width: float) -> np.ndarray:
    """exp(-distance / width), in place."""
    distances *= -1 / width
    return np.exp(distances, out=distances)


def _refined(model: KernelModel) -> Metric:
    """Stretch the metric by a root of the mean outer product of the function's gradients."""
    duals = model.duals
    if duals.shape[1] > _N_GRADIENT_OUTPUTS:
        _, directions = np.linalg.eigh(duals.T @ duals)
        duals = duals @ directions[:, -_N_GRADIENT_OUTPUTS:]
    points = model.landmarks[:_N_GRADIENT_ROWS]
    distances = model.metric.distances(points, model.landmarks) / model.width
    # The gradient of k(x, z) in x is proportional to (z - x) times this.
    slopes = np.exp(-distances) / distances.clip(_NEAREST, np.inf)
    np.fill_diagonal(slopes, 0)
    products = np.zeros((points.shape[1], points.shape[1]), dtype=np.float32)
    for dual in duals.T:
        gradients = slopes @ (dual[:, None] * model.landmarks) - (slopes @ dual)[:, None] * points
        gradients -= gradients.mean(axis=0) / 2  # the linear models have the mean gradient too
        products += gradients.T @ gradients
    stretch = matrix_power(products, _STRETCH_POWER, _STRETCH_FLOOR)
    mixing = model.metric.mixing
    return Metric(model.metric.weights, stretch if mixing is None else mixing @ stretch)
