"""Frames and arrays as people have them, given to the classifiers."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import ilf
from ilf import ChainClassifier, ILFClassifier, InputError, JointClassifier, PowersetClassifier

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

DATA = ilf.datasets.make_factors("linear", 200, (2, 1), n_features=7, strength=4, random_state=0)
X, Y = DATA.X, DATA.Y
LEARNERS = {
    "default": ILFClassifier(),
    "forest": ILFClassifier(RandomForestClassifier(5), blocks="components"),
    "joint": JointClassifier(),
    "powerset": PowersetClassifier(),
    "chain": ChainClassifier(),
}


@pytest.fixture(params=LEARNERS)
def model(request):
    return clone(LEARNERS[request.param])


@pytest.fixture(scope="module")
def fitted():
    return ILFClassifier().fit(X, Y)


def test_a_constant_label_is_predicted_and_keeps_its_column(model):
    model.fit(X, Y.assign(never=0, always=1))
    assert (model.predict(3 * X)[:, 3:] == [0, 1]).all()
    p = model.predict_proba(3 * X)
    assert_allclose(p[:, 3:], np.tile([0, 1], (200, 1)), atol=0.01)
    assert ((p > 0) & (p < 1)).all()


def test_only_constant_labels(model):
    assert (model.fit(X, np.tile([0, 1], (200, 1))).predict(X) == [0, 1]).all()


def test_one_label(model):
    model.fit(X, Y[["y0"]])
    assert model.predict(X).shape == model.predict_proba(X).shape == (200, 1)
    assert model.score(X, Y[["y0"]]) > 0.7


@pytest.mark.parametrize(("n_rows", "n_labels"), [(1, 3), (2, 3), (5, 8), (13, 16)])
def test_more_labels_than_rows(model, n_rows, n_labels):
    labels = np.random.default_rng(0).integers(2, size=(n_rows, n_labels))
    model.fit(X[:n_rows], labels)
    assert model.predict(X[:9]).shape == (9, n_labels)
    assert_allclose(model.predict_proba(X[:n_rows]).mean(axis=0), labels.mean(axis=0), atol=0.35)


def test_columns_in_another_order_at_fit(fitted):
    turned = ILFClassifier().fit(X.iloc[:, ::-1], Y.iloc[:, ::-1])
    assert turned.label_names_ == ("y2", "y1", "y0")
    assert turned.decomposition_.factors == (("y1", "y0"), ("y2",))
    assert np.abs(turned.predict_proba(X)[:, ::-1] - fitted.predict_proba(X)).mean() < 0.05


def test_columns_in_another_order_at_predict(fitted):
    assert_array_equal(fitted.predict_proba(X.iloc[:, ::-1]), fitted.predict_proba(X))
    assert fitted.score(X, Y.iloc[:, ::-1]) == fitted.score(X.to_numpy(), Y.to_numpy())
    with pytest.raises(InputError, match="missing: 'x3'"):
        fitted.predict(X.rename(columns={"x3": "X3"}))
    with pytest.raises(InputError, match="6 features"):
        fitted.predict(X.to_numpy()[:, 1:])


@pytest.mark.parametrize("spelling", [(-1, 1), (False, True), ("no", "yes")])
def test_predictions_come_in_the_users_spelling(spelling, fitted):
    spelled = pd.DataFrame(np.array(spelling)[Y], columns=Y.columns)
    model = ILFClassifier().fit(X, spelled)
    assert_array_equal(model.predict_proba(X), fitted.predict_proba(X))
    assert_array_equal(model.predict(X), np.array(spelling)[fitted.predict(X)], strict=True)
    assert model.score(X, spelled) == fitted.score(X, Y)


def test_one_ordinary_target():
    y = np.where(Y["y0"], "cat", "dog")
    model = ILFClassifier().fit(X, y)
    assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], model.predict(X))
    assert model.score(X, y) > 0.7


def test_a_stray_label_value_is_named():
    stray = Y.astype(float)
    stray.loc[5, "y2"] = 10
    with pytest.raises(InputError, match=r"'y2' has the value 10.* in row 6"):
        ILFClassifier().fit(X, stray)


def test_gaps_categories_and_a_category_unseen_at_fit(model):
    colours = pd.Series(["red", "green", "blue", None] * 50)
    frame = pd.DataFrame({"colour": colours, "size": X["x0"].mask(X["x1"] > 1)})
    frame["kind"] = pd.Categorical(np.where(X["x2"] > 0, "p", "q"))
    model.fit(frame, np.c_[colours == "red", colours.isna()])
    later = pd.DataFrame({"colour": ["red", None, "blue", "pink"], "size": np.nan, "kind": "q"})
    assert model.predict(later)[:3].tolist() == [[1, 0], [0, 1], [0, 0]]
    assert np.isfinite(model.predict_proba(later.assign(kind="new"))).all()


def test_sparse_and_dense_features_agree(model):
    words = np.where(X > 1, X, 0)
    p = model.fit(sparse.csr_matrix(words), sparse.csr_matrix(Y)).predict_proba(words)
    assert_allclose(model.predict_proba(sparse.coo_array(words)), p, atol=1e-4)
    assert_allclose(model.fit(words, Y.to_numpy()).predict_proba(words), p, atol=1e-3)


@pytest.mark.parametrize("name", ["default", "forest", "chain"])
def test_sparse_features_are_never_dense_as_a_whole(name):
    rng, model = np.random.default_rng(0), clone(LEARNERS[name])
    labels = rng.integers(2, size=(3000, 1))
    noise = sparse.random_array((3000, 5000), density=2e-5, rng=rng)
    wide = sparse.hstack([sparse.csr_array(labels), noise], format="csr")
    model.fit(wide[:300, :500], labels[:300])  # compiling takes memory too
    tracemalloc.start()
    try:
        model.fit(wide, labels).predict(wide)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 3 * 3000 * 5000  # three quarters of the matrix in single precision


@pytest.mark.parametrize(
    ("partition", "message"),
    [
        ([["y0", "y1"], ["y1", "y2"]], "'y1' more than once"),
        ([["y0", "y1"]], "omits 'y2'"),
        ([["y0", "y1"], ["y2", "y9"]], "names 'y9'"),
        ([[0, 1], [1, 2]], "'y1' more than once"),
        (["y0", "y1", "y2"], "list of lists"),
    ],
)
def test_a_bad_partition_names_the_label(partition, message):
    with pytest.raises(InputError, match=message):
        ILFClassifier(decomposer=partition).fit(X, Y)


def test_a_shared_estimator_and_decomposer_are_left_alone():
    base, decomposer = LogisticRegression(), ilf.ILFDecomposer(test="g")
    first = ILFClassifier(base, decomposer=decomposer).fit(X, Y)
    before = first.predict_proba(X)
    ILFClassifier(base, decomposer=decomposer, random_state=5, n_jobs=2).fit(-X, 1 - Y)
    assert_array_equal(first.predict_proba(X), before)
    assert vars(base) == vars(LogisticRegression())
    assert vars(decomposer) == vars(ilf.ILFDecomposer(test="g"))


@pytest.mark.parametrize(
    "estimator", [None, LogisticRegression(), ChainClassifier(LogisticRegression(C=100))]
)
def test_the_joint_mode_is_not_the_rounded_marginals(estimator):
    features, labels = np.ones((10, 1)), np.repeat([[0, 0], [1, 1], [1, 0]], [4, 3, 3], axis=0)
    model = ILFClassifier(estimator, decomposer=[[0, 1]]).fit(features, labels)
    assert model.predict(features[:1]).tolist() == [[0, 0]]
    assert model.predict_proba(features)[0, 0] == pytest.approx(0.6, abs=0.02)
