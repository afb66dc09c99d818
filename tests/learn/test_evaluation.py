from functools import partial

import numpy as np
import pytest
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, hamming_loss, log_loss
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier

import ilf

DATA = ilf.datasets.make_factors("linear", 240, (2, 1), n_features=7, strength=4, random_state=0)
X, Y = DATA.X.to_numpy(float), DATA.Y.to_numpy()
BASE = LogisticRegression(tol=1e-8)
METRICS = ["subset_accuracy", "hamming_loss", "f1"]


@pytest.mark.parametrize(
    ("method", "peer"),
    [("per-label", MultiOutputClassifier), ("chain", ClassifierChain)],
)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_baselines_score_as_scikit_learns_do(method, peer, is_weighted):
    weights = np.random.default_rng(0).uniform(0.1, 3, 240) if is_weighted else np.ones(240)
    splitter = RepeatedKFold(n_splits=3, n_repeats=2, random_state=4)
    scores = []
    with sklearn.config_context(enable_metadata_routing=True):
        peer = peer(clone(BASE).set_fit_request(sample_weight=True))
        for train, test in splitter.split(X):
            shares = weights[train] / weights[train].mean()
            said = peer.fit(X[train], Y[train], sample_weight=shares).predict(X[test])
            f1 = partial(f1_score, average="samples", zero_division=1)
            metrics = accuracy_score, hamming_loss, f1
            scores.append([f(Y[test], said, sample_weight=weights[test]) for f in metrics])
    settings = {"cv": splitter, "sample_weight": weights}
    row = ilf.evaluate(X, Y, estimator=BASE, methods=[method], **settings).loc[method]
    np.testing.assert_allclose(row[METRICS], np.mean(scores, axis=0))
    spreads = row[[f"{name}_std" for name in METRICS]]
    np.testing.assert_allclose(spreads, np.std(scores, axis=0, ddof=1))


def test_every_method_on_a_frame_with_categories_and_gaps():
    data = ilf.datasets.sample()
    features = data.X[:200].mask(np.random.default_rng(0).random(data.X[:200].shape) < 0.05)
    labels = data.Y.iloc[:200, :4].map({0: "no", 1: "yes"}.get)
    table = ilf.evaluate(features, labels, n_repeats=1)
    assert table.index.tolist() == ["ilf", "per-label", "powerset", "chain"]
    assert list(table) == [
        *(m + end for m in [*METRICS, "log_loss"] for end in ("", "_std")),
        "seconds",
    ]
    assert table["hamming_loss"].between(0.01, 0.4).all()
    assert (table["seconds"] > 0).all()


def test_the_methods_share_their_folds():
    table = ilf.evaluate(sparse.coo_matrix(X), Y, estimator=BASE, decomposer=[[0, 1, 2]])[METRICS]
    assert table.loc["ilf"].equals(table.loc["powerset"])
    assert not table.loc["ilf"].equals(table.loc["per-label"])
    other = ilf.evaluate(X, Y, estimator=BASE, methods="powerset", random_state=1)[METRICS]
    assert not other.loc["powerset"].equals(table.loc["powerset"])


def test_a_joint_learner_serves_ilf_alone():
    greedy = ilf.ChainClassifier(beam_width=1)
    table = ilf.evaluate(X, Y, estimator=greedy, decomposer=[[0, 1, 2]], n_repeats=1)[METRICS]
    assert table.loc["ilf"].equals(table.loc["chain"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"methods": ["forest"]}, "Each method must be"),
        ({"methods": []}, "methods is empty"),
        ({"n_folds": 1}, "n_folds"),
        ({"n_folds": 241}, "there are 240"),
        ({"cv": GroupKFold(2)}, "cv cannot split.*groups"),
        ({"cv": []}, "one or more folds"),
        ({"n_repeats": 0}, "n_repeats"),
        ({"sample_weight": np.arange(240) == 0, "n_folds": 9}, "need 9 rows"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ilf.InputError, match=message):
        ilf.evaluate(X, Y, **settings)


@pytest.mark.parametrize("method", ["per-label", "chain"])
def test_the_log_loss_on_given_folds_is_that_of_the_links(method):
    losses = []
    for train, test in KFold(3).split(X):
        for j, y in enumerate(Y.T):
            Z = np.c_[X, Y[:, : j * (method == "chain")]]
            fitted = clone(BASE).fit(Z[train], y[train])
            losses.append(log_loss(y[test], fitted.predict_proba(Z[test])))
    table = ilf.evaluate(X, Y, estimator=clone(BASE), methods=method, cv=KFold(3))
    assert table.loc[method, "log_loss"] == pytest.approx(sum(losses) / 3, abs=1e-5)


def test_groups_stay_out_of_their_own_test_fold():
    rng, subject = np.random.default_rng(0), np.arange(240) // 4
    features, labels = rng.normal(size=(60, 5))[subject], rng.integers(2, size=(60, 2))[subject]
    settings = {"estimator": KNeighborsClassifier(1), "methods": "powerset"}
    leaky = ilf.evaluate(features, labels, **settings)
    for cv in None, 3, GroupKFold(3):
        table = ilf.evaluate(features, labels, groups=subject, cv=cv, **settings)
        assert table["subset_accuracy"].item() < 0.45 < 0.8 < leaky["subset_accuracy"].item()
    assert table["log_loss"].item() == np.inf
    with pytest.warns(UserWarning, match="some groups in both"):
        ilf.evaluate(features, labels, groups=subject, cv=[(np.arange(99), [99, 100])], **settings)
