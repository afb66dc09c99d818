"""CPU time beside an earlier release of ilf, in the same run and with the same libraries.

python benchmarks/beside_release.py [graph] [fit] [labels] [first] [large] [SET ...]
    --release FOLDER --real FOLDER

``--release`` names a checkout, such as the one that `git worktree add FOLDER b2b1639` makes.
"""

import argparse
import json
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from common import TEN_SETS, print_header, print_row
from prediction_sets import splits
from questionnaires import questionnaire
from real_sets import read_real
from scipy.stats import gmean

import ilf

HERE = Path(__file__).parent.parent
FIT_SETS = (*TEN_SETS, "sample", "goemotions")
GRAPH_SETS = (
    *TEN_SETS,
    "sample",
    "nhanes",
    "bfi",
    "tox21",
    "sider",
    "swiss_birds",
    "fungi",
    "nih_xrays",
    "questionnaire",
)
GOEMOTIONS_ROWS = 15_000

#: A small run loads the kernels. A quick one counts by its best of three.
_GRAPH = """
import json, pickle, sys, time, warnings, ilf
warnings.simplefilter("ignore")
X, Y, groups, weights = pickle.load(open(sys.argv[1], "rb"))
ilf.decompose(X[:600], Y.iloc[:600, :20])
times = []
while len(times) < 3 and sum(times) < 10:
    start = time.process_time()
    d = ilf.decompose(X, Y, groups=groups, sample_weight=weights)
    times.append(time.process_time() - start)
def sets(groups):
    return sorted(sorted(group) for group in groups)
print(json.dumps({
    "seconds": min(times),
    "factors": sets(d.factors),
    "subgroups": sets(d.subgroups),
    "edges": {f"{e.source} ~ {e.target}": e.borderline for e in d.edges.itertuples()},
}))
"""

#: A small fit of the same kind loads the kernels. A quick fit counts by its best of three.
_FIT = """
import json, pickle, sys, time, ilf
X, Y, X_test, truth = pickle.load(open(sys.argv[1], "rb"))
def timed(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result
ilf.ILFClassifier().fit(X[:300], Y[:300, :20]).predict(X[:1])
runs = []
while len(runs) < 3 and sum(seconds for seconds, _ in runs) < 10:
    runs.append(timed(lambda: ilf.ILFClassifier(random_state=0).fit(X, Y)))
model = runs[0][1]
accuracy = 100 * (model.predict(X_test) == truth).all(axis=1).mean()
one_row = min(timed(lambda: model.predict(X_test[:1]))[0] for _ in range(5))
print(json.dumps([min(seconds for seconds, _ in runs), accuracy, one_row]))
"""
_FIRST = """
import time, ilf
data = ilf.datasets.sample()
ilf.ILFClassifier().fit(data.X, data.Y).predict(data.X)
print(time.process_time())
"""
_LARGE = """
import json, resource, sys, time, ilf
kind, (n_rows, n_features, n_labels) = sys.argv[1], map(int, sys.argv[2:])
small = ilf.datasets.make_factors(kind, 600, random_state=0)
ilf.ILFClassifier().fit(small.X, small.Y).predict(small.X)
sizes = (5,) * (n_labels // 5)
data = ilf.datasets.make_factors(kind, n_rows, sizes, n_features=n_features, random_state=0)
start = time.process_time()
model = ilf.ILFClassifier().fit(data.X, data.Y)
middle = time.process_time()
model.predict(data.X)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
print(json.dumps([middle - start, time.process_time() - middle, peak]))
"""


def run_in(checkout: Path, program: str, *arguments: Any, **environment: str) -> Any:
    """With ``-c``, Python imports ilf from the folder that it starts in."""
    command = [sys.executable, "-c", program, *arguments]
    return json.loads(subprocess.check_output(command, cwd=checkout, env=os.environ | environment))


def fit_in(checkouts: list[Path], case: tuple[Any, ...]) -> list[list[float]]:
    """For each checkout: the fit's seconds, its accuracy, and the seconds to predict one row."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "case.pickle")).write_bytes(pickle.dumps(case))
        return [run_in(checkout, _FIT, path) for checkout in checkouts]


def case_of(name: str, real: Path) -> tuple[Any, ...]:
    """The first fold of a set; all of the sample; or some of goemotions as TF-IDF."""
    if name == "sample":
        data = ilf.datasets.sample()
        return (data.X, data.Y.to_numpy()) * 2
    split = next(splits(name, real))
    if name == "goemotions":
        split = split._replace(X=split.X[:GOEMOTIONS_ROWS], Y=split.Y[:GOEMOTIONS_ROWS])
    X, X_test = split.matrices()
    return X, split.Y.to_numpy(), X_test, split.Y_test.to_numpy()


def fit(names: list[str], release: Path, real: Path) -> None:
    print_header(["fit", "release, s", "now, s", "speed-up", "release, accuracy", "now"])
    ratios = []
    for name in names:
        old, new = fit_in([release, HERE], case_of(name, real))
        accuracies = [None, None] if name == "sample" else [old[1], new[1]]  # it has no test rows
        ratios.append(old[0] / new[0])
        print_row([name, old[0], new[0], ratios[-1], *accuracies], 2)
    print_row(["geometric mean", None, None, float(gmean(ratios)), None, None], 2)


def graph_case(name: str, real: Path) -> tuple[Any, ...]:
    if name in TEN_SETS or name == "sample":
        data = ilf.datasets.sample() if name == "sample" else ilf.datasets.fetch(name)
        return data.X, data.Y, None, None
    if name == "questionnaire":
        X, Y, _ = questionnaire(seed=1)
        return X, Y, None, None
    return tuple(read_real(real, name))


def graph(names: list[str], release: Path, real: Path) -> None:
    """The default decomposition. A firm edge is not borderline."""
    header = ["decompose", "release, s", "CPU ratio", "same factors", "same subgroups"]
    print_header([*header, "edges", "lost", "lost, firm", "gained", "gained, firm"])
    ratios = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "case.pickle")
            path.write_bytes(pickle.dumps(graph_case(name, real)))
            old, new = (run_in(checkout, _GRAPH, path) for checkout in (release, HERE))
        ratios.append(new["seconds"] / old["seconds"])
        row = [name, old["seconds"], ratios[-1]]
        row += [old[part] == new[part] for part in ("factors", "subgroups")]
        row.append(len(old["edges"]))
        for before, after in (old["edges"], new["edges"]), (new["edges"], old["edges"]):
            marks = [before[edge] for edge in before.keys() - after.keys()]
            row += [len(marks), marks.count(False)]
        print_row(row, 2)
    of_ten = [ratio for name, ratio in zip(names, ratios, strict=True) if name in TEN_SETS]
    if of_ten:
        print_row([f"geometric mean of {len(of_ten)} of the ten sets", None, gmean(of_ten)], 2)


def many_labels(release: Path) -> None:
    """Synthetic: each label is about 5% positive, by a linear score of 20 features."""
    print_header(["200 rows", "release fits, s", "now", "release predicts a row, s", "now"])
    for n_labels, checkouts in (500, [release, HERE]), (2000, [HERE]):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(400, 20))
        scores = X @ rng.normal(size=(20, n_labels)) / 4 + rng.logistic(size=(400, n_labels))
        Y = (scores > 3.4).astype(np.uint8)
        results = fit_in(checkouts, (X[:200], Y[:200], X[200:], Y[200:]))
        old = results[0] if release in checkouts else [None] * 3
        new = results[-1]
        print_row([f"{n_labels} labels", old[0], new[0], old[2], new[2]], 3)


def first_two_processes(checkout: Path) -> list[float]:
    with tempfile.TemporaryDirectory() as cache:
        return [run_in(checkout, _FIRST, NUMBA_CACHE_DIR=cache) for _ in range(2)]


def first_run(release: Path) -> None:
    """The median of five rounds, in which the two versions take turns."""
    print_header(["import, fit and predict the sample", "release, s", "now, s", "share"])
    rounds = [[first_two_processes(checkout) for checkout in (release, HERE)] for _ in range(5)]
    titles = "with an empty kernel cache", "in a later process"
    for title, old, new in zip(titles, *np.median(rounds, axis=0), strict=True):
        print_row([title, old, new, new / old], 2)


def large(release: Path) -> None:
    """Synthetic, in chains of 5 labels. Prediction covers all rows."""
    print_header(["rows x features x labels", "code", "fit, s", "predict, s", "peak GB"])
    for kind, *shape in ("linear", "1000000", "100", "50"), ("sparse", "50000", "20000", "1000"):
        for code, checkout in ("release", release), ("now", HERE):
            print_row([" x ".join(shape), code, *run_in(checkout, _LARGE, kind, *shape)], 2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["fit", "labels", "first"])
    parser.add_argument("--release", type=Path, required=True)
    parser.add_argument("--real", type=Path, help="the folder of the real sets")
    options = parser.parse_args()
    if "graph" in options.parts:
        chosen = [name for name in options.parts if name in GRAPH_SETS]
        graph(chosen or list(GRAPH_SETS), options.release, options.real)
    if "fit" in options.parts:
        chosen = [name for name in options.parts if name in FIT_SETS]
        fit(chosen or list(FIT_SETS), options.release, options.real)
    if "labels" in options.parts:
        many_labels(options.release)
    if "first" in options.parts:
        first_run(options.release)
    if "large" in options.parts:
        large(options.release)
