"""Fit a user's scikit-learn classifier as a part of one of ilf's."""

import warnings
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from ilf._utils.errors import InputError
from ilf._utils.settings import seeded_clone
from ilf.data.design import Design
from ilf.data.features import Matrix
from ilf.data.sample import Sample

#: A bound on memory: a gigabyte.
_MOST_DENSE_CELLS = 2**27


def design_for(estimator: Any, sample: Sample) -> Design:
    """The default, logistic regression, gets standardised columns; others get them as they are.

    They are dense for an estimator that does not say it takes sparse ones, if they fit.
    """
    if estimator is None:
        return Design.fit(sample.features, sample.categorical)
    check_estimator(estimator)
    design = Design.fit(sample.features, sample.categorical, standardise=False)
    fits = sample.n_rows * len(design.source) <= _MOST_DENSE_CELLS
    needs_dense = isinstance(estimator, BaseEstimator) and not get_tags(estimator).input_tags.sparse
    return replace(design, is_sparse=False) if needs_dense and fits else design


def cells_of(design: Design) -> int:
    """About how many numbers a row of it holds."""
    return design.n_full if design.is_sparse else len(design.source)


def nested_estimators(estimator: Any) -> list[Any]:
    """An estimator and all the values of its parameters, at any depth."""
    return [estimator, *_parameters(estimator).values()]


def fit_clone(estimator: Any, X: Any, y: np.ndarray, sample: Sample, seed: int) -> Any:
    """Fit a copy, seeded where the user left the seed open, with the rows' weights and groups."""
    model = seeded_clone(_default_estimator() if estimator is None else estimator, seed)
    settings = _parameters(model)
    for_this_fit = _splits_by_group(settings, X, y, sample.groups) | _no_early_stop(settings, y)
    if for_this_fit:
        model.set_params(**for_this_fit)
    weights = {}
    routing: Any = nullcontext()
    if sample.weights is not None and _requests_weights(model):
        weights = {"sample_weight": sample.weights}
    elif sample.weights is not None:
        weights = {_weight_argument(model): sample.weights}
        routing = config_context(enable_metadata_routing=False)
    with warnings.catch_warnings(), routing:
        warnings.filterwarnings("ignore", "The number of unique classes")  # label sets are many
        try:
            model.fit(X, y, **weights)
        except TypeError as error:
            if not (sparse.issparse(X) and "dense" in str(error)):
                raise
            raise InputError(
                f"{type(model).__name__} needs dense features, and {X.shape[0]:,} rows of "
                f"{X.shape[1]:,} columns are too many for that. Use an estimator that takes sparse "
                "ones, or put a TruncatedSVD before it in a pipeline."
            ) from error
    if for_this_fit:
        model.set_params(**{name: settings[name] for name in for_this_fit})
    return model


def _parameters(estimator: Any) -> dict[str, Any]:
    return dict(estimator.get_params()) if isinstance(estimator, BaseEstimator) else {}


def _splits_by_group(settings: dict[str, Any], X: Any, y: Any, groups: Any) -> dict[str, Any]:
    """The outermost ``cv`` as a list of folds, if it splits by group. That needs no routing."""
    names = [name for name in settings if name.rpartition("__")[2] == "cv"]
    if groups is None or not names:
        return {}
    name = min(names, key=len)
    if not get_routing_for_object(settings[name]).consumes("split", ["groups"]):
        return {}
    return {name: list(settings[name].split(X, y, groups))}


def _no_early_stop(settings: dict[str, Any], y: np.ndarray) -> dict[str, Any]:
    """Boosting stops early by itself on many rows, by a split that needs each class twice."""
    if y.ndim != 1 or not (np.bincount(y) == 1).any():
        return {}
    stopping = [name for name in settings if name.rpartition("__")[2] == "early_stopping"]
    return {name: False for name in stopping if settings[name] == "auto"}


def _default_estimator() -> LogisticRegression:
    """scikit-learn 1.10 replaces C by its inverse, alpha."""
    model = LogisticRegression(max_iter=500)
    return model.set_params(**{"alpha": 4.0} if "alpha" in model.get_params() else {"C": 0.25})


def _requests_weights(model: Any) -> bool:
    """Whether metadata routing is on, and the user has said where in the model the weights go."""
    if not get_config()["enable_metadata_routing"]:
        return False
    return bool(get_routing_for_object(model).consumes("fit", ["sample_weight"]))


def check_estimator(estimator: Any) -> None:
    """Refuse what cannot be trained as a classifier of one target."""
    if not hasattr(estimator, "fit") or isinstance(estimator, RegressorMixin):
        raise InputError(f"estimator must be a scikit-learn classifier, not {estimator!r}.")
    if isinstance(estimator, type):
        raise InputError(f"estimator must be an instance: write {estimator.__name__}().")
    if isinstance(estimator, FrozenEstimator):
        raise InputError(
            "estimator is trained here, so it cannot be frozen. To build on a fitted model of all "
            "the labels, use JointCalibrator(estimator=FrozenEstimator(model))."
        )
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
        is_trivial = np.count_nonzero(totals) == 1 or X.shape[1:] == (0,)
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
        if getattr(X, "dtype", None) == np.float32:  # there a row's place moves its answer
            X = X.astype(np.float64)
        if hasattr(self.estimator, "predict_proba"):
            found = np.asarray(self.estimator.predict_proba(X), dtype=np.float64)
            return found / found.sum(axis=1, keepdims=True)
        if not hasattr(self.estimator, "decision_function"):
            return (self.estimator.predict(X)[:, None] == np.flatnonzero(self.shares)).astype(float)
        scores = self.estimator.decision_function(X)
        return softmax(
            np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores, axis=1
        )
