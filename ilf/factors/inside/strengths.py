"""How strongly each pair of labels depends given the features, on one scale for rare and common.

A plain correlation is capped by the labels' frequencies, so labels would cluster by rarity. Binary
pairs therefore get a tetrachoric correlation, from their odds ratio. A label of several values is
reduced to one score first.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, special
from scipy.spatial.distance import squareform

from ilf.data.chunks import row_chunks
from ilf.factors.findings import PairTests
from ilf.factors.inside.errors import Errors, leading_direction
from ilf.factors.inside.odds import SIGNS, Counts, Sizes

#: Rows added to each cell, seen and expected alike, so that one coincidence is not a strong tie.
_PRIOR_ROWS = 0.5
#: Labels crowd each other out if this share of pairs is seen together less than expected.
_MOSTLY = 0.8


class Strengths(NamedTuple):
    """For each pair of labels, or as square matrices with a diagonal of 0.

    Attributes
    ----------
    value, error : the correlation on the common scale, and its standard error.
    plain : Pearson's correlation of the errors, which is nearer to what a tie is worth.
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
        share, width = 0.5, 10.0
        for _ in range(15):
            odds = special.logit(share) + (squares * (1 - 1 / width) - np.log(width)) / 2
            chance = special.expit(odds)
            share = (chance[pairs].sum() + 1) / (len(pairs[0]) + 2)
            width = (chance[pairs] @ squares[pairs].clip(0, 30) + 10) / (chance[pairs].sum() + 1)
        return Strengths(*(matrix * chance for matrix in self))


def find_strengths(errors: Errors, counts: Counts, pairs: PairTests) -> Strengths:
    """Each pair's correlation, in the order of `PairTests`."""
    value, error, plain = _between_scores(errors)
    tables = counts.tables
    expected = tables.cells + _PRIOR_ROWS
    seen = np.maximum(expected + SIGNS * tables.score, _PRIOR_ROWS)
    log_ratio = (SIGNS * np.log(seen / expected)).sum(axis=0)
    spread = _spread(log_ratio, seen, expected) * np.sqrt(tables.design_effect)
    rates = (expected[0] + expected[1:3]) / expected.sum(axis=0)
    value[counts.positions], error[counts.positions] = _tetrachoric(log_ratio, spread, *rates)
    # Dependence that changes sign with a feature cancels out of a correlation.
    changes = (pairs.sign == 0) & (pairs.modifier >= 0) & (pairs.log_adjusted < np.log(0.05))
    value[changes] = plain[changes] = pairs.effect[changes]
    return Strengths(*(values.astype(np.float32) for values in (value, error, plain)))


def among(strengths: Strengths, sizes: Sizes, pairs: np.ndarray) -> Strengths:
    """The matrices of one group of labels, from the positions of its pairs.

    If the labels crowd each other out, as tags do where most rows get one, that is taken as the
    norm, and a pair's strength is by how much it is together more often than the norm.
    """
    value, error, plain = (values[pairs].astype(np.float64) for values in strengths)
    observed, expected = sizes.observed[pairs], sizes.expected[pairs]
    if are_crowded(sizes, pairs):
        norm = expected * observed.sum() / expected.sum() + _PRIOR_ROWS
        log_ratio = np.log((observed + _PRIOR_ROWS) / norm).clip(0)
        spread = _spread(log_ratio, observed[None] + _PRIOR_ROWS, norm[None])
        value, error = _tetrachoric(log_ratio, spread, 0.1, 0.1)
        value, error = np.where(log_ratio > 0, (value, error), 0)
        plain = value / 2  # about what it is for labels that are on in a tenth of the rows
    return Strengths(*(squareform(values.astype(np.float64)) for values in (value, error, plain)))


def are_crowded(sizes: Sizes, pairs: np.ndarray) -> bool:
    """Whether most of some pairs, by their expected rows, are together clearly less often."""
    observed, expected = sizes.observed[pairs], sizes.expected[pairs]
    return len(pairs) >= 6 and expected[observed < 0.8 * expected].sum() > _MOSTLY * expected.sum()


def precision_of(correlations: np.ndarray, ridge: float) -> np.ndarray:
    """The inverse of a matrix whose diagonal is left 0, once that is 1 + ridge, or high enough."""
    values, vectors = linalg.eigh(correlations)
    return np.asarray((vectors / (values + max(1, -values[0]) + ridge)) @ vectors.T)


def _spread(log_ratio: np.ndarray, seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The standard error at which a log ratio's z² is the deviance of its cells, (cells, pairs).

    Unlike Wald's, it is fair to a few coincidences of rare labels, and to an empty cell.
    """
    cells = seen - _PRIOR_ROWS, (expected - _PRIOR_ROWS).clip(1e-9)
    deviance = 2 * special.kl_div(*cells).sum(axis=0)
    wald = np.sqrt((cells[1] / expected**2).sum(axis=0))
    return np.where(deviance > 1e-3, np.abs(log_ratio) / np.sqrt(deviance.clip(1e-3)), wald)


def _tetrachoric(
    log_ratio: np.ndarray, spread: np.ndarray, first: np.ndarray | float, second: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """cos(π / (1 + ψ^c)) (Bonett and Price, 2005), and its error from that of log ψ.

    Here c = (1 - |p₁ - p₂| / 5 - (1/2 - the smallest margin)²) / 2, for the labels' rates p₁, p₂.
    """
    from_half = np.maximum(np.abs(first - 0.5), np.abs(second - 0.5))
    power = (1 - np.abs(first - second) / 5 - from_half**2) / 2
    angle = special.expit(-power * log_ratio)
    slope = np.pi * np.sin(np.pi * angle) * power * angle * (1 - angle)
    return np.cos(np.pi * angle), slope * spread


def _between_scores(errors: Errors) -> Strengths:
    """Pearson's correlation of the labels' scores, in the rows that have both.

    A binary label's part is raised as in a biserial correlation, by √(p (1 - p)) / φ(Φ⁻¹(p)).
    """
    sample, questions = errors.sample, errors.questions
    mix = (questions.owner == np.arange(sample.n_labels)[:, None]) * _score_weights(errors)
    products, squares, n_rows = np.zeros((3, sample.n_labels, sample.n_labels))
    for rows in row_chunks(errors.n_rows, len(errors.e), 1000):
        scores, weights = errors.e[:, rows], errors.weights[rows]
        if not sample.is_binary:
            scores = mix.astype(np.float32) @ scores
        known = np.ones((1, len(weights)), dtype=np.float32)
        if sample.observed is not None:
            known = sample.observed[rows].T.astype(np.float32)
        products += (scores * weights) @ scores.T
        squares += scores**2 @ (known * weights).T
        n_rows += known @ (known * weights).T
    # The floor keeps two labels that the features determine from correlating by rounding.
    plain = products / np.sqrt(squares.clip(0.05) * squares.T.clip(0.05))
    error = np.sqrt(np.mean(errors.weights**2) * errors.inflation / (n_rows + 1))
    rates = errors.p[questions.first[:-1]].mean(axis=1)
    density = np.exp(-(special.ndtri(rates) ** 2) / 2) / np.sqrt(2 * np.pi)
    raised = np.where(sample.n_values <= 2, np.sqrt(rates * (1 - rates)) / density, 1)
    pairs, scale = np.triu_indices(sample.n_labels, 1), np.outer(raised, raised)
    return Strengths(
        *(values[pairs].clip(-1, 1) for values in (plain * scale, error * scale, plain))
    )


def _score_weights(errors: Errors) -> np.ndarray:
    """Each question's part in its label's score.

    An ordered label's score is its rank. An unordered one's is the mix of its questions that
    correlates most with the other labels' questions.
    """
    weights, owner = errors.questions.steps.copy(), errors.questions.owner
    sizes = np.sqrt(np.maximum(errors.e**2 @ errors.weights, 1))
    for label in np.flatnonzero(~errors.sample.ordered):
        own = owner == label
        across = (errors.e[own] * errors.weights) @ errors.e.T / np.outer(sizes[own], sizes)
        weights[own] = leading_direction(across[:, ~own] @ across[:, ~own].T) / sizes[own]
    return weights
