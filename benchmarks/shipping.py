"""Is `ILFClassifier` ever worse than its own learner, and what do fixed F thresholds cost?

python benchmarks/shipping.py [few-rows] [wide] [thresholds] --real FOLDER
"""

from pathlib import Path
from typing import Any

import numpy as np
from common import TEN_SETS, cached, print_header, print_row
from peers import tuned_chain_log_loss
from prediction_sets import splits
from real_sets import parse_arguments, read_real
from scipy.special import expit

import ilf
from ilf.decision import mean_loss

FEW_ROWS_SETS = ("sider", "tox21", "nhanes", "bfi", "fungi", "goemotions_test")
N_SEEDS = 3
N_TEST_ROWS = 500


def log_loss(model: Any, X: Any, Y: Any) -> float:
    return -float(model.predict_distribution(X).log_probability(Y).mean())


def on_few_rows(real: Path, name: str, n_rows: int, seed: int) -> list[float]:
    """The log loss of `JointClassifier` and of `ILFClassifier`, and the number of blocks."""
    data = read_real(real, name)
    order = np.random.default_rng(seed).permutation(np.flatnonzero(data.Y.notna().any(axis=1)))
    train = order[: min(n_rows, len(order) - 100)]
    test = order[len(train) :][:N_TEST_ROWS]
    X = data.X.iloc[train]
    Y = data.Y.iloc[train]
    # A value that training never showed is not scored.
    truth = data.Y.iloc[test]
    truth = truth.where(truth.isin({label: Y[label].unique() for label in Y}))
    model = ilf.ILFClassifier(random_state=seed).fit(X, Y)
    alone = ilf.JointClassifier(random_state=seed).fit(X, Y)
    losses = [log_loss(fitted, data.X.iloc[test], truth) for fitted in (alone, model)]
    return [*losses, len(model.blocks_)]


def few_rows(real: Path) -> None:
    print_header(["set", "rows", "JointClassifier", "ILFClassifier", "difference", "blocks"])
    for name in FEW_ROWS_SETS:
        for n_rows in 100, 300, 1000:
            results = [
                cached(f"few-rows/{name}-{n_rows}-{seed}", on_few_rows, real, name, n_rows, seed)
                for seed in range(N_SEEDS)
            ]
            alone, own, n_blocks = np.mean(results, axis=0)
            print_row([name, n_rows, alone, own, own - alone, n_blocks], digits=3)


def wide_table(kind: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Synthetic: 150 labels on which 20 features have a faint effect, with one kind of ties."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1250, 20))
    log_odds = 0.05 * X @ rng.normal(size=(20, 150)) + rng.uniform(-3, 0, 150)
    if kind == "latent factors":
        log_odds += 0.6 * rng.normal(size=(1250, 4)) @ rng.normal(size=(4, 150))
    if kind == "clusters":
        log_odds += 1.5 * rng.normal(size=(1250, 30)).repeat(5, axis=1)
    return X, (rng.random(log_odds.shape) < expit(log_odds)).astype(int)


def on_wide_table(kind: str, seed: int) -> list[float]:
    X, Y = wide_table(kind, seed)
    model = ilf.ILFClassifier(random_state=seed).fit(X[:250], Y[:250])
    peer = tuned_chain_log_loss(X[:250], X[250:], Y[:250], Y[250:])
    return [peer, log_loss(model, X[250:], Y[250:])]


def wide(real: Path) -> None:
    print_header(["ties", "tuned chain", "ILFClassifier"])
    for kind in "none", "latent factors", "clusters":
        results = [cached(f"wide/{kind}-{seed}", on_wide_table, kind, seed) for seed in (102, 103)]
        print_row([kind, *np.mean(results, axis=0)], digits=2)


def with_thresholds(name: str, real: Path) -> list[float]:
    """Macro and micro F1 in %, decoded as one batch and by the fixed thresholds."""
    split = next(splits(name, real))
    model = ilf.ILFClassifier(random_state=0).fit(split.X, split.Y)
    p = model.predict_distribution(split.X_test)
    scores = []
    for loss in "macro_f1", "micro_f1":
        scores.append(100 - 100 * mean_loss(split.Y_test, p.decode(loss), loss))
        scores.append(100 * model.set_params(loss=loss).score(split.X_test, split.Y_test))
    return scores


def thresholds(real: Path) -> None:
    print_header(["set", "macro F1, batch", "fixed", "micro F1, batch", "fixed"])
    rows = []
    for name in *TEN_SETS, "sider", "fungi":
        rows.append(cached(f"thresholds/{name}", with_thresholds, name, real))
        print_row([name, *rows[-1]])
    print_row(["mean", *np.mean(rows, axis=0)])


if __name__ == "__main__":
    options = parse_arguments(__doc__)
    parts = {"few-rows": few_rows, "wide": wide, "thresholds": thresholds}
    for part in options.parts or parts:
        parts[part](options.real)
