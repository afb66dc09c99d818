"""Read a table of a model's predicted probabilities."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf._utils.files import PathLike
from ilf._utils.text import listing
from ilf.data.column_kinds import has_id_name
from ilf.data.spellings import loose
from ilf.io.dataset import Dataset
from ilf.io.feature_table import FeatureTable
from ilf.io.formats import naming, read_table
from ilf.io.joining import plain_ids
from ilf.io.roles import Roles
from ilf.io.selection import find
from ilf.io.table import Table

_AFFIX = r"p|pr|probs?|proba|probability|pred|predicted|score"
_POSITION = re.compile(r"(column_|V|X)?\d+")


def read_probabilities(
    path: PathLike, labels: Sequence[str] | None, rows: Dataset | None, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """A column for each label, and the file's other columns. Each is checked to lie in 0 to 1.

    With ``rows``, they come in its order: by an id that both have, or else by position.
    """
    with naming(path):
        table = read_table(Path(path).expanduser(), notes)
        roles = Roles(table, [], is_training=False)
        if labels is not None:
            roles.take_features(_columns_for(labels, table, notes), None)
        P, _ = FeatureTable(roles, None if labels is None else ()).read(None, None, (), "", None)
        for name, column in P.items():
            values = pd.to_numeric(np.asarray(column), errors="coerce")
            if (is_bad := ~((values >= 0) & (values <= 1))).any():
                row = int(is_bad.argmax())
                raise InputError(
                    f"{name!r} has {column.iloc[row]} in row {row + 1}, but a probability lies "
                    "between 0 and 1."
                )
        P, ids = P if labels is None else P.set_axis(labels, axis=1), roles.id_frame()
        if rows is None:
            return P, ids
        order = _order(ids, len(P), rows, notes)
    ids = None if ids is None else ids.iloc[order].reset_index(drop=True)
    return P.iloc[order].reset_index(drop=True), ids


def _columns_for(labels: Sequence[str], table: Table, notes: list[str]) -> list[str]:
    """Columns named as ``p_red`` or else as ``red``; or by position, if they are only numbered."""
    affixed = {}
    for name in table.columns:
        bare = re.sub(rf"^({_AFFIX})\W+|\W+({_AFFIX})$", "", loose(name))
        if bare != loose(name):
            affixed[bare] = name
    if all(loose(label) in affixed for label in labels):
        return [affixed[loose(label)] for label in labels]
    numbered = [n for n in table.columns if n not in table.unnamed and not has_id_name(n)]
    are_named: Collection[str | None] = find(list(labels), table.columns).values()
    if (
        None in are_named
        and len(numbered) == len(labels)
        and all(map(_POSITION.fullmatch, numbered))
    ):
        notes.append(f"Took the columns of probabilities in the labels' order: {listing(labels)}.")
        return numbered
    if absent := [label for label, name in zip(labels, are_named, strict=True) if name is None]:
        raise InputError(
            f"It has no probabilities for {listing(absent)}. Its columns are "
            f"{listing(table.columns, 12)}."
        )
    return list(labels)


def _order(ids: pd.DataFrame | None, n_rows: int, rows: Dataset, notes: list[str]) -> np.ndarray:
    if ids is not None and rows.ids is not None:
        for ours, theirs in find(list(rows.ids), list(ids)).items():
            if theirs is not None and (known := pd.Index(plain_ids(ids[theirs]))).is_unique:
                order = known.get_indexer(plain_ids(rows.ids[ours]))
                if _POSITION.fullmatch(ours) and not np.array_equal(order, np.arange(n_rows)):
                    raise InputError(
                        "Its unnamed index differs from that of the labels. To match rows by it, "
                        "name it 'id' in both files; to match them by position, leave it out."
                    )
                if (order < 0).any():
                    absent = listing(rows.ids[ours][order < 0])
                    raise InputError(f"It has no row for the {ours!r} {absent}.")
                notes.append(f"Matched the probabilities to the rows by {ours!r}.")
                return np.asarray(order)
    if n_rows != len(rows.Y):
        raise InputError(f"It has {n_rows:,} rows, but the labels have {len(rows.Y):,}.")
    return np.arange(n_rows)
