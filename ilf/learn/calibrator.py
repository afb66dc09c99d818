"""Turn any model's probabilities for single labels into a distribution over label sets."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ilf._utils.errors import InputError
from ilf._utils.parallel import Workers
from ilf._utils.settings import seed_from
from ilf.data.duplicates import grouped_by_duplicates
from ilf.data.frames import as_pandas, check_same_order
from ilf.data.labels import check_binary
from ilf.data.names import align_columns
from ilf.data.probabilities import doubt_if_trained_on, read_probabilities
from ilf.data.sample import Sample
from ilf.data.tables import as_table
from ilf.decision.losses import check_loss
from ilf.learn.base import LossClassifier
from ilf.learn.joint.calibration import calibrated, fit_calibration
from ilf.learn.joint.filling import fill_from
from ilf.learn.joint.given import GivenLearner, given_scores
from ilf.learn.joint.model import StackedModel
from ilf.learn.joint.training import fit_stacked, training_rows
from ilf.learn.label_classifiers import cross_fit_labels, prepares_its_input
from ilf.learn.plug_in import check_estimator
from ilf.learn.rows import with_mean_weight_1
from ilf.learn.targets import Target


class JointCalibrator(LossClassifier):
    """A calibrated distribution over label sets, from your own model's per-label probabilities.

    With an ``estimator`` it takes X, and cross-fits that for you. Without one it takes P wherever
    another classifier takes X: the probability that each binary label is on, (rows, labels), on
    rows that your model was not trained on. It is the last layer of `JointClassifier` with your
    model as the base model: a softmax over the seen sets, mixed with a chain over all sets.

    Parameters
    ----------
    estimator : scikit-learn classifier, optional
        One copy for each label is cross-fitted in five folds, on the rows that have that label,
        and then refitted on them all. It gets numbers, as in `PowersetClassifier`; but a pipeline
        gets X untouched. A ``FrozenEstimator`` is a fitted model of all labels, used as it is.
    loss : str, default "subset_zero_one"
        What `predict` minimises: see `FactoredDistribution.decode`.
    beta : float, default 1
        Turns F1 into F-beta.
    n_jobs, random_state : int, optional
        As in scikit-learn, except that None is a fixed seed.

    Attributes
    ----------
    label_names_ : tuple
        The labels, in the order of the predictions' columns. A frame P is matched to them by name.

    Examples
    --------
    Each row has exactly one label, though the model is never sure enough to say so.

    >>> P = [[0.4, 0.1], [0.2, 0.3], [0.3, 0.2], [0.1, 0.4], [0.3, 0.2]]
    >>> Y = [[1, 0], [0, 1], [1, 0], [0, 1], [0, 1]]
    >>> JointCalibrator().fit(P * 20, Y * 20).predict([[0.4, 0.1]]).tolist()
    [[1, 0]]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        loss: str = "subset_zero_one",
        beta: float = 1.0,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.loss = loss
        self.beta = beta
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the columns of P, or of X, if it had any."""
        if self.columns_ is None:
            raise AttributeError("The columns had no names.")
        return np.array(self.columns_, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        if self.estimator is None:
            tags.input_tags.allow_nan = tags.input_tags.string = False
            tags.input_tags.positive_only = True
        return tags

    def _read_sample(self, X: Any, target: Target, weights: Any, groups: Any, Y: Any) -> Sample:
        """A sample whose features are the held-out probabilities."""
        X = as_pandas(X)
        schema = target.schema
        check_same_order(X=X, Y=Y)
        for name in "feature_schema_", "label_classifiers_":
            self.__dict__.pop(name, None)
        self.columns_: tuple[Any, ...] | None = None
        if isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X):
            self.columns_ = schema.names if schema.named and self.estimator is None else tuple(X)
        if self.estimator is None or isinstance(self.estimator, FrozenEstimator):
            P = X if self.estimator is None else self.estimator.predict_proba(X)
            P = read_probabilities(P, schema, len(target.codes))
            doubt_if_trained_on(P, target.codes, target.observed)
            if self.estimator is None:
                self.n_features_in_ = P.shape[1]
            sample = target.sample(None, weights, groups)
        else:
            sample, P = self._cross_fit(X, target, weights, groups, Y)
        names = (*schema.names, *range(P.shape[1]))
        return replace(sample, features=P, categorical=np.zeros(P.shape[1], bool), names=names)

    def _cross_fit(
        self, X: Any, target: Target, weights: Any, groups: Any, Y: Any
    ) -> tuple[Sample, np.ndarray]:
        # scikit-learn's checks look for this first sentence.
        only = "Only binary classification is supported. JointCalibrator"
        check_binary(target.schema.n_values, target.schema.names, only, "ILFClassifier takes them.")
        check_loss(self.loss, self.beta)
        check_estimator(self.estimator)
        sample = super()._read_sample(X, target, weights, groups, Y)
        sample = grouped_by_duplicates(with_mean_weight_1(sample))
        if prepares_its_input(self.estimator):
            del self.feature_schema_
            X = _for_pipeline(X)
        self.label_classifiers_, P = cross_fit_labels(
            self.estimator, X, sample, seed_from(self.random_state), Workers(self.n_jobs)
        )
        return sample, P

    def _encode(self, X: Any) -> np.ndarray:
        """The probabilities of the labels."""
        check_is_fitted(self)
        if hasattr(self, "label_classifiers_"):
            is_read = hasattr(self, "feature_schema_")
            return self.label_classifiers_.probabilities(
                super()._encode(X) if is_read else _for_pipeline(X)
            )
        X = as_pandas(X)
        if self.estimator is not None:
            X = self.estimator.predict_proba(X)
        elif self.columns_ is not None and isinstance(X, pd.DataFrame):
            X = align_columns(X, self.columns_, "probability")
        P = read_probabilities(X, self.label_schema_)
        if len(P) == 0:
            raise InputError("The probabilities have 0 rows, so there is nothing to predict.")
        return P

    def _learn(self, sample: Sample, seed: int, workers: Workers) -> StackedModel:
        self._check_loss(sample)
        sample = training_rows(sample, seed)
        marginals = sample.features
        if sample.observed is not None:  # gaps must be drawn from calibrated marginals
            scores = np.stack(given_scores(sample.features))
            weights = np.ones(sample.n_rows) if sample.weights is None else sample.weights
            calibration = fit_calibration(
                scores, replace(sample, weights=weights.astype(np.float32))
            )
            marginals = calibrated(scores, calibration, sample.n_values)
        filled = fill_from(sample, marginals, seed)
        return fit_stacked(filled, None, lambda *_: [GivenLearner()], workers)


def _for_pipeline(X: Any) -> Any:
    """X with rows that can be taken. Texts stay one column, as scikit-learn's vectorisers ask."""
    X = as_pandas(X)
    if isinstance(X, str):
        X = [X]
    is_texts = isinstance(X, list | tuple | np.ndarray) and infer_dtype(X) == "string"
    if isinstance(X, pd.Series) or (is_texts and np.ndim(X[0]) == 0):
        return pd.Series(X)
    return as_table(X)
