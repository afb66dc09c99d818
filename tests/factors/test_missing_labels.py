"""Labels that are partly missing."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

import ilf
from ilf.datasets import make_factors
from ilf.independence import (
    CountTest,
    Evidence,
    ExactTest,
    IndependenceTest,
    PermutationTest,
    PgmpyTest,
    Variables,
)

DATA = make_factors("discrete", 2000, (3, 2, 1), n_features=8, strength=3, random_state=1)
X = DATA.X
Y = DATA.Y.mask(np.random.default_rng(0).random(DATA.Y.shape) < 0.3)


@pytest.fixture(scope="module")
def d():
    return ilf.decompose(X, Y)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"test": "sp-mi"},
        {"method": "sequential"},
        {"method": "intersection"},
        {"method": "exhaustive", "max_witness_size": 1},
        {"boundary": "hpc"},
    ],
    ids=str,
)
def test_the_planted_factors_are_found(settings):
    assert ilf.decompose(X, Y, **settings).factors == DATA.factors


@pytest.mark.parametrize("test", ["auto", "sp-mi", "permutation"])
def test_labels_that_go_missing_together_do_not_look_dependent(test):
    rng = np.random.default_rng(0)
    labels = pd.DataFrame(rng.random((3000, 4)) < 0.6, dtype=float)
    labels[rng.random(3000) < 0.4] = np.nan
    assert len(ilf.decompose(None, labels, test=test).edges) == 0
    assert len(ilf.decompose(None, labels.fillna(0), test=test).edges) == 6


@pytest.mark.parametrize(
    "backend", [CountTest("chi2"), PermutationTest(200), PgmpyTest("chi_square"), ExactTest()]
)
def test_a_query_equals_that_on_its_complete_rows(backend):
    bound = backend.bind(Variables.from_data(X, Y))
    for a, b, given in [([0], [3], []), ([0], [2], [1, 7]), ([5], [6], [4]), ([0, 1], [3, 4], [8])]:
        if len(a) > 1 and isinstance(backend, PgmpyTest):
            continue  # it tests groups pair by pair, each on its own rows
        used = [v for v in (*a, *b, *given) if v < 6]
        rows = Y.iloc[:, used].notna().all(axis=1)
        expected = backend.bind(Variables.from_data(X[rows], Y[rows].fillna(0))).test(a, b, given)
        found = bound.test(a, b, given)
        np.testing.assert_allclose([found.statistic, found.df], [expected.statistic, expected.df])
        assert found.effect == pytest.approx(expected.effect)


def test_a_batch_gives_each_pair_its_own_rows():
    found = CountTest("chi2").bind(Variables.from_data(X, Y)).test_many([0], [1, 2, 3])
    tables = [pd.crosstab(Y["y0"], Y[name]) for name in ("y1", "y2", "y3")]
    expected = [chi2_contingency(table, correction=False).statistic for table in tables]
    np.testing.assert_allclose(found.statistic, expected)


def test_gaps_leave_the_effect_on_its_scale(d):
    whole = ilf.decompose(X, DATA.Y)
    np.testing.assert_allclose(d.pairs["effect"], whole.pairs["effect"], atol=0.07)


def test_a_missing_middle_label_makes_no_direct_dependence():
    rng = np.random.default_rng(0)
    b = rng.random(6000) < 0.5
    a, c = b ^ (rng.random((2, 6000)) < 0.1)
    labels = pd.DataFrame({"a": a, "b": b, "c": c}, dtype=float).mask(rng.random((6000, 3)) < 0.3)
    found = ilf.decompose(None, labels, method="intersection")
    assert set(map(frozenset, found.graph.edges)) == {frozenset("ab"), frozenset("bc")}


def test_the_counts_are_those_of_the_observed_cells(d):
    seen = Y.notna().astype(int)
    assert d.pairs["n_rows"].tolist() == (seen.T @ seen).to_numpy()[np.triu_indices(6, 1)].tolist()
    np.testing.assert_allclose(d.frequencies, Y.mean())
    np.testing.assert_allclose(d.correlations, Y.corr(), atol=1e-12)
    assert d.label_fit["n_rows"].tolist() == seen.sum().tolist()
    assert d.label_sets(["y3", "y4"])["rows"].sum() == len(Y[["y3", "y4"]].dropna())
    assert "being missing depends on the features at most" in d.summary()


@pytest.mark.parametrize("test", ["auto", "sp-mi"])
@pytest.mark.parametrize("n_shared", [0, 25])
def test_a_pair_that_is_seldom_seen_together_is_not_called_independent(test, n_shared):
    labels = pd.DataFrame(np.random.default_rng(0).integers(2, size=(600, 3)), columns=list("abc"))
    labels = labels.assign(a=labels["a"][: 300 + n_shared], b=labels["b"][300:])
    found = ilf.decompose(None, labels, test=test)
    assert found.pairs["judged"].tolist() == [False, True, True]
    assert (
        f"could not judge this pair: they are observed together in only {n_shared} "
        in found.explain("a", "b")
    )
    assert "no dependence" not in found.explain("a", "b")
    assert "Could not judge 'a' with 'b'" in found.summary()


def test_a_label_that_is_never_observed_stands_alone():
    found = ilf.decompose(X, Y.assign(unknown=np.nan))
    assert found.factors == (*DATA.factors, ("unknown",))
    assert found.too_rare == ("unknown",)


def test_codes_and_files_keep_the_gaps(d):
    codes = d.encode(Y)
    assert ((codes["factor_1"] < 0) == Y[["y0", "y1", "y2"]].isna().any(axis=1)).all()
    again = pickle.loads(pickle.dumps(d))
    pd.testing.assert_frame_equal(again.decode(codes), Y)
    pd.testing.assert_frame_equal(again.pairs, d.pairs)
    assert again.summary() == d.summary()


def test_what_cannot_take_gaps_says_so():
    class Own(IndependenceTest):
        def test(self, a, b, given=()):
            return Evidence(0.0)

    with pytest.raises(ilf.InputError, match=r"The Own test needs complete labels\. The default"):
        ilf.decompose(X, Y, test=Own())
    with pytest.raises(ilf.InputError, match="Learning a DAG needs complete labels"):
        ilf.decompose(X, Y, method="dag")
    with pytest.raises(ilf.InputError, match="made from complete labels"):
        ilf.decompose(X, DATA.Y, test="g").encode(Y)
