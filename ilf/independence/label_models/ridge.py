"""Ridge logistic regression on every feature: the model for many weak effects."""

import numpy as np

from ilf._numerics.logistic import fit_ridge, linear_scores, log_losses
from ilf._numerics.products import mean_squares
from ilf.independence.label_models.inputs import Inputs, Split
from ilf.independence.label_models.plan import Plan

_STEP = 5
_MOST_TRIES = 6


def choose_penalty(members: np.ndarray, plan: Plan, split: Split) -> tuple[float, np.ndarray]:
    """Weaken some labels' common penalty while held-out loss falls. Also give the best logits."""
    inputs, labels = plan.inputs, plan.labels
    X, Y = inputs.X[split.train], labels[np.ix_(split.train, members)]
    held_out, truth = inputs.X[split.check], labels[np.ix_(split.check, members)]
    penalty = _STEP * max(float(mean_squares(X).sum()), 1.0)
    best, least = None, np.inf
    for _ in range(_MOST_TRIES):
        trial = fit_ridge(X, Y, penalty / _STEP, best)
        loss = log_losses(linear_scores(held_out, trial), truth).sum(dtype=np.float64)
        if loss > least - 0.5:
            break
        best, least, penalty = trial, loss, penalty / _STEP
    assert best is not None
    return penalty, _predict(inputs, split, best)


def ridge_logits(task: tuple[np.ndarray, float, Split], plan: Plan) -> np.ndarray:
    """Some labels' logits on the rows that a split predicts."""
    (members, penalty, split), inputs, labels = task, plan.inputs, plan.labels
    coefficients = fit_ridge(inputs.X[split.train], labels[np.ix_(split.train, members)], penalty)
    return _predict(inputs, split, coefficients)


def _predict(inputs: Inputs, split: Split, coefficients: np.ndarray) -> np.ndarray:
    chunks = np.array_split(split.predict, 1 + len(split.predict) // 50_000)
    return np.concatenate([linear_scores(inputs.X[rows], coefficients) for rows in chunks])
