"""Normal scores: each column's values are replaced by Φ⁻¹ of their ranks.

Distances between rows then do not depend on how skewed a column is, as the splits of a tree do not.
The map is piecewise linear, through the mean value and the mean score of each of some equal bins.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from ilf.data.design import FEWEST_AVERAGED_ROWS

#: Enough to follow any smooth distribution; not tuned.
_MOST_BINS = 32
#: A bound on time.
_MOST_ROWS = 4000


@dataclass(frozen=True, eq=False)
class NormalScores:
    """``values`` and their ``scores`` are (columns, bins).

    With ``n_cosines``, a column of rank u in (0, 1) becomes cos(π k u) / k, for k up to that.
    Over all k, the squared distance between two values is then proportional to |u - u'|. So a
    kernel on these columns favours effects that add up, of any shape.
    """

    values: np.ndarray
    scores: np.ndarray
    n_cosines: int = 0

    @classmethod
    def fit(cls, X: np.ndarray) -> Self:
        """From dense rows in random order."""
        ordered = np.sort(X[:_MOST_ROWS].T, axis=1)
        n_rows = ordered.shape[1]
        n_bins = int(np.clip(n_rows // FEWEST_AVERAGED_ROWS, 1, _MOST_BINS))
        edges = np.arange(n_bins + 1) * n_rows // n_bins
        sizes = np.diff(edges)
        values = np.add.reduceat(ordered, edges[:-1], axis=1, dtype=np.float64) / sizes
        by_rank = ndtri((np.arange(n_rows) + 0.5) / n_rows)
        by_bin = np.add.reduceat(by_rank, edges[:-1]) / sizes
        # Bins that hold one and the same value share their mean score.
        is_tied = values[:, :, None] == values[:, None, :]
        return cls(values, is_tied @ by_bin / is_tied.sum(axis=2))

    def apply(self, X: np.ndarray) -> np.ndarray:
        mapped = np.empty(X.shape[::-1], dtype=X.dtype)
        for j, column in enumerate(np.ascontiguousarray(X.T)):
            mapped[j] = np.interp(column, self.values[j], self.scores[j])
        if self.n_cosines:
            angles = np.pi * ndtr(mapped)
            mapped = np.vstack([np.cos(k * angles) / k for k in range(1, self.n_cosines + 1)])
        return np.ascontiguousarray(mapped.T)
