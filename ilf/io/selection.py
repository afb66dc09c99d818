"""Find the columns that a user names, whatever their letter case and spacing."""

import difflib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from fnmatch import fnmatchcase

from ilf._utils.errors import InputError
from ilf._utils.text import listing
from ilf.data.spellings import loose

Names = str | Iterable[str]
Found = dict[str, str | None]  # each name asked for, and the file's name for it


def expand(
    names: Names, columns: Collection[str], fits: Callable[[str], bool] = lambda name: True
) -> list[str]:
    """The names in a list, or in text with commas between them, where ``*`` and ``?`` match any.

    A pattern also takes names that differ in case or spacing, if ``fits`` accepts them or
    there are no others.
    """
    if not isinstance(names, str):
        try:
            return list(dict.fromkeys(map(str, names)))
        except TypeError:
            raise InputError(f"Expected column names, not {names!r}.") from None
    known = set(map(loose, columns))
    expanded = []
    for part in (
        [names] if loose(names) in known else filter(None, map(str.strip, names.split(",")))
    ):
        matches = []
        if loose(part) not in known and any(mark in part for mark in "*?["):
            alike = [
                n for n in columns if fnmatchcase(n, part) or fnmatchcase(loose(n), loose(part))
            ]
            matches = [name for name in alike if fnmatchcase(name, part) or fits(name)] or alike
        expanded += matches or [part]
    return list(dict.fromkeys(expanded))


def find(names: list[str], columns: Collection[str]) -> Found:
    """Match names exactly, or else loosely to a column that no other name claims."""
    found: Found = {name: name if name in columns else None for name in names}
    if None not in found.values():
        return found
    claimed = set(names)
    free = defaultdict(list)
    for column in columns:
        if column not in claimed:
            free[loose(column)].append(column)
    for name in names:
        if found[name] is None and (candidates := free.pop(loose(name), None)):
            if len(candidates) > 1:
                raise InputError(f"{name!r} could be any of the columns {listing(candidates)}.")
            found[name] = candidates[0]
    return found


def require(found: Found, columns: Collection[str], role: str) -> dict[str, str]:
    """Refuse names that were not found, and suggest what was meant."""
    if absent := [name for name, column in found.items() if column is None]:
        others = [column for column in columns if column not in found]
        close = difflib.get_close_matches(absent[0], others, 1, 0.7)
        hint = (
            f"Did you mean {close[0]!r}?" if close else f"The columns are {listing(columns, 12)}."
        )
        raise InputError(f"There is no column for the {role} {listing(absent)}. {hint}")
    return {name: column for name, column in found.items() if column is not None}
