"""What every classifier of label sets shares: reading input, and predicting from tables."""

from collections.abc import Callable
from typing import Any, Protocol, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ilf._errors import InputError
from ilf._parallel import Workers, one_thread, progress_bar
from ilf._settings import seed_from
from ilf.data.chunks import row_parts
from ilf.data.features import Matrix, as_table, check_same_rows
from ilf.data.labels import read_labels_as
from ilf.data.sample import Sample
from ilf.decision import FactoredDistribution, FactorTable
from ilf.learn.targets import read_target

_EDGE = 1e-12


class Model(Protocol):
    """What learning leaves: plain data that turns encoded features into tables."""

    @property
    def cells_per_row(self) -> int:
        """About how many numbers `tables` holds for each row."""

    def tables(self, features: Matrix) -> list[FactorTable]:
        """One table per factor."""


class LabelSetClassifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier of label sets. A subclass implements ``_learn``.

    X may be an array, a sparse matrix or a frame with categories and gaps. Y has one column per
    label; a one-dimensional target with two values is taken as an ordinary binary problem.
    """

    def _learn(self, sample: Sample, seed: int, workers: Workers) -> Model:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, Y: Any = None) -> Self:
        """Learn from features X and labels, which may be passed as ``y`` or ``Y``.

        Parameters
        ----------
        X : DataFrame, ndarray or sparse matrix
        y, Y : array-like of shape (rows, labels) or (rows,)
        sample_weight : array-like of shape (rows,), optional
            Weighs the learners' losses. The tests for the factors count each row once.

        Returns
        -------
        self
        """
        self.__dict__.pop("model_", None)  # a failed fit must not leave the old model, renamed
        labels, self.label_schema_, self.is_flat_ = read_target(Y if y is None else y)
        sample = Sample.from_codes(as_table(X), labels, self.label_schema_, sample_weight)
        if (shape := sample.features.shape)[1] == 0:
            raise InputError(
                f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
            )
        if sample.weights is not None and not sample.weights.all():
            sample = sample.take(np.flatnonzero(sample.weights))
        assert sample.feature_schema is not None
        self.feature_schema_, self.n_features_in_ = sample.feature_schema, shape[1]
        self.label_names_ = self.label_schema_.names
        self.classes_ = np.tile([0, 1], (labels.shape[1], 1))
        if self.is_flat_:
            self.classes_ = np.array(self.label_schema_.spellings[0])
        workers = Workers(getattr(self, "n_jobs", None), getattr(self, "progress", False))
        seed = seed_from(getattr(self, "random_state", None))
        with one_thread():
            self.model_ = self._learn(sample, seed, workers)
        return self

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The features' names, if X had any."""
        if not self.feature_schema_.named:
            raise AttributeError("The features had no names.")
        return np.array(self.feature_schema_.names, dtype=object)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable label set of each row, (rows, labels), spelled as in training.

        Parameters
        ----------
        X : DataFrame, ndarray or sparse matrix

        Returns
        -------
        ndarray of shape (rows, labels)
        """
        return self._spell(self._by_chunks(X, FactoredDistribution.decode))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability that each label is on, (rows, labels).

        Parameters
        ----------
        X : DataFrame, ndarray or sparse matrix

        Returns
        -------
        ndarray of shape (rows, labels)
        """
        on = self._by_chunks(X, FactoredDistribution.marginals).clip(_EDGE, 1 - _EDGE)
        return np.hstack([1 - on, on]) if self.is_flat_ else on

    def predict_distribution(self, X: Any) -> FactoredDistribution:
        """Each row's distribution over label sets. It holds rows x sets, so pass rows in chunks.

        Parameters
        ----------
        X : DataFrame, ndarray or sparse matrix

        Returns
        -------
        FactoredDistribution
        """
        features = self._encode(X)
        with one_thread():
            tables, values = self.model_.tables(features), self.label_schema_.spellings
            return FactoredDistribution(tables, self.label_names_, values=values)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Subset accuracy: the share of rows whose whole label set is right.

        Parameters
        ----------
        X : DataFrame, ndarray or sparse matrix
        y : array-like of shape (rows, labels)
        sample_weight : array-like of shape (rows,), optional

        Returns
        -------
        float
        """
        if self.is_flat_:
            return float(accuracy_score(y, self._predict_sets(X), sample_weight=sample_weight))
        predicted = read_labels_as(self._predict_sets(X), self.label_names_)
        truth = read_labels_as(y, self.label_names_)
        check_same_rows(predicted, truth)
        return float(np.average((predicted == truth).all(axis=1), weights=sample_weight))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        tags.classifier_tags.multi_class = False
        return tags

    def _predict_sets(self, X: Any) -> np.ndarray:
        return self.predict(X)

    def _spell(self, values: np.ndarray) -> np.ndarray:
        spelled = self.label_schema_.spell(values)
        return spelled.ravel() if self.is_flat_ else spelled

    def _encode(self, X: Any) -> Matrix:
        check_is_fitted(self)
        features = self.feature_schema_.encode(X, type(self).__name__)
        if features.shape[0] == 0:
            raise InputError("X has 0 rows, so there is nothing to predict.")
        return features

    def _by_chunks(
        self, X: Any, compute: Callable[[FactoredDistribution], np.ndarray], progress: bool = False
    ) -> np.ndarray:
        features, results = self._encode(X), []
        with one_thread(), progress_bar("Predicting", features.shape[0], progress) as advance:
            for part in row_parts(features, self.model_.cells_per_row // 2):
                results.append(compute(FactoredDistribution(self.model_.tables(part))))
                advance(part.shape[0])
        return np.concatenate(results)
