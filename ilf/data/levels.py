"""Variables cut into levels, stored so that each one's commonest level takes no room."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ilf._jit import kernel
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
        codes, n_below = self.codes(variable), self.n_below[variable]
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
            starts, rows = block.indptr.astype(np.int64), block.indices.astype(np.int32)
            values = ordered = block.data
            if not (values == values[:1]).all():
                ordered = values[
                    np.lexsort((values, np.arange(block.shape[1]).repeat(np.diff(starts))))
                ]
        else:
            starts, rows, values, ordered = _dense_nonzeros(np.asarray(block))
        nominal = np.ascontiguousarray(categorical[start : start + step])
        values, ordered = (part.astype(np.float64, copy=False) for part in (values, ordered))
        cut = _cut_columns(n_rows, starts, rows, values, ordered, nominal, *settings)
        parts.append(Levels(n_rows, *cut))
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


@kernel
def _upper_edges(values: np.ndarray, n_zeros: int, bins: int, most_whole: int) -> np.ndarray:
    """The largest value of each level, given a column's non-zero values in order."""
    ordered = values[: np.searchsorted(values, np.inf)]  # NaN sorts last
    n_negative = int(np.searchsorted(ordered, 0.0))
    with_zero = np.concatenate(
        (ordered[:n_negative], np.zeros(min(n_zeros, 1)), ordered[n_negative:])
    )
    is_last = np.ones(len(with_zero), dtype=np.bool_)
    is_last[:-1] = with_zero[:-1] < with_zero[1:]
    distinct = with_zero[is_last]
    if len(distinct) <= bins or (len(distinct) <= most_whole and (distinct % 1 == 0).all()):
        return distinct
    edges = np.empty(bins)
    for k in range(bins):
        rank = (len(ordered) + n_zeros - 1) * (k + 1) // bins
        if rank >= n_negative:
            rank = max(n_negative, rank - max(n_zeros - 1, 0))
        # A heap of ties at the top must not swallow the rest of the column.
        edges[k] = with_zero[rank] if k == bins - 1 else min(with_zero[rank], distinct[-2])
    return edges


@kernel
def _level_codes(edges: np.ndarray, values: np.ndarray) -> np.ndarray:
    if len(edges) > 16:
        return np.searchsorted(edges, values)
    codes = np.zeros(len(values), dtype=np.int64)
    for edge in edges:  # counting vectorises, where bisection stalls on its branches
        for k in range(len(values)):
            codes[k] += not values[k] <= edge
    return codes


@kernel
def _cut_columns(
    n_rows: int,
    starts: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    ordered: np.ndarray,
    categorical: np.ndarray,
    bins: int,
    most_whole: int,
) -> tuple[np.ndarray, ...]:
    width = len(starts) - 1
    first = np.zeros(width + 1, dtype=np.int64)
    orientation, binned = np.zeros(width, dtype=np.int8), np.zeros(width, dtype=np.bool_)
    n_below = np.zeros(width, dtype=np.int64)
    # Dropping the commonest level never leaves more entries than dropping the zeros did.
    row_start = np.zeros(len(rows) + 1, dtype=np.int64)
    stored = np.empty(len(rows), dtype=np.int32)
    n_levels = 0
    for j in range(width):
        column, its_rows = values[starts[j] : starts[j + 1]], rows[starts[j] : starts[j + 1]]
        n_zeros = n_rows - len(column)
        own = ordered[starts[j] : starts[j + 1]]
        edges = _upper_edges(own, n_zeros, n_rows if categorical[j] else bins, most_whole)
        codes, zero_code = _level_codes(edges, column), np.searchsorted(edges, 0.0)
        sizes = np.bincount(codes, minlength=len(edges) + 1)  # NaN sorts last, to its own level
        sizes[zero_code] += n_zeros
        default = sizes.argmax()
        for entry in range(len(codes)):
            binned[j] |= codes[entry] < len(edges) and column[entry] != edges[codes[entry]]
        if n_zeros and default != zero_code:
            every_code = np.full(n_rows, zero_code)
            every_code[its_rows] = codes
            codes, its_rows = every_code, np.arange(n_rows).astype(np.int32)
        cursor = np.empty(len(sizes), dtype=np.int64)
        for code in range(len(sizes)):
            if sizes[code] and code != default:
                cursor[code] = row_start[n_levels]
                row_start[n_levels + 1] = row_start[n_levels] + sizes[code]
                n_levels += 1
                n_below[j] += code < default
                orientation[j] = 1 if code > default else -1
        for entry in range(len(codes)):
            if codes[entry] != default:
                stored[cursor[codes[entry]]] = its_rows[entry]
                cursor[codes[entry]] += 1
        first[j + 1] = n_levels
        if n_levels - first[j] != 1:
            orientation[j] = 0
    row_start = row_start[: n_levels + 1].copy()
    return first, row_start, stored[: row_start[n_levels]], orientation, binned, n_below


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
