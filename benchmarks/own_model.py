"""goemotions: `JointCalibrator` over two models that ilf did not train.

python benchmarks/own_model.py --real FOLDER
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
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


if __name__ == "__main__":
    layer(parse_arguments(__doc__).real)
