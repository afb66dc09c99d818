"""Ids that repeat because a subject has several rows."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ilf.data.cells import PRINTED_GAPS
from ilf.data.column_kinds import (
    FEW_VALUES,
    MANY_CATEGORIES,
    are_mostly_rare,
    has_id_name,
    is_repeating_id,
)
from ilf.data.distinct import Distinct
from ilf.data.feature_kinds import Reading

#: A rule of thumb for variances that are estimated from the groups' sums.
FEWEST_GROUPS = 30
#: With so many rows for each value, an id's effects can be learned. A convention.
_ROWS_FOR_A_CATEGORY = 20
#: Labels follow an id from this intraclass correlation on, if its z-score is above the second.
_LEAST_CORRELATION = 0.05
_LEAST_Z = 4.0
_MOST_LABELS = 32


def find_subject(
    columns: Mapping[Any, Any],
    readings: Mapping[Any, Reading],
    labels: pd.DataFrame,
    listed: Collection[Hashable] = (),
) -> Hashable | None:
    """The column to take as groups: the repeating id that the labels follow.

    An id shows by its name; or by being ``listed`` as one; or by values that are too rare to learn
    from, though the labels follow them. Of nested ids it is the coarsest whose groups are too small
    to serve as categories, as patients are beside their studies and their hospitals.
    """
    named, others = {}, {}
    for name, array in columns.items():
        reading = readings[name]
        is_named = has_id_name(str(name))
        has_many = reading.kind == "id" or len(reading.categories) >= FEWEST_GROUPS
        if reading.kind in ("text", "time") or not (is_named or has_many):
            continue
        numbers = subject_numbers(array, name)
        counts = np.bincount(numbers[numbers >= 0])
        if len(counts) < FEW_VALUES or counts.max() == 1:
            continue
        is_rare = are_mostly_rare(counts)
        if isinstance(array, pd.Categorical) and not is_rare:
            continue  # the user asks to condition on it
        if is_named and is_repeating_id(pd.Series(array, copy=False), str(name)):
            if len(counts) >= FEWEST_GROUPS or counts.mean() < _ROWS_FOR_A_CATEGORY:
                named[name] = numbers
        elif (
            name in listed
            and len(counts) >= MANY_CATEGORIES
            and is_repeating_id(pd.Series(array, copy=False), "id")
        ) or (is_rare and len(counts) >= FEWEST_GROUPS and _are_followed(numbers, labels)):
            rest = [*columns.values(), *labels.to_numpy().T]
            # An id that was copied with its whole row marks duplicates, not a subject.
            if not all(is_nested(numbers, pd.factorize(other)[0]) for other in rest):
                others[name] = numbers
    followed = {name: n for name, n in others.items() if not named or _are_followed(n, labels)}
    return _most_followed(named | followed, labels)


def _most_followed(ids: dict[Hashable, np.ndarray], labels: pd.DataFrame) -> Hashable | None:
    if len(ids) < 2:
        return next(iter(ids), None)
    n_values = {name: numbers.max() + 1 for name, numbers in ids.items()}
    small = [name for name in ids if len(labels) < _ROWS_FOR_A_CATEGORY * n_values[name]]
    kept: list[Hashable] = []
    if small:
        for name in sorted(small, key=n_values.__getitem__):
            if not any(is_nested(ids[name], ids[coarser]) for coarser in kept):
                kept.append(name)
    else:
        for name in sorted(ids, key=n_values.__getitem__, reverse=True):
            if not any(is_nested(ids[finer], ids[name]) for finer in kept):
                kept.append(name)
    return max(kept, key=lambda name: _intraclass_correlation(ids[name], labels))


def subject_numbers(array: Any, name: Hashable) -> np.ndarray:
    """A number for each row's value, in order of appearance, or -1 for a gap."""
    if array.dtype.kind in "biuf":
        return np.asarray(pd.factorize(array)[0])
    distinct = Distinct(array, name)
    ids = [None if text in ("", *PRINTED_GAPS) else text for text in distinct.texts]
    merged = pd.factorize(np.array([*ids, None], dtype=object))[0][distinct.rows]
    return np.asarray(pd.factorize(np.where(merged < 0, np.nan, merged))[0])


def is_nested(finer: np.ndarray, coarser: np.ndarray) -> bool:
    """Whether all the rows of each value of one id share a value of the other."""
    is_known = (finer >= 0) & (coarser >= 0)
    pairs = finer[is_known].astype(np.int64) * (coarser.max() + 1) + coarser[is_known]
    return len(pd.unique(pairs)) == len(pd.unique(finer[is_known]))


def _are_followed(numbers: np.ndarray, labels: pd.DataFrame) -> bool:
    """Between independent rows, the mean product over n pairs has a variance of at most 1 / n."""
    counts = np.bincount(numbers[numbers >= 0])
    n_pairs = counts @ (counts - 1) / 2
    least = max(_LEAST_CORRELATION, _LEAST_Z / float(np.sqrt(n_pairs)))
    return _intraclass_correlation(numbers, labels) > least


def _intraclass_correlation(numbers: np.ndarray, labels: pd.DataFrame) -> float:
    """The mean product of standardised labels, over the pairs of rows that share a number."""
    codes = labels[numbers >= 0].astype(np.float32)
    spread = codes.std()
    codes = codes[spread[spread > 0].nlargest(_MOST_LABELS).index]
    standard = ((codes - codes.mean()) / codes.std()).fillna(0)
    known = numbers[numbers >= 0]
    sums = standard.groupby(known).sum()
    counts = np.bincount(known)
    products = (sums**2).sum() - (standard**2).sum()
    return float(products.mean() / (counts @ (counts - 1))) if len(products) else 0.0
