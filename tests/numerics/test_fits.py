import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss

from ilf._numerics.lbfgs import minimise
from ilf._numerics.logistic import (
    fit_newton,
    fit_ridge,
    linear_scores,
    log_losses,
    newton_coefficients,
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


@pytest.mark.parametrize("is_weighted", [False, True])
def test_newton_matches_scikit_learn(problem, is_weighted):
    X, Y, weights = problem
    weights, y = weights if is_weighted else None, Y[:, 0].copy()
    found, logits, curvature = fit_newton(X.T.copy(), y, np.full(8, 2.0), weights=weights)
    peer = LogisticRegression(C=1 / 2, fit_intercept=False, tol=1e-8).fit(X, y, weights)
    np.testing.assert_allclose(found, peer.coef_[0], atol=0.03)
    np.testing.assert_allclose(logits, X @ found, atol=1e-4)
    variances = expit(logits) * expit(-logits) * (weights if is_weighted else 1)
    hessian = (X.T * variances) @ X + 2 * np.eye(8)
    np.testing.assert_allclose(np.linalg.solve(curvature, hessian), np.eye(8), atol=1e-3)


def test_newton_takes_an_offset_as_known(problem):
    X, Y, _ = problem
    columns, y = X.T.copy(), Y[:, 0].copy()
    whole = fit_newton(columns, y, np.ones(8))[0]
    rest = fit_newton(columns[1:], y, np.ones(7), offset=np.float32(whole[0]) * columns[0])[0]
    np.testing.assert_allclose(rest, whole[1:], atol=0.04)


def test_separable_and_repeated_columns_give_finite_fits():
    x = np.linspace(-1, 1, 200, dtype=np.float32)
    y = (x > 0).astype(np.uint8)
    found, logits, _ = fit_newton(np.stack([x, x]), y, np.full(2, 1e-3))
    assert found[0] == pytest.approx(found[1], rel=1e-3)
    assert ((logits > 0) == y).all()
    labels = np.c_[y, 0 * y, 1 + 0 * y]
    scores = linear_scores(np.c_[x, x], fit_ridge(np.c_[x, x], labels, 0.01))
    assert ((scores > 0) == labels).mean() > 0.99


@pytest.mark.parametrize("precision", [0.5, 30.0, 3000.0])
def test_coefficients_alone_match_scikit_learn(problem, precision):
    X, Y, weights = problem
    y = Y[:, 0].copy()
    found = newton_coefficients(X.T.copy(), y, np.full(8, precision), 0.0, weights)
    peer = LogisticRegression(C=1 / precision, fit_intercept=False, tol=1e-8).fit(X, y, weights)
    np.testing.assert_allclose(found, peer.coef_[0], atol=0.01)
