"""Rules that the binary labels obey in the rows themselves, whatever the features are."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ilf.data.chunks import row_chunks
from ilf.data.label_sets import GAP

# These constants are tuned, not derived.
#: A rule over many labels that holds this often counts as exact: the rest are slips.
EXACT = 0.99
#: A label is said to mostly mean "none of the others" from this share on.
_MOSTLY = 0.85
#: A rule needs at least this many rows to speak of.
_FEWEST_ROWS = 10
#: A label shuns another if they are together in at most this share of the expected rows.
_SHUNNED = 0.5
#: The others must come in company this many times as often as a "none" label does.
_MORE_COMPANY = 1.5
_SETS_AT_ONCE = 256


class Pattern(NamedTuple):
    """A plain cause of dependence. It holds in a ``share`` of the ``n_rows`` it speaks of."""

    kind: str
    label: int | None
    labels: tuple[int, ...]
    share: float
    n_rows: int

    @property
    def is_wide(self) -> bool:
        """It can hold a whole factor together."""
        return self.kind in ("none_of_the_others", "exactly_one", "shared_tendency")


class PairCounts(NamedTuple):
    """For labels (a, b): the rows in which both are known; and of those, a is on, or both are."""

    known: np.ndarray
    first: np.ndarray
    both: np.ndarray

    @property
    def expected(self) -> np.ndarray:
        """The rows with both on, if the two were independent."""
        return np.asarray(self.first * self.first.T / self.known.clip(1))

    def among(self, labels: np.ndarray) -> "PairCounts":
        """Those of some labels."""
        return PairCounts._make(counts[np.ix_(labels, labels)] for counts in self)


@dataclass(frozen=True, eq=False)
class SeenSets:
    """The distinct rows of labels, with `GAP` where one is missing, and how often each occurs."""

    sets: np.ndarray
    counts: np.ndarray
    is_binary: np.ndarray

    @cached_property
    def pairs(self) -> PairCounts:
        n_labels = len(self.is_binary)
        n_known, n_first, n_both = np.zeros((3, n_labels, n_labels))
        for rows in row_chunks(len(self.sets), n_labels):
            on = self._on(rows)
            is_gap = self.sets[rows] == GAP
            counts = self.counts[rows].astype(np.float32)
            known = np.float32(~is_gap if is_gap.any() else ~is_gap[:, :1])
            n_known += (known.T * counts) @ known
            n_first += (on.T * counts) @ known
            n_both += (on.T * counts) @ on
        return PairCounts(n_known, n_first, n_both)

    @cached_property
    def covers(self) -> list[Pattern]:
        """The labels that mean "none of the others", and the sets in which a row has exactly one.

        Both begin with a label that is on just when all the labels that it excludes are off.
        """
        pairs = self.pairs
        is_exclusive = pairs.both <= (1 - EXACT) * np.minimum(pairs.first, pairs.first.T)
        is_shunned = (pairs.both <= _SHUNNED * pairs.expected) & (pairs.expected > 0)
        found: dict[int, Pattern] = {}
        for excluded in (is_shunned & is_exclusive, is_shunned):
            for label in self._candidates(excluded):
                cover = found.get(label) or self._cover(label, excluded[label])
                if cover is not None:
                    found[label] = cover
        # Where several labels pass for the "none" of each other, none of them is.
        distinct = dict.fromkeys(
            cover
            for cover in found.values()
            if cover.label is None or found.keys().isdisjoint(cover.labels)
        )
        return list(distinct)

    @property
    def none_labels(self) -> list[int]:
        """The labels that the others decide, since they mean exactly "none of them"."""
        return [c.label for c in self.covers if c.label is not None and c.share >= EXACT]

    @property
    def mostly_none_labels(self) -> list[int]:
        """Those, and the labels that mostly mean it."""
        return [cover.label for cover in self.covers if cover.label is not None]

    def number_on(self, labels: np.ndarray) -> np.ndarray:
        """Of the rows in which some labels are all known: how many have 0, 1, and more of them."""
        values = self.sets[:, labels]
        is_known = (values != GAP).all(axis=1)
        return np.bincount((values == 1).sum(axis=1).clip(0, 2), self.counts * is_known, 3)

    def _on(self, rows: slice) -> np.ndarray:
        return np.asarray((self.sets[rows] == 1) & self.is_binary, dtype=np.float32)

    def _candidates(self, excluded: np.ndarray) -> list[int]:
        """The labels for which few rows have neither the label nor any that it excludes."""
        n_on = self.pairs.first.diagonal()
        n_empty = np.zeros(len(excluded))
        left = np.flatnonzero((n_on >= _FEWEST_ROWS) & excluded.any(axis=1))
        members = (excluded | np.eye(len(excluded), dtype=bool)).T.astype(np.float32)
        for start in range(0, len(self.sets), _SETS_AT_ONCE):
            rows = slice(start, start + _SETS_AT_ONCE)
            may_be_on = np.float32(self.sets[rows] != 0)
            n_empty[left] += self.counts[rows] @ (may_be_on @ members[:, left] == 0)
            left = left[n_on[left] >= _MOSTLY * (n_on + n_empty)[left]]
            if len(left) == 0:
                break
        return list(left.tolist())

    def _cover(self, label: int, is_excluded: np.ndarray) -> Pattern | None:
        others = np.flatnonzero(is_excluded)
        on = self.sets[:, others] == 1
        # A rare label may avoid this one by chance. It belongs only if some row needs it.
        is_needed = on[(on.sum(axis=1) == 1) & (self.sets[:, label] == 0)].any(axis=0)
        others = others[is_needed | (self.pairs.expected[label, others] > _FEWEST_ROWS)]
        members = np.sort(np.append(others, label))
        n_empty, n_single, n_several = self.number_on(members)
        n_rows = round(n_empty + n_single + n_several)
        if n_rows < _FEWEST_ROWS:
            return None
        if len(others) and n_single >= EXACT * n_rows:
            return Pattern("exactly_one", None, tuple(members.tolist()), n_single / n_rows, n_rows)
        counts = self.counts * (self.sets[:, members] != GAP).all(axis=1)
        n_others = (self.sets[:, others] == 1).sum(axis=1)
        is_on = self.sets[:, label] == 1
        n_on = counts @ is_on
        n_alone = counts @ (is_on & (n_others == 0))
        n_any = counts @ (n_others > 0)
        n_mixed = counts @ (n_others > 1)
        if n_alone < _MOSTLY * (n_on + n_empty) or min(n_alone, n_mixed) < _FEWEST_ROWS:
            return None
        if n_mixed / n_any < _MORE_COMPANY * (1 - n_alone / n_on):
            return None
        n_rows = round(n_on + n_empty)
        return Pattern(
            "none_of_the_others", label, tuple(others.tolist()), n_alone / n_rows, n_rows
        )
