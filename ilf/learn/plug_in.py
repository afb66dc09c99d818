"""Fit a user's scikit-learn classifier as a part of one of ilf's."""

import warnings
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn import config_context, get_config
from sklearn.base import RegressorMixin
from sklearn.linear_model import LogisticRegression
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from ilf._utils.errors import InputError
from ilf._utils.settings import seeded_clone
from ilf.data.design import Design
from ilf.data.features import Matrix
from ilf.data.sample import Sample


def design_for(estimator: Any, sample: Sample) -> Design:
    """The default, logistic regression, gets standardised columns; others get them as they are."""
    return Design.fit(sample.features, sample.categorical, standardise=estimator is None)


def fit_clone(estimator: Any, X: Matrix, y: np.ndarray, sample: Sample, seed: int) -> Any:
    """Fit a copy, seeded where the user left the seed open, with the sample's weights."""
    if estimator is not None:
        _check_estimator(estimator)
    model = seeded_clone(_default_estimator() if estimator is None else estimator, seed)
    weights = {}
    routing = nullcontext()
    if sample.weights is not None and _requests_weights(model):
        weights = {"sample_weight": sample.weights}
    elif sample.weights is not None:
        weights = {_weight_argument(model): sample.weights}
        routing = config_context(enable_metadata_routing=False)
    with warnings.catch_warnings(), routing:
        warnings.filterwarnings("ignore", "The number of unique classes")  # label sets are many
        model.fit(X, y, **weights)
    return model


def _default_estimator() -> LogisticRegression:
    """scikit-learn 1.10 replaces C by its inverse, alpha."""
    model = LogisticRegression(max_iter=500)
    return model.set_params(**{"alpha": 4.0} if "alpha" in model.get_params() else {"C": 0.25})


def _requests_weights(model: Any) -> bool:
    """Whether metadata routing is on, and the user has said where in the model the weights go."""
    if not get_config()["enable_metadata_routing"]:
        return False
    return bool(get_routing_for_object(model).consumes("fit", ["sample_weight"]))


def _check_estimator(estimator: Any) -> None:
    if not hasattr(estimator, "fit") or isinstance(estimator, RegressorMixin):
        raise InputError(f"estimator must be a scikit-learn classifier, not {estimator!r}.")
    if isinstance(estimator, type):
        raise InputError(f"estimator must be an instance: write {estimator.__name__}().")
    if isinstance(estimator, ClassifierChain | MultiOutputClassifier):
        raise InputError(
            f"estimator must be a classifier of one target, not a {type(estimator).__name__}. "
            "Pass the classifier inside it, or for a chain, ilf.ChainClassifier."
        )


def _weight_argument(model: Any) -> str:
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return f"{name}__{_weight_argument(last)}"
    if not any(
        has_fit_parameter(model, name)
        for name in ("sample_weight", "params", "fit_params", "kwargs")
    ):
        raise InputError(f"{type(model).__name__} does not take sample weights.")
    return "sample_weight"


@dataclass(frozen=True, eq=False)
class ClassModel:
    """Class probabilities from any classifier; or the class shares, with nothing to learn."""

    estimator: Any
    shares: np.ndarray

    @classmethod
    def fit(
        cls, estimator: Any, X: Matrix, classes: np.ndarray, sample: Sample, seed: int
    ) -> "ClassModel":
        totals = np.bincount(classes, sample.weights)
        is_trivial = np.count_nonzero(totals) == 1 or X.shape[1] == 0
        fitted = None if is_trivial else fit_clone(estimator, X, classes, sample, seed)
        return cls(fitted, totals / totals.sum())

    def probabilities(self, X: Matrix) -> np.ndarray:
        """(rows, classes). A classifier without probabilities gives a softmax of its scores."""
        if self.estimator is None:
            return np.tile(self.shares, (X.shape[0], 1))
        result = np.zeros((X.shape[0], len(self.shares)))
        result[:, self.shares > 0] = self._of_seen_classes(X)
        return result

    def _of_seen_classes(self, X: Matrix) -> np.ndarray:
        X = X.astype(np.float64, copy=False)  # in single precision a row's place moves its answer
        if hasattr(self.estimator, "predict_proba"):
            found = np.asarray(self.estimator.predict_proba(X), dtype=np.float64)
            return found / found.sum(axis=1, keepdims=True)
        if not hasattr(self.estimator, "decision_function"):
            return (self.estimator.predict(X)[:, None] == np.flatnonzero(self.shares)).astype(float)
        scores = self.estimator.decision_function(X)
        return softmax(
            np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores, axis=1
        )
