"""The covariance test's z-score for all pairs at once, to rank and to screen by."""

import numpy as np

#: Keeps two signals that never vary from getting a z-score by rounding.
_LEAST_VARIANCE = 1e-3


def covariance_z(a: np.ndarray, b: np.ndarray, floor: float = _LEAST_VARIANCE) -> np.ndarray:
    """z = Σ_i a_i b_i / √(V + floor) for each row of ``a`` with each row of ``b``.

    The rows are centred signals, such as residuals, of shape (signals, rows). V is the larger of
    the observed Σ a_i² b_i² and its expectation Σ a_i² Σ b_i² / n. The first keeps one coincidence
    of rare labels from counting as much, and the second its absence.
    """
    a_squares = a**2
    b_squares = b**2
    observed = a_squares @ b_squares.T
    expected = np.outer(a_squares.mean(axis=1), b_squares.sum(axis=1))
    return np.asarray(a @ b.T / np.sqrt(np.maximum(observed, expected) + floor))
