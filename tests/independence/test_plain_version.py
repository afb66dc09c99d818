"""Given the same label probabilities, the fast path agrees with the plain version."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy.special import expit

import ilf
from ilf._utils.parallel import Workers
from ilf.independence import ResidualTest, Variables
from ilf.marginals import BuiltIn
from tests.independence.plain_pair_test import pair_p_value


@pytest.mark.parametrize(("n_rows", "d"), [(400, 1), (400, 9), (1500, 1), (12_000, 1)])
def test_the_p_values_agree(n_rows, d):
    """Synthetic: common and rare labels, weak and strong ties, and one that changes sign."""
    rng = np.random.default_rng(n_rows)
    x = rng.integers(6, size=n_rows)
    cause = rng.normal(size=n_rows) * (1500 / n_rows) ** 0.25
    loadings = np.c_[np.tile([1.5, 1.0, -0.7, 0.0, 1.2, 1.2], (n_rows, 1)), np.where(x < 3, 2, -2)]
    logits = (x[:, None] - 2.5) / 2 + loadings * cause[:, None] + [0, -1, 0, 0, -4, -5, 0]
    Y = (rng.random(logits.shape) < expit(logits)).astype(int)
    models = BuiltIn().held_out(Variables.from_data(x[:, None], Y), 0, Workers())
    # As if each model needed d features. A log p of 0 keeps them out of the result.
    models = replace(models, features=[dict.fromkeys(range(7, 7 + d), 0.0)] * 7)

    fast = ilf.decompose(x[:, None], Y, test=ResidualTest(models)).pairs
    p, q = models.p.astype(float), models.quarter_p.astype(float)
    plain = [
        pair_p_value(Y[:, i], Y[:, j], p[i], p[j], q[i], q[j], strata=x, d=d)
        for i, j in combinations(range(7), 2)
    ]
    assert min(plain) < 1e-6 and max(plain) > 0.1
    np.testing.assert_allclose(np.log(fast["p_value"]), np.log(plain), rtol=0.01, atol=0.01)
