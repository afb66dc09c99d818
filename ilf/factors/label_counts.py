"""What the distinct label sets say by themselves: frequencies, and which pairs can be judged."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ilf.data.chunks import row_chunks
from ilf.data.label_sets import GAP
from ilf.data.labels import LabelSchema

#: A label with fewer rows than this off its commonest value is too rare to judge.
#: A convention: with so few, only a near-perfect match with another label could pass a correction.
FEWEST_ROWS = 10
#: Two labels are seldom observed together if in fewer rows than this, and in under half of all.
#: A convention: with so few, a correlation of 0.4 is missed about as often as it is found.
FEWEST_TOGETHER = 60


class LabelCounts:
    """Counts over the distinct rows ``sets``, which hold `GAP` where a label is missing."""

    def __init__(self, sets: np.ndarray, counts: np.ndarray, schema: LabelSchema) -> None:
        self._sets, self._counts, self._schema = sets, counts, schema
        self.n_rows, self.has_gaps = int(counts.sum()), bool((sets == GAP).any())

    @cached_property
    def by_value(self) -> np.ndarray:
        """The rows with each value of each label, (labels, the most values)."""
        width = self._schema.n_values.max()
        totals = [np.bincount(column, self._counts, width)[:width] for column in self._sets.T]
        return np.array(totals, dtype=np.int64)

    @property
    def observed(self) -> np.ndarray:
        """In how many rows each label is known."""
        return np.asarray(self.by_value.sum(axis=1))

    @property
    def rarer(self) -> np.ndarray:
        """In how many rows each label has another value than its commonest."""
        return np.asarray(self.observed - self.by_value.max(axis=1))

    @property
    def frequencies(self) -> np.ndarray:
        """Of each label's observed rows, the share that are on, or off its commonest value."""
        rows = np.where(self._schema.n_values > 2, self.rarer, self.by_value[:, 1])
        return np.asarray(rows / np.maximum(self.observed, 1))

    @cached_property
    def together(self) -> np.ndarray:
        """In how many rows both of two labels are known, (labels, labels)."""
        if not self.has_gaps:
            return np.broadcast_to(self.n_rows, (self._sets.shape[1],) * 2)
        return np.rint(sum(seen.T @ weights for _, seen, weights in self._chunks())).astype(int)

    @cached_property
    def can_be_judged(self) -> np.ndarray:
        """Whether two labels are observed together often enough, and both vary in those rows."""
        rarer = self.rarer[:, None]
        if self.has_gaps:
            commonest = 0
            for value in range(self._schema.n_values.max()):
                rows = sum((sets == value).T @ weights for sets, _, weights in self._chunks())
                commonest = np.maximum(commonest, rows)
            rarer = self.together - commonest
        is_often = self.together >= min(FEWEST_TOGETHER, self.n_rows / 2)
        return np.asarray(is_often & (rarer >= FEWEST_ROWS) & (rarer.T >= FEWEST_ROWS))

    @property
    def is_unsigned(self) -> np.ndarray:
        """Which labels have several values and no order, so that no tie of theirs has a sign."""
        return np.asarray(~self._schema.ordered & (self._schema.n_values > 2))

    def correlations(self) -> np.ndarray:
        """Pearson's, on the rows in which both labels are known; 0 beside a constant one.

        A label that `is_unsigned` gets the largest correlation of any scoring of its values.
        """
        n_labels = self._sets.shape[1]
        sums, squares, products = np.zeros((3, n_labels, n_labels))
        for sets, seen, weights in self._chunks():
            values = seen * sets
            either = weights if self.has_gaps else weights[:, :1]
            sums += values.T @ either
            squares += (values**2).T @ either
            products += (values * weights).T @ values
        spread = np.sqrt(np.maximum(self.together * squares - sums**2, 0))
        scale = np.where(spread * spread.T > 0, spread * spread.T, np.inf)
        correlations = np.asarray((self.together * products - sums * sums.T) / scale)
        for a in np.flatnonzero(self.is_unsigned).tolist():
            for b in range(n_labels):
                correlations[a, b] = correlations[b, a] = self._canonical_correlation(a, b)
        return correlations.clip(-1, 1)

    def _canonical_correlation(self, a: int, b: int) -> float:
        """The first canonical correlation of a's indicators with b's, or with b if it has an order.

        With cell shares P and margins r and c, it is the largest singular value of
        (P - r cᵀ) / √(r cᵀ). With an order it is the correlation ratio, η.
        """
        is_known = (self._sets[:, [a, b]] != GAP).all(axis=1)
        _, rows = np.unique(self._sets[is_known, a], return_inverse=True)
        codes, columns = np.unique(self._sets[is_known, b], return_inverse=True)
        if len(codes) < 2:
            return 0.0
        shares = np.zeros((rows.max() + 1, len(codes)))
        np.add.at(shares, (rows, columns), self._counts[is_known] / self._counts[is_known].sum())
        margin = shares.sum(axis=0)
        expected = np.outer(shares.sum(axis=1), margin)
        residuals = (shares - expected) / np.sqrt(expected)
        if self.is_unsigned[b]:
            return float(np.linalg.norm(residuals, 2))
        scores = np.sqrt(margin) * (codes - margin @ codes)
        return float(np.linalg.norm(residuals @ scores) / np.linalg.norm(scores))

    def _chunks(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Some sets; 1 where their labels are known; and that times their counts."""
        for rows in row_chunks(*self._sets.shape):
            seen = (self._sets[rows] != GAP).astype(float)
            yield self._sets[rows], seen, seen * self._counts[rows, None]
