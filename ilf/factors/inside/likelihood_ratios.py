"""The likelihood ratio of each term of a `GivenLabels` model, mostly without a refit.

Wald's statistic would need no more work, but it collapses for rare labels and for exact rules
(Hauck and Donner, 1977). So for each term:

1. Its coefficient is set to 0, and the others move as their covariance predicts. The loss at that
   point bounds the likelihood ratio from above.
2. The gradient there says how much one Newton step would take off the bound.
3. Only where that is much is the smaller model really fitted. A large model is spared even that if
   Wald's statistic, which errs low here, already settles the matter: it then counts.
"""

from typing import NamedTuple

import numpy as np

from ilf._numerics.logistic import fit_newton, log_losses, sigmoid
from ilf.marginals.given_labels import GivenLabels

#: The model is refitted if the Newton step would take off more than this share of the bound.
#: What the step itself misses is then about the square of that, 1%.
_MOST_SLACK = 0.1
#: A Wald statistic of this size has p < 1e-8. A model is large from this many cells on.
_SETTLED = 33.0
_LARGE_MODEL = 300_000


class Dropped(NamedTuple):
    """For each of some terms: the model without it, in the model's own rows.

    Attributes
    ----------
    deviance : twice the log-likelihood lost.
    residuals, variances : (terms, rows), y - P(y) and P(y) (1 - P(y)) in the smaller model.
    partialled : (terms, rows), the part of the term's column that the others do not predict.
    """

    deviance: np.ndarray
    residuals: np.ndarray
    variances: np.ndarray
    partialled: np.ndarray


def drop_each(model: GivenLabels, n_terms: int, least_deviance: float) -> Dropped:
    """Drop each of the first terms in turn. A deviance under ``least_deviance`` may be rough."""
    columns = model.columns()
    positions = model.positions[:n_terms]
    estimates = model.log_odds_ratios[:n_terms, None]
    variances = model.variances[:n_terms]
    least_loss = _penalised_loss(model, model.logits, model.coefficients)

    # 1. The bound.
    directions = model.covariance[positions] / variances[:, None]
    partialled = directions.astype(np.float32) @ columns
    coefficients = model.coefficients - estimates * directions
    logits = model.logits - estimates.astype(np.float32) * partialled
    bound = 2 * (_penalised_loss(model, logits, coefficients) - least_loss)

    # 2. The gain of a Newton step in the other coefficients, by the full model's information.
    p = sigmoid(logits)
    gradients = ((p - model.y) * model.weights) @ columns.T + model.precision * coefficients
    in_all = ((gradients @ model.covariance) * gradients).sum(axis=1)
    in_own = (gradients * directions).sum(axis=1) ** 2 * variances
    slack = in_all - in_own
    deviance = bound - slack

    # 3. The refits.
    is_rough = (slack > _MOST_SLACK * bound) & (bound > least_deviance)
    wald = estimates[:, 0] ** 2 / variances
    is_spared = is_rough & (wald > _SETTLED) & (columns.size > _LARGE_MODEL)
    deviance[is_spared] = np.minimum(wald, bound)[is_spared]
    for k in np.flatnonzero(is_rough & ~is_spared):
        kept = np.arange(len(columns)) != positions[k]
        coefficients[k, kept], refitted, _ = fit_newton(
            columns[kept],
            model.y,
            model.precision[kept],
            model.offset,
            coefficients[k, kept],
            model.weights,
        )
        deviance[k] = 2 * (_penalised_loss(model, refitted, coefficients[k]) - least_loss)
        p[k] = sigmoid(refitted)
    return Dropped(
        deviance=deviance.clip(0),
        residuals=model.y - p,
        variances=p * (1 - p),
        partialled=partialled,
    )


def _penalised_loss(model: GivenLabels, logits: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    loss = (log_losses(logits, model.y) * model.weights).sum(axis=-1, dtype=np.float64)
    return np.asarray(loss + coefficients**2 @ model.precision / 2)
