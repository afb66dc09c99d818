"""Can the graph be trusted? The default beside ILF-Compo and a graph that ignores X.

python benchmarks/graph.py [planted] [large] [toy] [real]
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from common import AUTHORS_SETTINGS, TEN_SETS, cached, print_header, print_row
from sklearn.metrics import adjusted_rand_score, rand_score

import ilf
from ilf.datasets import double, fetch, make_factors, make_toy

KINDS = ("discrete", "wide", "linear", "nonlinear", "rare", "flip")
#: The constants were tuned on lower seeds.
FIRST_SEED = 1000
METHODS: dict[str, Callable[[ilf.Dataset], ilf.Decomposition]] = {
    "default": lambda data: ilf.decompose(data.X, data.Y),
    "ILF-Compo": lambda data: ilf.decompose(data.X, data.Y, **AUTHORS_SETTINGS),
    "X ignored": lambda data: ilf.decompose(None, data.Y, test="sp-mi"),
}


def factor_numbers(factors: Any, labels: Any) -> list[int]:
    number = {label: k for k, factor in enumerate(factors) for label in factor}
    return [number[label] for label in labels]


def mean_scores(
    key: str, make: Callable[..., ilf.Dataset], n_seeds: int, score: Callable[..., float]
) -> list[float]:
    """Each method's mean agreement with the true factors."""

    def run(seed: int) -> list[float]:
        data = make(random_state=seed)
        truth = factor_numbers(data.factors, data.Y)
        found = (method(data).factors for method in METHODS.values())
        return [float(score(truth, factor_numbers(factors, data.Y))) for factors in found]

    seeds = range(FIRST_SEED, FIRST_SEED + n_seeds)
    return np.mean([cached(f"graph/{key}-{s}", run, s) for s in seeds], axis=0).tolist()


def planted(sizes: tuple[int, ...] = (1000, 5000), n_seeds: int = 20) -> None:
    print_header(["adjusted Rand index", "rows", *METHODS])
    for kind in KINDS:
        for n_rows in sizes:
            make = partial(make_factors, kind, n_rows)
            scores = mean_scores(f"{kind}-{n_rows}", make, n_seeds, adjusted_rand_score)
            print_row([kind, n_rows, *scores], 2)


def toy() -> None:
    print_header(["toy, Rand index in %", *METHODS])
    for sizes in ((1, 1, 1, 1, 1), (2, 2, 1), (3, 2), (4, 1), (5,)):
        name = ",".join(map(str, sizes))
        scores = mean_scores(f"toy-{name}", partial(make_toy, 1000, sizes), 100, rand_score)
        print_row([name, *(100 * score for score in scores)])


def real() -> None:
    def describe(name: str) -> list[Any]:
        data = fetch(name)
        doubled = double(data, random_state=0)
        factors = ilf.decompose(data.X, data.Y).factors
        crossing = [
            sum(a.endswith("_copy") != b.endswith("_copy") for a, b in method(doubled).graph.edges)
            for method in METHODS.values()
        ]
        return [data.Y.shape[1], len(factors), len(factors[0]), *crossing]

    print_header(["set", "labels", "factors", "largest", *(f"false edges, {m}" for m in METHODS)])
    for name in TEN_SETS:
        print_row([name, *cached(f"graph/{name}", describe, name)])


if __name__ == "__main__":
    parts = {"planted": planted, "large": partial(planted, (50_000,), 3), "toy": toy}
    parts |= {"real": real}
    for part in sys.argv[1:] or parts:
        parts[part]()
