"""The losses and a product's joint distribution, straight from their definitions."""

from itertools import product

import numpy as np
from scipy import sparse

from ilf.decision import FactoredDistribution, FactorTable


def all_sets(n_labels):
    return np.array(list(product((0, 1), repeat=n_labels)))


def random_distribution(seed, n_labels=None, n_rows=4):
    """Shuffled factors, some sparse, with missing sets, zeros and ties."""
    rng = np.random.default_rng(seed)
    n_labels = n_labels or rng.integers(1, 7)
    cuts = np.flatnonzero(rng.random(n_labels - 1) < 0.4) + 1
    tables = []
    for labels in np.split(rng.permutation(n_labels), cuts):
        sets = rng.permutation(all_sets(len(labels)))
        sets = sets[: rng.integers(1, min(len(sets), 20) + 1)]
        weights = rng.integers(0, 4, (n_rows, len(sets))) ** 2
        weights[np.arange(n_rows), rng.integers(len(sets), size=n_rows)] += 1
        probabilities = weights / weights.sum(axis=1, keepdims=True)
        store = sparse.csr_array if rng.random() < 0.5 else np.asarray
        tables.append(FactorTable(labels, sets, store(probabilities)))
    return FactoredDistribution(tables)


def joint(distribution):
    """(rows, 2^Q), in the order of ``all_sets``."""
    sets = all_sets(distribution.shape[1])
    result = np.ones((distribution.shape[0], len(sets)))
    for table in distribution.tables:
        matches = (table.sets[:, None] == sets[:, table.labels]).all(axis=2)
        result *= table.probabilities @ matches.astype(float)
    return result


def loss_of(truths, guess, loss, beta=1.0, penalty="unit"):
    """The loss of one prediction against each of the truths."""
    truths, guess = np.asarray(truths, dtype=int), np.asarray(guess, dtype=float)
    if loss == "subset_zero_one":
        return (truths != guess).any(axis=1).astype(float)
    if loss == "hamming":
        return (truths != guess).mean(axis=1)
    if loss in ("f1", "jaccard"):
        shared, size = truths @ guess, truths.sum(axis=1)
        top, bottom = shared, size + guess.sum() - shared
        if loss == "f1":
            top, bottom = (1 + beta**2) * shared, beta**2 * size + guess.sum()
        return 1 - np.divide(top, bottom, out=np.ones(len(truths)), where=bottom > 0)
    cost = (guess[:, None] < guess) + (guess[:, None] == guess) * (1 if loss == "ranking" else 0.5)
    total = np.einsum("ti,ij,tj->t", truths, cost, 1 - truths)
    pairs = truths.sum(axis=1) * (1 - truths).sum(axis=1)
    return total if penalty == "unit" else total / np.maximum(pairs, 1)
