"""The losses' names and options."""

import math
from fractions import Fraction
from numbers import Real

import numpy as np

from ilf._errors import InputError, check_choice

LOSSES = ("subset_zero_one", "hamming", "ranking", "partial_ranking", "f1", "jaccard")
RANKING_LOSSES = ("ranking", "partial_ranking")
PENALTIES = ("unit", "normalised")


def check_loss(loss: str, beta: float = 1.0, penalty: str = "unit") -> None:
    """Refuse an unknown loss, and an option that the loss would ignore."""
    check_choice("loss", loss, LOSSES)
    check_choice("penalty", penalty, PENALTIES)
    if not isinstance(beta, Real) or not 0 < beta < math.inf:
        raise InputError(f"beta must be a positive number, not {beta!r}.")
    if beta != 1 and loss != "f1":
        raise InputError(f"beta applies to the loss 'f1', not to {loss!r}.")
    if penalty != "unit" and loss not in RANKING_LOSSES:
        raise InputError(f"penalty applies to the ranking losses, not to {loss!r}.")


def pair_penalty(penalty: str, n_on: int, n_labels: int) -> Fraction:
    """What one misordered (on, off) pair costs when ``n_on`` labels are on."""
    if penalty == "unit":
        return Fraction(1)
    pairs = n_on * (n_labels - n_on)
    return Fraction(1, pairs) if pairs else Fraction(0)


def pair_penalties(penalty: str, n_labels: int) -> np.ndarray:
    """``pair_penalty`` for every count from 0 to ``n_labels``."""
    return np.array([pair_penalty(penalty, s, n_labels) for s in range(n_labels + 1)], dtype=float)
