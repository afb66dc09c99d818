"""What do the label models' hand-written parts add to the graph, and what do they cost?

python benchmarks/ablation.py

Every label is drawn independently given X, so each edge is false: an effect that the models missed.
"""

import warnings
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import numpy as np
from common import cached, cpu_seconds, print_header, print_row
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.neural_network import MLPClassifier

import ilf
from ilf.independence import ResidualTest

N_ROWS, N_LABELS, SEEDS = 1500, 6, range(100, 105)
#: Synthetic effects that all labels share, each of six Gaussian features among twenty.
EFFECTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": lambda x: x.sum(axis=0),
    "smooth": lambda x: np.sin(x[0] + x[1] + x[2]) + np.abs(x[3] - x[4] + x[5]),
    "boxes": lambda x: (
        1.0 * ((x[0] > 0.3) & (x[1] < 0.5) & (x[2] > -0.6)) - (x[3:] > -0.4).all(axis=0)
    ),
}
NO_NETWORK, NO_TREES = "ilf.marginals.built_in.probe_network", "ilf.marginals.nonlinear.boost"
#: For each variant: the functions that are switched off, and an estimator in place of ilf's.
VARIANTS: dict[str, tuple[tuple[str, ...], Any]] = {
    "default": ((), None),
    "without the network": ((NO_NETWORK,), None),
    "without the trees": ((NO_TREES,), None),
    "without both": ((NO_NETWORK, NO_TREES), None),
    "MLPClassifier": ((), MLPClassifier((48, 32), early_stopping=True, learning_rate_init=0.005)),
    "HistGradientBoostingClassifier": ((), HistGradientBoostingClassifier(early_stopping=True)),
}


def run(variant: str, effect: str, seed: int) -> list[float]:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N_ROWS, 20))
    shared = EFFECTS[effect](X.T[:6])
    logits = np.outer((shared - shared.mean()) / shared.std(), rng.uniform(1, 2.5, N_LABELS))
    Y, (switched_off, estimator) = rng.random(logits.shape) < expit(logits), VARIANTS[variant]
    with ExitStack() as stack:
        for name in switched_off:
            stack.enter_context(patch(name, lambda *arguments: None))
        seconds, found = cpu_seconds(lambda: ilf.decompose(X, Y, test=ResidualTest(estimator)))
    return [len(found.edges), seconds]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run("default", "boxes", 0)  # compiles the kernels
    print_header(["label models", *(f"false edges, {e}" for e in EFFECTS), "CPU, as a ratio"])
    default_seconds = 0.0
    for variant in VARIANTS:
        cases = [(variant, effect, seed) for effect in EFFECTS for seed in SEEDS]
        results = [cached("ablation/" + "-".join(map(str, case)), run, *case) for case in cases]
        n_edges, seconds = np.transpose(results).reshape(2, len(EFFECTS), -1).sum(axis=2)
        default_seconds = default_seconds or seconds.sum()
        print_row(
            [variant, *n_edges.astype(int).tolist(), float(seconds.sum() / default_seconds)], 2
        )
