"""Ids that repeat because a subject has several rows."""

from ilf._utils.notes import Note
from ilf.data.subjects import subject_id
from ilf.io.roles import Roles
from ilf.io.selection import Names, expand, find
from ilf.io.table import holds_lists


def guess_groups(roles: Roles, groups: str | None, categorical: Names | None) -> None:
    """Take a repeating id as groups if asked to, and otherwise say that it could be."""
    if not roles.is_training or not (groups is None or roles.is_auto(groups)):
        return
    may_be_id = roles.free if roles.guess_ids or roles.ids else {}
    typed = {*roles.text, *find(expand(categorical or (), roles.free), roles.free).values()}
    names = [name for name in (*roles.ids, *may_be_id) if name not in typed]
    names = [name for name in names if not holds_lists(roles.table.columns.cells[name])]
    name = subject_id(roles.table.columns.only(names), roles.ids)
    if name is None:
        return
    n_groups = roles.table.columns[name].nunique()
    found = f"The {roles.table.rows:,} rows have {n_groups:,} values of {name!r}"
    if groups is None:
        roles.notes.append(
            Note(
                f"{found}. If they mark subjects, set groups to {name!r} and use the "
                "default test: one subject's rows, taken as independent, give false edges.",
                is_doubt=True,
            )
        )
        return
    roles.groups = name
    roles.free.pop(name, None)
    roles.notes.append(
        f"{found}: took it as groups, whose rows may depend on each other. "
        "Set groups to '' for none."
    )
