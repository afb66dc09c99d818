"""What the product of factor tables says of single labels and of its likeliest sets."""

from collections.abc import Sequence

import numpy as np

from ilf.decision.table import FactorTable, candidates, expectation, members, row_count

Tables = Sequence[FactorTable]


def shape_of(tables: Tables) -> tuple[int, int]:
    """(rows, labels)."""
    return row_count(tables[0]), sum(len(table.labels) for table in tables)


def marginals(tables: Tables) -> np.ndarray:
    """P(label is on), (rows, labels)."""
    result = np.empty(shape_of(tables))
    for table in tables:
        result[:, table.labels] = expectation(table, members(table))
    return np.minimum(result, 1.0, out=result)


def top_sets(tables: Tables, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k likeliest sets, (rows, k, labels), and their log probabilities, (rows, k).

    Factors join one at a time. The a-th best so far with the factor's b-th best is beaten or
    tied by a·b - 1 other pairs, so only the O(k log k) pairs with a·b ≤ k are compared.
    """
    n_rows, n_labels = shape_of(tables)
    best = np.zeros((n_rows, 1))
    steps = []
    for table in tables:
        numbers, own = _top_of_factor(table, k)
        pairs = [
            (a, b) for a in range(best.shape[1]) for b in range(min(own.shape[1], k // (a + 1)))
        ]
        earlier, added = np.array(pairs, dtype=np.int32).T
        joined = best[:, earlier] + own[:, added]
        kept = np.argsort(-joined, axis=1, kind="stable")[:, :k]
        best = np.take_along_axis(joined, kept, axis=1)
        steps.append((table, earlier[kept], np.take_along_axis(numbers, added[kept], axis=1)))

    sets = np.zeros((n_rows, k, n_labels), dtype=np.uint8)
    found = best.shape[1]
    places = np.broadcast_to(np.arange(found), best.shape)
    for table, came_from, numbers in reversed(steps):
        sets[:, :found, table.labels] = table.sets[np.take_along_axis(numbers, places, axis=1)]
        places = np.take_along_axis(came_from, places, axis=1)
    best = np.pad(best, ((0, 0), (0, k - found)), constant_values=-np.inf)
    sets[np.isneginf(best)] = 0
    return sets, best


def _top_of_factor(table: FactorTable, k: int) -> tuple[np.ndarray, np.ndarray]:
    shape = row_count(table), min(k, len(table.sets))
    best_numbers, best = np.zeros(shape, dtype=np.int32), np.zeros(shape)
    for rows, numbers, probabilities in candidates(table):
        if k == 1:
            kept = probabilities.argmax(axis=1, keepdims=True)
        else:
            kept = np.argsort(-probabilities, axis=1, kind="stable")[:, :k]
        best_numbers[rows, : kept.shape[1]] = np.take_along_axis(numbers, kept, axis=1)
        best[rows, : kept.shape[1]] = np.take_along_axis(probabilities, kept, axis=1)
    with np.errstate(divide="ignore"):
        return best_numbers, np.log(best)
