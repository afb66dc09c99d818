"""pgmpy's tests as a backend."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError, check_choice
from ilf._utils.parallel import Workers
from ilf._utils.settings import check_pgmpy
from ilf.data.levels import joint_codes
from ilf.independence.base import Evidence, IndependenceTest, Indices, by_chain_rule
from ilf.independence.counts import as_indices, variable_levels


class PgmpyTest(IndependenceTest):
    """One of `pgmpy.ci_tests`. Where it gives NaN there is no evidence, so the p-value is 1.

    Parameters
    ----------
    ci_test : str or type, default "g_sq"
        Its name, such as ``"chi_square"`` or ``"pillai"``, or its class.
    bins : int, optional
        For the tests of discrete data, as in `CountTest`. The others get the values as they are,
        without the rows that have a gap.
    **options
        Further arguments of the class.

    Examples
    --------
    >>> import ilf
    >>> ilf.decompose(None, [[0, 0], [1, 1]] * 10, test=PgmpyTest("chi_square")).factors
    ((0, 1),)
    """

    takes_missing_labels = True

    def __init__(
        self, ci_test: str | type = "g_sq", bins: int | None = None, **options: Any
    ) -> None:
        self.ci_test = ci_test
        self.bins = bins
        self.options = options

    @property
    def name(self) -> str:
        return f"pgmpy {getattr(self.ci_test, '__name__', self.ci_test)}"

    def prepare(self, workers: Workers) -> None:
        self._class = _test_class(self.ci_test)
        self._levels = None
        if tuple(self._class.get_class_tag("data_types")) == ("discrete",):
            self._levels = variable_levels(self.variables, self.bins)
            self.n_binned_features = int(self._levels.binned.sum())

    def test(self, a: Indices, b: Indices, given: Indices = ()) -> Evidence:
        """pgmpy tests single variables, so groups go by the chain rule, with Bonferroni."""
        a, b = ([v for v in group if v not in given] for group in (a, b))
        return by_chain_rule(self._test_pair, a, b, given)

    def _test_pair(self, u: int, v: int, given: Sequence[int]) -> Evidence:
        frame = self._frame(u, v, given)
        if frame.iloc[:, :2].nunique().min() < 2 or (self._levels is None and _is_fixed(frame)):
            return Evidence(0.0, df=0.0)
        # pgmpy keeps results on the test object, so threads must not share one.
        test = self._class(data=frame, **self.options)
        with np.errstate(divide="ignore", invalid="ignore"):
            statistic, p_value = test.run_test(*frame.columns[:2], list(frame.columns[2:]))
        statistic, df, effect = np.array(
            [statistic, getattr(test, "dof_", None), test.effect_size_], dtype=float
        )
        return Evidence.from_p(p_value, statistic=statistic, df=df, effect=min(abs(effect), 1))

    def _frame(self, u: int, v: int, given: Sequence[int]) -> pd.DataFrame:
        if self._levels is not None:
            # As one column the strata are the occupied ones; pgmpy would tabulate all possible.
            groups = {"a": [u], "b": [v], "given": given}
            rows = self.variables.rows_with([u, v, *given])
            return pd.DataFrame(
                {
                    key: joint_codes(self._levels, as_indices(g))[0][rows]
                    for key, g in groups.items()
                }
            )
        chosen = [u, v, *given]
        frame = pd.DataFrame(
            {f"v{k}": self.variables.column(w).astype(float) for k, w in enumerate(chosen)}
        ).dropna()
        nominal = np.r_[~self.variables.ordered, self.variables.categorical]
        many_levels = frame.columns[nominal[chosen] & (frame.nunique() > 2)]
        if len(many_levels) and "mixed" not in self._class.get_class_tag("data_types"):
            name = self.variables.names[chosen[frame.columns.get_loc(many_levels[0])]]
            raise InputError(f"The {self.name} test needs numbers, but {name!r} holds categories.")
        return frame.astype(dict.fromkeys(many_levels, "category"))


def _is_fixed(frame: pd.DataFrame) -> bool:
    """Whether the rest fix one of the first two columns, so that pgmpy would test rounding."""
    pair = frame.iloc[:, :2].to_numpy(float)
    given = pd.get_dummies(frame.iloc[:, 2:].assign(intercept=1)).to_numpy(float)
    left = pair - given @ np.linalg.lstsq(given, pair)[0]
    return bool((left.std(axis=0) < 1e-9 * pair.std(axis=0)).any())


def _test_class(ci_test: str | type) -> Any:
    check_pgmpy("PgmpyTest")
    from pgmpy import ci_tests

    if ci_test in (ci_tests.PearsonrEquivalence, "pearsonr_equivalence"):
        raise InputError("An equivalence test takes dependence as its null, so it cannot be used.")
    if isinstance(ci_test, type) and hasattr(ci_test, "run_test"):
        return ci_test
    classes = {
        member.get_class_tag("name"): member
        for member in vars(ci_tests).values()
        if hasattr(member, "run_test")
        and member.get_class_tag("name")
        and member.get_class_tag("requires_data")
    }
    check_choice("ci_test", ci_test, classes)
    return classes[ci_test]
