"""Copies of rows are counted once. Rows that are equal by chance, among few features, are not.

A copy in another fold lets a model learn its twin's labels by heart, which hides true edges; and
a test that counts it twice finds false ones.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from ilf._utils.notes import Note
from ilf._utils.text import listing
from ilf.data.chunks import row_chunks
from ilf.data.column_kinds import LEFT_OUT, has_id_name, names_rows
from ilf.data.features import Matrix
from ilf.data.label_sets import set_keys, with_gaps
from ilf.data.sample import Sample

#: So many honest counts share a divisor with a chance of about 2^-16.
_FEWEST_COUNTS = 16
#: A smaller table that is repeated was written out as a distribution, not copied by accident.
_FEWEST_ORIGINALS = 100
#: Features are rich if half of the columns confuse a smaller share of the distinct rows.
_MOST_CONFUSED = 0.25
#: Cohen's kappa between the label sets of tied rows, from which they are copies.
_LEAST_AGREEMENT = 0.8
_FEWEST_SUBJECTS = 30
_LEAST_SHARE_TIED = 0.2
_FIRST_COLUMNS = 8


def without_copies(sample: Sample) -> Sample:
    """The sample with each copied row kept once, in its first place, and a note that says so.

    1. If every distinct row occurs a multiple of k times, the table was repeated k times. The
       same goes for the rows that have one label on.
    2. If the features are too rich to tie by chance, rows that tie on them are copies where their
       labels agree too. Where the labels differ, they are repeated measures, and get a note.

    A sample with groups is returned as it is, since they already say which rows belong together.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 4))
    >>> rows = [*range(50), 3, 3, 7]
    >>> without_copies(Sample.from_data(X[rows], X[rows, :2] > 0)).n_rows
    50
    """
    originals, notes = _find_originals(sample)
    if originals is not None:
        kept = _first_rows(originals)
        notes.append(
            f"{sample.n_rows - len(kept):,} of {sample.n_rows:,} rows are copies of others. "
            "The tests count each original once."
        )
        sample = _without_new_ids(sample.take(kept), notes)
    new = [Note(note) for note in notes if note not in sample.notes]
    return replace(sample, notes=(*sample.notes, *new)) if new else sample


def grouped_by_copies(sample: Sample) -> Sample:
    """All the rows, with each original and its copies as a group, so that they share a fold."""
    originals, _ = _find_originals(sample)
    return sample if originals is None else replace(sample, groups=originals)


def _find_originals(sample: Sample) -> tuple[np.ndarray | None, list[str]]:
    """The number of each row's original, or None if there is no copy; and any notes."""
    if sample.groups is not None:
        return None, []
    features = _without_ids(sample)
    if sample.probabilities is not None:  # they stand for the features that the model saw
        features = np.hstack([sample.probabilities, _row_hashes(features)[:, None] >> 11])
    if not sparse.issparse(features):
        first = _row_hashes(features[:, :_FIRST_COLUMNS])
        if len(pd.unique(first)) == sample.n_rows:
            return None, []
    by_features = pd.factorize(_row_hashes(features))[0]
    if by_features.max() + 1 == sample.n_rows:
        return None, []
    by_labels = _label_numbers(sample)
    by_both = pd.factorize(by_features * sample.n_rows + by_labels)[0]
    first = _first_rows(by_both)
    notes = []
    counts = _undo_repeats(np.bincount(by_both), sample.labels[first])
    tied = np.bincount(by_features[first], counts).astype(int)
    if tied.max() > 1:
        are_copies = _agreement(by_features[first], by_labels[first], counts) >= _LEAST_AGREEMENT
        doubts = [] if are_copies else _repeated_measures(tied)
        if (are_copies or doubts) and _are_rich(features, _first_rows(by_features)):
            counts = np.ones_like(counts) if are_copies else counts
            notes = doubts
    if counts.sum() == sample.n_rows:
        return None, notes
    turn = pd.Series(by_both).groupby(by_both).cumcount().to_numpy() % counts[by_both]
    return pd.factorize(by_both * sample.n_rows + turn)[0], notes


def _undo_repeats(counts: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Divide the distinct rows' counts by a divisor that all share, or all with one label on."""
    is_open = np.count_nonzero(labels[counts > 1], axis=0) >= _FEWEST_COUNTS
    for chosen in np.vstack([np.ones(len(counts), dtype=bool), labels[:, is_open].T > 0]):
        # Each label is another chance of a coincidence, so it needs more counts.
        fewest = _FEWEST_COUNTS if chosen.all() else _FEWEST_COUNTS + np.log2(labels.shape[1])
        if np.count_nonzero(chosen) >= fewest:
            divided = np.where(chosen, counts // np.gcd.reduce(counts[chosen]), counts)
            if divided.sum() >= _FEWEST_ORIGINALS:
                counts = divided
    return counts


def features_named_like_ids(sample: Sample) -> list[int]:
    """Their positions. An id is seldom 0, which spares a look at the names of sparse columns."""
    names = sample.names[sample.n_labels :]
    is_filled = np.ones_like(sample.categorical)
    if sparse.issparse(sample.features):
        is_filled = 2 * np.diff(sample.features.indptr) > sample.n_rows
    return [j for j in np.flatnonzero(is_filled).tolist() if has_id_name(str(names[j]))]


def _without_ids(sample: Sample) -> Matrix:
    """A copy that was given a new id is still a copy."""
    ids = [
        j
        for j in features_named_like_ids(sample)
        if len(pd.unique(sample.column(sample.n_labels + j))) == sample.n_rows
    ]
    if not ids:
        return sample.features
    return sample.features[:, np.delete(np.arange(sample.features.shape[1]), ids)]


def _without_new_ids(sample: Sample, notes: list[str]) -> Sample:
    """An id that was copied with its row passed for a category. It becomes a constant."""
    ids = []
    for j in np.flatnonzero(sample.categorical).tolist():
        codes = sample.column(sample.n_labels + j)
        if names_rows(np.bincount(codes[~np.isnan(codes)].astype(np.intp))):
            ids.append(j)
    if not ids:
        return sample
    features = sample.features.copy()
    if sparse.issparse(features):
        features.data[np.isin(sparse.coo_array(features).col, ids)] = 0
        features.eliminate_zeros()
    else:
        features[:, ids] = 0
    notes.append(f"{LEFT_OUT}: {listing(sample.names[sample.n_labels + j] for j in ids)}.")
    return replace(sample, features=features)


def _label_numbers(sample: Sample) -> np.ndarray:
    """The same number for rows whose labels, gaps and weight are the same."""
    numbers = pd.factorize(set_keys(with_gaps(sample.labels, sample.observed)))[0]
    if sample.weights is not None:
        numbers = pd.factorize(numbers * sample.n_rows + pd.factorize(sample.weights)[0])[0]
    return np.asarray(numbers)


def _first_rows(numbers: np.ndarray) -> np.ndarray:
    return np.asarray(np.unique(numbers, return_index=True)[1])


def _are_rich(features: Matrix, distinct: np.ndarray) -> bool:
    """Whether half of the columns are enough to tell most of the distinct rows apart.

    Where whole rows tie by chance, many more rows tie on a half. This holds however the columns
    depend on each other, unless one alone determines all the others.
    """
    if len(distinct) < _FEWEST_SUBJECTS:
        return False
    rows = features[distinct]
    if sparse.issparse(rows):
        varying = np.flatnonzero(np.diff(sparse.csc_array(rows).indptr))
    else:
        varying = np.flatnonzero(np.ptp(np.nan_to_num(rows), axis=0))
    if len(varying) < 2:
        return False
    halves = (pd.Series(_row_hashes(rows[:, varying[start::2]])) for start in (0, 1))
    return bool(min(half.duplicated(keep=False).mean() for half in halves) < _MOST_CONFUSED)


def _agreement(features: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> float:
    """κ = (a - c) / (1 - c), for the distinct rows' numbers by features and by labels.

    a is the share of pairs within a tie that have one label set, averaged over the ties; c is that
    share among any rows.
    """
    sizes = np.bincount(features, counts)
    is_tie = sizes > 1
    agreeing = np.bincount(features, counts * (counts - 1.0))[is_tie]
    within = np.mean(agreeing / (sizes * (sizes - 1))[is_tie])
    chance = np.sum((np.bincount(labels, counts / sizes[features]) / len(sizes)) ** 2)
    return float((within - chance) / (1 - chance)) if chance < 1 - 1e-9 else 0.0


def _repeated_measures(sizes: np.ndarray) -> list[str]:
    ties = sizes[sizes > 1]
    if len(ties) < _FEWEST_SUBJECTS or ties.sum() < _LEAST_SHARE_TIED * sizes.sum():
        return []
    return [
        f"{ties.sum():,} rows fall into {len(ties):,} sets with equal features but not always "
        "equal labels. If each set is one subject, pass groups, or edges may be false or missed."
    ]


def _row_hashes(matrix: Matrix) -> np.ndarray:
    """64 bits for each row: the sum of its cells' hashes, to which a 0 adds nothing."""
    n_rows, width = matrix.shape
    salts = np.random.default_rng(0).integers(2**64, size=width, dtype=np.uint64) | np.uint64(1)
    hashes = np.zeros(n_rows, dtype=np.uint64)
    if sparse.issparse(matrix):
        cells = sparse.coo_array(matrix)
        np.add.at(hashes, cells.row, _mixed(cells.data, salts[cells.col]))
        return hashes
    for rows in row_chunks(n_rows, 16 * width):
        hashes[rows] = _mixed(matrix[rows], salts).sum(axis=1)
    return hashes


def _mixed(values: np.ndarray, salts: np.ndarray) -> np.ndarray:
    """Each value's bits, scrambled. Both zeros give 0, and all NaNs are alike."""
    numbers = values.astype(np.float64) + 0.0
    numbers[np.isnan(numbers)] = np.nan
    bits = numbers.view(np.uint64)
    for _ in range(2):
        bits ^= bits >> np.uint64(32)
        bits *= salts
    return bits ^ (bits >> np.uint64(29))
