"""Sums within groups of rows, and how alike the rows of a group are."""

import numpy as np
from scipy import sparse


class Clusters:
    """Rows that share a number, such as one patient's visits or one postcode's homes."""

    def __init__(self, numbers: np.ndarray) -> None:
        _, self.of_row, self.sizes = np.unique(numbers, return_inverse=True, return_counts=True)
        entries = np.ones(len(numbers), np.float32), self.of_row, np.arange(len(numbers) + 1)
        self._members = sparse.csr_array(entries, (len(numbers), len(self.sizes)))

    def sums(self, values: np.ndarray) -> np.ndarray:
        """From (..., rows) to (..., groups)."""
        return np.asarray(values @ self._members)

    def correlation(self, errors: np.ndarray, spreads: np.ndarray) -> np.ndarray:
        """The intraclass correlation of errors e with standard deviations s, (..., rows).

        It is Σ e_i e_j / Σ s_i s_j over the pairs of rows in a group, within [0, 1]. Each group's
        pairs are divided by its size, so that one large group does not decide.
        """
        shared, most = (
            (self.sums(v) ** 2 - self.sums(v**2)) @ (1 / self.sizes) for v in (errors, spreads)
        )
        return np.asarray(shared / (most + 1e-9)).clip(0, 1)

    def shares(self, correlation: float) -> np.ndarray:
        """A row's worth beside a lone one: 1 / (1 + (its group's size - 1) · correlation)."""
        return (1 / (1 + (self.sizes - 1) * correlation)).astype(np.float32)[self.of_row]
