"""The graph on real features and real gaps.

python benchmarks/real_graph.py [features] [nhanes] [doubts] [patients] --real FOLDER
"""

import warnings
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import arrays, cached, cpu_seconds, print_header, print_row
from error_cases import Case
from real_sets import parse_arguments, read_real
from scipy import sparse
from scipy.special import expit, logit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import ilf

SETS = ("emotions", "image", "scene", "yeast", "enron")
MODELS: dict[str, Any] = {
    "logistic": OneVsRestClassifier(LogisticRegression(C=0.1)),
    "kernel": OneVsRestClassifier(CalibratedClassifierCV(SVC(), cv=2, ensemble=False)),
    "forest": OneVsRestClassifier(RandomForestClassifier(60, min_samples_leaf=3, random_state=0)),
    "network": MLPClassifier((32,), max_iter=30, random_state=0),
}
N_LABELS, SHARPENED_SPREAD = 14, 6
#: The allowance for model error and the marks for borderline edges were tuned on lower seeds.
SEEDS = range(300, 303)


@cache
def true_logits(name: str, model: str) -> tuple[Any, np.ndarray]:
    """Half of a set's rows, and its commonest labels' logits from a model of the other half."""
    X, Y = arrays(ilf.datasets.fetch(name))
    Y = Y[:, np.argsort(-Y.sum(axis=0, dtype=int))[:N_LABELS]]
    inputs = X if sparse.issparse(X) else scale(X)
    seen, used = np.split(np.random.default_rng(0).permutation(len(Y)), [len(Y) // 2])
    p = MODELS[model].fit(inputs[seen], Y[seen]).predict_proba(inputs[used])
    return X[used], logit(p.clip(1e-3, 1 - 1e-3))


def real_case(name: str, model: str, is_sharpened: bool) -> Case:
    X, logits = true_logits(name, model)
    if is_sharpened:
        logits = logits.mean(axis=0).clip(-2, 2) + SHARPENED_SPREAD * scale(logits)
    return Case(X, logits)


def decompose_drawn(name: str, model: str, is_sharpened: bool, seed: int) -> ilf.Decomposition:
    """Every label is drawn independently given X, so every edge is false."""
    X, logits = real_case(name, model, is_sharpened)
    return ilf.decompose(X, np.random.default_rng(seed).random(logits.shape) < expit(logits))


def features(folder: Path) -> None:
    def run(*case: Any) -> list[int]:
        found = decompose_drawn(*case)
        marks = found.edges["borderline"]
        return [1, int(len(marks) > 0), len(marks), int(marks.sum()), int(not marks.all())]

    print_header(
        [
            "labels",
            "true model",
            "runs",
            "with a false edge",
            "false edges",
            "marked",
            "runs with one unmarked",
        ]
    )
    for is_sharpened, kind in enumerate(("as they are", "sharpened")):
        for model in MODELS:
            cases = [(name, model, is_sharpened, seed) for name in SETS for seed in SEEDS]
            counts = [cached("real/" + "-".join(map(str, case)), run, *case) for case in cases]
            print_row([kind, model, *np.sum(counts, axis=0).tolist()])


def nhanes(folder: Path) -> None:
    """Each label is shuffled among its observed cells, so every edge is false."""
    X, Y, *_ = read_real(folder, "nhanes")

    def has_edge(seed: int) -> bool:
        rng = np.random.default_rng(seed)
        known = (column.dropna() for _, column in Y.items())
        shuffled = pd.concat([c.set_axis(rng.permutation(c.index)) for c in known], axis=1)
        return len(ilf.decompose(X, shuffled.reindex(Y.index)).edges) > 0

    n_false = sum(cached(f"real/nhanes-{seed}", has_edge, seed) for seed in range(20))
    print(f"\nnhanes, shuffled: {n_false} of 20 runs have an edge")


def doubts(folder: Path) -> None:
    print("\nswiss_birds:", ilf.decompose(*read_real(folder, "swiss_birds")[:2]).between_factors)
    X, Y, *_ = read_real(folder, "fungi")
    found = [ilf.decompose(X, Y, random_state=seed) for seed in range(10, 20)]
    n_agreeing = max(Counter(d.factors for d in found).values())
    marks = pd.concat(d.edges for d in found).groupby(["source", "target"])["borderline"]
    n_unmarked = sum(len(own) < len(found) and not own.all() for _, own in marks)
    print(f"fungi: {n_agreeing} of 10 seeds agree; {n_unmarked} edges differ and are not marked")


def patients(folder: Path) -> None:
    X, Y, groups, _ = read_real(folder, "nih_xrays")
    ilf.decompose(X[:3000], Y[:3000], groups=groups[:3000])  # compiles the kernels
    plain, _ = cpu_seconds(lambda: ilf.decompose(X, Y))
    grouped, _ = cpu_seconds(lambda: ilf.decompose(X, Y, groups=groups))
    print(f"\nnih_xrays by patient: {grouped / plain:.2f} times the CPU without groups")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    arguments = parse_arguments(__doc__)
    parts = {part.__name__: part for part in (features, nhanes, doubts, patients)}
    for part in arguments.parts or parts:
        parts[part](arguments.real)
