import networkx as nx
import numpy as np
import pandas as pd
import pytest

import ilf

X = pd.DataFrame({"cause": [0, 1], "effect": [0, 1]})
Y = pd.DataFrame({"a": [0, 1], "b": [0, 1], "c": [0, 1]})
ARCS = [("cause", "a"), ("cause", "c"), ("a", "effect"), ("b", "effect")]
BIF = (
    "network example {\n}\n"
    + "".join(f"variable {v} {{\n  type discrete [ 2 ] {{ n, y }};\n}}\n" for v in [*X, *Y])
    + "".join(f"probability ( {v} ) {{\n  table 0.5, 0.5;\n}}\n" for v in ("cause", "b"))
    + "".join(f"probability ( {v} | cause ) {{\n (n) 0.9, 0.1;\n (y) 0.2, 0.8;\n}}\n" for v in "ac")
    + "probability ( effect | a, b ) {\n"
    + "".join(f"  ({u}, {v}) 0.5, 0.5;\n" for u in "ny" for v in "ny")
    + "}"
)


def decompose(dag, X=X, Y=Y):
    return ilf.decompose(X, Y, method="dag", dag=dag)


def test_networkx_pgmpy_and_bif_agree(tmp_path):
    from pgmpy.models import DiscreteBayesianNetwork

    (tmp_path / "no_final_newline.bif").write_text(BIF)
    (tmp_path / "windows.bif").write_bytes(BIF.replace("\n", " \r\n").encode("utf-8-sig"))
    files = [tmp_path / "no_final_newline.bif", str(tmp_path / "windows.bif")]
    for dag in nx.DiGraph(ARCS), DiscreteBayesianNetwork(ARCS), *files:
        d = decompose(dag)
        assert d.factors == (("a", "b"), ("c",))
        assert [d.features(factor) for factor in d.factors] == [("cause", "effect"), ("cause",)]
        assert "child in common" in d.explain("a", "b")


def test_no_warning_about_tests_that_were_not_made():
    rng = np.random.default_rng(0)
    features, labels = pd.DataFrame(rng.random((9, 2)), columns=X.columns), Y.iloc[np.arange(9) % 2]
    assert decompose(nx.DiGraph(ARCS), features, labels).warnings == ()


def test_a_node_without_a_column_is_hidden():
    assert decompose(nx.DiGraph(ARCS), X[["effect"]]).factors == (("a", "b", "c"),)
    assert decompose(nx.DiGraph(ARCS), X[["cause"]]).factors == (("a",), ("b",), ("c",))


def test_a_feature_without_a_node_is_irrelevant():
    assert decompose(nx.DiGraph(ARCS), X.assign(extra=[1, 0])).features("c") == ("cause",)


def test_unnamed_columns_are_numbered_labels_first():
    dag = nx.DiGraph([(3, 0), (3, 2), (0, 4), (1, 4)])
    d = decompose(dag, np.asarray(X), np.asarray(Y))
    assert d.factors == ((0, 1), (2,))
    assert d.features([0, 1]) == (0, 1)


@pytest.mark.parametrize(
    ("dag", "features", "message"),
    [
        (nx.DiGraph([*ARCS, ("effect", "cause")]), X, "cycle"),
        (nx.Graph(ARCS), X, "directed"),
        (nx.DiGraph(ARCS[:3]), X, "no node for the label 'b'"),
        (nx.DiGraph(ARCS), X.rename(columns={"cause": "Cause"}), "'Cause'.*'cause'"),
        (nx.DiGraph(ARCS), X.assign(a=0), "both named 'a'"),
        ("absent.bif", X, "absent.bif: Cannot read"),
    ],
)
def test_a_dag_that_does_not_fit_is_refused(dag, features, message):
    with pytest.raises(ilf.InputError, match=message):
        decompose(dag, features)


@pytest.mark.parametrize(
    ("text", "message"),
    [("a,b\n1,2\n", "not a BIF file"), (BIF[:-20], "table for 'effect'")],
)
def test_a_damaged_bif_file_is_refused(tmp_path, text, message):
    (tmp_path / "net.bif").write_text(text)
    with pytest.raises(ilf.InputError, match=message):
        decompose(tmp_path / "net.bif")
