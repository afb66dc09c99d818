"""Column names: reading them, and matching a later frame to them."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf._utils.text import listing
from ilf.data.column_kinds import has_id_name
from ilf.data.frames import as_pandas
from ilf.data.vectors import with_vectors_opened


def column_names(frame: pd.DataFrame, kind: str) -> tuple[tuple[Hashable, ...], bool]:
    """A frame's names as plain text or whole numbers, and whether they are more than positions."""
    names = tuple(frame.columns.tolist())
    if set(map(type, names)) != {str}:
        names = tuple(
            int(name) if isinstance(name, int | np.integer) else str(name) for name in names
        )
    if len(set(names)) < len(names):
        index = pd.Index(names, dtype=object)
        repeated = listing(index[index.duplicated()].unique())
        raise InputError(f"More than one {kind} column is named {repeated}. Rename or drop one.")
    return names, not _are_positions(names)


def align_columns(table: Any, names: tuple[Hashable, ...], kind: str) -> Any:
    """Pick a frame's columns by name. Without names on both sides, go by position."""
    table = as_pandas(table)
    if not isinstance(table, pd.DataFrame):
        return table
    given, named = column_names(table, kind)
    if given == names:
        return table
    position = {name: j for j, name in enumerate(given)}
    missing = [name for name in names if name not in position]
    if not missing:
        return table.iloc[:, [position[name] for name in names]]
    if not named or _are_positions(names):
        return table
    raise InputError(f"These {kind} columns are missing: {listing(missing)}.")


def word_names(column: Hashable, terms: Iterable[str], is_alone: bool) -> list[str]:
    """The names of a text column's terms. Beside other columns, they say where they are from."""
    return [term if is_alone else f"{column}: {term}" for term in terms]


def columns_behind(table: Any, features: tuple[Hashable, ...]) -> Any:
    """As `align_columns`, for features of which some may be the words of a text column."""
    table = as_pandas(table)
    if not isinstance(table, pd.DataFrame):
        return table
    table = with_vectors_opened(table, set(features))
    given, _ = column_names(table, "feature")
    if len(given) == 1 and given[0] not in features and table.dtypes.iloc[0].kind == "O":
        return table
    present, starts = set(given), {f"{name}: ": name for name in given}

    def source(feature: Hashable) -> Hashable:
        if feature in present or not isinstance(feature, str):
            return feature
        return starts.get(feature[: feature.rfind(": ") + 2], feature)

    # An id may be the groups.
    used = dict.fromkeys(map(source, features))
    ids = [name for name in given if name not in used and has_id_name(str(name))]
    return align_columns(table, (*used, *ids), "feature")


def known_as(names: tuple[Hashable, ...], earlier: tuple[Hashable, ...]) -> tuple[Hashable, ...]:
    """What columns were called earlier. Without names on both sides, go by position."""
    is_unnamed = _are_positions(names) or _are_positions(earlier)
    by_position = is_unnamed and len(names) == len(earlier) and set(names) != set(earlier)
    return earlier if by_position else names


def name_order(names: Sequence[Hashable]) -> np.ndarray:
    """The positions that sort the names: numbers first, then text."""
    keys = [(isinstance(name, str), name) for name in names]
    return np.array(sorted(range(len(names)), key=keys.__getitem__), dtype=np.intp)


def _are_positions(names: tuple[Hashable, ...]) -> bool:
    return names == tuple(range(len(names)))
