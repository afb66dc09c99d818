"""The one exception that bad input raises, and the wording that its messages share."""

from collections.abc import Collection, Iterable


class InputError(ValueError):
    """A file, table or argument that ilf cannot use. The message names the cause."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quote a few names for a message: ``'a', 'b' and 3 more``."""
    quoted = [repr(name) for name in names]
    shown = ", ".join(quoted[:most])
    return shown if len(quoted) <= most else f"{shown} and {len(quoted) - most} more"


def check_choice(argument: str, value: object, choices: Collection[object]) -> None:
    """Refuse a value that is not one of the choices."""
    if value not in list(choices):
        raise InputError(f"{argument} must be one of {listing(choices, 30)}, not {value!r}.")
