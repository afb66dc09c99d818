"""A factor as a binary tree, in which its subgroups are branches."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

#: Added to the distance between subgroups. Distances are at most 1, so it can be told from them.
_APART = 2.0


class Split(NamedTuple):
    """A tree's labels ``start:stop``, split at ``middle``.

    Attributes
    ----------
    parent : the position of the split above, or -1.
    height : 1 less the mean strength across, and no less than any height below.
    cut : the sides lie in different subgroups.
    loss : the held-out log-likelihood that it loses, in nats a row.
    """

    start: int
    middle: int
    stop: int
    parent: int
    height: float
    cut: bool
    loss: float = np.nan


class Tree(NamedTuple):
    """The labels in the leaves' order, and the splits, parents first and larger sides left."""

    order: tuple[int, ...]
    splits: tuple[Split, ...]

    @property
    def subgroups(self) -> list[tuple[int, ...]]:
        ends = sorted([0, *(split.middle for split in self.splits if split.cut), len(self.order)])
        return [tuple(sorted(self.order[start:stop])) for start, stop in pairwise(ends)]

    def renumbered(self, number: np.ndarray) -> "Tree":
        """The same with label j called ``number[j]``."""
        return self._replace(order=tuple(number[list(self.order)].tolist()))


def grow_tree(
    labels: np.ndarray, strength: np.ndarray, subgroups: Sequence[np.ndarray], last: np.ndarray
) -> Tree:
    """Average linkage on 1 - |strength|: first within the subgroups, then between them.

    ``subgroups`` hold positions among the labels. The labels in the mask ``last`` join last.
    """
    subgroup = np.empty(len(labels), dtype=int)
    for number, members in enumerate(subgroups):
        subgroup[members] = number
    penalty = _APART * (subgroup != subgroup[:, None]) * (1 + (last | last[:, None]))
    distances = 1 - np.abs(strength).clip(0, 1) + penalty
    merges = hierarchy.linkage(squareform(distances, checks=False), "average")
    merge_penalties = _APART * np.round((merges[:, 2] - 0.5) / _APART)
    heights = np.append(np.zeros(len(labels)), merges[:, 2] - merge_penalties).clip(0, 1)
    for node, children in enumerate(merges[:, :2].astype(int), len(labels)):
        heights[node] = max(heights[node], *heights[children])
    order: list[int] = []
    splits: list[Split] = []
    waiting = [(hierarchy.to_tree(merges), -1)]
    while waiting:
        node, parent = waiting.pop()
        if node.is_leaf():
            order.append(int(labels[node.id]))
            continue
        left, right = sorted((node.left, node.right), key=lambda side: -side.count)
        waiting += [(right, len(splits)), (left, len(splits))]
        split = Split(
            start=len(order),
            middle=len(order) + left.count,
            stop=len(order) + node.count,
            parent=parent,
            height=round(float(heights[node.id]), 6),
            cut=bool(merge_penalties[node.id - len(labels)] > 0),
        )
        splits.append(split)
    return Tree(tuple(order), tuple(splits))
