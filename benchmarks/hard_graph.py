"""The graph on data with gaps, several values, groups, weights, large categories or a user's model.

python benchmarks/hard_graph.py [gaps] [values] [groups] [weights] [category] [probabilities]
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial

import hard_data
import numpy as np
from common import cached, print_header, print_row
from graph import KINDS, factor_numbers
from sklearn.metrics import adjusted_rand_score

import ilf

PLANTED, LONE = (3, 3, 3, 3), (1,) * 12
#: The constants were tuned on lower seeds.
FIRST_SEED, N_PLANTED, N_NULL = 1000, 20, 100

Make = Callable[[hard_data.Sizes, int], hard_data.Problem]


def run(make: Make, sizes: hard_data.Sizes, seed: int) -> dict[str, float]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = ilf.decompose(**make(sizes, seed))
    truth = np.arange(len(sizes)).repeat(sizes)
    return {
        "rand": adjusted_rand_score(truth, factor_numbers(found.factors, found.labels)),
        "n_edges": len(found.edges),
        "between": found.between_factors.p_value,
    }


def runs(name: str, make: Make, sizes: hard_data.Sizes, n_runs: int) -> list[dict[str, float]]:
    seeds = range(FIRST_SEED, FIRST_SEED + n_runs)
    return [cached(f"hard/{name}-{len(sizes)}-{seed}", run, make, sizes, seed) for seed in seeds]


def mean_rand(name: str, make: Make) -> float:
    return float(np.mean([result["rand"] for result in runs(name, make, PLANTED, N_PLANTED)]))


def false_runs(name: str, make: Make) -> list[int]:
    """The runs with a false edge, and those in which the test between factors rejects."""
    results = runs(name, make, LONE, N_NULL)
    return [sum(r["n_edges"] > 0 for r in results), sum(r["between"] <= 0.05 for r in results)]


def table(title: str, cases: dict[str, tuple[Make | None, Make]]) -> None:
    """A row for each case, from its maker of planted factors and its maker of lone labels."""
    print_header(
        [title, "adjusted Rand index", "runs with a false edge", "between_factors rejects"]
    )
    for case, (planted, lone) in cases.items():
        name = f"{title}-{case}"
        print_row([case, planted and mean_rand(name, planted), *false_runs(name, lone)], 2)


def gaps() -> None:
    hows = ("at random", "by X", "in blocks")
    print_header(["adjusted Rand index", *hows])
    for kind in KINDS:
        makers = {how: partial(hard_data.with_gaps, kind, how, 5000) for how in hows}
        print_row([kind, *(mean_rand(f"gaps-{kind}-{how}", makers[how]) for how in hows)], 2)
    cases = zip(("wide", "linear", "rare"), hows, strict=True)
    table("gaps", {", ".join(c): (None, partial(hard_data.with_gaps, *c, 1000)) for c in cases})


def values() -> None:
    make, hows = hard_data.with_values, ("monotone", "U-shaped", "unordered", "rare values")
    cases = {how: (partial(make, how, 5000), partial(make, how, 600)) for how in hows}
    # Without links, the U-shaped labels are the monotone ones.
    print_header(["values", "adjusted Rand index"])
    print_row(["U-shaped", mean_rand("values-U-shaped", cases.pop("U-shaped")[0])], 2)
    table("values", cases)


def groups() -> None:
    make = hard_data.with_groups
    cases = [(how, rate) for how in ("equal", "unequal") for rate in ("common", "rare")]
    cases.append(("slopes", "common"))
    table("groups", {", ".join(c): (partial(make, *c, 500), partial(make, *c, 150)) for c in cases})


def weights() -> None:
    make = hard_data.with_weights
    cases = [(how, rate) for how in ("at random", "by labels") for rate in ("common", "rare")]
    table(
        "weights", {", ".join(c): (partial(make, *c, 5000), partial(make, *c, 1000)) for c in cases}
    )


def category() -> None:
    print_header(["5,000 levels", "adjusted Rand index", "runs of 20 with a false edge"])
    for how in ("even", "Zipf"):
        make, name = partial(hard_data.with_category, how, 20_000), f"category-{how}"
        n_false = sum(result["n_edges"] > 0 for result in runs(name, make, (1,) * 6, 20))
        print_row([how, mean_rand(name, make), n_false], 2)


def probabilities() -> None:
    makers = {
        how: partial(hard_data.with_probabilities, how, 5000) for how in ("timid", "bold", "bent")
    }
    table("probabilities", {how: (make, make) for how, make in makers.items()})


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (gaps, values, groups, weights, category, probabilities)
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
