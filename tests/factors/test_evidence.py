"""What a `Decomposition` says about its edges."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency, false_discovery_control

import ilf

COLUMNS = ["source", "target", "p_value", "p_adjusted", "effect", "sign", "modifier", "witness"]


@pytest.fixture(scope="module")
def data():
    """The chain a - b - c, the weak pair d - e, and f and g, which only share the feature x."""
    rng = np.random.default_rng(0)

    def noisy(values, share):
        return values ^ (rng.random(2000) < share)

    x, idle, a, d = rng.random((4, 2000)) < 0.5
    b = noisy(a, 0.1)
    labels = {"a": a, "b": b, "c": noisy(~b, 0.2), "d": d, "e": noisy(d, 0.44)}
    labels |= {"f": noisy(x, 0.15), "g": noisy(x, 0.15)}
    return pd.DataFrame({"x": x, "idle": idle}), pd.DataFrame(labels).astype(int)


@pytest.fixture(scope="module")
def d(data):
    return ilf.decompose(*data)


def test_factors_and_features(d):
    assert d.factors == (("a", "b", "c"), ("d", "e"), ("f",), ("g",))
    assert d.boundaries == dict.fromkeys("abcde", ()) | dict.fromkeys("fg", ("x",))
    assert [d.features(factor) for factor in d.factors] == [(), (), ("x",), ("x",)]
    assert d.features("f") == d.features(["f", "g", "f"]) == ("x",)
    assert (d.too_rare, d.warnings, d.n_rows) == ((), (), 2000)


def test_edges_carry_their_evidence(d, data):
    assert list(d.edges)[:12] == [*COLUMNS, "kind", "blocks", "n_rows", "borderline"]
    found = d.edges[["source", "target", "sign"]].to_numpy().tolist()
    assert found == [["a", "b", 1], ["b", "c", -1], ["a", "c", -1], ["d", "e", 1]]
    assert (d.edges["p_value"] <= d.edges["p_adjusted"]).all()
    assert (d.edges["p_adjusted"] <= 0.05).all()
    raw = data[1].corr()
    expected = [abs(raw.loc[a, b]) for a, b, _ in found]
    np.testing.assert_allclose(d.edges["effect"], expected, atol=0.02)
    np.testing.assert_allclose(d.correlations, raw, atol=1e-12)
    np.testing.assert_allclose(d.frequencies, data[1].mean())


def test_a_label_without_an_order_gets_its_best_correlation():
    rng = np.random.default_rng(0)
    kind = rng.choice(list("xyz"), 500, p=[0.2, 0.3, 0.5])
    dose = rng.integers(3, size=500) + (kind == "x") + 2 * (kind == "z")
    twin = pd.Series(kind).map({"x": "q", "y": "r", "z": "p"})
    Y = pd.DataFrame({"kind": kind, "dose": dose, "twin": twin})
    found = ilf.decompose(None, Y, test="g").correlations
    best = Y["dose"].corr(Y.groupby("kind")["dose"].transform("mean"))
    assert found.loc["kind"].tolist() == pytest.approx([1, best, 1])


def test_pairs_edges_and_graph_agree(d):
    assert list(d.pairs)[:11] == [*COLUMNS, "edge", "n_rows", "judged"]
    assert len(d.pairs) == 21
    marked = d.pairs[d.pairs["edge"]].sort_values("p_value", ignore_index=True)
    pd.testing.assert_frame_equal(marked[COLUMNS], d.edges[COLUMNS])
    assert sorted(map(sorted, nx.connected_components(d.graph))) == sorted(map(list, d.factors))
    assert d.graph.nodes["e"] == {"factor": 1, "frequency": d.frequencies["e"]}
    last = d.edges.iloc[-1]
    assert (
        d.graph.edges["e", "d"]
        == last.drop(["source", "target", "modifier", "witness", "blocks"]).to_dict()
    )


def test_p_values_and_their_correction_equal_scipys(data):
    Y = data[1][["a", "d", "e", "f"]]
    pairs = ilf.decompose(None, Y, test="chi2", correction="fdr").pairs
    expected = [
        chi2_contingency(pd.crosstab(Y[a], Y[b]), correction=False).pvalue
        for a, b in zip(pairs["source"], pairs["target"], strict=True)
    ]
    np.testing.assert_allclose(pairs["p_value"], expected, rtol=1e-6)
    np.testing.assert_allclose(pairs["p_adjusted"], false_discovery_control(expected), rtol=1e-6)


def test_no_correction_brings_a_warning(data):
    assert "21 pairs" in ilf.decompose(*data, test="g", correction=None).warnings[0]


def test_explain(d):
    assert "together more often" in d.explain("a", "b")
    assert "together less often" in d.explain("c", "b")
    apart = d.explain("f", "g")
    assert "are apart" in apart and "both depend on 'x'" in apart
    assert f"{d.correlations.loc['f', 'g']:+.2f}" in apart
    assert "both depend" not in d.explain("a", "g")
    assert "one label" in d.explain("a", "a")
    with pytest.raises(ilf.InputError, match="No label is named 'z'"):
        d.explain("a", "z")


def test_explain_follows_a_path(d):
    lines = d.cut(min_effect=0.55).explain("a", "c").splitlines()
    assert [line[:13] for line in lines if line[0] == "-"] == ["- 'a' and 'b'", "- 'b' and 'c'"]
    assert "through 'b'" in lines[0]


def test_explain_says_what_it_was_given(data):
    X, Y = data
    for options, given in (
        ({"X": X}, "given the features"),
        ({"X": None}, "with nothing given"),
        ({"X": None, "probabilities": np.full(Y.shape, 0.5)}, "given the model's probabilities"),
    ):
        d = ilf.decompose(Y=Y, **options)
        text = "\n".join([d.summary(), d.explain("a", "b"), d.explain("a", "g")])
        assert f"found no dependence {given}" in text and f"'a' and 'b', {given}, is" in text
        assert ("the features" in text) == (options["X"] is not None)


def test_a_strict_level_does_not_call_clear_dependence_too_weak(d):
    text = d.cut(1e-20).explain("d", "e")
    assert "They are dependent" in text and "at most 1e-20" in text
    assert "no dependence" not in text and "too weak" not in text


def test_a_link_without_an_edge_is_not_called_independent():
    """Synthetic: two independent causes of a third label."""
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 2000)) < 0.5
    c = rng.random(2000) < 0.05 + 0.45 * a + 0.45 * b
    text = ilf.decompose(None, pd.DataFrame({"a": a, "b": b, "c": c})).explain("a", "b")
    assert "linked directly" in text and "their link shows only once" in text
    assert "no dependence" not in text


def test_labels_that_the_features_determine_are_called_so():
    X = np.random.default_rng(0).random((400, 3)) < 0.5
    assert "all but determined" in ilf.decompose(X, X).summary()
    assert "all but determined" not in ilf.decompose(X[:, :2], X).summary()


def test_three_labels_that_depend_only_together_are_called_so():
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 1000)) < 0.5
    d = ilf.decompose(None, pd.DataFrame({"a": a, "b": b, "c": a ^ b ^ (rng.random(1000) < 0.1)}))
    assert d.summary().count("'a', 'b', 'c' depend as three") == 1
    edge = d.edges.iloc[0]
    text = d.explain(edge["source"], edge["target"])
    assert f"given {edge['modifier']!r}, in a way that changes with {edge['modifier']!r}" in text
    assert "odds ratio" not in text and "no dependence" not in text
    assert "through" not in d.explain("a", "b") + d.explain("a", "c") + d.explain("b", "c")


def test_a_pair_that_one_large_weight_leaves_no_power_for_is_not_called_apart():
    y = np.random.default_rng(0).random(500) < 0.5
    text = ilf.decompose(None, np.c_[y, y], sample_weight=np.r_[1e6, np.ones(499)]).explain(0, 1)
    assert "not judged" in text and "too few independent rows" in text and "apart" not in text


def test_min_effect_ignores_trivial_dependence(data):
    d = ilf.decompose(*data, min_effect=0.2)
    assert d.factors == (("a", "b", "c"), ("d",), ("e",), ("f",), ("g",))
    assert "below min_effect = 0.2" in d.explain("d", "e")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"test": "sp-mi", "correction": "fdr", "rule": "or"},
        {"test": "g", "method": "intersection"},
        {"test": "g", "method": "exhaustive", "max_witness_size": 1},
    ],
    ids=str,
)
def test_a_cut_equals_a_fresh_run(data, settings, monkeypatch):
    monkeypatch.setattr("ilf.factors.repeats._MOST_ROWS", 0)  # repeats depend on the level
    first = ilf.decompose(*data, **settings)
    for change in {"alpha": 1e-12}, {"min_effect": 0.2}, {"alpha": 0.2}:
        cut, fresh = first.cut(**change), ilf.decompose(*data, **settings, **change)
        assert (cut.factors, cut.settings) == (fresh.factors, fresh.settings)
        pd.testing.assert_frame_equal(cut.edges, fresh.edges)
    assert first.cut(1e-12).factors != first.factors == first.cut(1e-12).cut(0.05).factors


def test_a_cut_is_refused_where_it_would_be_wrong(data, d):
    sequential = ilf.decompose(*data, method="sequential", test="g")
    assert not sequential.recuttable
    with pytest.raises(ilf.InputError, match="cannot be cut again"):
        sequential.cut(0.01)
    with pytest.raises(ilf.InputError, match="alpha must be"):
        d.cut(2)


def test_stability_tells_sure_pairs_from_marginal_ones(data):
    X, Y = data[0], data[1].iloc[:, ::-1]
    p = ilf.decompose(X, Y, test="g").graph.edges["d", "e"]["p_adjusted"]
    settings = {"test": "g", "alpha": 10 * p, "n_resamples": 20}
    d = ilf.decompose(X, Y, **settings)
    stability = d.pairs.set_index(["source", "target"])["stability"]
    assert (stability["b", "a"], stability["g", "f"]) == (1, 0)
    assert 0 < stability["e", "d"] < 1
    assert "100% of resamples" in d.explain("a", "b")
    assert ilf.decompose(X, Y, **settings, n_jobs=2).to_json() == d.to_json()
    assert "stability" not in d.cut(0.01).edges
