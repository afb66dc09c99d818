"""The G statistic and its df where every variable has two levels, as after a cut at the median.

The formulas are those of `count_kernels`. Here a stratum is a 2 x 2 table for each candidate, which
two counts determine. So the rows need no sorting, and strata in which the target is constant need
no visit.
"""

import numpy as np

from ilf._utils.jit import helper, kernel
from ilf.data.levels import Levels, joint_codes
from ilf.independence.count_kernels import SP_MI, Tables, hypergeometric_means

#: Four bytes each. Larger problems are sparse, and `count_kernels` skips their zeros.
_MOST_COUNTS = 2**21


def are_binary(tables: Tables, target: np.ndarray, n_given: int) -> bool:
    """Whether `binary_statistics` can answer this query, with a table of counts that is small."""
    if not tables.is_binary or len(target) != 1:
        return False
    n_varying = min(2**n_given, tables.levels.n_rows // 2)
    return 2 * n_varying * len(tables.owner) <= _MOST_COUNTS


@helper
def _number_cells(
    stratum: np.ndarray, n_strata: int, is_on: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's cell, and the cells' sizes.

    The k-th stratum in which the target varies has the cells 2k and 2k + 1, for off and on. All
    other rows share the last cell.
    """
    cell, sizes = np.empty(len(stratum), np.uint32), np.zeros(2 * n_strata, dtype=np.uint32)
    for row in range(len(cell)):
        cell[row] = 2 * stratum[row] + is_on[row]
    n_elsewhere = 0
    for own in cell:
        if own:  # most rows are in cell 0, and would each wait for the last one's sum
            sizes[own] += 1
            n_elsewhere += 1
    sizes[0] = len(cell) - n_elsewhere
    n_cells = 0
    for off in range(0, len(sizes), 2):
        n_cells += 2 * (sizes[off] > 0 and sizes[off + 1] > 0)
    number, used = np.full(len(sizes), n_cells, dtype=np.uint32), 0
    for off in range(0, len(sizes), 2):
        if sizes[off] and sizes[off + 1]:
            number[off], number[off + 1] = used, used + 1
            sizes[used], sizes[used + 1] = sizes[off], sizes[off + 1]
            used += 2
    for row in range(len(cell)):
        cell[row] = number[cell[row]]
    return cell, sizes[:n_cells]


@helper
def _count_by_column(
    levels: Levels, candidates: np.ndarray, cell: np.ndarray, n_cells: int
) -> np.ndarray:
    """How many rows of each cell have each candidate off its default."""
    first, row_start, rows = levels.first, levels.row_start, levels.rows
    counts = np.zeros((n_cells + 1, len(candidates)), dtype=np.uint32)
    for i, v in enumerate(candidates):
        for entry in range(np.uint64(row_start[first[v]]), np.uint64(row_start[first[v + 1]])):
            counts[cell[np.uint32(rows[entry])], i] += 1
    return counts


@helper
def _count_by_row(tables: Tables, cell: np.ndarray, n_cells: int) -> np.ndarray:
    """How many rows of each cell hold each level. A last column of zeros stands for constants."""
    row_start, held_start, held = tables.levels.row_start, tables.held_start, tables.held
    n_levels = len(tables.owner)
    counts = np.zeros((n_cells + 1, n_levels + 1), dtype=np.uint32)
    for row in range(len(cell)):
        own = cell[row]
        if own:  # the first cell is usually the largest, and holds what the others leave
            for entry in range(np.uint64(held_start[row]), np.uint64(held_start[row + 1])):
                counts[own, held[entry]] += 1
    for level in range(n_levels):
        counts[0, level] = row_start[level + 1] - row_start[level]
    for k in range(1, n_cells + 1):
        for level in range(n_levels):
            counts[0, level] -= counts[k, level]
    return counts


@helper
def _column_statistics(
    counts: np.ndarray, sizes: np.ndarray, f: np.ndarray, kind: int
) -> np.ndarray:
    """Three rows, with G, df and the covariance for each column of counts."""
    sums = np.zeros((3, counts.shape[1]))
    df, margins = np.empty(len(f)), np.empty(len(f))  # by a column's count in the stratum
    met_in, met = np.zeros(len(f), np.uint32), np.empty(len(f) + 1, np.uint32)
    for k in range(0, len(sizes), 2):
        n_off, n_on = sizes[k], sizes[k + 1]
        n, n_met = n_off + n_on, 0
        for j in range(counts.shape[1]):
            count = counts[k, j] + counts[k + 1, j]
            if met_in[count] != k + 1:
                met_in[count], met[n_met] = k + 1, count
                n_met += 1
        for count in met[:n_met]:
            margins[count] = f[n] - f[n - count] - f[count] - f[n_off] - f[n_on]
            df[count] = 0 < count < n
            if kind == SP_MI and df[count]:
                means = hypergeometric_means(np.int64(n), np.int64(n_on), np.int64(count), f)
                df[count] = 2 * (means[0] + means[1] + means[2] + means[3] + margins[count])
        rate = n_on / n
        for j in range(counts.shape[1]):
            off, on = counts[k, j], counts[k + 1, j]
            cells = f[off] + f[on] + f[n_off - off] + f[n_on - on]
            sums[0, j] += 2 * (cells + margins[off + on])
            sums[1, j] += df[off + on]
            sums[2, j] += on - np.int64(off + on) * rate
    return sums


@kernel
def binary_statistics(
    tables: Tables,
    target: np.ndarray,
    candidates: np.ndarray,
    given: np.ndarray,
    left_out: np.ndarray,
    kind: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `stratified_statistics`, for G or sp-mi."""
    levels, first, n_levels = tables.levels, tables.levels.first, len(tables.owner)
    stratum, n_strata = joint_codes(levels, given)
    is_on, _ = joint_codes(levels, target)
    for row in left_out:
        stratum[row], is_on[row] = n_strata, 0
    cell, sizes = _number_cells(stratum, n_strata + 1, is_on)
    column = np.arange(len(candidates))
    if 4 * len(candidates) < n_levels:
        counts = _count_by_column(levels, candidates, cell, len(sizes))
    else:
        counts = _count_by_row(tables, cell, len(sizes))
        for i in range(len(column)):
            v = np.uint32(candidates[i])
            column[i] = first[v] if first[v] < first[v + 1] else n_levels
    sums = _column_statistics(counts, sizes, tables.n_log_n, kind)
    found = np.empty((3, len(column)))
    for i in range(len(column)):
        j = np.uint32(column[i])
        is_rounding = sums[1, j] == 0 or sums[0, j] < 0
        found[0, i] = 0 if is_rounding else sums[0, j]
        found[1, i], found[2, i] = sums[1, j], sums[2, j]
    return found[0], found[1], found[2]
