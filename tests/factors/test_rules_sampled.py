"""The rules on synthetic samples."""

import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ilf
from ilf.independence import IndependenceTest
from tests.factors.populations import frames, noisy_xor, partition, sample_dag

RULES = {
    "intersection": {"method": "intersection"},
    "boundary form": {"method": "intersection", "intersection_form": "boundary"},
    "dag": {"method": "dag"},
    "sequential": {"method": "sequential"},
    "exhaustive": {"method": "exhaustive"},
}
every_rule = pytest.mark.parametrize("settings", RULES.values(), ids=RULES)

# Labels 0 to 4: 0 -> 1; 2 and 3 have the child 7; 5 is a common cause; 9 is a spouse of 4.
NETWORK = nx.DiGraph([(5, 0), (0, 1), (5, 2), (2, 7), (3, 7), (6, 3), (5, 4), (4, 8), (9, 8)])
NETWORK.add_nodes_from([10, 11])
FACTORS = [[0, 1], [2, 3], [4]]


@pytest.fixture(scope="module")
def network_sample():
    return frames(sample_dag(np.random.default_rng(0), NETWORK, 4000), 5)


@every_rule
@pytest.mark.parametrize("test", ["auto", "sp-mi"])
def test_factors_of_a_network_are_recovered(network_sample, settings, test):
    d = ilf.decompose(*network_sample, test=test, **settings)
    assert partition(d.factors) == FACTORS
    if test == "sp-mi":
        assert [set(d.features(factor)) for factor in FACTORS] == [{5}, {5, 6, 7}, {5, 8, 9}]


@pytest.mark.parametrize("boundary", ["kiamb", "inter-iamb", "hpc"])
def test_a_dag_is_learned_from_any_boundary_search(network_sample, boundary):
    d = ilf.decompose(*network_sample, method="dag", boundary=boundary)
    assert partition(d.graph.edges) == [[0, 1], [2, 3]]
    assert set(d.edges["kind"]) == {"dag"}


@every_rule
def test_jobs_column_order_and_sparsity_change_nothing(network_sample, settings):
    X, Y = network_sample
    state = np.random.get_state()[1:3]  # noqa: NPY002
    d = ilf.decompose(X, Y, test="sp-mi", **settings)
    assert ilf.decompose(X, Y, test="sp-mi", n_jobs=2, **settings).to_json() == d.to_json()
    turned = ilf.decompose(X.iloc[:, ::-1], Y.iloc[:, ::-1], test="sp-mi", **settings)
    assert partition(turned.graph.edges) == partition(d.graph.edges)
    thin = ilf.decompose(sparse.csr_array(X.to_numpy()), Y, test="sp-mi", **settings)
    assert thin.factors == d.factors
    np.testing.assert_equal(np.random.get_state()[1:3], state)  # noqa: NPY002


@every_rule
def test_results_survive_saving(network_sample, settings, tmp_path):
    d = ilf.decompose(*network_sample, test="sp-mi", **settings)
    d.save(tmp_path / "factors.json")
    loaded = ilf.Decomposition.load(tmp_path / "factors.json")
    pd.testing.assert_frame_equal(loaded.edges, d.edges)
    assert loaded.features([2, 3]) == d.features([2, 3])
    assert "together" in loaded.explain(2, 3)
    assert "apart" in loaded.explain(0, 4)


def test_the_hash_seed_changes_nothing(network_sample, tmp_path, monkeypatch):
    X, Y = network_sample
    X, Y = X.add_prefix("x"), Y.add_prefix("y")
    pd.to_pickle((X, Y), tmp_path / "data.pkl")
    code = "import ilf, pandas, sys; X, Y = pandas.read_pickle(sys.argv[1]); "
    code += "print(ilf.decompose(X, Y, method='dag', boundary='kiamb').to_json(), end='')"
    monkeypatch.setenv("PYTHONHASHSEED", "12345")
    command = [sys.executable, "-c", code, tmp_path / "data.pkl"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed == ilf.decompose(X, Y, method="dag", boundary="kiamb").to_json()


@pytest.mark.parametrize("method", ["sequential", "exhaustive", "intersection"])
@pytest.mark.parametrize("test", ["auto", "sp-mi"])
def test_a_noisy_parity_is_found(method, test):
    d = ilf.decompose(*noisy_xor(0, 2000, 8), method=method, test=test)
    assert d.factors == (("a", "b", "c"), ("d",), ("e",))
    for a, b, witness in d.graph.edges(data="witness"):
        assert {a, b, *witness} >= {"a", "b", "c"}


@pytest.mark.parametrize("method", ["sequential", "exhaustive", "intersection"])
def test_parities_that_involve_features(method):
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.random((3000, 5)) < 0.5).add_prefix("x")
    a, noise = rng.random(3000) < 0.5, rng.random((3, 3000)) < 0.1
    both = X["x1"] ^ X["x2"]
    Y = pd.DataFrame(
        {"a": a, "b": a ^ X["x0"] ^ noise[0], "c": both ^ noise[1], "d": both ^ noise[2]}
    )
    d = ilf.decompose(X, Y, method=method, test="sp-mi")
    assert d.factors == (("a", "b"), ("c",), ("d",))
    assert [set(d.features(f)) for f in d.factors] == [{"x0"}, {"x1", "x2"}, {"x1", "x2"}]


@pytest.mark.parametrize("method", ["sequential", "exhaustive", "intersection"])
@pytest.mark.parametrize("test", ["auto", "sp-mi"])
def test_two_labels_whose_parity_is_a_feature(method, test):
    a, x, noise = np.random.default_rng(0).random((3, 1000)) < 0.5
    d = ilf.decompose(np.c_[noise, x], np.c_[a, a ^ x], method=method, test=test)
    assert d.factors == ((0, 1),)
    assert d.features([0, 1]) == (1,)


@pytest.mark.parametrize("rule", ["intersection", "boundary form", "sequential", "exhaustive"])
def test_false_edges_stay_within_alpha(rule):
    """At a rate of 0.2, more than 15 of 40 runs has a chance of 0.003; uncorrected, it is sure."""
    merged = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = rng.random((600, 2)) < 0.5
        Y = rng.random((600, 5)) < np.where(X[:, :1], 0.75, 0.25)
        merged += len(ilf.decompose(X, Y, test="sp-mi", alpha=0.2, **RULES[rule]).factors) < 5
    assert merged <= 15


@pytest.mark.parametrize("rule", ["intersection", "sequential", "exhaustive"])
def test_min_effect_ignores_weak_dependence(rule):
    rng = np.random.default_rng(0)
    flips = rng.random((20_000, 3)) < [0.5, 0.05, 0.46]
    Y = flips ^ flips[:, :1] * np.array([False, True, True])
    assert len(ilf.decompose(None, Y, test="sp-mi", **RULES[rule]).factors) == 1
    assert ilf.decompose(None, Y, test="sp-mi", min_effect=0.2, **RULES[rule]).factors == (
        (0, 1),
        (2,),
    )


def test_only_rules_with_fixed_tests_can_be_cut_again(network_sample):
    for rule in "intersection", "exhaustive":
        d = ilf.decompose(*network_sample, test="sp-mi", **RULES[rule])
        anew = ilf.decompose(*network_sample, test="sp-mi", alpha=1e-100, **RULES[rule])
        assert d.cut(alpha=1e-100).factors == anew.factors != d.factors
    for rule in "sequential", "dag":
        with pytest.raises(ilf.InputError, match="cannot be cut again"):
            ilf.decompose(*network_sample, test="sp-mi", **RULES[rule]).cut(alpha=0.01)


def test_a_large_exhaustive_search_is_refused_before_any_work():
    class NeverBound(IndependenceTest):
        def prepare(self, workers):
            pytest.fail("the backend was bound")

    Y = np.eye(40, dtype=int)
    with pytest.raises(ilf.InputError, match=r"method='sequential'.*at most 1\."):
        ilf.decompose(None, Y, method="exhaustive", test=NeverBound())
    assert ilf.decompose(None, Y, method="exhaustive", test="sp-mi", max_witness_size=0).factors
