"""The best order of the labels under the ranking and partial ranking losses."""

import numpy as np

from ilf.decision.counts import count_distribution, size_tables
from ilf.decision.losses import pair_penalties
from ilf.decision.product import Tables, marginals, shape_of


def ranking_weights(tables: Tables, penalty: str) -> np.ndarray:
    """w_i = E[a(y) y_i]. Both losses are least when the labels go by decreasing w."""
    if penalty == "unit":
        return marginals(tables)
    weights = np.empty(shape_of(tables))
    penalties = pair_penalties(penalty, weights.shape[1])
    for rows, table in size_tables(tables):
        weights[rows] = penalties[: table.n_sizes] @ table.labels
    return weights


def places(weights: np.ndarray) -> np.ndarray:
    """Each label's place by decreasing weight, from 0. A tie goes to the earlier label."""
    return np.argsort(np.argsort(-weights, axis=1, kind="stable"), axis=1)


def least_ranking_loss(tables: Tables, weights: np.ndarray, penalty: str) -> np.ndarray:
    """The expected loss of the best order.

    A label that is on is misordered with every label above it, except those that are on too.
    So the loss is Σ_i place_i·w_i - E[a(y)·s(s-1)/2], where s labels are on.
    """
    counts = count_distribution(tables)
    s = np.arange(counts.shape[1])
    both_on = counts @ (pair_penalties(penalty, weights.shape[1])[s] * s * (s - 1) / 2)
    return np.sort(weights, axis=1) @ np.arange(weights.shape[1])[::-1] - both_on
