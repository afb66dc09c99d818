"""All the label sets that reach a probability, row by row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ilf.data.chunks import row_chunks
from ilf.decision.product import Tables, n_values_of, shape_of, some_rows, top_sets

#: Most lists are short, so the search starts narrow, and widens for the rows that need it.
_FIRST_WIDTH = 16
_WIDENING = 8


@dataclass(frozen=True, eq=False)
class Candidates(Sequence[Any]):
    """One row's label sets, likeliest first. It has a length, and can be indexed and iterated.

    Attributes
    ----------
    sets : ndarray of shape (sets, labels)
    probabilities : ndarray of shape (sets,)
    is_cut : bool
        Whether more sets belong in the list than the cap allows.
    """

    sets: np.ndarray
    probabilities: np.ndarray
    is_cut: bool

    def __len__(self) -> int:
        return len(self.sets)

    def __getitem__(self, place: Any) -> Any:
        return self.sets[place]

    def __contains__(self, labels: Any) -> bool:
        return bool((self.sets == np.asarray(labels)).reshape(len(self), -1).all(axis=1).any())


def sets_above(tables: Tables, least_log: float, most: int) -> list[Candidates]:
    """Each row's likeliest set, and its others of at least this log probability, up to ``most``."""
    n_rows, n_labels = shape_of(tables)
    # One set beyond the cap shows whether the list is cut.
    widest = min(most, math.prod(n_values_of(tables).tolist())) + 1
    width = min(_FIRST_WIDTH, widest)
    lists = {}
    open_rows = np.arange(n_rows)
    while len(open_rows):
        for chunk in row_chunks(len(open_rows), width * (n_labels + 16)):
            sets, logs = top_sets(some_rows(tables, open_rows[chunk]), width)
            lengths = np.count_nonzero(logs >= least_log, axis=1).clip(min=1)
            for place in np.flatnonzero((lengths < width) | (width == widest)):
                kept = slice(min(lengths[place], most))
                lists[open_rows[chunk][place]] = Candidates(
                    sets=sets[place, kept].copy(),
                    probabilities=np.exp(logs[place, kept]),
                    is_cut=bool(lengths[place] > most),
                )
        open_rows = np.setdiff1d(open_rows, list(lists))
        width = min(_WIDENING * width, widest)
    return [lists[row] for row in range(n_rows)]
