"""What each part of `JointClassifier` adds, and what it costs.

python benchmarks/ablation_learner.py [SET ...]

Each row leaves one part out. The figures are means over two folds of each set.
"""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
from common import cached, cpu_seconds, print_header, print_row
from prediction_sets import splits

import ilf
from ilf.learn.joint import blend, classifier
from ilf.learn.joint.forest import ForestRecipe
from ilf.learn.joint.kernel import KernelRecipe
from ilf.learn.joint.linear import LinearRecipe
from ilf.learn.joint.links import LinkFitter, Links

SETS = ("emotions", "image", "scene", "yeast", "medical", "enron")


def without(is_left_out: Callable[[Any], bool]) -> AbstractContextManager[Any]:
    every = classifier.recipes
    return patch.object(
        classifier, "recipes", lambda *given: [r for r in every(*given) if not is_left_out(r)]
    )


PARTS: dict[str, Callable[[], AbstractContextManager[Any]]] = {
    "nothing": nullcontext,
    "the forest": lambda: without(lambda recipe: isinstance(recipe, ForestRecipe)),
    "the Euclidean kernel": lambda: without(lambda recipe: recipe == KernelRecipe()),
    "the kernel on absolute differences": lambda: without(
        lambda r: r == KernelRecipe(by_axis=True)
    ),
    "the linear models": lambda: without(lambda recipe: isinstance(recipe, LinearRecipe)),
    "each label's own blend": lambda: patch.object(blend, "_OWN_PRECISION", 1e9),
    "the chain's links": lambda: patch.object(
        LinkFitter, "fit", lambda f, _: Links.none(f.n_values)
    ),
}


def measure(part: str, name: str) -> list[float]:
    results = []
    for _, (X, Y, X_test, truth, _) in zip(range(2), splits(name), strict=False):
        model = ilf.JointClassifier(random_state=0)
        with PARTS[part]():
            seconds, _ = cpu_seconds(partial(model.fit, X, Y))
        loss = -model.predict_distribution(X_test).log_probability(truth).mean()
        results.append([100 * model.score(X_test, truth), loss, seconds])
    return np.mean(results, axis=0).tolist()


def main() -> None:
    names = sys.argv[1:] or SETS
    for name in "emotions", "medical":  # load the kernels
        X, Y, *_ = next(splits(name))
        ilf.JointClassifier().fit(X[:150], Y[:150]).predict(X[:1])
    print_header(["left out", "subset accuracy, %", "log loss", "CPU seconds"])
    for part in PARTS:
        results = [cached(f"ablation/{part}-{name}", measure, part, name) for name in names]
        print_row([part, *np.mean(results, axis=0)], digits=3)


if __name__ == "__main__":
    main()
