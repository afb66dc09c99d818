"""The one exception that bad input raises, and the one way to warn."""

import inspect
import warnings
from collections.abc import Collection

from ilf._utils.text import listing

#: Packages whose frames stand between the user's line and a warning.
_GO_BETWEENS = ("ilf", "sklearn", "joblib", "contextlib", "functools")


class InputError(ValueError):
    """A file, table or argument that ilf cannot use. The message names the cause."""


class ILFWarning(UserWarning):
    """The base class of every warning that ilf gives.

    Examples
    --------
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("ignore", ILFWarning)
    """


def warn(message: str, category: type[ILFWarning] = ILFWarning) -> None:
    """Warn at the caller's own line, however deep in ilf the cause was found."""
    frame = inspect.currentframe()
    depth = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _GO_BETWEENS:
        frame = frame.f_back
        depth += 1
    warnings.warn(str(message), category, stacklevel=depth)


def check_choice(argument: str, value: object, choices: Collection[object]) -> None:
    """Refuse a value that is not one of the choices."""
    if value not in list(choices):
        raise InputError(f"{argument} must be one of {listing(choices, 30)}, not {value!r}.")
