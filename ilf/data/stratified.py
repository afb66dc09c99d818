"""Folds in which every value of every label is spread evenly, and no group is split.

A *unit* is a group, or a row that has none. A *stratum* is the rows that share one value of one
label, or that lack that label; one more stratum holds all the rows. With c[f, s] rows of stratum s
in fold f, and n[s] in all, the folds' imbalance is Pearson's chi-square up to a constant:

    Σ_s Σ_f c[f, s]² / n[s]

Units are dealt into folds of even size. Then random pairs of units change places wherever that
does not raise the imbalance.

References
----------
Sechidis, Tsoumakas and Vlahavas (2011). On the stratification of multi-label data. ECML PKDD. It
states the aim, and reaches for it in one greedy pass.
"""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.model_selection import BaseCrossValidator

from ilf._utils.errors import InputError
from ilf._utils.jit import helper, kernel
from ilf._utils.settings import check_whole, seed_from
from ilf.data.conditioners import read_groups
from ilf.data.features import check_same_rows
from ilf.data.folds import Fold
from ilf.data.frames import as_pandas, check_same_order
from ilf.data.labels import read_labels
from ilf.data.sample import Sample
from ilf.data.tables import as_table
from ilf.data.tag_lists import holds_tags

#: Each round offers every unit a partner. Bounds on time: small tables can afford more rounds.
_FEWEST_ROUNDS = 20
_MOST_ROUNDS = 500
_OFFERS = 3_000_000


class LabelStratifiedKFold(BaseCrossValidator):
    """K folds that each hold their share of every label, with each group in one fold.

    Y may be a table of labels, with gaps and several values, or each row's tags, or one column of
    classes. A label's gaps are spread evenly too. Without groups, the folds' sizes differ by at
    most one row.

    Parameters
    ----------
    n_splits : int, default 5
    shuffle : bool, default True
        If false, the rows are dealt in their order before they are balanced.
    random_state : int, optional
        As in scikit-learn, except that None is a fixed seed.

    Examples
    --------
    >>> Y = np.array([[1, 0], [1, 0], [1, 1], [1, 1], [0, 0], [0, 0]])
    >>> [Y[test].sum(axis=0).tolist() for _, test in LabelStratifiedKFold(2).split(None, Y)]
    [[2, 1], [2, 1]]
    """

    # With scikit-learn's metadata routing on, ask for the groups as GroupKFold does.
    __metadata_request__split: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self, n_splits: int = 5, *, shuffle: bool = True, random_state: Any = None
    ) -> None:
        check_whole("n_splits", n_splits, 2)
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds.

        Parameters
        ----------
        X, y, groups
            scikit-learn passes these. They go unused.

        Returns
        -------
        int
        """
        return self.n_splits

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The positions of each fold's training rows and test rows.

        Parameters
        ----------
        X : array-like or None
            Only its rows are counted.
        y : array-like of shape (rows, labels) or (rows,), or lists of tags
        groups : array-like of shape (rows,), optional
            Each row's subject. A row without one stands alone.

        Returns
        -------
        iterator of (train, test)
        """
        check_same_order(X=X, Y=y, groups=groups)
        codes, observed = _read_codes(as_pandas(y))
        if X is not None:
            check_same_rows(X if hasattr(X, "shape") else as_table(X), codes)
        numbers = assign_folds(
            strata_of(codes, observed),
            read_groups(groups, len(codes)),
            self.n_splits,
            seed_from(self.random_state),
            self.shuffle,
        )
        return ((fold.train, fold.validation) for fold in _as_folds(numbers))

    def folds_of(self, sample: Sample) -> list[Fold]:
        """The same folds, for rows that are already read."""
        return stratified_folds(sample, self.n_splits, seed_from(self.random_state), self.shuffle)


def stratified_folds(sample: Sample, n_folds: int, seed: Any, shuffle: bool = True) -> list[Fold]:
    """Balanced folds of a sample. The seed may be a sequence, as for repeats."""
    strata = strata_of(sample.labels, sample.observed)
    return list(_as_folds(assign_folds(strata, sample.groups, n_folds, seed, shuffle)))


def strata_of(codes: np.ndarray, observed: np.ndarray | None) -> sparse.csr_array:
    """Which rows lie in which strata, (rows, strata). The first stratum holds them all.

    A label's commonest value needs none, since its count follows from the others.
    """
    n_rows, n_labels = codes.shape
    parts = [sparse.csc_array(np.ones((n_rows, 1), np.int32))]
    for label in range(n_labels):
        values = codes[:, label].astype(np.int32) + 1
        if observed is not None:
            values *= observed[:, label]
        rows = np.flatnonzero(values != np.bincount(values).argmax()).astype(np.int32)
        strata, distinct = pd.factorize(values[rows])
        entries = np.ones_like(rows), (rows, strata.astype(np.int32))
        parts.append(sparse.csc_array(entries, (n_rows, len(distinct))))
    return sparse.hstack(parts, format="csc").tocsr()


def assign_folds(
    strata: sparse.csr_array,
    groups: np.ndarray | None,
    n_folds: int,
    seed: Any,
    shuffle: bool,
) -> np.ndarray:
    """Each row's fold, from 0."""
    units = strata if groups is None else _summed(strata, groups)
    n_units = units.shape[0]
    if n_units < n_folds:
        noun = "rows" if groups is None else "groups"
        raise InputError(f"{n_folds} folds need {n_folds} {noun}, but there are {n_units}.")
    rng = np.random.default_rng(seed)
    sizes = units[:, [0]].toarray().ravel()
    order = rng.permutation(n_units) if shuffle else np.arange(n_units)
    folds = np.empty(n_units, dtype=np.int64)
    _deal(order[np.argsort(-sizes[order], kind="stable")], sizes, np.zeros(n_folds), folds)

    counts = _summed(units, folds).toarray().astype(np.int64)
    weights = 1 / counts.sum(axis=0)
    # The folds' sizes count as much as all the labels together.
    weights[0] *= len(weights)
    starts = units.indptr.astype(np.int64)
    members = units.indices.astype(np.int32, copy=False)
    for _ in range(np.clip(_OFFERS // n_units, _FEWEST_ROUNDS, _MOST_ROUNDS)):
        if np.ptp(counts, axis=0).max() <= 1:
            break
        _swap(rng.permutation(n_units), starts, members, units.data, weights, counts, folds)
    return folds if groups is None else folds[groups]


def _summed(matrix: sparse.csr_array, numbers: np.ndarray) -> sparse.csr_array:
    """The sum of the rows that have each number."""
    entries = np.ones(len(numbers), np.int32), (numbers, np.arange(len(numbers)))
    return sparse.csr_array(entries) @ matrix


@kernel
def _deal(order: np.ndarray, sizes: np.ndarray, filled: np.ndarray, folds: np.ndarray) -> None:
    """Give each unit in turn to the fold with the fewest rows."""
    for unit in order:
        smallest = 0
        for fold in range(len(filled)):
            if filled[fold] < filled[smallest]:
                smallest = fold
        folds[unit] = smallest
        filled[smallest] += sizes[unit]


@kernel
def _swap(
    partners: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    amounts: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
    folds: np.ndarray,
) -> None:
    """Let each unit change folds with its partner, and take that back if the imbalance rose."""
    for unit in range(len(partners)):
        partner = partners[unit]
        here = folds[unit]
        there = folds[partner]
        if here == there:
            continue
        rise = _move(unit, here, there, starts, members, amounts, weights, counts)
        rise += _move(partner, there, here, starts, members, amounts, weights, counts)
        if rise <= 0:
            folds[unit] = there
            folds[partner] = here
        else:
            _move(unit, there, here, starts, members, amounts, weights, counts)
            _move(partner, here, there, starts, members, amounts, weights, counts)


@helper
def _move(
    unit: int,
    source: int,
    target: int,
    starts: np.ndarray,
    members: np.ndarray,
    amounts: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
) -> float:
    """Move a unit's rows between two folds' counts, and give half the rise in imbalance."""
    rise = 0.0
    for entry in range(starts[unit], starts[unit + 1]):
        stratum = members[entry]
        amount = amounts[entry]
        counts[source, stratum] -= amount
        rise += weights[stratum] * amount * (counts[target, stratum] - counts[source, stratum])
        counts[target, stratum] += amount
    return rise


def _as_folds(numbers: np.ndarray) -> Iterator[Fold]:
    for fold in range(numbers.max() + 1):
        yield Fold(np.flatnonzero(numbers != fold), np.flatnonzero(numbers == fold))


def _read_codes(Y: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """One column of classes may have any number of them, as for ``StratifiedKFold``."""
    if Y is not None and not holds_tags(Y):
        column = Y if hasattr(Y, "ndim") else np.asarray(Y, dtype=object)
        if column.ndim == 1 and pd.api.types.infer_dtype(column) in ("integer", "string"):
            return pd.factorize(column, use_na_sentinel=False)[0][:, None], None
    codes, observed, _ = read_labels(Y)
    return codes, observed
