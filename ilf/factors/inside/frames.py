"""The inside of the factors as frames, with labels by name."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ilf.factors.findings import pair_index
from ilf.factors.inside.description import Description

_LINKS = {
    **{"source": object, "target": object, "p_value": float, "p_adjusted": float},
    **{"effect": float, "sign": int, "kind": str},
}
_SPLITS = {
    **{"factor": int, "parent": int, "depth": int, "left": object, "right": object},
    **{"loss": float, "height": float, "cut": bool},
}
_PATTERNS = {
    **{"kind": str, "factor": int, "label": object, "labels": object},
    **{"share": float, "n_rows": int},
}


def link_table(inside: Description) -> pd.DataFrame:
    """One row for each direct link."""
    names = inside.names
    rows = (
        (names[a], names[b], np.exp(log_p), np.exp(log_adjusted), *rest)
        for a, b, log_p, log_adjusted, *rest in inside.links
    )
    return _frame(rows, _LINKS)


def split_table(inside: Description) -> pd.DataFrame:
    """One row for each split of each factor's tree."""
    rows: list[tuple[Any, ...]] = []
    for factor, tree in enumerate(inside.trees):
        names, first_row = tuple(inside.names[label] for label in tree.order), len(rows)
        depths = {-1: -1}
        for k, (start, middle, stop, parent, height, cut, loss) in enumerate(tree.splits):
            depths[k] = depths[parent] + 1
            above = -1 if parent < 0 else first_row + parent
            sides = names[start:middle], names[middle:stop]
            rows.append((factor, above, depths[k], *sides, loss, height, cut))
    return _frame(rows, _SPLITS)


def pattern_table(inside: Description) -> pd.DataFrame:
    """One row for each pattern."""
    rows = []
    for factor, pattern in inside.patterns:
        label = None if pattern.label is None else inside.names[pattern.label]
        labels = tuple(inside.names[label] for label in pattern.labels)
        rows.append((pattern.kind, factor, label, labels, pattern.share, pattern.n_rows))
    return _frame(rows, _PATTERNS)


def pair_columns(inside: Description, positions: np.ndarray) -> dict[str, np.ndarray]:
    """The sizes of some pairs, and whether each is a direct link; nothing if that is not known."""
    if inside.inside is None:
        return {}
    sizes = {
        name: values[positions].astype(float)
        for name, values in inside.inside.sizes._asdict().items()
    }
    ends = np.array([link[:2] for link in inside.links], dtype=int).reshape(-1, 2)
    return sizes | {
        "direct": np.isin(positions, pair_index(ends[:, 0], ends[:, 1], len(inside.names)))
    }


def _frame(rows: Iterable[tuple[Any, ...]], types: dict[str, Any]) -> pd.DataFrame:
    columns = list(zip(*rows, strict=True)) or [()] * len(types)
    return pd.DataFrame({
        name: pd.Series(list(values), dtype=kind)
        for (name, kind), values in zip(types.items(), columns, strict=True)
    })  # fmt: skip
