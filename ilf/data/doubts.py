"""Notes on a sample whose features or groups will not do what its owner expects."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from ilf._utils.errors import warn
from ilf._utils.text import listing
from ilf.data.column_kinds import is_named_id, is_repeating_id
from ilf.data.copies import features_named_like_ids, without_copies
from ilf.data.design import as_dense

if TYPE_CHECKING:
    from ilf.data.sample import Sample

#: A rule of thumb for variances that are estimated from the groups' sums.
FEWEST_GROUPS = 30
#: A number with no more values than this gets a knot at each, so their order does not matter.
_MOST_FITTED_VALUES = 32
#: A table with more columns of whole numbers than this holds counts or pixels, not codes.
_MOST_CODE_COLUMNS = 40
_MOST_LABELS = 32


def doubts_about(sample: "Sample", has_groups: bool) -> tuple[str, ...]:
    """A sentence for each doubt. ``has_groups`` holds even if each row has its own group."""
    names = sample.names[sample.n_labels :]
    ids, repeating = [], []
    for j in features_named_like_ids(sample):
        column, name = pd.Series(sample.column(sample.n_labels + j)), str(names[j])
        if not has_groups and is_repeating_id(column, name):
            repeating.append(j)
        elif not sample.categorical[j] and is_named_id(column, name):
            ids.append(j)
    codes = _numbers_like_codes(sample, skipped=ids + repeating)
    doubts = [
        (
            repeating,
            "Values repeat in what looks like an id: {}. If rows with one value belong to one "
            "subject, pass the column as groups, or edges may be false.",
        ),
        (ids, "Used as a number, though it looks like an id: {}. Drop it if it is no feature."),
        (
            codes,
            "Used as a number, but the labels jump from one value to the next, as with codes: {}. "
            "Make it a category, or pass groups if rows share a subject; or edges may be false.",
        ),
    ]
    notes = [text.format(listing(names[j] for j in found)) for found, text in doubts if found]
    return (*notes, *_too_few_groups(sample.groups))


def _too_few_groups(groups: np.ndarray | None) -> tuple[str, ...]:
    if groups is None or (n_groups := groups.max() + 1) >= FEWEST_GROUPS:
        return ()
    message = (
        f"There are only {n_groups} groups. With fewer than {FEWEST_GROUPS}, the tests have little "
        "power and their p-values are rough. For a few sites or batches, use a category in X."
    )
    warn(message)
    return (message,)


def _numbers_like_codes(sample: "Sample", skipped: list[int]) -> list[int]:
    """The features of whole numbers whose order says nothing, though their value does."""
    if sample.n_rows <= 2 * _MOST_FITTED_VALUES:
        return []
    is_open = ~sample.categorical
    is_open[skipped] = False
    if sparse.issparse(sample.features):
        is_open &= 2 * np.diff(sample.features.indptr) > sample.n_rows
    if not is_open.any():
        return []
    some = np.nan_to_num(as_dense(sample.features[:: 1 + sample.n_rows // 500, is_open]))
    is_whole = (some == np.round(some)).all(axis=0) & (np.ptp(some, axis=0) >= _MOST_FITTED_VALUES)
    candidates = np.flatnonzero(is_open)[is_whole].tolist()
    if len(candidates) > _MOST_CODE_COLUMNS:
        return []
    rows: np.ndarray | slice = slice(None)
    if sample.groups is not None:
        rows = np.unique(sample.groups, return_index=True)[1]
    found = [j for j in candidates if _labels_jump(sample, j, rows)]
    if found and sample.groups is None:  # copies agree with each other too
        once = without_copies(sample)
        found = [j for j in found if _labels_jump(once, j, rows)]
    return found


def _labels_jump(sample: "Sample", feature: int, rows: np.ndarray | slice) -> bool:
    """Von Neumann's successive differences, of a label's standardised mean m_k at each value.

    R = mean_k (m_k - m_k+1)² / (1/n_k + 1/n_k+1) is near 1 if the label follows the number
    smoothly. For codes it is as large as B = Σ n_k m_k² / (K - 1), the variance between values.
    """
    values = sample.column(sample.n_labels + feature)[rows]
    is_known = ~np.isnan(values)
    _, level, counts = np.unique(values[is_known], return_inverse=True, return_counts=True)
    if not _MOST_FITTED_VALUES < len(counts) <= len(level) / 2:
        return False
    labels = sample.labels[rows][is_known]
    spread = labels[:: 1 + len(labels) // 2000].std(axis=0)
    for label in np.argsort(-spread, kind="stable")[: min(_MOST_LABELS, np.count_nonzero(spread))]:
        y = labels[:, label].astype(np.float64)
        y = (y - y.mean()) / y.std()
        means = np.bincount(level, y) / counts
        jumps = np.mean(np.diff(means) ** 2 / (1 / counts[1:] + 1 / counts[:-1]))
        between = counts @ means**2 / (len(counts) - 1)
        kurtosis = max(np.mean(np.square(y * y)) - 3, 0)
        noise = np.sqrt((3 + 2 * kurtosis * np.mean(1 / counts)) / len(counts))
        if jumps - 1 > max(6 * noise, (between - 1) / 3):
            return True
    return False
