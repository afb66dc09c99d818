"""A result states its own doubts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

import ilf
from ilf._utils.parallel import Workers
from ilf.data.sample import Sample
from ilf.marginals import BuiltIn


def test_label_fit_is_that_of_the_true_model():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    truth = pd.DataFrame(expit(X[:, :1] * [3, 0.01, 1]), columns=list("zyx"))
    Y = truth > rng.random(truth.shape)
    fit = ilf.decompose(X, Y).label_fit
    for name, y in Y.items():
        explained = 1 - log_loss(y, truth[name]) / log_loss(y, np.full(3000, y.mean()))
        assert fit["auc"][name] == pytest.approx(roc_auc_score(y, truth[name]), abs=0.04)
        assert fit["explained"][name] == pytest.approx(explained, abs=0.01)
    assert ilf.decompose(X, Y, test="g").label_fit["auc"].isna().all()


def test_an_edge_near_the_level_is_borderline():
    cells = {(0, 0): 275, (0, 1): 225, (1, 0): 225, (1, 1): 275}
    Y = pd.DataFrame(
        [(a, b, b) for (a, b), n in cells.items() for _ in range(n)], columns=list("abc")
    )
    d = ilf.decompose(None, Y)
    assert d.edges["borderline"].tolist() == [False, True, True]
    assert "2 of the 3 edges are borderline. The firm ones alone give 2 factors." in d.summary()
    assert "This edge is borderline." in d.explain("a", "b")
    assert not d.cut(alpha=0.9).edges["borderline"].any()


def test_an_edge_that_fades_as_the_models_learn_is_borderline():
    """Synthetic: a hidden cause. The quarter's models share a further error, or do not."""
    rng = np.random.default_rng(0)
    cause, error = rng.normal(size=(2, 2000))
    Y = cause[:, None] + rng.logistic(size=(2000, 2)) > 0
    models = BuiltIn().held_out(Sample.from_data(None, Y), 0, Workers())
    for size, fades in (0.12, True), (0.0, False):
        quarter_p = (models.p + size * error).clip(0, 1).astype(np.float32)
        test = ilf.independence.ResidualTest(replace(models, quarter_p=quarter_p))
        edges = ilf.decompose(None, Y, test=test).edges
        assert edges["p_adjusted"][0] < 1e-8
        assert edges["borderline"][0] == fades


def test_idle_features_are_called_so():
    rng = np.random.default_rng(0)
    y = rng.random(500) < 0.5
    assert "plain co-occurrence" in ilf.decompose(rng.normal(size=(500, 2)), np.c_[y, y]).summary()


def test_the_seed_does_not_decide_an_edge_near_the_level(monkeypatch):
    data = ilf.datasets.make_factors("linear", 200, (2,), n_features=7, strength=1, random_state=4)

    def spread():
        found = [ilf.decompose(data.X, data.Y, random_state=seed) for seed in range(5)]
        return np.log([d.pairs["p_value"].min() for d in found]).std()

    monkeypatch.setattr("ilf.factors.repeats._MARGIN", 1e9)
    averaged = spread()
    monkeypatch.setattr("ilf.factors.repeats._MOST_ROWS", 0)
    assert averaged < 0.7 * spread()


def test_weak_dependence_between_factors_shows():
    rng = np.random.default_rng(0)
    noise, tendency = rng.normal(size=(300, 40)), rng.normal(size=(300, 1))
    d = ilf.decompose(None, noise + 0.3 * tendency > 0)
    assert len(d.factors) > 35
    assert d.between_factors.p_value < 1e-4
    assert "Weak dependence remains between the factors" in d.summary()
    assert "Weak dependence" not in ilf.decompose(None, noise > 0).summary()


def test_between_factors_holds_its_level_beside_tight_factors():
    p = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        Y = (rng.random((200, 4)) < 0.5).repeat(5, axis=1) ^ (rng.random((200, 20)) < 0.03)
        p.append(ilf.decompose(None, Y, test="g").between_factors.p_value)
    assert np.mean(np.array(p) < 0.05) <= 0.08


def test_one_factor_leaves_nothing_between():
    between = ilf.decompose(None, [[0, 0], [1, 1]] * 20).between_factors
    assert (between.p_value, between.n_pairs) == (1, 0)


def test_a_test_without_degrees_of_freedom_could_not_judge():
    x = np.arange(200) % 2
    d = ilf.decompose(pd.DataFrame({"x": x}), pd.DataFrame({"a": x, "b": x}), test="g")
    assert "could not judge" in d.explain("a", "b")
    assert "no dependence" not in d.explain("a", "b")


def test_the_decomposer_follows_scikit_learn():
    X = pd.DataFrame({"u": [0, 1] * 10})
    decomposer = ilf.ILFDecomposer(test="g").fit(X, y=[[0, 1], [1, 1]] * 10)
    assert decomposer.feature_names_in_.tolist() == ["u"]
    assert not hasattr(decomposer.fit(X.to_numpy(), Y=[[0, 1], [1, 1]] * 10), "feature_names_in_")
