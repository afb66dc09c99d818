"""Read a partition of the labels that the user gives."""

from collections import Counter
from collections.abc import Hashable, Iterable
from numbers import Integral
from typing import Any

from ilf._utils.errors import InputError
from ilf._utils.text import listing


def read_partition(
    given: Any, names: tuple[Hashable, ...], wanted: str
) -> tuple[tuple[int, ...], ...]:
    """Groups of label names, or of positions, as positions. Each label must be in exactly one.

    ``wanted`` begins the message for anything else: it names the argument and what that takes.
    """
    groups: list[Any] = list(given) if _is_collection(given) else [None]
    if not all(map(_is_collection, groups)):
        raise InputError(f"{wanted} or a list of lists of labels, not {given!r}.")
    groups = [list(group) for group in groups]
    listed = [label for group in groups for label in group]
    position: dict[Any, int] = {name: j for j, name in enumerate(names)}
    if all(isinstance(j, Integral) for j in listed) and all(isinstance(n, str) for n in names):
        position = {j: j for j in range(len(names))}
    if unknown := [label for label in listed if label not in position]:
        raise InputError(f"The partition names {listing(unknown)}, but Y has {listing(names)}.")
    uses = Counter(position[label] for label in listed)
    if repeated := [names[j] for j, count in uses.items() if count > 1]:
        raise InputError(f"The partition lists {listing(repeated)} more than once.")
    if missing := [name for j, name in enumerate(names) if j not in uses]:
        raise InputError(f"The partition omits {listing(missing)}.")
    return tuple(tuple(sorted(position[label] for label in group)) for group in groups if group)


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)
