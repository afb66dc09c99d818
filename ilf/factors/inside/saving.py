"""`Inside` as part of a saved decomposition."""

from typing import Any

import numpy as np
from scipy.spatial.distance import squareform

from ilf.factors.inside.crosstabs import Crosstabs, ValuePairs
from ilf.factors.inside.links import LinkTests
from ilf.factors.inside.measuring import Inside
from ilf.factors.inside.modifiers import Modification
from ilf.factors.inside.odds import Ratios
from ilf.factors.inside.sizes import Sizes
from ilf.factors.inside.strengths import Strengths
from ilf.factors.inside.tree import Split, Tree
from ilf.factors.packing import pack, unpack

_LINK_TYPES = {"log_p": "<f8", "effect": "<f8", "sign": "i1"} | dict.fromkeys(Ratios._fields, "<f4")
_MODIFIER_NUMBERS = ("log_adjusted", *Ratios._fields)


def write_inside(inside: Inside) -> dict[str, Any]:
    """Plain lists and text.

    A split is [start, middle, stop, parent, height, cut], and a modifier's level [first, second,
    feature, level]. Of a cross table's matrix only the part above the diagonal is kept.
    """
    links = {name: pack(getattr(inside.links, name), kind) for name, kind in _LINK_TYPES.items()}
    by_pair = inside.sizes._asdict() | inside.strengths._asdict()
    return {
        "links": {"ends": inside.links.ends.tolist(), **links},
        "pairs": {name: pack(values, "<f4") for name, values in by_pair.items()},
        "crosstabs": None if inside.crosstabs is None else _write_crosstabs(inside.crosstabs),
        "modifiers": None if inside.modifiers is None else _write_modifiers(inside.modifiers),
        "trees": [
            {
                "order": tree.order,
                "splits": [split[:-1] for split in tree.splits],
                "losses": pack([split.loss for split in tree.splits], "<f8"),
            }
            for tree in inside.trees
        ],
    }


def from_version_2(document: dict[str, Any]) -> dict[str, Any]:
    """Version 2 had no odds ratios of links, no cross tables and no test of modifiers."""
    blank = pack(np.full(len(document["links"]["ends"]), np.nan), "<f4")
    links = document["links"] | dict.fromkeys(Ratios._fields, blank)
    return document | {"links": links, "crosstabs": None, "modifiers": None}


def read_inside(document: dict[str, Any], n_values: np.ndarray) -> Inside:
    """The inverse of `write_inside`. What would fail or mislead later is a ValueError."""
    n_labels = len(n_values)
    n_pairs = n_labels * (n_labels - 1) // 2
    by_pair = document["pairs"]
    sizes = Sizes._make(unpack(by_pair[name], "<f4", n_pairs) for name in Sizes._fields)
    strengths = Strengths._make(unpack(by_pair[name], "<f4", n_pairs) for name in Strengths._fields)
    if not np.isfinite(strengths).all():
        raise ValueError("a pair's strength is malformed")
    crosstabs = document["crosstabs"]
    modifiers = document["modifiers"]
    return Inside(
        links=_read_links(document["links"], n_labels),
        sizes=sizes,
        strengths=strengths,
        crosstabs=None if crosstabs is None else _read_crosstabs(crosstabs, n_values),
        modifiers=None if modifiers is None else _read_modifiers(modifiers, n_labels),
        trees=tuple(_read_tree(tree, n_labels) for tree in document["trees"]),
    )


def _read_ends(first: Any, second: Any, n_labels: int) -> tuple[int, int]:
    label = range(n_labels).index
    if label(first) >= label(second):
        raise ValueError("a pair of labels is malformed")
    return label(first), label(second)


def _read_links(document: dict[str, Any], n_labels: int) -> LinkTests:
    ends = [_read_ends(first, second, n_labels) for first, second in document["ends"]]
    tests = {name: unpack(document[name], kind, len(ends)) for name, kind in _LINK_TYPES.items()}
    if len(set(ends)) < len(ends) or not np.isin(tests["sign"], (-1, 0, 1)).all():
        raise ValueError("a link is malformed")
    return LinkTests(ends=np.array(ends, dtype=np.int64).reshape(-1, 2), **tests)


def _write_crosstabs(crosstabs: Crosstabs) -> dict[str, str]:
    is_upper = ~np.tri(crosstabs.first[-1], dtype=bool)
    matrices = crosstabs.matrices._asdict()
    return {name: pack(matrix[is_upper], "<f4") for name, matrix in matrices.items()}


def _read_crosstabs(document: dict[str, str], n_values: np.ndarray) -> Crosstabs:
    first = np.cumsum([0, *n_values])
    n_entries = int(first[-1] * (first[-1] - 1) // 2)
    uppers = (unpack(document[name], "<f4", n_entries) for name in ValuePairs._fields)
    return Crosstabs(first, ValuePairs._make(map(squareform, uppers)))


def _write_modifiers(modifiers: tuple[Modification, ...]) -> dict[str, Any]:
    numbers = {
        name: pack([getattr(row, name) for row in modifiers], "<f8") for name in _MODIFIER_NUMBERS
    }
    levels = [[row.first, row.second, row.feature, row.level] for row in modifiers]
    return {"levels": levels, **numbers}


def _read_modifiers(document: dict[str, Any], n_labels: int) -> tuple[Modification, ...]:
    levels = document["levels"]
    numbers = {name: unpack(document[name], "<f8", len(levels)) for name in _MODIFIER_NUMBERS}
    rows = []
    for k, (first, second, feature, level) in enumerate(levels):
        a, b = _read_ends(first, second, n_labels)
        own = {name: float(values[k]) for name, values in numbers.items()}
        rows.append(Modification(a, b, feature, str(level), **own))
    return tuple(rows)


def _read_tree(document: dict[str, Any], n_labels: int) -> Tree:
    order = tuple(map(range(n_labels).index, document["order"]))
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
