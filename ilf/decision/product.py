"""What the product of factor tables says of single labels and of its likeliest sets."""

import math
from collections.abc import Sequence

import numpy as np

from ilf.data.indicators import column_labels
from ilf.decision.table import UNKNOWN, FactorTable, row_count

Tables = Sequence[FactorTable]


def shape_of(tables: Tables) -> tuple[int, int]:
    """(rows, labels)."""
    return row_count(tables[0]), sum(len(table.labels) for table in tables)


def n_values_of(tables: Tables) -> np.ndarray:
    """How many values each label has."""
    n_values = np.empty(shape_of(tables)[1], dtype=np.int64)
    for table in tables:
        n_values[list(table.labels)] = table._n_values
    return n_values


def some_rows(tables: Tables, rows: np.ndarray | slice) -> Tables:
    """The tables of these rows alone."""
    return [table._take(rows) for table in tables]


def marginals(tables: Tables) -> np.ndarray:
    """(rows, columns): P(on) for a binary label, and each value's probability for any other."""
    labels = np.concatenate([np.take(t.labels, column_labels(t._n_values)) for t in tables])
    result = np.hstack([table._marginals() for table in tables])
    return np.minimum(result.take(np.argsort(labels, kind="stable"), axis=1), 1.0)


def log_probability(tables: Tables, rows: np.ndarray, states: np.ndarray) -> np.ndarray:
    """Of ``states[i]`` in row ``rows[i]``, summed over the values of any unknown labels."""
    total = np.zeros(len(rows))
    for table in tables:
        own = states[:, table.labels]
        n_unknown = np.count_nonzero(own == UNKNOWN, axis=1)
        if (whole := n_unknown == 0).any():
            total[whole] += table._log_probability(rows[whole], own[whole].astype(np.uint8))
        if (partial := ~whole & (n_unknown < own.shape[1])).any():
            total[partial] += table._take(rows[partial])._given(own[partial])[1]
    return total


def mode(tables: Tables) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's likeliest set, its probability, and a bound in case a search missed a better."""
    own_sets, chances, bounds = zip(*(table._mode() for table in tables), strict=True)
    order = np.argsort([label for table in tables for label in table.labels])
    return (
        np.hstack(own_sets).take(order, axis=1),
        np.prod(chances, axis=0),
        np.prod(bounds, axis=0),
    )


def top_sets(tables: Tables, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k likeliest sets, (rows, k, labels), and their log probabilities, (rows, k).

    Factors join one at a time. The a-th best so far with the factor's b-th best is beaten or
    tied by a·b - 1 other pairs, so only the O(k log k) pairs with a·b ≤ k are compared.
    """
    n_rows, n_labels = shape_of(tables)
    best = np.zeros((n_rows, 1))
    steps = []
    for table in tables:
        own_sets, own, _ = table._top(min(k, math.prod(table._n_values.tolist())))
        pairs = [
            (a, b) for a in range(best.shape[1]) for b in range(min(own.shape[1], k // (a + 1)))
        ]
        earlier, added = np.array(pairs, dtype=np.int32).T
        joined = best[:, earlier] + own[:, added]
        kept = np.argsort(-joined, axis=1, kind="stable")[:, :k]
        best = np.take_along_axis(joined, kept, axis=1)
        steps.append((table, earlier[kept], np.take_along_axis(own_sets, added[kept, None], 1)))

    sets = np.zeros((n_rows, k, n_labels), dtype=np.uint8)
    found = best.shape[1]
    places = np.broadcast_to(np.arange(found), best.shape)
    for table, came_from, own_sets in reversed(steps):
        sets[:, :found, table.labels] = np.take_along_axis(own_sets, places[:, :, None], axis=1)
        places = np.take_along_axis(came_from, places, axis=1)
    best = np.pad(best, ((0, 0), (0, k - found)), constant_values=-np.inf)
    sets[np.isneginf(best)] = 0
    return sets, best
