"""Communities in a dense matrix of ties, by the Louvain method.

It raises the modularity Σ_(a, b in one community) (w_ab - k_a k_b / Σ k), where k_a = Σ_b w_ab.
networkx's version cannot start from a given partition, and takes as long as all else on hundreds
of labels.

References
----------
Blondel, Guillaume, Lambiotte and Lefebvre (2008), Fast unfolding of communities in large networks.
"""

import numpy as np

#: A search can end in a poor optimum, so the best of this many counts. Tuned.
_N_SEARCHES = 3


def find_communities(ties: np.ndarray) -> list[np.ndarray]:
    """The best of a few searches, which differ in the order in which they visit the nodes."""
    rng = np.random.default_rng(0)
    gains = modularity_gains(ties)
    places = (_search(ties, rng) for _ in range(_N_SEARCHES))
    place = max(places, key=lambda place: round(gains[place == place[:, None]].sum(), 9))
    return sorted((np.flatnonzero(place == k) for k in range(place.max() + 1)), key=min)


def _search(ties: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Move single nodes while that helps, then merge each community into one node, and so on."""
    place = np.arange(len(ties))
    while True:
        moved = move_nodes(ties, np.arange(len(ties)), rng.permutation(len(ties)))
        if moved.max() + 1 == len(ties):
            return place
        member = np.eye(moved.max() + 1)[moved]
        ties = member.T @ ties @ member
        place = moved[place]


def move_nodes(ties: np.ndarray, place: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Each node's community, numbered from 0, once no single move raises the modularity."""
    gains = modularity_gains(ties)
    place = place.copy()
    is_settled = False
    while not is_settled:
        is_settled = True
        for node in order.tolist():
            totals = np.bincount(place, gains[node])
            if totals.max() > max(totals[place[node]], 0) + 1e-12:
                place[node] = totals.argmax()
                is_settled = False
    return np.unique(place, return_inverse=True)[1]


def modularity_gains(ties: np.ndarray) -> np.ndarray:
    """What each pair adds to the modularity by being in one community."""
    degrees = ties.sum(axis=0)
    gains = ties - np.outer(degrees, degrees) / max(degrees.sum(), 1e-300)
    np.fill_diagonal(gains, 0)
    return np.asarray(gains)
