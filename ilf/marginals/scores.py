"""Rao's score test of further terms in a logistic model, and forward selection by it."""

import numpy as np

from ilf._numerics.tails import skewed_deviance
from ilf._utils.jit import fast_kernel, kernel

#: A ridge that keeps separable labels finite: a prior deviation of about 3 per coefficient.
PRECISION = 0.1


def score_system(
    columns: np.ndarray, y: np.ndarray, p: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The information matrix, the scores, and each score's third cumulant over its variance.

    ``columns`` begins with a row of ones, and is overwritten.
    """
    variance, (scores, skews) = weights * p * (1 - p), np.empty((2, len(columns)))
    _weigh(
        columns,
        weights * (y - p),
        p,
        variance,
        np.sqrt(variance),
        variance.sum() + 1e-9,
        scores,
        skews,
    )
    information = (columns @ columns.T).astype(np.float64)
    information[np.diag_indices(len(columns))] += PRECISION + 1e-4 * information.diagonal()
    return information, scores, skews


@fast_kernel
def _weigh(
    columns: np.ndarray,
    errors: np.ndarray,
    p: np.ndarray,
    variance: np.ndarray,
    roots: np.ndarray,
    all_variance: float,
    scores: np.ndarray,
    skews: np.ndarray,
) -> None:
    one, two = np.float32(1), np.float32(2)
    for k in range(len(columns)):
        score = first = second = third = np.float32(0)
        for row in range(len(p)):
            score += columns[k, row] * errors[row]
            first += columns[k, row] * variance[row]
        mean = np.float32(first / all_variance)
        for row in range(len(p)):
            gap = columns[k, row] - mean
            second += variance[row] * gap * gap
            third += variance[row] * gap * gap * gap * (one - two * p[row])
            columns[k, row] *= roots[row]
        scores[k], skews[k] = score, third / (second + 1e-9)


def choose_offers(
    information: np.ndarray, scores: np.ndarray, skews: np.ndarray, needed: np.ndarray, room: int
) -> list[int]:
    """Which offers to add. They come last in the system, each with the gain that it needs."""
    added = np.empty(max(room, 0), dtype=np.int64)
    n_added = _sweep(information, scores, skews, needed, added, np.empty_like(scores))
    return list(added[:n_added].tolist())


@kernel
def _sweep(
    information: np.ndarray,
    scores: np.ndarray,
    skews: np.ndarray,
    needed: np.ndarray,
    added: np.ndarray,
    column: np.ndarray,
) -> int:
    """Gaussian elimination of the present terms, then of each best offer while one gains enough."""
    n_present = len(scores) - len(needed)
    for step in range(n_present + len(added)):
        pivot, most = step, 0.0
        if step >= n_present:
            for k in range(n_present, len(scores)):
                variance, least = information[k, k], most + needed[k - n_present]
                gain = skewed_deviance(scores[k], variance, skews[k] * variance)
                if gain > least and scores[k] * scores[k] / (variance + 1e-12) > least:
                    pivot, most = k, gain - needed[k - n_present]
            if most == 0:
                return step - n_present
            added[step - n_present] = pivot - n_present
        score = scores[pivot]
        for i in range(len(scores)):
            column[i] = information[pivot, i]
        for i in range(len(scores)):
            share = column[i] / column[pivot]
            scores[i] -= share * score
            for j in range(len(scores)):
                information[i, j] -= share * column[j]
    return len(added)
