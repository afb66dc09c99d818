"""The distinct features of a sample, each cut into a few strata."""

import hashlib
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ilf.data.features import Matrix
from ilf.data.levels import Levels, cut_into_levels
from ilf.data.sample import Sample

#: Enough to show a U shape or a wave, with rows left in each. Tuned on the synthetic benchmarks.
_N_STRATA = 6


class Strata(NamedTuple):
    """The features numbered ``variables``, in the given ``rows``, as ``levels``.

    Constants and copies are left out, and the order depends on the values alone.
    """

    rows: np.ndarray
    variables: np.ndarray
    levels: Levels

    @classmethod
    def of(cls, sample: Sample, rows: np.ndarray) -> "Strata":
        features = sample.features if len(rows) == sample.n_rows else sample.features[rows]
        kept = _distinct_columns(features)
        levels = cut_into_levels(features[:, kept], sample.categorical[kept], _N_STRATA, True)
        return cls(rows, kept + sample.n_labels, levels)


def _distinct_columns(matrix: Matrix) -> np.ndarray:
    """The first of each set of equal columns, constants apart, ordered by a hash of the values."""
    columns = sparse.csc_array(matrix) if sparse.issparse(matrix) else None
    first: dict[bytes, int] = {}
    for j in range(matrix.shape[1]):
        if columns is None:
            rows = np.flatnonzero(matrix[:, j])
            values = matrix[rows, j]
        else:
            stored = slice(*columns.indptr[j : j + 2])
            rows = columns.indices[stored]
            values = columns.data[stored]
        values = np.fmin(values, np.inf, dtype=np.float64)  # every NaN becomes infinity
        if len(rows) and (len(rows) < matrix.shape[0] or values.min() < values.max()):
            content = rows.astype(np.int32).tobytes() + values.tobytes()
            first.setdefault(hashlib.sha256(content).digest(), j)
    return np.array([first[key] for key in sorted(first)], dtype=np.int64)
