"""The losses' names and options."""

import math
from collections.abc import Hashable, Sequence
from fractions import Fraction
from numbers import Real

import numpy as np

from ilf._utils.errors import InputError, check_choice
from ilf.data.labels import check_binary

LOSSES = ("subset_zero_one", "hamming", "ranking", "partial_ranking", "f1", "jaccard")
RANKING_LOSSES = ("ranking", "partial_ranking")
#: These score all rows together, so a row's best prediction depends on the other rows.
BATCH_LOSSES = ("macro_f1", "micro_f1")
#: These take labels of any number of values. The others count the labels that are on.
GENERAL_LOSSES = ("subset_zero_one", "hamming")
PENALTIES = ("unit", "normalised")


def check_loss(loss: str, beta: float = 1.0, penalty: str = "unit") -> None:
    """Refuse an unknown loss, and an option that the loss would ignore."""
    check_choice("loss", loss, LOSSES + BATCH_LOSSES)
    check_choice("penalty", penalty, PENALTIES)
    if not isinstance(beta, Real) or not 0 < beta < math.inf:
        raise InputError(f"beta must be a positive number, not {beta!r}.")
    if beta != 1 and not loss.endswith("f1"):
        raise InputError(f"beta applies to the F1 losses, not to {loss!r}.")
    if penalty != "unit" and loss not in RANKING_LOSSES:
        raise InputError(f"penalty applies to the ranking losses, not to {loss!r}.")


def check_labels_suit(loss: str, n_values: np.ndarray, names: Sequence[Hashable]) -> None:
    """Refuse a loss that needs binary labels, if some are not."""
    if loss not in GENERAL_LOSSES:
        instead = "The losses 'subset_zero_one' and 'hamming' take them."
        check_binary(n_values, names, f"The loss {loss!r}", instead)


def pair_penalty(penalty: str, n_on: int, n_labels: int) -> Fraction:
    """What one misordered (on, off) pair costs when ``n_on`` labels are on."""
    if penalty == "unit":
        return Fraction(1)
    pairs = n_on * (n_labels - n_on)
    return Fraction(1, pairs) if pairs else Fraction(0)


def pair_penalties(penalty: str, n_labels: int) -> np.ndarray:
    """``pair_penalty`` for every count from 0 to ``n_labels``."""
    return np.array([pair_penalty(penalty, s, n_labels) for s in range(n_labels + 1)], dtype=float)
