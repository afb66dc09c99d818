"""The points that a kernel model keeps in place of its training rows.

Each is the mean of five different rows that are near each other, in features and in labels. No
row is in two of them, so no difference between landmarks gives a row back. This is
microaggregation. Where dense features have few such means, random points are drawn
around them.
"""

import numpy as np
from scipy import sparse

from ilf.data.design import FEWEST_AVERAGED_ROWS, compact
from ilf.data.features import Matrix
from ilf.learn.joint.metric import Metric, euclidean_distances

#: Random points make up this many landmarks, so that few distinct rows can still be told apart.
#: Not tuned.
_FEWEST_LANDMARKS = 100

#: For speed only: the rows whose neighbours are sought at once.
_SEEDS_AT_ONCE = 64


def landmarks(X: Matrix, labels: np.ndarray, metric: Metric, width: float) -> Matrix:
    """From rows in random order, whose mean distance under the metric is ``width``."""
    rng = np.random.default_rng(0)
    _, distinct = np.unique(X @ rng.normal(size=X.shape[1]), return_index=True)
    if len(distinct) < FEWEST_AVERAGED_ROWS:
        groups = np.arange(X.shape[0])[None]
    else:
        distinct.sort()
        groups = distinct[_near_groups(metric.apply(X[distinct]), labels[distinct], width)]
    n_groups, size = groups.shape
    shares = np.full(groups.size, 1 / size, dtype=np.float32)
    averaging = sparse.csr_array(
        (shares, (np.arange(n_groups).repeat(size), groups.ravel())), (n_groups, X.shape[0])
    )
    # The means come before the metric, whose scaling of each sparse row would tell rows apart.
    means = averaging @ X
    if sparse.issparse(X):
        return compact(means.sorted_indices())
    if n_groups >= _FEWEST_LANDMARKS:
        return means
    spread = np.sqrt(np.mean((X[groups] - means[:, None]) ** 2, axis=(0, 1)))
    around = np.arange(_FEWEST_LANDMARKS - n_groups) % n_groups
    noise = rng.standard_normal((len(around), X.shape[1]), dtype=np.float32)
    return np.vstack([means, means[around] + spread * noise])


def _near_groups(points: Matrix, labels: np.ndarray, width: float) -> np.ndarray:
    """(groups, 5). Each row that is still free takes its four nearest free rows, in turn.

    Distances in features and in labels are added, each in units of its typical size.
    """
    labels = labels.astype(np.float32)
    label_width = np.sqrt(2 * labels.var(axis=0).sum()) + 1e-6
    free = np.arange(len(labels))
    groups = []
    while len(free) >= FEWEST_AVERAGED_ROWS:
        seeds = free[:_SEEDS_AT_ONCE]
        distances = euclidean_distances(points[seeds], points[free]) / width
        distances += euclidean_distances(labels[seeds], labels[free]) / label_width
        is_free = np.ones(len(free), dtype=bool)
        n_free = len(free)
        for seed, own in enumerate(distances):
            if is_free[seed] and n_free >= FEWEST_AVERAGED_ROWS:
                nearest = own.argpartition(FEWEST_AVERAGED_ROWS - 1)[:FEWEST_AVERAGED_ROWS]
                distances[seed:, nearest] = np.inf
                is_free[nearest] = False
                n_free -= FEWEST_AVERAGED_ROWS
                groups.append(free[nearest])
        free = free[is_free]
    return np.array(groups)
