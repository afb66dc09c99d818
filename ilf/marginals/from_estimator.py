"""Label models from a scikit-learn classifier that the user supplies."""

from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.utils.validation import has_fit_parameter

from ilf._numerics.logistic import base_logits
from ilf._utils.errors import InputError
from ilf._utils.parallel import Workers
from ilf._utils.settings import seeded_clone
from ilf.data.design import Design
from ilf.data.features import Matrix
from ilf.data.folds import Fold
from ilf.data.sample import Sample
from ilf.marginals.built_in import TwoModels, stack_with_stepwise, stepwise_fit
from ilf.marginals.protocol import Marginals
from ilf.marginals.training import LabelFit, Training


class FromEstimator:
    """One copy of the estimator per label and fold, recalibrated on its held-out rows.

    The stepwise model still names each label's features.
    """

    def __init__(self, estimator: Any) -> None:
        if not hasattr(estimator, "predict_proba"):
            raise InputError(f"A label model needs predict_proba, which {estimator!r} lacks.")
        self.estimator = estimator

    def held_out(self, sample: Sample, seed: int, workers: Workers) -> Marginals:
        training = Training(sample, seed)
        if training.is_trivial:
            return training.marginals(training.base_rates())
        large = training.strata.variables[training.categories.positions]
        kept = sample.select([], np.setdiff1d(sample.feature_indices, large) - sample.n_labels)
        X = Design.fit(kept.features, kept.categorical, standardise=False).apply(kept.features)
        labels = range(training.labels.shape[1])
        return training.marginals(
            workers.map("Fitting label models", self._fit, labels, X, training)
        )

    def _fit(self, label: int, X: Matrix, training: Training) -> LabelFit:
        parts = [self._logits(X, label, fold, training)[:, None] for fold in training.folds]
        logits = training.gather(parts)
        labels = np.array([label])
        models = TwoModels(labels, list(logits), [stepwise_fit(label, training)])
        (fit,) = stack_with_stepwise(models, training)
        return fit._replace(logits=training.stack(labels, [logits])[0])

    def _logits(self, X: Matrix, label: int, fold: Fold, training: Training) -> np.ndarray:
        rows, weights = training.known(label, fold.train)
        seen = training.labels[rows, label]
        if len(np.unique(seen)) < 2:
            return np.full(len(fold.predict), base_logits(seen[:, None])[0])
        model = seeded_clone(self.estimator, training.seed)
        options = {}
        # An estimator that takes no weights is still recalibrated with them.
        if weights is not None and np.ptp(weights) and has_fit_parameter(model, "sample_weight"):
            options["sample_weight"] = weights / weights.mean()
        model.fit(X[rows], seen, **options)
        edge = 1 / (len(seen) + 1)
        return logit(model.predict_proba(X[fold.predict])[:, 1].clip(edge, 1 - edge))
