"""goemotions: `JointCalibrator` over two models that ilf did not train, and ilf on the raw text.

python benchmarks/own_model.py [layer] [text] --real FOLDER
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import cached, print_header, print_row, subset_accuracy
from peers import logistic
from prediction_sets import Split, splits
from real_sets import parse_arguments
from sklearn.metrics import f1_score
from sklearn.naive_bayes import MultinomialNB

import ilf

#: These last training rows are kept from the models, to tune them and to fit the joint layer.
N_HELD_OUT = 8000
THRESHOLDS = np.r_[0.001, 0.003, 0.01, 0.02, np.arange(1, 20) / 20]


def per_label(make: Callable[[], Any], X: Any, Y: np.ndarray, *later: Any) -> list[np.ndarray]:
    fits = [make().fit(X, y) for y in Y.T]
    return [np.column_stack([fit.predict_proba(rows)[:, 1] for fit in fits]) for rows in later]


def at_least_one(P: np.ndarray) -> np.ndarray:
    return (P > 0.5) | (P.max(axis=1, keepdims=True) == P)


def tuned(
    make: Callable[[float], Any], grid: list[float], split: Split
) -> tuple[float, np.ndarray, np.ndarray]:
    """The setting that does best with at least one tag, and its held-out and test probabilities."""
    (X, X_test), Y = split.matrices(), split.Y.to_numpy()
    train, held = slice(-N_HELD_OUT), slice(-N_HELD_OUT, None)
    trials = {s: per_label(partial(make, s), X[train], Y[train], X[held], X_test) for s in grid}
    best = max(grid, key=lambda s: subset_accuracy(Y[held], at_least_one(trials[s][0])))
    return best, *trials[best]


MODELS = {
    "TF-IDF logistic regression": (logistic, [1.0, 3.0, 10.0]),
    "naive Bayes": (lambda smoothing: MultinomialNB(alpha=smoothing), [0.03, 0.1, 0.3]),
}


def _layer(name: str, split: Split) -> dict[str, Any]:
    setting, P, P_test = tuned(*MODELS[name], split)
    Y, truth = split.Y.to_numpy()[-N_HELD_OUT:], split.Y_test.to_numpy()
    joint, small = (ilf.JointCalibrator().fit(P[:n], Y[:n]) for n in (N_HELD_OUT, 1000))
    sets = P_test > 0.5, at_least_one(P_test), small.predict(P_test), joint.predict(P_test)
    macro = partial(f1_score, truth, average="macro", zero_division=0)
    best_threshold = max(macro(P_test > threshold) for threshold in THRESHOLDS)
    decoded = macro(joint.set_params(loss="macro_f1").predict(P_test))
    with tempfile.TemporaryDirectory() as folder:
        ilf.save_model(joint, path := Path(folder) / "joint.ilf")
        size = path.stat().st_size / 1000
    accuracies = [subset_accuracy(truth, own) for own in sets]
    return {"setting": setting, "row": [*accuracies, 100 * best_threshold, 100 * decoded, size]}


def layer(real: Path) -> None:
    """The best single threshold is chosen on the test rows, which favours it."""
    accuracy = ["threshold 0.5", "at least one tag", "layer, 1,000 rows", "layer, 8,000 rows"]
    print_header(["model", *accuracy, "macro F1, best threshold", "macro_f1", "file, kB"])
    split = next(splits("goemotions", real))
    for name in MODELS:
        print_row([name, *cached(f"layer/{name}", _layer, name, split)["row"]])


def _text(real: Path) -> list[float]:
    split, name = next(splits("goemotions", real)), "TF-IDF logistic regression"
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "ilf"]
        model, output = Path(folder) / "model.ilf", Path(folder) / "predicted.csv"
        train, test = (real / f"goemotions_{part}.csv.gz" for part in ("train", "test"))
        fitting = subprocess.Popen(
            [*command, "fit", train, "--tags", "tags", "-o", model], stdout=2
        )
        usage = os.wait4(fitting.pid, 0)[2]
        subprocess.run([*command, "predict", model, test, "-o", output], check=True)
        said = pd.read_csv(output)[list(split.Y)].to_numpy()
    (X, X_test), truth = split.matrices(), split.Y_test.to_numpy()
    make = partial(logistic, cached(f"layer/{name}", _layer, name, split)["setting"])
    peer = at_least_one(per_label(make, X, split.Y.to_numpy(), X_test)[0])
    cost = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9
    return [subset_accuracy(truth, peer), subset_accuracy(truth, said), *cost]


def text(real: Path) -> None:
    """The commands on the files as they are, beside the tuned peer refitted on all rows."""
    print_header(["tuned TF-IDF logistic, at least one tag", "ilf fit", "CPU seconds", "peak GB"])
    print_row(cached("text", _text, real), digits=2)


if __name__ == "__main__":
    options, parts = parse_arguments(__doc__), {"layer": layer, "text": text}
    for part in options.parts or parts:
        parts[part](options.real)
