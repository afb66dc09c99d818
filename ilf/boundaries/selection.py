"""Markov boundaries of a user's columns: one function, and a scikit-learn feature selector."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from ilf._utils.errors import InputError, check_choice
from ilf._utils.parallel import Workers
from ilf._utils.settings import check_level, seed_from
from ilf._utils.text import listing
from ilf.boundaries.searches import BOUNDARY_SEARCHES, complete, label_boundary
from ilf.data.features import check_same_rows, read_features
from ilf.data.levels import cut_into_levels
from ilf.data.names import name_order
from ilf.data.sample import Sample
from ilf.data.tag_lists import holds_tags, tag_table
from ilf.independence.backends import make_backend
from ilf.independence.base import IndependenceTest


def markov_boundary(
    X: Any,
    target: Any,
    *,
    method: str = "iamb",
    test: str | IndependenceTest = "sp-mi",
    alpha: float | None = None,
    bins: int | None = None,
    n_jobs: int | None = None,
    random_state: Any = None,
) -> tuple[Hashable, ...]:
    """The fewest columns of X given which the others say nothing more about the target.

    Parameters
    ----------
    X : DataFrame, ndarray or sparse matrix
    target : name, list of names, or array-like
        A column of X (by position, if unnamed), several of them, or values: one column or several.
        A target may hold any classes; a continuous one is cut into 3 bins.
    method : {"iamb", "kiamb", "inter-iamb", "hpc"}
    test, bins, n_jobs, random_state
        As in `ILFDecomposer`.
    alpha : float, optional
        The level of each test. By default 0.05 over the number of candidates.

    Returns
    -------
    tuple
        The columns' names (positions, if unnamed), in the order of X.

    Examples
    --------
    >>> X = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "c": [0, 0, 1, 1]})
    >>> markov_boundary(X, "a", test="exact")
    ('c',)
    """
    check_choice("method", method, BOUNDARY_SEARCHES)
    features, schema = read_features(X)
    named = _named_columns(target, schema.names, features.shape[0])
    if named is None:
        targets, target_schema = read_features(_as_columns(target))
        check_same_rows(features, np.empty(targets.shape[0]))
        target_names = target_schema.names
        nominal = target_schema.categorical
    else:
        targets = features[:, named]
        nominal = schema.categorical[named]
        target_names = tuple(schema.names[j] for j in named)
    # Sorted by name, so that the order of the columns breaks no tie.
    columns = np.array([j for j in name_order(schema.names) if j not in (named or ())], dtype=int)
    alpha = 0.05 / max(len(columns), 1) if alpha is None else alpha
    check_level("alpha", alpha)

    seed = seed_from(random_state)
    workers = Workers(n_jobs)
    backend = make_backend(test, bins, seed)
    order = name_order(target_names)
    classes = _classes(targets, target_names, nominal | backend.is_oracle)[:, order]
    if backend.needs_binary_labels and classes.max() > 1:
        raise InputError(f"The {backend.name} test needs binary targets. Use test='sp-mi'.")
    names = (*(target_names[j] for j in order), *(schema.names[j] for j in columns))
    variables = Sample(classes, features[:, columns], schema.categorical[columns], names)
    found = _search(method, backend.bind(variables, workers), alpha, seed, workers)
    return tuple(schema.names[j] for j in sorted(columns[[v - len(order) for v in found]]))


def _search(
    method: str, test: IndependenceTest, alpha: float, seed: int, workers: Workers
) -> list[int]:
    """Several targets have many joint values and so little power: start from each one's own."""
    targets = range(test.variables.n_labels)
    own = workers.map("Finding features", label_boundary, targets, method, test, alpha, seed)
    found = list(dict.fromkeys(v for boundary in own for v in boundary))
    if len(targets) == 1 or test.takes_all_features:
        return found
    return complete(test, targets, found, test.variables.feature_indices, alpha)


def _named_columns(target: Any, names: tuple[Hashable, ...], n_rows: int) -> list[int] | None:
    """The columns that the target names, or None if it holds values."""
    wanted = [target] if isinstance(target, str | int | np.integer) else target
    if not isinstance(wanted, list | tuple | set | frozenset | pd.Index):
        return None
    is_names = all(np.isscalar(name) and name in names for name in wanted)
    if wanted is target and len(wanted) == n_rows and not (is_names and len(set(wanted)) == n_rows):
        return None
    if len(wanted) == 0:
        raise InputError("The target is empty: name at least one column.")
    if not is_names:
        unknown = [name for name in wanted if not np.isscalar(name) or name not in names]
        raise InputError(f"X has no column {listing(unknown)}. Its columns are {listing(names)}.")
    return sorted({names.index(name) for name in wanted})


def _as_columns(values: Any) -> Any:
    if values is None:
        raise InputError("This requires y to be passed, but the target y is None.")
    if holds_tags(values):
        return tag_table(values)
    if sparse.issparse(values) or isinstance(values, pd.DataFrame | pd.Series):
        return values
    array = np.asarray(values)
    return array.reshape(-1, 1) if array.ndim < 2 else array


def _classes(targets: Any, names: tuple[Hashable, ...], nominal: np.ndarray) -> np.ndarray:
    """Each target as the codes 0, 1, ..."""
    if 0 in targets.shape:
        raise InputError(f"There are no target values: their shape is {targets.shape}.")
    rows, columns, values = sparse.find(targets)
    if (gaps := np.flatnonzero(np.isnan(values))).size:
        name = names[columns[gaps[0]]]
        row = rows[gaps[0]] + 1
        raise InputError(f"Target {name!r} is missing (NaN) in row {row}. Drop the row.")
    is_whole = np.bincount(columns, values % 1, len(names)) == 0
    levels = cut_into_levels(targets, nominal, None)
    as_classes = cut_into_levels(targets, nominal | is_whole, None)
    # Whole numbers are classes, unless most of them would have only a few rows.
    is_few = 10 * np.diff(as_classes.first) < levels.n_rows
    codes = np.column_stack(
        [(as_classes if is_few[j] else levels).codes(j) for j in range(len(names))]
    )
    return codes.astype(np.min_scalar_type(codes.max()))


class MarkovBoundarySelector(SelectorMixin, BaseEstimator):
    """Keep the features in the Markov boundary of y, which may be one target or several.

    Parameters
    ----------
    method, test, alpha, bins, n_jobs, random_state
        As in `markov_boundary`.

    Attributes
    ----------
    boundary_ : tuple
        The kept features' names (positions, if unnamed).
    support_ : ndarray of bool
        Which features are kept.

    Examples
    --------
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> MarkovBoundarySelector(test="exact").fit(X, [0, 1, 0, 1]).boundary_
    (1,)
    """

    def __init__(
        self,
        method: str = "iamb",
        *,
        test: str | IndependenceTest = "sp-mi",
        alpha: float | None = None,
        bins: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.method = method
        self.test = test
        self.alpha = alpha
        self.bins = bins
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Find the boundary. X may hold categories and gaps.

        Parameters
        ----------
        X : DataFrame, ndarray or sparse matrix
        y : array-like of shape (rows,) or (rows, targets), or lists of tags

        Returns
        -------
        self
        """
        features, schema = read_features(X)
        check_array(features, accept_sparse=True, ensure_all_finite=False)
        self.boundary_ = markov_boundary(X, _as_columns(y), **self.get_params(deep=False))
        validate_data(self, X, skip_check_array=True)
        self.support_ = np.array([name in self.boundary_ for name in schema.names])
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags
