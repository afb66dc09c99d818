"""Variables cut into levels, stored so that each one's commonest level takes no room."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ilf._utils.jit import helper, kernel
from ilf.data.features import Matrix

DEFAULT_BINS = 3
MOST_WHOLE_LEVELS = 32


class Levels(NamedTuple):
    """A one-hot table without each variable's commonest, or *default*, level.

    Variable v owns the levels ``first[v]:first[v + 1]``, and level k holds the rows
    ``rows[row_start[k]:row_start[k + 1]]``.
    """

    n_rows: int
    first: np.ndarray
    row_start: np.ndarray
    rows: np.ndarray
    #: For two-level variables, +1 if the stored level is the higher and -1 if not; otherwise 0.
    orientation: np.ndarray
    #: Which variables have more values than levels.
    binned: np.ndarray
    #: How many of each variable's stored levels lie below its default.
    n_below: np.ndarray

    def codes(self, variable: int) -> np.ndarray:
        """One variable's level in each row; 0 is the default."""
        codes = np.zeros(self.n_rows, dtype=np.int32)
        for code, level in enumerate(range(self.first[variable], self.first[variable + 1]), 1):
            codes[self.rows[self.row_start[level] : self.row_start[level + 1]]] = code
        return codes

    def above_median(self, variable: int) -> np.ndarray:
        """Which rows are in the variable's upper levels, with the cut as even as can be."""
        codes = self.codes(variable)
        n_below = self.n_below[variable]
        ranks = np.where(codes == 0, n_below, codes - (codes <= n_below))
        below = np.cumsum(np.bincount(ranks))
        return ranks > np.abs(below - self.n_rows / 2).argmin()


def cut_into_levels(
    matrix: Matrix, categorical: np.ndarray, bins: int | None, keep_whole: bool = False
) -> Levels:
    """Cut numeric columns with more than ``bins`` values at their quantiles. A gap is a level.

    With ``bins=None``, columns of up to 32 whole numbers keep them, and the rest get 3 bins.
    ``keep_whole`` spares such columns whatever ``bins`` is.
    """
    n_rows, width = matrix.shape
    settings = bins or DEFAULT_BINS, 0 if bins and not keep_whole else MOST_WHOLE_LEVELS
    step = max(1, width if sparse.issparse(matrix) else 2**24 // n_rows)
    parts = []
    for start in range(0, max(width, 1), step):
        block = matrix if step >= width else matrix[:, start : start + step]
        if sparse.issparse(block):
            block = sparse.csc_array(block)
            starts = block.indptr.astype(np.int64)
            rows = block.indices.astype(np.int32)
            values = ordered = block.data
            if not (values == values[:1]).all():
                ordered = values[
                    np.lexsort((values, np.arange(block.shape[1]).repeat(np.diff(starts))))
                ]
        else:
            starts, rows, values, ordered = _dense_nonzeros(np.asarray(block))
        nominal = np.ascontiguousarray(categorical[start : start + step])
        values, ordered = (part.astype(np.float64, copy=False) for part in (values, ordered))
        parts.append(_cut_columns(n_rows, starts, rows, values, ordered, nominal, *settings))
    return join_levels(parts)


def as_levels(matrix: Matrix) -> Levels:
    """Every distinct value is a level: nothing is binned."""
    return cut_into_levels(matrix, np.ones(matrix.shape[1], dtype=bool), None)


def _dense_nonzeros(block: np.ndarray) -> tuple[np.ndarray, ...]:
    """Where each column starts, the rows, the values, and the values sorted within columns."""
    columns = np.ascontiguousarray(block.T)
    is_set = columns != 0
    starts = np.concatenate([[0], np.cumsum(np.count_nonzero(is_set, axis=1))])
    rows = np.broadcast_to(np.arange(len(block), dtype=np.int32), columns.shape)[is_set]
    values = ordered = columns[is_set]
    if not (values == values[:1]).all():
        ordered = np.sort(columns, axis=1)
        ordered = ordered[ordered != 0]
    return starts, rows, values, ordered


def join_levels(tables: Iterable[Levels]) -> Levels:
    """Put tables side by side."""
    parts = list(tables)
    return Levels(
        parts[0].n_rows,
        np.cumsum(np.concatenate([[0], *(np.diff(part.first) for part in parts)])),
        np.cumsum(np.concatenate([[0], *(np.diff(part.row_start) for part in parts)])),
        np.concatenate([part.rows for part in parts]),
        np.concatenate([part.orientation for part in parts]),
        np.concatenate([part.binned for part in parts]),
        np.concatenate([part.n_below for part in parts]),
    )


def levels_of_rows(levels: Levels, rows: np.ndarray) -> Levels:
    """The same levels for some rows, given in rising order."""
    position = np.full(levels.n_rows, -1, dtype=np.int32)
    position[rows] = np.arange(len(rows))
    moved = position[levels.rows]
    kept = np.flatnonzero(moved >= 0)
    row_start = np.searchsorted(kept, levels.row_start)
    return levels._replace(n_rows=len(rows), row_start=row_start, rows=moved[kept])


def _cut_columns(
    n_rows: int,
    starts: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    ordered: np.ndarray,
    categorical: np.ndarray,
    bins: int,
    most_whole: int,
) -> Levels:
    """From the columns' non-zero entries, and their values sorted within each column."""
    width = len(starts) - 1
    first = np.zeros(width + 1, dtype=np.int64)
    n_below = np.zeros(width, dtype=np.int64)
    binned = np.zeros(width, dtype=bool)
    # Dropping the commonest level never leaves more entries than dropping the zeros did.
    row_start = np.zeros(len(rows) + 1, dtype=np.int64)
    stored = np.empty(len(rows), dtype=np.int32)
    room = max(n_rows, bins) + 2
    work = np.empty(room), *np.empty((3, room), dtype=np.int64)
    most_levels = np.where(categorical, n_rows, bins)
    found = first, row_start, stored, binned, n_below
    _fill_levels(n_rows, starts, rows, values, ordered, most_levels, most_whole, *found, *work)
    row_start = row_start[: first[-1] + 1].copy()
    orientation = np.where(np.diff(first) == 1, 1 - 2 * n_below, 0).astype(np.int8)
    return Levels(n_rows, first, row_start, stored[: row_start[-1]], orientation, binned, n_below)


@kernel
def _fill_levels(
    n_rows: int,
    starts: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    ordered: np.ndarray,
    most_levels: np.ndarray,
    most_whole: int,
    first: np.ndarray,
    row_start: np.ndarray,
    stored: np.ndarray,
    binned: np.ndarray,
    n_below: np.ndarray,
    edges: np.ndarray,
    sizes: np.ndarray,
    cursor: np.ndarray,
    codes: np.ndarray,
) -> None:
    n_levels = 0
    for j in range(len(starts) - 1):
        start = starts[j]
        end = starts[j + 1]
        n_zeros = n_rows - (end - start)
        n_edges, binned[j] = _upper_edges(
            ordered, start, end, n_zeros, most_levels[j], most_whole, edges
        )
        zero_code = _level_code(edges, n_edges, 0.0)
        for code in range(n_edges + 1):
            sizes[code] = n_zeros if code == zero_code else 0
        code = 0
        for entry in range(start, end):  # NaN sorts last, to its own level
            while code < n_edges and not ordered[entry] <= edges[code]:
                code += 1
            sizes[code] += 1
        default = 0
        for code in range(n_edges + 1):
            if sizes[code] > sizes[default]:
                default = code
        for code in range(n_edges + 1):
            if sizes[code] and code != default:
                cursor[code] = row_start[n_levels]
                row_start[n_levels + 1] = row_start[n_levels] + sizes[code]
                n_levels += 1
                n_below[j] += code < default
        first[j + 1] = n_levels
        if default == zero_code and first[j + 1] == first[j] + 1 and sizes[default] == n_zeros:
            for entry in range(start, end):  # an indicator is stored as it is
                stored[row_start[n_levels - 1] + entry - start] = rows[entry]
            continue
        stores_zeros = n_zeros > 0 and default != zero_code
        for row in range(n_rows if stores_zeros else 0):
            codes[row] = zero_code
        for entry in range(start, end):
            codes[rows[entry]] = _level_code(edges, n_edges, values[entry])
        for k in range(n_rows if stores_zeros else end - start):
            row = k if stores_zeros else rows[start + k]
            if codes[row] != default:
                stored[cursor[codes[row]]] = row
                cursor[codes[row]] += 1


@helper
def _upper_edges(
    ordered: np.ndarray,
    start: int,
    end: int,
    n_zeros: int,
    bins: int,
    most_whole: int,
    edges: np.ndarray,
) -> tuple[int, bool]:
    """Fill in the largest value of each level, from a column's non-zero values in order.

    Gives the number of levels, and whether there are more values than levels.
    """
    n_known = n_negative = n_distinct = 0
    is_whole = True
    lacks_zero = n_zeros > 0
    for entry in range(start, end):
        value = ordered[entry]
        if value != value:
            break
        n_known += 1
        n_negative += value < 0
        if lacks_zero and value > 0:
            edges[n_distinct] = 0
            lacks_zero = False
            n_distinct += 1
        if n_distinct == 0 or value > edges[n_distinct - 1]:
            edges[n_distinct] = value
            n_distinct += 1
            is_whole = is_whole and value % 1 == 0
    if lacks_zero:
        edges[n_distinct] = 0
        n_distinct += 1
    if n_distinct <= bins or (n_distinct <= most_whole and is_whole):
        return n_distinct, False
    second_largest = edges[n_distinct - 2]
    for k in range(bins):
        rank = (n_known + n_zeros - 1) * (k + 1) // bins
        if rank < n_negative:
            edges[k] = ordered[start + rank]
        elif rank < n_negative + n_zeros:
            edges[k] = 0
        else:
            edges[k] = ordered[start + rank - n_zeros]
        # A heap of ties at the top must not swallow the rest of the column.
        if k < bins - 1 and edges[k] > second_largest:
            edges[k] = second_largest
    return bins, True


@helper
def _level_code(edges: np.ndarray, n_edges: int, value: float) -> int:
    """How many edges lie below the value: all of them for NaN."""
    low = 0
    high = n_edges
    while high - low > 16:
        middle = (low + high) // 2
        if value <= edges[middle]:
            high = middle
        else:
            low = middle + 1
    code = low
    for k in range(low, high):  # counting has no branches to stall on
        code += not value <= edges[k]
    return code


@kernel
def levels_by_row(levels: Levels, variables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn some variables around: row r holds ``held[start[r]:start[r + 1]]``."""
    start = np.zeros(levels.n_rows + 2, dtype=np.int64)
    for v in variables:
        for entry in range(
            levels.row_start[levels.first[v]], levels.row_start[levels.first[v + 1]]
        ):
            start[levels.rows[entry] + 2] += 1
    for row in range(levels.n_rows):
        start[row + 2] += start[row + 1]
    held = np.empty(start[-1], dtype=np.uint32)
    for v in variables:
        for level in range(levels.first[v], levels.first[v + 1]):
            for entry in range(levels.row_start[level], levels.row_start[level + 1]):
                row = levels.rows[entry]
                held[start[row + 1]] = level
                start[row + 1] += 1
    return start[:-1], held


@kernel
def joint_codes(levels: Levels, variables: np.ndarray) -> tuple[np.ndarray, int]:
    """Number the variables' joint values, with 0 for all at their default; also bound the numbers.

    Each level splits only the groups that it meets, so nothing grows with the number of
    possible combinations.
    """
    codes = np.zeros(levels.n_rows, dtype=np.int32)
    n_codes = 1
    for v in variables:
        moved_to = np.zeros(n_codes, dtype=np.int32)
        for level in range(levels.first[v], levels.first[v + 1]):
            oldest = n_codes
            for entry in range(levels.row_start[level], levels.row_start[level + 1]):
                row = levels.rows[entry]
                if moved_to[codes[row]] < oldest:
                    moved_to[codes[row]] = n_codes
                    n_codes += 1
                codes[row] = moved_to[codes[row]]
    return codes, n_codes
