"""Label models from a scikit-learn classifier that the user supplies."""

from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import clone

from ilf._errors import InputError
from ilf._numerics.logistic import base_logits
from ilf._parallel import Workers
from ilf.datasets.design import Design
from ilf.datasets.features import Matrix
from ilf.independence.base import Variables
from ilf.independence.label_models.fitting import blend_with_selection, select
from ilf.independence.label_models.inputs import Split
from ilf.independence.label_models.plan import LabelModels, Plan


def fit_supplied_models(
    estimator: Any, variables: Variables, plan: Plan, workers: Workers
) -> LabelModels:
    """One copy of the estimator per label and fold, recalibrated on its held-out rows."""
    if not hasattr(estimator, "predict_proba"):
        raise InputError(f"A label model needs predict_proba, which {estimator!r} lacks.")
    design = Design.fit(variables.features, variables.categorical, standardise=False)
    shared = estimator, design.apply(variables.features), plan
    fits = workers.map("Fitting label models", _fit_label, range(variables.n_labels), *shared)
    return LabelModels.of(*map(list, zip(*fits, strict=True)))


def _fit_label(label: int, estimator: Any, X: Matrix, plan: Plan) -> tuple[Any, ...]:
    y = plan.labels[:, label]
    parts = [_split_logits(estimator, X, y, split, plan.seed)[:, None] for split in plan.splits]
    expert = plan.gather(parts)[0]
    _, features, gains = blend_with_selection((label, expert, select(label, plan)), plan)
    return plan.blend(label, [expert]), features, gains


def _split_logits(estimator: Any, X: Matrix, y: np.ndarray, split: Split, seed: int) -> np.ndarray:
    seen = y[split.train]
    if seen.min() == seen.max():
        return np.full(len(split.predict), base_logits(seen[:, None])[0])
    model = seeded_clone(estimator, seed).fit(X[split.train], seen)
    edge = 1 / (len(seen) + 1)
    return logit(model.predict_proba(X[split.predict])[:, 1].clip(edge, 1 - edge))


def seeded_clone(estimator: Any, seed: int) -> Any:
    """A copy that is seeded wherever the user left the seed open."""
    model = clone(estimator, safe=False)
    if not hasattr(model, "get_params"):
        return model
    seeds = [k for k, v in model.get_params().items() if k.endswith("random_state") and v is None]
    return model.set_params(**dict.fromkeys(seeds, seed % 2**32))
