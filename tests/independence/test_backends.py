"""One set of properties that every backend has, then what is particular to each."""

import pickle
from itertools import permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import ilf
from ilf._utils.parallel import Workers
from ilf.independence import (
    DSeparationTest,
    ExactTest,
    PermutationTest,
    PgmpyTest,
    Variables,
    as_pgmpy_test,
)
from ilf.independence.backends import BACKENDS, make_backend
from tests.factors.populations import frames, independent, random_table, sample_dag

# Labels: A <- CAUSE -> B -> C, and A -> EFFECT <- D. NOISE and the two constants stand alone.
A, B, C, D, FLAT_LABEL, CAUSE, EFFECT, NOISE, FLAT = range(9)
DAG = nx.DiGraph([(CAUSE, A), (CAUSE, B), (B, C), (A, EFFECT), (D, EFFECT)])
DAG.add_nodes_from(range(9))
FEATURES = [CAUSE, EFFECT, NOISE, FLAT]

BACKENDS = {name: make_backend(name, None, 0) for name in BACKENDS if name != "auto"} | {
    "d-separation": DSeparationTest(DAG),
    "pgmpy g_sq": PgmpyTest("g_sq"),
    "pgmpy pearsonr": PgmpyTest("pearsonr"),
}


def population():
    """Synthetic rows whose frequencies are exactly the network's probabilities."""
    bits = (np.arange(2**11)[:, None] >> np.arange(11)) & 1
    rows = np.zeros((len(bits), 9), dtype=int)
    rows[:, [CAUSE, D, NOISE]] = bits[:, :3]
    flips = (bits[:, 3::2] & bits[:, 4::2]).T
    rows[:, A], rows[:, B] = rows[:, CAUSE] ^ flips[0], rows[:, CAUSE] ^ flips[1]
    rows[:, C] = 1 - rows[:, B] ^ flips[2]
    rows[:, EFFECT] = rows[:, A] & rows[:, D] | flips[3]
    return np.random.default_rng(0).permutation(rows)


def bind(backend, rows, n_labels):
    return backend.bind(Variables.from_data(*frames(rows, n_labels)))


@pytest.fixture(scope="module", params=BACKENDS)
def backend(request):
    return BACKENDS[request.param]


@pytest.fixture(scope="module")
def test(backend):
    return bind(backend, population(), 5)


QUERIES = [
    ([A], [B], []),
    ([A], [B], [CAUSE]),
    ([A], [B], FEATURES),
    ([B], [C], FEATURES),
    ([A], [C], [B]),
    ([A], [C], [B, *FEATURES]),
    ([A], [D], []),
    ([A], [D], FEATURES),
    ([A], [CAUSE], []),
    ([A], [NOISE], [CAUSE]),
    ([C], [CAUSE], [B]),
    ([CAUSE], [EFFECT], []),
    ([CAUSE], [EFFECT], [A]),
    ([A, D], [B, C], FEATURES),
    ([A, B], [C, D], FEATURES),
    ([B, C], [NOISE, CAUSE], []),
    ([B], [NOISE, EFFECT], [CAUSE]),
]


@pytest.mark.parametrize(("a", "b", "given"), QUERIES)
def test_verdicts_are_right_in_both_directions(test, a, b, given):
    apart = nx.is_d_separator(DAG, set(a), set(b), set(given))
    for evidence in test.test(a, b, given), test.test(b, a, given):
        assert evidence.log_p <= 0
        assert evidence.p_value > 0.05 if apart else evidence.p_value < 1e-3
        assert np.isnan(evidence.effect) or 0 <= evidence.effect <= 1


def test_the_order_and_type_of_given_do_not_matter(test):
    expected = test.test([A], [C], [D, *FEATURES]).log_p
    assert test.test(np.array([A]), (C,), np.array([*FEATURES, D])).log_p == pytest.approx(expected)


@pytest.mark.parametrize("given", [[], [CAUSE], FEATURES])
def test_batches_equal_single_queries(test, given):
    candidates = [D, C, FLAT_LABEL, A]
    singly = [test.test([B], [candidate], given).log_p for candidate in candidates]
    assert test.test_many([B], candidates, given).log_p == pytest.approx(singly, rel=1e-5, abs=1e-6)
    assert test.strongest([B], candidates, given, 0.01) == candidates[np.argmin(singly)]
    assert test.strongest([B], [FLAT_LABEL], given, 0.01) is None
    assert len(test.test_many([B], [], given).log_p) == 0
    assert test.strongest([B], [], given, 0.01) is None


def test_no_information_means_a_p_value_of_one(test):
    for given in [], FEATURES:
        assert test.test([A], [FLAT_LABEL], given).p_value == pytest.approx(1, abs=1e-4)
        assert test.test([FLAT_LABEL], [A], given).p_value == pytest.approx(1, abs=1e-4)
    assert test.test([A], [FLAT]).p_value == 1
    assert test.test([A], [B], [B]).p_value == 1


def test_a_sign_is_never_the_wrong_one(test):
    assert test.test([B], [C], FEATURES).sign <= 0 <= test.test([A], [B]).sign


def test_binding_leaves_the_backend_and_numpys_generator_alone(backend, test):
    state = np.random.get_state()[1:3]  # noqa: NPY002
    again = backend.bind(test.variables, Workers(2))
    assert not hasattr(backend, "variables")
    expected = test.test([A], [B], FEATURES).log_p
    assert again.test([A], [B], FEATURES).log_p == expected
    assert pickle.loads(pickle.dumps(again)).test([A], [B], FEATURES).log_p == expected
    np.testing.assert_equal(np.random.get_state()[1:3], state)  # noqa: NPY002


def test_sparse_features_give_the_same_verdicts(backend):
    X, Y = frames(population(), 5)
    test = backend.bind(Variables.from_data(sparse.csr_array(X.to_numpy()), Y))
    assert test.test([A], [D], FEATURES).p_value < 1e-3 < test.test([A], [B], FEATURES).p_value


@pytest.mark.parametrize(
    "method", ["composition", "intersection", "dag", "sequential", "exhaustive"]
)
def test_every_rule_works(backend, method):
    X, Y = frames(population(), 5)
    d = ilf.decompose(X, Y, test=backend, method=method)
    assert d.factors == ((A, D), (B, C), (FLAT_LABEL,))


@pytest.mark.parametrize("name", [name for name, b in BACKENDS.items() if not b.is_oracle])
def test_copies_of_what_is_given_are_independent(name):
    copies = np.tile(np.arange(200)[:, None] % 2, 3)
    assert bind(BACKENDS[name], copies, 2).test([0], [1], [2]).p_value > 0.1


@pytest.mark.parametrize("name", [name for name, b in BACKENDS.items() if not b.is_oracle])
def test_true_nulls_are_rejected_at_about_the_level(name):
    """Of 190 tests at 0.1, chance alone rejects more than 35 once in 10,000 times."""
    rng = np.random.default_rng(0)
    cause = rng.random((500, 1)) < 0.5
    test = bind(BACKENDS[name], np.c_[rng.random((500, 20)) < 0.3 + 0.4 * cause, cause], 20)
    p_values = [test.test_many([i], range(i), [20]).p_value for i in range(20)]
    assert np.count_nonzero(np.concatenate(p_values) < 0.1) <= 35


def test_exact_agrees_with_the_definition():
    rng = np.random.default_rng(0)
    verdicts = []
    for _ in range(60):
        table = random_table(rng, 5)
        test = bind(ExactTest(list(table.values())), list(table), 3)
        for _ in range(5):
            a, b, given, _ = np.split(rng.permutation(5), np.cumsum(rng.integers(1, 3, 3)))
            verdicts.append(independent(table, a, b, given))
            assert test.test(a, b, given).p_value == verdicts[-1]
    assert 0.2 < np.mean(verdicts) < 0.8


def test_exact_sees_one_in_a_huge_total_and_skips_empty_rows():
    rows, big = [[0, 0], [0, 1], [1, 0], [1, 1], [1, 1]], 10**20
    assert bind(ExactTest([big, big, big, big, 0]), rows, 2).test([0], [1]).p_value == 1
    assert bind(ExactTest([big, big, big, big, 1]), rows, 2).test([0], [1]).p_value == 0


def test_exact_bins_nothing():
    x = np.arange(100)
    d = ilf.decompose(
        x[:, None] / 7, np.c_[x % 2, x % 2], test="exact", method="sequential", bins=2
    )
    assert d.factors == ((0,), (1,))


@pytest.mark.parametrize("weights", [[1], [1, 0.5], [1, -1], [1, np.nan], [0, 0], ["1", "2"]])
def test_exact_refuses_weights_that_are_no_counts(weights):
    with pytest.raises(ilf.InputError, match="eights"):
        bind(ExactTest(weights), [[0, 0], [1, 1]], 2)


def test_permutation_matches_all_shuffles_within_strata():
    a, b = (
        np.array([[0, 0, 0, 1, 1], [0, 0, 1, 1, 1]]),
        np.array([[0, 0, 0, 1, 1], [0, 1, 0, 1, 1]]),
    )

    def g_over_shuffles(u, v):
        tables = (stats.contingency.crosstab(u, w).count for w in permutations(v))
        return [stats.chi2_contingency(t, correction=False, lambda_=0)[0] for t in tables]

    g = np.add.outer(*map(g_over_shuffles, a, b))
    rows = np.c_[a.ravel(), b.ravel(), np.repeat([0, 1], 5)]
    tests = [bind(PermutationTest(random_state=seed), rows, 2) for seed in range(30)]
    p_values = [test.test([0], [1], [2]).p_value for test in tests]
    assert np.mean(p_values) == pytest.approx(np.mean(g >= g[0, 0] - 1e-9), rel=0.12)
    assert len(set(p_values)) > 1


def test_permutation_does_not_overrate_one_coincidence():
    rows = np.zeros((3000, 2), dtype=int)
    rows[0] = 1
    assert bind(PermutationTest(50), rows, 2).test([0], [1]).p_value == pytest.approx(1 / 3000)


def test_pgmpy_keeps_its_p_value_but_nan_is_not_dependence():
    from pgmpy.ci_tests import ChiSquare, GSq

    rows = sample_dag(np.random.default_rng(0), nx.DiGraph([(2, 0), (2, 1)]), 300)
    theirs = ChiSquare(pd.DataFrame(rows)).run_test(0, 1, [2])[1]
    assert bind(PgmpyTest(ChiSquare), rows, 2).test([0], [1], [2]).p_value == pytest.approx(theirs)
    copies = np.tile(rows[:, :1], 3)
    assert np.isnan(GSq(pd.DataFrame(copies)).run_test(0, 1, [2])[1])
    assert bind(PgmpyTest(), copies, 2).test([0], [1], [2]).p_value == 1


def test_pgmpy_survives_empty_strata_and_seventy_conditioners():
    a, z = np.random.default_rng(0).integers(2, size=(2, 300, 1))
    test = bind(PgmpyTest(), np.c_[a, a, np.tile(z, 70)], 2)
    assert test.test([0], [1], range(2, 72)).p_value < 1e-20


@pytest.mark.parametrize("name", ["gsq", "pearsonr_equivalence"])
def test_pgmpy_tests_that_cannot_serve_are_refused(name):
    with pytest.raises(ilf.InputError, match=r"'g_sq'|equivalence test"):
        bind(PgmpyTest(name), [[0, 1]], 2)


@pytest.mark.parametrize("name", ["sp-mi", "exact", "auto"])
@pytest.mark.parametrize("orient_rule", [None, "pvalue"])
def test_ours_work_inside_pgmpys_pc(name, orient_rule):
    from pgmpy.causal_discovery import PC

    data = pd.DataFrame(population()[:, [A, D, EFFECT, NOISE]], columns=["a", "d", "effect", "z"])
    pc = PC(ci_test=as_pgmpy_test(data, name), orient_rule=orient_rule, show_progress=False)
    assert set(pc.fit(data).causal_graph_.edges()) == {("a", "effect"), ("d", "effect")}
