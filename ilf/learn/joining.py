"""Coarser partitions of the labels that are worth trying. A union of factors is still a factor."""

from collections.abc import Sequence

import numpy as np

Partition = tuple[tuple[int, ...], ...]

#: The z-scores of a hint and of a clear relation. Tuned on the ten sets and their doubled versions.
_HINT, _CLEAR = 3.0, 4.0
#: The shares of the labels' variance that make a group a hub, and a large one. Tuned likewise.
_HUB_SHARE, _LARGE_SHARE = 0.03, 0.15


def coarsenings(components: Partition, labels: np.ndarray, p: np.ndarray) -> list[Partition]:
    """From the components up to one block, given (labels, rows) values and held-out probabilities.

    First come the components joined on hints of dependence that the tests could not confirm. Then
    come a few large groups that are unrelated even with the features ignored, with every stray
    label attached to its nearest.
    """
    errors, centred = labels - p, labels - labels.mean(axis=1, keepdims=True, dtype=np.float32)
    hinted = _Groups(components, [errors])
    hinted.join_above(_HINT)
    found = [components, hinted.partition()]
    related = _Groups(components, [errors, centred])
    related.join_above(_CLEAR)
    mass = (centred**2).sum(axis=1) + 1e-9  # every label may be constant
    hubs = [
        k for k, group in related.members.items() if mass[group].sum() >= _HUB_SHARE * mass.sum()
    ]
    while len(hubs) > 1:
        shares = [mass[related.members[hub]].sum() / mass.sum() for hub in hubs]
        large = [hub for hub, share in zip(hubs, shares, strict=True) if share >= _LARGE_SHARE]
        if len(large) > 1 and len(hubs) <= 2 * len(large):
            found.append(related.attached_to(large))
        links = related.links[np.ix_(hubs, hubs)]
        a, b = (hubs[k] for k in np.unravel_index(links.argmax(), links.shape))
        related.join(a, b)
        hubs.remove(b)
    return list(dict.fromkeys([*found, (tuple(range(len(labels))),)]))


class _Groups:
    """Groups with a z-score between each two: that of their sums, or of their closest members."""

    def __init__(self, components: Partition, signals: Sequence[np.ndarray]) -> None:
        self.members = {k: list(group) for k, group in enumerate(components)}
        self.sums = [np.stack([own[list(g)].sum(axis=0) for g in components]) for own in signals]
        self.squares = [sums**2 for sums in self.sums]
        self.sizes = np.array([len(group) for group in components], dtype=float)
        order, starts = np.concatenate(components), np.cumsum([0, *map(len, components[:-1])])
        pairs = np.max([_z(own, own, own**2, own**2) for own in signals], axis=0)[
            np.ix_(order, order)
        ]
        self.closest = np.maximum.reduceat(np.maximum.reduceat(pairs, starts, 0), starts, 1)
        self.links = self._links(np.arange(len(components)))

    def join(self, a: int, b: int) -> None:
        self.members[a] += self.members.pop(b)
        for sums, squares in zip(self.sums, self.squares, strict=True):
            sums[a] += sums[b]
            squares[a] = sums[a] ** 2
        self.sizes[a] += self.sizes[b]
        self.closest[a] = self.closest[:, a] = np.maximum(self.closest[a], self.closest[b])
        self.links[a] = self.links[:, a] = self._links(np.array([a]))[0]
        self.links[b] = self.links[:, b] = -1

    def join_above(self, least: float) -> None:
        while self.links.max() > least:
            self.join(*divmod(int(self.links.argmax()), len(self.links)))

    def partition(self) -> Partition:
        return _ordered(list(self.members.values()))

    def attached_to(self, hubs: list[int]) -> Partition:
        groups = {hub: list(self.members[hub]) for hub in hubs}
        for k in self.members.keys() - groups.keys():
            groups[hubs[self.links[k, hubs].argmax()]] += self.members[k]
        return _ordered(list(groups.values()))

    def _links(self, some: np.ndarray) -> np.ndarray:
        of_sums = [_z(s[some], s, q[some], q) for s, q in zip(self.sums, self.squares, strict=True)]
        chances = 2 * np.log(np.outer(self.sizes[some], self.sizes))
        links = np.max(
            [*of_sums, np.sqrt(np.maximum(self.closest[some] ** 2 - chances, 0))], axis=0
        )
        links[:, ~np.isin(np.arange(len(self.sizes)), list(self.members))] = -1
        links[np.arange(len(some)), some] = -1
        return np.asarray(links)


def _z(a: np.ndarray, b: np.ndarray, a_squares: np.ndarray, b_squares: np.ndarray) -> np.ndarray:
    """Under the larger of two variances, so that rare labels do not join by one coincidence."""
    expected = np.outer(a_squares.mean(axis=1), b_squares.sum(axis=1))
    return np.asarray(
        np.abs(a @ b.T) / np.sqrt(np.maximum(a_squares @ b_squares.T, expected) + 1e-3)
    )


def _ordered(groups: list[list[int]]) -> Partition:
    return tuple(sorted((tuple(sorted(g)) for g in groups), key=lambda g: (-len(g), g)))
