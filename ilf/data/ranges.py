"""A count or a measurement as an ordered label: its values are ranges with like numbers of rows."""

import math
from itertools import pairwise

import numpy as np
from scipy.special import ndtri

#: Six even ranges keep 92% of the variance of a normal variable, and the cost of a pair grows
#: with the square of their number.
_MOST_RANGES = 6
#: Each range but that of the zeros should have about so many rows. A convention.
_ROWS_PER_RANGE = 40
#: Zeros say "absent", and are a range of their own from so many rows on.
_FEWEST_ZEROS = 10


def choose_cuts(values: np.ndarray) -> tuple[float, ...]:
    """The lowest number of each range but the first, for values of which some differ.

    From the bottom up, each range takes the even share of the rows that are left, as nearly as
    ties allow.
    """
    distinct, counts = np.unique(values, return_counts=True)
    below = np.cumsum(counts)[:-1]
    n_ranges = int(np.clip(len(values) // _ROWS_PER_RANGE, 2, _MOST_RANGES))
    lasts: list[int] = []
    if distinct[0] == 0 and counts[0] >= _FEWEST_ZEROS:
        lasts.append(0)
    while True:
        start = lasts[-1] + 1 if lasts else 0
        n_taken = below[lasts[-1]] if lasts else 0
        n_left = len(values) - n_taken
        n_open = min(n_ranges - len(lasts), max(2 * n_left // _ROWS_PER_RANGE, 0 if lasts else 2))
        if n_open < 2 or start == len(below):
            break
        lasts.append(start + int(np.abs(below[start:] - n_taken - n_left / n_open).argmin()))
    return tuple(_roundest(distinct[k], distinct[k + 1]) for k in lasts)


def _roundest(low: float, high: float) -> float:
    """The number with the fewest decimals that is above ``low`` and not above ``high``."""
    for decimals in range(18):
        cut = (math.floor(low * 10**decimals) + 1) / 10**decimals
        if low < cut <= high:
            return cut
    return float(high)


def range_codes(values: np.ndarray, cuts: tuple[float, ...]) -> np.ndarray:
    """Each value's range, from 0, or -1 for NaN."""
    codes = np.searchsorted(cuts, values, side="right")
    return np.where(np.isnan(values), -1, codes).astype(np.int16)


def range_names(cuts: tuple[float, ...], is_whole: bool, starts_at_0: bool) -> tuple[str, ...]:
    """Such as "0", "1 to 3" and "4 or more". The open ends give away no row's extreme value."""
    names = ["0" if is_whole and starts_at_0 and cuts[0] == 1 else f"under {cuts[0]:.15g}"]
    for low, cut in pairwise(cuts):
        high = cut - 1 if is_whole else cut
        names.append(f"{low:.15g}" if low == high else f"{low:.15g} to {high:.15g}")
    return (*names, f"{cuts[-1]:.15g} or more")


def normal_scores(values: np.ndarray) -> np.ndarray:
    """Φ⁻¹((r - ½) / n) for the mid-ranks r of the n known values, and 0 for NaN."""
    is_known = ~np.isnan(values)
    _, places, counts = np.unique(values[is_known], return_inverse=True, return_counts=True)
    scores = np.zeros(len(values), dtype=np.float32)
    scores[is_known] = ndtri((np.cumsum(counts) - counts / 2) / counts.sum())[places]
    return scores
