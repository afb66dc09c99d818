"""The label models: their gradient, their branches for many rows, and what they must not see."""

import numpy as np
import pytest
from scipy.special import expit

import ilf
from ilf._numerics.logistic import log_losses
from ilf._utils.parallel import Workers
from ilf.data.sample import Sample
from ilf.marginals import BuiltIn
from ilf.marginals.network import Network


def test_the_networks_gradient_equals_finite_differences():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(20, 3)), rng.integers(2, size=(20, 2))
    network = Network([rng.normal(size=shape) / 2 for shape in [(4, 5), (6, 4), (5, 3), (4, 2)]])
    gradients = [np.zeros_like(layer) for layer in network.layers]
    network.fill_gradients(X, Y, None, network.room(len(X)), gradients)
    for layer, gradient in zip(network.layers, gradients, strict=True):
        for place in np.ndindex(layer.shape):
            losses = []
            for step in (1e-6, -1e-6):
                layer[place] += step
                losses.append(log_losses(network.logits(X), Y).sum())
                layer[place] -= step
            assert gradient[place] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-5)


@pytest.mark.parametrize("n_rows", [30_000, 130_000])
def test_many_rows_are_all_predicted_and_tested(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 2))
    truth = expit(np.c_[X[:, 0], np.abs(X[:, 0]) - 1, X[:, 0] + X[:, 1]])
    Y = rng.random(truth.shape) < truth
    found = BuiltIn().held_out(Sample.from_data(X, Y), 0, Workers())
    assert len(found.strata.rows) == min(n_rows, 100_000)
    assert np.quantile(np.abs(found.p.T - truth), 0.99) < 0.04
    test = ilf.independence.ResidualTest(found)
    assert ilf.decompose(X, Y, test=test).factors == ((0,), (1,), (2,))


def test_noise_is_not_memorised():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(400, 200)), rng.random((400, 4)) < 0.5
    p = BuiltIn().held_out(Sample.from_data(X, Y), 0, Workers()).p.T
    assert -np.log(np.where(Y, p, 1 - p)).mean() > 0.67


def test_the_error_rate_holds_on_real_features(data_dir):
    """Labels are drawn independently, from models fitted to other rows of the same public set."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import scale

    data = ilf.datasets.fetch("yeast")
    order = np.random.default_rng(0).permutation(len(data.Y))
    X, Y = scale(data.X.to_numpy(float))[order, :30], data.Y.to_numpy()[order, :6]
    models = [LogisticRegression().fit(X[:1700], y) for y in Y[:1700].T]
    p = np.column_stack([model.predict_proba(X[1700:])[:, 1] for model in models])
    draws = (np.random.default_rng(seed).random(p.shape) < p for seed in range(20))
    assert sum(len(ilf.decompose(X[1700:], labels).edges) > 0 for labels in draws) <= 2
