"""What every reader and generator returns."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features and labels with the same rows.

    Attributes
    ----------
    X : numeric columns, and ``category`` columns for nominal features. A sparse file gives
        sparse columns whose fill value is 0.
    Y : one column of 0 and 1 per label, with NaN where the file has no value.
    ids : columns that identify rows. They are not features.
    weights : the rows' weights, if the file gives any.
    notes : what the reader inferred or left out, one sentence each.
    factors : the true label factors, for synthetic data.
    """

    X: pd.DataFrame
    Y: pd.DataFrame
    ids: pd.DataFrame | None = None
    weights: pd.Series | None = None
    notes: tuple[str, ...] = ()
    factors: tuple[tuple[str, ...], ...] | None = None
