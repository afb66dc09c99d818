"""Communities in a dense matrix of ties, by the Louvain method (Blondel and others, 2008).

It raises the modularity Σ_(a, b in one community) (w_ab - k_a k_b / Σ k), where k_a = Σ_b w_ab.
networkx's version cannot start from a given partition, and takes as long as all else on hundreds
of labels.
"""

import numpy as np


def find_communities(ties: np.ndarray) -> list[np.ndarray]:
    """Move single nodes while that helps, then merge each community into one node, and so on."""
    place = np.arange(len(ties))
    while True:
        moved = move_nodes(ties, np.arange(len(ties)))
        if moved.max() + 1 == len(ties):
            return [np.flatnonzero(place == k) for k in range(len(ties))]
        member = np.eye(moved.max() + 1)[moved]
        ties, place = member.T @ ties @ member, moved[place]


def move_nodes(ties: np.ndarray, place: np.ndarray) -> np.ndarray:
    """Each node's community, numbered from 0, once no single move raises the modularity."""
    degrees, place = ties.sum(axis=0), place.copy()
    gains = ties - np.outer(degrees, degrees) / max(degrees.sum(), 1e-300)
    np.fill_diagonal(gains, 0)
    is_settled = False
    while not is_settled:
        is_settled = True
        for node in np.argsort(-degrees, kind="stable"):
            totals = np.bincount(place, gains[node])
            if totals[best := totals.argmax()] > max(totals[place[node]], 0) + 1e-12:
                place[node], is_settled = best, False
    return np.unique(place, return_inverse=True)[1]
