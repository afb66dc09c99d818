"""The first principal component, which stands for a latent factor that labels share."""

import math

import numpy as np
from scipy import linalg

#: Steps of the power method. Where it has not settled by then, no one factor stands out.
_N_STEPS = 24


def leading_direction(matrix: np.ndarray) -> np.ndarray:
    """The unit eigenvector of a symmetric matrix's largest eigenvalue, with a positive sum."""
    last = len(matrix) - 1
    _, vectors = linalg.eigh(matrix, subset_by_index=[last, last])
    vector = vectors[:, 0]
    return np.asarray(vector if vector.sum() >= 0 else -vector)


def component_weights(gram: np.ndarray, n_rows: int) -> np.ndarray:
    """The first principal component of standardised signals, as weights of the raw ones.

    ``gram`` holds their sums of products over the rows. The power method starts from the signal
    that correlates most with the others.
    """
    # The floor keeps a label that the features determine from loading by rounding.
    norms = np.sqrt(np.maximum(gram.diagonal(), 1))
    correlations = gram / np.outer(norms, norms)
    direction = correlations[np.vecdot(correlations, correlations).argmax()]
    for _ in range(_N_STEPS):
        direction = correlations @ direction
        direction /= math.sqrt(direction @ direction) + 1e-30
    return np.asarray(direction * math.sqrt(n_rows) / norms)
