"""The inside of a factor: direct links, subgroups, odds ratios, and what they cost.

    python benchmarks/inside.py links errors subgroups sizes cost --real FOLDER

The synthetic data are from planted.py, with seeds that the methods were not tuned on. For ``cost``,
set ILF_DATA_DIR or let ilf download bibtex and corel5k.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import planted
from common import LARGE_SETS, cpu_seconds, print_header, print_row
from planted import Planted
from real_sets import RealSet, parse_arguments, read_real
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score, log_loss

import ilf
from ilf._utils.parallel import Workers
from ilf.data.sample import Sample
from ilf.factors.context import Settings
from ilf.factors.pipeline import find_factors

FIRST_SEED = 1000
VARIANTS = ("", "rare", "nonlinear", "missing", "groups", "weights")


def seeds(number: int) -> range:
    return range(FIRST_SEED, FIRST_SEED + number)


def decompose(data: Planted | RealSet) -> ilf.Decomposition:
    return ilf.decompose(data.X, data.Y, groups=data.groups, sample_weight=data.weights)


def ends(table: pd.DataFrame) -> set[tuple[int, int]]:
    return set(zip(table["source"], table["target"], strict=True))


def f1(found: set[tuple[int, int]], truth: set[tuple[int, int]]) -> float:
    return 2 * len(found & truth) / (len(found) + len(truth))


def lasso_links(data: Planted) -> set[tuple[int, int]]:
    """L1 logistic regression of each label on X and the others: extended BIC, the AND rule."""
    n_rows, n_labels = data.Y.shape
    chosen = np.zeros((n_labels, n_labels), dtype=bool)
    for label in range(n_labels):
        others = np.delete(np.arange(n_labels), label)
        Z, y = np.column_stack([data.Y[:, others] - 0.5, data.X]), data.Y[:, label]
        price, best = np.log(n_rows) + 0.5 * np.log(Z.shape[1]), np.inf
        for C in (0.01, 0.025, 0.06):
            model = LogisticRegression(C=C, l1_ratio=1, solver="liblinear", tol=1e-3).fit(Z, y)
            loss = log_loss(y, model.predict_proba(Z), normalize=False)
            if (score := 2 * loss + price * np.count_nonzero(model.coef_)) < best:
                best, chosen[label, others] = score, model.coef_[0, : len(others)] != 0
    return set(map(tuple, np.argwhere(np.triu(chosen & chosen.T)).tolist()))


def links() -> None:
    print_header(["Network", "Labels", "F1 of ilf", "F1 of L1 regression"])
    cases = [(kind, size, "") for kind in ("chain", "stars", "loops") for size in (10, 30, 100)]
    cases += [("hub", 50, ""), ("grid", 25, ""), ("random", 30, "")]
    cases += [("loops", 20, variant) for variant in ("strong", *VARIANTS[1:])]
    for kind, size, variant in cases:
        runs = [planted.network(kind, size, seed, variant) for seed in seeds(1 if size > 30 else 2)]
        own = np.mean([f1(ends(decompose(data).links), data.truth) for data in runs])
        peer = None
        if variant != "missing":
            peer = np.mean([f1(lasso_links(data), data.truth) for data in runs])
        print_row([f"{kind}, {variant}".strip(", "), size, own, peer], 3)


def errors() -> None:
    print_header(["Loops of 10 labels", "Runs of 40 with a false link"])
    for variant in ("strong", *VARIANTS):
        runs = (planted.network("loops", 10, seed, variant, 2000) for seed in seeds(40))
        print_row([variant or "plain", sum(bool(ends(decompose(r).links) - r.truth) for r in runs)])


def rand_index(d: ilf.Decomposition, truth: object) -> float:
    group = {label: k for k, labels in enumerate(d.subgroups) for label in labels}
    return float(adjusted_rand_score(truth, [group[label] for label in d.labels]))


def subgroups(real: Path | None) -> None:
    tendencies = (0, 0.7, 1.5)
    print_header(["Groups", *(f"Tendency {tendency}" for tendency in tendencies)])
    for kind in ("latent", "signed", "rare", "cliques", "stars", "chains"):
        means = []
        for tendency in tendencies:
            shapes = (5, 5, 5, 5), (3, 4, 8, 10), (6, 6), (4, 4, 4, 4, 4, 4)
            runs = map(partial(planted.grouped, kind), shapes, [tendency] * 4, seeds(4))
            means.append(np.mean([rand_index(decompose(data), data.truth) for data in runs]))
        print_row([kind, *means], 2)
    print_header(["Without groups", "Runs of 10 with a factor cut up"])
    without: dict[str, Callable[[int], Planted]] = {
        "one tendency": partial(planted.grouped, "latent", (15,), 1),
        "the same, with rare labels": partial(planted.grouped, "rare", (15,), 1.5),
        "all pairs linked": partial(planted.grouped, "cliques", (10,), 0),
        "exactly one label": partial(planted.exactly_one, 10),
        "chain": partial(planted.network, "chain", 15),
        "star": partial(planted.network, "hub", 12),
    }
    for name, make in without.items():
        found = [decompose(make(seed)) for seed in seeds(10)]
        print_row([name, sum(d.subgroups != d.factors for d in found)])
    if real is not None:
        X, Y, *_ = read_real(real, "bfi")
        halves = (Y.median() < Y).astype(float).where(Y.notna())
        print_header(["bfi", "Adjusted Rand index"])
        for name, labels in (("answers from 1 to 6", Y), ("cut in halves", halves)):
            print_row([name, rand_index(ilf.decompose(X, labels), [item[0] for item in Y])], 2)


def sizes() -> None:
    ratios = np.array([0.1, 0.4, 1, 2, 5, 20] * 3)
    ends = [(k, k + 1) for k in range(0, 2 * len(ratios), 2)]
    print_header(["Data", f"% of {12 * len(ratios)} intervals that cover"])
    for variant in VARIANTS:
        covered = []
        for seed in seeds(12):
            d = decompose(planted.odds_pairs(ratios.tolist(), seed, variant))
            found = d.pairs.set_index(["source", "target"]).loc[ends]
            covered += [(found["odds_ratio_low"] <= ratios) & (ratios <= found["odds_ratio_high"])]
        print_row([variant or "plain", 100 * np.mean(covered)])


def cost() -> None:
    print_header(["Set", "CPU s without the inside", "With it", "Ratio"])
    ilf.decompose(*planted.network("chain", 5, 0)[:2])
    for name in LARGE_SETS:
        data = ilf.datasets.fetch(name)
        sample = Sample.from_data(data.X, data.Y)
        run = partial(find_factors, sample, Settings(), Workers(1), inside=False)
        without, record = cpu_seconds(run)
        with_inside = without + cpu_seconds(record.measured)[0]
        print_row([name, without, with_inside, with_inside / without], 2)


if __name__ == "__main__":
    arguments = parse_arguments(__doc__)
    parts: dict[str, Callable[[], None]] = {
        "links": links,
        "errors": errors,
        "subgroups": partial(subgroups, arguments.real),
        "sizes": sizes,
        "cost": cost,
    }
    for part in arguments.parts or parts:
        parts[part]()
