"""The growth of cost with size on synthetic problems, and what a second job buys.

python benchmarks/scale.py [growth] [labels] [jobs]
"""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from common import arrays, cached, cpu_seconds, in_own_process, peak_gb, print_header, print_row
from graph import factor_numbers
from questionnaires import questionnaire
from sklearn.metrics import adjusted_rand_score

import ilf
from ilf._utils.parallel import one_thread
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


def labels() -> None:
    print_header(["rows x features x labels", *COLUMNS])
    for kind, n_rows, n_features in ("linear", 2000, 20), ("sparse", 5000, 2000):
        few = row(kind, n_rows, n_features, 40)
        many = row(kind, n_rows, n_features, 400)
        print_row(["ratio", *np.divide(many, few)[:4], None])


def _multiply(n_jobs: int) -> None:
    """Work that is perfectly parallel: what this machine's second core can give at best."""
    matrix = np.ones((1000, 1000), dtype=np.float32)
    with one_thread(), ThreadPoolExecutor(n_jobs) as pool:
        list(pool.map(lambda _: (matrix @ matrix).sum(), range(100)))


def jobs() -> None:
    """Wall-clock seconds, as the median of three rounds. The machine must be otherwise idle."""
    ilf.ILFClassifier().fit(*arrays(ilf.datasets.fetch("enron")))
    X, Y = arrays(ilf.datasets.fetch("bibtex"))
    ages, answers, _ = questionnaire(seed=1)
    work: dict[str, Callable[[int], Any]] = {
        "matrix products alone": _multiply,
        "decomposing bibtex": lambda n_jobs: ilf.decompose(X, Y, n_jobs=n_jobs),
        "decomposing the questionnaire": lambda n_jobs: ilf.decompose(ages, answers, n_jobs=n_jobs),
        "fitting bibtex": lambda n_jobs: ilf.ILFClassifier(n_jobs=n_jobs).fit(X, Y),
    }
    print_header(["seconds", "one job", "two jobs", "speed-up"])
    for title, run in work.items():
        seconds = []
        for n_jobs in (1, 2) * 3:
            start = time.perf_counter()
            run(n_jobs)
            seconds.append(time.perf_counter() - start)
        one, two = np.median(np.reshape(seconds, (-1, 2)), axis=0)
        print_row([title, one, two, one / two], 2)


if __name__ == "__main__":
    parts = {"growth": growth, "labels": labels, "jobs": jobs}
    for part in sys.argv[1:] or parts:
        parts[part]()
