"""Ids that repeat because a subject has several rows."""

from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from ilf.data.column_kinds import (
    MANY_CATEGORIES,
    has_id_name,
    is_named_id,
    is_prose,
    is_repeating_id,
)

#: With so many rows for each value, an id's effects can be learned. A convention.
_ROWS_FOR_A_CATEGORY = 20


def subject_id(columns: Mapping[str, pd.Series], ids: Collection[str] = ()) -> str | None:
    """The repeating id to take as groups. One that is only listed in ``ids`` needs many values.

    Of several, it is the coarsest whose groups are too small to serve as categories, as patients
    are beside their studies and their hospitals; or else the finest.
    """
    named, listed = {}, {}
    for name in columns:
        if has_id_name(name):
            if is_repeating_id(column := columns[name], name) and not is_prose(column):
                named[name] = column.nunique()
        elif name in ids and is_repeating_id(column := columns[name], "id"):
            listed[name] = column.nunique()
    counts = named or {name: n for name, n in listed.items() if n >= MANY_CATEGORIES}
    if small := [n for n in counts if columns[n].count() < _ROWS_FOR_A_CATEGORY * counts[n]]:
        return min(small, key=counts.__getitem__)
    return max(counts, key=counts.__getitem__, default=None)


def is_coded_category(array: Any, name: str) -> bool:
    """Whether a column's name says that its numbers, which repeat, are ids and no quantities."""
    if not has_id_name(name):
        return False
    column = pd.Series(array, copy=False)
    if is_named_id(column, name):
        return False
    return is_repeating_id(column, name) or (
        name.lower().endswith("id") and is_named_id(column.drop_duplicates(), name)
    )
