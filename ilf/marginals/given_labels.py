"""A label's probabilities once some other labels are known too."""

import numpy as np

from ilf._numerics.logistic import fit_newton
from ilf.marginals.protocol import probabilities


def refit_given(
    y: np.ndarray,
    p: np.ndarray,
    errors: np.ndarray,
    chances: np.ndarray,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """P(y | X, other labels), from p = P(y | X) and the others' errors and probabilities.

    The model is logit P = logit p + a + b logit p + Σ_k (c_k e_k + d_k p_k), for each other
    label's error e_k = y_k - p_k. A ridge penalty holds b and d near 0, and leaves c almost free.
    """
    logit = np.log(p.clip(1e-7) / (1 - p).clip(1e-7))
    columns = np.vstack([np.ones_like(logit), logit - logit.mean(), errors, chances])
    precision = np.repeat([0.1, 1.0, 0.1, 1.0], [1, 1, len(errors), len(errors)])
    return probabilities(fit_newton(columns, y, precision, logit, weights=weights)[1])
