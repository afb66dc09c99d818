import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import ilf
from benchmarks import planted
from ilf.factors.inside import odds

LIMITS = ["odds_ratio_low", "odds_ratio_high"]


def from_table(table, **settings):
    rows = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], np.ravel(table), axis=0)
    return ilf.decompose(None, rows, **settings).pairs.iloc[0]


@pytest.mark.parametrize(
    "table", [[[300, 200], [150, 450]], [[25, 60], [90, 2000]], [[20, 400], [300, 90]]]
)
def test_without_features_it_is_the_tables_own_ratio(table):
    found, ((a, b), (c, d)) = from_table(table), table
    exact = stats.contingency.odds_ratio(table).confidence_interval()
    assert found["odds_ratio"] == pytest.approx(a * d / (b * c), rel=0.01)
    assert found[LIMITS].tolist() == pytest.approx(list(exact), rel=0.06)
    assert found["observed"] == a
    assert found["expected"] == pytest.approx((a + b) * (a + c) / np.sum(table), rel=0.02)


def test_an_empty_cell_leaves_one_limit():
    never, always = from_table([[0, 80], [120, 300]]), from_table([[40, 0], [120, 300]])
    assert never["odds_ratio"] == never["odds_ratio_low"] == 0
    assert always["odds_ratio"] == always["odds_ratio_high"] == np.inf
    # The exact limits are 0.12 and 25.
    assert never["odds_ratio_high"] == pytest.approx(0.12, rel=0.15)
    assert always["odds_ratio_low"] == pytest.approx(25, rel=0.15)


def test_a_constant_label_has_no_ratio():
    assert np.isnan(from_table([[0, 0], [50, 70]])[["odds_ratio", *LIMITS]].astype(float)).all()


@pytest.mark.parametrize("variant", ["", "missing", "groups", "weights"])
def test_intervals_cover_the_planted_ratios_and_are_not_wide(variant):
    ratios = np.array([0.2, 1, 3, 15] * 2)
    data = planted.odds_pairs(ratios.tolist(), 0, variant, 3000)
    d = ilf.decompose(data.X, data.Y, groups=data.groups, sample_weight=data.weights)
    found = d.pairs.set_index(["source", "target"]).loc[[(k, k + 1) for k in range(0, 16, 2)]]
    low, high = found[LIMITS].to_numpy().T
    z = np.log(found["odds_ratio"] / ratios) / np.log(high / low) * 2 * 1.96
    assert stats.chi2.sf((z**2).sum(), len(z)) > 0.01
    assert np.median(high / low) < 2.6


def test_repeating_each_subjects_row_leaves_the_interval():
    table = np.array([[60, 40], [30, 90]])
    once = from_table(table)
    repeated = from_table(5 * table, groups=np.arange(5 * table.sum()) // 5)
    assert repeated[LIMITS].tolist() == pytest.approx(once[LIMITS].tolist(), rel=0.05)


def test_weights_give_the_weighted_populations_ratio():
    weights = np.repeat([3.0, 1, 1, 1], 200)
    assert from_table([[200] * 2] * 2, sample_weight=weights)["odds_ratio"] == pytest.approx(
        3, rel=0.01
    )


@pytest.mark.parametrize("log_ratio", [-3.0, 4.0])
def test_noisy_label_models_do_not_inflate_a_strong_ratio(log_ratio):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 2))
    a, b = 2 * x[:, 0] - 1, 2 * x[:, 1] - 2
    scores = np.column_stack([0 * a, b, a, a + b + log_ratio])
    cell = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    Y, cells = np.column_stack(divmod(cell, 2)), np.exp(scores)
    logits = np.log(
        [
            cells[:, on].sum(1) / cells[:, off].sum(1)
            for on, off in (([2, 3], [0, 1]), ([1, 3], [0, 2]))
        ]
    ).T
    noisy = 1.3 * logits + rng.normal(size=logits.shape)
    found = ilf.decompose(None, pd.DataFrame(Y), probabilities=expit(noisy)).pairs["odds_ratio"][0]
    peer = LogisticRegression(C=np.inf).fit(np.column_stack([Y[:, 1], noisy]), Y[:, 0])
    assert np.log(found) == pytest.approx(peer.coef_[0, 0], abs=0.25)


def test_expected_counts_are_of_all_rows_where_sick_subjects_have_more():
    rng = np.random.default_rng(0)
    size = np.r_[np.ones(4000, int), np.full(100, 40)]
    subject = np.arange(len(size)).repeat(size)
    view = rng.random(len(subject)) < np.where(size[subject] > 1, 0.8, 0.3)
    risk = -4 + 2 * (size[subject] > 1)[:, None] + rng.normal(size=(len(size), 3))[subject]
    Y = pd.DataFrame(risk + rng.logistic(size=risk.shape) > 0)
    counts = Y.groupby(view).sum()
    stratified = counts.div(np.bincount(view), axis=0).T @ counts
    pairs = ilf.decompose(view[:, None], Y, groups=subject).pairs
    expected = stratified.to_numpy()[np.triu_indices(3, 1)]
    assert pairs["expected"].tolist() == pytest.approx(expected, rel=0.05)


def test_a_pair_that_got_no_model_of_its_own_is_blank(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 1))
    Y = np.digitize(2 * x + 2 * rng.normal(size=(2000, 1)) + rng.logistic(size=(2000, 2)), [-1, 1])
    assert ilf.decompose(x, Y).crosstab(0, 1)["odds_ratio"].iloc[-1] > 5
    monkeypatch.setattr("ilf.factors.inside.sizes._MODELS_EACH", 0)
    monkeypatch.setattr("ilf.factors.inside.sizes._SPARE_ROWS", 0)
    d = ilf.decompose(x, Y)
    cell = d.crosstab(0, 1).iloc[-1]
    assert np.isnan(cell["odds_ratio"]) and cell["observed"] > cell["expected"]
    assert d.edges["odds_ratio"].isna().all()


def test_blank_features_neither_make_a_ratio_nor_hide_a_row_from_the_counts():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, 1))
    Y = 2 * x + rng.logistic(size=(4000, 2)) > 0
    x[::3] = np.nan
    pair = ilf.decompose(x, Y).pairs.iloc[0]
    assert pair["odds_ratio_low"] < 1 < pair["odds_ratio_high"] < 1.5
    assert pair["observed"] == Y.all(axis=1).sum()


def test_an_edge_of_a_parity_has_its_third_label_and_no_ratio():
    a, b = np.random.default_rng(0).random((2, 1000)) < 0.5
    d = ilf.decompose(None, np.column_stack([a, b, a ^ b]))
    edges = d.edges
    assert len(edges) == len(d.links) == 3 and edges["odds_ratio"].isna().all()
    assert (edges["source"] + edges["target"] + edges["modifier"] == 3).all()


def test_a_shared_trend_along_the_rows_is_in_the_pairs_ratio_and_not_in_the_links():
    rng = np.random.default_rng(0)
    trend = 2 * np.sin(np.linspace(0, 12, 4000))
    a = rng.logistic(size=4000) < trend
    b = rng.logistic(size=4000) < trend + np.log(3) * (a - 0.5)
    d = ilf.decompose(None, np.column_stack([a, b]))
    low, high = d.links.iloc[0][LIMITS]
    plain = stats.contingency.odds_ratio(pd.crosstab(a, b).to_numpy()).statistic
    assert low < 3 < high < 4.5 < 8 < plain
    assert d.edges["odds_ratio"][0] == pytest.approx(plain, rel=0.02)


def test_a_limit_is_where_the_chi_square_of_the_shifted_table_reaches_the_bound():
    counts = 10 ** np.random.default_rng(0).uniform(-3, 5, (4, 1000))
    counts[0, :100] = 0
    shifted = odds._limit(counts, np.full(1000, 3.84), side=1)
    assert ((shifted - counts) ** 2 / shifted).sum(axis=0) == pytest.approx(3.84, rel=1e-3)
    assert (shifted[0] > counts[0]).all()
    assert shifted[0] + shifted[1] == pytest.approx(counts[0] + counts[1])
