"""Prediction with labels that are partly missing or have several values.

python benchmarks/real_labels.py [tox21] [nhanes] [gaps] --real FOLDER
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from common import arrays, cached, cpu_seconds, folds, print_header, print_row, subset_accuracy
from peers import per_label_forests, whole_rows
from prediction_sets import Split, splits
from real_sets import parse_arguments
from sklearn.metrics import roc_auc_score

import ilf


def tox21(real: Path) -> None:
    """AUC and calibration on each assay's observed test rows."""
    results = [
        cached(f"tox21/forests-{k}", _forests, split) | cached(f"tox21/ilf-{k}", _assays, split)
        for k, split in enumerate(splits("tox21", real))
    ]
    print_header(["tox21", "mean AUC", "mean prediction / observed rate: least", "greatest"])
    for method in results[0]:
        aucs, ratios = np.mean([result[method] for result in results], axis=0)
        print_row([method, aucs.mean(), ratios.min(), ratios.max()], digits=3)


def _forests(split: Split) -> dict[str, list[list[float]]]:
    (X, X_test), (Y, truth) = split.matrices(), split.codes()
    each = [own[:, 1] for own in per_label_forests(X, Y, X_test, 300)]
    return {"a forest per assay": _auc_and_ratio(truth, each)}


def _assays(split: Split) -> dict[str, list[list[float]]]:
    model = ilf.ILFClassifier(random_state=0).fit(split.X, split.Y)
    p, others = model.predict_distribution(split.X_test), []
    for j, name in enumerate(split.Y):
        others.append(p.condition(split.Y_test.drop(columns=name)).marginals()[:, j])
    found = {"ilf": p.marginals().T, "ilf, given the other assays": others}
    return {method: _auc_and_ratio(split.codes()[1], own) for method, own in found.items()}


def _auc_and_ratio(truth: np.ndarray, columns: Iterable[np.ndarray]) -> list[list[float]]:
    pairs = [(y[y >= 0], own[y >= 0]) for y, own in zip(truth.T, columns, strict=True)]
    return [
        [roc_auc_score(y, own) for y, own in pairs],
        [own.mean() / y.mean() for y, own in pairs],
    ]


def nhanes(real: Path) -> None:
    """Subset accuracy over all ten labels, on the complete test rows."""
    results = [cached(f"nhanes/{k}", _survey, own) for k, own in enumerate(splits("nhanes", real))]
    print_header(["nhanes", "subset accuracy, %"])
    for method in results[0]:
        print_row([method, np.mean([result[method] for result in results])], digits=2)


def _survey(split: Split) -> dict[str, float]:
    (X, X_test), (Y, truth) = split.matrices(), split.codes()
    is_whole, scores = (truth >= 0).all(axis=1), {}
    X_test, truth = X_test[is_whole], truth[is_whole]
    for leaf in 1, 20:
        each = per_label_forests(X, Y, X_test, 100, leaf)
        said = np.column_stack([own.argmax(axis=1) for own in each])
        scores[f"a forest per target, leaves of {leaf}"] = subset_accuracy(truth, said)
        said = whole_rows("powerset", "forest", X, Y, X_test, min_samples_leaf=leaf)
        scores[f"powerset forest, leaves of {leaf}"] = subset_accuracy(truth, said)
    model = ilf.ILFClassifier(random_state=0).fit(split.X, split.Y)
    return scores | {"ilf": 100 * model.score(split.X_test[is_whole], split.Y_test[is_whole])}


def gaps(real: Path | None) -> None:
    """What hiding 30% of the training labels costs, in accuracy and in time."""
    print_header(["set", "complete", "30% missing", "those rows dropped", "CPU, gaps / complete"])
    for name in "emotions", "scene", "yeast", "medical", "enron":
        print_row([name, *cached(f"gaps/{name}", _hidden, name)], digits=2)


def _hidden(name: str) -> list[float | None]:
    X, Y = arrays(ilf.datasets.fetch(name))
    train, test = folds(len(Y), 1)[0]
    masked = np.where(np.random.default_rng(0).random(Y.shape) < 0.3, np.nan, Y)
    model = ilf.ILFClassifier(random_state=0)
    for labels in Y, masked:  # the first fits load the kernels
        model.fit(X[train[:150]], labels[train[:150], :6])

    def run(rows: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
        seconds, _ = cpu_seconds(lambda: model.fit(X[rows], labels[rows]))
        return seconds, 100 * model.score(X[test], Y[test])

    complete, with_gaps = run(train, Y), run(train, masked)
    left = train[~np.isnan(masked[train]).any(axis=1)]
    dropped = run(left, Y)[1] if len(left) else None
    return [complete[1], with_gaps[1], dropped, with_gaps[0] / complete[0]]


if __name__ == "__main__":
    options, parts = parse_arguments(__doc__), {"tox21": tox21, "nhanes": nhanes, "gaps": gaps}
    for part in options.parts or parts:
        parts[part](options.real)
