"""The default's error rate and power, where the labels' true probabilities are known.

python benchmarks/error_rate.py [false] [power] [real_power] [parity]
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
from common import cached, print_header, print_row
from error_cases import GENERATORS, Case, Rng, draw
from real_graph import MODELS, SETS, real_case
from scipy.special import expit

import ilf

#: The constants were tuned on lower seeds.
FIRST_SEED = 6000
N_RUNS = 100
#: These get fewer runs, to save time.
FEWER_RUNS = (
    "linear",
    "product of three",
    "exclusive or",
    "random tree",
    "random network",
    "own effects",
    "many weak effects",
    "many shared effects",
    "blanks, 15 features",
    "shared drift",
)
N_FEWER_RUNS = 30
#: Two pairs of labels get these correlations in a Gaussian copula, with signs that alternate.
WEAK = 0.2
MODERATE = 0.35
POWER_CASES = ("own effects", "many weak effects", "linear", "smooth", "boxes", "mixed table")
N_POWER_RUNS = 20


def has_false_edge(name: str, seed: int) -> bool:
    rng = np.random.default_rng(seed)
    X, logits = GENERATORS[name](rng)
    return len(ilf.decompose(X, draw(logits, rng)).edges) > 0


def false() -> None:
    print_header(["generator", "runs", "with a false edge"])
    for name in sorted(GENERATORS, key=FEWER_RUNS.__contains__):
        seeds = range(FIRST_SEED, FIRST_SEED + (N_FEWER_RUNS if name in FEWER_RUNS else N_RUNS))
        found = [cached(f"error/false-{name}-{seed}", has_false_edge, name, seed) for seed in seeds]
        print_row([name, len(found), sum(found)])


def finds_planted(make: Callable[[Rng], Case], seed: int) -> list[bool]:
    """Whether the weak and the moderate pair are edges: by default, and given the truth."""
    rng = np.random.default_rng(seed)
    X, logits = make(rng)
    sign = 1 if seed % 2 else -1
    Y = draw(logits, rng, {(0, 1): sign * WEAK, (2, 3): sign * MODERATE})
    results = ilf.decompose(X, Y), ilf.decompose(None, Y, probabilities=expit(logits))
    return [d.graph.has_edge(*pair) for d in results for pair in ((0, 1), (2, 3))]


def power_header(title: str) -> None:
    print_header([title, "runs", "weak, %", "moderate", "oracle: weak", "moderate"])


def power_row(name: str, found: list[list[bool]]) -> None:
    print_row([name, len(found), *(100 * np.mean(found, axis=0)).tolist()], 0)


def power() -> None:
    power_header("generator")
    seeds = range(FIRST_SEED, FIRST_SEED + N_POWER_RUNS)
    every = []
    for name in POWER_CASES:
        found = [
            cached(f"error/power-{name}-{s}", finds_planted, GENERATORS[name], s) for s in seeds
        ]
        power_row(name, found)
        every += found
    power_row("all", every)


def real_power() -> None:
    def make(name: str, model: str, is_sharpened: bool, rng: Rng) -> Case:
        return real_case(name, model, is_sharpened)

    power_header("real features")
    for is_sharpened, kind, n_seeds in (False, "as they are", 4), (True, "sharpened", 2):
        found = []
        for k, (name, model, _) in enumerate(product(SETS, MODELS, range(n_seeds))):
            case = partial(make, name, model, is_sharpened)
            found.append(cached(f"error/power-{kind}-{k}", finds_planted, case, FIRST_SEED + k))
        power_row(kind, found)


def finds_parity(seed: int) -> bool:
    """Among 30 labels in 2,000 rows, the third is the parity of the first two, flipped in 20%."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2000, 10))
    Y = draw(X @ rng.normal(size=(10, 30)) / 3, rng)
    Y[:, :2] = rng.integers(2, size=(2000, 2))
    Y[:, 2] = Y[:, 0] ^ Y[:, 1] ^ (rng.random(2000) < 0.2)
    return any({0, 1, 2} <= set(factor) for factor in ilf.decompose(X, Y).factors)


def parity() -> None:
    seeds = range(FIRST_SEED, FIRST_SEED + 20)
    n_found = sum(cached(f"error/parity-{seed}", finds_parity, seed) for seed in seeds)
    print(f"\nA noisy parity of three is one factor in {n_found} of {len(seeds)} runs")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (false, power, real_power, parity)}
    for part in sys.argv[1:] or parts:
        parts[part]()
