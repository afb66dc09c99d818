import numpy as np
import pytest
from numpy.testing import assert_allclose

from ilf.data.binning import Curves, quantiles


@pytest.mark.parametrize("n_rows", [1, 2, 101])
def test_quantiles_equal_numpys(n_rows):
    values, shares = np.random.default_rng(0).normal(size=n_rows), np.linspace(0, 1, 8)
    assert_allclose(quantiles(values, shares), np.quantile(values, shares))


@pytest.mark.parametrize("density", [0.1, 1.0])
def test_curves_are_straight_between_their_knots(density):
    rng = np.random.default_rng(0)
    values = rng.normal(size=500) * (rng.random(500) < density)
    curves = Curves.of(values)
    expected = [np.interp(values, curves.knots, heights) for heights in curves.heights[[0, 4]]]
    assert_allclose(curves.at(values, [0, 4]), expected, atol=1e-5)
