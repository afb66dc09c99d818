import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import ilf
from tests.factors.populations import sample_dag

NAMES = ["parent", "target", "child", "spouse", "grandparent", "other", "its cause", "noise"]


@pytest.fixture(scope="module")
def table():
    dag = nx.DiGraph([(4, 0), (0, 1), (1, 2), (3, 2), (6, 5)])
    dag.add_node(7)
    return pd.DataFrame(sample_dag(np.random.default_rng(0), dag, 3000), columns=NAMES)


@pytest.mark.parametrize("method", ["iamb", "kiamb", "inter-iamb", "hpc"])
def test_one_target_and_a_set(table, method):
    assert ilf.markov_boundary(table, "target", method=method) == ("parent", "child", "spouse")
    found = ilf.markov_boundary(table, ["target", "other"], method=method)
    assert found == ("parent", "child", "spouse", "its cause")


@pytest.mark.parametrize("test", ["auto", "g", "permutation"])
def test_other_backends(table, test):
    found = ilf.markov_boundary(table, "target", test=test, alpha=1e-3)
    assert found == ("parent", "child", "spouse")


def test_a_target_by_position_or_by_value(table):
    X, y = table.drop(columns="target"), table["target"]
    assert ilf.markov_boundary(table.to_numpy(), 1) == (0, 2, 3)
    assert ilf.markov_boundary(sparse.csr_array(table.to_numpy()), [1]) == (0, 2, 3)
    for values in y, y.tolist(), y.to_numpy(), y.to_frame(), y.map({0: "cat", 1: "dog"}).tolist():
        assert ilf.markov_boundary(X, values) == ("parent", "child", "spouse")


def test_many_classes_and_continuous_targets(table):
    noise = np.random.default_rng(0).integers(25, size=len(table))
    assert ilf.markov_boundary(table, 2 * noise + table["noise"]) == ("noise",)
    assert ilf.markov_boundary(table, noise / 17 + table["noise"]) == ("noise",)


def test_a_set_can_need_a_feature_that_no_member_needs(table):
    Y = pd.DataFrame({"a": table["noise"], "b": table["noise"] ^ table["spouse"]})
    X = table.drop(columns="noise")
    assert ilf.markov_boundary(X, Y["a"]) == ilf.markov_boundary(X, Y["b"]) == ()
    assert ilf.markov_boundary(X, Y) == ("spouse",)


def test_column_order_breaks_no_tie(table):
    twice = table.assign(copy=table["its cause"])
    assert ilf.markov_boundary(twice, "other") == ilf.markov_boundary(twice.iloc[:, ::-1], "other")


@pytest.mark.parametrize(
    ("target", "settings", "message"),
    [
        ("Target", {}, "no column 'Target'"),
        (["target", "x"], {}, "no column 'x'"),
        ([], {}, "empty"),
        (np.zeros(5), {}, "3000 rows"),
        (np.r_[0, np.nan, np.ones(2998)], {}, "missing .* row 2"),
        ("target", {"method": "pc"}, "method must be"),
        ("target", {"alpha": 0}, "alpha must be"),
    ],
)
def test_bad_input_is_named(table, target, settings, message):
    with pytest.raises(ilf.InputError, match=message):
        ilf.markov_boundary(table, target, **settings)


def test_the_selector_in_a_pipeline(table):
    X, y = table.drop(columns="target"), table["target"]
    pipeline = make_pipeline(ilf.MarkovBoundarySelector(), LogisticRegression()).fit(X, y)
    assert list(pipeline[0].get_feature_names_out()) == ["parent", "child", "spouse"]
    assert pipeline[1].n_features_in_ == 3


def test_the_selector_takes_categories_gaps_and_several_targets(table):
    X = table.drop(columns=["target", "other"])
    X["parent"] = X["parent"].map({0: "low", 1: "high"})
    X["noise"] = X["noise"].where(X.index % 7 > 0)
    selector = ilf.MarkovBoundarySelector().set_output(transform="pandas")
    kept = selector.fit_transform(X, table[["target", "other"]])
    pd.testing.assert_frame_equal(kept, X[["parent", "child", "spouse", "its cause"]])


@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks([ilf.MarkovBoundarySelector()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)
