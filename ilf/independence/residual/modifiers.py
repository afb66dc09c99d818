"""Dependence whose sign changes with some variable, and so cancels in the overall covariance.

A *modifier* cuts the rows into strata s. With T_s the sum of the residuals' products in s, and V_s
its variance, Σ_s T_s² / V_s is referred to a chi-square with one degree of freedom a stratum.
Bonferroni's correction covers the choice of modifier. The idea is that of the weighted generalised
covariance measure (Scheidegger, Hörrmann and Bühlmann, 2022), with strata as the weights.

With groups of rows, the best modifier's statistic is divided by the design effect along its own
direction, c_s = T_s / V_s. By the Cauchy-Schwarz inequality it then stays below Wald's statistic.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ilf._jit import fast_kernel, kernel
from ilf._numerics.lanes import LANES, add_lanes, lane_zeros
from ilf._numerics.tails import chi2_log_tail, rough_log_tail
from ilf.data.levels import (
    Levels,
    as_levels,
    join_levels,
    joint_codes,
    levels_by_row,
)
from ilf.data.strata import Strata
from ilf.independence.residual.covariance import Residuals, less_bias
from ilf.independence.residual.design_effects import RowDesign

#: The part of the level for single variables, where their combinations are tried too. Tuned.
_SINGLES_SHARE = 0.8
_FEWEST_ROWS = 12
_MOST_PAIRED = 32
#: A stratum with less variance than this holds next to no evidence, and costs no degree of freedom.
_LEAST_VARIANCE = 0.02
# The sums that a stratum keeps, for labels a and b with errors e and variances v: of e_a e_b, its
# square, v_a v_b, e_a e_b from the quarter's models, and e_b. Then its rows, and the sum of e_a.
_PRODUCT, _SQUARE, _VARIANCE, _QUARTER, _OTHER, _N_ROWS, _OWN = range(7)
_N_SUMS = 5


class Modifiers(NamedTuple):
    """Modifier m has the strata ``first[m]:first[m + 1]``, and one more for its other rows.

    Row ``rows[r]`` is in the strata ``held[held_start[r]:held_start[r + 1]]``. ``variable`` names
    each modifier (or -1), and ``log_chances`` is its Bonferroni factor.
    """

    rows: np.ndarray
    held_start: np.ndarray
    held: np.ndarray
    first: np.ndarray
    variable: np.ndarray
    log_chances: np.ndarray


def make_modifiers(strata: Strata, chosen: np.ndarray, entries: float) -> Modifiers:
    """The chosen variables, in order, while ``entries`` last; if few, their combinations too."""
    rows, names, levels = strata
    sizes = np.diff(levels.row_start[levels.first])[chosen]
    usable = sizes >= max(_FEWEST_ROWS, len(rows) / 100)
    chosen = chosen[usable][np.cumsum(sizes[usable]) <= entries]
    is_few = 2 <= len(chosen) <= _MOST_PAIRED
    derived, derived_names = _combinations(levels, chosen, entries) if is_few else ([], [])
    numbers = np.concatenate([chosen, len(levels.first) - 1 + np.arange(len(derived))])
    if derived:
        levels = join_levels([levels, as_levels(np.array(derived).T)])
    held_start, held = levels_by_row(levels, numbers)
    n_strata = np.diff(levels.first)[numbers]
    first = np.cumsum([0, *n_strata])
    renumbered = np.zeros(levels.first[-1], dtype=np.uint32)
    kept = np.arange(first[-1])
    renumbered[kept + (levels.first[numbers] - first[:-1]).repeat(n_strata)] = kept
    share = _SINGLES_SHARE if derived else 1.0
    chances = [len(chosen) / share for _ in chosen]
    chances += [len(derived) / (1 - _SINGLES_SHARE) for _ in derived]
    variable = np.array([*names[chosen], *(names[v] if v >= 0 else -1 for v in derived_names)], int)
    return Modifiers(rows, held_start, renumbered[held], first, variable, np.log(chances))


def _combinations(
    levels: Levels, chosen: np.ndarray, entries: float
) -> tuple[list[np.ndarray], list[int]]:
    """The variables' joint cells, and whether each two are on the same side of their medians."""
    cells, _ = joint_codes(levels, chosen)
    columns, names = [], []
    if len(np.unique(cells)) * _FEWEST_ROWS <= len(cells):
        columns, names = [cells], [-1]
    if len(chosen) ** 2 * len(cells) / 4 <= entries:
        sides = {v: levels.above_median(v) for v in chosen.tolist()}
        for a, b in combinations(sides, 2):
            columns.append(sides[a] != sides[b])
            names.append(a)
    return columns, names


def modifier_tests(
    target: Residuals,
    others: Residuals,
    candidates: np.ndarray,
    modifiers: Modifiers,
    design: RowDesign | None = None,
) -> tuple[np.ndarray, ...]:
    """For each candidate, its best modifier's corrected log p-value, variable, effect and sign."""
    parts, weights = [], (target.p > 0).astype(np.float32)
    if design is not None:
        weights *= design.weights
    for start in range(0, len(candidates), 48):
        some = candidates[start : start + 48]
        sums, sizes = _stratum_sums(target, others, some, modifiers, weights)
        sums = sums[:, : _N_SUMS * len(some)].reshape(-1, _N_SUMS, len(some)).copy()
        parts.append(_best_modifiers(sums, sizes, modifiers.first, modifiers.log_chances))
    log_p, best, statistic, df, sign = map(np.concatenate, zip(*parts, strict=True))
    if design is not None:
        for k in np.flatnonzero(log_p < 0):
            if design.has_dependent_rows:
                statistic[k] /= _inflation(
                    target, others.take(candidates[k]), modifiers, best[k], design
                )
            tail = design.soften(chi2_log_tail(statistic[k], df[k]))
            log_p[k] = min(tail + modifiers.log_chances[best[k]], 0)
    n_rows = np.full(len(candidates), sizes[-1, 0])
    for k in np.flatnonzero(log_p < 0):
        n_rows[k] = (weights * (others.p[candidates[k]] > 0))[modifiers.rows].sum(dtype=np.float64)
    effect = np.sqrt(((statistic - df) / np.maximum(n_rows, 1)).clip(0, 1))
    return log_p, modifiers.variable[best], effect, sign


def _inflation(
    target: Residuals, other: Residuals, modifiers: Modifiers, m: int, design: RowDesign
) -> float:
    """By how much dependent rows raise the variance along the direction that modifier m found."""
    low, high = modifiers.first[m : m + 2]
    entries = np.flatnonzero((modifiers.held >= low) & (modifiers.held < high))
    stratum = np.zeros(len(target.p), dtype=np.int64)
    rows = modifiers.rows[np.searchsorted(modifiers.held_start, entries, "right") - 1]
    stratum[rows] = modifiers.held[entries] - low + 1
    is_used = np.isin(np.arange(len(stratum)), modifiers.rows, kind="table")
    a, b = (design.side(own.errors, own.p * (1 - own.p)) for own in (target, other))
    weights, variances = design.weights * is_used, (a.spreads * b.spreads) ** 2
    totals = np.bincount(stratum, weights * a.errors * b.errors)
    direction = (
        is_used
        * (totals / (np.bincount(stratum, weights**2 * variances) + _LEAST_VARIANCE))[stratum]
    )
    variances = weights * direction**2 * variances
    # The statistic already allows for the weights themselves.
    from_weights = (variances @ weights + 1e-12) / (variances.sum() + 1e-12)
    return max(design.effect(a, b, direction) / float(from_weights), 1.0)


@fast_kernel
def _stratum_sums(
    target: Residuals,
    others: Residuals,
    candidates: np.ndarray,
    modifiers: Modifiers,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each stratum's weighted sums, and its rows and sum of e_a. The last stratum is all rows."""
    width, n_strata, one = len(candidates), modifiers.first[-1], np.float32(1)
    terms = lane_zeros(1, _N_SUMS * width)[0]
    sums = lane_zeros(n_strata + 1, len(terms))
    sizes = np.zeros((n_strata + 1, 2))
    for r, row in enumerate(modifiers.rows):
        weight = weights[row]
        if weight == 0:
            continue
        error, quarter = weight * target.errors[row], weight * target.quarter[row]
        variance = weight * weight * target.p[row] * (one - target.p[row])
        for k, j in enumerate(candidates):
            product = error * others.errors[j, row]
            terms[_PRODUCT * width + k] = product
            terms[_SQUARE * width + k] = product * product
            terms[_VARIANCE * width + k] = variance * others.p[j, row] * (one - others.p[j, row])
            terms[_QUARTER * width + k] = quarter * others.quarter[j, row]
            terms[_OTHER * width + k] = weight * others.errors[j, row]
        end = modifiers.held_start[r + 1]
        for entry in range(modifiers.held_start[r], end + 1):
            stratum = np.uintp(modifiers.held[entry] if entry < end else n_strata)
            sizes[stratum, 0] += weight
            sizes[stratum, 1] += error
            for k in range(0, len(terms), LANES):
                add_lanes(sums, np.intp(stratum) * len(terms) + k, terms, k, 1)
    return sums, sizes


@kernel
def _best_modifiers(
    sums: np.ndarray, sizes: np.ndarray, first: np.ndarray, log_chances: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Sum each modifier's squared z-scores, and keep the best modifier for each candidate."""
    width = sums.shape[2]
    log_p, statistics, dfs = np.zeros(width), np.zeros(width), np.zeros(width)
    best, sign = np.zeros(width, dtype=np.int64), np.zeros(width, dtype=np.int64)
    own, rest = np.empty(_N_SUMS + 2), np.empty(_N_SUMS + 2)
    for k in range(width):
        for m in range(len(log_chances)):
            statistic = df = rising = 0.0
            _copy_sums(sums, sizes, first[-1], k, rest)
            for stratum in range(first[m], first[m + 1] + 1):
                is_stored = stratum < first[m + 1]  # the last one is whatever rows are left
                if is_stored:
                    _copy_sums(sums, sizes, stratum, k, own)
                    for s in range(len(rest)):
                        rest[s] -= own[s]
                square = _signed_square(own if is_stored else rest)
                if not math.isnan(square):
                    statistic += abs(square)
                    rising += max(square, 0)
                    df += 1
            if rough_log_tail(statistic, df) - 4 + log_chances[m] < log_p[k]:
                corrected = chi2_log_tail(statistic, df) + log_chances[m]
                if corrected < log_p[k]:
                    log_p[k], best[k], statistics[k], dfs[k] = corrected, m, statistic, df
                    sign[k] = 0
                    if rising > 0.9 * statistic:
                        sign[k] = 1
                    elif rising < 0.1 * statistic:
                        sign[k] = -1
    return log_p, best, statistics, dfs, sign


@kernel
def _copy_sums(sums: np.ndarray, sizes: np.ndarray, stratum: int, k: int, into: np.ndarray) -> None:
    for s in range(_N_SUMS):
        into[s] = sums[stratum, s, k]
    into[_N_ROWS], into[_OWN] = sizes[stratum, 0], sizes[stratum, 1]


@kernel
def _signed_square(sums: np.ndarray) -> float:
    """One stratum's T² / V, with the sign of T; NaN if the stratum holds no evidence.

    V is the larger of the observed and the modelled variance. The first guards against a few
    coincidences of rare labels, and the second against their absence.
    """
    variance = max(sums[_SQUARE], sums[_VARIANCE])
    if sums[_N_ROWS] < 2 or variance < _LEAST_VARIANCE:
        return math.nan
    # If both models are off in this stratum, the product of their mean errors is no dependence.
    drift = sums[_OTHER] * sums[_OWN] / sums[_N_ROWS]
    total = less_bias(sums[_PRODUCT] - drift, sums[_QUARTER] - drift)
    # But where they are not, the drift is noise, and must not add to the evidence.
    return math.copysign(min(total**2, sums[_PRODUCT] ** 2) / variance, total)
