"""Subset accuracy on the ten sets: ilf's default beside six baselines and BOOMER.

python benchmarks/accuracy.py [--boomer PYTHON] [--sets NAME ...]
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from common import (
    TEN_SETS,
    arrays,
    cached,
    folds,
    print_header,
    print_row,
    repeats_for,
    subset_accuracy,
)
from peers import BASELINES, baseline, boomer

import ilf


def default_ilf(X: Any, Y: np.ndarray, X_test: Any) -> np.ndarray:
    return ilf.ILFClassifier(random_state=0).fit(X, Y).predict(X_test)


def cross_validate(
    key: str, method: Callable[..., Any], X: Any, Y: np.ndarray, repeats: int
) -> float | None:
    """Mean subset accuracy over the seeded folds, or None if the method gives up on one."""

    def score(train: np.ndarray, test: np.ndarray) -> float | None:
        predicted = method(X[train], Y[train], X[test])
        return None if predicted is None else subset_accuracy(Y[test], predicted)

    scores = []
    for number, fold in enumerate(folds(len(Y), repeats)):
        scores.append(cached(f"{key}-{number}", score, *fold))
        if scores[-1] is None:
            return None
    return float(np.mean(scores))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=TEN_SETS)
    parser.add_argument("--boomer", help="a Python that has mlrl-boomer installed")
    parser.add_argument("--boomer-seconds", type=float, default=120, help="its limit for a fold")
    options = parser.parse_args()
    methods = {f"{s} {b}": partial(baseline, s, b) for s, b in BASELINES}
    print_header(["set", *methods, "best of six", "ilf", "BOOMER"])
    rows = []
    for name in options.sets:
        data = *arrays(ilf.datasets.fetch(name)), repeats_for(name)
        row = [cross_validate(f"{key}/{name}", method, *data) for key, method in methods.items()]
        rows.append([*row, max(row), cross_validate(f"ilf/{name}", default_ilf, *data)])
        rules = partial(boomer, options.boomer, options.boomer_seconds)
        print_row(
            [name, *rows[-1], options.boomer and cross_validate(f"boomer/{name}", rules, *data)]
        )
    print_row(["mean", *np.mean(rows, axis=0), None])


if __name__ == "__main__":
    main()
