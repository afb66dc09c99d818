import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import ilf
from benchmarks import planted


def pairs_of(table):
    return set(zip(table["source"], table["target"], strict=True))


def decompose(data, **settings):
    return ilf.decompose(data.X, data.Y, groups=data.groups, sample_weight=data.weights, **settings)


@pytest.fixture(scope="module")
def chain():
    data = planted.network("chain", 6, 0, "strong", 3000)
    return ilf.decompose(data.X, pd.DataFrame(data.Y, columns=list("fedcba")))


@pytest.mark.parametrize("variant", ["strong", "missing", "groups", "weights"])
def test_links_are_the_planted_ones(variant):
    data = planted.network("stars" if variant == "missing" else "loops", 6, 1, variant)
    assert pairs_of(decompose(data, alpha=0.005).links) == data.truth


def test_the_ends_of_a_chain_are_not_linked_where_its_middle_is_missing():
    data = planted.network("chain", 3, 0, "strong")
    Y = data.Y.astype(float)
    Y[::2, 1] = np.nan
    d = ilf.decompose(data.X, Y)
    assert (0, 2) in pairs_of(d.edges) and pairs_of(d.links) == data.truth


def test_ordered_and_unordered_labels_are_linked():
    data = planted.ordered_chain(4, 0, 3000)
    Y = pd.DataFrame(data.Y)
    Y[2] = np.array(list("cadb"))[Y[2]]
    d = ilf.decompose(data.X, Y)
    assert pairs_of(d.links) == data.truth < pairs_of(d.edges)
    signs = d.links.set_index(["source", "target"])["sign"]
    assert (abs(signs[0, 1]), signs[1, 2]) == (1, 0)
    assert d.graph.edges[0, 1]["per_step"] and "odds_ratio" not in d.graph.edges[1, 2]
    assert d.links["odds_ratio"].notna().equals(d.links["per_step"])


def test_any_number_of_labels_is_adjusted_for():
    rng = np.random.default_rng(0)
    causes = rng.random((4000, 14)) < 0.5
    effects = rng.random((4000, 2)) < 1 / (1 + np.exp(7 - causes.sum(axis=1, keepdims=True)))
    d = ilf.decompose(None, np.column_stack([effects, causes]))
    assert (0, 1) in pairs_of(d.edges) - pairs_of(d.links)
    assert {(a, b) for a in (0, 1) for b in range(2, 16)} <= pairs_of(d.links)


def test_a_hub_that_its_neighbours_decide_keeps_its_links():
    data = planted.network("hub", 30, 0, "strong", 2000)
    assert pairs_of(decompose(data).links) == data.truth


def test_the_causes_of_a_common_effect_are_linked_without_an_edge():
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 2000)) < 0.4
    d = ilf.decompose(None, pd.DataFrame({"a": a, "b": b, "either": a | b}))
    assert pairs_of(d.links) - pairs_of(d.edges) == {("a", "b")}


def test_an_edge_that_changes_sign_is_a_link():
    data = ilf.datasets.make_factors("flip", 3000, (3,), strength=3, random_state=0)
    assert pairs_of(ilf.decompose(data.X, data.Y).links) == {("y0", "y1"), ("y1", "y2")}


def test_the_p_value_is_that_of_the_weaker_likelihood_ratio():
    rng = np.random.default_rng(3)
    Y = (rng.normal(size=(1500, 1)) + rng.normal(size=(1500, 3)) > 0).astype(int)

    def loss(label, given):
        model = LogisticRegression(C=np.inf, tol=1e-8).fit(Y[:, given], Y[:, label])
        return log_loss(Y[:, label], model.predict_proba(Y[:, given]), normalize=False)

    links = ilf.decompose(None, Y).links
    assert len(links) == 3
    for a, b, p in links[["source", "target", "p_value"]].itertuples(index=False):
        c = 3 - a - b
        ratio = 2 * min(loss(a, [c]) - loss(a, [b, c]), loss(b, [c]) - loss(b, [a, c]))
        assert stats.chi2.isf(p, 1) == pytest.approx(ratio, rel=0.02)


def test_a_coincidence_of_rare_labels_is_no_link():
    rng = np.random.default_rng(0)
    hub = rng.random(3000) < 0.05
    Y = np.column_stack([hub, hub[:, None] & (rng.random((3000, 12)) < 0.06)])
    assert (Y[:, 1:].sum(axis=1) > 1).sum() > 10
    links = ilf.decompose(None, Y).links
    assert set(links["source"]) == {0} and len(links) >= 10


def test_explain_names_the_way(chain):
    assert not chain.edges.set_index(["source", "target"])["direct"]["f", "d"]
    assert "they depend through 'e'." in chain.explain("f", "d")
    assert "through 'e', then 'd'." in chain.explain("f", "c")
    assert "linked directly" in chain.explain("f", "e")


def test_a_cut_keeps_links_and_subgroups_within_its_factors(chain):
    cut = chain.cut(min_effect=chain.edges.query("direct")["effect"].min() + 1e-6)
    assert 1 < len(cut.factors) < 6 and pairs_of(cut.links) < pairs_of(chain.links)
    for group in [*pairs_of(cut.links), *cut.subgroups]:
        assert any(set(group) <= set(factor) for factor in cut.factors)
    assert len(cut.splits) == 6 - len(cut.factors) and cut.splits["loss"].isna().all()
    pd.testing.assert_frame_equal(chain.cut(1e-6).splits, chain.splits)


def test_the_order_of_the_columns_changes_nothing(chain):
    data = planted.network("chain", 6, 0, "strong", 3000)
    again = ilf.decompose(data.X, pd.DataFrame(data.Y, columns=list("fedcba"))[list("cafbed")])
    pd.testing.assert_frame_equal(again.splits, chain.splits)
    pd.testing.assert_series_equal(again.links["p_value"], chain.links["p_value"])
    assert again.explain("f", "c") == chain.explain("f", "c")


def test_stability_is_that_of_the_pair_not_of_its_factor():
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 1000)) < 0.4
    d = ilf.decompose(None, np.column_stack([a, b, a | b]), alpha=0.001, n_resamples=3)
    assert len(d.factors) == 1 and d.pairs["stability"].tolist() == [0, 1, 1]


def hidden_normals(precision, n_rows=4000):
    return np.random.default_rng(0).multivariate_normal([0] * 3, np.linalg.inv(precision), n_rows)


@pytest.mark.parametrize(
    "read",
    [
        np.exp,
        lambda hidden: np.floor(20 * hidden.clip(0)),
        lambda hidden: np.random.default_rng(1).poisson(np.exp(1.5 + 0.7 * hidden)),
    ],
    ids=["skewed", "half zeros", "Poisson"],
)
def test_a_count_or_measurement_screens_off_though_it_is_cut(read):
    d = ilf.decompose(None, read(hidden_normals([[1, -0.6, 0], [-0.6, 1.4, -0.6], [0, -0.6, 1]])))
    assert len(d.edges) == 3 and pairs_of(d.links) == {(0, 1), (1, 2)}
    assert d.links["per_step"].all() and (d.links["odds_ratio_low"] > 1).all()


def test_a_weak_side_of_a_triangle_of_measurements_stays_a_link():
    precision = [[1, -0.5, -0.15], [-0.5, 1.2, -0.5], [-0.15, -0.5, 1]]
    assert len(ilf.decompose(None, np.exp(hidden_normals(precision))).links) == 3


def test_a_link_beside_a_count_whose_presence_decides_a_label_stays():
    rng = np.random.default_rng(0)
    count = rng.integers(1, 60, 3000) * (rng.random(3000) < 0.25)
    a = (count > 0) ^ (rng.random(3000) < 0.03)
    b = a ^ (rng.random(3000) < 0.2)
    assert pairs_of(ilf.decompose(None, np.column_stack([count, a, b])).links) == {(0, 1), (1, 2)}


def test_an_edge_that_counts_as_a_link_has_the_edges_ratio():
    rows = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], [56, 44, 44, 56], axis=0)
    d = ilf.decompose(None, np.random.default_rng(0).permutation(rows), alpha=0.3)
    assert d.links["given_labels"].tolist() == [False]
    ratios = ["odds_ratio", "odds_ratio_low", "odds_ratio_high"]
    assert d.links[ratios].iloc[0].tolist() == pytest.approx(d.edges[ratios].iloc[0].tolist())
    assert d.links["odds_ratio"][0] == pytest.approx((56 / 44) ** 2, rel=0.03)


def test_a_label_keeps_more_neighbours_than_are_tried_at_once_beside_a_latent_factor():
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(6000, 1)) + 2 * rng.logistic(size=(6000, 40)) > 0
    effect = rng.logistic(size=6000) < 0.7 * (causes[:, :30] - 0.5).sum(axis=1)
    links = ilf.decompose(None, np.column_stack([effect, causes])).links
    assert set(links.query("source == 0")["target"]) == set(range(1, 31))
