"""Encoded features become the plain numbers that models are fitted to."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from ilf.data.binning import quantiles
from ilf.data.chunks import row_chunks
from ilf.data.features import Matrix

#: What stands for rows in a model is a mean of at least so many.
FEWEST_AVERAGED_ROWS = 5

_NUMBER = -1
_GAP = -2
#: Among more categories than this, one that occurs in a single row gets no column.
_MANY_CATEGORIES = 1000
#: Unscaled columns stay dense, which every estimator takes, up to a gigabyte.
_MOST_DENSE_CELLS = 2**27
#: The share of set values below which the columns are sparse. Tuned on the ten benchmark sets.
_SPARSE_BELOW = 0.15
#: No standardised value is further out, so that one wild cell cannot rule a fit. Not tuned.
_CLIP = 8.0
_CHUNK_CELLS = 2**22


class _Column(NamedTuple):
    """One column of a `Design`, and the share of rows in which it is not 0."""

    source: int
    code: int = _NUMBER
    fill: float = 0.0
    centre: float = 0.0
    scale: float = 0.0
    density: float = 0.0


_RECORD = np.dtype(
    [
        (name, np.int64 if kind is int else np.float64)
        for name, kind in _Column.__annotations__.items()
    ]
)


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
        table = _column_table(matrix, categorical, standardise)
        is_sparse = sparse.issparse(matrix)
        if standardise:
            is_sparse = table["density"].sum() < _SPARSE_BELOW * len(table)
        else:
            table["centre"] = 0
            table["scale"] = 1
            has_many = np.bincount(table["source"], minlength=1).max() > _MANY_CATEGORIES + 1
            is_sparse = is_sparse or (has_many and matrix.shape[0] * len(table) > _MOST_DENSE_CELLS)
        is_full = ((table["centre"] != 0) | (table["code"] == 0)) & is_sparse
        order = np.argsort(~is_full, kind="stable")
        return cls(
            source=table["source"][order],
            code=table["code"][order],
            fill=table["fill"][order],
            centre=table["centre"][order],
            scale=table["scale"][order],
            n_full=int(is_full.sum()),
            limit=_CLIP if standardise else np.inf,
            is_sparse=bool(is_sparse),
        )

    def reading(self, features: np.ndarray) -> Self:
        """This design, fitted to those features alone, for a matrix that has others too."""
        return replace(self, source=features[self.source])

    def apply(self, matrix: Matrix) -> Matrix:
        """The columns for some rows: a dense array, or CSR."""
        dtype = np.float32 if np.isfinite(self.limit) else np.float64
        n_rows = matrix.shape[0]
        width = len(self.source)
        if not self.is_sparse:
            values = np.empty((n_rows, width), dtype)
            by_row = sparse.csr_array(matrix) if sparse.issparse(matrix) else matrix
            for rows in row_chunks(n_rows, width):
                values[rows] = self._values(as_dense(by_row[rows][:, self.source]), slice(None))
            return values
        parts = self._scattered(sparse.csc_array(matrix), dtype)
        if self.n_full:
            raw = as_dense(matrix[:, self.source[: self.n_full]])
            parts.insert(0, sparse.csc_array(self._values(raw, slice(self.n_full)).astype(dtype)))
        return compact(parts[0] if len(parts) == 1 else sparse.hstack(parts, format="csc"))

    def _scattered(self, matrix: sparse.csc_array, dtype: type) -> list[sparse.csc_array]:
        """The columns that are 0 where their feature is, in one part or more.

        The work is one step per stored value.
        """
        is_mark = self.code[self.n_full :] > 0
        marks = self.n_full + np.flatnonzero(is_mark)
        others = self.n_full + np.flatnonzero(~is_mark)
        stored = np.cumsum(np.diff(matrix.indptr)[self.source[others]])
        limits = np.arange(_CHUNK_CELLS, stored.max(initial=0), _CHUNK_CELLS)
        parts = []
        for chosen in np.split(others, np.searchsorted(stored, limits)):
            part = matrix[:, self.source[chosen]]
            part.data = self._values(part.data, chosen.repeat(np.diff(part.indptr))).astype(dtype)
            part.eliminate_zeros()
            parts.append(part)
        if len(marks) == 0:
            return parts
        parts.append(self._marks(matrix, marks).astype(dtype))
        return [sparse.hstack(parts, format="csc")[:, np.argsort(np.concatenate([others, marks]))]]

    def _marks(self, matrix: sparse.csc_array, columns: np.ndarray) -> sparse.csc_array:
        """Look each stored code up among the columns that mark a category."""
        features, place = np.unique(self.source[columns], return_inverse=True)
        cells = sparse.coo_array(matrix[:, features])
        known = pd.Index(self.code[columns] * float(len(features)) + place)
        found = known.get_indexer(cells.data.astype(np.float64) * len(features) + cells.col)
        rows = cells.row[found >= 0]
        found = found[found >= 0]
        values = 1 / self.scale[columns][found]
        return sparse.csc_array((values, (rows, found)), shape=(matrix.shape[0], len(columns)))

    def _values(self, raw: np.ndarray, columns: slice | np.ndarray) -> np.ndarray:
        code = self.code[columns]
        gaps = np.isnan(raw)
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
    rows.indices = rows.indices.astype(np.int32)
    rows.indptr = rows.indptr.astype(np.int32)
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


def _column_table(matrix: Matrix, categorical: np.ndarray, standardise: bool) -> np.ndarray:
    """A record for each column, in the order of the features."""
    n_rows = matrix.shape[0]
    plain = _plain_columns(matrix, categorical)
    others = np.delete(np.arange(matrix.shape[1]), plain["source"])
    rest = matrix[:, others] if len(plain) else matrix
    columns = []
    for feature, values in zip(others.tolist(), nonzero_columns(rest), strict=True):
        if standardise and len(values) == 0:
            continue
        gaps = np.isnan(values)
        n_gaps = int(gaps.sum())
        known = values[~gaps].astype(np.float64)
        if categorical[feature]:
            counts = np.bincount(known.astype(np.intp), minlength=1)
            counts[0] = n_rows - len(values)
            for code in _marked_categories(counts):
                columns.append(_indicator(feature, code, counts[code] / n_rows))
        else:
            number = _number(feature, known, n_rows - n_gaps, n_rows)
            if len(known) < min(FEWEST_AVERAGED_ROWS, n_rows / 2):
                number = number._replace(
                    fill=_rounded(number.fill),
                    centre=_rounded(number.centre),
                    scale=_rounded(number.scale),
                )
            if number.scale > 0 or not standardise:
                columns.append(number)
        if 0 < n_gaps < n_rows:
            columns.append(_indicator(feature, _GAP, n_gaps / n_rows))
    table = np.concatenate([plain, np.array(columns, dtype=_RECORD)])
    return table[np.argsort(table["source"], kind="stable")]


def _plain_columns(matrix: Matrix, categorical: np.ndarray) -> np.ndarray:
    """What `_number` gives, all at once, for sparse numbers that are mostly 0 and have no gap."""
    if not sparse.issparse(matrix):
        return np.empty(0, dtype=_RECORD)
    columns = sparse.csc_array(matrix)
    source = np.flatnonzero(np.diff(columns.indptr))
    counts = np.diff(columns.indptr)[source]
    starts = columns.indptr[source]
    sizes = np.abs(columns.data, dtype=np.float64)
    largest = np.maximum.reduceat(sizes, starts)  # NaN where there is a gap
    sizes /= np.where(largest > 0, largest, 1).repeat(counts)
    table = np.zeros(len(source), dtype=_RECORD)
    table["source"] = source
    table["code"] = _NUMBER
    table["scale"] = largest * np.sqrt(np.add.reduceat(sizes.clip(max=1) ** 2, starts) / counts) / 2
    is_few = counts < FEWEST_AVERAGED_ROWS
    table["scale"][is_few] = _rounded(table["scale"][is_few])
    table["density"] = counts / matrix.shape[0]
    return table[(table["scale"] > 0) & (2 * counts <= matrix.shape[0]) & ~categorical[source]]


def _rounded(values: Any) -> Any:
    """Down to a power of 2, so that a statistic of a few cells does not give them away."""
    fractions, exponents = np.frexp(values)
    return np.ldexp(np.sign(fractions) / 2, exponents)


def _marked_categories(counts: np.ndarray) -> np.ndarray:
    present = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    if len(present) > _MANY_CATEGORIES:
        return np.flatnonzero(counts > 1)
    return np.sort(present[1:] if len(present) <= 2 else present)


def _indicator(source: int, code: int, share: float) -> _Column:
    """A rare mark is not blown up to unit variance."""
    is_common = share > 0.5
    density = 1.0 if code == 0 and is_common else share
    return _Column(source, code, centre=share * is_common, scale=0.5, density=density)


def _number(source: int, nonzero: np.ndarray, n_known: int, n_rows: int) -> _Column:
    """A constant has the scale 0."""
    if len(nonzero) == 0:
        return _Column(source)
    if 2 * len(nonzero) <= n_known:
        mean, spread = _moments(nonzero)
        return _Column(source, scale=np.hypot(mean, spread) / 2, density=len(nonzero) / n_rows)
    values = np.concatenate([nonzero, np.zeros(n_known - len(nonzero))])
    low = values.min()
    high = values.max()
    if low == high:
        return _Column(source, fill=low, centre=low, density=1.0)
    if ((values == low) | (values == high)).all():
        mean, _ = _moments(values)
        return _Column(source, fill=mean, centre=mean, scale=high / 2 - low / 2, density=1.0)
    # A few wild values must not squash the rest of the column.
    first, last = quantiles(values, np.array([0.05, 0.95]))
    if last > first:
        values = values.clip(2 * first - last, 2 * last - first)
    mean, spread = _moments(values)
    return _Column(source, fill=mean, centre=mean, scale=spread, density=1.0)


def _moments(values: np.ndarray) -> tuple[float, float]:
    """The mean and standard deviation, also of values whose squares overflow or underflow."""
    unit = np.ldexp(0.5, np.frexp(np.abs(values).max())[1])
    scaled = values / unit
    return scaled.mean() * unit, scaled.std() * unit
