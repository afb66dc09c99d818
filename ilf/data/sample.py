"""The one container of rows that tests, label models and learners work on."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse

from ilf._utils.errors import InputError
from ilf._utils.notes import Note
from ilf.data.conditioners import read_conditioners
from ilf.data.features import FeatureSchema, Matrix
from ilf.data.frames import as_pandas, check_same_order, has_index
from ilf.data.labels import LabelSchema, code_frame, read_labels
from ilf.data.names import name_order
from ilf.data.sparse_columns import dense_column


@dataclass(frozen=True, eq=False)
class Sample:
    """Validated rows. Variables go by number: labels first, then features.

    A test backend knows this class as ``ilf.independence.Variables``.

    Attributes
    ----------
    labels : ndarray of shape (rows, labels)
        Each label's value, as a code from 0. A missing one is 0 here: see ``observed``.
    features : ndarray or scipy.sparse.csc_array of shape (rows, features)
        Numbers and category codes, with NaN for gaps.
    categorical : ndarray of bool
        Which features hold category codes.
    names : tuple
        Each variable's name.
    weights : ndarray of shape (rows,) or None
        The rows' weights, unless they all count alike.
    observed : ndarray of bool of shape (rows, labels), or None
        Which labels are known, unless all are.
    groups : ndarray of int of shape (rows,), or None
        Rows with the same number belong to one subject, and may depend on each other.
    n_values, ordered : ndarray of shape (labels,)
        How many values each label has, and whether they have an order.
    label_schema, feature_schema : object or None
        How the user's own tables spell these codes. A selection of columns has none.
    notes : tuple of Note
        What a reader of any result should know about how the data were read, a sentence each.
    probabilities : ndarray of shape (rows, labels), or None
        The user's own model's probability that each label is on.
    is_cut : ndarray of bool of shape (labels,)
        Which labels are counts or measurements, whose codes stand for ranges.
    scores : ndarray of shape (rows, labels), or None
        If any label is cut: the normal score of each label's mid-rank, before any cutting. A
        missing label has 0.
    index : Index or None
        The rows' names, if they came in a frame.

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
    observed: np.ndarray | None = None
    groups: np.ndarray | None = None
    n_values: Any = None
    ordered: Any = None
    label_schema: LabelSchema | None = None
    feature_schema: FeatureSchema | None = None
    notes: tuple[Note, ...] = ()
    probabilities: np.ndarray | None = None
    is_cut: Any = None
    scores: np.ndarray | None = None
    index: pd.Index | None = None

    _BY_ROW: ClassVar[tuple[str, ...]] = (
        "labels",
        "features",
        "weights",
        "observed",
        "groups",
        "probabilities",
        "scores",
        "index",
    )

    def __post_init__(self) -> None:
        if self.n_values is None:
            object.__setattr__(self, "n_values", self.labels.max(axis=0, initial=1).astype(int) + 1)
        if self.ordered is None:
            object.__setattr__(self, "ordered", self.n_values <= 2)
        if self.is_cut is None:
            object.__setattr__(self, "is_cut", np.zeros(self.n_labels, dtype=bool))

    @classmethod
    def from_data(cls, X: Any, Y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Validate frames, arrays or sparse matrices, and keep their column order.

        Without ``groups``, a repeating id in X is taken as the groups. False means none.

        Parameters
        ----------
        X, Y, sample_weight, groups
            As in `ilf.decompose`.

        Returns
        -------
        Variables
        """
        labels, observed, schema = read_labels(as_pandas(Y))
        return cls.from_codes(
            X, labels, schema, sample_weight, groups, observed, Y=Y, pools_rare=False
        )

    @classmethod
    def from_codes(
        cls,
        X: Any,
        labels: np.ndarray,
        label_schema: LabelSchema,
        sample_weight: Any = None,
        groups: Any = None,
        observed: np.ndarray | None = None,
        *,
        Y: Any = None,
        pools_rare: bool = True,
    ) -> Self:
        """As `from_data`, for labels that were already read from ``Y``, and to train on.

        A model is handed to others, so with ``pools_rare`` rare categories become one.
        """
        check_same_order(X=X, Y=Y, groups=groups, sample_weight=sample_weight)
        codes = code_frame(labels, observed, label_schema.names)
        found = read_conditioners(X, codes, groups, pools_rare)
        return cls(
            labels,
            found.features,
            found.schema.categorical,
            label_schema.names + found.schema.feature_names,
            weights=read_weights(sample_weight, len(labels)),
            observed=observed,
            groups=found.groups,
            n_values=label_schema.n_values,
            ordered=label_schema.ordered,
            label_schema=label_schema,
            feature_schema=found.schema,
            notes=(*found.notes, *label_schema.notes),
            is_cut=label_schema.is_cut,
            scores=label_schema.scores(codes, Y),
            index=next((table.index for table in (Y, X) if has_index(table)), None),
        )

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.labels)

    @property
    def n_labels(self) -> int:
        """The number of labels, which is also the first feature's number."""
        return self.labels.shape[1]

    @property
    def feature_indices(self) -> np.ndarray:
        """The features' numbers."""
        return np.arange(self.n_labels, len(self.names))

    @property
    def is_binary(self) -> bool:
        """No label has more than two values."""
        return bool((self.n_values <= 2).all())

    def rows_with(self, variables: Sequence[int] | np.ndarray) -> np.ndarray:
        """A mask of the rows in which all the labels among these variables are observed.

        Parameters
        ----------
        variables : sequence of int

        Returns
        -------
        ndarray of bool of shape (rows,)
        """
        if self.observed is None:
            return np.ones(self.n_rows, dtype=bool)
        numbers = np.asarray(variables, dtype=np.int64)
        return np.asarray(self.observed[:, numbers[numbers < self.n_labels]].all(axis=1))

    def column(self, variable: int) -> np.ndarray:
        """One variable's values, dense, with NaN where it is missing.

        Parameters
        ----------
        variable : int

        Returns
        -------
        ndarray of shape (rows,)
        """
        if variable < self.n_labels and self.observed is not None:
            return np.where(self.observed[:, variable], self.labels[:, variable], np.nan)
        if variable < self.n_labels:
            return self.labels[:, variable]
        return np.ascontiguousarray(dense_column(self.features, variable - self.n_labels))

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
        observed = None if self.observed is None else self.observed[:, list(labels)]
        is_cut = self.is_cut[list(labels)]
        scores = self.scores[:, list(labels)] if self.scores is not None and is_cut.any() else None
        return replace(
            self,
            is_cut=is_cut,
            scores=scores,
            labels=np.ascontiguousarray(self.labels[:, list(labels)]),
            features=matrix,
            categorical=self.categorical[features],
            names=tuple(self.names[v] for v in (*labels, *self.feature_indices[features].tolist())),
            observed=None if observed is None or observed.all() else observed,
            probabilities=None
            if self.probabilities is None
            else self.probabilities[:, list(labels)],
            n_values=self.n_values[list(labels)],
            ordered=self.ordered[list(labels)],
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
