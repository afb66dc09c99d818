"""The distinct label sets of a matrix of labels."""

from typing import NamedTuple

import numpy as np
import pandas as pd

#: The code of a missing label, where one array holds both values and gaps.
GAP = 255


class LabelSets(NamedTuple):
    """Distinct sets, commonest first; how often each occurs; and each row's set."""

    sets: np.ndarray
    counts: np.ndarray
    codes: np.ndarray


def with_gaps(labels: np.ndarray, observed: np.ndarray | None) -> np.ndarray:
    """The codes, with `GAP` where a label is missing."""
    return labels if observed is None else np.where(observed, labels, np.uint8(GAP))


def set_keys(values: np.ndarray) -> np.ndarray:
    """One sortable value for each row of a matrix of small whole numbers."""
    packed = np.packbits(values, axis=1) if values.max(initial=0) <= 1 else values
    if packed.shape[1] > 8:
        return np.ascontiguousarray(packed).view(f"S{packed.shape[1]}").ravel()
    padded = np.zeros((len(packed), 8), dtype=np.uint8)
    padded[:, : packed.shape[1]] = packed
    return padded.view(">u8").ravel().astype(np.uint64)


def label_sets(values: np.ndarray, weights: np.ndarray | None = None) -> LabelSets:
    """Count the distinct rows. Equal counts go by value, so the rows' order does not matter."""
    codes, uniques = pd.factorize(set_keys(values), sort=True)
    counts = np.bincount(codes, weights)
    example = np.empty(len(uniques), dtype=np.intp)
    example[codes] = np.arange(len(codes))
    order = np.argsort(-counts, kind="stable")
    return LabelSets(values[example[order]], counts[order], np.argsort(order)[codes])


def rarer_counts(labels: np.ndarray, observed: np.ndarray | None = None) -> np.ndarray:
    """In how many rows each label is observed with another value than its commonest."""
    n_rows = len(labels) if observed is None else observed.sum(axis=0)
    counts = [
        np.count_nonzero(labels == v, axis=0) for v in range(1, int(labels.max(initial=1)) + 1)
    ]
    return n_rows - np.max([*counts, n_rows - sum(counts)], axis=0)


def find_sets(known: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each row's position among the distinct rows ``known``, or -1."""
    keys = set_keys(np.concatenate([known, values]))
    codes = pd.factorize(keys)[0][len(known) :]
    return np.where(codes < len(known), codes, -1)
