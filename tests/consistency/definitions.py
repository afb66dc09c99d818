"""The surrogates in floating point, straight from their definitions."""

import numpy as np

from tests.decision.brute_force import all_sets

PHI = {
    "exponential": lambda t: np.exp(-t),
    "logistic": lambda t: np.log1p(np.exp(-t)),
    "hinge": lambda t: np.maximum(0, 1 - t),
    "squared_hinge": lambda t: np.maximum(0, 1 - t) ** 2,
    "squared": lambda t: (1 - t) ** 2,
    "arctan": lambda t: -np.arctan(t),
    "tanh": lambda t: -np.tanh(t),
    "perceptron": lambda t: np.maximum(0, -t),
}
REGULARISED = {
    "linear_l2": (lambda t: -t, np.square),
    "linear_l1": (lambda t: -t, np.abs),
    "cubic_l2": (lambda t: -(t**3), np.square),
    "cubic_quartic": (lambda t: -(t**3), lambda f: f**2 + f**4),
}


def surrogate_of(name, y, F, penalty="unit"):
    """The surrogate loss of each row of scores against one label set."""
    y = np.array(y)
    pairs = [(i, j) for i in np.flatnonzero(y == 0) for j in np.flatnonzero(y)]
    a = 1 if penalty == "unit" else 1 / len(pairs) if pairs else 0
    if name.startswith("per_label_"):
        return a * PHI[name.removeprefix("per_label_")]((2 * y - 1) * F).sum(axis=1)
    if name.startswith("margin_"):
        differing = (all_sets(len(y)) != y).sum(axis=1)
        d = differing if name == "margin_hamming" else differing > 0
        return np.maximum(0, (d + F - F[:, differing == 0])[:, differing > 0].max(axis=1))
    phi, regulariser = REGULARISED.get(name) or (PHI[name.removeprefix("pairwise_")], np.zeros_like)
    return a * sum(phi(F[:, j] - F[:, i]) for i, j in pairs) + regulariser(F).sum(axis=1)


def expectation(name, p, F, penalty="unit"):
    F, total = np.atleast_2d(np.array(F, dtype=float)), sum(p.values())
    return sum(w / total * surrogate_of(name, y, F, penalty) for y, w in p.items())


def random_table(rng, n_labels):
    sets = rng.permutation(all_sets(n_labels))[: rng.integers(1, 6)]
    return {tuple(y.tolist()): int(rng.integers(1, 6)) for y in sets}
