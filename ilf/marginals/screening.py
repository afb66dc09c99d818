"""The few columns that a flexible model should read.

A network learns an effect of 6 columns several times better from those 6 than from among 20. The
stepwise models name most of them, but not columns that matter only together, as in x₁ x₂ x₃. An
effect that several labels' models miss shows in the leading principal components of their
residuals, so products of up to three columns are scored against those.
"""

import math
from collections import Counter

import numpy as np
from scipy import linalg
from scipy.special import ndtri

from ilf.marginals.training import Training

# All tuned on the synthetic generators.
#: The chance that an idle column is taken, by each of the two routes.
_FALSE_RATE = 0.1
_N_COMPONENTS = 3
_MOST_PRODUCTS = 8
#: Products are scored among so many columns, and on so many rows, which bounds the time.
MOST_COLUMNS = 40
_MOST_ROWS = 6000


def most_used_columns(
    features: list[dict[int, float]], training: Training, most: int
) -> np.ndarray:
    """The model matrix's columns, by the evidence that labels need them; then the others."""
    return np.argsort(-_evidence(features, training), kind="stable")[:most]


def relevant_columns(
    features: list[dict[int, float]], residuals: np.ndarray, training: Training, most: int
) -> np.ndarray:
    """The columns that the labels' models need, and those in a product that they miss.

    ``residuals`` is (labels, rows), with 0 where a label is missing.
    """
    evidence = _evidence(features, training)
    n_chances = len(training.strata.variables) * len(features)
    is_needed = evidence > math.log(n_chances / _FALSE_RATE)
    by_use = most_used_columns(features, training, len(evidence))
    candidates = by_use[:MOST_COLUMNS]
    rows = training.rows[:: 1 + len(training.rows) // _MOST_ROWS]
    X = np.array([training.terms.column(column)[rows] for column in candidates])
    is_needed[candidates[_in_missed_products(X, _components(residuals[:, rows]))]] = True
    return by_use[is_needed[by_use]][:most]


def _evidence(features: list[dict[int, float]], training: Training) -> np.ndarray:
    """For each column, -Σ log p over the labels whose models use its feature."""
    sums: Counter[int] = Counter()
    for log_p in features:
        sums.subtract(log_p)
    return np.array([sums[feature] for feature in training.terms.source.tolist()], dtype=float)


def _components(residuals: np.ndarray) -> np.ndarray:
    leading = max(len(residuals) - _N_COMPONENTS, 0), len(residuals) - 1
    _, directions = linalg.eigh(residuals @ residuals.T, subset_by_index=leading)
    return np.asarray(directions.T @ residuals)


def _in_missed_products(X: np.ndarray, components: np.ndarray) -> list[int]:
    """The rows of X in the products t with the largest z = Σ t r / √Σ t² r², for a component r.

    The factors are each column bounded by tanh, and its centred absolute value. A product has one
    or two of either kind, or three of the first.
    """
    n_columns = len(X)
    odd = np.tanh((X - X.mean(axis=1, keepdims=True)) / (X.std(axis=1, keepdims=True) + 1e-9))
    odd -= odd.mean(axis=1, keepdims=True)
    even = np.abs(odd) - np.abs(odd).mean(axis=1, keepdims=True)
    factors = np.vstack([odd, even, np.ones_like(X[:1])])
    n_products = len(factors) ** 2 / 2 + n_columns**3 / 6
    least_z = -ndtri(_FALSE_RATE / (2 * n_products * len(components)))

    found: list[tuple[float, list[int]]] = []
    for component in components:
        z = _z_scores(factors, component)
        for i, j in np.argwhere(z > least_z):
            found.append((z[i, j], [k % n_columns for k in (i, j) if k < 2 * n_columns]))
        for first in range(n_columns - 2):
            z = _z_scores(odd[first + 1 :], component * odd[first])
            for i, j in np.argwhere(z > least_z):
                found.append((z[i, j], [first, first + 1 + i, first + 1 + j]))
    columns: set[int] = set()
    n_taken = 0
    for _, members in sorted(found, reverse=True):
        if n_taken < _MOST_PRODUCTS and not columns.issuperset(members):
            columns.update(members)
            n_taken += 1
    return sorted(columns)


def _z_scores(factors: np.ndarray, signal: np.ndarray) -> np.ndarray:
    """|z| of each two factors' product against the signal, above the diagonal."""
    scores = (factors * signal) @ factors.T
    squares = factors**2 * np.abs(signal)
    return np.triu(np.abs(scores) / np.sqrt(squares @ squares.T + 1e-3), 1)
