"""Two splits of the labels that are worth trying. A union of factors is still a factor.

A test that finds nothing has not shown independence. So blocks are joined while two are related,
and a block with few cases joins the one that it resembles most. For the fine split, related means
that residuals are correlated. For the coarse one, correlated labels count too.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import logit, ndtri

from ilf.data.indicators import by_label
from ilf.data.label_sets import rarer_counts
from ilf.data.sample import Sample
from ilf.independence.residual.screening import covariance_z

Partition = tuple[tuple[int, ...], ...]

# Tuned on the ten benchmark sets and their doubled versions.
#: The cases that a block needs: a number in the fine split, and a share in the coarse one.
_FEWEST_CASES = 30
_LEAST_SHARE = 0.15
#: The chance of joining any two blocks that are unrelated, by Bonferroni's bound.
_JOINING_ALPHA = 0.01

#: A bound on time: each block is fitted several times.
_MOST_BLOCKS = 32
#: Keeps log-odds finite.
_FLOOR = 1e-6


class Splits(NamedTuple):
    coarse: Partition
    fine: Partition


def splits_to_try(factors: Partition, sample: Sample, marginals: np.ndarray) -> Splits:
    """From the factors, and the labels' held-out marginals, (rows, columns)."""
    cases = rarer_counts(sample.labels, sample.observed)
    expected = _expected_ranks(marginals, sample.n_values)
    residuals = _Signals(_deviations(sample, expected))
    centred = _Signals(_deviations(sample, _mean_ranks(sample)))
    both = [residuals, centred]
    seeds, small = _large_and_small(factors, cases, _FEWEST_CASES)

    fine = _attach(small, _join_related(seeds, [residuals]), both)
    fine = _join_related(fine, [residuals])

    related = _join_related(seeds, both)
    large, lesser = _large_and_small(related, cases, _LEAST_SHARE * cases.sum())
    # Labels whose predictions go together need the same features. That shows even for rare ones.
    log_odds = logit(expected.clip(_FLOOR, 1 - _FLOOR))
    predictions = _Signals((log_odds - log_odds.mean(axis=0)).T.astype(np.float32))
    coarse = _attach(lesser + small, large, [predictions])
    return Splits(coarse=coarse, fine=fine)


class _Signals:
    """A centred signal of each label, (labels, rows)."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self.pair_z = np.abs(covariance_z(values, values))

    def z(self, some: Partition, others: Partition) -> np.ndarray:
        """|z| between blocks: that of their summed signals, or of their closest labels if greater.

        The greatest z² among m pairs is about 2 log m by chance, and that is taken off.
        """
        of_sums = np.abs(covariance_z(self._sums(some), self._sums(others)))
        by_label = np.stack([self.pair_z[list(block)].max(axis=0) for block in some])
        closest = np.column_stack([by_label[:, list(block)].max(axis=1) for block in others])
        n_pairs = np.outer([len(block) for block in some], [len(block) for block in others])
        return np.maximum(of_sums, np.sqrt(np.maximum(closest**2 - 2 * np.log(n_pairs), 0)))

    def _sums(self, blocks: Partition) -> np.ndarray:
        return np.stack([self.values[list(block)].sum(axis=0) for block in blocks])


def _large_and_small(
    blocks: Partition, cases: np.ndarray, fewest: float
) -> tuple[Partition, Partition]:
    """The blocks with so many cases, or else the one with most; and the others."""
    totals = {block: cases[list(block)].sum() for block in blocks}
    ordered = tuple(sorted(blocks, key=lambda block: -totals[block]))
    n_large = np.clip(sum(total >= fewest for total in totals.values()), 1, _MOST_BLOCKS)
    return ordered[:n_large], ordered[n_large:]


def _join_related(blocks: Partition, signals: list[_Signals]) -> Partition:
    """Join the two blocks with the greatest z-score, for as long as that is significant."""
    while len(blocks) > 1:
        z = np.triu(np.max([own.z(blocks, blocks) for own in signals], axis=0), 1)
        if z.max() < -ndtri(_JOINING_ALPHA / math.comb(len(blocks), 2) / 2):
            break
        first, second = np.unravel_index(z.argmax(), z.shape)
        others = [block for k, block in enumerate(blocks) if k not in (first, second)]
        blocks = (blocks[first] + blocks[second], *others)
    return _ordered(blocks)


def _attach(small: Partition, large: Partition, signals: list[_Signals]) -> Partition:
    """Add each small block to the large one with which its z-score is greatest."""
    grown = list(large)
    if small:
        z = np.max([own.z(small, large) for own in signals], axis=0)
        for block, nearest in zip(small, z.argmax(axis=1), strict=True):
            grown[nearest] += block
    return _ordered(tuple(grown))


def _ordered(blocks: Partition) -> Partition:
    """As factors are: the largest first."""
    each = [tuple(sorted(block)) for block in blocks]
    return tuple(sorted(each, key=lambda block: (-len(block), block)))


def _ranks(sample: Sample) -> np.ndarray:
    """Each label's value as a number from 0 to 1, (rows, labels)."""
    return np.asarray(sample.labels / (sample.n_values - 1))


def _expected_ranks(marginals: np.ndarray, n_values: np.ndarray) -> np.ndarray:
    by_value = by_label(marginals, n_values)
    return np.column_stack([p @ np.linspace(0, 1, p.shape[1]) for p in by_value])


def _mean_ranks(sample: Sample) -> np.ndarray:
    weights = _cell_weights(sample)
    return np.asarray((weights * _ranks(sample)).sum(axis=0) / (weights.sum(axis=0) + 1e-12))


def _deviations(sample: Sample, expected: np.ndarray) -> np.ndarray:
    """(labels, rows), with 0 for a gap. The product of two holds its row's weight once."""
    deviations = (_ranks(sample) - expected) * np.sqrt(_cell_weights(sample))
    return deviations.T.astype(np.float32, order="C")


def _cell_weights(sample: Sample) -> np.ndarray:
    weights = np.ones(sample.labels.shape)
    if sample.weights is not None:
        weights *= sample.weights[:, None]
    return weights if sample.observed is None else weights * sample.observed
