"""The inside of the factors as frames, with labels by name."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from ilf.factors.findings import pair_index
from ilf.factors.inside.description import Description
from ilf.factors.inside.odds import Ratios
from ilf.factors.inside.steps import sure_directions

_RATIOS = dict.fromkeys(Ratios._fields, float)
_LINKS = {
    "source": object,
    "target": object,
    "p_value": float,
    "p_adjusted": float,
    "effect": float,
    "sign": int,
    "kind": str,
    **_RATIOS,
    "per_step": bool,
    "given_labels": bool,
}
_MODIFIERS = {
    "source": object,
    "target": object,
    "feature": object,
    "level": str,
    "p_adjusted": float,
    **_RATIOS,
    "per_step": bool,
}
_SPLITS = {
    "factor": int,
    "parent": int,
    "depth": int,
    "left": object,
    "right": object,
    "loss": float,
    "height": float,
    "cut": bool,
}
_PATTERNS = {
    "kind": str,
    "factor": int,
    "label": object,
    "labels": object,
    "share": float,
    "n_rows": int,
}


def link_table(inside: Description) -> pd.DataFrame:
    """One row for each direct link."""
    rows = [
        link._asdict()
        | _ends(inside, link.first, link.second)
        | {"p_value": np.exp(link.log_p), "p_adjusted": np.exp(link.log_adjusted)}
        for link in inside.links
    ]
    return _frame(rows, _LINKS)


def modifier_table(inside: Description) -> pd.DataFrame:
    """One row for each level of each feature that changes an edge's odds ratio."""
    rows = [
        row._asdict()
        | _ends(inside, row.first, row.second)
        | {"p_adjusted": math.exp(row.log_adjusted)}
        for row in inside.modifications
    ]
    return _frame(rows, _MODIFIERS)


def cross_table(inside: Description, a: int, b: int) -> pd.DataFrame:
    """One row for each value of a with each value of b, of those that occur."""
    assert inside.inside is not None and inside.inside.crosstabs is not None
    cells = inside.inside.crosstabs.between([a], [b])
    rows, columns = np.nonzero(np.outer(inside.occurs(a), inside.occurs(b)))
    spellings = inside.labels.spellings
    table = {
        "source_value": pd.Series([spellings[a][value] for value in rows], dtype=object),
        "target_value": pd.Series([spellings[b][value] for value in columns], dtype=object),
    }
    sizes = {name: matrix[rows, columns].astype(float) for name, matrix in cells._asdict().items()}
    return pd.DataFrame(table | sizes)


def split_table(inside: Description) -> pd.DataFrame:
    """One row for each split of each factor's tree."""
    rows: list[dict[str, Any]] = []
    for factor, tree in enumerate(inside.trees):
        names = tuple(inside.names[label] for label in tree.order)
        first_row = len(rows)
        for split in tree.splits:
            parent = -1 if split.parent < 0 else first_row + split.parent
            own = {
                "factor": factor,
                "parent": parent,
                "depth": 0 if parent < 0 else rows[parent]["depth"] + 1,
                "left": names[split.start : split.middle],
                "right": names[split.middle : split.stop],
            }
            rows.append(split._asdict() | own)
    return _frame(rows, _SPLITS)


def pattern_table(inside: Description) -> pd.DataFrame:
    """One row for each pattern."""
    rows = []
    for factor, pattern in inside.patterns:
        label = None if pattern.label is None else inside.names[pattern.label]
        labels = tuple(inside.names[label] for label in pattern.labels)
        rows.append(pattern._asdict() | {"factor": factor, "label": label, "labels": labels})
    return _frame(rows, _PATTERNS)


def with_sizes(table: pd.DataFrame, inside: Description, positions: np.ndarray) -> pd.DataFrame:
    """A table of some pairs, with what the inside knows of them, if it was measured."""
    if inside.inside is None:
        return table
    n_labels = len(inside.names)
    sizes = inside.inside.sizes._asdict()
    first, second = np.triu_indices(n_labels, 1)
    linked = [pair_index(link.first, link.second, n_labels) for link in inside.links]
    table = table.assign(
        **{name: values[positions].astype(float) for name, values in sizes.items()},
        direct=np.isin(positions, linked),
        per_step=inside.has_steps[first, second][positions],
    )
    if inside.inside.modifiers is not None:
        surest: dict[int, Hashable] = {}
        for row in inside.modifications:
            surest.setdefault(int(pair_index(row.first, row.second, n_labels)), row.feature)
        tested = pd.Series(map(surest.get, positions.tolist()), dtype=object)
        # Where the sign changes with a third label, no ratio given the features is the edge's size.
        has_third = np.isin(inside.pairs.modifier[positions], range(n_labels)) & (
            table["sign"] == 0
        )
        table.loc[has_third, list(Ratios._fields)] = np.nan
        table["modifier"] = pd.Series(np.where(has_third, table["modifier"], tested), dtype=object)
    # The pair's test gives no sign unless a trend is most of the dependence.
    lacks_sign = table["per_step"] & (table["sign"] == 0) & table["modifier"].isna()
    directions = sure_directions(Ratios._make(table[name].to_numpy() for name in Ratios._fields))
    table["sign"] = np.where(lacks_sign, directions, table["sign"])
    return table


def _ends(inside: Description, a: int, b: int) -> dict[str, Any]:
    per_step = bool(inside.has_steps[a, b])
    return {"source": inside.names[a], "target": inside.names[b], "per_step": per_step}


def _frame(rows: list[dict[str, Any]], types: dict[str, Any]) -> pd.DataFrame:
    columns = {
        name: pd.Series([row[name] for row in rows], dtype=kind) for name, kind in types.items()
    }
    return pd.DataFrame(columns)
