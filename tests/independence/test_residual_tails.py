"""The tail of a weighted sum of Bernoulli errors, against its exact distribution."""

import numpy as np
import pytest
from scipy.stats import binom, norm

from ilf._numerics.bernoulli_sums import saddlepoint_log_tail


def p_value(total, p, weights):
    variance = float(p * (1 - p) @ weights**2)
    arrays = np.float32(p), np.float32(weights), np.ones(len(p), np.float32)
    return np.exp(saddlepoint_log_tail(float(total), variance, *arrays))


@pytest.mark.parametrize("seed", range(4))
def test_the_tail_follows_an_enumeration(seed):
    """The lattice form errs on the safe side where the weights are spread out."""
    rng = np.random.default_rng(seed)
    p, weights = rng.uniform(0.03, 0.4, 18), rng.uniform(-0.4, 1, 18)
    sums, chances = np.zeros(1), np.ones(1)
    for chance, weight in zip(p, weights, strict=True):
        sums = np.r_[sums - weight * chance, sums + weight * (1 - chance)]
        chances = np.r_[chances * (1 - chance), chances * chance]
    order = np.argsort(-sums)
    tails = 2 * np.cumsum(chances[order])
    for level in 1e-2, 1e-3, 1e-4, 1e-5:
        k = np.searchsorted(tails, level)
        assert 0.7 < p_value(sums[order[k]], p, weights) / tails[k] < 8


@pytest.mark.parametrize(("share", "n_on"), [(0.002, 10), (0.01, 20), (0.05, 100), (0.5, 1000)])
def test_the_tail_follows_the_binomial_for_two_labels_of_any_rarity(share, n_on):
    """The other label is on in ``n_on`` of 2,000 rows, so the sum has two binomial parts."""
    rate = n_on / 2000
    weights = (np.arange(2000) < n_on) - rate
    both, alone = np.ogrid[: n_on + 1, : 2001 - n_on]
    sums = (both - n_on * share) * (1 - rate) - (alone - (2000 - n_on) * share) * rate
    chances = binom.pmf(both, n_on, share) * binom.pmf(alone, 2000 - n_on, share)
    for level in 1e-4, 1e-7, 1e-12:
        total = sums[int(binom.isf(level, n_on, share)) + 1, round((2000 - n_on) * share)]
        exact = 2 * chances[sums >= total - 1e-9].sum()
        assert 0.5 < p_value(total, np.full(2000, share), weights) / exact < 4


def test_one_coincidence_of_rare_labels_is_not_proof():
    p, weights = np.full(1000, 0.002), (np.arange(1000) < 2) - 0.002
    total = weights[0] + weights[2]
    assert 2 * norm.sf(total / np.sqrt(p * (1 - p) @ weights**2)) < 1e-50
    assert p_value(total, p, weights) > 0.002


def test_the_tail_is_symmetric_and_falls():
    rng = np.random.default_rng(0)
    p, weights = rng.uniform(0.01, 0.2, 300), rng.normal(size=300)
    totals = np.linspace(10, 60, 16)
    found = np.array([p_value(total, p, weights) for total in totals])
    assert p_value(0, p, weights) == pytest.approx(1)
    assert (np.diff(found) < 0).all()
    np.testing.assert_allclose([p_value(-total, p, -weights) for total in totals], found, rtol=1e-4)
