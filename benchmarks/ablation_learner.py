"""What each part of `JointClassifier` adds, and what it costs.

python benchmarks/ablation_learner.py

Each row leaves one part out, or puts a library's in its place. The figures are means over two
folds of each public set, and over two seeds of a synthetic table with skewed features.
The parts that are there only for speed are also timed on bibtex, where a fit is long.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, Self
from unittest.mock import patch

import numpy as np
from common import cached, cpu_seconds, print_header, print_row
from prediction_sets import Split, splits
from scipy.special import expit
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics.pairwise import manhattan_distances

import ilf
from ilf._numerics import products
from ilf.learn.joint import blend, classifier, kernel, pool, set_softmax, tail
from ilf.learn.joint.experts import Committee, Rows, Scores
from ilf.learn.joint.forest import ForestRecipe
from ilf.learn.joint.kernel import KernelRecipe
from ilf.learn.joint.linear import LinearRecipe
from ilf.learn.joint.links import LinkFitter, Links

SETS = ("emotions", "image", "scene", "yeast", "slashdot", "medical", "enron")


@dataclass
class LibraryForest:
    """scikit-learn's extremely randomised trees over the sets, as a recipe and as its expert."""

    seed: int
    trees: Any = None

    def tune(self, train: Rows, check: Rows) -> tuple[Self, None]:
        return self, None

    def fit(self, train: Rows) -> "LibraryForest":
        trees = ExtraTreesClassifier(24, random_state=self.seed)
        return LibraryForest(self.seed, trees.fit(train.features, train.codes))

    def finish(self, rows: Rows, trials: list[Any]) -> Committee:
        return Committee(trials)

    def scores(self, X: Any, members: Any) -> Scores:
        shares = np.zeros((members.shape[0], X.shape[0]), dtype=np.float32)
        shares[self.trees.classes_] = self.trees.predict_proba(X).T
        return Scores([], [np.log(shares + 0.01)])


def without(is_left_out: Callable[[Any], bool]) -> AbstractContextManager[Any]:
    every = classifier.recipes
    return patch.object(
        classifier, "recipes", lambda *given: [r for r in every(*given) if not is_left_out(r)]
    )


def library_differences(rows: np.ndarray, columns: np.ndarray, sums: np.ndarray) -> None:
    sums[:] = manhattan_distances(rows, columns.T)


def library_product(X: Any, dense: np.ndarray, transposed: bool) -> np.ndarray:
    return np.ascontiguousarray((X.T if transposed else X) @ dense, dtype=np.float32)


def library_odds(scores: np.ndarray, biases: np.ndarray, truth: np.ndarray) -> None:
    scores += biases[:, None]
    scores -= truth
    np.exp(scores.clip(-60, 60, out=scores), out=scores)


CHANGES: dict[str, Callable[[], AbstractContextManager[Any]]] = {
    "none": nullcontext,
    "no forest": lambda: without(lambda recipe: isinstance(recipe, ForestRecipe)),
    "ExtraTreesClassifier": lambda: patch.object(classifier, "ForestRecipe", LibraryForest),
    "no Euclidean kernel": lambda: without(lambda recipe: recipe == KernelRecipe()),
    "no second kernel": lambda: without(lambda recipe: recipe == KernelRecipe(by_axis=True)),
    "manhattan_distances": lambda: patch.object(kernel, "_sum_differences", library_differences),
    "no linear models": lambda: without(lambda recipe: isinstance(recipe, LinearRecipe)),
    "SciPy's sparse products": lambda: patch.object(products, "_sparse_product", library_product),
    "numpy's exp": lambda: patch.object(set_softmax, "_to_odds", library_odds),
    "equal weights in the pool": lambda: patch.object(pool, "_PRECISION", 1e9),
    "one blend for all labels": lambda: patch.object(blend, "_OWN_PRECISION", 1e9),
    "an even share for the chain": lambda: patch.object(tail, "_fit_gate", lambda *_: np.zeros(3)),
    "no links": lambda: patch.object(LinkFitter, "fit", lambda f, _: Links.none(f.n_values)),
}


def skewed_tables() -> Iterator[Split]:
    """Synthetic: a label follows the ratio of two log-normal features where a third is large."""
    for seed in 100, 101:
        rng = np.random.default_rng(seed)
        X = rng.lognormal(0, 2, size=(3000, 12))
        Y = rng.random((3000, 4)) < expit(2 * np.log(X[:, :4] / X[:, 1:5]) * (X[:, 2:6] > 1))
        yield Split(X[:1500], Y[:1500], X[1500:], Y[1500:])


def measure(change: str, name: str) -> list[float]:
    results = []
    for X, Y, X_test, truth, _ in skewed_tables() if name == "skewed" else islice(splits(name), 2):
        model = ilf.JointClassifier(random_state=0)
        with CHANGES[change]():
            seconds, _ = cpu_seconds(partial(model.fit, X, Y))
        loss = -model.predict_distribution(X_test).log_probability(truth).mean()
        results.append([100 * model.score(X_test, truth), loss, seconds])
    return np.mean(results, axis=0).tolist()


def print_large_fit() -> None:
    """Medians of three rounds, taken in turns."""
    changes = "none", "SciPy's sparse products", "numpy's exp"
    X, Y, *_ = next(splits("bibtex"))

    def seconds(change: str) -> float:
        with CHANGES[change]():
            return cpu_seconds(partial(ilf.JointClassifier(random_state=0).fit, X, Y))[0]

    medians = np.median([[seconds(change) for change in changes] for _ in range(3)], axis=0)
    print_header(["change, on bibtex", "CPU ratio"])
    for change, median in zip(changes, medians, strict=True):
        print_row([change, median / medians[0]], digits=2)


def main() -> None:
    for name in "emotions", "medical":  # load the kernels
        X, Y, *_ = next(splits(name))
        ilf.JointClassifier().fit(X[:150], Y[:150]).predict(X[:1])
    # Set by set, so that a change in the machine's speed falls on all rows alike.
    results = np.array([
        [cached(f"ablation/{change}-{name}", measure, change, name) for change in CHANGES]
        for name in (*SETS, "skewed")
    ])  # fmt: skip
    public = results[:-1].mean(axis=0)
    print_header(["change", "subset accuracy, %", "log loss", "on the skewed table", "CPU ratio"])
    for change, own, skewed in zip(CHANGES, public, results[-1], strict=True):
        print_row([change, own[0], own[1], skewed[1], own[2] / public[0, 2]], digits=3)
    print_large_fit()


if __name__ == "__main__":
    main()
