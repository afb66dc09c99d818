"""The count statistics written plainly, for the kernels to be held to."""

from collections import defaultdict

import numpy as np
from scipy.special import xlogy
from scipy.stats import hypergeom


def strata_tables(table, a, b, given):
    strata = defaultdict(list)
    for row in table:
        strata[tuple(row[list(given)])].append(row)
    for rows in map(np.array, strata.values()):
        i, j = (np.unique(rows[:, list(v)], axis=0, return_inverse=True)[1].ravel() for v in (a, b))
        counts = np.zeros((i.max() + 1, j.max() + 1))
        np.add.at(counts, (i, j), 1)
        yield counts


def reference_statistics(table, a, b, given):
    """(statistic, df) under each name."""
    g = x2 = df = mean_g = 0
    for counts in strata_tables(table, a, b, given):
        n = int(counts.sum())
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / n
        g += 2 * xlogy(counts, counts / expected).sum()
        x2 += ((counts - expected) ** 2 / expected).sum()
        df += (counts.shape[0] - 1) * (counts.shape[1] - 1)
        x = np.arange(n + 1)[:, None, None]
        chance = hypergeom.pmf(x, n, counts.sum(axis=1)[:, None], counts.sum(axis=0))
        mean_g += 2 * (chance * xlogy(x, x / expected)).sum()
    return {"g": (g, df), "chi2": (x2, df), "sp-mi": (g, mean_g)}
