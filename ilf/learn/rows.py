"""Which rows a learner gets, and what their weights mean.

A weight says how much of the population a row stands for. So only the weights' ratios count, and
a row of weight 0 is a row that is not there.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ilf.data.features import check_same_rows
from ilf.data.frames import as_pandas, check_same_order
from ilf.data.sample import Sample, read_weights
from ilf.data.tables import as_table


class GivenRows(NamedTuple):
    """The arguments of a fit, as the user gave them. ``kept`` has their places, if some went."""

    X: Any
    Y: Any
    weights: Any
    groups: Any
    kept: np.ndarray | None = None


def without_weightless(X: Any, Y: Any, weights: Any, groups: Any) -> GivenRows:
    """Drop rows of weight 0 before anything is read, so that they add no word, value or tag."""
    given = GivenRows(X, Y, weights, groups)
    values = np.asarray(weights)
    if values.ndim != 1 or values.all() or X is None or Y is None:
        return given
    check_same_order(X=X, Y=Y, groups=groups, sample_weight=weights)
    table = as_table(X)
    Y = as_pandas(Y)
    check_same_rows(table, np.empty(_n_rows(Y)))
    read_weights(weights, table.shape[0])
    kept = np.flatnonzero(values)
    if np.ndim(groups) and len(groups) == len(values):
        groups = take_rows(groups, kept)
    return GivenRows(take_rows(table, kept), take_rows(Y, kept), values[kept], groups, kept)


def take_rows(table: Any, rows: np.ndarray) -> Any:
    """Some rows of a frame, a column, a list, or a dense or sparse array."""
    if isinstance(table, pd.DataFrame | pd.Series):
        return table.iloc[rows]
    if isinstance(table, list | tuple):
        return [table[row] for row in rows]
    return table.tocsr()[rows] if sparse.issparse(table) else np.asarray(table)[rows]


def with_mean_weight_1(sample: Sample) -> Sample:
    """So that a penalty weighs as much against the rows at any scale of the weights."""
    if sample.weights is None:
        return sample
    weights = sample.weights / sample.weights.max()
    return replace(sample, weights=None if (weights == 1).all() else weights / weights.mean())


def without_huge_groups(sample: Sample) -> Sample:
    """A group with over a third of the rows fits in no fold, so its rows are dealt one by one."""
    if sample.groups is None:
        return sample
    is_huge = 3 * np.bincount(sample.groups)[sample.groups] > sample.n_rows
    if is_huge.all():
        return replace(sample, groups=None)
    own = sample.groups.max() + np.cumsum(is_huge)
    return replace(sample, groups=np.where(is_huge, own, sample.groups))


def _n_rows(Y: Any) -> int:
    return (
        Y.shape[0]
        if hasattr(Y, "shape")
        else len(Y)
        if hasattr(Y, "__len__")
        else len(np.asarray(Y))
    )
