"""Subset accuracy in %: ilf beside its learner alone and its peers, doubled, and the paper's table.

python benchmarks/accuracy.py [ten] [real] [baselines] [doubled] [paper] [gaps]
    [--sets NAME ...] [--real FOLDER] [--boomer PYTHON]
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import (
    AUTHORS_SETTINGS,
    TEN_SETS,
    arrays,
    cached,
    folds,
    print_header,
    print_row,
    repeats_for,
    subset_accuracy,
)
from peers import BASELINES, baseline, boomer, svm_powerset, whole_rows
from prediction_sets import BINARY_REAL_SETS, Split, ilf_scores, splits
from sklearn.ensemble import RandomForestClassifier

import ilf

#: Gasse, Aussem and Elghazel, ICML 2015, Table 2, in the order of TEN_SETS.
PAPER_POWERSET = (35.7, 47.4, 73.8, 26.4, 45.3, 96.2, 68.9, 15.5, 22.0, 3.0)
PAPER_ILF_COMPO = (35.5, 47.7, 73.3, 26.1, 42.4, 96.6, 65.5, 16.0, 13.8, 2.9)
BOOMER_SECONDS = 60


def default_ilf(X: Any, Y: np.ndarray, X_test: Any) -> np.ndarray:
    return ilf.ILFClassifier(random_state=0).fit(X, Y).predict(X_test)


def ilf_compo(
    X: Any, Y: np.ndarray, X_test: Any, rule: str = "and", max_features: Any = "sqrt"
) -> np.ndarray:
    levels = {"alpha": 1e-3, "boundary_alpha": 1e-3}
    decomposer = ilf.ILFDecomposer(rule=rule, **AUTHORS_SETTINGS | levels)
    forest = RandomForestClassifier(100, max_features=max_features, random_state=0)
    model = ilf.ILFClassifier(forest, decomposer=decomposer, blocks="components")
    return model.fit(X, Y).predict(X_test)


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


def on_set(key: str, method: Callable[..., Any], name: str) -> Any:
    return cross_validate(
        f"{key}/{name}", method, *arrays(ilf.datasets.fetch(name)), repeats_for(name)
    )


def peer_on_splits(key: str, peer: Callable[..., Any], name: str, real: Path | None) -> Any:
    """A row is right if its observed labels are."""

    def score(split: Split) -> float | None:
        (X, X_test), (Y, truth) = split.matrices(), split.codes()
        if (said := peer(X, Y, X_test)) is None:
            return None
        is_right = ((said == truth) | (truth < 0)).all(axis=1)
        return 100 * float(is_right[(truth >= 0).any(axis=1)].mean())

    scores = [cached(f"{key}/{name}-{k}", score, own) for k, own in enumerate(splits(name, real))]
    return None if None in scores else float(np.mean(scores))


def ten(name: str, real: Path | None = None) -> dict[str, Any]:
    own = ilf_scores(name, real)
    return {
        "tuned SVM powerset": peer_on_splits("svm", svm_powerset, name, real),
        "JointClassifier": own["accuracy alone"],
        "ILFClassifier": own["accuracy"],
        "blocks": own["blocks"],
    }


def real_set(name: str, real: Path) -> dict[str, Any]:
    peer = partial(whole_rows, "chain", "logistic")
    return {"chain logistic": peer_on_splits("real chain", peer, name, real)} | ten(name, real)


def baselines(name: str, boomer_python: str | None) -> dict[str, Any]:
    row = {f"{s} {b}": on_set(f"{s} {b}", partial(baseline, s, b), name) for s, b in BASELINES}
    row |= {"best of six": max(row.values())}
    if boomer_python:
        rules = partial(boomer, boomer_python, BOOMER_SECONDS)
        row["BOOMER"] = cross_validate(
            f"boomer/{name}", rules, *arrays(ilf.datasets.fetch(name)), 1
        )
    return row


def doubled(name: str) -> dict[str, Any]:
    data = ilf.datasets.double(ilf.datasets.fetch(name), random_state=0)
    return {
        "ilf, doubled": cross_validate(f"doubled/{name}", default_ilf, *arrays(data), 1),
        "square of undoubled": ilf_scores(name)["accuracy"] ** 2 / 100,
    }


def paper(name: str) -> dict[str, Any]:
    return {
        "powerset": on_set("powerset forest", partial(baseline, "powerset", "forest"), name),
        "powerset, paper": PAPER_POWERSET[TEN_SETS.index(name)],
        "ILF-Compo": on_set("ilf-compo", ilf_compo, name),
        "ILF-Compo, paper": PAPER_ILF_COMPO[TEN_SETS.index(name)],
    }


def gaps(name: str) -> dict[str, Any]:
    """What closes the gaps to the paper's ILF-Compo, on the first two folds."""
    variants: dict[str, dict[str, Any]] = {
        "ilf-compo": {},
        "rule or": {"rule": "or"},
        "rule or, a fifth of the features": {"rule": "or", "max_features": 0.2},
    }
    data = arrays(ilf.datasets.fetch(name))
    return {
        key: cross_validate(f"{key}/{name}", partial(ilf_compo, **settings), *data, 1)
        for key, settings in variants.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["ten", "baselines", "doubled", "paper"])
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--real", type=Path, help="the folder of the real sets")
    parser.add_argument("--boomer", help="a Python 3.12 that has mlrl-boomer installed")
    options = parser.parse_args()
    tables: dict[str, Callable[[str], dict[str, Any]]] = {
        "ten": ten,
        "real": partial(real_set, real=options.real),
        "baselines": partial(baselines, boomer_python=options.boomer),
        "doubled": doubled,
        "paper": paper,
        "gaps": gaps,
    }
    for part in options.parts:
        rows = []
        for name in options.sets or (BINARY_REAL_SETS if part == "real" else TEN_SETS):
            row = tables[part](name)
            if not rows:
                print_header(["set", *row])
            rows.append(list(row.values()))
            print_row([name, *rows[-1]])
        print_row(
            ["mean", *(None if None in c else float(np.mean(c)) for c in zip(*rows, strict=True))]
        )


if __name__ == "__main__":
    main()
