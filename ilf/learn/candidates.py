"""Each row's own candidate sets, as one sparse table."""

import numpy as np
from scipy import sparse

from ilf.datasets.label_sets import label_sets
from ilf.decision import FactorTable


def candidate_table(sets: np.ndarray, weights: np.ndarray) -> FactorTable:
    """From (rows, candidates, labels) sets and their weights, which are scaled to sum to 1."""
    n_rows, width, n_labels = sets.shape
    distinct, _, codes = label_sets(sets.reshape(-1, n_labels))
    shares = (weights / weights.sum(axis=1, keepdims=True)).ravel()
    entries = shares, (np.arange(n_rows).repeat(width), codes)
    return FactorTable(
        range(n_labels), distinct, sparse.csr_array(entries, (n_rows, len(distinct)))
    )
