"""Adjust p-values for the number of tests. All work on logs, which do not underflow."""

import numpy as np

CORRECTIONS = ("holm", "fdr", None)


def adjust(log_p: np.ndarray, correction: str | None) -> np.ndarray:
    """Adjusted log p-values. NaN marks a test not made.

    For the k-th smallest of m p-values, Holm (1979) gives max over j <= k of (m - j + 1) p_j, and
    Benjamini and Hochberg (1995) give min over j >= k of m p_j / j.
    """
    adjusted = np.array(log_p, dtype=float)
    if correction is None:
        return adjusted
    order = np.argsort(adjusted, kind="stable")[: np.count_nonzero(~np.isnan(adjusted))]
    rank = np.arange(1, len(order) + 1)
    if correction == "holm":
        scaled = np.maximum.accumulate(adjusted[order] + np.log(rank[::-1]))
    else:
        scaled = np.minimum.accumulate((adjusted[order] + np.log(len(order) / rank))[::-1])[::-1]
    adjusted[order] = np.minimum(scaled, 0)
    return adjusted
