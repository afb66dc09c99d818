"""Decompositions to draw. Most have chosen evidence, and so depend on no statistics."""

from functools import cache

import numpy as np
import pandas as pd

import ilf
from ilf.data.label_sets import label_sets
from ilf.data.labels import read_binary_labels
from ilf.factors.findings import Findings, GroupEdge, PairTests, pair_index
from ilf.factors.record import Record
from ilf.independence.base import Evidence

AWKWARD = (
    "</script><script>window.hacked=1</script>",
    "a$b$",
    "=1+1",
    '"q"',
    "中文标签",
    "<b>x</b> &amp; y",
    "back\\N\\",
    "<img src=x onerror=hacked=1>",
)
MOODS = ["low", "even", "high"]


def decomposition(names, edges, ties=(), arcs=(), features=("f", "g", "h")):
    """``edges`` maps (i, j) to (p, effect, sign); a tie is (first group, second group, p)."""
    n = len(names)
    nothing = np.zeros(n * (n - 1) // 2)
    pairs = PairTests.of(Evidence(nothing, effect=nothing + 0.01, sign=1), nothing.copy())
    for (i, j), (p, effect, sign) in edges.items():
        for column, value in zip(pairs, (np.log(p), np.log(p), effect, sign), strict=False):
            column[pair_index(i, j, n)] = value
    findings = Findings(
        PairTests.untested(n) if arcs else pairs,
        tuple((n + j % len(features),) for j in range(n)),
        group_edges=tuple(
            GroupEdge(a, b, (a[0], b[0]), np.log(p), np.log(p), 0.1, 1) for a, b, p in ties
        ),
        arcs=tuple(arcs),
        recuttable=not arcs,
    )
    rng = np.random.default_rng(0)
    values, schema = read_binary_labels(rng.random((300, n)) < np.linspace(0.5, 0.01, n))
    schema = type(schema)(tuple(names), isinstance(names[0], str), schema.spellings)
    settings = ilf.decompose(None, [[0, 1], [1, 0]], test="exact").settings | {"test": "residual"}
    sets, counts, _ = label_sets(values)
    return ilf.Decomposition(Record(findings, schema, features, sets, counts, settings, False))


def awkward():
    """Two pairs tied as groups, a pair whose sign varies, and two lone labels."""
    edges = {
        (0, 1): (1e-30, 0.6, 1),
        (2, 3): (5e-4, 0.3, -1),
        (4, 5): (1e-8, 0.2, 0),
        (5, 6): (0.15, 0.05, 1),
    }
    features = ("</script>$f$", "=2+2", "特征")
    return decomposition(AWKWARD, edges, ties=[((0, 1), (2, 3), 1e-12)], features=features)


def tangled(n_labels, n_edges, seed=0):
    """Hubs, a large factor, some small ones and lone labels, with names of many lengths."""
    rng = np.random.default_rng(seed)
    names = [f"{'mountain-range'[: rng.integers(1, 14)]}{j}" for j in range(n_labels)]
    core = int(0.6 * n_labels)
    ends = [*(core * rng.random((n_edges, 2)) ** [3, 1]).astype(int)]
    ends += [(j, j + 1) for j in range(core, int(0.8 * n_labels)) if j % 3]
    edges = {
        (i, j): (10 ** -rng.exponential(12), rng.random() ** 3, rng.choice([1, 1, -1]))
        for i, j in ends
        if i != j
    }
    return decomposition(names, edges)


@cache
def chains():
    """Synthetic: one dense factor, a chain of close triples, and then a pair on its own."""
    rng = np.random.default_rng(0)
    columns = [rng.random(3000) < 0.5]
    for flips in [0.1, 0.1, 0.3] * 3 + [0.1, 0.1, 0.5, 0.1]:
        columns.append(columns[-1] ^ (rng.random(3000) < flips))
    names = [*AWKWARD[:4], "e", "f", *"uvwxyz", "on", "also on"]
    Y = pd.DataFrame(dict(zip(names, columns, strict=True)))
    return ilf.decompose(rng.normal(size=(3000, 1)), Y[rng.permutation(names)], n_jobs=1)


@cache
def households():
    """Synthetic: ties of many strengths among labels of every kind, two rows to a household."""
    rng = np.random.default_rng(1)
    n = 1600
    age = rng.normal(size=n)
    is_urban = rng.random(n) < 0.5

    def noise():
        return rng.logistic(size=n) + 0.5 * rng.normal(size=n // 2).repeat(2)

    smokes = age + noise() > 0
    coughs = 2.5 * smokes + noise() > 1
    Y = pd.DataFrame({"smokes": smokes, "coughs": coughs}, dtype=float)
    Y["wakes"] = 1.5 * coughs + noise() > 0.5
    Y["pain"] = np.digitize(1.2 * Y["wakes"] + 0.5 * age + noise(), [-1, 0.5, 2])
    Y["diet"] = np.array(["meat", "fish", "plants"])[np.digitize(noise() - smokes, [-1, 0.5])]
    Y["runs"] = noise() > 0
    Y["swims"] = 2.5 * is_urban * Y["runs"] + noise() > 0.5
    Y["reads"] = np.where(rng.random(n) < 0.2, np.nan, 0.3 * Y["swims"] + noise() > 0)
    Y["weight"] = 70 * np.exp(0.1 * (noise() - 1.2 * Y["runs"]))
    Y["mood"] = pd.Categorical.from_codes(
        np.digitize(noise() - Y["pain"] / 3, [-1, 1]), MOODS, True
    )
    Y["rare"] = np.arange(n) < 4
    X = pd.DataFrame({"age": age, "place": np.where(is_urban, "town", "country")})
    return ilf.decompose(X, Y, groups=np.arange(n) // 2)
