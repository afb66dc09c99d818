"""Synthetic data whose label factors are known."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import resources
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from ilf._utils.errors import InputError, check_choice
from ilf._utils.settings import check_whole
from ilf.io.dataset import Dataset
from ilf.io.table import sparse_columns

#: For each kind: the features in all, and how many of them matter.
_WIDTHS = {
    "discrete": (30, 6),
    "wide": (100, 40),
    "linear": (30, 6),
    "nonlinear": (30, 6),
    "rare": (30, 6),
    "flip": (30, 6),
    "sparse": (2000, 6),
}
_SAMPLE_FACTORS = (
    ("billing", "refund", "invoice"),
    ("bug", "crash", "data_loss"),
    ("login", "password_reset"),
    ("urgent",),
)
_WORDS_PER_ROW = 40


def make_factors(
    kind: str = "linear",
    n_rows: int = 1000,
    factor_sizes: Sequence[int] = (3, 3, 3, 3),
    *,
    n_features: int | None = None,
    strength: float = 2.0,
    random_state: Any = None,
) -> Dataset:
    """Labels in chains, each logistic in features that all labels share.

    A label's log-odds also gets plus or minus ``strength`` times the centred label before it in
    its chain. The chains are the factors, and ``Dataset.factors`` lists them.

    Parameters
    ----------
    kind : str, default "linear"
        ``"discrete"`` (6 of 30 bits matter), ``"wide"`` (40 of 100 bits, each weakly),
        ``"linear"`` (6 of 30 Gaussians), ``"nonlinear"`` (the same, through absolute values, a
        product and sines), ``"rare"`` (linear, with about 5% positives and positive links),
        ``"flip"`` (linear, with each link's sign following a feature), or ``"sparse"`` (word
        counts of 0 and 1, where each chain has 6 words of its own and few positives).
    n_rows : int, default 1000
    factor_sizes : sequence of int
    n_features : int, optional
    strength : float, default 2
    random_state : int, optional

    Returns
    -------
    Dataset

    Examples
    --------
    >>> make_factors("linear", 100, (2, 1)).factors
    (('y0', 'y1'), ('y2',))
    """
    check_choice("kind", kind, _WIDTHS)
    check_whole("n_rows", n_rows, 1)
    width, n_relevant = _WIDTHS[kind]
    check_whole("n_features", width := n_features or width, n_relevant + 1)
    rng = np.random.default_rng(random_state)
    X = _features(kind, n_rows, width, rng)
    chains = _chains(factor_sizes)
    Y = np.empty((n_rows, sum(factor_sizes)), dtype=np.uint8, order="F")
    drivers = None if kind == "sparse" else _drivers(kind, X[:, :n_relevant])
    for chain in chains:
        if kind == "sparse":
            drivers = X[:, rng.choice(width, n_relevant, replace=False)].toarray()
        for label in chain:
            log_odds = _feature_effect(kind, drivers, rng)
            if label > chain[0]:
                sign = 1 if kind in ("rare", "sparse") else rng.choice([-1, 1])
                if kind == "flip":
                    sign = sign * np.sign(X[:, rng.integers(n_relevant + 1)])
                log_odds += sign * strength * (Y[:, label - 1] - Y[:, label - 1].mean())
            Y[:, label] = rng.random(n_rows) < expit(log_odds)
    return _dataset(X, Y, factor_sizes)


def make_toy(
    n_rows: int = 1000, factor_sizes: Sequence[int] = (2, 2, 1), *, random_state: Any = None
) -> Dataset:
    """The toy of Gasse, Aussem and Elghazel (ICML 2015).

    It has one feature of 16 levels, and labels in chains whose tables are drawn uniformly.

    Parameters
    ----------
    n_rows, factor_sizes, random_state
        As in `make_factors`.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> make_toy(100).Y.shape
    (100, 5)
    """
    check_whole("n_rows", n_rows, 1)
    chains = _chains(factor_sizes)
    rng = np.random.default_rng(random_state)
    x = rng.choice(16, n_rows, p=rng.dirichlet(np.ones(16)))
    Y = np.zeros((n_rows, sum(factor_sizes)), dtype=np.uint8)
    for chain in chains:
        for label in chain:
            before = Y[:, label - 1] if label > chain[0] else 0
            Y[:, label] = rng.random(n_rows) < rng.random((16, 2))[x, before]
    data = _dataset(x[:, None], Y, factor_sizes)
    return replace(data, X=data.X.astype("category"))


def double(data: Dataset, *, random_state: Any = None) -> Dataset:
    """Join a data set to a row-shuffled copy of itself, whose names end in ``_copy``.

    Features and labels are shuffled alike, so any edge between the two halves is false.

    Parameters
    ----------
    data : Dataset
    random_state : int, optional

    Returns
    -------
    Dataset

    Examples
    --------
    >>> list(double(make_toy(100, (1,))).Y)
    ['y0', 'y0_copy']
    """
    if not isinstance(data, Dataset):
        raise InputError(f"double takes a Dataset, not {type(data).__name__}.")
    order = np.random.default_rng(random_state).permutation(len(data.Y))

    suffix, names = "_copy", {*data.X, *data.Y}
    while any(f"{name}{suffix}" in names for name in names):  # as in a set already doubled
        suffix += "_copy"

    def joined(frame: pd.DataFrame) -> pd.DataFrame:
        copy = frame.iloc[order].set_axis(frame.index).add_suffix(suffix)
        return pd.concat([frame, copy], axis=1)

    factors = data.factors
    if factors is not None:
        factors += tuple(tuple(f"{label}{suffix}" for label in factor) for factor in factors)
    return Dataset(joined(data.X), joined(data.Y), factors=factors)


def sample() -> Dataset:
    """Synthetic support tickets: 9 labels in 4 planted factors. It ships with the package.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> sample().Y.shape
    (2000, 9)
    """
    with (resources.files("ilf_datasets") / "sample.csv").open("rb") as file:
        table = pd.read_csv(file, dtype={"plan": "category", "channel": "category"})
    labels = [label for factor in _SAMPLE_FACTORS for label in factor]
    X = table.drop(columns=["ticket_id", *labels])
    return Dataset(X, table[labels].astype(np.uint8), table[["ticket_id"]], factors=_SAMPLE_FACTORS)


def _chains(factor_sizes: Sequence[int]) -> list[range]:
    for size in factor_sizes:
        check_whole("Each factor size", size, 1)
    return [range(*ends) for ends in pairwise(accumulate(factor_sizes, initial=0))]


def _features(kind: str, n_rows: int, width: int, rng: np.random.Generator) -> Any:
    if kind in ("discrete", "wide"):
        return rng.integers(2, size=(n_rows, width), dtype=np.uint8)
    if kind != "sparse":
        return rng.standard_normal((n_rows, width), dtype=np.float32)
    rows = np.arange(n_rows).repeat(_WORDS_PER_ROW)
    entries = np.ones(len(rows), dtype=np.float32), (rows, rng.integers(width, size=len(rows)))
    return sparse.csc_array(entries, (n_rows, width)).sign()


def _drivers(kind: str, relevant: np.ndarray) -> np.ndarray:
    """What the labels are linear in, standardised."""
    x = relevant.astype(np.float64).T
    if kind == "nonlinear":
        x = np.array([abs(x[0]), x[1] * x[2], np.sin(2 * x[3]), abs(x[4]), np.sin(2 * x[5])])
    return (x.T - x.mean(axis=1)) / np.maximum(x.std(axis=1), 1e-9)


def _feature_effect(kind: str, drivers: Any, rng: np.random.Generator) -> np.ndarray:
    if kind == "sparse":
        return drivers @ rng.uniform(2, 5, drivers.shape[1]) - 3.8
    weights = rng.standard_normal(drivers.shape[1])
    effect = drivers @ (weights / np.linalg.norm(weights))
    return effect - 3.5 if kind == "rare" else 2 * effect


def _dataset(X: Any, Y: np.ndarray, factor_sizes: Sequence[int]) -> Dataset:
    features, labels = ([f"{p}{j}" for j in range(m.shape[1])] for p, m in (("x", X), ("y", Y)))
    factors = tuple(tuple(labels[j] for j in chain) for chain in _chains(factor_sizes))
    if sparse.issparse(X):
        frame = pd.DataFrame(dict(zip(features, sparse_columns(X), strict=True)))
    else:
        frame = pd.DataFrame(X, columns=features, copy=False)
    return Dataset(frame, pd.DataFrame(Y, columns=labels, copy=False), factors=factors)
