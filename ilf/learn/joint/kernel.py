"""Kernel ridge regression of labels and of sets, with a Laplace kernel in a learned metric.

    f(x) = mean + k(x, X) (K + ridge / weights)⁻¹ (Y - mean),   k(x, z) = exp(-d(x, z) / width)

Dense columns are first replaced by their normal scores. The metric is refined by the average outer
product of f's gradients, as in a recursive feature machine, but by a root of it.

References
----------
Radhakrishnan, Beaglehole, Pandit and Belkin (2024), "Mechanism for feature learning in neural
networks and backpropagation-free machine learning models", Science 383.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Self, TypeVar

import numpy as np
from scipy import linalg, sparse

from ilf.data.features import Matrix
from ilf.learn.joint.base_learners import Scores, TrainingRows
from ilf.learn.joint.metric import Metric, matrix_power, mean_metric, relevance
from ilf.learn.joint.normal_scores import NormalScores

Learner = TypeVar("Learner")

# Bounds on time.
MOST_ROWS = 4000
_MOST_TUNING_ROWS = 500
_MOST_REFINING_ROWS = 800
_N_GRADIENT_ROWS = 400
_N_GRADIENT_OUTPUTS = 8

# Tuned on the ten benchmark sets.
#: Each setting goes along its grid while the validation error falls by this share.
_LEAST_GAIN = 0.002
_RELEVANCE_POWERS = (0.0, 0.25, 0.5)
_RIDGES = (0.05, 0.5, 4.0)
_WHITENING_POWERS = (0.0, 0.25, 0.5)
_N_REFINEMENTS = (0, 1, 3)
#: Columns are mixed only if there are so many rows for each, within these numbers of columns.
_ROWS_PER_MIXED_COLUMN = 3
_MOST_MIXED_COLUMNS = (128, 640)
#: What is added to the relative eigenvalues of the covariance, and of the gradients' products.
_WHITENING_FLOOR = 0.5
_STRETCH_FLOOR = 0.01
_STRETCH_POWER = 0.25
#: A gradient is taken as if no row were nearer than this share of the width.
_NEAREST = 0.05
#: The width is the mean distance, divided by this for absolute differences.
_BY_AXIS_SHARPNESS = 2.5
#: The least ridge of a row is that of this weight.
_HEAVIEST = 5


@dataclass(frozen=True, eq=False)
class KernelModel:
    """``duals`` and ``means`` have a column per label, and then one per set."""

    metric: Metric
    landmarks: Matrix
    width: float
    duals: np.ndarray
    means: np.ndarray
    normal_scores: NormalScores | None = None

    def predict(self, X: Matrix) -> np.ndarray:
        if self.normal_scores is not None:
            X = self.normal_scores.apply(X)
        distances = self.metric.distances(self.metric.apply(X), self.landmarks)
        distances *= -1 / self.width
        return np.exp(distances, out=distances) @ self.duals + self.means

    def scores(self, X: Matrix, members: sparse.csr_array) -> Scores:
        """4p - 2 is the tangent of the log-odds at 1/2. Saved weights rely on these constants."""
        labels, sets = np.hsplit(self.predict(X), [members.shape[1]])
        log_sets = np.log(sets.T.clip(0, np.inf) + 0.02)
        return Scores(labels=[4 * labels - 2], sets=[4 * sets.T, log_sets])


@dataclass(frozen=True)
class KernelLearner:
    """The settings of a kernel model.

    Attributes
    ----------
    normal_scores : the map of dense columns.
    by_axis : distance is the sum of absolute differences.
    relevance_power : columns are weighted by this power of their relevance.
    whitening_power : they are then decorrelated by this power of their covariance.
    n_refinements : so often the metric is then stretched where the fitted function changes most.
    """

    normal_scores: NormalScores | None = None
    by_axis: bool = False
    relevance_power: float = 0.0
    whitening_power: float = 0.0
    n_refinements: int = 0
    ridge: float = _RIDGES[0]

    def tune(self, train: TrainingRows, validation: TrainingRows) -> tuple[Self, KernelModel]:
        some = self._mapped(train.at_most(_MOST_TUNING_ROWS))
        validation = self._mapped(validation.at_most(_MOST_TUNING_ROWS))

        @cache
        def error(learner: Self) -> float:
            model = learner._solve(learner._metric(some), some, some.targets)
            residuals = model.predict(validation.features) - validation.targets
            return float(validation.weights @ (residuals**2).sum(axis=1))

        best = _best_of([replace(self, relevance_power=p) for p in _RELEVANCE_POWERS], error)
        best = _best_of([replace(best, ridge=ridge) for ridge in _RIDGES], error)
        if self._can_mix(train):
            best = _best_of([replace(best, whitening_power=p) for p in _WHITENING_POWERS], error)
            best = _best_of([replace(best, n_refinements=n) for n in _N_REFINEMENTS], error)
        return best, best.fit(train)

    def fit(self, train: TrainingRows) -> KernelModel:
        train = self._mapped(train.at_most(MOST_ROWS))
        return self._model(self._metric(train), train)

    def refit(self, rows: TrainingRows, fold_models: list[KernelModel]) -> KernelModel:
        if not self.n_refinements:
            return self.fit(rows)
        metric = mean_metric([model.metric for model in fold_models])
        return self._model(metric, self._mapped(rows.at_most(MOST_ROWS)))

    def _mapped(self, rows: TrainingRows) -> TrainingRows:
        if self.normal_scores is None:
            return rows
        return replace(rows, features=self.normal_scores.apply(rows.features))

    def _can_mix(self, train: TrainingRows) -> bool:
        if self.by_axis or sparse.issparse(train.features):
            return False
        most_columns = np.clip(train.n_rows / _ROWS_PER_MIXED_COLUMN, *_MOST_MIXED_COLUMNS)
        return bool(train.features.shape[1] <= most_columns)

    def _metric(self, train: TrainingRows) -> Metric:
        weights = relevance(train.features, train.targets) ** self.relevance_power
        if sparse.issparse(train.features) and self.relevance_power < _RELEVANCE_POWERS[-1]:
            # The inverse document frequency, which full relevance makes needless.
            uses = np.bincount(train.features.indices, minlength=len(weights))
            weights *= np.log(1 + train.n_rows / (1 + uses))
        metric = Metric(weights, by_axis=self.by_axis)
        if self.whitening_power:
            centred = metric.apply(train.features - train.features.mean(axis=0))
            mixing = matrix_power(centred.T @ centred, -self.whitening_power, _WHITENING_FLOOR)
            metric = Metric(weights, mixing)
        some = train.at_most(_MOST_REFINING_ROWS)
        for _ in range(self.n_refinements):
            metric = _refined(self._solve(metric, some, some.targets))
        return metric

    def _model(self, metric: Metric, train: TrainingRows) -> KernelModel:
        """Of the labels and the sets, ready for rows that are not yet normal scores."""
        is_set = train.codes[:, None] == np.arange(train.n_sets)
        model = self._solve(metric, train, np.hstack([train.targets, is_set], dtype=np.float32))
        return replace(model, normal_scores=self.normal_scores)

    def _solve(self, metric: Metric, train: TrainingRows, targets: np.ndarray) -> KernelModel:
        points = metric.apply(train.features)
        gram, width = _upper_gram(metric, points)
        gram[np.diag_indices(len(gram))] += self.ridge / train.weights.clip(1e-6, _HEAVIEST)
        means = np.average(targets, axis=0, weights=train.weights).astype(np.float32)
        factor = linalg.cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
        duals = linalg.cho_solve(factor, targets - means, check_finite=False)
        return KernelModel(metric, points, width, np.ascontiguousarray(duals), means)


def _best_of(learners: list[Learner], error: Callable[[Learner], float]) -> Learner:
    """Go along the learners while the error falls."""
    for learner, following in pairwise(learners):
        if error(following) > (1 - _LEAST_GAIN) * error(learner):
            return learner
    return learners[-1]


def _upper_gram(metric: Metric, points: Matrix) -> tuple[np.ndarray, float]:
    """The kernel matrix from its diagonal on, which is all that Cholesky reads; and the width."""
    n_rows = points.shape[0]
    gram = np.zeros((n_rows, n_rows), dtype=points.dtype)
    step = max(128, n_rows // 8)
    strips = {first: gram[first : first + step, first:] for first in range(0, n_rows, step)}
    total = 0.0
    for first, strip in strips.items():
        strip[:] = metric.distances(points[first : first + step], points[first:])
        np.fill_diagonal(strip, 0)
        total += float(2 * strip.sum() - strip[:, :step].sum())
    width = total / n_rows**2 / (_BY_AXIS_SHARPNESS if metric.by_axis else 1) + 1e-6
    for strip in strips.values():
        np.exp(strip * (-1 / width), out=strip)
    return gram, width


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
