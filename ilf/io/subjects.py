"""Ids that repeat because a subject has several rows."""

from collections.abc import Collection

import pandas as pd

from ilf.data.column_kinds import (
    MANY_CATEGORIES,
    has_id_name,
    is_named_id,
    is_prose,
    is_repeating_id,
)
from ilf.io.roles import Roles
from ilf.io.selection import Names, expand, find
from ilf.io.table import Columns, holds_lists

# With so many rows for each value, an id's effects can be learned. A convention.
_ROWS_FOR_A_CATEGORY = 20


def guess_groups(roles: Roles, groups: str | None, categorical: Names | None) -> None:
    """Take a repeating id as groups if asked to, and otherwise say that it could be."""
    if not roles.is_training or not (groups is None or roles.is_auto(groups)):
        return
    may_be_id = roles.free if roles.guess_ids or roles.ids else {}
    typed = {*roles.text, *find(expand(categorical or (), roles.free), roles.free).values()}
    names = [name for name in (*roles.ids, *may_be_id) if name not in typed]
    names = [name for name in names if not holds_lists(roles.table.columns.cells[name])]
    name = _subject_id(roles.table.columns.only(names), roles.ids)
    if name is None:
        return
    n_groups = roles.table.columns[name].nunique()
    found = f"The {roles.table.rows:,} rows have {n_groups:,} values of {name!r}"
    if groups is None:
        roles.notes.append(
            f"{found}. If they mark subjects, set groups to {name!r} and use the "
            "default test: one subject's rows, taken as independent, give false edges."
        )
        return
    roles.groups = name
    roles.free.pop(name, None)
    roles.notes.append(
        f"{found}: took it as groups, whose rows may depend on each other. "
        "Set groups to '' for none."
    )


def _subject_id(columns: Columns, ids: Collection[str]) -> str | None:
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


def is_coded_category(column: pd.Series, name: str) -> bool:
    """Whether a column's name says that its numbers, which repeat, are ids and no quantities."""
    return is_repeating_id(column, name) or (
        name.lower().endswith("id") and is_named_id(column.drop_duplicates(), name)
    )
