"""A label set as a series of yes-or-no steps, so that one binary chain serves any labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ilf.data.indicators import column_labels, column_values
from ilf.decision.table import FactorTable


class Split(NamedTuple):
    """The paths that ask a step, as places among `all_sets`: where a no and a yes lead.

    ``earlier_yeses`` is (paths, earlier steps), and ``is_opening`` marks the path that has none.
    """

    no: np.ndarray
    yes: np.ndarray
    earlier_yeses: np.ndarray
    is_opening: np.ndarray


class Listing(NamedTuple):
    """A table of `all_sets`, and how each step splits the paths that lead to them."""

    table: FactorTable
    splits: list[Split]


@dataclass(frozen=True, eq=False)
class Steps:
    """Step q asks whether ``label[q]``, known to be in [low, high), is at least ``cut[q]``.

    A binary label is one step. A label of K values is K - 1, each of which halves a range of its
    values, and only the steps on the way to its value are asked. Every value that a label can
    have is thus within reach, whether or not it was ever seen.
    """

    label: np.ndarray
    low: np.ndarray
    cut: np.ndarray
    high: np.ndarray
    n_values: np.ndarray

    @classmethod
    def of(cls, n_values: np.ndarray, order: np.ndarray) -> Self:
        """The steps of the labels, taken in this order."""
        steps = [(label, *split) for label in order for split in _halvings(0, n_values[label])]
        label, low, cut, high = np.array(steps, dtype=np.int64).T.copy()
        return cls(label, low, cut, high, n_values)

    def answers(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which steps are asked, and which say yes: (..., steps) each, from (..., labels)."""
        values = codes[..., self.label]
        is_asked = (self.low <= values) & (values < self.high)
        return is_asked, is_asked & (values >= self.cut)

    def chances(self, on: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probability of a no and of a yes at each step, from the labels' marginals."""
        by_value = np.zeros((self.n_values.sum(), len(on)))
        by_value[self._columns] = on.T
        binary_ones = self._columns[self.n_values[column_labels(self.n_values)] == 2]
        by_value[binary_ones - 1] = 1 - by_value[binary_ones]
        no, yes = self._sides
        return (no @ by_value).T, (yes @ by_value).T

    def marginals(self, rates: np.ndarray) -> np.ndarray:
        """The labels' marginals, from each step's probability of a yes if it is asked."""
        no, yes = self._sides
        logs = np.log(np.maximum(1 - rates, 1e-300)) @ no + np.log(np.maximum(rates, 1e-300)) @ yes
        logs = logs.take(self._columns, axis=1)
        return np.where(logs > -690, np.exp(logs), 0)

    @cached_property
    def listing(self) -> Listing:
        """A path is known by the set that it would end in if every later answer were a no."""
        sets = all_sets(self.n_values)
        is_asked, is_yes = self.answers(sets)
        splits = []
        for q, label in enumerate(self.label):
            no = np.flatnonzero(is_asked[:, q] & ~is_yes[:, q:].any(axis=1))
            stride = self.n_values[label + 1 :].prod()
            earlier = is_yes[no, :q]
            yes = no + (self.cut[q] - self.low[q]) * stride
            splits.append(Split(no, yes, earlier.astype(np.float64), earlier.sum(axis=1) == 0))
        labels = range(len(self.n_values))
        table = FactorTable(labels, sets, np.eye(1, len(sets)), n_values=self.n_values)
        return Listing(table, splits)

    @cached_property
    def _columns(self) -> np.ndarray:
        """The place of each column of `indicators` among all labels' values."""
        first = np.cumsum(self.n_values) - self.n_values
        return np.asarray(first[column_labels(self.n_values)] + column_values(self.n_values))

    @cached_property
    def _sides(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """The values that a no and a yes lead to, as (steps, all labels' values)."""
        first = (np.cumsum(self.n_values) - self.n_values)[self.label, None]
        values = np.arange(self.n_values.sum()) - first
        low = self.low[:, None]
        cut = self.cut[:, None]
        high = self.high[:, None]
        no = (low <= values) & (values < cut)
        yes = (cut <= values) & (values < high)
        return sparse.csr_array(no, dtype=np.float64), sparse.csr_array(yes, dtype=np.float64)


def all_sets(n_values: np.ndarray) -> np.ndarray:
    """Every set, in the order of ``np.ravel_multi_index``."""
    return np.array(list(np.ndindex(*n_values)), dtype=np.uint8)


def _halvings(low: int, high: int) -> Iterator[tuple[int, int, int]]:
    if high - low > 1:
        cut = (low + high) // 2
        yield low, cut, high
        yield from _halvings(low, cut)
        yield from _halvings(cut, high)
