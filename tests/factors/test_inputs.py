"""Frames and arrays as people have them, given to `decompose`."""

import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

import ilf
from ilf.datasets import make_factors
from ilf.independence import CountTest, ResidualTest, Variables

DATA = make_factors("discrete", 600, (2, 2, 1), n_features=8, strength=3, random_state=1)
X, Y = DATA.X, DATA.Y
each_test = pytest.mark.parametrize("test", ["auto", "sp-mi"])


def groups(factors):
    return set(map(frozenset, factors))


@pytest.fixture(scope="module")
def plain():
    return {test: ilf.decompose(X, Y, test=test) for test in ("auto", "sp-mi")}


def test_the_planted_factors_are_found(plain):
    assert plain["auto"].factors == DATA.factors


@each_test
def test_a_constant_label_is_its_own_factor(test, plain):
    d = ilf.decompose(X, Y.assign(never=0, always=1), test=test)
    assert groups(d.factors) == groups([*plain[test].factors, ["never"], ["always"]])
    assert d.warnings == ("Constant in these rows, so nothing can be tested: 'never', 'always'.",)


def test_labels_left_among_the_features_get_a_warning():
    warning = ilf.decompose(X.join(Y["y0"]), Y, test="g").warnings[0]
    assert warning.startswith("Named as both a label and a feature: 'y0'.")
    assert ilf.decompose(X.to_numpy(), Y.to_numpy(), test="g").warnings == ()
    assert ilf.decompose(X.join(Y["y0"]), Y).warnings[0] == warning
    assert ilf.decompose(X.rename(columns={"x0": "y4"}), Y).warnings == ()


@each_test
def test_one_label(test):
    for one in Y[["y0"]], Y["y0"]:
        d = ilf.decompose(X[:100], one[:100], test=test, n_resamples=1)
        assert (d.factors, len(d.edges), len(d.pairs)) == ((("y0",),), 0, 0)
    assert d.encode(Y[["y0"]]).shape == (600, 1)


@each_test
def test_more_labels_than_rows(test):
    rng = np.random.default_rng(0)
    d = ilf.decompose(rng.normal(size=(15, 3)), rng.integers(2, size=(15, 40)), test=test)
    assert sorted(label for factor in d.factors for label in factor) == list(range(40))
    assert len(d.factors) >= 38


@each_test
def test_constant_and_copied_features_change_nothing(test, plain):
    padded = X.assign(constant=7, blank=np.nan, x0_again=X["x0"])
    assert ilf.decompose(padded, Y, test=test).factors == plain[test].factors


@each_test
def test_the_order_of_columns_changes_nothing(test, plain):
    d = ilf.decompose(X.iloc[:, ::-1], Y.iloc[:, [3, 0, 4, 1, 2]], test=test)
    assert groups(d.factors) == groups(plain[test].factors)
    assert d.boundaries == plain[test].boundaries

    def p_values(found):
        return {frozenset(row[:2]): row[2] for row in found.pairs.itertuples(index=False)}

    assert p_values(d) == p_values(plain[test])


@pytest.mark.parametrize("spelling", [(-1, 1), (False, True), ("no", "yes")])
def test_the_labels_spelling_changes_nothing(spelling, plain):
    spelled = pd.DataFrame(np.array(spelling)[Y], columns=Y.columns)
    pd.testing.assert_frame_equal(
        ilf.decompose(X, spelled, test="sp-mi").pairs, plain["sp-mi"].pairs
    )


def test_a_stray_label_value_is_named():
    stray = Y.astype(float)
    stray.loc[5, "y2"] = 10
    with pytest.raises(ilf.InputError, match=r"'y2' has the value 10.* in row 6"):
        ilf.decompose(X, stray)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (Y[:10], "600 rows, but Y has 10"),
        (Y.iloc[:, :0], "no label values"),
        (Y.rename(columns={"y1": "y0"}), "named 'y0'"),
        ([[0, 1], [1]], "differ in length"),
    ],
)
def test_labels_of_the_wrong_shape_are_refused(labels, message):
    with pytest.raises(ilf.InputError, match=message):
        ilf.decompose(X, labels)


@pytest.mark.parametrize(
    "setting",
    [
        {"method": "best"},
        {"test": "t"},
        {"boundary": "pc"},
        {"alpha": 5},
        {"correction": "bonferroni"},
        {"boundary_alpha": 0},
        {"bins": 1},
        {"rule": "xor"},
        {"min_effect": -1},
        {"n_resamples": 0.5},
        {"random_state": "seed"},
        {"n_jobs": 0},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ilf.InputError, match=f"^{next(iter(setting))} must be"):
        ilf.decompose(X, Y, **setting)


@each_test
def test_gaps_and_text_categories(test):
    rng = np.random.default_rng(0)
    colour = rng.integers(4, size=800)
    frame = pd.DataFrame({"colour": np.array(["red", "green", "blue", None])[colour]})
    frame["size"] = np.where(rng.random(800) < 0.2, np.nan, rng.normal(size=800))
    labels = rng.random((800, 2)) < np.array([0.1, 0.9, 0.2, 0.8])[colour, None]
    d = ilf.decompose(frame, labels, test=test, boundary_alpha=1e-3)
    assert d.factors == ((0,), (1,))
    assert d.boundaries == {0: ("colour",), 1: ("colour",)}


@each_test
def test_sparse_features_are_never_dense_as_a_whole(test):
    rng = np.random.default_rng(0)
    wide = sparse.random_array((4000, 20_000), density=0.000125, rng=rng, format="csr").sign()
    labels = rng.integers(2, size=(4000, 2))
    ilf.decompose(wide[:200, :50], labels[:200], test=test)  # compiling takes memory too
    tracemalloc.start()
    try:
        ilf.decompose(wide, labels, test=test)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4000 * 20_000  # a quarter of the matrix in single precision


@pytest.mark.parametrize("backend", [CountTest(), CountTest("g"), ResidualTest()])
def test_copies_of_a_conditioner_are_independent_given_it(backend):
    z = np.arange(200) % 2
    bound = backend.bind(Variables.from_data(None, np.c_[z, z, z]))
    assert bound.test([0], [1], [2]).p_value == 1
    assert ilf.decompose(z[:, None], np.c_[z, z], test=backend).factors == ((0,), (1,))


@pytest.mark.parametrize(("width", "n_levels"), [(70, 2), (7, 20)])
@pytest.mark.parametrize("backend", [CountTest(), ResidualTest()])
def test_conditioners_with_more_cells_than_memory(backend, width, n_levels):
    rng = np.random.default_rng(0)
    features = pd.DataFrame(rng.integers(n_levels, size=(30, width)).repeat(8, axis=0))
    a = rng.integers(2, size=240)
    bound = backend.bind(Variables.from_data(features.astype("category"), np.c_[a, a]))
    assert bound.test([0], [1], np.arange(2, 2 + width)).p_value < 1e-10


@each_test
def test_one_positive_is_too_rare_to_judge(test):
    labels = Y[:100].assign(rare=np.arange(100) == 7)
    d = ilf.decompose(X[:100], labels, test=test)
    assert d.too_rare == ("rare",)
    assert "Too rare to judge: 'rare'" in d.summary()
    assert "does not show independence" in d.explain("rare", "y0")
    assert ilf.decompose(None, labels, test="exact").too_rare == ()


def test_noisy_copies_of_a_continuous_feature_are_apart():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 1))
    labels = x + 0.5 * rng.normal(size=(2000, 2)) > 0
    assert ilf.decompose(x, labels).factors == ((0,), (1,))
    assert "cuts numeric features into bins" in ilf.decompose(x, labels, test="g").summary()


@each_test
def test_opposites_are_together(test):
    a = np.random.default_rng(0).integers(2, size=100)
    d = ilf.decompose(X[:100], np.c_[a, 1 - a], test=test)
    assert d.factors == ((0, 1),)
    assert d.edges["sign"].tolist() == [-1]


def test_the_decomposer_is_an_estimator(plain):
    decomposer = clone(ilf.ILFDecomposer(test="g")).set_params(test="sp-mi")
    assert decomposer.fit(X, Y).decomposition_.to_json() == plain["sp-mi"].to_json()
    assert decomposer.n_features_in_ == 8


RUN = """
import ilf
data = ilf.datasets.sample()
model = ilf.ILFClassifier(n_jobs=N_JOBS, random_state=3).fit(data.X[:400], data.Y[:400])
d = model.decomposition_
p = model.predict_proba(data.X[:50])
output = repr([d.to_json(), d.summary(), model.summary(), p.tolist()])
"""


def test_the_same_seed_gives_the_same_output_whatever_the_jobs_and_hash_seed():
    state, here = np.random.get_state(legacy=False), {"N_JOBS": 2}  # noqa: NPY002
    exec(RUN, here)
    np.testing.assert_equal(np.random.get_state(legacy=False), state)  # noqa: NPY002
    other = "1" if os.environ.get("PYTHONHASHSEED") != "1" else "2"
    command = [sys.executable, "-c", f"N_JOBS = 1\n{RUN}\nprint(output, end='')"]
    env = os.environ | {"PYTHONHASHSEED": other}
    assert subprocess.check_output(command, env=env, text=True) == here["output"]
