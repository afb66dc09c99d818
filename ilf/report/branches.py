"""A factor's tree as rows of names and brackets, the same for a figure and for the page."""

from collections.abc import Hashable
from typing import NamedTuple

from ilf.factors.result import Result
from ilf.report.selection import Factor, subgroups_of

#: A factor with more labels has a row for each subgroup, not for each label.
MOST_LEAVES = 60

Names = tuple[Hashable, ...]


class Bracket(NamedTuple):
    """One split. ``path`` holds four corners as (height, row), and ``gap`` the first row below."""

    path: list[tuple[float, float]]
    gap: int
    loss: float
    cut: bool


class Tree(NamedTuple):
    """The labels of each row, the caption of its subgroup, and the splits between rows."""

    rows: list[Names]
    captions: list[str]
    brackets: list[Bracket]


def tree_order(result: Result, factor: Factor) -> Names:
    """A factor's labels as the leaves of its tree."""
    root = result.splits[result.splits["factor"] == factor.number - 1].iloc[0]
    return (*root["left"], *root["right"])


def tree_of(result: Result, factor: Factor) -> Tree:
    """The tree of a factor with several labels. A result without trees gives one row."""
    if not result.has_inside:
        return Tree([factor.labels], [""], [])
    splits = result.splits[result.splits["factor"] == factor.number - 1]
    home = {label: group for group in subgroups_of(result, factor) for label in group.labels}
    rows: list[Names] = [(label,) for label in tree_order(result, factor)]
    if len(rows) > MOST_LEAVES:
        splits, leaves = splits[splits["cut"]], dict.fromkeys(home[row[0]].labels for row in rows)
        rows = [
            tuple(sorted(labels, key=result.frequencies.get, reverse=True)) for labels in leaves
        ]
    row_of = {label: k for k, labels in enumerate(rows) for label in labels}
    tips = {frozenset(labels): (0.0, float(k)) for k, labels in enumerate(rows)}
    brackets = []
    splits = splits[::-1]  # children first
    # Weak ties all have heights near 1, and would be drawn as one stroke: spread them by rank.
    ranks = splits["height"].rank(method="first", pct=True)
    for split in splits.assign(height=(splits["height"] + ranks) / 2).to_dict("records"):
        first, second = (tips[frozenset(split[side])] for side in ("left", "right"))
        height = split["height"]
        path = [first, (height, first[1]), (height, second[1]), second]
        brackets.append(Bracket(path, row_of[split["right"][0]], split["loss"], split["cut"]))
        tips[frozenset(split["left"] + split["right"])] = height, (first[1] + second[1]) / 2
    return Tree(rows, [home[labels[0]].name for labels in rows], brackets)
