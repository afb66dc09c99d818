"""Encoded features become the plain numbers that models are fitted to."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from ilf.data.binning import quantiles
from ilf.data.chunks import row_chunks
from ilf.data.features import Matrix

_NUMBER, _GAP = -1, -2
#: Among more categories than this, one that occurs in a single row gets no column.
_MANY_CATEGORIES = 1000
#: Unscaled columns stay dense, which every estimator takes, up to a gigabyte.
_MOST_DENSE_CELLS = 2**27
_SPARSE_BELOW = 0.15
_CLIP = 8.0
_CHUNK_CELLS = 2**22


@dataclass(frozen=True, eq=False)
class Design:
    """A column for each number, each category and each feature's gaps.

    Attributes
    ----------
    source : the feature behind each column.
    code : the category that the column marks, or -1 for the number, or -2 for gaps.
    fill, centre, scale : a gap becomes ``fill``, and a value becomes ``(value - centre) / scale``.
    n_full : this many leading columns are not zero where their feature is.
    limit : values are clipped to plus or minus this.
    """

    source: np.ndarray
    code: np.ndarray
    fill: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    n_full: int
    limit: float
    is_sparse: bool

    @classmethod
    def fit(cls, matrix: Matrix, categorical: np.ndarray, standardise: bool = True) -> Self:
        """Standardised columns suit ilf's models; otherwise numbers stay as the user gave them.

        Standardising drops constant columns, leaves mostly-zero ones uncentred, and gives sparse
        output where few values are set, whatever the input's format.
        """
        n_rows = matrix.shape[0]
        columns, plain = [], _plain_columns(matrix, categorical)
        others = np.delete(np.arange(matrix.shape[1]), plain[:, 0].astype(np.intp))
        rest = matrix[:, others] if len(plain) else matrix
        for feature, values in zip(others.tolist(), nonzero_columns(rest), strict=True):
            if standardise and len(values) == 0:
                continue
            gaps = np.isnan(values)
            known, n_gaps = values[~gaps].astype(np.float64), int(gaps.sum())
            if categorical[feature]:
                counts = np.bincount(known.astype(np.intp), minlength=1)
                counts[0] = n_rows - len(values)
                for code in _marked_categories(counts):
                    columns.append((feature, code, *_indicator(counts[code] / n_rows, code == 0)))
            elif (number := _number(known, n_rows - n_gaps, n_rows))[2] > 0 or not standardise:
                columns.append((feature, _NUMBER, *number))
            if 0 < n_gaps < n_rows:
                columns.append((feature, _GAP, *_indicator(n_gaps / n_rows, False)))
        table = np.vstack([plain, np.array(columns).reshape(-1, 6)])
        source, code, fill, centre, scale, density = table[np.argsort(table[:, 0], kind="stable")].T
        is_sparse = sparse.issparse(matrix)
        if standardise:
            is_sparse = density.sum() < _SPARSE_BELOW * len(density)
        else:
            centre, scale = np.zeros_like(centre), np.ones_like(scale)
            has_many = np.bincount(source.astype(np.intp), minlength=1).max() > _MANY_CATEGORIES + 1
            is_sparse = is_sparse or (has_many and n_rows * len(source) > _MOST_DENSE_CELLS)
        is_full = ((centre != 0) | (code == 0)) & is_sparse
        order = np.argsort(~is_full, kind="stable")
        fields = source.astype(np.int64), code.astype(np.int64), fill, centre, scale
        ordered = [field[order] for field in fields]
        limit = _CLIP if standardise else np.inf
        return cls(*ordered, int(is_full.sum()), limit, bool(is_sparse))  # type: ignore[call-arg, arg-type]

    def reading(self, features: np.ndarray) -> Self:
        """This design, fitted to those features alone, for a matrix that has others too."""
        return replace(self, source=features[self.source])

    def apply(self, matrix: Matrix) -> Matrix:
        """The columns for some rows: a dense array, or CSR."""
        dtype = np.float32 if np.isfinite(self.limit) else np.float64
        n_rows, width = matrix.shape[0], len(self.source)
        if not self.is_sparse:
            values = np.empty((n_rows, width), dtype)
            by_row = sparse.csr_array(matrix) if sparse.issparse(matrix) else matrix
            for rows in row_chunks(n_rows, width):
                values[rows] = self._values(as_dense(by_row[rows][:, self.source]), slice(None))
            return values
        full = self._values(as_dense(matrix[:, self.source[: self.n_full]]), slice(self.n_full))
        rest = self._scattered(sparse.csc_array(matrix), dtype)
        return compact(sparse.hstack([sparse.csc_array(full.astype(dtype)), rest], format="csc"))

    def _scattered(self, matrix: sparse.csc_array, dtype: type) -> sparse.csc_array:
        """The columns that are 0 where their feature is. The work is one step per stored value."""
        columns = np.arange(self.n_full, len(self.source))
        marks, others = columns[self.code[columns] > 0], columns[self.code[columns] < 0]
        parts = [sparse.csc_array((matrix.shape[0], 0), dtype=dtype)]
        stored = np.cumsum(np.diff(matrix.indptr)[self.source[others]])
        for batch in np.unique(stored // _CHUNK_CELLS):
            chosen = others[stored // _CHUNK_CELLS == batch]
            part = matrix[:, self.source[chosen]]
            part.data = self._values(part.data, chosen.repeat(np.diff(part.indptr))).astype(dtype)
            part.eliminate_zeros()
            parts.append(part)
        if len(marks) == 0:
            return sparse.hstack(parts, format="csc")
        parts.append(self._marks(matrix, marks).astype(dtype))
        return sparse.hstack(parts, format="csc")[:, np.argsort(np.concatenate([others, marks]))]

    def _marks(self, matrix: sparse.csc_array, columns: np.ndarray) -> sparse.csc_array:
        """Look each stored code up among the columns that mark a category."""
        features, place = np.unique(self.source[columns], return_inverse=True)
        cells = sparse.coo_array(matrix[:, features])
        known = pd.Index(self.code[columns] * float(len(features)) + place)
        found = known.get_indexer(cells.data.astype(np.float64) * len(features) + cells.col)
        rows, found = cells.row[found >= 0], found[found >= 0]
        values = 1 / self.scale[columns][found]
        return sparse.csc_array((values, (rows, found)), shape=(matrix.shape[0], len(columns)))

    def _values(self, raw: np.ndarray, columns: slice | np.ndarray) -> np.ndarray:
        code, gaps = self.code[columns], np.isnan(raw)
        values = np.where(gaps, self.fill[columns], raw) if gaps.any() else raw
        if (code != _NUMBER).any():
            values = np.where(code == _NUMBER, values, np.where(code == _GAP, gaps, raw == code))
        scaled = (values - self.centre[columns]) / self.scale[columns]
        return np.clip(scaled, -self.limit, self.limit, out=scaled)


def as_dense(matrix: Matrix) -> np.ndarray:
    """A dense copy of a part that is known to be small."""
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def compact(matrix: Matrix) -> sparse.csr_array:
    """CSR with 32-bit indices, which the kernels and scikit-learn's trees need."""
    rows = sparse.csr_array(matrix)
    rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    return rows


def nonzero_columns(matrix: Matrix) -> Iterator[np.ndarray]:
    """Each column's values that are not 0."""
    if sparse.issparse(matrix):
        columns = sparse.csc_array(matrix)
        yield from np.split(columns.data, columns.indptr[1:])[:-1]
        return
    for start in range(0, matrix.shape[1], 16):
        for column in np.ascontiguousarray(matrix[:, start : start + 16].T):
            yield column[column != 0]


def _plain_columns(matrix: Matrix, categorical: np.ndarray) -> np.ndarray:
    """What `_number` gives, all at once, for sparse numbers that are mostly 0 and have no gap.

    A row for each: (source, code, fill, centre, scale, density).
    """
    if not sparse.issparse(matrix):
        return np.empty((0, 6))
    columns = sparse.csc_array(matrix)
    counts = np.diff(columns.indptr)
    source = np.flatnonzero(counts)
    sizes, starts, counts = (
        np.abs(columns.data, dtype=np.float64),
        columns.indptr[source],
        counts[source],
    )
    largest = np.maximum.reduceat(sizes, starts)  # NaN where there is a gap
    sizes /= np.where(largest > 0, largest, 1).repeat(counts)
    scale = largest * np.sqrt(np.add.reduceat(sizes.clip(max=1) ** 2, starts) / counts) / 2
    table = np.broadcast_arrays(source, _NUMBER, 0, 0, scale, counts / matrix.shape[0])
    return np.column_stack(table)[
        (scale > 0) & (2 * counts <= matrix.shape[0]) & ~categorical[source]
    ]


def _marked_categories(counts: np.ndarray) -> np.ndarray:
    present = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    if len(present) > _MANY_CATEGORIES:
        return np.flatnonzero(counts > 1)
    return np.sort(present[1:] if len(present) <= 2 else present)


def _indicator(share: float, is_zero_code: bool) -> tuple[float, ...]:
    """(fill, centre, scale, density). A rare mark is not blown up to unit variance."""
    return 0.0, share * (share > 0.5), 0.5, 1.0 if is_zero_code and share > 0.5 else share


def _number(nonzero: np.ndarray, n_known: int, n_rows: int) -> tuple[float, ...]:
    """(fill, centre, scale, density), with scale 0 for a constant."""
    if len(nonzero) == 0:
        return 0.0, 0.0, 0.0, 0.0
    if 2 * len(nonzero) <= n_known:
        return 0.0, 0.0, float(np.hypot(*_moments(nonzero))) / 2, len(nonzero) / n_rows
    values = np.concatenate([nonzero, np.zeros(n_known - len(nonzero))])
    low, high = values.min(), values.max()
    if low == high:
        return low, low, 0.0, 1.0
    if ((values == low) | (values == high)).all():
        mean = _moments(values)[0]
        return mean, mean, high / 2 - low / 2, 1.0
    # A few wild values must not squash the rest of the column.
    first, last = quantiles(values, np.array([0.05, 0.95]))
    if last > first:
        values = values.clip(2 * first - last, 2 * last - first)
    mean, spread = _moments(values)
    return mean, mean, spread, 1.0


def _moments(values: np.ndarray) -> tuple[float, float]:
    """The mean and standard deviation, also of values whose squares overflow or underflow."""
    unit = np.ldexp(0.5, np.frexp(np.abs(values).max())[1])
    scaled = values / unit
    return scaled.mean() * unit, scaled.std() * unit
