"""Duplicate rows count once. Rows that are equal by chance, or blank alike, all count.

A duplicate in another fold lets a model learn its twin's labels by heart, which hides true edges;
and a test that counts it twice finds false ones.
"""

import math
from dataclasses import replace
from typing import NamedTuple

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
# The others are conventions.
#: A smaller table that is repeated was written out as a distribution, not copied by accident.
_FEWEST_ORIGINALS = 100
#: Features are rich if half of the columns confuse a smaller share of the distinct rows.
_MOST_CONFUSED = 0.25
#: Cohen's kappa between the label sets of tied rows, from which they are duplicates.
_LEAST_AGREEMENT = 0.8
#: Ties are repeated measures if they are so many, and hold this share of the rows.
_FEWEST_SUBJECTS = 30
_LEAST_SHARE_TIED = 0.2
#: For speed: rows that differ in their first columns are not compared further, and a value's
#: frequency is taken from so many cells.
_FIRST_COLUMNS = 8
_MOST_COUNTED_CELLS = 2_000_000


class _Repeats(NamedTuple):
    """Each row's number, shared by an original and its duplicates, or by one subject's rows."""

    originals: np.ndarray | None = None
    subjects: np.ndarray | None = None


def without_duplicates(sample: Sample, takes_groups: bool = True) -> Sample:
    """The sample with each duplicated row kept once, in its first place, and a note that says so.

    1. If every distinct row occurs a multiple of k times, the table was repeated k times. The
       same goes for the rows that have one label on.
    2. Some rows have features too rich to tie by chance. Such rows that tie are duplicates if
       their labels agree too. If the labels of many differ, they are repeated measures, and each
       tie becomes a group.

    A sample with groups is returned as it is, since they already say which rows belong together.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 4))
    >>> rows = [*range(50), 3, 3, 7]
    >>> without_duplicates(Sample.from_data(X[rows], X[rows, :2] > 0)).n_rows
    50
    """
    repeats = _find_repeats(sample)
    n_rows = sample.n_rows
    notes = []
    if repeats.subjects is not None:
        sizes = np.bincount(repeats.subjects)
        found = (
            f"{sizes[sizes > 1].sum():,} rows fall into {np.count_nonzero(sizes > 1):,} sets with "
            "equal features but not always equal labels."
        )
        if takes_groups:
            notes.append(Note(f"{found} The tests take each set as one subject's group."))
            sample = replace(sample, groups=repeats.subjects)
        else:
            notes.append(Note(f"{found} Only the default test allows for that.", is_doubt=True))
    if repeats.originals is not None:
        sample = sample.take(_first_rows(repeats.originals))
        notes.append(
            Note(
                f"{n_rows - sample.n_rows:,} of {n_rows:,} rows are copies of others. "
                "The tests count each original once."
            )
        )
        sample = _without_new_ids(sample, notes)
    new = [note for note in notes if note not in sample.notes]
    return replace(sample, notes=(*sample.notes, *new)) if new else sample


def grouped_by_duplicates(sample: Sample) -> Sample:
    """All the rows, with each original and its duplicates as a group, so that they share a fold."""
    repeats = _find_repeats(sample)
    groups = repeats.originals if repeats.subjects is None else repeats.subjects
    return sample if groups is None else replace(sample, groups=groups)


def _find_repeats(sample: Sample) -> _Repeats:
    if sample.groups is not None:
        return _Repeats()
    features = _without_ids(sample)
    if sample.probabilities is not None:  # they stand for the features that the model saw
        features = np.hstack([sample.probabilities, _row_hashes(features)[:, None] >> 11])
    if not sparse.issparse(features):
        first = _row_hashes(features[:, :_FIRST_COLUMNS])
        if len(pd.unique(first)) == sample.n_rows:
            return _Repeats()
    by_features = pd.factorize(_row_hashes(features))[0]
    if by_features.max() + 1 == sample.n_rows:
        return _Repeats()

    # 1. The distinct rows, and how often each counts once a repeated table is undone.
    by_labels = _label_numbers(sample)
    by_both = pd.factorize(by_features * sample.n_rows + by_labels)[0]
    first = _first_rows(by_both)
    counts = _undo_repeats(np.bincount(by_both), sample.labels[first])

    # 2. The ties that chance cannot explain.
    tie = by_features[first]
    sizes = np.bincount(tie, counts)
    is_telling = sizes > 1
    if is_telling.any():
        is_telling &= _are_rich(features[_first_rows(by_features)], is_telling)
    subjects = None
    if is_telling.any():
        if _agreement(tie, by_labels[first], counts, is_telling) >= _LEAST_AGREEMENT:
            all_agree = np.bincount(tie) == 1
            counts = np.where((is_telling & all_agree)[tie], 1, counts)
        elif (
            is_telling.sum() >= _FEWEST_SUBJECTS
            and sizes[is_telling].sum() >= _LEAST_SHARE_TIED * sizes.sum()
        ):
            alone = -1 - np.arange(sample.n_rows)
            subjects = pd.factorize(np.where(is_telling[by_features], by_features, alone))[0]

    if counts.sum() == sample.n_rows:
        return _Repeats(subjects=subjects)
    turn = pd.Series(by_both).groupby(by_both).cumcount().to_numpy() % counts[by_both]
    return _Repeats(pd.factorize(by_both * sample.n_rows + turn)[0], subjects)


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


def _without_new_ids(sample: Sample, notes: list[Note]) -> Sample:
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
    notes.append(Note(f"{LEFT_OUT}: {listing(sample.names[sample.n_labels + j] for j in ids)}."))
    return replace(sample, features=features)


def _label_numbers(sample: Sample) -> np.ndarray:
    """The same number for rows whose labels, gaps and weight are the same."""
    numbers = pd.factorize(set_keys(with_gaps(sample.labels, sample.observed)))[0]
    if sample.weights is not None:
        numbers = pd.factorize(numbers * sample.n_rows + pd.factorize(sample.weights)[0])[0]
    return np.asarray(numbers)


def _first_rows(numbers: np.ndarray) -> np.ndarray:
    return np.asarray(np.unique(numbers, return_index=True)[1])


def _are_rich(rows: Matrix, is_asked: np.ndarray) -> np.ndarray:
    """Which of the distinct rows of features, among those asked about, could not tie by chance.

    Among m rows, a row's cells must be rarer than 1 / m² if the columns were independent. A blank
    tells nothing. Zeros may be filler too, so they count for no more than the other cells do.
    """
    is_rich = np.zeros(len(is_asked), dtype=bool)
    if not _halves_tell_apart(rows):
        return is_rich
    n_rows, width = rows.shape
    n_cells = rows.nnz if sparse.issparse(rows) else rows.size
    counted = rows[:: 1 + n_cells // _MOST_COUNTED_CELLS]
    salts = _salts(width)
    cells = sparse.coo_array(counted)
    counted_values = np.sort(_mixed(cells.data, salts[cells.col]))
    n_counted = counted.shape[0]
    zero_surprise = -np.log1p(-np.bincount(cells.col, minlength=width) / (n_counted + 1))

    cells = sparse.coo_array(rows[is_asked])
    values = _mixed(cells.data, salts[cells.col])
    n_equal = counted_values.searchsorted(values, "right") - counted_values.searchsorted(values)
    others = np.maximum(n_equal - 1, 0)
    surprise = -np.log(others / n_counted + 1 / n_rows**2) * ~np.isnan(cells.data)
    of_values = np.bincount(cells.row, surprise, cells.shape[0])
    of_zeros = zero_surprise.sum() - np.bincount(
        cells.row, zero_surprise[cells.col], cells.shape[0]
    )
    is_rich[is_asked] = of_values + np.minimum(of_zeros, of_values) > 2 * math.log(n_rows - 1)
    return is_rich


def _halves_tell_apart(rows: Matrix) -> bool:
    """Whether half of the columns are enough to tell most of the distinct rows apart.

    Where whole rows tie by chance, many more rows tie on a half. This holds however the columns
    depend on each other, unless one alone determines all the others.
    """
    if rows.shape[0] < _FEWEST_SUBJECTS:
        return False
    if sparse.issparse(rows):
        varying = np.flatnonzero(np.diff(sparse.csc_array(rows).indptr))
    else:
        varying = np.flatnonzero(np.ptp(np.nan_to_num(rows), axis=0))
    if len(varying) < 2:
        return False
    halves = (pd.Series(_row_hashes(rows[:, varying[start::2]])) for start in (0, 1))
    return bool(min(half.duplicated(keep=False).mean() for half in halves) < _MOST_CONFUSED)


def _agreement(
    features: np.ndarray, labels: np.ndarray, counts: np.ndarray, is_tie: np.ndarray
) -> float:
    """κ = (a - c) / (1 - c), for the distinct rows' numbers by features and by labels.

    a is the share of pairs within a tie that have one label set, averaged over the ties; c is that
    share among any rows.
    """
    sizes = np.bincount(features, counts)
    agreeing = np.bincount(features, counts * (counts - 1.0))[is_tie]
    within = np.mean(agreeing / (sizes * (sizes - 1))[is_tie])
    chance = np.sum((np.bincount(labels, counts / sizes[features]) / len(sizes)) ** 2)
    return float((within - chance) / (1 - chance)) if chance < 1 - 1e-9 else 0.0


def _salts(n_columns: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**64, size=n_columns, dtype=np.uint64) | np.uint64(1)


def _row_hashes(matrix: Matrix) -> np.ndarray:
    """64 bits for each row: the sum of its cells' hashes, to which a 0 adds nothing."""
    n_rows, width = matrix.shape
    salts = _salts(width)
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
