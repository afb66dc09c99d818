"""A label set as a series of yes-or-no steps, so that one binary chain serves any labels."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ilf.data.indicators import by_column, by_label


class Steps(NamedTuple):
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
        by_value = np.hstack(by_label(on, self.n_values))
        no, yes = self._sides()
        return by_value @ no.T, by_value @ yes.T

    def marginals(self, rates: np.ndarray) -> np.ndarray:
        """The labels' marginals, from each step's probability of a yes if it is asked."""
        no, yes = self._sides()
        logs = np.log(np.maximum(1 - rates, 1e-300)) @ no + np.log(np.maximum(rates, 1e-300)) @ yes
        by_value = np.where(logs > -690, np.exp(logs), 0)
        return by_column(np.hsplit(by_value, np.cumsum(self.n_values)[:-1]))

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


def _halvings(low: int, high: int) -> Iterator[tuple[int, int, int]]:
    if high - low > 1:
        cut = (low + high) // 2
        yield low, cut, high
        yield from _halvings(low, cut)
        yield from _halvings(cut, high)
