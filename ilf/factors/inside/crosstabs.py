"""The cross table of every pair of labels: which values go together, given the features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ilf.data.chunks import row_chunks
from ilf.factors.inside.residuals import LabelResiduals

_FEWEST_ROWS_AT_ONCE = 1000


class ValuePairs(NamedTuple):
    """Matrices with an entry for a value u of a label a and a value v of a label b.

    Attributes
    ----------
    observed : Σ_i w_i [a_i = u, b_i = v], over the rows in which both labels are known.
    expected : Σ_i w_i P(a = u | x_i) P(b = v | x_i), over the same rows.
    odds_ratio, odds_ratio_low, odds_ratio_high : of u and v against the two labels' references.
    """

    observed: np.ndarray
    expected: np.ndarray
    odds_ratio: np.ndarray
    odds_ratio_low: np.ndarray
    odds_ratio_high: np.ndarray


class Crosstabs(NamedTuple):
    """Symmetric matrices of all values. Label j's are the rows ``first[j]:first[j + 1]``."""

    first: np.ndarray
    matrices: ValuePairs

    def between(self, a: Sequence[int], b: Sequence[int]) -> ValuePairs:
        """The values of some labels with those of others."""
        block = np.ix_(self._values_of(a), self._values_of(b))
        return ValuePairs._make(matrix[block] for matrix in self.matrices)

    def select(self, labels: list[int]) -> "Crosstabs":
        """Those of some labels, in that order."""
        first = np.cumsum([0, *np.diff(self.first)[labels]])
        return Crosstabs(first, self.between(labels, labels))

    def _values_of(self, labels: Sequence[int]) -> np.ndarray:
        return np.concatenate([np.arange(self.first[j], self.first[j + 1]) for j in labels])


def count_values(data: LabelResiduals) -> Crosstabs:
    """The observed and expected rows, with weights of mean 1. The ratios are left NaN."""
    sample = data.sample
    first = np.cumsum([0, *sample.n_values])
    observed = np.zeros((first[-1], first[-1]))
    expected = np.zeros_like(observed)
    for rows in row_chunks(data.n_rows, first[-1], _FEWEST_ROWS_AT_ONCE):
        has_value = np.empty((first[-1], rows.stop - rows.start), dtype=np.float32)
        chances = np.empty_like(has_value)
        for label in range(sample.n_labels):
            own = slice(first[label], first[label + 1])
            # Each side of a product takes the root of the row's weight.
            roots = np.sqrt(data.weights[rows])
            if sample.observed is not None:
                roots = roots * sample.observed[rows, label]
            values = np.arange(sample.n_values[label])[:, None]
            has_value[own] = roots * (sample.labels[rows, label] == values)
            chances[own] = roots * data.value_probabilities(label, rows)
        observed += has_value @ has_value.T
        expected += chances @ chances.T
    matrices = ValuePairs(
        observed=observed.astype(np.float32),
        expected=expected.astype(np.float32),
        odds_ratio=np.full(observed.shape, np.nan, dtype=np.float32),
        odds_ratio_low=np.full(observed.shape, np.nan, dtype=np.float32),
        odds_ratio_high=np.full(observed.shape, np.nan, dtype=np.float32),
    )
    return Crosstabs(first, matrices)
