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

from ilf._numerics.newton import fit_logistic
from ilf.marginals.given_labels import GivenLabels

#: The model is refitted if the Newton step would take off more than this share of the bound.
#: What the step itself misses is then about the square of that, 1%.
_MOST_SLACK = 0.1
#: A Wald statistic of this size has p < 1e-8. A model is large from this many cells on.
_SETTLED = 33.0
_LARGE_MODEL = 300_000
#: Up to this coefficient, Wald's statistic is within a fifth of the likelihood ratio. It counts
#: if it is also under this share of the deviance that lets a term in.
_SMALL_COEFFICIENT = 0.5
_WEAK_SHARE = 0.5
#: Keeps odds finite in single precision.
_MOST_LOGIT = 80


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


def may_matter(model: GivenLabels, n_terms: int, least_deviance: float) -> np.ndarray:
    """Those of the first terms for which Wald's statistic will not do.

    It will for a small coefficient, where it is near the likelihood ratio, if it is so far under
    ``least_deviance`` that the difference decides nothing.
    """
    estimates = model.log_odds_ratios[:n_terms]
    is_weak = estimates**2 < _WEAK_SHARE * least_deviance * model.variances[:n_terms]
    return np.flatnonzero(~is_weak | (np.abs(estimates) > _SMALL_COEFFICIENT))


def drop_each(model: GivenLabels, terms: np.ndarray, least_deviance: float) -> Dropped:
    """Drop each of some terms, by position. A deviance under ``least_deviance`` may be rough."""
    columns = model.columns
    positions = model.positions[terms]
    estimates = model.log_odds_ratios[terms, None]
    variances = model.variances[terms]
    least_loss, _ = _evaluate(model, model.logits, model.coefficients)

    # 1. The bound.
    directions = model.covariance[positions] / variances[:, None]
    partialled = directions.astype(np.float32) @ columns
    coefficients = model.coefficients - estimates * directions
    logits = model.logits - estimates.astype(np.float32) * partialled
    loss, p = _evaluate(model, logits, coefficients)
    bound = 2 * (loss - least_loss)

    # 2. The gain of a Newton step in the other coefficients, by the full model's information.
    residuals = model.y - p
    gradients = model.precision * coefficients - (residuals * model.weights) @ columns.T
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
        fit = fit_logistic(
            columns[kept],
            model.y,
            model.precision[kept],
            model.offset,
            coefficients[k, kept],
            model.weights,
        )
        coefficients[k, kept] = fit.coefficients
        refitted_loss, p[k] = _evaluate(model, fit.logits, coefficients[k])
        deviance[k] = 2 * (refitted_loss - least_loss)
        residuals[k] = model.y - p[k]
    return Dropped(
        deviance=deviance.clip(0),
        residuals=residuals,
        variances=p * (1 - p),
        partialled=partialled,
    )


def _evaluate(
    model: GivenLabels, logits: np.ndarray, coefficients: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The penalised loss, and each row's P(y = 1)."""
    logits = logits.clip(-_MOST_LOGIT, _MOST_LOGIT)
    odds = np.exp(logits)
    totals = 1 + odds
    odds /= totals
    losses = np.log(totals, out=totals)
    logits *= model.y
    losses -= logits
    loss = np.einsum("...r,r->...", losses, model.weights, dtype=np.float64)
    return np.asarray(loss + coefficients**2 @ model.precision / 2), odds
