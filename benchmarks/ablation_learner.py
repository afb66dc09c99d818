"""What each part of `JointClassifier` adds, and what it costs.

python benchmarks/ablation_learner.py

Each row leaves one part out. The figures are means over two folds of each public set, over the
first 100 training rows of the same folds, and over two seeds of a synthetic table with skewed
features.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import islice
from typing import Any
from unittest.mock import patch

import numpy as np
from common import cached, cpu_seconds, print_header, print_row
from prediction_sets import Split, splits
from scipy.special import expit

import ilf
from ilf.learn.joint import backoff, calibration, classifier, kernel, linear, stacking
from ilf.learn.joint.chain_fitting import ChainCoefficients, ChainFitter
from ilf.learn.joint.kernel import KernelLearner
from ilf.learn.joint.linear import LinearLearner

SETS = ("emotions", "image", "scene", "yeast", "slashdot", "medical", "enron")
FEW_ROWS = 100


def without(is_left_out: Callable[[Any], bool]) -> AbstractContextManager[Any]:
    every = classifier.base_learners

    def others(*given: Any) -> list[Any]:
        return [learner for learner in every(*given) if not is_left_out(learner)]

    return patch.object(classifier, "base_learners", others)


def is_kernel(on_cosines: bool, learner: Any) -> bool:
    return isinstance(learner, KernelLearner) and learner._has_cosines == on_cosines


def no_ties(fitter: ChainFitter, penalty: float) -> ChainCoefficients:
    return ChainCoefficients.independent(fitter.n_values)


CHANGES: dict[str, Callable[[], AbstractContextManager[Any]]] = {
    "none": nullcontext,
    "no first kernel": lambda: without(partial(is_kernel, False)),
    "no kernel on cosines": lambda: without(partial(is_kernel, True)),
    "every row as a landmark": lambda: patch.object(kernel, "landmarks", lambda X, *_: X),
    "no linear models": lambda: without(lambda learner: isinstance(learner, LinearLearner)),
    "no adaptive ridge": lambda: patch.object(linear, "_ADAPTIVE_FLOOR", 1e3),
    "sparse rows not evened": lambda: patch.object(linear, "_evened", lambda X, length: X),
    "equal weights in the stack": lambda: patch.object(stacking, "_PRECISION", 1e9),
    "no label's own slopes": lambda: patch.object(calibration, "_OWN_SLOPE_PRECISION", 1e9),
    "no floor under a marginal": lambda: patch.object(backoff, "_MOST_SURPRISES", 1e-6),
    "a mixture weight of 1/2": lambda: patch.object(backoff, "_MIXTURE_PRECISION", 1e9),
    "no ties in the chain": lambda: patch.object(ChainFitter, "fit", no_ties),
}


def skewed_tables() -> Iterator[Split]:
    """Synthetic: a label follows the ratio of two log-normal features where a third is large."""
    for seed in 100, 101:
        rng = np.random.default_rng(seed)
        X = rng.lognormal(0, 2, size=(3000, 12))
        Y = rng.random((3000, 4)) < expit(2 * np.log(X[:, :4] / X[:, 1:5]) * (X[:, 2:6] > 1))
        yield Split(X[:1500], Y[:1500], X[1500:], Y[1500:])


def measure(change: str, name: str, n_rows: int | None) -> list[float]:
    results = []
    for split in skewed_tables() if name == "skewed" else islice(splits(name), 2):
        rows = np.random.default_rng(0).permutation(len(split.Y))[:n_rows]
        model = ilf.JointClassifier(random_state=0)
        with CHANGES[change]():
            seconds, _ = cpu_seconds(partial(model.fit, split.X[rows], np.asarray(split.Y)[rows]))
            p = model.predict_distribution(split.X_test)
        accuracy = 100 * (p.decode() == np.asarray(split.Y_test)).all(axis=1).mean()
        results.append([accuracy, -p.log_probability(split.Y_test).mean(), seconds])
    return np.mean(results, axis=0).tolist()


def means(names: tuple[str, ...], n_rows: int | None = None) -> np.ndarray:
    """(changes, measures). Set by set, so that a change in the machine's speed falls on all."""
    results = [
        [
            cached(f"ablation/{k}-{name}-{n_rows}", measure, change, name, n_rows)
            for k, change in enumerate(CHANGES)
        ]
        for name in names
    ]
    return np.mean(results, axis=0)


def main() -> None:
    for name in "emotions", "medical":  # load the kernels
        split = next(splits(name))
        ilf.JointClassifier().fit(split.X[:150], split.Y[:150]).predict(split.X[:1])
    public = means(SETS)
    few = means(SETS, FEW_ROWS)
    skewed = means(("skewed",))
    print_header(
        [
            "change",
            "subset accuracy, %",
            "log loss",
            "with few rows",
            "on the skewed table",
            "CPU ratio",
        ]
    )
    for k, change in enumerate(CHANGES):
        accuracy, log_loss, seconds = public[k]
        print_row(
            [change, accuracy, log_loss, few[k, 1], skewed[k, 1], seconds / public[0, 2]], digits=3
        )


if __name__ == "__main__":
    main()
