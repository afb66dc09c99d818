"""The expected Jaccard score, intersection over union, and the set that maximises it."""

import numpy as np

from ilf.data.chunks import row_chunks
from ilf.data.design import as_dense
from ilf.decision.counts import convolve, trim
from ilf.decision.product import Tables, shape_of
from ilf.decision.table import FactorTable, candidates, overlaps, row_count, set_sizes

MAX_EXACT_LABELS = 12


def best_jaccard(tables: Tables) -> tuple[np.ndarray, np.ndarray]:
    """Each row's best set and its expected score, by trying all 2^Q sets on each possible truth."""
    n_rows, n_labels = shape_of(tables)
    truths = np.zeros(1, dtype=np.uint16)
    for table in tables:
        codes = table.sets @ (1 << np.array(table.labels, dtype=np.uint16))
        truths = (truths[:, None] | codes).ravel()
    guesses = np.arange(2**n_labels, dtype=np.uint16)
    shared = np.bitwise_count(truths[:, None] & guesses)
    either = np.bitwise_count(truths[:, None] | guesses)
    score_of = np.divide(shared, either, out=np.ones(either.shape), where=either > 0)

    best = np.empty(n_rows, dtype=np.intp)
    scores = np.empty(n_rows)
    for rows in row_chunks(n_rows, len(guesses)):
        joint = np.ones((rows.stop - rows.start, 1))
        for table in tables:
            own = table.probabilities[rows]
            own = as_dense(own)
            joint = (joint[:, :, None] * own[:, None]).reshape(len(joint), -1)
        expected = joint @ score_of
        best[rows] = expected.argmax(axis=1)
        scores[rows] = expected.max(axis=1)
    return (best[:, None] >> np.arange(n_labels) & 1).astype(np.uint8), scores


def expected_jaccard(tables: Tables, sets: np.ndarray) -> np.ndarray:
    """The expected score of one set a row, exactly, for any number of labels.

    With u labels missed, the score is hits / (|h| + u). Both P(u) and E[hits; u] fold across
    factors by convolution, the second by the product rule.
    """
    missed = np.ones((len(sets), 1))
    hits = np.zeros((len(sets), 1))
    for table in tables:
        own_missed, own_hits = _misses_and_hits(table, sets[:, table.labels])
        hits = convolve(hits, own_missed) + convolve(missed, own_hits)
        missed = trim(convolve(missed, own_missed))
        hits = hits[:, : missed.shape[1]]
    sizes = sets.sum(axis=1, dtype=np.intp)
    unions = np.maximum(sizes[:, None] + np.arange(hits.shape[1]), 1)
    return np.where(sizes > 0, (hits / unions).sum(axis=1), missed[:, 0])


def _misses_and_hits(table: FactorTable, guesses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sizes = set_sizes(table)
    width = int(sizes.max()) + 1
    missed, hits = np.empty((2, row_count(table), width))
    for rows, numbers, probabilities in candidates(table):
        shared = overlaps(table, numbers, guesses[rows])
        cells = (np.arange(len(numbers))[:, None] * width + sizes[numbers] - shared).ravel()
        for result, weights in ((missed, probabilities), (hits, probabilities * shared)):
            totals = np.bincount(cells, weights.ravel(), minlength=len(numbers) * width)
            result[rows] = totals.reshape(-1, width)
    return missed, hits
