"""The terms that a stepwise model is built from: columns, curves of a column, and products."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ilf.data.binning import Curves
from ilf.data.features import Matrix
from ilf.data.sparse_columns import dense_column

#: Only this many of a category's indicator columns are candidates, which bounds the time.
_MOST_COLUMNS_OF_A_FEATURE = 64


class Term(NamedTuple):
    """A column of the model matrix; its curve number ``curve``; or its product with ``partner``."""

    column: int
    curve: int = -1
    partner: int = -1

    @property
    def columns(self) -> tuple[int, ...]:
        return (self.column,) if self.partner < 0 else (self.column, self.partner)


class Terms:
    """Lists and evaluates the terms of a model matrix, whose column c comes from ``source[c]``."""

    def __init__(self, X: Matrix, source: np.ndarray, n_features: int, rows: np.ndarray) -> None:
        self.X = X
        self.source = source
        self._rows = rows
        self.by_column: Matrix = sparse.csc_array(X) if sparse.issparse(X) else np.asfortranarray(X)
        order = np.argsort(source, kind="stable")
        self._columns_of = np.split(order, np.searchsorted(source[order], range(1, n_features + 1)))
        self._curves: dict[int, Curves] = {}

    def column(self, column: int) -> np.ndarray:
        """One column of the matrix, dense."""
        return dense_column(self.by_column, column)

    def columns_of(self, feature: int) -> list[int]:
        return self._columns_of[feature][:_MOST_COLUMNS_OF_A_FEATURE].tolist()

    def curves_of(self, column: int) -> list[Term]:
        if column not in self._curves:
            self._curves[column] = Curves.of(self.column(column)[self._rows])
        return [Term(column, curve) for curve in range(len(self._curves[column].heights))]

    def values(self, terms: list[Term], rows: np.ndarray | slice) -> np.ndarray:
        """(terms, rows) in single precision, after a first row of ones."""
        used = dict.fromkeys(column for term in terms for column in term.columns)
        raw = {column: self.column(column)[rows] for column in used}
        n_rows = len(range(self.X.shape[0])[rows]) if isinstance(rows, slice) else len(rows)
        values = np.ones((len(terms) + 1, n_rows), dtype=np.float32)
        curves_by_place: dict[int, dict[int, int]] = {}
        for place, term in enumerate(terms, 1):
            if term.curve >= 0:
                curves_by_place.setdefault(term.column, {})[place] = term.curve
            elif term.partner >= 0:
                values[place] = raw[term.column] * raw[term.partner]
            else:
                values[place] = raw[term.column]
        for column, curves in curves_by_place.items():
            values[list(curves)] = self._curves[column].at(raw[column], list(curves.values()))
        return values
