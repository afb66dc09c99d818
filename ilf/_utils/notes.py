"""The one type of whatever ilf tells a user beside a result."""

from collections.abc import Iterable
from typing import Self

from ilf._utils.errors import warn


class Note(str):
    """A sentence about how data were read, or about how far to trust a result.

    Attributes
    ----------
    is_doubt : bool
        The result may be wrong for this reason. Other notes only say what was done.
    """

    is_doubt: bool

    def __new__(cls, text: str, is_doubt: bool = False) -> Self:
        note = super().__new__(cls, text)
        note.is_doubt = is_doubt
        return note


def warn_of_doubts(notes: Iterable[Note]) -> None:
    """Give an `ILFWarning` for each note that is a doubt."""
    for note in notes:
        if note.is_doubt:
            warn(note)
