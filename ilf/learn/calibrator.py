"""Turn any model's probabilities for single labels into a distribution over label sets."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ilf._utils.errors import InputError
from ilf._utils.parallel import Workers
from ilf.data.folds import shuffled_rows
from ilf.data.frames import as_pandas, check_same_order
from ilf.data.names import align_columns
from ilf.data.probabilities import doubt_if_trained_on, read_probabilities
from ilf.data.sample import Sample
from ilf.learn.base import LossClassifier
from ilf.learn.joint.calibration import calibrated, fit_calibration
from ilf.learn.joint.classifier import MOST_ROWS
from ilf.learn.joint.filling import fill_from, observed_rows
from ilf.learn.joint.given import GivenLearner, given_scores
from ilf.learn.joint.model import StackedModel
from ilf.learn.joint.training import fit_stacked
from ilf.learn.targets import Target


class JointCalibrator(LossClassifier):
    """A calibrated distribution over label sets, from your own model's per-label probabilities.

    Wherever another classifier takes X, this takes P: the probability that each binary label is
    on, (rows, labels). Fit it on rows that your model was not trained on. It is the last layer of
    `JointClassifier` with your model as the base model: a softmax over the seen sets, mixed with a
    chain that gives every set a probability. It keeps no rows, so its file is small.

    Parameters
    ----------
    loss : str, default "subset_zero_one"
        What `predict` minimises: see `FactoredDistribution.decode`.
    beta : float, default 1
        Turns F1 into F-beta.
    random_state : int, optional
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
        self, *, loss: str = "subset_zero_one", beta: float = 1.0, random_state: Any = None
    ) -> None:
        self.loss = loss
        self.beta = beta
        self.random_state = random_state

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of P's columns, if it had any."""
        if self.columns_ is None:
            raise AttributeError("The probabilities had no names.")
        return np.array(self.columns_, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = False
        tags.input_tags.positive_only = True
        tags.classifier_tags.multi_class = False
        return tags

    def _read_sample(self, X: Any, target: Target, weights: Any, groups: Any, Y: Any) -> Sample:
        X = as_pandas(X)
        schema = target.schema
        P = read_probabilities(X, schema, len(target.codes))
        check_same_order(P=X, Y=Y)
        doubt_if_trained_on(P, target.codes, target.observed)
        self.n_features_in_ = P.shape[1]
        self.columns_ = None
        if isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X):
            self.columns_ = schema.names if schema.named else tuple(X)
        sample = target.sample(None, weights, groups)
        names = (*schema.names, *range(P.shape[1]))
        return replace(sample, features=P, categorical=np.zeros(P.shape[1], bool), names=names)

    def _encode(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = as_pandas(X)
        if self.columns_ is not None and isinstance(X, pd.DataFrame):
            X = align_columns(X, self.columns_, "probability")
        P = read_probabilities(X, self.label_schema_)
        if len(P) == 0:
            raise InputError("The probabilities have 0 rows, so there is nothing to predict.")
        return P

    def _learn(self, sample: Sample, seed: int, workers: Workers) -> StackedModel:
        self._check_loss(sample)
        sample = observed_rows(sample)
        sample = sample.take(shuffled_rows(sample, seed, MOST_ROWS))
        on = sample.features
        if sample.observed is not None:  # gaps must be drawn from calibrated marginals
            scores = np.stack(given_scores(sample.features))
            unweighted = replace(sample, weights=np.ones(sample.n_rows, np.float32))
            on = calibrated(scores, fit_calibration(scores, unweighted), sample.n_values)
        return fit_stacked(fill_from(sample, on, seed), None, lambda *_: [GivenLearner()], workers)
