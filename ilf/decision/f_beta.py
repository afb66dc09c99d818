"""The label set with the highest expected F-beta, by factors.

This is the general F-measure maximiser of Dembczyński and others (2011). Its table of counts comes
from convolving the factors' own, as in the F-GFM of Gasse and Aussem (2016).
"""

import numpy as np

from ilf.decision.counts import label_counts
from ilf.decision.product import Tables, shape_of


def best_f_beta(tables: Tables, beta: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's best set and its expected score, (1+β²)|y∩h| / (β²|y| + |h|).

    In a set of k labels, label i earns G[i,k] = Σ_s (1+β²) P(i is on, s are on) / (β²s + k)
    whatever the others are, so the best such set takes the k largest. The empty set scores
    P(none is on).
    """
    n_rows, n_labels = shape_of(tables)
    sets = np.zeros((n_rows, n_labels), dtype=np.uint8)
    scores = np.empty(n_rows)
    for rows, counts, joint in label_counts(tables):
        scores[rows] = counts[:, 0]
        open_rows = np.arange(rows.start, rows.stop)
        for k in range(1, n_labels + 1):
            gains = joint @ ((1 + beta**2) / (beta**2 * np.arange(joint.shape[2]) + k))
            chosen = np.argpartition(-gains, k - 1, axis=1)[:, :k]
            score = np.take_along_axis(gains, chosen, axis=1).sum(axis=1)
            better = score > scores[open_rows]
            improved = open_rows[better]
            scores[improved] = score[better]
            sets[improved] = 0
            sets[improved[:, None], chosen[better]] = 1
            # Gains fall as k grows, so their sum bounds the score of every larger set.
            hopeful = gains.sum(axis=1) > scores[open_rows]
            if not hopeful.any():
                break
            if hopeful.mean() < 0.5:  # now the copy pays for itself
                open_rows = open_rows[hopeful]
                joint = joint[hopeful]
    return sets, scores
