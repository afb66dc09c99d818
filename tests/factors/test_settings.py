"""A result records the settings that took effect, and explains the tests that were made."""

import numpy as np
import pytest
from scipy.special import expit

import ilf
from ilf.independence import CountTest, PermutationTest, ResidualTest

DATA = ilf.datasets.make_factors("linear", 300, (2, 1), n_features=7, random_state=0)


def p_values(**settings):
    return ilf.decompose(DATA.X, DATA.Y, **settings).pairs["p_value"].tolist()


@pytest.mark.parametrize(
    ("name", "backend"), [("residual", ResidualTest), ("permutation", PermutationTest)]
)
def test_the_seed_reaches_a_backend_that_has_none(name, backend):
    test = backend()
    assert p_values(test=test, random_state=5) == p_values(test=name, random_state=5)
    assert p_values(test=test, random_state=5) != p_values(test=test)
    assert test.random_state is None


def test_bins_reach_a_backend_that_has_none():
    assert p_values(test=CountTest("g"), bins=2) == p_values(test="g", bins=2) != p_values(test="g")


def test_a_backends_own_settings_win_and_are_recorded():
    test = PermutationTest(50, bins=4, random_state=7)
    with pytest.warns(UserWarning, match="bins=2 has no effect"):
        settings = ilf.decompose(DATA.X, DATA.Y, test=test, bins=2, random_state=1).settings
    assert (settings["bins"], settings["random_state"]) == (4, 7)


@pytest.mark.parametrize("unused", [{"bins": 5}, {"rule": "or"}])
def test_the_default_test_says_what_it_does_not_use(unused):
    with pytest.warns(UserWarning, match="has no effect"):
        settings = ilf.decompose(DATA.X, DATA.Y, **unused).settings
    assert (settings["bins"], settings["rule"], settings["boundary"]) == (None, None, "stepwise")


@pytest.mark.parametrize("form", ["full", "boundary"])
def test_a_looser_cut_keeps_the_witnesses(form):
    rng = np.random.default_rng(0)
    a = rng.random(2000) < 0.5
    b = rng.random(2000) < expit(4 * a - 2)
    Y = np.c_[a, b, rng.random(2000) < expit(4 * b + 0.9 * a - 2)]
    settings = {"method": "intersection", "intersection_form": form, "test": "g"}
    strict, loose = (ilf.decompose(None, Y, alpha=level, **settings) for level in (1e-30, 0.05))
    assert len(strict.edges) < len(loose.edges) == 3
    assert strict.cut(0.05).edges.equals(loose.edges)
    assert "once 1 are known too" in strict.cut(0.05).explain(0, 2)
