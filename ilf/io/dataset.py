"""What every reader and generator returns."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from ilf._utils.notes import Note

#: The key in ``Y.attrs`` for the file's own off and on words. It is there only beside labels that
#: keep values of their own, where results that mixed the file's words with 0 and 1 would look odd.
ON_OFF_WORDS = "ilf_on_off"
#: The key in ``Y.attrs`` for ``presence`` and ``label_map``, so that ``like`` reads cells alike.
RESPELLING = "ilf_respelling"


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features and labels with the same rows.

    Attributes
    ----------
    X : DataFrame
        Numbers, dates, ``category`` columns for nominal features, and string columns for text.
        A sparse file gives sparse columns whose fill value is 0.
    Y : DataFrame
        One column per label, with NaN where the file has no value. A label that is on or off
        is 1 and 0; any other keeps its numbers, or is a ``category``.
    ids : DataFrame or None
        Columns that identify rows. They are not features.
    weights : Series or None
        The rows' weights, if the file gives any.
    notes : tuple of str
        What the reader inferred or left out, one sentence each. Those that may make a result
        wrong have ``is_doubt``.
    factors : tuple of tuples, or None
        The true label factors, for synthetic data.
    groups : Series or None
        Each row's subject, as text, where several rows may share one.
    """

    X: pd.DataFrame
    Y: pd.DataFrame
    ids: pd.DataFrame | None = None
    weights: pd.Series | None = None
    notes: tuple[Note, ...] = ()
    factors: tuple[tuple[str, ...], ...] | None = None
    groups: pd.Series | None = None


def as_notes(sentences: Iterable[str]) -> tuple[Note, ...]:
    """Readers add plain sentences, and a `Note` only for a doubt."""
    return tuple(text if isinstance(text, Note) else Note(text) for text in sentences)
