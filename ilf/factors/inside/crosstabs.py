"""The cross table of every pair of labels: which values go together, given the features."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ilf._utils.parallel import Workers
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


def count_values(data: LabelResiduals, workers: Workers) -> Crosstabs:
    """The observed and expected rows, with weights of mean 1. The ratios are left NaN."""
    observed, expected = workers.map("Counting", _products, [_has_value, _chances], data)
    matrices = ValuePairs(
        observed=observed,
        expected=expected,
        odds_ratio=np.full(observed.shape, np.nan, dtype=np.float32),
        odds_ratio_low=np.full(observed.shape, np.nan, dtype=np.float32),
        odds_ratio_high=np.full(observed.shape, np.nan, dtype=np.float32),
    )
    return Crosstabs(np.cumsum([0, *data.sample.n_values]), matrices)


def _has_value(data: LabelResiduals, label: int, rows: slice) -> np.ndarray:
    values = np.arange(data.sample.n_values[label], dtype=data.sample.labels.dtype)
    return np.asarray(np.ascontiguousarray(data.sample.labels[rows, label]) == values[:, None])


def _chances(data: LabelResiduals, label: int, rows: slice) -> np.ndarray:
    return data.value_probabilities(label, rows)


def _products(
    of_label: Callable[[LabelResiduals, int, slice], np.ndarray], data: LabelResiduals
) -> np.ndarray:
    """Σ_i w_i f_ui f_vi for each two values u and v, from each label's f as (values, rows)."""
    sample = data.sample
    first = np.cumsum([0, *sample.n_values])
    sums = np.zeros((first[-1], first[-1]))
    for rows in row_chunks(data.n_rows, first[-1], _FEWEST_ROWS_AT_ONCE):
        # Each side of a product takes the root of the row's weight.
        roots = np.sqrt(data.weights[rows])
        values = np.empty((first[-1], len(roots)), dtype=np.float32)
        for label in range(sample.n_labels):
            own_roots = roots if sample.observed is None else roots * sample.observed[rows, label]
            values[first[label] : first[label + 1]] = own_roots * of_label(data, label, rows)
        sums += values @ values.T
    return sums.astype(np.float32)
