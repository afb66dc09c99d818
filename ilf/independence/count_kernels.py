"""Count one target against many candidates, within strata, in one pass over the rows.

With n for counts, f(n) = n log n, k a level of the target and l a level of a candidate, each
stratum adds

    G / 2 = sum f(n_kl) - sum f(n_k) - sum f(n_l) + f(n)
    X^2   = sum n n_kl^2 / (n_k n_l) - n
    df    = (occupied k - 1) (occupied l - 1)

A candidate that never leaves its default level in a stratum adds nothing, so only the levels that
rows hold are visited. Rows where the target and all conditioners are at their defaults are not
visited either: their counts are the totals less everything else.
"""

import math
from typing import NamedTuple

import numpy as np

from ilf._numerics.tails import chi2_log_tail
from ilf._utils.jit import helper, kernel
from ilf.data.levels import Levels, joint_codes, levels_by_row

G = 0
CHI2 = 1
SP_MI = 2


class Tables(NamedTuple):
    """What every pass over one data set shares."""

    levels: Levels
    held_start: np.ndarray
    held: np.ndarray
    owner: np.ndarray
    n_log_n: np.ndarray


def make_tables(levels: Levels) -> Tables:
    """Index the levels by row, and tabulate n log n."""
    variables = np.arange(len(levels.first) - 1)
    counts = np.arange(levels.n_rows + 1)
    owner = np.repeat(variables, np.diff(levels.first)).astype(np.uint32)
    n_log_n = counts * np.log(np.maximum(counts, 1))
    held_start, held = levels_by_row(levels, variables)
    return Tables(levels, held_start, held, owner, n_log_n)


@kernel
def _sort_rows(rows: np.ndarray, keys: np.ndarray, n_keys: int) -> np.ndarray:
    """A stable counting sort of rows by their keys."""
    cursor = np.zeros(n_keys + 1, dtype=np.int64)
    for row in rows:
        cursor[keys[row] + 1] += 1
    cursor = np.cumsum(cursor)
    ordered = np.empty_like(rows)
    for row in rows:
        ordered[cursor[keys[row]]] = row
        cursor[keys[row]] += 1
    return ordered


@helper
def hypergeometric_means(n: int, n_k: int, n_l: int, f: np.ndarray) -> tuple[float, ...]:
    """The mean of f, over permutations, of each cell of the 2 x 2 table with these margins."""
    lowest = max(0, n_k + n_l - n)
    highest = min(n_k, n_l)
    rest = n - n_k - n_l
    mode = min(max(int((n_k + 1) * (n_l + 1) / (n + 2)), lowest), highest)
    total = both = only_k = only_l = neither = 0.0
    for step in (1, -1):
        x = mode
        weight = 1.0
        while weight > 1e-15:
            k_left = n_k - x
            l_left = n_l - x
            others = rest + x
            if step == 1 or x != mode:  # unsigned indices spare a check for negative ones
                total += weight
                both += weight * f[np.uint64(x)]
                only_k += weight * f[np.uint64(k_left)]
                only_l += weight * f[np.uint64(l_left)]
                neither += weight * f[np.uint64(others)]
            if step == 1:
                weight *= k_left * l_left / ((x + 1) * (others + 1))
            else:
                weight *= x * others / ((k_left + 1) * (l_left + 1))
            x += step
    return both / total, only_k / total, only_l / total, neither / total


@kernel
def _fill_mean_g(mean_g: np.ndarray, n: int, cells: np.ndarray, n_l: int, f: np.ndarray) -> None:
    """What a level of n_l rows, and one of n - n_l, add to the mean of G / 2 over permutations."""
    inside = -f[n_l]
    outside = -f[n - n_l]
    spread = f[n]
    for n_k in cells:
        spread -= f[n_k]
    for n_k in cells[: 1 if len(cells) == 2 else len(cells)]:
        both, only_k, only_l, neither = hypergeometric_means(n, n_k, n_l, f)
        inside += both + only_l if len(cells) == 2 else both
        outside += only_k + neither if len(cells) == 2 else only_k
    mean_g[n_l] = inside + spread * n_l / n
    mean_g[n - n_l] = outside + spread * (n - n_l) / n


@kernel
def stratified_statistics(
    tables: Tables,
    target: np.ndarray,
    candidates: np.ndarray,
    given: np.ndarray,
    left_out: np.ndarray,
    kind: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each candidate's statistic, df, and covariance with the target (both off their defaults)."""
    levels = tables.levels
    held_start = tables.held_start
    held = tables.held
    owner = tables.owner
    f = tables.n_log_n
    first = levels.first
    row_start = levels.row_start
    stratum, n_strata = joint_codes(levels, given)
    value, n_values = joint_codes(levels, target)
    for row in left_out:  # a stratum in which the target is constant adds nothing
        stratum[row] = n_strata
        value[row] = 0
    n_strata += 1
    rows = np.empty(levels.n_rows, dtype=np.int32)
    n_active = 0
    for row in range(levels.n_rows):
        rows[n_active] = row
        n_active += (stratum[row] | value[row]) != 0
    rows = _sort_rows(_sort_rows(rows[:n_active], value, n_values), stratum, n_strata)

    n_levels = len(owner)
    n_variables = len(first) - 1
    unvisited = np.zeros(n_levels, dtype=np.int32)
    n_entries = 0
    for v in candidates:
        for level in range(first[v], first[v + 1]):
            unvisited[level] = row_start[level + 1] - row_start[level]
            n_entries += unvisited[level]
    if 4 * n_entries + levels.n_rows < len(held) * (n_active / levels.n_rows):
        held_start, held = levels_by_row(levels, candidates)

    statistic = np.zeros(n_variables)
    df = np.zeros(n_variables)
    covariance = np.zeros(n_variables)
    in_cell = np.zeros(n_levels, np.int32)
    in_stratum = np.zeros(n_levels, np.int32)
    cell_levels = np.empty(n_levels + 1, np.uint32)
    stratum_levels = np.empty(n_levels, np.uint32)
    off_default = np.zeros(n_variables, dtype=np.int32)
    squares = np.zeros(n_levels)
    default_squares = np.zeros(n_variables)
    cells = np.empty(n_values, dtype=np.int64)
    mean_g = np.empty(levels.n_rows + 1)

    # Strata go from last to first, so that the unvisited rows' cell comes at the very end.
    end = n_active
    n_background = levels.n_rows - n_active
    while end or n_background:
        current = stratum[rows[end - 1]] if end else 0
        n = n_cells = n_met = n_on = 0
        while (end and stratum[rows[end - 1]] == current) or (current == 0 and n_background):
            n_k = n_touched = cell = 0
            if end:
                cell = value[rows[end - 1]]
                while end and value[rows[end - 1]] == cell and stratum[rows[end - 1]] == current:
                    end -= 1
                    n_k += 1
                    for level in held[held_start[rows[end]] : held_start[rows[end] + 1]]:
                        cell_levels[n_touched] = level
                        n_touched += in_cell[level] == 0
                        in_cell[level] += 1
            else:
                n_k = n_background
                n_background = 0
                for level in range(n_levels):
                    in_cell[level] = unvisited[level]
                    cell_levels[n_touched] = level
                    n_touched += unvisited[level] > 0
            for level in cell_levels[:n_touched]:
                count = in_cell[level]
                v = owner[level]
                in_cell[level] = 0
                if unvisited[level] == 0:
                    continue  # not a candidate
                unvisited[level] -= count
                if in_stratum[level] == 0:
                    stratum_levels[n_met] = level
                    n_met += 1
                in_stratum[level] += count
                before = n_k - off_default[v]
                off_default[v] += count
                if kind == CHI2:
                    squares[level] += count * count / n_k
                    default_squares[v] += ((before - count) ** 2 - before**2) / n_k
                else:
                    statistic[v] += f[count] + f[before - count] - f[before]
                covariance[v] += count * (cell != 0)
            for level in cell_levels[:n_touched]:
                off_default[owner[level]] = 0
            cells[n_cells] = n_k
            n_cells += 1
            n += n_k
            n_on += n_k * (cell != 0)

        if kind == SP_MI and n_cells > 1:
            mean_g[: n + 1] = np.nan
        for level in stratum_levels[:n_met]:
            count = in_stratum[level]
            v = owner[level]
            before = n - off_default[v]
            off_default[v] += count
            in_stratum[level] = 0
            covariance[v] -= count * n_on / n
            if kind == CHI2:
                statistic[v] += n * squares[level] / count
                squares[level] = 0
            else:
                statistic[v] -= f[count] + f[before - count] - f[before]
            if kind != SP_MI:
                df[v] += (n_cells - 1) * (before > count)
            elif n_cells > 1 and count < n:
                if np.isnan(mean_g[count]):
                    _fill_mean_g(mean_g, n, cells[:n_cells], count, f)
                df[v] += 2 * mean_g[count]
        for level in stratum_levels[:n_met]:
            v = owner[level]
            if off_default[v] == 0:
                continue
            count = n - off_default[v]
            off_default[v] = 0
            if kind == CHI2:
                statistic[v] += (n * (n + default_squares[v]) / count if count else 0) - n
                default_squares[v] = 0
            elif kind == SP_MI and n_cells > 1 and count:
                if np.isnan(mean_g[count]):
                    _fill_mean_g(mean_g, n, cells[:n_cells], count, f)
                df[v] += 2 * mean_g[count]

    statistic = statistic[candidates] * (1 if kind == CHI2 else 2)
    df = df[candidates]
    for i in range(len(candidates)):
        if df[i] == 0 or statistic[i] < 0:
            statistic[i] = 0  # all that is left is rounding
    return statistic, df, covariance[candidates]


@kernel
def _log_p(statistic: float, df: float) -> float:
    # Below 1 df the chi-square would call even a statistic under its own mean surprising.
    return 0.0 if df < 1 and statistic <= df + 1e-9 else chi2_log_tail(statistic, df)


@kernel
def log_p_values(statistic: np.ndarray, df: np.ndarray) -> np.ndarray:
    """The log p-value of each statistic."""
    log_p = np.empty(len(df))
    for i in range(len(df)):
        log_p[i] = _log_p(statistic[i], df[i])
    return log_p


@kernel
def least_p_value(statistic: np.ndarray, df: np.ndarray, log_alpha: float) -> int:
    """The first position of the least p-value, or -1 if it exceeds alpha.

    Most tails need not be computed. A tail exceeds 0.3 at or below the mean; it grows with df and
    falls with the statistic; and with a = min(df / 2, 1) and x = statistic / 2, it is at least
    a min(x, 1) exp(-x) / (x + 1).
    """
    best = -1
    least = log_alpha
    for i in range(len(df)):
        x = statistic[i] / 2
        if least < -1.3 and statistic[i] <= df[i]:
            continue
        if best >= 0 and statistic[i] <= statistic[best] and df[i] >= df[best]:
            continue
        if x > 0 and math.log(min(df[i] / 2, 1) * min(x, 1) / (x + 1)) - x > least:
            continue
        log_p = _log_p(statistic[i], df[i])
        # Copies of a feature differ by rounding alone, and the first one must win.
        if log_p < least * (1 + 1e-9) or (best < 0 and log_p <= least):
            best = i
            least = log_p
    return best
