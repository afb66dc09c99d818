"""Fixed thresholds for macro and micro F-beta, so that a row's answer does not depend on its batch.

Over many rows, the prediction with the highest F-beta turns on the cells whose probability p is
above t = F* / (1 + β²), where F* is that highest score. For calibrated p this t solves

    Σ (p - t)₊ = t β² Σ p

The sums are over held-out rows: of one label for macro F, and of all labels for micro F. The left
side is kept as a curve in t, the *excess*, which serves either loss and any β.
"""

import numpy as np

#: The values of t at which the excess is kept. Saved models rely on them.
_GRID = np.concatenate([[0], np.geomspace(1e-4, 0.1, 18, endpoint=False), np.linspace(0.1, 1, 19)])


def excess_curves(marginals: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """From (rows, columns) to (columns, grid). At t = 0 it is the expected number of cases."""
    weights = np.ones(len(marginals)) if weights is None else weights / weights.mean()
    curves = [weights @ np.maximum(marginals - t, 0) for t in _GRID]
    return np.column_stack(curves).astype(np.float32)


def f_thresholds(excess: np.ndarray, loss: str, beta: float) -> np.ndarray:
    """A threshold for each label, or one for all."""
    if loss == "micro_f1":
        excess = excess.sum(axis=0, keepdims=True)
    n_cases = excess[:, 0].astype(np.float64)
    rising = np.outer(beta**2 * n_cases, _GRID) - excess
    roots = [np.interp(0, curve, _GRID) for curve in rising]
    # Predicting nothing scores 1 if there is no case, so F* is at least the chance of that.
    return np.maximum(roots, np.exp(-n_cases) / (1 + beta**2))
