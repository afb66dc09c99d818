"""Powerset, chain and the default learner, against peers and known distributions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multioutput import ClassifierChain

from ilf import (
    ChainClassifier,
    InputError,
    JointClassifier,
    PowersetClassifier,
    load_model,
    save_model,
)


def chained(n_rows, n_labels, scale=1.0):
    """Synthetic features, labels that each follow the one before, and their true log-odds."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 8))
    log_odds, Y = scale * X @ rng.normal(size=(8, n_labels)), np.zeros((n_rows, n_labels), int)
    for j in range(n_labels):
        log_odds[:, j] += 2 * Y[:, j - 1] - 1 if j else 0
        Y[:, j] = rng.random(n_rows) < expit(log_odds[:, j])
    return X, Y, log_odds


def is_among(rows, known):
    return (rows[:, None] == known).all(axis=2).any(axis=1)


@pytest.mark.parametrize("base", [LogisticRegression(tol=1e-8), RidgeClassifier()])
def test_powerset_is_one_classifier_over_the_sets(base):
    X, Y, _ = chained(300, 3)
    model = PowersetClassifier(base).fit(X, Y)
    peer = type(base)(**base.get_params()).fit(X, Y @ [4, 2, 1])
    assert_array_equal(model.predict(X) @ [4, 2, 1], peer.predict(X))
    if hasattr(peer, "predict_proba"):
        members = peer.classes_[:, None] >> np.array([2, 1, 0]) & 1
        assert_allclose(model.predict_proba(X), peer.predict_proba(X) @ members, atol=1e-4)


@pytest.fixture(scope="module")
def enumerated():
    """The probability of all 32 sets under a chain built here, from scikit-learn alone."""
    X, Y, _ = chained(200, 5, scale=0.3)
    links = [LogisticRegression().fit(np.c_[X, Y[:, :j]], Y[:, j]) for j in range(5)]
    sets, table = np.array(list(np.ndindex((2,) * 5))), np.ones((200, 32))
    for k, values in enumerate(sets):
        for j, link in enumerate(links):
            table[:, k] *= link.predict_proba(np.c_[X, np.tile(values[:j], (200, 1))])[:, values[j]]
    return X, Y, sets, table


@pytest.mark.parametrize("beam_width", [None, 32, 100])
def test_the_exact_chain_equals_brute_force(enumerated, beam_width):
    X, Y, sets, table = enumerated
    model = ChainClassifier(LogisticRegression(), beam_width=beam_width).fit(X, Y)
    assert_array_equal(model.predict(X), sets[table.argmax(axis=1)])
    assert_allclose(model.predict_proba(X), table @ sets, atol=1e-9)
    assert_allclose(model.predict_distribution(X).probability(sets[11]), table[:, 11], atol=1e-9)


def test_a_beam_lies_between_the_greedy_and_the_exact_chain(enumerated):
    X, Y, sets, table = enumerated
    greedy, beam = (
        ChainClassifier(LogisticRegression(), beam_width=width).fit(X, Y).predict(X)
        for width in (1, 4)
    )
    assert_array_equal(greedy, ClassifierChain(LogisticRegression()).fit(X, Y).predict(X))
    found = [(own == sets[table.argmax(axis=1)]).all(axis=1).mean() for own in (greedy, beam)]
    assert found[0] < 0.9 and found[1] > 0.97


@pytest.mark.parametrize(("width", "message"), [(None, "at most 16 labels"), (0, "beam_width")])
def test_a_search_that_cannot_run_is_refused(width, message):
    with pytest.raises(InputError, match=message):
        ChainClassifier(beam_width=width).fit(*chained(30, 17)[:2])


@pytest.mark.parametrize("learner", [JointClassifier, ChainClassifier])
def test_unseen_sets_are_predicted_where_nearly_every_set_is_new(learner):
    rng = np.random.default_rng(0)
    X = rng.choice([-1, 1], (800, 16)) + rng.normal(0, 0.1, (800, 16))
    Y = (X > 0).astype(int)
    is_new = ~is_among(Y[500:], Y[:500])
    assert is_new.mean() > 0.97
    assert learner().fit(X[:500], Y[:500]).score(X[500:][is_new], Y[500:][is_new]) > 0.9


def test_the_default_gives_unseen_sets_their_share_beside_the_seen():
    X, Y, _ = chained(1400, 10)
    model = JointClassifier().fit(X[:400], Y[:400])
    drawn = model.predict_distribution(X[400:]).sample(random_state=0)
    share = 1 - is_among(Y[400:], Y[:400]).mean()
    assert 0.2 < share < 0.8
    assert 1 - is_among(drawn, Y[:400]).mean() == pytest.approx(share, rel=0.3)
    assert not is_among(model.predict(X[400:]), Y[:400]).all()


@pytest.mark.parametrize("n_labels", [3, 10])
def test_the_default_is_a_calibrated_distribution(n_labels):
    X, Y, log_odds = chained(3000, n_labels, scale=0.7)
    model = JointClassifier().fit(X[:1000], Y[:1000])
    X, Y, log_odds = X[1000:], Y[1000:], log_odds[1000:]
    found = model.predict_distribution(X)
    assert_allclose(found.tables[0].probabilities.sum(axis=1), 1, atol=1e-5)
    p = found.marginals()
    band = np.digitize(p, [0.1, 0.3, 0.5, 0.7, 0.9])
    for k in range(6):
        assert Y[band == k].mean() == pytest.approx(p[band == k].mean(), abs=0.06)
    modes = found.decode()
    assert (modes == Y).all(axis=1).mean() == pytest.approx(
        found.probability(modes).mean(), abs=0.05
    )
    truth = expit(np.where(Y, log_odds, -log_odds)).prod(axis=1)
    assert found.probability(Y).mean() > 0.7 * truth.mean()


def test_the_default_learns_what_no_linear_model_can():
    X = np.random.default_rng(0).normal(size=(1000, 3))
    Y = np.c_[X[:, 0] * X[:, 1] > 0, np.abs(X[:, 0]) > 0.7]
    assert JointClassifier().fit(X[:600], Y[:600]).score(X[600:], Y[600:]) > 0.85


@pytest.mark.parametrize("is_linear", [True, False])
def test_many_rows_keep_a_kernel_only_if_it_gains(is_linear):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9600, 3))
    effects = X[:, :2] if is_linear else X[:, :2] * X[:, 2:]
    model = JointClassifier().fit(X, rng.random(effects.shape) < expit(2 * effects))
    kinds = {type(base).__name__ for base in model.model_.base_models}
    assert ("KernelModel" in kinds) != is_linear


@pytest.mark.parametrize(("n_rows", "n_labels"), [(3, 4), (300, 4), (300, 13), (300, 70)])
def test_every_set_has_a_probability_even_with_a_label_never_seen_on(n_rows, n_labels):
    X, Y, _ = chained(n_rows, n_labels, scale=2)
    Y[:, 1] = 0
    p = JointClassifier().fit(X, Y).predict_distribution(X[:1])
    assert np.isfinite(p.log_probability(1 - Y)).all()
    if n_labels < 20:
        sets = np.array(list(np.ndindex((2,) * n_labels)))
        table = p.probability(sets)
        assert table.min() > 0 and table.sum() == pytest.approx(1)
        assert_allclose(p.marginals()[0], table @ sets, atol=0.02)
        assert_array_equal(p.decode()[0], sets[table.argmax()])


def test_the_links_find_a_sparse_chain_among_many_labels():
    X, Y, log_odds = chained(1600, 30, scale=0.3)
    p = JointClassifier().fit(X[:800], Y[:800]).predict_distribution(X[800:])
    truth = np.log(expit(np.where(Y, log_odds, -log_odds)))[800:].sum(axis=1).mean()
    apart = np.log(np.where(Y[800:], p.marginals(), 1 - p.marginals())).sum(axis=1).mean()
    assert p.log_probability(Y[800:]).mean() > apart + 0.85 * (truth - apart)


def test_groups_keep_the_learner_from_trusting_its_memory():
    rng, subject = np.random.default_rng(0), np.arange(600) // 6
    X = rng.normal(size=(100, 6))[subject] + rng.normal(0, 0.05, (600, 6))
    Y, later = rng.integers(2, size=(100, 2))[subject], rng.normal(size=(200, 6))
    fooled, sober = (JointClassifier().fit(X, Y, groups=g) for g in (None, subject))
    assert sober.predict_proba(later).std() < 0.12 < 0.25 < fooled.predict_proba(later).std()


def test_with_few_rows_a_chain_alone_is_a_distribution_that_gains_from_its_links(tmp_path):
    X, Y, _ = chained(1100, 14, scale=0.3)
    model = JointClassifier().fit(X[:100], Y[:100])
    assert model.model_.backoff.coefficients.rates is not None
    save_model(model, tmp_path / "few.ilf")
    p = load_model(tmp_path / "few.ilf").predict_distribution(X[100:])
    assert_array_equal(p.marginals(), model.predict_proba(X[100:]))
    alone = np.log(np.where(Y[100:], p.marginals(), 1 - p.marginals())).sum(axis=1)
    assert p.log_probability(Y[100:]).mean() > alone.mean() + 0.2
    every = (np.arange(2**14)[:, None] >> np.arange(14)) & 1
    total = model.predict_distribution(X[[100] * len(every)]).probability(every).sum()
    assert total == pytest.approx(1, abs=1e-4)


def test_many_labels_that_never_occur_cost_little():
    """Good and Turing: where no label occurs just once, one that never did is not expected."""
    X, Y, _ = chained(400, 3)
    wide = np.c_[Y, np.zeros((400, 200), int)]
    p = JointClassifier().fit(X[:200], wide[:200]).predict_proba(X[200:])
    assert 0 < p[:, 3:].sum(axis=1).mean() < 0.1
