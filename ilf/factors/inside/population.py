"""Label models for the population that sizes count: all rows, each with its sampling weight.

With groups, the label models learn mostly from the small ones, since a large group's rows repeat
each other. Where sick patients come back more often, the models then predict too few findings for
the rows as a whole. So each is recalibrated on all rows, within the strata of the features:

    logit p' = logit p + a + b logit p + Σ_s c_s [the row is in stratum s]
"""

from dataclasses import replace
from itertools import combinations, islice

import numpy as np

from ilf._numerics.logistic import sigmoid
from ilf._numerics.newton import fit_logistic
from ilf.factors.inside.residuals import EDGE, LabelResiduals
from ilf.marginals import Marginals
from ilf.marginals.given_labels import HELD_PRECISION
from ilf.marginals.scores import PRECISION

#: Groups whose sizes vary by under this share of their mean are weighted down alike, and a refit
#: would only add noise. Tuned.
_ALIKE = 0.25
#: The features that the label models use most come first, up to this many strata in all.
_MOST_STRATA = 40
#: A model gets one stratum for so many rows of its rarer value: the usual rule against overfitting.
_ROWS_PER_STRATUM = 10


def for_all_rows(data: LabelResiduals, marginals: Marginals) -> LabelResiduals:
    """The same with recalibrated probabilities, if the rows have groups of unequal size."""
    if data.clusters is None or marginals.within is not None:
        return data
    if data.clusters.sizes.std() < _ALIKE * data.clusters.sizes.mean():
        return data
    rows = marginals.strata.rows
    indicators = _indicators(marginals)
    p = data.p.copy()
    for k, y in enumerate(data.y[:, rows]):
        weights = data.weights_of(k)[rows]
        n_rarer = min(np.count_nonzero(y * weights), np.count_nonzero((1 - y) * weights))
        logits = np.log(p[k] / (1 - p[k]))
        shared = np.stack([np.ones_like(logits), logits - logits.mean()])
        own_indicators = indicators[: n_rarer // _ROWS_PER_STRATUM]
        columns = np.vstack([shared[:, rows], own_indicators])
        precision = np.append(PRECISION, np.full(len(columns) - 1, HELD_PRECISION))
        fit = fit_logistic(columns, y, precision, logits[rows], weights=weights)
        # Rows beyond those that the models learned from have no strata, and get their mean effect.
        logits += fit.coefficients[:2] @ shared
        logits += fit.coefficients[2:] @ own_indicators.mean(axis=1)
        logits[rows] = fit.logits
        p[k] = sigmoid(logits).clip(EDGE, 1 - EDGE)
    shift = data.p - p if data.is_known is None else (data.p - p) * data.is_known
    return replace(data, p=p, residuals=data.residuals + shift)


def _indicators(marginals: Marginals) -> np.ndarray:
    """(strata, rows). Those of single features, but for each one's commonest; then of pairs."""
    levels = marginals.strata.levels
    by_use = marginals.features_by_use()
    of_features: list[np.ndarray] = []
    room = _MOST_STRATA
    for feature in by_use:
        n_strata = levels.first[feature + 1] - levels.first[feature]
        if n_strata <= room:
            of_features.append(levels.codes(feature) == np.arange(1, n_strata + 1)[:, None])
            room -= n_strata
    singles = [stratum for strata in of_features for stratum in strata]
    joint = (a & b for first, second in combinations(of_features, 2) for a in first for b in second)
    indicators = np.array([*singles, *islice(joint, room)], dtype=np.float32)
    return indicators.reshape(-1, levels.n_rows)
