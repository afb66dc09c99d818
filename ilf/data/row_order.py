"""Whether the labels made a table's order, which then says nothing about time or place."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse

from ilf.data.label_sets import set_keys, with_gaps
from ilf.data.sample import Sample

# Conventions.
#: A sort key leaves at most this share of the strays that it has in a shuffled table, where it must
#: have at least so many.
_MOST_STRAYS = 0.1
_FEWEST_SHUFFLED_STRAYS = 10
#: A value may have this many runs, as when a sorted training set and test set are joined.
_RUNS_PER_VALUE = 2
#: A key that holds neither end of the table may be one burst of a label. Such keys count only if
#: their runs hold this share of the rows together.
_LEAST_SHARE = 0.05
#: A feature is an outer sort key if it changes this much less often than in a shuffled table.
_RARELY = 0.2
#: A sequence of label sets is a cycle if the table holds it at least so many times.
_FEWEST_CYCLES = 3


def cycles_through_labels(sample: Sample) -> bool:
    """Whether the label sets repeat exactly, as when a few rows are copied again and again.

    Examples
    --------
    >>> Y = np.random.default_rng(0).integers(2, size=(200, 3))
    >>> cycles_through_labels(Sample.from_data(None, Y))
    False
    >>> cycles_through_labels(Sample.from_data(None, np.tile(Y[:20], (10, 1))))
    True
    """
    sets = pd.factorize(set_keys(with_gaps(sample.labels, sample.observed)))[0]
    # The first half comes again one period on.
    text = sets.astype(np.uint8).tobytes()
    period = text.find(text[: len(text) // 2], 1)
    is_short = 0 < period <= len(sets) / _FEWEST_CYCLES
    return is_short and np.array_equal(sets[period:], sets[:-period])


def is_sorted_by_labels(sample: Sample) -> bool:
    """Whether a label, the number of labels on, or the label set has hardly any *strays*.

    A stray is a row outside the longest runs of its value. A label that drifts comes and goes, and
    has many. Runs are counted in the whole table, and within the runs of any outer sort key.

    Examples
    --------
    >>> Y = np.random.default_rng(0).integers(2, size=(200, 3))
    >>> is_sorted_by_labels(Sample.from_data(None, Y))
    False
    >>> is_sorted_by_labels(Sample.from_data(None, Y[Y[:, 1].argsort()]))
    True
    """
    labels = with_gaps(sample.labels, sample.observed)
    keys = [*labels.T, sample.labels.sum(axis=1), set_keys(labels)]
    codes = [pd.factorize(key)[0] for key in keys]
    noise = np.random.default_rng(0).random(sample.n_rows)
    for blocks in _outer_keys(sample):
        shuffle = np.lexsort((noise, blocks))
        is_end = (np.diff(blocks, prepend=-1) != 0) | (np.diff(blocks, append=-1) != 0)
        in_runs = np.zeros(sample.n_rows, dtype=bool)
        for key in codes:
            if _has_few_strays(key, blocks, shuffle):
                in_runs |= key != np.bincount(key).argmax()
        if (in_runs & is_end).any() or in_runs.mean() >= _LEAST_SHARE:
            return True
    return False


def _outer_keys(sample: Sample) -> Iterator[np.ndarray]:
    """Each row's block: first the whole table, then the runs of the groups or of a feature."""
    yield np.zeros(sample.n_rows, dtype=np.int64)
    columns = [] if sample.groups is None else [sample.groups]
    features = sample.feature_indices
    if sparse.issparse(sample.features):  # a rarer column sets too few rows apart
        features = features[np.diff(sample.features.indptr) >= _LEAST_SHARE * sample.n_rows]
    for column in chain(columns, map(sample.column, features)):
        changes = column[1:] != column[:-1]
        if changes.any() and changes.mean() < _RARELY:
            shares = np.unique(column, return_counts=True)[1] / len(column)
            if changes.mean() < _RARELY * (1 - shares @ shares):
                yield np.append(0, np.cumsum(changes))


def _has_few_strays(key: np.ndarray, blocks: np.ndarray, shuffle: np.ndarray) -> bool:
    n_strays = _count_strays(key, blocks)
    if n_strays > _MOST_STRAYS * (len(key) - np.bincount(key).max()):
        return False
    by_chance = _count_strays(key[shuffle], blocks)
    return by_chance >= _FEWEST_SHUFFLED_STRAYS and n_strays <= _MOST_STRAYS * by_chance


def _count_strays(key: np.ndarray, blocks: np.ndarray) -> int:
    """The rows of the commonest value do not count: they only fill the room between the others."""
    cells = blocks * (key.max() + 1) + key  # a cell is one value within one block
    bounds = np.flatnonzero(np.r_[True, cells[1:] != cells[:-1], True])
    is_counted = key[bounds[:-1]] != np.bincount(key).argmax()
    lengths = np.diff(bounds)[is_counted]
    cell_of_run = cells[bounds[:-1]][is_counted]
    order = np.lexsort((-lengths, cell_of_run))  # by cell, and in a cell the longest run first
    by_cell = cell_of_run[order]
    is_further = by_cell[_RUNS_PER_VALUE:] == by_cell[:-_RUNS_PER_VALUE]
    return int(lengths[order][_RUNS_PER_VALUE:][is_further].sum())
