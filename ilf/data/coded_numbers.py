"""Whole numbers that behave as codes, such as postcodes: their value matters, not their order."""

import numpy as np
import pandas as pd
from scipy import sparse

from ilf.data.design import as_dense
from ilf.data.features import Matrix
from ilf.data.label_sets import set_keys

#: A number with no more values than this gets a knot at each, so their order does not matter.
_MOST_FITTED_VALUES = 32
#: A table with more columns of whole numbers than this holds counts or pixels, not codes.
_MOST_CODE_COLUMNS = 40
_MOST_LABELS = 32
#: Features tell rows apart if they alone give this share of the distinct rows. A convention.
_LEAST_SHARE_TOLD_APART = 0.9


def numbers_like_codes(
    features: Matrix, is_open: np.ndarray, labels: np.ndarray, groups: np.ndarray | None
) -> list[int]:
    """Of the features marked ``is_open``, those of whole numbers across which the labels jump."""
    n_rows = len(labels)
    if sparse.issparse(features):
        is_open = is_open & (2 * np.diff(features.indptr) > n_rows)
    if n_rows <= 2 * _MOST_FITTED_VALUES or not is_open.any():
        return []
    some = np.nan_to_num(as_dense(features[:: 1 + n_rows // 500, is_open]))
    is_whole = (some == np.round(some)).all(axis=0) & (np.ptp(some, axis=0) >= _MOST_FITTED_VALUES)
    candidates = np.flatnonzero(is_open)[is_whole].tolist()
    if len(candidates) > _MOST_CODE_COLUMNS:
        return []
    columns = {j: as_dense(features[:, [j]]).ravel() for j in candidates}
    rows = np.arange(n_rows) if groups is None else np.unique(groups, return_index=True)[1]
    found = [j for j in candidates if _labels_jump(columns[j][rows], labels[rows])]
    if found and groups is None:  # duplicate rows agree with each other too
        rows = _unrepeated_rows(features, labels)
        found = [j for j in found if _labels_jump(columns[j][rows], labels[rows])]
    return found


def _unrepeated_rows(features: Matrix, labels: np.ndarray) -> np.ndarray:
    """Each distinct row once, if rows that tie on the features mostly tie on the labels too.

    Otherwise ties are honest, unless the whole table was repeated.
    """
    known = features.copy()
    np.nan_to_num(known.data if sparse.issparse(known) else known, copy=False)
    projection = known @ np.random.default_rng(0).random(features.shape[1])
    by_features = pd.factorize(projection)[0]
    by_both = by_features * len(labels) + pd.factorize(set_keys(labels))[0]
    _, first, counts = np.unique(by_both, return_index=True, return_counts=True)
    if by_features.max() + 1 >= _LEAST_SHARE_TOLD_APART * len(first):
        return np.asarray(first)
    return np.repeat(first, counts // np.gcd.reduce(counts))


def _labels_jump(values: np.ndarray, labels: np.ndarray) -> bool:
    """Von Neumann's successive differences, of a label's standardised mean m_k at each value.

    R = mean_k (m_k - m_k+1)² / (1/n_k + 1/n_k+1) is near 1 if the label follows the number
    smoothly. For codes it is as large as B = Σ n_k m_k² / (K - 1), the variance between values.
    """
    is_known = ~np.isnan(values)
    _, level, counts = np.unique(values[is_known], return_inverse=True, return_counts=True)
    if not _MOST_FITTED_VALUES < len(counts) <= len(level) / 2:
        return False
    labels = labels[is_known]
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
