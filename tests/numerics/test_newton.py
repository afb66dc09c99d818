import numpy as np
import pytest
from scipy import optimize
from scipy.special import expit

from ilf._numerics.newton import fit_logistic


def problem(n_columns, n_rows, seed=0):
    rng = np.random.default_rng(seed)
    columns = rng.normal(size=(n_columns, n_rows))
    offset = rng.normal(-1, 0.5, n_rows)
    label = rng.logistic(size=n_rows) < offset + columns[0]
    return columns, label, offset, rng.uniform(0, 2, n_rows)


@pytest.mark.parametrize(("n_columns", "n_rows"), [(1, 500), (4, 2048), (7, 5000)])
@pytest.mark.parametrize("start", [0, 8])
def test_the_fit_and_its_covariance_are_those_of_a_general_optimiser(n_columns, n_rows, start):
    columns, label, offset, weights = problem(n_columns, n_rows)
    precision = np.linspace(0.1, 30, n_columns)

    def loss(beta):
        logits = offset + beta @ columns
        return weights @ (np.logaddexp(0, logits) - label * logits) + precision @ beta**2 / 2

    best = optimize.minimize(loss, np.zeros(n_columns)).x
    fit = fit_logistic(columns, label, precision, offset, np.full(n_columns, start), weights)
    assert fit.coefficients == pytest.approx(best, abs=2e-3)
    assert fit.logits == pytest.approx(offset + fit.coefficients @ columns, abs=1e-4)
    p = expit(offset + best @ columns)
    hessian = (columns * weights * p * (1 - p)) @ columns.T + np.diag(precision)
    assert fit.covariance @ hessian == pytest.approx(np.eye(n_columns), abs=0.05)


def test_several_regressions_are_each_as_if_alone():
    columns, label, offset, weights = map(
        np.array, zip(*(problem(3, 300, seed) for seed in range(3)), strict=True)
    )
    together = fit_logistic(columns, label, np.ones(3), offset, weights=weights)
    for k in range(3):
        alone = fit_logistic(columns[k], label[k], np.ones(3), offset[k], weights=weights[k])
        for of_all, own in zip(together, alone, strict=True):
            assert np.array_equal(of_all[k], own)


def test_copied_columns_that_separate_the_label_stay_finite():
    x = np.linspace(-1, 1, 1000)
    fit = fit_logistic(np.stack([x, x]), x > 0, np.full(2, 1e-3))
    assert np.isfinite(fit.covariance).all() and ((fit.logits > 0) == (x > 0)).all()
    assert fit.coefficients[0] == pytest.approx(fit.coefficients[1], rel=1e-3)


def test_without_rows_the_prior_remains():
    fit = fit_logistic(np.empty((2, 0)), np.empty(0), np.array([0.1, 2]), start=np.array([9, -1]))
    assert fit.coefficients == pytest.approx([0, 0], abs=1e-3)
    assert fit.covariance == pytest.approx(np.diag([10, 0.5]), rel=1e-3)
