"""The label set with the highest expected F-beta, by factors.

This is the general F-measure maximiser of Dembczyński and others (2011). Its table of counts comes
from convolving the factors' own, as in the F-GFM of Gasse and Aussem (2016).
"""

import numpy as np

from ilf.decision.counts import size_tables
from ilf.decision.product import Tables, shape_of
from ilf.decision.ranking import places
from ilf.decision.table import SizeTable

#: For speed only: the sizes of a prediction that are tried in one product.
_SIZES_AT_ONCE = 16


def best_f_beta(tables: Tables, beta: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's best set and its expected score, (1+β²)|y∩h| / (β²|y| + |h|).

    In a set of k labels, label i earns G[i,k] = Σ_s (1+β²) P(i is on, s are on) / (β²s + k)
    whatever the others are, so the best such set takes the k largest. The empty set scores
    P(none is on).
    """
    n_rows, n_labels = shape_of(tables)
    sets = np.zeros((n_rows, n_labels), dtype=np.uint8)
    scores = np.empty(n_rows)
    for rows, table in size_tables(tables):
        sets[rows], scores[rows] = _best_sets(table, beta)
    return sets, scores


def _best_sets(table: SizeTable, beta: float) -> tuple[np.ndarray, np.ndarray]:
    n_rows, n_sizes, n_labels = table.labels.shape
    best_scores = table.sizes[:, 0].copy()
    best_sizes = np.zeros(n_rows, dtype=np.intp)
    best_gains = np.zeros((n_rows, n_labels))
    rows = np.arange(n_rows)
    joint = table.labels
    for first in range(1, n_labels + 1, _SIZES_AT_ONCE):
        k = np.arange(first, min(first + _SIZES_AT_ONCE, n_labels + 1))[:, None]
        gains = (1 + beta**2) / (beta**2 * np.arange(n_sizes) + k) @ joint
        is_taken = np.arange(n_labels) >= n_labels - k
        scores = np.einsum("rki,ki->rk", np.sort(gains, axis=2), is_taken.astype(float))
        better = np.flatnonzero(scores.max(axis=1) > best_scores[rows])
        best = scores[better].argmax(axis=1)
        best_scores[rows[better]] = scores[better, best]
        best_sizes[rows[better]] = first + best
        best_gains[rows[better]] = gains[better, best]
        # Gains fall as k grows, so their sum bounds the score of every larger set.
        is_hopeful = gains[:, -1].sum(axis=1) > best_scores[rows]
        if not is_hopeful.any():
            break
        if is_hopeful.mean() < 0.5:  # now the copy pays for itself
            rows = rows[is_hopeful]
            joint = joint[is_hopeful]
    return places(best_gains) < best_sizes[:, None], best_scores
