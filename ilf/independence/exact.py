"""Independence as a fact about a table, decided in whole numbers."""

from numbers import Real
from typing import Any

import numpy as np

from ilf._utils.errors import InputError
from ilf._utils.parallel import Workers
from ilf.data.levels import as_levels, join_levels, joint_codes
from ilf.independence.base import Evidence, IndependenceTest, Indices
from ilf.independence.counts import as_indices

_LARGEST_SAFE_TOTAL = 2**31  # the product of two counts must fit in 64 bits


class ExactTest(IndependenceTest):
    """Take the rows as the whole population. Every distinct value is a level: nothing is binned.

    A is independent of B given Z if n(a, b, z) n(z) = n(a, z) n(b, z) in every cell. A query
    uses the rows in which all its labels are observed.

    Parameters
    ----------
    weights : sequence of int, optional
        How often each row counts, as whole numbers of any size. By default once.

    Examples
    --------
    >>> import ilf
    >>> ilf.decompose(None, [[0, 0], [0, 1], [1, 0], [1, 1]], test=ExactTest([6, 2, 3, 1])).factors
    ((0,), (1,))
    """

    is_oracle = True
    takes_missing_labels = True
    name = "exact"

    def __init__(self, weights: Any = None) -> None:
        self.weights = weights

    def prepare(self, workers: Workers) -> None:
        self._levels = join_levels(map(as_levels, (self.variables.labels, self.variables.features)))
        self._weights = _whole_weights(self.weights, self.variables.n_rows)

    def test(self, a: Indices, b: Indices, given: Indices = ()) -> Evidence:
        a, b, given = map(as_indices, (a, b, given))
        rows = np.flatnonzero(self.variables.rows_with([*a, *b, *given]) & (self._weights > 0))
        if len(rows) == 0:
            return Evidence(0.0, df=0.0)
        # Occupied cells are enough: if they all agree, they use up the whole weight.
        observed = self._count(rows, a, b, given) * self._count(rows, given)
        expected = self._count(rows, a, given) * self._count(rows, b, given)
        if (observed == expected).all():
            return Evidence(0.0, effect=0.0)
        shares = (self._weights[rows] / self._weights[rows].sum()).astype(float)
        information = max(shares @ np.log((observed / expected).astype(float)), 0)
        sign = self._sign(rows, a[0], b[0], given, shares) if len(a) == len(b) == 1 else 0
        return Evidence(-np.inf, effect=min(np.sqrt(2 * information), 1.0), sign=sign)

    def _codes(self, rows: np.ndarray, *groups: np.ndarray) -> np.ndarray:
        return joint_codes(self._levels, np.concatenate(groups))[0][rows]

    def _count(self, rows: np.ndarray, *groups: np.ndarray) -> np.ndarray:
        """For each row, the weight of all rows that agree with it on these variables."""
        codes = self._codes(rows, *groups)
        totals = np.zeros(codes.max() + 1, dtype=self._weights.dtype)
        np.add.at(totals, codes, self._weights[rows])
        return totals[codes]

    def _sign(self, rows: np.ndarray, a: int, b: int, given: np.ndarray, shares: np.ndarray) -> int:
        """The sign of the covariance of two binary variables within strata."""
        stratum = self._codes(rows, given)
        first, second = (self._codes(rows, as_indices([v])) for v in (a, b))
        mean = np.bincount(stratum, shares * first)[stratum] / np.bincount(stratum, shares)[stratum]
        covariance = round((shares * (first - mean)) @ second, 12)
        return int(np.sign(covariance) * self._levels.orientation[[a, b]].prod())


def _whole_weights(weights: Any, n_rows: int) -> np.ndarray:
    if weights is None:
        return np.ones(n_rows, dtype=np.int64)
    values = np.asarray(weights, dtype=object)
    if values.shape != (n_rows,):
        raise InputError(f"There are {n_rows} rows, but the weights have shape {values.shape}.")
    for row, weight in enumerate(values, 1):
        if not (isinstance(weight, Real) and float(weight) >= 0 and weight % 1 == 0):
            raise InputError(f"Weights must be whole numbers from 0, but row {row} has {weight!r}.")
    whole = [int(weight) for weight in values]
    if not any(whole):
        raise InputError("All the weights are 0.")
    return np.array(whole, dtype=np.int64 if sum(whole) <= _LARGEST_SAFE_TOTAL else object)
