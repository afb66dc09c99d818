"""How strongly each pair of labels depends given the features, on one scale for rare and common.

A plain correlation is capped by the labels' frequencies, so labels would cluster by rarity. Binary
pairs therefore get a tetrachoric correlation, from their odds ratio. A label of several values is
reduced to one score first. A strength's standard error follows from its `covariance_z`.

References
----------
Bonett and Price (2005), Inferential methods for the tetrachoric correlation coefficient.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg, special
from scipy.spatial.distance import squareform

from ilf.data.chunks import row_chunks
from ilf.factors.findings import PairTests
from ilf.factors.inside.latent import leading_direction
from ilf.factors.inside.odds import SIGNS, Tables
from ilf.factors.inside.residuals import LabelResiduals
from ilf.factors.inside.sizes import Cells, Sizes
from ilf.independence.residual.screening import covariance_z

#: Rows added to each cell, seen and expected alike, so that one coincidence is not a strong tie.
#: This is Haldane's correction.
_PRIOR_ROWS = 0.5
# The next constants are tuned, not derived.
#: Labels crowd each other out if this share of their expected coincidences is in pairs that have
#: under this share of theirs. Fewer pairs than four labels make are never said to.
_MOST_PAIRS = 0.8
_CLEARLY_FEWER = 0.8
_FEWEST_PAIRS = 6
#: Crowded labels are all put on the scale of labels with this rate, where a plain correlation is
#: about this share of the tetrachoric one.
_TYPICAL_RATE = 0.1
_PLAIN_SHARE = 0.5
#: The prior of `without_noise`: dependent pairs' z-scores have this variance. One z² counts for at
#: most this much towards it, so that a few strong pairs do not silence the moderate ones.
_PRIOR_VARIANCE = 10.0
_MOST_SQUARE = 30.0
_N_EM_STEPS = 15
#: The level at which an edge that changes sign counts with its own effect.
_LEVEL = 0.05
#: Keeps two labels that the features determine from correlating by rounding.
_LEAST_SQUARES = 0.05
_FEWEST_ROWS_AT_ONCE = 1000


class Strengths(NamedTuple):
    """For each pair of labels, or as square matrices with a diagonal of 0.

    Attributes
    ----------
    value, error : the correlation on the common scale, and its standard error.
    plain : Pearson's correlation of the residuals, which is nearer to what a tie is worth.
    """

    value: np.ndarray
    error: np.ndarray
    plain: np.ndarray

    def without_noise(self) -> "Strengths":
        """The square matrices, times each pair's chance of depending at all.

        That chance is a posterior in which z-scores are standard normal for some pairs, and wider
        for the others. Both the share and the width are fitted by EM. Where all pairs depend it is
        1, and among rare labels it silences the many single coincidences.
        """
        squares = (self.value / self.error.clip(1e-6)) ** 2
        pairs = np.triu_indices(len(squares), 1)
        share = 0.5
        variance = _PRIOR_VARIANCE
        for _ in range(_N_EM_STEPS):
            log_ratio = (squares * (1 - 1 / variance) - np.log(variance)) / 2
            chance = special.expit(special.logit(share) + log_ratio)
            n_dependent = chance[pairs].sum()
            share = (n_dependent + 1) / (len(pairs[0]) + 2)
            total_square = chance[pairs] @ squares[pairs].clip(0, _MOST_SQUARE)
            variance = (total_square + _PRIOR_VARIANCE) / (n_dependent + 1)
        return Strengths._make(matrix * chance for matrix in self)


def find_strengths(data: LabelResiduals, cells: Cells, pairs: PairTests) -> Strengths:
    """Each pair's correlation, in the order of `PairTests`."""
    upper = np.triu_indices(data.sample.n_labels, 1)
    scores = _label_scores(data)
    plain = _correlations(data, scores)[upper]
    raised = _biserial_factors(data)
    value = (plain * np.outer(raised, raised)[upper]).clip(-1, 1)
    value[cells.pair[cells.is_binary]] = _of_tables(cells.tables)[cells.is_binary]
    scores = scores * np.sqrt(data.weights)
    z = covariance_z(scores, scores)[upper] / math.sqrt(data.inflation)
    # k coincidences of rare labels reach only √k there, so the pair's own test may know more.
    tested_z = -special.ndtri_exp(np.nan_to_num(pairs.log_p) - math.log(2))
    error = _error(value, np.maximum(np.abs(z), tested_z))
    # Dependence that changes sign with a feature cancels out of a correlation.
    changes = (pairs.sign == 0) & (pairs.modifier >= 0) & (pairs.log_adjusted < np.log(_LEVEL))
    value[changes] = plain[changes] = pairs.effect[changes]
    return Strengths(value.astype(np.float32), error.astype(np.float32), plain.astype(np.float32))


def among(strengths: Strengths, sizes: Sizes, pairs: np.ndarray) -> Strengths:
    """The matrices of one group of labels, from the positions of its pairs."""
    if are_crowded(sizes, pairs):
        own = _beyond_crowding(sizes.observed[pairs], sizes.expected[pairs])
    else:
        own = Strengths._make(values[pairs] for values in strengths)
    return Strengths._make(squareform(values.astype(np.float64)) for values in own)


def are_crowded(sizes: Sizes, pairs: np.ndarray) -> bool:
    """Whether labels crowd each other out, as tags do where most rows get one."""
    expected = sizes.expected[pairs]
    is_rarer = sizes.observed[pairs] < _CLEARLY_FEWER * expected
    return len(pairs) >= _FEWEST_PAIRS and expected[is_rarer].sum() > _MOST_PAIRS * expected.sum()


def precision_of(correlations: np.ndarray, ridge: float) -> np.ndarray:
    """The inverse of a matrix whose diagonal is left 0, once that is 1 + ridge, or high enough."""
    values, vectors = linalg.eigh(correlations)
    diagonal = max(1, -values[0]) + ridge
    return np.asarray((vectors / (values + diagonal)) @ vectors.T)


def _beyond_crowding(observed: np.ndarray, expected: np.ndarray) -> Strengths:
    """By how much each pair is together more often than is the norm among these labels."""
    norm = expected * observed.sum() / expected.sum()
    log_ratio = np.log((observed + _PRIOR_ROWS) / (norm + _PRIOR_ROWS)).clip(0)
    value = np.where(log_ratio > 0, _tetrachoric(log_ratio, _TYPICAL_RATE, _TYPICAL_RATE), 0)
    poisson_deviance = 2 * special.kl_div(observed, norm.clip(1e-9))
    return Strengths(value, _error(value, np.sqrt(poisson_deviance.clip(0))), _PLAIN_SHARE * value)


def _error(value: np.ndarray, z: np.ndarray) -> np.ndarray:
    """A correlation's standard error, if ``z`` is that of its Fisher transform."""
    size = np.abs(value).clip(0, 0.999)
    return np.asarray(((1 - size**2) * np.arctanh(size) / np.abs(z).clip(1e-6)).clip(0, 1))


def _of_tables(tables: Tables) -> np.ndarray:
    """The table that independence expects, with the residuals' covariance moved to its diagonal."""
    expected = tables.expected_counts + _PRIOR_ROWS
    covariance = (SIGNS * tables.totals).sum(axis=0)
    seen = np.maximum(expected + SIGNS * covariance, _PRIOR_ROWS)
    log_ratio = (SIGNS * np.log(seen / expected)).sum(axis=0)
    both, only_first, only_second, _ = expected / expected.sum(axis=0)
    return _tetrachoric(log_ratio, both + only_first, both + only_second)


def _tetrachoric(
    log_ratio: np.ndarray, first_rate: np.ndarray | float, second_rate: np.ndarray | float
) -> np.ndarray:
    """cos(π / (1 + ψ^c)), with c = (1 - |p₁ - p₂| / 5 - (1/2 - the smallest margin)²) / 2."""
    from_half = np.maximum(np.abs(first_rate - 0.5), np.abs(second_rate - 0.5))
    power = (1 - np.abs(first_rate - second_rate) / 5 - from_half**2) / 2
    return np.asarray(np.cos(np.pi * special.expit(-power * log_ratio)))


def _biserial_factors(data: LabelResiduals) -> np.ndarray:
    """A binary label's correlation with a score is raised by √(p (1 - p)) / φ(Φ⁻¹(p))."""
    rates = data.p[data.dichotomies.first[:-1]].mean(axis=1)
    density = np.exp(-(special.ndtri(rates) ** 2) / 2) / np.sqrt(2 * np.pi)
    return np.where(data.sample.n_values <= 2, np.sqrt(rates * (1 - rates)) / density, 1)


def _correlations(data: LabelResiduals, scores: np.ndarray) -> np.ndarray:
    """Pearson's correlation of each two labels' scores, in the rows that have both."""
    products = np.zeros((len(scores), len(scores)))
    squares = np.zeros_like(products)
    for rows in row_chunks(data.n_rows, len(scores), _FEWEST_ROWS_AT_ONCE):
        weights = data.weights[None, rows]
        products += (scores[:, rows] * weights) @ scores[:, rows].T
        if data.sample.observed is not None:
            weights = weights * data.sample.observed[rows].T
        squares += scores[:, rows] ** 2 @ weights.T
    squares = squares.clip(_LEAST_SQUARES)
    return np.asarray((products / np.sqrt(squares * squares.T)).clip(-1, 1))


def _label_scores(data: LabelResiduals) -> np.ndarray:
    """Each label's residual as one score, (labels, rows).

    An ordered label's score is its rank. An unordered one's is the mix of its dichotomies that
    correlates most with the other labels' dichotomies.
    """
    if data.sample.is_binary:
        return data.residuals
    owner = data.dichotomies.owner
    loadings = 2 * data.dichotomies.steps
    norms = np.sqrt(np.maximum(data.residuals**2 @ data.weights, 1))
    for label in np.flatnonzero(~data.sample.ordered):
        is_own = owner == label
        products = (data.residuals[is_own] * data.weights) @ data.residuals.T
        across = (products / np.outer(norms[is_own], norms))[:, ~is_own]
        mix = leading_direction(across @ across.T) / norms[is_own]
        loadings[is_own] = mix / np.linalg.norm(mix)
    by_label = (owner == np.arange(data.sample.n_labels)[:, None]) * loadings
    return np.asarray(by_label.astype(np.float32) @ data.residuals)
