from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from ilf._numerics.tails import chi2_log_tail
from ilf.data.levels import cut_into_levels
from ilf.independence import CountTest, Variables
from tests.independence.reference import reference_statistics

VECTORS = Path(__file__).parents[1] / "vectors"
EXPECTED = pd.read_csv(VECTORS / "ci_expected.csv").fillna({"z": ""})


def bound(statistic, table, **settings):
    """Column j of the table is variable j + 1, after one unused label."""
    variables = Variables.from_data(table, np.zeros(table.shape[0]))
    return CountTest(statistic, **settings).bind(variables)


@pytest.mark.parametrize(
    ("statistic", "columns"),
    [
        ("g", ["g", "df_adjusted", "p_g"]),
        ("chi2", ["x2", "df_adjusted", "p_x2"]),
        ("sp-mi", ["g", "df_sp_mi_exact"]),
    ],
)
def test_matches_bnlearn_and_causal_learn(statistic, columns):
    table = pd.read_csv(VECTORS / "ci_table.csv")
    test, number = bound(statistic, table), {name: j + 1 for j, name in enumerate(table)}
    for _, case in EXPECTED.iterrows():
        found = test.test([number[case.x]], [number[case.y]], [number[z] for z in case.z.split()])
        values = [found.statistic, found.df, found.p_value][: len(columns)]
        np.testing.assert_allclose(values, case[columns].astype(float), rtol=1e-9)


@pytest.mark.parametrize("statistic", ["g", "chi2", "sp-mi"])
@pytest.mark.parametrize("seed", range(12))
def test_kernels_equal_the_plain_version(statistic, seed):
    rng = np.random.default_rng(seed)
    n_rows, width = rng.integers(2, 90), rng.choice([8, 60])
    table = rng.integers(0, rng.integers(1, 6, width), (n_rows, width))
    table *= rng.random(table.shape) < rng.choice([0.15, 1])
    test = bound(statistic, sparse.csr_array(table) if seed % 2 else table)
    order = rng.permutation(8)
    a, given, rest = order[: 1 + seed % 2], order[2 : 2 + seed % 4], order[5:]
    many = test.test_many(a + 1, rest + 1, given + 1)
    for i, candidate in enumerate(rest):
        expected = reference_statistics(table, a, [candidate], given)[statistic]
        np.testing.assert_allclose((many.statistic[i], many.df[i]), expected, atol=1e-8)
    joint = test.test(a + 1, rest + 1, given + 1)
    expected = reference_statistics(table, a, rest, given)[statistic]
    np.testing.assert_allclose((joint.statistic, joint.df), expected, atol=1e-8)


@pytest.mark.parametrize("statistic", ["g", "sp-mi"])
@pytest.mark.parametrize("seed", range(12))
def test_two_level_tables_equal_the_plain_version(statistic, seed):
    """Few and many candidates are counted differently. Some are constant, and some mostly 1."""
    rng = np.random.default_rng(seed)
    n_rows = rng.integers(4, 90)
    table = (rng.random((n_rows, 40)) < rng.choice([0, 0.05, 0.5, 0.9, 1], 40)).astype(int)
    label, is_seen = rng.integers(0, 2, n_rows), rng.random(n_rows) < (1, 0.8)[seed % 2]
    is_seen[:2], label[:2] = True, (0, 1)
    variables = Variables.from_data(table, np.where(is_seen, label, np.nan)[:, None])
    test, given = CountTest(statistic).bind(variables), np.arange(1, 1 + seed % 5)
    seen = np.column_stack([label, table])[is_seen]
    for candidates in np.arange(5, 8), np.arange(5, 41):
        many = test.test_many([0], candidates, given)
        for i, candidate in enumerate(candidates):
            expected = reference_statistics(seen, [0], [candidate], given)[statistic]
            np.testing.assert_allclose((many.statistic[i], many.df[i]), expected, atol=1e-8)
        signs = CountTest("chi2").bind(variables).test_many([0], candidates, given).sign
        np.testing.assert_array_equal(many.sign, signs)


@pytest.mark.parametrize("alpha", [1, 0.2, 1e-3])
def test_the_pruned_search_finds_the_least_p_value(alpha):
    rng = np.random.default_rng(0)
    table = rng.random((300, 80)) < rng.random(80) ** 3
    test, candidates = bound("sp-mi", table), np.arange(22, 81)
    for target in range(1, 20):
        p = test.test_many([target], candidates, [20, 21]).p_value
        best = test.strongest([target], candidates, [20, 21], alpha)
        assert (best is None) == (p.min() > alpha)
        assert best is None or p[best - 22] == pytest.approx(p.min())


def test_tail_matches_scipy_and_outlives_underflow():
    for df in (0.01, 0.7, 1, 2, 9.5, 400):
        for x in (0.001, 0.5, 3, 40, 390, 1200):
            assert chi2_log_tail(x, df) == pytest.approx(
                stats.chi2.logsf(x, df), rel=1e-9, abs=1e-14
            )
    assert chi2_log_tail(10_000.0, 2.0) == pytest.approx(-5000)


@pytest.mark.parametrize("statistic", ["g", "chi2", "sp-mi"])
def test_copies_of_the_conditioner_give_p_of_one(statistic):
    table = np.tile(np.arange(40)[:, None] % 2, 3)
    assert bound(statistic, table).test([1], [2], [3]).p_value == 1


@pytest.mark.parametrize(("n_given", "n_levels"), [(70, 2), (7, 20)])
def test_many_conditioners_do_not_overflow(n_given, n_levels):
    rng = np.random.default_rng(0)
    given = np.repeat(rng.integers(0, n_levels, (50, n_given)), 8, axis=0)
    table = np.column_stack([rng.integers(0, 2, (400, 2)), given])
    found = bound("g", table).test([1], [2], range(3, n_given + 3))
    expected = reference_statistics(table, [0], [1], range(2, n_given + 2))["g"]
    assert (found.statistic, found.df) == pytest.approx(expected)


def test_sign_follows_the_values_whichever_is_commoner():
    a = np.arange(100) < 80
    found = bound("g", np.column_stack([a, a, ~a])).test_many([1], [2, 3])
    assert found.sign.tolist() == [1, -1]


@pytest.mark.parametrize("container", [np.array, sparse.csc_array])
@pytest.mark.parametrize(
    ("column", "bins", "groups"),
    [
        ([-2.5, -1, 0, 0, 3, 4, 5, 6], 2, [0, 0, 0, 0, 1, 1, 1, 1]),
        ([0, 0, 0, 0, 0, 0, 1.5, 2.5], 2, [0, 0, 0, 0, 0, 0, 1, 1]),
        ([0, 1.5, 9, 9, 9, 9, 9, 9], 2, [0, 0, 1, 1, 1, 1, 1, 1]),
        ([1, 2, np.nan, 3, 4, np.nan], 2, [0, 0, 1, 2, 2, 1]),
        ([np.nan, np.nan, np.nan, 0], 2, [0, 0, 0, 1]),
        ([1, 2, 3, 4, 5, 0], None, [0, 1, 2, 3, 4, 5]),
        ([1, 2, 3, 4, 5.5, 6], None, [0, 0, 1, 1, 2, 2]),
    ],
)
def test_quantile_cuts(container, column, bins, groups):
    matrix = container(np.array(column, dtype=float)[:, None])
    codes = cut_into_levels(matrix, np.array([False]), bins).codes(0)
    assert pd.factorize(codes)[0].tolist() == groups
