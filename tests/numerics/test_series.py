import numpy as np
import pytest

from ilf._numerics.series import exp_of_minus, log_of


def test_the_series_are_exact_in_single_precision():
    """Helpers are plain functions too, and the fits' tests run them compiled."""
    sizes = np.linspace(0, 39, 500, dtype=np.float32)
    assert [exp_of_minus(x) for x in sizes] == pytest.approx(np.exp(-sizes), rel=3e-6, abs=0)
    assert 0 < exp_of_minus(np.float32(np.inf)) < 1e-17
    values = np.append(np.geomspace(1e-30, 1e30, 300), np.linspace(0.5, 2, 300)).astype(np.float32)
    assert [log_of(x) for x in values] == pytest.approx(np.log(values), rel=3e-7, abs=1e-7)
