"""The one container of rows that tests, label models and learners work on."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from ilf._errors import InputError
from ilf.data.design import as_dense
from ilf.data.features import FeatureSchema, Matrix, check_same_rows, read_features
from ilf.data.labels import LabelSchema, read_labels
from ilf.data.names import name_order


@dataclass(frozen=True, eq=False)
class Sample:
    """Validated rows. Variables go by number: labels first, then features.

    A test backend knows this class as ``ilf.independence.Variables``.

    Attributes
    ----------
    labels : ndarray of shape (rows, labels)
        Each label's value, as a code from 0.
    features : ndarray or scipy.sparse.csc_array of shape (rows, features)
        Numbers and category codes, with NaN for gaps.
    categorical : ndarray of bool
        Which features hold category codes.
    names : tuple
        Each variable's name.
    weights : ndarray of shape (rows,) or None
        The rows' weights, unless they all count alike.
    label_schema, feature_schema : object or None
        How the user's own tables spell these codes. A selection of columns has none.

    Examples
    --------
    >>> sample = Sample.from_data([[0.5], [1.5]], [[0, 1], [1, 1]])
    >>> sample.n_labels, sample.column(2)
    (2, array([0.5, 1.5]))
    """

    labels: np.ndarray
    features: Matrix
    categorical: np.ndarray
    names: tuple[Hashable, ...]
    weights: np.ndarray | None = None
    label_schema: LabelSchema | None = None
    feature_schema: FeatureSchema | None = None

    _BY_ROW: ClassVar[tuple[str, ...]] = ("labels", "features", "weights")

    @classmethod
    def from_data(cls, X: Any, Y: Any, sample_weight: Any = None) -> Self:
        """Validate frames, arrays or sparse matrices, and keep their column order."""
        return cls.from_codes(X, *read_labels(Y), sample_weight)

    @classmethod
    def from_codes(
        cls, X: Any, labels: np.ndarray, label_schema: LabelSchema, sample_weight: Any = None
    ) -> Self:
        """As `from_data`, for labels that are already read."""
        features, schema = read_features(np.empty((len(labels), 0)) if X is None else X)
        check_same_rows(features, labels)
        weights, names = read_weights(sample_weight, len(labels)), label_schema.names + schema.names
        return cls(labels, features, schema.categorical, names, weights, label_schema, schema)

    @property
    def n_rows(self) -> int:
        return len(self.labels)

    @property
    def n_labels(self) -> int:
        return self.labels.shape[1]

    @property
    def feature_indices(self) -> np.ndarray:
        """The features' numbers."""
        return np.arange(self.n_labels, len(self.names))

    def column(self, variable: int) -> np.ndarray:
        """One variable's values, dense."""
        if variable < self.n_labels:
            return self.labels[:, variable]
        return as_dense(self.features[:, [variable - self.n_labels]]).ravel()

    def take(self, rows: np.ndarray) -> Self:
        """Some of the rows."""
        present = (name for name in self._BY_ROW if getattr(self, name) is not None)
        return replace(self, **{name: getattr(self, name)[rows] for name in present})

    def select(self, labels: Sequence[int] | np.ndarray, features: Any = None) -> Self:
        """Some of the labels, and some of the features or all, each by its position."""
        every, matrix = np.arange(self.features.shape[1]), self.features
        features = every if features is None else features
        if not np.array_equal(features, every):
            matrix = matrix[:, features] if sparse.issparse(matrix) else matrix.T[features].T
        return replace(
            self,
            labels=np.ascontiguousarray(self.labels[:, list(labels)]),
            features=matrix,
            categorical=self.categorical[features],
            names=tuple(self.names[v] for v in (*labels, *self.feature_indices[features])),
            label_schema=None,
            feature_schema=None,
        )

    def in_name_order(self) -> tuple[Self, np.ndarray]:
        """Columns sorted by name, so that their order breaks no tie; and each one's old number."""
        n = self.n_labels
        labels, features = name_order(self.names[:n]), name_order(self.names[n:])
        return self.select(labels, features), np.concatenate([labels, n + features])


def read_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """One finite, non-negative weight per row, or None if they are all 1."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows.")
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        row = int(bad.argmax())
        raise InputError(f"sample_weight is {weights[row]} in row {row + 1}. It must be 0 or more.")
    if not weights.any():
        raise InputError("Every sample_weight is zero, so there is nothing to learn from.")
    return None if (weights == 1).all() else weights
