"""The one type of whatever ilf tells a user beside a result."""

from typing import Self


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
