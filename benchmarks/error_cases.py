"""Synthetic labels whose true probabilities are known, for the error rate and the power.

Each generator gives what ilf is shown of the features, and every label's true logits. The labels
are drawn from those independently, so any edge is false, unless `draw` plants dependence.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, softmax

N_ROWS = 1500
N_LABELS = 6

Rng = np.random.Generator


class Case(NamedTuple):
    X: Any
    logits: np.ndarray


def draw(
    logits: np.ndarray, rng: Rng, planted: dict[tuple[int, int], float] | None = None
) -> np.ndarray:
    """Labels with these probabilities. A Gaussian copula ties each planted pair."""
    noise = rng.normal(size=logits.shape)
    for (a, b), correlation in (planted or {}).items():
        noise[:, b] = correlation * noise[:, a] + np.sqrt(1 - correlation**2) * noise[:, b]
    return (ndtr(noise) < expit(logits)).astype(np.uint8)


def shared_by_all(effect: np.ndarray, rng: Rng) -> np.ndarray:
    """Every label follows one effect, with a spread of 1 to 2.5 in its logit: the hardest case."""
    return np.outer((effect - effect.mean()) / effect.std(), rng.uniform(1, 2.5, N_LABELS))


def of_gaussians(effect: Callable[[np.ndarray, Rng], np.ndarray], rng: Rng) -> Case:
    """An effect of six Gaussian features among twenty."""
    X = rng.normal(size=(N_ROWS, 20))
    return Case(X, shared_by_all(effect(X.T[:6], rng), rng))


def _tree(x: np.ndarray, rng: Rng, depth: int = 4) -> np.ndarray:
    if depth == 0:
        return np.full(x.shape[1], rng.normal())
    goes_left = x[rng.integers(6)] > rng.normal() / 2
    return np.where(goes_left, _tree(x, rng, depth - 1), _tree(x, rng, depth - 1))


def _network(x: np.ndarray, rng: Rng) -> np.ndarray:
    hidden = np.tanh(0.6 * rng.normal(size=(8, 6)) @ x + rng.normal(size=(8, 1)))
    return rng.normal(size=8) @ hidden


#: The allowance for model error was tuned on these effects, and on others like them.
TUNED_EFFECTS: dict[str, Callable[[np.ndarray, Rng], np.ndarray]] = {
    "linear": lambda x, rng: x.sum(axis=0),
    "smooth": lambda x, rng: np.sin(x[0] + x[1] + x[2]) + np.abs(x[3] - x[4] + x[5]),
    "boxes": lambda x, rng: (
        1.0 * ((x[0] > 0.3) & (x[1] < 0.5) & (x[2] > -0.6)) - (x[3:] > -0.4).all(axis=0)
    ),
    "product of three": lambda x, rng: np.tanh(x[0] * x[1] * x[2]) + 0.3 * x[3],
    "exclusive or": lambda x, rng: np.sign(x[0] * x[1]) + 0.7 * np.sign(x[2] * x[3] + 0.2),
    "random tree": _tree,
    "random network": _network,
}


def own_effects(rng: Rng) -> Case:
    """Each of twelve labels has its own linear effect of six features among thirty."""
    X = rng.normal(size=(1000, 30))
    slopes = rng.normal(size=(6, 12))
    return Case(X, 2 * X[:, :6] @ (slopes / np.linalg.norm(slopes, axis=0)))


def many_weak_effects(rng: Rng) -> Case:
    """Each of twelve labels has its own effect of forty bits among a hundred."""
    X = rng.integers(2, size=(1000, 100))
    slopes = rng.normal(size=(40, 12))
    return Case(X, 4 * (X[:, :40] - 0.5) @ (slopes / np.linalg.norm(slopes, axis=0)))


def many_shared_effects(rng: Rng) -> Case:
    """All labels follow the sum of 250 features, in only 600 rows."""
    X = rng.normal(size=(600, 250))
    return Case(X, shared_by_all(X.sum(axis=1), rng))


def weekday_and_hour(rng: Rng) -> Case:
    """Labels follow the weekend and the office hours of a time stamp."""
    stamps = pd.Timestamp("2021-01-01") + pd.to_timedelta(
        rng.integers(2 * 365 * 1440, size=N_ROWS), "min"
    )
    effect = 1.0 * (stamps.day_of_week >= 5) + ((stamps.hour >= 9) & (stamps.hour < 17))
    return Case(
        pd.DataFrame({"sent": stamps, "x": rng.normal(size=N_ROWS)}), shared_by_all(effect, rng)
    )


def blank_features(n_features: int, rng: Rng) -> Case:
    """A linear effect of two thirds of the features. A fifth of all cells are then blank."""
    X = rng.normal(size=(N_ROWS, n_features))
    effect = X[:, : 2 * n_features // 3] @ rng.uniform(0.3, 1, 2 * n_features // 3)
    return Case(np.where(rng.random(X.shape) < 0.2, np.nan, X), shared_by_all(effect, rng))


def drift(is_shared: bool, rng: Rng) -> Case:
    """Each label's logit takes a random walk along the rows: its own, or one for all."""
    X = rng.normal(size=(N_ROWS, 3))
    walks = rng.normal(size=(N_ROWS, 1 if is_shared else N_LABELS)).cumsum(axis=0)
    walks = 1.5 * (walks - walks.mean(axis=0)) / walks.std(axis=0)
    return Case(X, X[:, :1] + walks * np.ones(N_LABELS))


def subject_id(rng: Rng) -> Case:
    """A frame with a repeating patient_id. Each label has its own effect of each patient."""
    patient = rng.permutation(N_ROWS) // 10
    X = pd.DataFrame({"patient_id": 1000 + patient, "x": rng.normal(size=N_ROWS)})
    return Case(X, X[["x"]].to_numpy() + 2 * rng.normal(size=(N_ROWS // 10, N_LABELS))[patient])


def whole_number_codes(rng: Rng) -> Case:
    """A frame with 60 areas as whole numbers. Each moves all labels alike."""
    area = rng.integers(60, size=N_ROWS)
    codes = rng.choice(np.arange(10_000, 99_999), 60, replace=False)
    X = pd.DataFrame({"area": codes[area], "x": rng.normal(size=N_ROWS)})
    return Case(X, X[["x"]].to_numpy() + shared_by_all(rng.normal(size=60)[area], rng))


def prose(rng: Rng) -> Case:
    """A frame with a sentence in each row. Three of its 200 words move all labels alike."""
    words = np.array([f"{a}{b}{c}o" for a in "bdfgk" for b in "aeiou" for c in "lmnprstv"])
    chosen = rng.choice(200, size=(N_ROWS, 14))
    effect = (chosen < 3).any(axis=1).astype(float)
    X = pd.DataFrame({"comment": [" ".join(row) for row in words[chosen]]})
    return Case(X, shared_by_all(effect, rng))


def mixed_table(rng: Rng) -> Case:
    """A customer table: a category switches the effect of a skewed amount and an age."""
    X = pd.DataFrame(rng.normal(size=(N_ROWS, 8))).add_prefix("idle")
    X["plan"] = pd.Categorical(rng.choice(list("abcde"), N_ROWS, p=[0.4, 0.25, 0.2, 0.1, 0.05]))
    X["amount"] = rng.lognormal(3, 1, N_ROWS)
    X["age"] = rng.uniform(18, 90, N_ROWS)
    slope, middle = rng.normal(size=(2, 5))[:, X["plan"].cat.codes]
    effect = slope * np.log(X["amount"] / 20) - ((X["age"] - 50 - 10 * middle) / 25) ** 2
    return Case(X, shared_by_all(effect.to_numpy(), rng))


def clusters(rng: Rng) -> Case:
    """Rows come from twelve overlapping clusters in ten dimensions, each with its own effect."""
    centres = 1.2 * rng.normal(size=(12, 10))
    X = centres[rng.integers(12, size=N_ROWS)] + rng.normal(size=(N_ROWS, 10))
    membership = softmax(-((X[:, None] - centres) ** 2).sum(axis=2) / 2, axis=1)
    return Case(X, shared_by_all(membership @ rng.normal(size=12), rng))


def rules_on_bits(rng: Rng) -> Case:
    """Four rules of two or three bits among thirty. Each label weighs the rules in its own way."""
    X = (rng.random((N_ROWS, 30)) < rng.uniform(0.3, 0.7, 30)).astype(int)
    rules = [X[:, rng.choice(30, size, replace=False)].all(axis=1) for size in (2, 2, 3, 3)]
    return Case(X, np.transpose(rules) @ rng.uniform(1, 3.5, (4, N_LABELS)) - 2)


def waves(rng: Rng) -> Case:
    """Fifteen correlated features, of which two random directions make a wave and a bend."""
    X = 0.6 * rng.normal(size=(N_ROWS, 1)) + 0.8 * rng.normal(size=(N_ROWS, 15))
    first, second = (X[:, :5] @ rng.normal(size=(5, 2))).T
    effect = np.cos(1.5 * first / first.std()) + np.maximum(second / second.std(), 0)
    return Case(X, shared_by_all(effect, rng))


def risk_score(rng: Rng) -> Case:
    """A clinic's score: points for each of twelve skewed, correlated measurements past a limit."""
    frailty = rng.normal(size=(N_ROWS, 1))
    X = np.exp(0.25 * frailty + 0.4 * rng.normal(size=(N_ROWS, 18)))
    is_high = X[:, :12] > np.quantile(X[:, :12], 0.7, axis=0)
    return Case(X, shared_by_all(is_high @ rng.integers(1, 4, 12), rng) - 1)


def niches(rng: Rng) -> Case:
    """Species at sites. Each has a bell-shaped niche on two gradients that 12 readings measure."""
    gradients = rng.uniform(-2, 2, size=(N_ROWS, 2))
    X = gradients @ np.linalg.qr(rng.normal(size=(12, 2))).Q.T + 0.1 * rng.normal(size=(N_ROWS, 12))
    seen = X @ np.linalg.svd(X, full_matrices=False).Vh[:2].T
    optima = 0.7 * rng.normal(size=(N_LABELS, 2))
    return Case(X, 2 - 1.2 * ((seen[:, None] - optima) ** 2).sum(axis=2))


def topics(rng: Rng) -> Case:
    """Counts of 60 words from five topics. Labels follow the log share of one topic's words."""
    mixtures = rng.dirichlet(np.full(5, 0.5), N_ROWS)
    X = rng.poisson(40 * mixtures @ rng.dirichlet(np.full(60, 0.3), 5))
    marked = rng.choice(60, 10, replace=False)
    share = (X[:, marked].sum(axis=1) + 1) / (X.sum(axis=1) + 2)
    return Case(X, shared_by_all(np.log(share), rng))


#: These were never used for tuning.
FRESH: dict[str, Callable[[Rng], Case]] = {
    "risk score": risk_score,
    "niches": niches,
    "topics": topics,
    "clusters": clusters,
    "rules on bits": rules_on_bits,
    "waves": waves,
}
GENERATORS: dict[str, Callable[[Rng], Case]] = {
    **{name: partial(of_gaussians, effect) for name, effect in TUNED_EFFECTS.items()},
    **FRESH,
    "mixed table": mixed_table,
    "own effects": own_effects,
    "many weak effects": many_weak_effects,
    "many shared effects": many_shared_effects,
    "weekday and hour": weekday_and_hour,
    "blanks, 3 features": partial(blank_features, 3),
    "blanks, 15 features": partial(blank_features, 15),
    "own drift": partial(drift, False),
    "shared drift": partial(drift, True),
    "subject id": subject_id,
    "codes": whole_number_codes,
    "prose": prose,
}
