"""Whole numbers that behave as codes, such as postcodes: their value matters, not their order."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

#: A number with no more values than this gets a knot at each, so their order does not matter.
_MOST_FITTED_VALUES = 32
#: A table with more columns of whole numbers than this holds counts or pixels, not codes.
_MOST_CODE_COLUMNS = 40
_MOST_LABELS = 32
#: Features tell rows apart if they alone give this share of the distinct rows. A convention.
_LEAST_SHARE_TOLD_APART = 0.9


def numbers_like_codes(
    numbers: Mapping[Any, Any],
    features: Sequence[Any],
    labels: pd.DataFrame,
    groups: np.ndarray | None,
) -> list[Hashable]:
    """The columns of whole ``numbers`` across which the labels jump.

    ``features`` are all the columns that describe the rows. ``labels`` holds codes, or NaN.
    """
    n_rows = len(labels)
    if n_rows <= 2 * _MOST_FITTED_VALUES:
        return []
    candidates = {}
    for name, array in numbers.items():
        if array.dtype.kind not in "iuf" or isinstance(array, pd.arrays.SparseArray):
            continue
        if isinstance(array, np.ndarray) and np.isfinite(array[0]) and array[0] % 1:
            continue  # the quick way through a wide table of measurements
        some = np.nan_to_num(_as_floats(array[:: 1 + n_rows // 500]), posinf=0, neginf=0)
        if np.ptp(some) >= _MOST_FITTED_VALUES and (some == np.round(some)).all():
            candidates[name] = _as_floats(array)
        if len(candidates) > _MOST_CODE_COLUMNS:
            return []
    if not candidates:
        return []
    spread = labels.iloc[:: 1 + n_rows // 2000].std().reset_index(drop=True)
    codes = labels.iloc[:, spread.nlargest(_MOST_LABELS).index].to_numpy(np.float64)
    rows = np.arange(n_rows) if groups is None else np.unique(groups, return_index=True)[1]
    found = [name for name in candidates if _labels_jump(candidates[name][rows], codes[rows])]
    if found and groups is None:  # duplicate rows agree with each other too
        rows = _unrepeated_rows(features, codes)
        found = [name for name in found if _labels_jump(candidates[name][rows], codes[rows])]
    return found


def _as_floats(array: Any) -> np.ndarray:
    if isinstance(array, np.ndarray):
        return array.astype(np.float64)
    return np.asarray(array.to_numpy(np.float64, na_value=np.nan))


def _row_numbers(columns: Sequence[Any]) -> np.ndarray:
    """The same number for rows that are equal in all the columns."""
    numbers = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        numbers = pd.factorize(numbers * (len(numbers) + 1) + pd.factorize(column)[0] + 1)[0]
    return numbers


def _unrepeated_rows(features: Sequence[Any], labels: np.ndarray) -> np.ndarray:
    """Each distinct row once, if rows that tie on the features mostly tie on the labels too.

    Otherwise ties are honest, unless the whole table was repeated.
    """
    by_features = _row_numbers(features)
    by_both = _row_numbers([by_features, *labels.T])
    _, first, counts = np.unique(by_both, return_index=True, return_counts=True)
    if by_features.max() + 1 >= _LEAST_SHARE_TOLD_APART * len(first):
        return np.asarray(first)
    return np.repeat(first, counts // np.gcd.reduce(counts))


def _labels_jump(values: np.ndarray, labels: np.ndarray) -> bool:
    """Von Neumann's successive differences, of a label's standardised mean m_k at each value.

    R = mean_k (m_k - m_k+1)² / (1/n_k + 1/n_k+1) is near 1 if the label follows the number
    smoothly. For codes it is as large as B = Σ n_k m_k² / (K - 1), the variance between values.
    """
    for label in labels.T:
        is_known = ~np.isnan(values + label)
        _, level, counts = np.unique(values[is_known], return_inverse=True, return_counts=True)
        y = label[is_known]
        if not _MOST_FITTED_VALUES < len(counts) <= len(level) / 2 or np.ptp(y) == 0:
            continue
        y = (y - y.mean()) / y.std()
        means = np.bincount(level, y) / counts
        jumps = np.mean(np.diff(means) ** 2 / (1 / counts[1:] + 1 / counts[:-1]))
        between = counts @ means**2 / (len(counts) - 1)
        kurtosis = max(np.mean(np.square(y * y)) - 3, 0)
        noise = np.sqrt((3 + 2 * kurtosis * np.mean(1 / counts)) / len(counts))
        if jumps - 1 > max(6 * noise, (between - 1) / 3):
            return True
    return False
