"""Synthetic data with gaps, several values, groups, weights, large categories or a user's model.

Every generator gives the arguments of ``ilf.decompose``, and labels in chains of the given sizes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit, softmax

from ilf.datasets import make_factors

Problem = dict[str, Any]
Sizes = Sequence[int]


def with_gaps(kind: str, how: str, n_rows: int, sizes: Sizes, seed: int) -> Problem:
    """30% of the cells go missing: at random, by a feature that matters, or in blocks of labels."""
    data, rng = (
        make_factors(kind, n_rows, sizes, random_state=seed),
        np.random.default_rng([seed, 1]),
    )
    shape = data.Y.shape
    draws = rng.random(shape)
    if how == "by X":
        x = data.X.to_numpy(float)[:, rng.integers(6, size=shape[1])]
        draws = 1.5 * (x - x.mean(axis=0)) / x.std(axis=0) + logit(draws)
    elif how == "in blocks":
        draws = draws[:, rng.permutation(shape[1]) % 3]
    return {"X": data.X, "Y": data.Y.mask(draws < np.quantile(draws, 0.3))}


def with_values(how: str, n_rows: int, sizes: Sizes, seed: int) -> Problem:
    """Labels of 3 to 6 values.

    ``"monotone"`` cuts a latent score that rises with the label before. ``"U-shaped"`` makes it
    rise with that label's distance from its middle. ``"unordered"`` draws text from a softmax, with
    a random table for the link. ``"rare values"`` is that, with each value a third as common as the
    one before.
    """
    rng = np.random.default_rng(seed)
    X, columns = rng.normal(size=(n_rows, 30)), {}
    for size in sizes:
        before = None
        for _ in range(size):
            n_values = rng.integers(3, 7)
            if how in ("monotone", "U-shaped"):
                score = _effect(X, rng) + rng.logistic(size=n_rows)
                if before is not None:
                    link = before if how == "monotone" else np.abs(before - np.median(before))
                    score += rng.choice([-0.7, 0.7]) * (link - link.mean()) / link.std()
                cuts = np.cumsum(rng.dirichlet(np.full(n_values, 5)))[:-1]
                before = values = np.searchsorted(np.quantile(score, cuts), score)
            else:
                scores = np.column_stack([_effect(X, rng) / 2 for _ in range(n_values)])
                if how == "rare values":
                    scores -= np.log(3) * np.arange(n_values)
                if before is not None:
                    scores += rng.normal(size=(6, n_values))[before]
                before = (
                    softmax(scores, axis=1).cumsum(axis=1)[:, :-1] < rng.random((n_rows, 1))
                ).sum(axis=1)
                values = np.array(list("fcadbe"))[before]
            columns[f"y{len(columns)}"] = values
    return {"X": X, "Y": pd.DataFrame(columns)}


def with_groups(how: str, rate: str, n_groups: int, sizes: Sizes, seed: int) -> Problem:
    """Each label has its own effect of each subject, and half the features belong to the subject.

    Groups have 8 rows (``"equal"``), or log-normal sizes from 1 to hundreds (``"unequal"``). In
    ``"slopes"`` they have 20 rows, and every other label's effect multiplies a feature.
    """
    rng = np.random.default_rng(seed)
    n_each = np.full(n_groups, 20 if how == "slopes" else 8)
    if how == "unequal":
        n_each = np.ceil(rng.lognormal(0.9, 1.5, n_groups)).astype(int)
    groups = np.arange(n_groups).repeat(n_each)
    X = rng.normal(size=(len(groups), 10))
    X[:, ::2] = rng.normal(size=(n_groups, 5))[groups]
    shifts = 1.5 * rng.normal(size=(n_groups, sum(sizes)))[groups]
    if how == "slopes":
        shifts[:, ::2] *= X[:, [1]]
    if rate == "rare":
        shifts -= 4
    return {"X": X, "Y": _chains(X, shifts, sizes, rng), "groups": groups}


def with_weights(how: str, rate: str, n_rows: int, sizes: Sizes, seed: int) -> Problem:
    """Weights that span 30-fold: at random, or because rows were sampled by two of their labels.

    In the second case the first and the last label depend in the sample, but not in the population.
    """
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30 * n_rows, 10))
    Y = _chains(X, np.full((len(X), sum(sizes)), -3.5 * (rate == "rare")), sizes, rng)
    weights = 30 ** rng.random(len(X))
    if how == "by labels":
        weights = np.where(Y[:, 0] | Y[:, -1], 1, np.where(X[:, 0] > 0, 30, 10))
    rows = np.flatnonzero(rng.random(len(X)) < n_rows / weights / (1 / weights).sum())
    return {"X": X[rows], "Y": Y[rows], "sample_weight": weights[rows]}


def with_category(how: str, n_rows: int, sizes: Sizes, seed: int, n_levels: int = 5000) -> Problem:
    """Each level moves all labels alike. Levels are equally common, or follow Zipf's law."""
    rng = np.random.default_rng(seed)
    shares = np.ones(n_levels) if how == "even" else 1 / np.arange(1, n_levels + 1)
    level, X = rng.choice(n_levels, n_rows, p=shares / shares.sum()), rng.normal(size=(n_rows, 6))
    shifts = np.tile(1.5 * rng.normal(size=(n_levels, 1))[level], sum(sizes))
    frame = pd.DataFrame(X).add_prefix("x").assign(place=pd.Categorical(level))
    return {"X": frame, "Y": _chains(X, shifts, sizes, rng)}


def with_probabilities(how: str, n_rows: int, sizes: Sizes, seed: int) -> Problem:
    """A model that knows each label's chance given X, but reports it distorted."""
    rng = np.random.default_rng(seed)
    shared = 1.5 * rng.normal(size=(n_rows, 1))
    logits = shared + rng.normal(size=(n_rows, sum(sizes))) + rng.uniform(-4, 0, sum(sizes))
    Y = _chains(np.zeros((n_rows, 6)), logits, sizes, rng)
    reported = {
        "timid": expit(logits / 3),
        "bold": expit(3 * logits + 2),
        "bent": (np.sqrt(expit(logits)) + expit(6 * logits)) / 2,
    }
    return {"X": None, "Y": Y, "probabilities": reported[how]}


def _effect(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    weights = rng.normal(size=6)
    return 1.5 * X[:, :6] @ weights / np.linalg.norm(weights)


def _chains(
    X: np.ndarray, shifts: np.ndarray, sizes: Sizes, rng: np.random.Generator
) -> np.ndarray:
    Y, starts = np.zeros(shifts.shape, dtype=np.uint8), np.cumsum([0, *sizes])
    for j in range(Y.shape[1]):
        logits = _effect(X, rng) + shifts[:, j]
        if j not in starts:
            logits += 2 * (Y[:, j - 1] - Y[:, j - 1].mean())
        Y[:, j] = rng.random(len(Y)) < expit(logits)
    return Y
