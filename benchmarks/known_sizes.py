"""Synthetic labels whose odds ratios are known, under designs that surveys and clinics have.

The designs: ``plain``; ``groups``, of ten rows that share most of their noise; ``sick groups``,
where subjects with more labels on have 15 rows and the others one; ``weights``, which span 30-fold;
and ``selected``, where rows with the first label on are sampled five times as often, and weighted
back. In each, the weighted rows have exactly the stated odds ratios.
"""

from typing import Any

import numpy as np
from planted import Planted, features, shape
from scipy.special import expit, ndtr

DESIGNS = ("plain", "groups", "sick groups", "weights", "selected")
_SHARED = 0.8
_N_SWEEPS = 25


class Rows:
    """Draws uniform noise that is independent across labels, and shared within a subject."""

    def __init__(self, design: str, n_rows: int, n_labels: int, rng: Any) -> None:
        self.design = design
        self.rng = rng
        self.n_rows = 3 * n_rows if design == "selected" else n_rows
        self.groups = np.arange(n_rows) // 10 if design == "groups" else None
        self.last_shared = None
        if design == "sick groups":
            # A subject is kept with the chance 1 / size, so that the rows' noise stays normal.
            shared = rng.standard_normal((2 * n_rows, n_labels))
            sizes = np.where(shared.sum(axis=1) < -0.3 * np.sqrt(n_labels), 15, 1)
            kept = np.flatnonzero(rng.random(len(sizes)) * sizes < 1)
            self.groups = np.repeat(np.arange(len(kept)), sizes[kept])[:n_rows]
            self.last_shared = shared[kept]

    def uniforms(self, n_labels: int, is_last: bool = True) -> np.ndarray:
        """(labels, rows)."""
        if self.groups is None:
            return self.rng.random((n_labels, self.n_rows))
        shared = self.rng.standard_normal((self.groups[-1] + 1, n_labels))
        if is_last and self.last_shared is not None:
            shared = self.last_shared
        own = self.rng.standard_normal((self.n_rows, n_labels))
        return ndtr(_SHARED * shared[self.groups] + np.sqrt(1 - _SHARED**2) * own).T

    def sample(self, X: np.ndarray, Y: np.ndarray, truth: Any) -> Planted:
        if self.design == "selected":
            weights = np.where(Y[:, 0] > 0, 1.0, 5.0)
            kept = self.rng.random(len(Y)) * weights < 1
            return Planted(X[kept], Y[kept], truth, weights=weights[kept])
        weights = 30 ** self.rng.random(len(Y)) if self.design == "weights" else None
        return Planted(X, Y, truth, self.groups, weights)


def ising(kind: str, n_labels: int, seed: int, design: str, n_rows: int) -> Planted:
    """``truth`` has each link's odds ratio given X and the other labels: e^±0.8 to e^±1.6."""
    rng = np.random.default_rng([seed, n_labels, n_rows])
    rows = Rows(design, n_rows, n_labels, rng)
    X, fields = features(rows.n_rows, n_labels, rng)
    fields = (fields + rng.uniform(-1, 0.5, n_labels)).T
    couplings = np.zeros((n_labels, n_labels))
    for a, b in shape(kind, n_labels, rng):
        couplings[a, b] = couplings[b, a] = rng.choice([-1, 1]) * rng.uniform(0.8, 1.6)
    Y = (rng.random(fields.shape) < expit(fields)).astype(float)
    for sweep in range(_N_SWEEPS):
        uniforms = rows.uniforms(n_labels, is_last=sweep == _N_SWEEPS - 1)
        for j, own in enumerate(couplings):
            near = np.flatnonzero(own)
            Y[j] = uniforms[j] < expit(fields[j] + own[near] @ (Y[near] - 0.5))
    truth = {(a, b): np.exp(couplings[a, b]) for a, b in np.argwhere(np.triu(couplings)).tolist()}
    return rows.sample(X, Y.T.astype(np.uint8), truth)


def pairs(ratios: list[float], seed: int, design: str, n_rows: int) -> Planted:
    """Labels 2k and 2k + 1 have the k-th odds ratio at every x. All other pairs have 1."""
    rng = np.random.default_rng([seed, len(ratios), n_rows])
    rows = Rows(design, n_rows, 2 * len(ratios), rng)
    X, fields = features(rows.n_rows, 2 * len(ratios), rng)
    fields = (fields + rng.uniform(-3, 0, fields.shape[1])).T
    uniforms = rows.uniforms(len(fields))
    Y = np.empty(fields.shape, dtype=np.uint8)
    for k, ratio in enumerate(ratios):
        own = slice(2 * k, 2 * k + 2)
        Y[own] = _pair(fields[own], np.log(ratio), uniforms[own])
    truth = {(2 * k, 2 * k + 1): ratio for k, ratio in enumerate(ratios)}
    return rows.sample(X, Y.T, truth)


def modified(
    ratios: tuple[float, float], seed: int, design: str, n_rows: int, is_binary: bool = True
) -> Planted:
    """Three pairs and five features. The first pair's odds ratio depends on the sign of feature 0.

    That feature, which is 0 or 1 or a number, also raises all rates. The other pairs' ratio is 3.
    """
    rng = np.random.default_rng([seed, n_rows])
    rows = Rows(design, n_rows, 6, rng)
    X = rng.standard_normal((rows.n_rows, 5))
    is_high = X[:, 0] > 0
    if is_binary:
        X[:, 0] = is_high
    fields = (0.4 * X[:, 1:] @ rng.standard_normal((4, 6))).T + 0.8 * is_high - 1.2
    uniforms = rows.uniforms(6)
    log_ratios = [np.log(np.where(is_high, ratios[0], ratios[1])), np.log(3), np.log(3)]
    Y = [_pair(fields[k : k + 2], log_ratios[k // 2], uniforms[k : k + 2]) for k in (0, 2, 4)]
    data = rows.sample(X, np.vstack(Y).T.astype(np.uint8), ratios)
    if design == "weights":  # as in a survey that oversamples by a feature
        return data._replace(weights=np.where(X[:, 1] > 0, 10.0, 1.0))
    return data


def _pair(fields: np.ndarray, log_ratio: Any, uniforms: np.ndarray) -> np.ndarray:
    """P(a, b) ∝ exp(f_a a + f_b b + a b log ψ)."""
    first = fields[0] + np.logaddexp(0, fields[1] + log_ratio) - np.logaddexp(0, fields[1])
    a = uniforms[0] < expit(first)
    return np.stack([a, uniforms[1] < expit(fields[1] + a * log_ratio)])
