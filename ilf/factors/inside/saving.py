"""`Inside` as part of a saved decomposition."""

from typing import Any

import numpy as np

from ilf.factors.inside.links import LinkTests
from ilf.factors.inside.measuring import Inside
from ilf.factors.inside.sizes import Sizes
from ilf.factors.inside.strengths import Strengths
from ilf.factors.inside.tree import Split, Tree
from ilf.factors.packing import pack, unpack

_LINK_TYPES = {"log_p": "<f8", "effect": "<f8", "sign": "i1"}


def write_inside(inside: Inside) -> dict[str, Any]:
    """Plain lists and text. A split is [start, middle, stop, parent, height, cut]."""
    links = {name: pack(getattr(inside.links, name), kind) for name, kind in _LINK_TYPES.items()}
    by_pair = inside.sizes._asdict() | inside.strengths._asdict()
    return {
        "links": {"ends": inside.links.ends.tolist(), **links},
        "pairs": {name: pack(values, "<f4") for name, values in by_pair.items()},
        "trees": [
            {
                "order": tree.order,
                "splits": [split[:-1] for split in tree.splits],
                "losses": pack([split.loss for split in tree.splits], "<f8"),
            }
            for tree in inside.trees
        ],
    }


def read_inside(document: dict[str, Any], n_labels: int) -> Inside:
    """The inverse of `write_inside`. What would fail or mislead later is a ValueError."""
    label = range(n_labels).index
    ends = [(label(a), label(b)) for a, b in document["links"]["ends"]]
    if len(set(ends)) < len(ends) or any(a >= b for a, b in ends):
        raise ValueError("a link is malformed")
    tests = {
        name: unpack(document["links"][name], kind, len(ends)) for name, kind in _LINK_TYPES.items()
    }
    links = LinkTests(ends=np.array(ends, dtype=np.int64).reshape(-1, 2), **tests)
    n_pairs = n_labels * (n_labels - 1) // 2
    by_pair = document["pairs"]
    sizes = Sizes._make(unpack(by_pair[name], "<f4", n_pairs) for name in Sizes._fields)
    strengths = Strengths._make(unpack(by_pair[name], "<f4", n_pairs) for name in Strengths._fields)
    if not np.isfinite(strengths).all() or not np.isin(links.sign, (-1, 0, 1)).all():
        raise ValueError("a pair's strength or sign is malformed")
    trees = tuple(_read_tree(tuple(map(label, tree["order"])), tree) for tree in document["trees"])
    return Inside(links, sizes, strengths, trees)


def _read_tree(order: tuple[int, ...], document: dict[str, Any]) -> Tree:
    losses = unpack(document["losses"], "<f8", len(order) - 1).tolist()
    splits = [
        Split(int(start), int(middle), int(stop), int(parent), float(height), bool(cut), loss)
        for (start, middle, stop, parent, height, cut), loss in zip(
            document["splits"], losses, strict=True
        )
    ]
    # Each split must take a side that an earlier one left open, and is cut only if that one is.
    sides = {(0, len(order), -1): True}
    for k, split in enumerate(splits):
        may_cut = sides.pop((split.start, split.stop, split.parent))
        is_in_order = split.start < split.middle < split.stop
        if not is_in_order or split.cut > may_cut or not 0 <= split.height <= 1:
            raise ValueError("a tree is malformed")
        sides[split.start, split.middle, k] = split.cut
        sides[split.middle, split.stop, k] = split.cut
    return Tree(order, tuple(splits))
