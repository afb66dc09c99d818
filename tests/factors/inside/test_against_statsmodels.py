"""Each kind of odds ratio beside a regression's with sampling weights and a cluster sandwich."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import ilf

sm = pytest.importorskip("statsmodels.api")

N = 6000
RATIOS = ["odds_ratio", "odds_ratio_low", "odds_ratio_high"]


@pytest.fixture(scope="module")
def survey():
    """A triangle a, b, c with a negative link; a colour and a grade that go with a; clusters."""
    rng = np.random.default_rng(0)
    groups = np.arange(N) // 12
    X = pd.DataFrame({"x": rng.normal(size=N), "town": rng.random(N) < 0.4})

    def uniform():
        return np.where(rng.random(N) < 0.5, rng.random(N // 12)[groups], rng.random(N))

    def draw(logits):
        return (uniform() > softmax(logits, axis=0).cumsum(axis=0)).sum(axis=0)

    c = uniform() < expit(X["x"])
    a = uniform() < expit(0.8 * X["x"] + 2 * c - 1.5 + 0.5 * X["town"])
    b = uniform() < expit(0.6 * X["x"] + 2.5 * c - a - 1)
    colour = draw(np.array([0 * X["x"], 0.5 * X["x"] + a, -0.5 * X["x"] - 0.7 * a]))
    grade = draw(np.arange(4)[:, None] * (0.4 * X["x"] + 0.6 * b - 0.3).to_numpy())
    mood = draw(np.arange(3)[:, None] * (0.4 * X["x"] - 0.5 * grade + 0.7).to_numpy())
    Y = pd.DataFrame({"a": a, "b": b, "c": c, "grade": grade, "mood": mood}).astype(int)
    Y["colour"] = np.array(["blue", "green", "red"])[colour]
    weights = np.where(X["town"], 1.0, 4.0) * rng.uniform(0.5, 1.5, N)
    d = ilf.decompose(X, Y, groups=groups, sample_weight=weights)
    return d, pd.concat([X.astype(float), Y], axis=1).assign(w=weights, group=groups)


def sandwich(fit, design, residuals, rows):
    """The first coefficient's odds ratio and interval."""
    scores = pd.DataFrame(design * (rows["w"] * residuals).to_numpy()[:, None])
    by_group = scores.groupby(rows["group"].to_numpy()).sum().to_numpy()
    error = np.linalg.norm(by_group @ fit.normalized_cov_params[0])
    return np.exp(fit.params[0] + np.array([0, -1.96, 1.96]) * error)


def logistic(rows, y, *columns):
    design = np.column_stack([*columns, np.ones(len(rows)), rows[["x", "town"]]]).astype(float)
    y = y.astype(float)
    fit = sm.GLM(y.to_numpy(), design, sm.families.Binomial(), var_weights=rows["w"].to_numpy())
    fit = fit.fit()
    return sandwich(fit, design, y - fit.mu, rows)


def row(table, a, b):
    return table.set_index(["source", "target"]).loc[(a, b)]


@pytest.mark.parametrize("pair", ["ab", "ac", "bc"])
def test_an_edge_is_given_the_features(survey, pair):
    d, rows = survey
    peer = logistic(rows, rows[pair[0]], rows[pair[1]])
    assert row(d.pairs, *pair)[RATIOS].tolist() == pytest.approx(peer, rel=0.05)


def test_a_link_is_given_the_other_labels_too(survey):
    d, rows = survey
    colours = pd.get_dummies(rows["colour"], drop_first=True)
    link = row(d.links, "a", "b")
    peer = logistic(rows, rows["a"], rows["b"], rows["c"], colours, rows["grade"])
    assert link[RATIOS].tolist() == pytest.approx(peer, rel=0.06)
    assert link["odds_ratio_high"] < 0.6 < 0.8 < row(d.pairs, "a", "b")["odds_ratio"]
    assert link["sign"] == -1 and not link["per_step"]


@pytest.mark.parametrize("colour", ["green", "red"])
def test_a_value_is_against_the_first(survey, colour):
    d, rows = survey
    cell = d.crosstab("colour", "a").set_index(["source_value", "target_value"]).loc[(colour, 1)]
    rows = rows[rows["colour"].isin(["blue", colour])]
    peer = logistic(rows, rows["a"], rows["colour"] == colour)
    assert cell[RATIOS].tolist() == pytest.approx(peer, rel=0.05)


def test_a_step_beside_a_binary_label_is_a_logistic_slope(survey):
    d, rows = survey
    edge = row(d.edges, "b", "grade")
    assert edge[RATIOS].tolist() == pytest.approx(
        logistic(rows, rows["b"], rows["grade"]), rel=0.02
    )
    peer = logistic(rows, rows["b"], rows["grade"], rows["a"], rows["c"], rows["mood"])
    assert row(d.links, "b", "grade")[RATIOS].tolist() == pytest.approx(peer, rel=0.05)
    assert edge["per_step"] and np.isnan(edge["observed"])


def test_a_step_of_two_ordered_labels_is_that_of_a_loglinear_model():
    rng = np.random.default_rng(1)
    table = rng.poisson(60 * np.exp(-0.4 * np.outer(np.arange(4) - 1.5, np.arange(5) - 2)))
    a, b = np.indices(table.shape).reshape(2, -1)
    design = np.column_stack([a * b, np.eye(4)[a], np.eye(5)[b][:, 1:]])
    peer = sm.GLM(table.ravel(), design, sm.families.Poisson()).fit()
    d = ilf.decompose(None, np.repeat(np.column_stack([a, b]), table.ravel(), axis=0))
    expected = np.exp([peer.params[0], *peer.conf_int()[0]])
    for found in d.edges, d.links:
        assert found[RATIOS].iloc[0].tolist() == pytest.approx(expected, rel=0.01)
        assert found["sign"].tolist() == [-1]


def test_the_planted_step_is_covered_under_the_design(survey):
    edge = row(survey[0].edges, "grade", "mood")
    assert edge["odds_ratio_low"] < np.exp(-0.5) < edge["odds_ratio_high"] < 0.7
