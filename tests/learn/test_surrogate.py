import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import ilf
from ilf import InputError, SurrogateClassifier
from ilf.consistency import SURROGATES, Pairwise, check, expected_surrogate, risk
from ilf.consistency.surrogates import read_surrogate
from ilf.data import chunks
from ilf.decision import mean_loss, scorer
from ilf.learn.surrogate_losses import row_losses
from tests.consistency.definitions import surrogate_of
from tests.decision.brute_force import all_sets

REVERSED = {"001": 4, "010": 3, "101": 4}
FAMILIES = ["pairwise_hinge", "linear_l2", "margin_hamming", "per_label_logistic"]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4))
    return X, (X[:, :3] + 0.3 * rng.normal(size=(400, 3)) > 0.3).astype(int)


def fit_at(surrogate, p, **options):
    """With no feature to tell rows apart, the intercepts minimise the expected surrogate."""
    Y = np.array([list(map(int, key)) for key in p])
    model = SurrogateClassifier(surrogate, C=1e6, tol=1e-7, **options)
    return model.fit(np.zeros((len(p), 1)), Y, sample_weight=list(p.values()))


@pytest.mark.parametrize("name", SURROGATES)
def test_losses_follow_the_definition_and_gradients_the_losses(name, monkeypatch):
    monkeypatch.setattr(chunks, "CELLS", 60)
    Y, is_margin = all_sets(3).astype(np.uint8), name.startswith("margin")
    penalty = "unit" if is_margin else "normalised"
    F = np.random.default_rng(0).normal(size=(8, 8 if is_margin else 3))

    def losses(F, width):
        return row_losses(read_surrogate(name), penalty, Y, width, F.reshape(8, -1), Y)

    expected = [
        surrogate_of(name, y, f[None], penalty)[0] for y, f in zip(all_sets(3), F, strict=True)
    ]
    assert_allclose(losses(F, 1e-9)[0], expected, atol=1e-7)
    numeric = optimize.approx_fprime(F.ravel(), lambda f: losses(f, 0.3)[0].sum())
    assert_allclose(losses(F, 0.3)[1].ravel(), numeric, atol=1e-4)


@pytest.mark.parametrize(
    "name", ["pairwise_logistic", "pairwise_exponential", "pairwise_squared", "linear_l2"]
)
def test_training_finds_the_minimiser_that_the_check_proves(name):
    result = check(name, "partial_ranking", REVERSED)
    [scores] = fit_at(name, REVERSED).decision_function([[0]])
    assert_allclose(np.diff(scores), np.diff(np.array(result.scores, dtype=float)), atol=1e-3)
    assert risk("partial_ranking", REVERSED, scores) == result.risk


@pytest.mark.parametrize("name", ["pairwise_hinge", "margin_hamming", "margin_zero_one"])
def test_rounding_the_kinks_costs_little(name):
    p = {"00": 11, "01": 6, "11": 2, "10": 1}
    model = fit_at(name, p).model_
    [scores] = model.scores(np.zeros((1, 1)))
    least = check(name, read_surrogate(name).losses[0], p).infimum
    assert expected_surrogate(name, p, scores) <= least + 0.02


def test_per_label_logistic_is_logistic_regression(data):
    X, Y = data
    ours = SurrogateClassifier(C=1e6, tol=1e-8).fit(X, Y).decision_function(X)
    for j in range(3):
        peer = LogisticRegression(C=1e6, tol=1e-8).fit(X, Y[:, j])
        assert_allclose(ours[:, j], peer.decision_function(X), atol=0.02)


@pytest.mark.parametrize("name", [n for n in SURROGATES if n != "cubic_l2"])
def test_every_surrogate_learns(name, data):
    X, Y = data
    model = SurrogateClassifier(name).fit(X[:200], Y[:200])
    assert scorer("ranking", penalty="normalised")(model, X[200:], Y[200:]) > -0.08
    assert mean_loss(Y[200:], model.predict(X[200:]), "hamming") < 0.3
    if hasattr(model, "decision_function"):
        assert_array_equal(model.predict(X), model.decision_function(X) > 0)


def test_own_phi_trains_like_the_named_one(data):
    own = SurrogateClassifier(Pairwise(lambda t: np.logaddexp(0, -t))).fit(*data)
    named = SurrogateClassifier("pairwise_logistic").fit(*data)
    assert_allclose(own.decision_function(data[0]), named.decision_function(data[0]), atol=0.01)


def test_the_margin_is_a_joint_learner():
    Y = np.repeat([[0, 0, 1], [1, 1, 1], [1, 0, 1]], [55, 25, 20], axis=0)
    X, joint = np.zeros((100, 1)), SurrogateClassifier("margin_zero_one")
    model = ilf.ILFClassifier(joint, decomposer=[[0, 1], [2]]).fit(X, Y)
    assert_array_equal(model.predict(X[:1]), [[0, 0, 1]])
    assert model.predict_distribution(X[:1]).probability([0, 1, 1]) == 0
    assert model.predict_distribution(X[:1]).probability([0, 0, 1]) == pytest.approx(0.55, abs=0.02)


@pytest.mark.parametrize("name", FAMILIES)
def test_frames_gaps_constant_labels_and_sparse_input(name, data):
    X, Y = data
    colour = np.where(Y[:, 0], "red", "blue")
    frame = pd.DataFrame({"colour": colour, "x": np.where(X[:, 3] > 1, np.nan, X[:, 1])})
    labels = pd.DataFrame({"a": Y[:, 0] == 1, "b": Y[:, 0] == 0, "never": False, "always": True})
    model = SurrogateClassifier(name).fit(frame, labels)
    assert_array_equal(model.predict(frame[["x", "colour"]]), labels)
    odd = pd.DataFrame({"colour": ["green", None], "x": [1e9, np.nan]})
    assert_array_equal(model.predict(odd)[:, 2:], [[False, True]] * 2)

    thin = np.where(X > 1.2, X, 0)
    dense = SurrogateClassifier(name).fit(thin, Y).predict_proba(thin)
    thin = sparse.csr_array(thin)
    assert_allclose(SurrogateClassifier(name).fit(thin, Y).predict_proba(thin), dense, atol=1e-6)


@pytest.mark.parametrize("name", FAMILIES)
def test_skops_stores_the_fitted_state(name, data):
    model = SurrogateClassifier(name).fit(*data)
    content = skops.io.dumps(model)
    needed = skops.io.get_untrusted_types(data=content)
    assert all(kind.startswith("ilf.") for kind in needed)
    loaded = skops.io.loads(content, trusted=needed)
    assert_array_equal(loaded.predict_proba(data[0]), model.predict_proba(data[0]))


def test_stopping_early_warns(data):
    with pytest.warns(ConvergenceWarning):
        SurrogateClassifier(max_iter=2).fit(*data)


@pytest.mark.parametrize(
    ("options", "n_labels", "message"),
    [
        ({"surrogate": "hinge"}, 3, "surrogate must be one of"),
        ({"surrogate": "cubic_l2"}, 3, "no lower bound"),
        ({"surrogate": "pairwise_hinge"}, 1, "needs two"),
        ({"surrogate": "margin_hamming", "penalty": "normalised"}, 3, "penalty applies"),
        ({"C": 0}, 3, "C must be a positive"),
    ],
)
def test_bad_settings_are_named(options, n_labels, message, data):
    with pytest.raises(InputError, match=message):
        SurrogateClassifier(**options).fit(data[0], data[1][:, :n_labels])


UNWEIGHTED_SCALING = "Features are standardised without the weights, and that moves the ridge."
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": UNWEIGHTED_SCALING,
    "check_sample_weight_equivalence_on_sparse_data": UNWEIGHTED_SCALING,
    "check_classifier_multioutput": "It indexes classes_ as one row, but each label has its own.",
}


@parametrize_with_checks(
    [SurrogateClassifier()], expected_failed_checks=lambda _: EXPECTED_FAILURES
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
