"""Synthetic labels whose direct links, subgroups or odds ratios are known.

All labels depend on the same few features, so that every pair is correlated if those are ignored.
"""

from itertools import combinations, pairwise
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from scipy.special import expit

N_FEATURES, N_RELEVANT = 12, 5


class Planted(NamedTuple):
    """``truth`` is a set of links, each label's group, or a list of odds ratios."""

    X: np.ndarray
    Y: np.ndarray
    truth: Any
    groups: Any = None
    weights: Any = None


def features(n_rows: int, n_labels: int, rng: Any, nonlinear: bool = False) -> tuple[Any, Any]:
    """X, and its effect on each label's log-odds, with a spread of 1."""
    X = rng.standard_normal((n_rows, N_FEATURES))
    drivers = X[:, :N_RELEVANT]
    if nonlinear:
        x = drivers.T
        drivers = np.column_stack([abs(x[0]), x[1] * x[2], np.sin(2 * x[3]), x[4], x[0]])
        drivers = (drivers - drivers.mean(axis=0)) / drivers.std(axis=0)
    slopes = rng.standard_normal((N_RELEVANT, n_labels))
    return X, drivers @ (slopes / np.linalg.norm(slopes, axis=0))


def shape(kind: str, n_labels: int, rng: Any) -> list[tuple[int, int]]:
    """The links of a chain, stars of ten, one star, loops of five, a grid or a random graph."""
    labels = range(n_labels)
    if kind == "chain":
        return list(pairwise(labels))
    if kind == "stars":
        return [(j - j % 10, j) for j in labels if j % 10]
    if kind == "hub":
        return [(0, j) for j in labels[1:]]
    if kind == "loops":
        return [*pairwise(labels), *((j, j + 4) for j in labels[:-4:5])]
    if kind == "grid":
        return [(j, j + 1) for j in labels[:-1] if j % 5 < 4] + [(j, j + 5) for j in labels[:-5]]
    graph = nx.random_regular_graph(3, n_labels, seed=int(rng.integers(2**31)))
    return [(min(edge), max(edge)) for edge in graph.edges]


def gibbs(fields: np.ndarray, couplings: np.ndarray, rng: Any, centre: float = 0.5) -> np.ndarray:
    """Draw from the Ising model logit P(y_j | rest) = field_j + Σ_k coupling_jk (y_k - centre)."""
    fields = np.ascontiguousarray(fields.T, dtype=np.float32)
    Y = (rng.random(fields.shape) < expit(fields)).astype(np.float32)
    neighbours = [np.flatnonzero(row) for row in couplings]
    for _ in range(40):
        for j, near in enumerate(neighbours):
            logit = fields[j] + couplings[j, near].astype(np.float32) @ (Y[near] - centre)
            Y[j] = rng.random(len(logit), dtype=np.float32) * (1 + np.exp(-logit)) < 1
    return Y.T.astype(np.uint8)


def network(kind: str, n_labels: int, seed: int, variant: str = "", n_rows: int = 5000) -> Planted:
    """An Ising model given X, with log odds ratios of 0.8 to 1.6 and either sign.

    The variants: ``rare`` (about 4% on, positive links), ``strong`` (2 to 3), ``nonlinear``,
    ``missing`` (30% of cells), ``groups`` (500 subjects, each with its own level of each label) and
    ``weights`` (which span 30-fold).
    """
    rng = np.random.default_rng([seed, n_labels])
    X, fields = features(n_rows, n_labels, rng, variant == "nonlinear")
    links, couplings = shape(kind, n_labels, rng), np.zeros((n_labels, n_labels))
    for a, b in links:
        sign = 1 if variant == "rare" else rng.choice([-1, 1])
        size = rng.uniform(2, 3) if variant == "strong" else rng.uniform(0.8, 1.6)
        couplings[a, b] = couplings[b, a] = sign * (size + 0.6 * (variant == "rare"))
    fields += rng.uniform(-1, 0.5, n_labels) - 3.6 * (variant == "rare")
    groups = rng.integers(500, size=n_rows) if variant == "groups" else None
    if groups is not None:
        fields += 0.7 * rng.standard_normal((500, n_labels))[groups]
    if kind == "hub":  # Gibbs sampling would stick, so the hub is drawn first
        Y = (rng.random(fields.shape) < expit(fields)).astype(np.uint8)
        Y[:, 1:] = (rng.random(fields.shape) < expit(fields + (Y[:, :1] - 0.5) * couplings[0]))[
            :, 1:
        ]
    else:
        Y = gibbs(fields, couplings, rng, 0.0 if variant == "rare" else 0.5)
    if variant == "missing":
        Y = np.where(rng.random(Y.shape) < 0.3, np.nan, Y)
    weights = 30 ** rng.random(n_rows) if variant == "weights" else None
    return Planted(X, Y, set(links), groups, weights)


def ordered_chain(n_labels: int, seed: int, n_rows: int = 5000) -> Planted:
    """Labels of four values, each a cut of its features, the label before it and logistic noise."""
    rng = np.random.default_rng([seed, n_labels])
    X, fields = features(n_rows, n_labels, rng)
    Y = np.zeros((n_rows, n_labels), dtype=int)
    for j in range(n_labels):
        before = rng.choice([-0.7, 0.7]) * (Y[:, j - 1] - 1.5) * (j > 0)
        Y[:, j] = np.digitize(fields[:, j] + before + rng.logistic(size=n_rows), [-1.3, 0, 1.3])
    return Planted(X, Y, set(pairwise(range(n_labels))))


def grouped(
    kind: str, sizes: tuple[int, ...], tendency: float, seed: int, n_rows: int = 5000
) -> Planted:
    """Groups of labels within one factor, beside a hidden tendency that all of them share.

    ``latent``: each group has a hidden cause, and each two groups a weaker one. ``signed``: the
    same with reversed labels. ``rare``: with rates from 2% to 50%. ``cliques``, ``chains`` and
    ``stars``: Ising groups with one weak link from each to the next.
    """
    rng = np.random.default_rng([seed, *sizes])
    group = np.repeat(np.arange(len(sizes)), sizes)
    X, fields = features(n_rows, len(group), rng)
    fields += rng.uniform(-5, 0, len(group)) if kind == "rare" else rng.uniform(-1, 0, len(group))
    shared = tendency * rng.uniform(0.7, 1.3, len(group)) * rng.standard_normal((n_rows, 1))
    couplings = np.zeros((len(group), len(group)))
    for end in np.cumsum(sizes)[:-1]:
        couplings[end - 1, end] = 0.5
    if kind in ("cliques", "chains", "stars"):
        hubs = np.searchsorted(group, group)
        for a, b in combinations(range(len(group)), 2):
            if group[a] == group[b] and kind == "cliques":
                couplings[a, b] = 3.5 / sizes[group[a]] * rng.uniform(0.7, 1.3)
            elif group[a] == group[b] and a == (b - 1 if kind == "chains" else hubs[b]):
                couplings[a, b] = rng.uniform(1.4, 2)
        return Planted(X, gibbs(fields + shared, couplings + couplings.T, rng), group)
    causes = rng.standard_normal((2, n_rows, len(sizes)))
    hidden = 1.4 * causes[0][:, group] + 0.8 * causes[1][:, group // 2]
    hidden = hidden * rng.uniform(0.7, 1.3, len(group)) + shared
    hidden += 0.5 * rng.standard_normal((n_rows, 1))  # so that the groups are one factor
    if kind == "signed":
        hidden *= rng.choice([-1, 1], len(group))
    return Planted(X, (rng.random(fields.shape) < expit(fields + hidden)).astype(np.uint8), group)


def exactly_one(n_labels: int, seed: int, n_rows: int = 5000) -> Planted:
    """Each row has one label, drawn by a softmax of the features."""
    rng = np.random.default_rng([seed, n_labels])
    X, fields = features(n_rows, n_labels, rng)
    chosen = (fields + rng.uniform(-1, 1, n_labels) + rng.gumbel(size=fields.shape)).argmax(axis=1)
    return Planted(X, np.eye(n_labels, dtype=np.uint8)[chosen], np.zeros(n_labels, dtype=int))


def odds_pairs(ratios: list[float], seed: int, variant: str = "", n_rows: int = 5000) -> Planted:
    """Labels 2k and 2k + 1 have the k-th odds ratio at every x. The variants are `network`'s.

    With ``groups``, each subject repeats one draw in most of its rows.
    """
    rng = np.random.default_rng(seed)
    X, fields = features(n_rows, 2 * len(ratios), rng, variant == "nonlinear")
    fields += rng.uniform(-1.5, 0, fields.shape[1]) - 2.7 * (variant == "rare")
    groups = rng.integers(500, size=n_rows) if variant == "groups" else None
    Y = np.empty(fields.shape)
    for k, ratio in enumerate(ratios):
        a, b = fields[:, 2 * k], fields[:, 2 * k + 1]
        noise = rng.gumbel(size=(n_rows, 4))
        if groups is not None:
            repeats = rng.random((n_rows, 1)) < 0.7
            noise = np.where(repeats, rng.gumbel(size=(500, 4))[groups], noise)
        cell = (np.column_stack([0 * a, b, a, a + b + np.log(ratio)]) + noise).argmax(axis=1)
        Y[:, 2 * k], Y[:, 2 * k + 1] = divmod(cell, 2)
    if variant == "missing":
        Y[rng.random(Y.shape) < 0.3] = np.nan
    weights = 30 ** rng.random(n_rows) if variant == "weights" else None
    return Planted(X, Y, ratios, groups, weights)
