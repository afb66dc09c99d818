"""Each decoder of one fitted model under each loss, and what F1 decoding costs.

python benchmarks/decoders.py [--sets NAME ...]

A cell is 100 x the mean loss on the test half. In brackets is the standard error of its paired
difference from the column's own decoder. Ranking losses use the normalised penalty.
"""

import argparse
import tracemalloc
from typing import Any

import numpy as np
from common import (
    TEN_SETS,
    arrays,
    cached,
    cpu_seconds,
    folds,
    in_own_process,
    peak_gb,
    print_header,
    print_row,
)

import ilf
from ilf.decision import LOSSES
from ilf.decision.losses import RANKING_LOSSES
from ilf.decision.metrics import ranking_losses

THRESHOLDED = "marginals > 0.5"


def options(loss: str) -> dict[str, Any]:
    return {"penalty": "normalised"} if loss in RANKING_LOSSES else {}


def losses_by_row(Y: np.ndarray, prediction: np.ndarray, loss: str) -> np.ndarray:
    if loss in RANKING_LOSSES:
        return ranking_losses(Y, prediction.astype(float), loss, **options(loss))
    shared, wrong = (Y & prediction).sum(axis=1), (prediction != Y).sum(axis=1)
    if loss == "hamming":
        return wrong / Y.shape[1]
    hits = {"subset_zero_one": 0, "f1": 2 * shared, "jaccard": shared}[loss]
    return wrong / np.maximum(hits + wrong, 1)


def measure(name: str) -> dict[str, Any]:
    X, Y = arrays(ilf.datasets.fetch(name))
    train, test = folds(len(Y), 1)[0]
    model = ilf.ILFClassifier(random_state=0)
    fit_cpu, _ = cpu_seconds(lambda: model.fit(X[train], Y[train]))
    predict_cpu, p = cpu_seconds(lambda: model.predict_distribution(X[test]))
    f1_cpu, _ = cpu_seconds(lambda: p.decode("f1"))
    tracemalloc.start()
    model.predict_distribution(X[test]).decode("f1")
    f1_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    process_gb = peak_gb()

    predictions = {loss: p.decode(loss, **options(loss)) for loss in LOSSES}
    predictions[THRESHOLDED] = model.predict_proba(X[test]) > 0.5
    cells: dict[str, dict[str, list[float]]] = {decoder: {} for decoder in predictions}
    for loss in LOSSES:
        # Scores are no label sets, but a label set is a ranking with ties.
        usable = [d for d in predictions if loss in RANKING_LOSSES or d not in RANKING_LOSSES]
        rows = {d: losses_by_row(Y[test], predictions[d], loss) for d in usable}
        for decoder, own in rows.items():
            error = np.std(own - rows[loss], ddof=1) / np.sqrt(len(own))
            cells[decoder][loss] = [100 * own.mean(), 100 * error]
    cost = [fit_cpu, predict_cpu, f1_cpu, f1_cpu / fit_cpu, f1_bytes / 1e9, process_gb]
    return {"cells": cells, "cost": cost}


def print_losses(title: str, results: list[dict[str, Any]]) -> None:
    """Means over the sets. Their test rows are independent, so the variances add."""
    print_header([title, *LOSSES])
    for decoder, own in results[0]["cells"].items():
        shown = {}
        for loss in own:
            means, errors = np.array([result["cells"][decoder][loss] for result in results]).T
            text, error = f"{means.mean():.2f}", np.linalg.norm(errors) / len(results)
            shown[loss] = f"**{text}**" if decoder == loss else f"{text} ({error:.2f})"
        print_row([decoder, *map(shown.get, LOSSES)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=TEN_SETS)
    results = {}
    for name in parser.parse_args().sets:
        results[name] = cached(f"decoders/{name}", in_own_process, measure, name)
        print_losses(f"decoder on {name}", [results[name]])
    print_losses(f"decoder, mean of {len(results)} sets", list(results.values()))
    costs = ["fit, s", "distribution, s", "F1 decoding, s", "decoding / fit"]
    print_header(["set", *costs, "distribution and F1, peak GB", "whole process, peak GB"])
    for name, result in results.items():
        print_row([name, *result["cost"]], digits=2)


if __name__ == "__main__":
    main()
