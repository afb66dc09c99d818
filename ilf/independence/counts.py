"""Tests on counts within the strata of the conditioning variables: G, chi-square and sp-mi."""

import math

import numpy as np

from ilf._utils.errors import check_choice
from ilf._utils.parallel import Workers
from ilf._utils.settings import check_whole
from ilf.data.levels import Levels, as_levels, cut_into_levels, join_levels, joint_codes
from ilf.data.sample import Sample
from ilf.independence import count_kernels
from ilf.independence.base import Evidence, IndependenceTest, Indices

_KINDS = {"sp-mi": count_kernels.SP_MI, "g": count_kernels.G, "chi2": count_kernels.CHI2}


def variable_levels(sample: Sample, bins: int | None) -> Levels:
    """Every variable as discrete levels."""
    if bins is not None:
        check_whole("bins", bins, 2)
    return join_levels(
        [as_levels(sample.labels), cut_into_levels(sample.features, sample.categorical, bins)]
    )


def as_indices(variables: Indices) -> np.ndarray:
    """The one array type that the kernels are compiled for."""
    return np.ascontiguousarray(variables, dtype=np.int64)


class CountTest(IndependenceTest):
    """A chi-square test on the contingency table of each stratum.

    With observed counts O, and counts E expected from each stratum's margins,
    G = 2 Σ O log(O / E) and Pearson's X² = Σ (O - E)² / E. The effect is
    sqrt((statistic - df) / rows). A query uses the rows in which all its labels are observed.

    Parameters
    ----------
    statistic : {"sp-mi", "g", "chi2"}
        ``"g"`` and ``"chi2"`` count only occupied rows and columns in their degrees of freedom.
        ``"sp-mi"`` is the semi-parametric test of Tsamardinos and Borboudakis (2010): G, with its
        mean over permutations within strata as the degrees of freedom, which keeps thin strata
        honest. They sample that mean; ilf computes it exactly.
    bins : int, optional
        Quantile bins for numeric features with more values than that. By default, features of up
        to 32 whole numbers keep their values and the rest get 3 bins.

    Examples
    --------
    >>> data = Sample.from_data(None, [[0, 0], [1, 1]] * 10)
    >>> float(CountTest("chi2").bind(data).test([0], [1]).statistic)
    20.0
    """

    takes_missing_labels = True

    def __init__(self, statistic: str = "sp-mi", bins: int | None = None) -> None:
        self.statistic = statistic
        self.bins = bins

    @property
    def name(self) -> str:
        return self.statistic

    @property
    def n_binned_features(self) -> int:  # type: ignore[override]
        return int(self._tables.levels.binned.sum())

    @property
    def levels(self) -> Levels:
        """The bound variables, as they were cut."""
        return self._tables.levels

    def is_binned(self, variables: Indices) -> np.ndarray:
        """Which of these variables lost detail by being cut into bins."""
        return self._tables.levels.binned[as_indices(variables)]

    def prepare(self, workers: Workers) -> None:
        check_choice("statistic", self.statistic, _KINDS)
        self._tables = count_kernels.make_tables(variable_levels(self.variables, self.bins))

    def test(self, a: Indices, b: Indices, given: Indices = ()) -> Evidence:
        if len(b) == 1:
            return self.test_many(a, b, given).take(0)
        if len(a) == 1:
            return self.test_many(b, a, given).take(0)
        groups = [joint_codes(self._tables.levels, as_indices(group))[0] for group in (a, b, given)]
        joint = as_levels(np.column_stack(groups))
        tables = count_kernels.make_tables(joint)
        left_out = self._left_out(a, b, given)
        return self._evidence(tables, [0], [1], [2], left_out).take(0)

    def test_many(self, a: Indices, candidates: Indices, given: Indices = ()) -> Evidence:
        if len(candidates) > 1 and self._has_gaps(candidates):
            return Evidence.stack([self.test_many(a, [v], given) for v in candidates])
        return self._evidence(
            self._tables, a, candidates, given, self._left_out(a, candidates, given)
        )

    def strongest(
        self, a: Indices, candidates: Indices, given: Indices, alpha: float
    ) -> int | None:
        if self._has_gaps(candidates):
            return super().strongest(a, candidates, given, alpha)
        statistic, df, _ = self._count(self._tables, a, candidates, given, self._left_out(a, given))
        best = count_kernels.least_p_value(statistic, df, math.log(alpha))
        return None if best < 0 else int(candidates[best])

    def _has_gaps(self, variables: Indices) -> bool:
        return self.variables.observed is not None and len(self._left_out(variables)) > 0

    def _left_out(self, *groups: Indices) -> Indices:
        """The rows that lack one of these variables."""
        if self.variables.observed is None:
            return ()
        return np.flatnonzero(~self.variables.rows_with(np.concatenate([*map(as_indices, groups)])))

    def _count(self, tables: count_kernels.Tables, *query: Indices) -> tuple[np.ndarray, ...]:
        a, candidates, given, left_out = map(as_indices, query)
        kind = _KINDS[self.statistic]
        return count_kernels.stratified_statistics(tables, a, candidates, given, left_out, kind)

    def _evidence(
        self,
        tables: count_kernels.Tables,
        a: Indices,
        candidates: Indices,
        given: Indices,
        left_out: Indices,
    ) -> Evidence:
        statistic, df, covariance = self._count(tables, a, candidates, given, left_out)
        n_rows = max(tables.levels.n_rows - len(left_out), 1)
        orientation = tables.levels.orientation
        direction = orientation[as_indices(candidates)] * (orientation[a[0]] if len(a) == 1 else 0)
        sign = np.sign(covariance.round(9)).astype(np.int8) * direction
        effect = np.sqrt(np.minimum(np.maximum(statistic - df, 0) / n_rows, 1))
        return Evidence(count_kernels.log_p_values(statistic, df), statistic, df, effect, sign)
