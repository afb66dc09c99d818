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
import pandas as pd
from scipy import sparse

from ilf._numerics.lanes import LANES, add_lanes, lane_zeros
from ilf._numerics.tails import chi2_log_tail, rough_log_tail
from ilf._utils.jit import fast_kernel, helper, kernel
from ilf.data.levels import Levels, as_levels, join_levels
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
    n_strata = np.diff(levels.first)[numbers]
    first = np.cumsum([0, *n_strata])
    kept = np.arange(first[-1]) + (levels.first[numbers] - first[:-1]).repeat(n_strata)
    marks = np.ones(len(levels.rows), dtype=np.int8), levels.rows, levels.row_start
    by_row = sparse.csc_array(marks, (levels.n_rows, levels.first[-1]))[:, kept].tocsr()
    held_start, held = by_row.indptr.astype(np.int64), by_row.indices.astype(np.uint32)
    share = _SINGLES_SHARE if derived else 1.0
    chances = [len(chosen) / share for _ in chosen]
    chances += [len(derived) / (1 - _SINGLES_SHARE) for _ in derived]
    variable = np.array([*names[chosen], *(names[v] if v >= 0 else -1 for v in derived_names)], int)
    return Modifiers(rows, held_start, held, first, variable, np.log(chances))


def _combinations(
    levels: Levels, chosen: np.ndarray, entries: float
) -> tuple[list[np.ndarray], list[int]]:
    """The variables' joint cells, and whether each two are on the same side of their medians."""
    cells = np.zeros(levels.n_rows, dtype=np.int64)
    for variable in chosen:
        cells, distinct = pd.factorize(cells * levels.n_rows + levels.codes(variable))
        if len(distinct) * _FEWEST_ROWS > len(cells):
            columns, names = [], []
            break
    else:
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
        # The last stratum is all rows.
        terms = lane_zeros(1, _N_SUMS * len(some))[0]
        sums, sizes = (
            lane_zeros(modifiers.first[-1] + 1, len(terms)),
            np.zeros((modifiers.first[-1] + 1, 2)),
        )
        _add_by_stratum(*target, *others, some, *modifiers[:3], weights, terms, sums, sizes)
        sums = sums[:, : _N_SUMS * len(some)].reshape(-1, _N_SUMS, len(some))
        by_candidate = np.empty((len(some), len(sums), _N_SUMS + 2))
        by_candidate[:, :, :_N_SUMS], by_candidate[:, :, _N_SUMS:] = sums.transpose(2, 0, 1), sizes
        parts += [
            _best_modifier(own, modifiers.first, modifiers.log_chances) for own in by_candidate
        ]
    log_p, best, statistic, df, rising = map(np.array, zip(*parts, strict=True))
    sign = (rising > 0.9 * statistic).astype(int) - (rising < 0.1 * statistic)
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
def _add_by_stratum(
    own_errors: np.ndarray,
    own_p: np.ndarray,
    own_quarter: np.ndarray,
    errors: np.ndarray,
    p: np.ndarray,
    quarter: np.ndarray,
    candidates: np.ndarray,
    rows: np.ndarray,
    held_start: np.ndarray,
    held: np.ndarray,
    weights: np.ndarray,
    terms: np.ndarray,
    sums: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """Add each row's ``terms`` to its strata's ``sums``, and its weight and e_a to ``sizes``."""
    width, last, one = len(candidates), np.uint32(len(sums) - 1), np.float32(1)
    for r in range(len(rows)):
        row = rows[r]
        weight = weights[row]
        if weight == 0:
            continue
        error, weaker = weight * own_errors[row], weight * own_quarter[row]
        variance = weight * weight * own_p[row] * (one - own_p[row])
        for k in range(width):
            j = candidates[k]
            product = error * errors[j, row]
            terms[_PRODUCT * width + k] = product
            terms[_SQUARE * width + k] = product * product
            terms[_VARIANCE * width + k] = variance * p[j, row] * (one - p[j, row])
            terms[_QUARTER * width + k] = weaker * quarter[j, row]
            terms[_OTHER * width + k] = weight * errors[j, row]
        end = held_start[r + 1]
        for entry in range(held_start[r], end + 1):
            stratum = held[entry] if entry < end else last
            sizes[stratum, 0] += weight
            sizes[stratum, 1] += error
            for k in range(0, len(terms), LANES):
                add_lanes(sums, np.intp(stratum) * len(terms) + k, terms, k, 1)


@kernel
def _best_modifier(
    sums: np.ndarray, first: np.ndarray, log_chances: np.ndarray
) -> tuple[float, int, float, float, float]:
    """Sum each modifier's squared z-scores. ``sums`` is one pair's, (strata, sums), and is spent.

    Gives the best one's corrected log p-value, number, statistic, degrees of freedom, and the part
    of the statistic from strata in which the labels rise together.
    """
    best, last = (0.0, 0, 0.0, 0.0, 0.0), len(sums) - 1
    for m in range(len(log_chances)):
        statistic = df = rising = 0.0
        for step in range(first[m], first[m + 1] + 1):
            stratum = step
            if step == first[m + 1]:
                # The first stratum has been read, and makes room for whatever rows are left.
                stratum = first[m]
                for s in range(sums.shape[1]):
                    left = sums[last, s]
                    for stored in range(first[m], first[m + 1]):
                        left -= sums[stored, s]
                    sums[stratum, s] = left
            square = _signed_square(sums, stratum)
            if not math.isnan(square):
                statistic += abs(square)
                rising += max(square, 0.0)
                df += 1
        if rough_log_tail(statistic, df) - 4 + log_chances[m] < best[0]:
            corrected = chi2_log_tail(statistic, df) + log_chances[m]
            if corrected < best[0]:
                best = corrected, m, statistic, df, rising
    return best


@helper
def _signed_square(sums: np.ndarray, s: int) -> float:
    """Stratum s's T² / V, with the sign of T; NaN if the stratum holds no evidence.

    V is the larger of the observed and the modelled variance. The first guards against a few
    coincidences of rare labels, and the second against their absence.
    """
    variance, product = max(sums[s, _SQUARE], sums[s, _VARIANCE]), sums[s, _PRODUCT]
    if sums[s, _N_ROWS] < 2 or variance < _LEAST_VARIANCE:
        return math.nan
    # If both models are off in this stratum, the product of their mean errors is no dependence.
    drift = sums[s, _OTHER] * sums[s, _OWN] / sums[s, _N_ROWS]
    total = less_bias(product - drift, sums[s, _QUARTER] - drift)
    # But where they are not, the drift is noise, and must not add to the evidence.
    return math.copysign(min(total * total, product * product) / variance, total)
