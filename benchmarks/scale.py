"""The growth of cost with size on synthetic problems, and what a second job buys.

python benchmarks/scale.py [growth] [jobs]
"""

import sys
import time
from functools import partial
from typing import Any

import numpy as np
from common import arrays, cached, cpu_seconds, in_own_process, peak_gb, print_header, print_row
from graph import factor_numbers
from sklearn.metrics import adjusted_rand_score

import ilf
from ilf.datasets import make_factors

COLUMNS = ["decompose s", "fit s", "predict s", "peak GB", "adjusted Rand"]


def measure(kind: str, n_rows: int, n_features: int, n_labels: int) -> list[float]:
    """CPU seconds and peak memory, the data's included. The fit's time includes decomposing."""
    small = make_factors(kind, 600, random_state=0)
    ilf.ILFClassifier().fit(small.X, small.Y).predict(small.X)
    sizes = (5,) * (n_labels // 5)
    data = make_factors(kind, n_rows, sizes, n_features=n_features, random_state=0)
    decomposing, found = cpu_seconds(partial(ilf.decompose, data.X, data.Y))
    model = ilf.ILFClassifier()
    fitting, _ = cpu_seconds(partial(model.fit, data.X, data.Y))
    predicting, _ = cpu_seconds(partial(model.predict, data.X))
    numbers = (factor_numbers(factors, data.Y) for factors in (data.factors, found.factors))
    return [decomposing, fitting, predicting, peak_gb(), adjusted_rand_score(*numbers)]


def row(*shape: Any) -> list[float]:
    cells = cached("scale/" + "-".join(map(str, shape)), in_own_process, measure, *shape)
    print_row([f"{shape[0]}: " + " x ".join(f"{size:,}" for size in shape[1:]), *cells], 2)
    return cells


def growth() -> None:
    print_header(["rows x features x labels", *COLUMNS])
    base = row("linear", 10_000, 50, 10)
    for shape in ((100_000, 50, 10), (10_000, 500, 10), (10_000, 50, 100)):
        print_row(["ratio", *np.divide(row("linear", *shape), base)[:4], None])


def jobs() -> None:
    """Wall-clock seconds, so the machine must be otherwise idle."""
    ilf.ILFClassifier().fit(*arrays(ilf.datasets.fetch("enron")))
    X, Y = arrays(ilf.datasets.fetch("bibtex"))
    print_header(["bibtex, seconds", "one job", "two jobs", "speed-up"])
    for title, make, n_runs in (("decompose", ilf.ILFDecomposer, 3), ("fit", ilf.ILFClassifier, 1)):
        seconds = []
        for n_jobs in (1, 2) * n_runs:
            start = time.perf_counter()
            make(n_jobs=n_jobs).fit(X, Y)
            seconds.append(time.perf_counter() - start)
        one, two = np.median(np.reshape(seconds, (-1, 2)), axis=0)
        print_row([title, one, two, one / two], 2)


if __name__ == "__main__":
    parts = {"growth": growth, "jobs": jobs}
    for part in sys.argv[1:] or parts:
        parts[part]()
