"""The one container of rows that tests, label models and learners work on."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse

from ilf._utils.errors import InputError, warn
from ilf._utils.notes import Note
from ilf._utils.text import listing
from ilf.data.coded_numbers import numbers_like_codes
from ilf.data.column_kinds import has_id_name, is_repeating_id
from ilf.data.design import as_dense
from ilf.data.features import FeatureSchema, Matrix, check_same_rows, read_table
from ilf.data.frames import as_pandas, check_same_order
from ilf.data.labels import LabelSchema, read_labels
from ilf.data.names import name_order

#: A rule of thumb for variances that are estimated from the groups' sums.
FEWEST_GROUPS = 30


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
    notes: tuple[str, ...] = ()
    probabilities: np.ndarray | None = None

    _BY_ROW: ClassVar[tuple[str, ...]] = (
        "labels",
        "features",
        "weights",
        "observed",
        "groups",
        "probabilities",
    )

    def __post_init__(self) -> None:
        if self.n_values is None:
            object.__setattr__(self, "n_values", self.labels.max(axis=0, initial=1).astype(int) + 1)
        if self.ordered is None:
            object.__setattr__(self, "ordered", self.n_values <= 2)

    @classmethod
    def from_data(cls, X: Any, Y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Validate frames, arrays or sparse matrices, and keep their column order."""
        labels, observed, schema = read_labels(as_pandas(Y))
        return cls.from_codes(X, labels, schema, sample_weight, groups, observed, Y=Y)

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
    ) -> Self:
        """As `from_data`, for labels that are already read. Of ``Y``, only the index is used."""
        table = np.empty((len(labels), 0)) if X is None else X
        features, schema, notes = read_table(table, words=True)
        check_same_rows(features, labels)
        sample = cls(
            labels,
            features,
            schema.categorical,
            label_schema.names + schema.feature_names,
            weights=read_weights(sample_weight, len(labels)),
            observed=observed,
            groups=read_groups(groups, len(labels)),
            n_values=label_schema.n_values,
            ordered=label_schema.ordered,
            label_schema=label_schema,
            feature_schema=schema,
        )
        notes = (
            *check_same_order(X=X, Y=Y, groups=groups, sample_weight=sample_weight),
            *notes,
            *_doubts_about(sample, has_groups=groups is not None),
        )
        return replace(sample, notes=notes)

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

    @property
    def is_binary(self) -> bool:
        """No label has more than two values."""
        return bool((self.n_values <= 2).all())

    def rows_with(self, variables: Sequence[int] | np.ndarray) -> np.ndarray:
        """A mask of the rows in which all the labels among these variables are observed."""
        if self.observed is None:
            return np.ones(self.n_rows, dtype=bool)
        numbers = np.asarray(variables, dtype=np.int64)
        return np.asarray(self.observed[:, numbers[numbers < self.n_labels]].all(axis=1))

    def column(self, variable: int) -> np.ndarray:
        """One variable's values, dense, with NaN where it is missing."""
        if variable < self.n_labels and self.observed is not None:
            return np.where(self.observed[:, variable], self.labels[:, variable], np.nan)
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
        observed = None if self.observed is None else self.observed[:, list(labels)]
        return replace(
            self,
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


def _doubts_about(sample: Sample, has_groups: bool) -> list[Note]:
    """``has_groups`` holds even if each row has its own group."""
    names = sample.names[sample.n_labels :]
    is_open = ~sample.categorical
    doubts = []
    for j, name in enumerate(map(str, () if has_groups else names)):
        if has_id_name(name) and is_repeating_id(
            pd.Series(sample.column(sample.n_labels + j)), name
        ):
            is_open[j] = False
            doubts.append(
                f"Values repeat in what looks like an id: {name!r}. If rows with one value belong "
                "to one subject, pass the column as groups, or edges may be false."
            )
    if codes := numbers_like_codes(sample.features, is_open, sample.labels, sample.groups):
        doubts.append(
            "Used as a number, but the labels jump from one value to the next, as with codes: "
            f"{listing(names[j] for j in codes)}. Make it a category, or pass groups if rows share "
            "a subject; or edges may be false."
        )
    if sample.groups is not None and (n_groups := sample.groups.max() + 1) < FEWEST_GROUPS:
        doubts.append(
            f"There are only {n_groups} groups. With fewer than {FEWEST_GROUPS}, the tests have "
            "little power and their p-values are rough. For a few sites or batches, use a category "
            "in X."
        )
        warn(doubts[-1])
    return [Note(text, is_doubt=True) for text in doubts]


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


def read_groups(groups: Any, n_rows: int) -> np.ndarray | None:
    """A number for each row's group, in order of appearance; None if no two rows share one."""
    if groups is None:
        return None
    ids = np.asarray(groups, dtype=None if hasattr(groups, "shape") else object)
    if ids.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"groups needs one id for each of the {n_rows} rows, but its shape is {ids.shape}."
        )
    codes, distinct = pd.factorize(ids.ravel())
    if n_unknown := np.count_nonzero(codes < 0):
        message = f"{n_unknown:,} rows have no group, so each is taken as a group of its own."
        warn(message)
        codes[codes < 0] = len(distinct) + np.arange(n_unknown)
    if len(distinct) + n_unknown == n_rows:
        return None
    if len(distinct) + n_unknown == 1:
        raise InputError("All rows are in one group, so there is nothing to compare it with.")
    return codes
