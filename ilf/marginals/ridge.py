"""Ridge logistic regression on every feature: the model for many weak effects.

It minimises Σ log-loss + λ ‖β‖² / 2 on the standardised model matrix.
"""

from functools import partial
from itertools import repeat

import numpy as np

from ilf._numerics.descent import weaken_penalty
from ilf._numerics.logistic import fit_ridge, linear_scores, summed_loss
from ilf._numerics.products import mean_squares
from ilf.data.folds import Fold
from ilf.marginals.training import Training

#: Tuned on the ten benchmark sets: further steps hardly lower the held-out loss.
_MOST_STEPS = 12
#: The penalty is divided by this, at most so often, while held-out log-loss falls by so much.
#: Tuned likewise.
_PENALTY_STEP = 5
_MOST_PENALTY_STEPS = 5
_LEAST_GAIN = 0.5


def ridge_logits(labels: np.ndarray, training: Training) -> np.ndarray:
    """Some labels' paired logits, under a common λ that is chosen on the first fold."""
    first, *others = training.folds
    penalty, on_first = _choose_penalty(labels, first, training)
    fits = [on_first, *(_fit(labels, penalty, fold, training) for fold in others)]
    return training.gather(list(map(_predict, fits, training.folds, repeat(training))))


def _choose_penalty(labels: np.ndarray, fold: Fold, training: Training) -> tuple[float, np.ndarray]:
    """λ and its coefficients. The search goes down from a prior variance of 1 for a logit."""
    X = training.X[fold.train]
    Y = training.labels[:, labels][fold.train]
    held_out = training.X[fold.validation]
    truth = training.labels[:, labels][fold.validation]
    weights = training.weights(fold.train, labels)
    validation_weights = training.weights(fold.validation, labels)

    def loss(coefficients: np.ndarray) -> float:
        return summed_loss(linear_scores(held_out, coefficients), truth, validation_weights)

    strongest = max(float(mean_squares(X).sum()), 1.0)
    fit = partial(fit_ridge, X, Y, weights=weights, most_steps=_MOST_STEPS)
    return weaken_penalty(
        fit, strongest, loss, _PENALTY_STEP, _MOST_PENALTY_STEPS, (_LEAST_GAIN, 0)
    )


def _fit(labels: np.ndarray, penalty: float, fold: Fold, training: Training) -> np.ndarray:
    Y = training.labels[:, labels][fold.train]
    weights = training.weights(fold.train, labels)
    return fit_ridge(training.X[fold.train], Y, penalty, None, weights, _MOST_STEPS)


def _predict(coefficients: np.ndarray, fold: Fold, training: Training) -> np.ndarray:
    chunks = np.array_split(fold.predict, 1 + len(fold.predict) // 50_000)
    return np.concatenate([linear_scores(training.X[rows], coefficients) for rows in chunks])
