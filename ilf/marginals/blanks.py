"""Blank features. What a blank hides from two labels' models looks like dependence between them.

A feature with the deviance D = -2 log p in a label's model, over the n rows that have it, is worth
h = D / n to a row: there it moves the probability by about √(h p (1 - p)). A row's blanks hide the
sum of their h. Two labels that lose the same h in each of m rows get a false z-score of Σ h / √m.

So a label is tested on the rows whose blanks hide least, and the rest of what they hide counts as
model error. As many rows are kept as make the test strongest: m / (1 + z² / 2) is greatest.
With a few blanks in features that matter, those are the complete rows.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ilf.data.sample import Sample
from ilf.marginals.protocol import Marginals

#: The cost of a false z-score's square, as a share of the variance. Tuned on synthetic blanks.
_COST = 0.5


class Blanks(NamedTuple):
    """For each label and row: whether the row is used, and the h that its blanks hide."""

    is_used: np.ndarray
    hidden: np.ndarray


def find_blanks(sample: Sample, models: Marginals) -> Blanks | None:
    """None if no feature that the models read is ever blank."""
    variables = models.strata.variables
    is_blank = _blank_cells(sample)[:, variables - sample.n_labels]
    if is_blank.nnz == 0 or sample.probabilities is not None:
        return None
    share_known = 1 - is_blank.sum(axis=0) / sample.n_rows
    is_used = np.ones((sample.n_labels, sample.n_rows), dtype=bool)
    hidden = np.empty(is_used.shape, dtype=np.float32)
    for label, log_p in enumerate(models.features):
        is_observed = sample.rows_with([label])
        deviances = -2 * np.array([log_p.get(v, 0.0) for v in variables.tolist()])
        # What a model of all features gains on the chosen ones is spread over the others.
        gain, _ = models.gains[label]
        is_other = deviances == 0
        deviances[is_other] = 2 * max(gain, 0) / max(is_other.sum(), 1)
        n_rows = np.maximum(share_known * is_observed[models.strata.rows].sum(), 1)
        hidden[label] = is_blank @ (deviances / n_rows)
        if is_observed.any():
            is_used[label] = hidden[label] <= _most_hidden(hidden[label, is_observed])
    return Blanks(is_used, hidden)


def _blank_cells(sample: Sample) -> sparse.csc_array:
    if not sparse.issparse(sample.features):
        return sparse.csc_array(np.isnan(sample.features))
    cells = sparse.csc_array(sample.features, copy=True)
    cells.data = np.isnan(cells.data)
    cells.eliminate_zeros()
    return cells


def _most_hidden(hidden: np.ndarray) -> float:
    """The largest h of a row that is kept."""
    values, counts = np.unique(hidden, return_counts=True)
    n_rows = np.cumsum(counts)
    false_z = np.cumsum(values * counts) / np.sqrt(n_rows)
    return float(values[np.argmax(n_rows / (1 + _COST * false_z**2))])
