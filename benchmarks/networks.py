"""The five rules and the boundary searches, on synthetic Bayesian networks and on public sets.

python benchmarks/networks.py [rules] [boundaries] [speed]

``boundaries`` runs R's bnlearn too if it finds Rscript, on the PATH or in RSCRIPT.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from common import cpu_seconds, print_header, print_row
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.sampling import BayesianModelSampling
from scipy.special import expit
from sklearn.metrics import adjusted_rand_score

import ilf
from ilf._utils.parallel import Workers
from ilf.independence import DSeparationTest, Evidence, IndependenceTest
from ilf.independence.backends import make_backend
from ilf.independence.base import Indices

LABELS = [f"y{k}" for k in range(8)]
FEATURES = [f"x{k}" for k in range(24)]
N_NETWORKS, N_ARCS, N_ROWS = 20, 40, 5000
RULES: dict[str, dict[str, Any]] = {
    "composition": {},
    "intersection, full": {"method": "intersection"},
    "intersection, boundary": {"method": "intersection", "intersection_form": "boundary"},
    "dag": {"method": "dag"},
    "sequential": {"method": "sequential"},
    "exhaustive": {"method": "exhaustive"},
}
BNLEARN = """
suppressMessages(library(bnlearn))
arguments <- commandArgs(TRUE)
data <- read.csv(arguments[1], colClasses = "factor")
for (label in grep("^y", names(data), value = TRUE)) {
  found <- learn.mb(data, label, "iamb", test = arguments[2], alpha = as.numeric(arguments[3]))
  cat(label, found, "\\n")
}
"""


@cache
def network(seed: int) -> tuple[nx.DiGraph, pd.DataFrame]:
    """A random DAG in which labels and features are mixed in order, and rows sampled by pgmpy."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(LABELS + FEATURES).tolist()
    pairs = np.transpose(np.triu_indices(len(order), 1))
    dag = nx.empty_graph(order, nx.DiGraph)
    dag.add_edges_from((order[u], order[v]) for u, v in rng.permutation(pairs)[:N_ARCS])
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(order)
    model.add_edges_from(dag.edges)
    for node in order:
        parents = list(dag.pred[node])
        states = np.array(list(product((-1, 1), repeat=len(parents))))
        weights = rng.choice([-1, 1], len(parents)) * rng.uniform(0.5, 1.5, len(parents))
        on = expit(states @ weights + rng.normal(0, 0.3, len(states)))
        model.add_cpds(TabularCPD(node, 2, [1 - on, on], parents, [2] * len(parents)))
    sampler = BayesianModelSampling(model)
    sampler.topological_order = order  # pgmpy's own follows the order of a set
    rows = sampler.forward_sample(N_ROWS, seed=seed, show_progress=False, n_jobs=1)
    return dag, rows[LABELS + FEATURES].astype(int)


class Counted(IndependenceTest):
    """Another backend, with a count of the tests asked of it."""

    def __init__(self, name: str) -> None:
        self.inner, self.tally = make_backend(name, None, 0), [0]
        self.takes_all_features = self.inner.takes_all_features
        self.pools_labels = self.inner.pools_labels

    def prepare(self, workers: Workers) -> None:
        self.inner = self.inner.bind(self.variables, workers)

    def test(self, a: Indices, b: Indices, given: Indices = ()) -> Evidence:
        self.tally[0] += 1
        return self.inner.test(a, b, given)

    def test_many(self, a: Indices, candidates: Indices, given: Indices = ()) -> Evidence:
        self.tally[0] += len(candidates)
        return self.inner.test_many(a, candidates, given)

    def test_groups(self, groups: Sequence[Sequence[int]]) -> Evidence:
        self.tally[0] += len(groups) * (len(groups) - 1) // 2
        return self.inner.test_groups(groups)

    def relevant_features(self, label: int, alpha: float) -> list[int] | None:
        return self.inner.relevant_features(label, alpha)


def factor_numbers(d: ilf.Decomposition) -> list[int]:
    return [d.graph.nodes[label]["factor"] for label in d.labels]


def run_rule(seed: int, test: str, settings: dict[str, Any]) -> tuple[float, ...]:
    dag, rows = network(seed)
    X, Y = rows[FEATURES], rows[LABELS]
    truth = ilf.decompose(X, Y, test=DSeparationTest(dag), method="sequential")
    counted = Counted(test)
    seconds, d = cpu_seconds(partial(ilf.decompose, X, Y, test=counted, **settings))
    score = adjusted_rand_score(factor_numbers(truth), factor_numbers(d))
    return d.factors == truth.factors, score, counted.tally[0], seconds


def rules() -> None:
    print_header(["Rule", "Test", "Exactly right", "Adjusted Rand index", "Tests", "CPU seconds"])
    for test, (rule, settings) in product(("residual", "sp-mi"), RULES.items()):
        if (rule, test) == ("dag", "residual"):
            continue  # its default test is sp-mi
        run_rule(0, test, settings)  # compile and import
        runs = np.array([run_rule(seed, test, settings) for seed in range(N_NETWORKS)])
        right, score, n_tests, seconds = runs.mean(axis=0)
        exact = f"{round(right * N_NETWORKS)} of {N_NETWORKS}"
        print_row([rule, test, exact, score, f"{n_tests:,.0f}", seconds], 2)


def ours(method: str, rows: pd.DataFrame, alpha: float) -> dict[str, set[Any]]:
    return {y: set(ilf.markov_boundary(rows, y, method=method, alpha=alpha)) for y in LABELS}


def bnlearn(rscript: str, test: str, rows: pd.DataFrame, alpha: float) -> dict[str, set[Any]]:
    with tempfile.TemporaryDirectory() as folder:
        data, script = Path(folder, "rows.csv"), Path(folder, "iamb.R")
        rows.to_csv(data, index=False)
        script.write_text(BNLEARN)
        command = [rscript, str(script), str(data), test, str(alpha)]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return {words[0]: set(words[1:]) for words in map(str.split, lines.splitlines())}


def boundaries() -> None:
    searches = {f"ilf {m}": partial(ours, m) for m in ("iamb", "kiamb", "inter-iamb", "hpc")}
    if rscript := os.environ.get("RSCRIPT") or shutil.which("Rscript"):
        searches |= {f"bnlearn iamb, {t}": partial(bnlearn, rscript, t) for t in ("mi", "mi-adf")}
    sizes, alpha = (500, N_ROWS), 0.05 / (len(LABELS) + len(FEATURES) - 1)
    print_header(["Search", *(f"{m}, {n:,} rows" for n in sizes for m in ("Precision", "Recall"))])
    for name, search in searches.items():
        cells = []
        for n_rows in sizes:
            counts = []
            for dag, rows in map(network, range(N_NETWORKS)):
                moral = nx.moral_graph(dag)
                for label, found in search(rows[:n_rows], alpha).items():
                    counts.append((len(found & set(moral[label])), len(found), len(moral[label])))
            hits, n_found, n_true = np.sum(counts, axis=0)
            cells += [hits / n_found, hits / n_true]
        print_row([name, *cells], 3)


def speed() -> None:
    timed = [rule for rule in RULES if rule not in ("composition", "exhaustive")]
    print_header(["Set", "default, CPU seconds", *(f"{rule}, ratio" for rule in timed)])
    for name in "yeast", "medical", "enron":
        data = ilf.datasets.fetch(name)
        seconds = {}
        for rule in "composition", *timed:
            run = partial(ilf.decompose, data.X, data.Y, **RULES[rule])
            seconds[rule] = min(cpu_seconds(run)[0] for _ in range(2))  # the first may compile
        default = seconds["composition"]
        print_row([name, f"{default:.2f}", *(seconds[rule] / default for rule in timed)])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rules, boundaries, speed)}
    for part in sys.argv[1:] or parts:
        parts[part]()
