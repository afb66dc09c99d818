"""Tables and DAGs with known answers, and those answers by brute force. Nothing here uses ilf."""

import json
from collections import Counter
from itertools import combinations, product
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

CASES = json.loads((Path(__file__).parents[1] / "vectors/factor_cases.json").read_text())["cases"]


def frames(rows, n_labels):
    """X and Y, with the variables' numbers as their names."""
    table = pd.DataFrame(np.asarray(rows))
    return table.iloc[:, n_labels:], table.iloc[:, :n_labels]


def case_table(case):
    return {tuple(map(int, key)): weight for key, weight in case["weights"].items()}


def partition(groups):
    return sorted(sorted(group) for group in groups)


def independent(table, a, b, given):
    """The definition, on every cell of a table {row: weight}, the empty ones too."""

    def margin(*groups):
        counts = Counter()
        for row, weight in table.items():
            counts[tuple(tuple(row[v] for v in group) for group in groups)] += weight
        return counts

    abz, az, bz, z = margin(a, b, given), margin(a, given), margin(b, given), margin(given)
    return all(
        abz[u, v, s] * z[s,] == n * m
        for ((u, s), n), ((v, t), m) in product(az.items(), bz.items())
        if s == t
    )


def subsets(items):
    return (group for size in range(len(items) + 1) for group in combinations(items, size))


def true_factors(table, n_labels):
    labels, features = range(n_labels), range(n_labels, len(next(iter(table))))
    factors = [
        group
        for group in subsets(labels)
        if independent(table, group, [v for v in labels if v not in group], features)
    ]
    return partition({next(group for group in factors if label in group) for label in labels})


def is_boundary(table, target, found, candidates):
    def is_blanket(group):
        return independent(table, target, [v for v in candidates if v not in group], group)

    smaller = ([v for v in found if v != dropped] for dropped in found)
    return is_blanket(found) and not any(map(is_blanket, smaller))


def random_table(rng, width):
    """Fresh bits, copies, parities and noisy functions in a random order; some cells emptied."""
    table = {(): 1}
    for v in range(width):
        kind = rng.choice(["fresh", "copy", "parity", "noisy parity", "table"]) if v else "fresh"
        size = {"fresh": 0, "copy": 1}.get(kind, min(v, rng.integers(2, 4)))
        parents = rng.permutation(v)[:size]
        odds = rng.integers(0, 4, 2**size) if kind == "table" else [rng.integers(1, 3)]
        grown = {}
        for row, weight in table.items():
            bits = [row[parent] for parent in parents]
            if kind in ("fresh", "table"):
                on = int(odds[sum(bit << k for k, bit in enumerate(bits))])
                shares = 4 - on if kind == "table" or v % 2 else on, on
            else:
                shares = (3, int(kind == "noisy parity"))[:: -1 if sum(bits) % 2 else 1]
            grown |= {(*row, bit): weight * n for bit, n in enumerate(shares) if n}
        table = grown
    if rng.random() < 0.2 and len(table) > 1:
        del table[list(table)[rng.integers(len(table))]]
    order = rng.permutation(width)
    return {tuple(row[v] for v in order): weight for row, weight in table.items()}


def random_dag(rng, width, n_arcs):
    order = rng.permutation(width).tolist()
    pairs = list(combinations(order, 2))
    dag = nx.empty_graph(width, nx.DiGraph)
    dag.add_edges_from(pairs[k] for k in rng.permutation(len(pairs))[:n_arcs])
    return dag


def sample_dag(rng, dag, n_rows):
    """Synthetic binary rows in which every arc has a strong effect."""
    rows = np.zeros((n_rows, len(dag)), dtype=int)
    for v in nx.topological_sort(dag):
        drive = sum(rng.choice([-1.2, 1.2]) * (2 * rows[:, u] - 1) for u in sorted(dag.pred[v]))
        rows[:, v] = rng.logistic(size=n_rows) < drive
    return rows


def noisy_xor(seed, n_rows=5000, n_features=20):
    """Synthetic: a, b and c are bound by parity; d and e only share features."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((n_rows, n_features)) < 0.5).add_prefix("x")
    a, b = rng.random((2, n_rows)) < 0.5
    c = a ^ b ^ (rng.random(n_rows) < 0.1)
    d, e = rng.logistic(size=(2, n_rows)) < (2.0 * X["x0"] - 2.0 * X["x1"]).to_numpy()
    return X, pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "e": e})
