import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss

from ilf._numerics.lbfgs import minimise
from ilf._numerics.logistic import (
    fit_ridge,
    linear_scores,
    log_losses,
    sigmoid,
)
from ilf.data.design import compact


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(600, 8)) * (rng.random((600, 8)) < 0.5)).astype(np.float32)
    X[:, 1] += X[:, 0]
    Y = rng.random((600, 3)) < expit(X @ rng.normal(size=(8, 3)) + [0, 1, -3])
    return X, Y.astype(np.uint8), rng.uniform(0.2, 3, 600).astype(np.float32)


def test_sigmoid_and_losses_stay_finite_and_right():
    logits = np.array([-1e4, -20, -1, 0, 2, 20, 1e4])
    np.testing.assert_allclose(sigmoid(logits), expit(logits), atol=1e-12)
    np.testing.assert_allclose(log_losses(logits, 1), np.logaddexp(0, -logits), atol=1e-11)
    np.testing.assert_allclose(log_losses(logits, 0), np.logaddexp(0, logits), atol=1e-11)


@pytest.mark.parametrize("by_column", [False, True])
def test_lbfgs_solves_ridge_regression(problem, by_column):
    X, Y, _ = problem

    def objective(W):
        errors = X @ W - Y
        losses = ((errors**2).sum(axis=0) + 5 * (W**2).sum(axis=0)).astype(float) / 2
        return losses if by_column else losses.sum(), X.T @ errors + 5 * W

    curvature = (X**2).sum(axis=0)[:, None] + 5
    found = minimise(objective, np.zeros((8, 3), np.float32), curvature, 1e-6, 100)
    expected = Ridge(alpha=5, fit_intercept=False).fit(X, Y).coef_.T
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_lbfgs_recovers_from_a_wrong_curvature():
    def objective(w):
        return np.float64(np.logaddexp(w - 3, 3 - w).sum()), np.tanh(w - 3)

    found = minimise(objective, np.zeros(4, np.float32), np.full(4, 1e-3), 1e-6, 100)
    np.testing.assert_allclose(found, 3, atol=0.01)


@pytest.mark.parametrize("form", [np.asarray, compact])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_ridge_reaches_scikit_learns_optimum(problem, form, is_weighted):
    X, Y, weights = problem
    weights = weights if is_weighted else None
    found = fit_ridge(form(X), Y, 4.0, weights=weights)
    p = expit(linear_scores(form(X), found).astype(float))
    for j, y in enumerate(Y.T):
        peer = LogisticRegression(C=1 / 4, tol=1e-8).fit(X.astype(float), y, weights)
        own, least = (
            log_loss(y, chances, normalize=False, sample_weight=weights) + 2 * (w**2).sum()
            for chances, w in ((p[:, j], found[:-1, j]), (peer.predict_proba(X), peer.coef_))
        )
        assert own == pytest.approx(least, abs=0.15)
        np.testing.assert_allclose(found[:-1, j], peer.coef_[0], atol=0.06)


def test_separable_and_repeated_columns_give_finite_fits():
    x = np.linspace(-1, 1, 200, dtype=np.float32)
    y = (x > 0).astype(np.uint8)
    labels = np.c_[y, 0 * y, 1 + 0 * y]
    scores = linear_scores(np.c_[x, x], fit_ridge(np.c_[x, x], labels, 0.01))
    assert ((scores > 0) == labels).mean() > 0.99
