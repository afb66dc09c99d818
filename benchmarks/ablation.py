"""What do the label models' hand-written parts add to the graph, and what do they cost?

python benchmarks/ablation.py

Every label is drawn independently given X, so each edge is false: an effect that the models missed.
"""

import warnings
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import numpy as np
from common import cached, cpu_seconds, print_header, print_row
from error_cases import GENERATORS, draw
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.neural_network import MLPClassifier

import ilf
from ilf.independence import ResidualTest
from ilf.marginals.built_in import stack_with_stepwise

SEEDS = range(100, 110)
EFFECTS = ("linear", "smooth", "boxes")
#: Each function that can be switched off, and what stands in for it. The kernel is still fitted.
NO_KERNEL = (
    "ilf.marginals.built_in._stack",
    lambda b, training: stack_with_stepwise(b.models, training),
)
NO_NETWORK = "ilf.marginals.nonlinear._network_logits", lambda *_: {}
NO_TREES = "ilf.marginals.nonlinear.boost", lambda *_: None
#: For each variant: the functions that are switched off, and an estimator in place of ilf's.
VARIANTS: dict[str, tuple[tuple[Any, ...], Any]] = {
    "default": ((), None),
    "without kernel ridge": ((NO_KERNEL,), None),
    "without the network": ((NO_NETWORK,), None),
    "without the trees": ((NO_TREES,), None),
    "MLPClassifier": ((), MLPClassifier((48, 32), early_stopping=True, learning_rate_init=0.005)),
    "HistGradientBoostingClassifier": ((), HistGradientBoostingClassifier(early_stopping=True)),
}


def run(variant: str, effect: str, seed: int) -> list[float]:
    rng = np.random.default_rng(seed)
    X, logits = GENERATORS[effect](rng)
    Y = draw(logits, rng)
    switched_off, estimator = VARIANTS[variant]
    with ExitStack() as stack:
        for name, stand_in in switched_off:
            stack.enter_context(patch(name, stand_in))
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
