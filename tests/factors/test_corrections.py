import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from ilf.factors.corrections import adjust

P_VALUES = st.lists(st.floats(1e-12, 1) | st.sampled_from([0.01, 1.0]), min_size=1, max_size=25)


@given(P_VALUES)
def test_fdr_equals_scipys(p):
    np.testing.assert_allclose(np.exp(adjust(np.log(p), "fdr")), false_discovery_control(p))


def test_holm_equals_statsmodels():
    multitest = pytest.importorskip("statsmodels.stats.multitest")
    p = np.r_[np.random.default_rng(0).random(40) ** 6, 0.001, 0.001, 1]
    expected = multitest.multipletests(p, method="holm")[1]
    np.testing.assert_allclose(np.exp(adjust(np.log(p), "holm")), expected)


@pytest.mark.parametrize(
    ("correction", "expected"),
    [("holm", [0.06, 0.03, 0.06]), ("fdr", [0.04, 0.03, 0.04]), (None, [0.04, 0.01, 0.03])],
)
def test_a_test_not_made_does_not_count(correction, expected):
    found = np.exp(adjust(np.log([np.nan, 0.04, 0.01, 0.03]), correction))
    np.testing.assert_allclose(found, [np.nan, *expected])


@pytest.mark.parametrize("correction", ["holm", "fdr"])
def test_p_values_too_small_for_a_float_stay_distinct(correction):
    found = adjust(np.array([-5000, -np.inf, -4000]), correction)
    assert found[1] < found[0] < found[2] < -3999
    assert len(adjust(np.empty(0), correction)) == 0
