"""The odds ratio of two binary labels given the features, and the counts behind it.

Each row has a 2 by 2 table of probabilities π_k, and all these tables have one odds ratio ψ. With
V_i = 1 / Σ_k 1 / π_k, the efficient score of log ψ is

    U = Σ_i ± V_i / π_(the row's own cell),    + where the labels agree,

and its information is V = Σ_i V_i. Small errors in the tables' margins do not move it.

All the rows act like one table with the cells c_k = V² / Σ_i V_i² / π_k, from which U rows were
moved onto the diagonal. Reading ψ off that table is exact if the rows are alike, and otherwise a
step towards it. From ψ = 1 the step is a few matrix products for all pairs at once. A pair that
depends takes it from a logistic regression of one label on the other and on both label models.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from ilf._numerics.logistic import fit_newton
from ilf.data.chunks import row_chunks
from ilf.factors.findings import PairTests
from ilf.factors.inside.errors import Errors

#: The sign of each cell in the odds ratio: both on, only the first, only the second, neither.
SIGNS = np.array([1.0, -1.0, -1.0, 1.0])[:, None]
#: Rows times pairs that get a regression though they hardly need one. This bounds the time.
_SPARE_WORK = 1e6
#: The step from ψ = 1 is good enough while it moves log ψ by less than this.
_NEAR_ONE = 0.3
#: The regression's ridge penalties: for the other label, the intercept, and the models' columns.
_PRECISION = np.array([0.03, 0.03, 0.3, 0.3, 0.3, 0.3])


class Tables(NamedTuple):
    """Each pair's rows as one table, at a trial value of its log odds ratio.

    Attributes
    ----------
    cells : (4, pairs), the c_k.
    score : U.
    design_effect : the variance of U over its information.
    """

    log_ratio: np.ndarray
    cells: np.ndarray
    score: np.ndarray
    design_effect: np.ndarray

    def moved(self, rows: np.ndarray, least: np.ndarray | float) -> np.ndarray:
        """The log odds ratio with so many rows moved to the diagonal, and no cell under a floor."""
        cells = np.maximum(self.cells + SIGNS * rows, least)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(self.log_ratio + (SIGNS * np.log(cells / self.cells)).sum(axis=0))


class Sizes(NamedTuple):
    """For each pair of labels, as in `PairTests`. All are NaN unless both labels are binary."""

    odds_ratio: np.ndarray
    odds_ratio_low: np.ndarray
    odds_ratio_high: np.ndarray
    observed: np.ndarray
    expected: np.ndarray


class Counts(NamedTuple):
    """Pairs of binary labels, with their tables at ψ = 1.

    Attributes
    ----------
    positions : where each stands among all the pairs of labels.
    ends : (2, pairs), their questions.
    seen : (4, pairs), the weighted rows in each cell.
    expected : Σ_i P(a | x_i) P(b | x_i).
    """

    positions: np.ndarray
    ends: np.ndarray
    seen: np.ndarray
    expected: np.ndarray
    tables: Tables


def count_pairs(errors: Errors) -> Counts:
    """The first step for every pair of binary labels. Under independence π_k is a product."""
    is_binary = errors.sample.n_values <= 2
    first, second = np.triu_indices(len(is_binary), 1)
    positions = np.flatnonzero(is_binary[first] & is_binary[second])
    a, b = ends = errors.questions.first[np.stack([first[positions], second[positions]])]
    n_questions = len(errors.p)
    sums = np.zeros((8, n_questions, n_questions))
    for rows in row_chunks(errors.n_rows, n_questions, 1000):
        known = np.sqrt(errors.weights[None, rows])
        if errors.asked is not None:
            known = known * errors.asked[:, rows]
        p, on = errors.p[:, rows], errors.y[:, rows] * known
        chance = p * known
        # V_i² / π_k is a product too: of v (1 - p) for a label that is on, and v p if off.
        variance = chance * (1 - p)
        if_off = variance * p
        if_on, e = variance - if_off, on - chance
        factors = [(if_on, if_on), (if_on, if_off), (if_off, if_off), (on, on), (on, known)]
        factors += [(known, known), (chance, chance), (e, e)]
        for total, (left, right) in zip(sums, factors, strict=True):
            total += left @ right.T
    on_on, on_off, off_off, both, first_on, n_rows, expected, score = sums
    parts = np.stack([on_on[a, b], on_off[a, b], on_off[b, a], off_off[a, b]])
    only_a, only_b = first_on[a, b] - both[a, b], first_on[b, a] - both[a, b]
    seen = np.stack([both[a, b], only_a, only_b, n_rows[a, b] - first_on[a, b] - only_b])
    # Differences of weighted sums are exact only up to rounding.
    seen[1:][seen[1:] < np.minimum(1e-5 * n_rows[a, b], 0.2)] = 0
    parts += 1e-20
    effect = np.full(len(a), errors.inflation * np.mean(errors.weights**2))
    tables = Tables(np.zeros(len(a)), parts.sum(axis=0) ** 2 / parts, score[a, b], effect)
    return Counts(positions, ends, seen, expected[a, b], tables)


def find_sizes(errors: Errors, counts: Counts, pairs: PairTests) -> Sizes:
    """Odds ratios with 95% score intervals.

    Where pairs times rows are too many, weak pairs and those far from an edge get no regression.
    """
    tables = Tables(*(values.copy() for values in counts.tables))
    first_step = tables.moved(tables.score, np.minimum(tables.cells, 0.5))
    is_needed = (pairs.log_adjusted[counts.positions] < np.log(0.5)) & (
        np.abs(first_step) > _NEAR_ONE
    )
    is_needed[
        np.argsort(pairs.log_p[counts.positions], kind="stable")[: int(_SPARE_WORK / errors.n_rows)]
    ] = True
    for k in np.flatnonzero(is_needed):
        a, b = counts.ends[:, k]
        found = _by_regression(errors, a, b, float(first_step[k].clip(-4, 4)))
        for values, new in zip(tables, found, strict=True):
            values[..., k] = new
    is_empty = counts.seen < 1e-6
    log_ratio = tables.moved(tables.score, np.minimum(tables.cells, counts.seen.clip(0.1, 0.5)))
    low, high = (_limit(tables, _quantile(errors), side) for side in (-1, 1))
    is_zero, is_infinite = is_empty[[0, 3]].any(axis=0), is_empty[[1, 2]].any(axis=0)
    log_ratio[is_zero] = low[is_zero] = -np.inf
    log_ratio[is_infinite] = high[is_infinite] = np.inf
    logs = np.stack([log_ratio, np.fmin(low, log_ratio), np.fmax(high, log_ratio)])
    logs[:, is_zero & is_infinite] = np.nan  # one of the labels does not vary in these rows
    sizes = np.full((len(Sizes._fields), len(pairs.log_p)), np.nan, dtype=np.float32)
    sizes[:, counts.positions] = *np.exp(logs), counts.seen[0], counts.expected
    return Sizes(*sizes)


def _by_regression(errors: Errors, a: int, b: int, guess: float) -> Tables:
    """One pair's table. The rows' own come from P(b | x) and a fit of P(a | b, x).

    Tables with the two label models as margins would need no fit. But where the labels nearly
    imply or exclude each other, the models' noise would then pass for a far larger ratio.
    """
    weights = (
        errors.weights_of(a) if errors.asked is None else errors.weights_of(a) * errors.asked[b]
    )
    y, p = errors.y[[a, b]], errors.p[[a, b]]
    logits = np.log(p / (1 - p))
    ones = np.ones_like(weights)
    columns = np.vstack([y[1] - p[1], ones, logits - logits.mean(axis=1, keepdims=True), p])
    start = np.append(guess, np.zeros(5))
    coefficients, fitted, _ = fit_newton(columns, y[0], _PRECISION, logits[0], start, weights)
    log_ratio = float(coefficients[0])
    given_off = fitted - log_ratio * y[1]
    odds = np.exp(np.stack([given_off + log_ratio, given_off]).clip(-25, 25))
    # 1 / π_k, where a is on (with b on, then off) and where it is off.
    if_off = (1 + odds) / np.stack([p[1], 1 - p[1]])
    inverses = np.vstack([if_off / odds, if_off])
    variance = (weights > 0) / inverses.sum(axis=0)
    inverses *= variance
    cell = 3 - 2 * y[0] - y[1]
    terms = (np.float32(SIGNS) * inverses)[cell, np.arange(len(cell))]
    parts = ((inverses * variance) @ weights).astype(np.float64) + 1e-20
    effect = errors.design_effect(terms, variance)
    return Tables(np.array(log_ratio), parts.sum() ** 2 / parts, terms @ weights, effect)


def _limit(tables: Tables, quantile: float, side: int) -> np.ndarray:
    """Cornfield's limit: the t with (U - t)² = z² Var(U) in the table that has t rows moved."""
    lowest, highest = -tables.cells[[0, 3]].min(axis=0), tables.cells[[1, 2]].min(axis=0)
    score = tables.score.clip(lowest, highest)
    # The variance is at most a sixteenth of the table's rows, which bounds the search.
    allowed = (quantile**2 * tables.design_effect).astype(np.float32)
    reach = np.sqrt(allowed * tables.cells.sum(axis=0) / 16)
    step = ((score + side * reach).clip(lowest, highest) - score).astype(np.float32)
    cells, signs = np.float32(tables.cells + SIGNS * score), np.float32(SIGNS)
    shift = np.zeros_like(step)
    for _ in range(16):
        step /= 2
        trial = shift + step
        shift += step * (trial**2 * (1 / (cells + signs * trial).clip(1e-20)).sum(axis=0) < allowed)
    return tables.moved(score + shift, 0.0)


def _quantile(errors: Errors) -> float:
    """The 97.5% point: of Student's t if there are groups, for as many as their sizes are worth."""
    if errors.clusters is None:
        return float(special.ndtri(0.975))
    sizes = errors.clusters.sums(errors.weights).astype(np.float64)
    return float(special.stdtrit(max(sizes.sum() ** 2 / (sizes**2).sum() - 1, 1), 0.975))
