"""A label's residuals once some other labels are known too."""

import numpy as np

from ilf._numerics.logistic import fit_newton
from ilf.independence.residual.covariance import Residuals, probabilities

MOST_ADJUSTERS = 8
_LEAST_Z = 2.0


def adjusters(correlations: np.ndarray, given: np.ndarray, n_rows: int) -> tuple[int, ...]:
    """The given labels worth adjusting one label for, from its residuals' correlations."""
    z = np.abs(correlations[given]) * np.sqrt(n_rows)
    best = np.argsort(-z, kind="stable")[:MOST_ADJUSTERS]
    return tuple(sorted(given[best if len(given) <= 3 else best[z[best] > _LEAST_Z]].tolist()))


def adjusted(residuals: Residuals, label: int, given: tuple[int, ...]) -> Residuals:
    """Refit the label on its own logit and on the given labels, with their probabilities."""
    own, others = residuals.take(label), residuals.take(np.array(given))
    y = np.rint(own.errors + own.p).astype(np.uint8)
    logit = np.log(own.p.clip(1e-7) / (1 - own.p).clip(1e-7))
    columns = np.vstack([np.ones_like(logit), logit - logit.mean(), others.errors, others.p])
    precision = np.repeat([0.1, 1.0, 0.1, 1.0], [1, 1, len(given), len(given)])
    p = probabilities(fit_newton(columns, y, precision, logit)[1])
    return Residuals(y - p, p, own.weaker + own.p - p)
