"""Dependence whose sign changes with some variable, and so cancels in the overall covariance.

A *modifier* cuts the rows into strata. Each stratum's covariance is squared before they are summed.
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

_SINGLES_SHARE = 0.8
_FEWEST_ROWS = 12
_MOST_PAIRED = 32
# By stratum and candidate: the sums of e_a e_b, its square, v_a v_b, the quarter e_a e_b, e_b.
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
    chances = [len(chosen) / share] * len(chosen) + [len(derived) / (1 - _SINGLES_SHARE)] * len(
        derived
    )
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
    target: Residuals, others: Residuals, candidates: np.ndarray, modifiers: Modifiers
) -> tuple[np.ndarray, ...]:
    """For each candidate, its best modifier's corrected log p-value, variable, effect and sign."""
    parts = []
    for start in range(0, len(candidates), 48):
        sums, sizes = _stratum_sums(target, others, candidates[start : start + 48], modifiers)
        width = len(candidates[start : start + 48])
        sums = sums[:, : _N_SUMS * width].reshape(-1, _N_SUMS, width).copy()
        parts.append(_best_modifiers(sums, sizes, modifiers.first, modifiers.log_chances))
    log_p, best, effect, sign = map(np.concatenate, zip(*parts, strict=True))
    return log_p, modifiers.variable[best], effect, sign


@fast_kernel
def _stratum_sums(
    target: Residuals, others: Residuals, candidates: np.ndarray, modifiers: Modifiers
) -> tuple[np.ndarray, np.ndarray]:
    """Each stratum's sums, and its rows and sum of e_a. The last stratum is all rows."""
    width, n_strata, one = len(candidates), modifiers.first[-1], np.float32(1)
    terms = lane_zeros(1, _N_SUMS * width)[0]
    sums = lane_zeros(n_strata + 1, len(terms))
    sizes = np.zeros((n_strata + 1, 2))
    for r, row in enumerate(modifiers.rows):
        error, variance = target.errors[row], target.p[row] * (one - target.p[row])
        for k, j in enumerate(candidates):
            product = error * others.errors[j, row]
            terms[k], terms[width + k] = product, product * product
            terms[2 * width + k] = variance * others.p[j, row] * (one - others.p[j, row])
            terms[3 * width + k] = target.quarter[row] * others.quarter[j, row]
            terms[4 * width + k] = others.errors[j, row]
        end = modifiers.held_start[r + 1]
        for entry in range(modifiers.held_start[r], end + 1):
            stratum = np.uintp(modifiers.held[entry] if entry < end else n_strata)
            sizes[stratum, 0] += 1
            sizes[stratum, 1] += error
            for k in range(0, len(terms), LANES):
                add_lanes(sums, np.intp(stratum) * len(terms) + k, terms, k, 1)
    return sums, sizes


@kernel
def _best_modifiers(
    sums: np.ndarray, sizes: np.ndarray, first: np.ndarray, log_chances: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Sum the strata's squared z-scores.

    A stratum's variance is the larger of the observed and the modelled one. The first guards
    against a few coincidences of rare labels, and the second against their absence.
    """
    width = sums.shape[2]
    log_p, effect = np.zeros(width), np.zeros(width)
    best, sign = np.zeros(width, dtype=np.int64), np.zeros(width, dtype=np.int64)
    own, rest = np.empty(_N_SUMS + 2), np.empty(_N_SUMS + 2)
    for k in range(width):
        for m in range(len(log_chances)):
            statistic = df = rising = 0.0
            for stratum in range(first[m] - 1, first[m + 1] + 1):
                source = -1 if stratum < first[m] else stratum
                for s in range(_N_SUMS + 2):
                    if stratum == first[m + 1]:
                        own[s] = rest[s]
                        continue
                    own[s] = sums[source, s, k] if s < _N_SUMS else sizes[source, s - _N_SUMS]
                    rest[s] = own[s] if stratum < first[m] else rest[s] - own[s]
                if stratum < first[m] or own[5] < 2 or max(own[1], own[2]) < 0.02:
                    continue
                drift = own[4] * own[6] / own[5]
                total = less_bias(own[0] - drift, own[3] - drift)
                # The drift is noise unless the labels' means differ between strata.
                square = min(total**2, own[0] ** 2) / max(own[1], own[2])
                statistic, df, rising = statistic + square, df + 1, rising + square * (total > 0)
            if rough_log_tail(statistic, df) - 4 + log_chances[m] < log_p[k]:
                corrected = chi2_log_tail(statistic, df) + log_chances[m]
                if corrected < log_p[k]:
                    log_p[k], best[k] = corrected, m
                    effect[k] = math.sqrt(min(max(statistic - df, 0) / sizes[-1, 0], 1))
                    sign[k] = (rising > 0.9 * statistic) * 1 - (rising < 0.1 * statistic) * 1
    return log_p, best, effect, sign
