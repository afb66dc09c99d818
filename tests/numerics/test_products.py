import numpy as np
import pytest
from scipy import sparse

from ilf._numerics.products import Centred, mean_squares, times, transposed_times
from ilf.data.design import compact


@pytest.mark.parametrize("width", [1, 17])
@pytest.mark.parametrize("density", [0.0, 0.05, 1.0])
def test_products_equal_those_in_double_precision(width, density):
    rng = np.random.default_rng(width)
    dense = (rng.normal(size=(37, 23)) * (rng.random((37, 23)) < density)).astype(np.float32)
    dense[[0, -1]] = dense[:, [0, -1]] = 0
    reference = sparse.csr_array(dense.astype(float))
    W, R = (rng.normal(size=(n, width)).astype(np.float32) for n in (23, 37))
    for X in compact(dense), dense:
        np.testing.assert_allclose(times(X, W), reference @ W, atol=1e-4)
        np.testing.assert_allclose(transposed_times(X, R), reference.T @ R, atol=1e-4)
        np.testing.assert_allclose(mean_squares(X), (dense**2).mean(axis=0), atol=1e-5)


def test_the_dense_side_may_be_strided_or_double():
    rng = np.random.default_rng(0)
    X = compact(rng.poisson(0.3, (20, 9)).astype(np.float32))
    W = rng.normal(size=(5, 18)).T[::2]
    np.testing.assert_allclose(times(X, W), X @ W, atol=1e-5)


@pytest.mark.parametrize("layout", [compact, np.asarray])
def test_a_centred_design_acts_as_its_dense_matrix(layout):
    rng = np.random.default_rng(0)
    X = rng.poisson(0.5, (30, 7)).astype(np.float32)
    W, R = (rng.normal(size=(n, 3)).astype(np.float32) for n in (8, 30))
    design, dense = Centred(layout(X)), np.c_[X - X.mean(axis=0), np.ones(30)]
    np.testing.assert_allclose(design.times(W), dense @ W, atol=1e-4)
    np.testing.assert_allclose(design.transposed_times(R), dense.T @ R, atol=1e-4)
    np.testing.assert_allclose(design.mean_squares, (dense**2).mean(axis=0), atol=1e-5)
    np.testing.assert_allclose(design.times(design.from_plain(W)), X @ W[:-1] + W[-1], atol=1e-4)
    np.testing.assert_allclose(design.to_plain(design.from_plain(W)), W, atol=1e-5)
