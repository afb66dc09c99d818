"""The default test, through `decompose`, on synthetic data whose factors are known."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import ilf
from ilf.datasets import make_factors, make_toy
from ilf.independence import ResidualTest, Variables

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

PAIR_AND_ONE = ((0, 1), (2,))
WIDTHS = dict.fromkeys(["discrete", "linear", "nonlinear", "rare", "flip"], 10)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def pair_and_one(log_odds, rng):
    """Three labels that share some log-odds. The second also follows the first."""
    a, c = rng.random((2, len(log_odds))) < expit(log_odds)
    return np.c_[a, rng.random(len(a)) < expit(log_odds + 3 * a - 1.5), c]


@pytest.mark.parametrize(("kind", "width"), [*WIDTHS.items(), ("wide", 50), ("sparse", 300)])
def test_each_kind_is_recovered(kind, width):
    data = make_factors(kind, 4000, (2, 2, 1), n_features=width, random_state=0)
    assert ilf.decompose(data.X, data.Y).factors == data.factors


@pytest.mark.parametrize("sizes", [(1, 1, 1, 1, 1), (2, 2, 1), (5,)], ids=str)
@pytest.mark.parametrize("dtype", ["category", int])
def test_the_toy_is_recovered(sizes, dtype):
    data = make_toy(1500, sizes, random_state=0)
    assert ilf.decompose(data.X.astype(dtype), data.Y).factors == data.factors


def test_false_edges_are_as_rare_as_alpha_allows(rng):
    shares = np.geomspace(0.005, 0.5, 12)
    runs = [ilf.decompose(None, rng.random((500, 12)) < shares) for _ in range(100)]
    assert sum(len(d.edges) > 0 for d in runs) <= 9


@pytest.mark.parametrize("is_category", [False, True])
def test_dependence_that_changes_sign_is_found_with_its_modifier(rng, is_category):
    X = pd.DataFrame(rng.normal(size=(1500, 4)), columns=list("pqrs"))
    a, c = rng.random((2, 1500)) < 0.5
    Y = np.c_[a, a ^ (X["r"] > 0) ^ (rng.random(1500) < 0.25), c]
    if is_category:
        X["r"] = np.where(X["r"] > 0, "north", "south")
    d = ilf.decompose(X, Y)
    assert abs(d.correlations.loc[0, 1]) < 0.06
    assert d.factors == PAIR_AND_ONE
    assert d.edges[["sign", "modifier"]].to_numpy().tolist() == [[0, "r"]]
    assert d.edges["effect"][0] == pytest.approx(0.5, abs=0.08)
    assert "r" in d.features((0, 1))


def one_hot(n_rows, n_labels, rng):
    return np.eye(n_labels, dtype=int)[rng.integers(n_labels, size=n_rows)]


def at_least_one(n_rows, n_labels, rng):
    Y = rng.random((3 * n_rows, n_labels)) < 1.2 / n_labels
    return Y[Y.any(axis=1)][:n_rows]


@pytest.mark.parametrize(("make", "n_labels"), [(at_least_one, 10), (one_hot, 30)])
def test_weak_ties_join_what_no_pair_shows(make, n_labels, rng):
    d = ilf.decompose(None, make(1000, n_labels, rng))
    assert len(d.factors) == 1
    ties = d.edges[d.edges["kind"] == "block"]
    assert len(ties) > n_labels / 2
    assert (ties["sign"] == -1).all()


@pytest.mark.parametrize("make", [at_least_one, one_hot])
def test_two_weakly_tied_groups_stay_apart(make, rng):
    d = ilf.decompose(None, np.c_[make(1500, 10, rng), make(1500, 10, rng)])
    assert d.factors == (tuple(range(10)), tuple(range(10, 20)))


def test_mixed_features_with_gaps(rng):
    size, town, is_gap = rng.normal(size=1500), rng.integers(8, size=1500), rng.random(1500) < 0.2
    X = pd.DataFrame({"size": np.where(is_gap, np.nan, size), "idle": rng.normal(size=1500)})
    X["town"] = np.array([*"abcdefg", None])[town]
    d = ilf.decompose(X, pair_and_one(np.where(is_gap, 2, size) + 2 * (town % 2) - 1, rng))
    assert d.factors == PAIR_AND_ONE
    assert set(d.boundaries[2]) == {"size", "town"}


def test_sparse_and_dense_features_give_the_same_result(rng):
    X = rng.poisson(0.08, (1000, 30))
    Y = pair_and_one(3 * X[:, :4].sum(axis=1) - 1.5, rng)
    dense, stored = ilf.decompose(X, Y), ilf.decompose(sparse.csr_matrix(X), Y)
    assert dense.factors == PAIR_AND_ONE
    assert set(dense.boundaries[2]) == {0, 1, 2, 3}
    assert stored.to_json() == dense.to_json()


def test_relevant_features_whatever_their_shape(rng):
    X = pd.DataFrame(rng.normal(size=(1500, 6)), columns=["line", "bowl", "step", *"pqr"])
    log_odds = np.c_[X["line"], 3 * abs(X["bowl"]) - 2, 2 * (X["step"] > 1) + X["line"], 0 * X["p"]]
    d = ilf.decompose(X, rng.random((1500, 4)) < expit(log_odds), boundary_alpha=1e-3)
    found = [set(d.boundaries[label]) for label in range(4)]
    assert found == [{"line"}, {"bowl"}, {"line", "step"}, set()]


def test_a_query_given_other_labels(rng):
    x = rng.normal(size=(1500, 1))
    chain = [np.zeros(1500)]
    for _ in range(3):
        chain.append(rng.random(1500) < expit(x[:, 0] + 4 * chain[-1] - 2 * (len(chain) > 1)))
    test = ResidualTest().bind(Variables.from_data(x, np.column_stack(chain[1:])))
    assert test.test([0], [2], [3]).p_value < 1e-10
    assert test.test([0], [2], [1, 3]).p_value > 0.01


@pytest.mark.parametrize("model", [LogisticRegression(), DecisionTreeClassifier(max_depth=4)])
def test_a_users_own_label_model(model, rng):
    X = rng.normal(size=(800, 3))
    Y = np.c_[pair_and_one(2 * X[:, 0], rng), np.arange(800) == 0]
    d = ilf.decompose(X, Y, test=ResidualTest(model))
    assert d.factors == (*PAIR_AND_ONE, (3,))
    assert d.boundaries[2] == (0,)
    assert not hasattr(model, "classes_") and model.random_state is None


def test_a_label_model_needs_probabilities(rng):
    with pytest.raises(ilf.InputError, match="needs predict_proba"):
        ilf.decompose(
            rng.random((50, 1)), rng.random((50, 2)) < 0.5, test=ResidualTest(LinearSVC())
        )


@pytest.mark.parametrize("n_rows", [1, 2, 5, 13])
def test_a_few_rows_prove_nothing(n_rows, rng):
    Y = np.c_[rng.integers(2, size=(n_rows, 3)), np.zeros(n_rows), np.ones(n_rows)]
    d = ilf.decompose(rng.normal(size=(n_rows, 3)), Y)
    assert d.too_rare == (0, 1, 2, 3, 4)
    assert d.pairs["p_value"].between(0.01, 1).all()


@pytest.mark.parametrize(
    "useless",
    [np.full(300, np.nan), np.full(300, 3.0), np.zeros(300), [f"id{k}" for k in range(300)]],
    ids=["gaps", "constant", "zeros", "ids"],
)
def test_a_useless_feature_neither_hides_nor_adds_dependence(useless, rng):
    d = ilf.decompose(pd.DataFrame({"x": useless}), pair_and_one(np.zeros(300), rng))
    assert d.factors == PAIR_AND_ONE
    assert d.features(d.labels) == ()


@pytest.mark.parametrize(("unit", "origin"), [(1e300, 0), (1e-300, 0), (1, 1e12)])
def test_huge_and_tiny_features_still_explain(unit, origin, rng):
    x = rng.normal(size=600)
    assert (
        ilf.decompose(x[:, None] * unit + origin, pair_and_one(2 * x, rng)).factors == PAIR_AND_ONE
    )
