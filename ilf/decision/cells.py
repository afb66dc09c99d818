"""Each label's distribution given all the other labels of its row."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ilf.decision.product import Tables, log_probability, n_values_of
from ilf.decision.table import UNKNOWN


class CellFit(NamedTuple):
    """For each cell, (rows, labels): its value's probability or NaN, and the likeliest value."""

    probabilities: np.ndarray
    best: np.ndarray


def given_the_others(tables: Tables, states: np.ndarray) -> CellFit:
    """P(y_j = v | the row's other labels) = p(y with y_j = v) / Σ_u p(y with y_j = u).

    Only the label's own factor matters, and its unknown labels are summed over. A tie for the
    likeliest value goes to the value that the cell has.
    """
    n_values = n_values_of(tables)
    fit = CellFit(np.full(states.shape, np.nan), states.copy())
    for table in tables:
        as_given = log_probability([table], np.arange(len(states)), states)
        for label in table.labels:
            rows = np.flatnonzero(states[:, label] != UNKNOWN)
            given = states[rows, label]
            changed = states[rows]
            # Column k is for the value k places after the given one, counted round.
            logs = np.tile(as_given[rows, None], n_values[label])
            for shift in range(1, n_values[label]):
                changed[:, label] = (given + shift) % n_values[label]
                logs[:, shift] = log_probability([table], rows, changed)
            fit.probabilities[rows, label] = softmax(logs, axis=1)[:, 0]
            fit.best[rows, label] = (given + logs.argmax(axis=1)) % n_values[label]
    return fit
