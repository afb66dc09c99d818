"""Labels as columns of 0 and 1: one for a binary label, and one for each value of any other."""

from collections.abc import Sequence

import numpy as np


def column_labels(n_values: np.ndarray) -> np.ndarray:
    """The label behind each column."""
    return np.repeat(np.arange(len(n_values)), np.where(n_values > 2, n_values, 1))


def column_values(n_values: np.ndarray) -> np.ndarray:
    """The value that each column marks."""
    return np.concatenate([np.arange(n) if n > 2 else [1] for n in n_values])


def indicators(codes: np.ndarray, n_values: np.ndarray) -> np.ndarray:
    """From (rows, labels) of codes to (rows, columns)."""
    if (n_values <= 2).all():
        return codes
    marks = codes[:, column_labels(n_values)] == column_values(n_values)
    return marks.astype(np.uint8, order="C")


def by_label(on: np.ndarray, n_values: np.ndarray) -> list[np.ndarray]:
    """From each column's probability to an array of (rows, values) for each label."""
    parts = np.hsplit(on, np.flatnonzero(np.diff(column_labels(n_values))) + 1)
    return [part if part.shape[1] > 1 else np.hstack([1 - part, part]) for part in parts]


def by_column(probabilities: Sequence[np.ndarray]) -> np.ndarray:
    """The inverse of `by_label`."""
    return np.hstack([own if own.shape[1] > 2 else own[:, 1:] for own in probabilities])


def normalised(on: np.ndarray, n_values: np.ndarray) -> np.ndarray:
    """The columns' probabilities, scaled so that each label's values sum to 1."""
    if (n_values <= 2).all():
        return on
    return by_column([own / own.sum(axis=1, keepdims=True) for own in by_label(on, n_values)])
