"""Synthetic counts and measurements whose factors and links are known.

Each label has a hidden normal variable. Within a factor these form a chain, whose neighbours
correlate by 0.5 to 0.7 with either sign. A label is that variable's quantile in a distribution
whose mean depends on the features nonlinearly, as in a Gaussian copula model.
"""

from itertools import pairwise

import numpy as np
from planted import Planted, features
from scipy import stats
from scipy.special import expit, ndtr

KINDS = ("overdispersed counts", "zero-heavy counts", "skewed measurements")


def chains(kind: str, sizes: tuple[int, ...], seed: int, n_rows: int = 2000) -> Planted:
    """``truth`` has the links."""
    rng = np.random.default_rng([seed, *sizes])
    X, fields = features(n_rows, sum(sizes), rng, nonlinear=True)
    hidden = rng.standard_normal(fields.shape)
    links = set()
    for start, stop in pairwise(np.cumsum([0, *sizes]).tolist()):
        for a, b in pairwise(range(start, stop)):
            correlation = rng.choice([-1, 1]) * rng.uniform(0.5, 0.7)
            hidden[:, b] = correlation * hidden[:, a] + np.sqrt(1 - correlation**2) * hidden[:, b]
            links.add((a, b))
    if kind == "skewed measurements":
        return Planted(X, np.exp(0.7 * fields + hidden), links)
    quantiles = ndtr(hidden)
    if kind == "zero-heavy counts":
        absent = expit(-0.7 * fields)
        quantiles = ((quantiles - absent) / (1 - absent)).clip(1e-12)
    means = np.exp(2 + 0.6 * fields)
    return Planted(X, stats.nbinom.ppf(quantiles, 1.5, 1.5 / (1.5 + means)).astype(int), links)


def poisson_lognormal(seed: int, n_rows: int = 300) -> Planted:
    """Twenty species. The log-abundances of each two, 2k and 2k + 1, correlate by 0.5."""
    rng = np.random.default_rng(seed)
    X, fields = features(n_rows, 20, rng)
    shared = rng.standard_normal((n_rows, 10)).repeat(2, axis=1)
    hidden = (shared + rng.standard_normal(fields.shape)) / np.sqrt(2)
    means = np.exp(rng.uniform(0.5, 2.5, 20) + 0.5 * fields + 0.8 * hidden)
    return Planted(X, rng.poisson(means), {(k, k + 1) for k in range(0, 20, 2)})
