"""Which terms a stepwise model tries next, and the deviance that each must gain.

An exact score test of every column, curve and product would cost too much. So the features are
first screened by whether the residuals differ between their strata.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ilf._numerics.tails import rough_log_tail, skewed_deviance
from ilf._utils.jit import fast_kernel
from ilf.data.levels import Levels
from ilf.marginals.terms import Term, Terms

# These constants were tuned on the synthetic generators and the ten benchmark sets.
#: A round tries this many products, and this many features and one more for each two terms.
_SHORTLIST = 12
#: The screen's -log p, as a share of the entry gain, from which a feature is tried; and its curves.
_STRAIGHT_SHARE = 1 / 8
_CURVED_SHARE = 1 / 3
#: A column that has no curve yet is tried with only this many, the coarsest.
_FIRST_CURVES = 7
#: What a curve of a new column must gain beyond the entry gain.
_NEW_CURVE_SURCHARGE = 6.0
#: What a column that is in the model must gain by its first curve, and by any other term.
_FIRST_CURVE_GAIN = 9.0
_NEXT_TERM_GAIN = 3.0
#: What a product must gain, and this share of the entry gain more for each new column in it.
_PRODUCT_GAIN = 10.0
_NEW_FACTOR_SHARE = 0.75
#: A product is tried from this rough gain on.
_LEAST_ROUGH_GAIN = 6.0
#: All products are screened up to this many dense columns, on rows that make this many cells.
_MOST_PRODUCT_COLUMNS = 128
_MOST_PRODUCT_CELLS = 1_500_000
#: Otherwise only those of the model's first few columns are tried.
_FEW_COLUMNS = 4
#: The screen takes a stratum's third cumulant as this share of its variance: a rate of a quarter.
_SCREEN_SKEW = 0.5


class Misfit(NamedTuple):
    """A model's w (y - p) and w p (1 - p), in the ``rows`` of the model matrix that it learns."""

    rows: np.ndarray | slice
    residuals: np.ndarray
    variances: np.ndarray


def candidate_terms(
    chosen: list[Term], terms: Terms, levels: Levels, misfit: Misfit, entry_gain: float
) -> dict[Term, float]:
    """Terms worth an exact score test, each with the gain that it needs."""
    candidates = {}
    # 1. Features that pass the screen.
    evidence = -_screen(levels, misfit)
    n_tried = _SHORTLIST + len(chosen) // 2
    for feature in _greatest(evidence, _STRAIGHT_SHARE * entry_gain, n_tried):
        for column in terms.columns_of(feature):
            candidates[Term(column)] = entry_gain
            if evidence[feature] > _CURVED_SHARE * entry_gain:
                curves = terms.curves_of(column)[:_FIRST_CURVES]
                candidates |= dict.fromkeys(curves, entry_gain + _NEW_CURVE_SURCHARGE)
    # 2. Other shapes of the columns that are in the model.
    curved = {term.column for term in chosen if term.curve >= 0}
    active = list(dict.fromkeys(column for term in chosen for column in term.columns))
    for column in active:
        candidates[Term(column)] = _NEXT_TERM_GAIN
        if column in curved:
            candidates |= dict.fromkeys(terms.curves_of(column), _NEXT_TERM_GAIN)
        else:
            candidates |= dict.fromkeys(terms.curves_of(column)[:_FIRST_CURVES], _FIRST_CURVE_GAIN)
    # 3. Products.
    if terms.X.shape[1] <= _MOST_PRODUCT_COLUMNS and not sparse.issparse(terms.X):
        products = _best_products(terms.by_column.T, misfit)
    else:
        products = list(combinations(active[:_FEW_COLUMNS], 2))
    for a, b in products:
        n_new = (a not in active) + (b not in active)
        product = Term(min(a, b), partner=max(a, b))
        candidates[product] = _PRODUCT_GAIN + n_new * entry_gain * _NEW_FACTOR_SHARE
    return {term: gain for term, gain in candidates.items() if term not in chosen}


def _best_products(columns: np.ndarray, misfit: Misfit) -> list[tuple[int, int]]:
    """The pairs of columns whose centred product has the largest rough score statistic."""
    stride = 1 + len(misfit.residuals) * len(columns) // _MOST_PRODUCT_CELLS
    if isinstance(misfit.rows, slice):
        some = columns[:, ::stride]
    else:
        some = columns.take(misfit.rows[::stride], axis=1)
    residuals = misfit.residuals[::stride]
    centred = some - some.mean(axis=1, keepdims=True)
    scores = (centred * residuals) @ centred.T
    # The modelled and the observed variance are averaged, which is robust to rare labels.
    centred *= centred
    centred *= np.sqrt(misfit.variances[::stride] + residuals**2)
    gains = 2 * scores**2 / (centred @ centred.T + 1e-9)
    gains[np.tri(len(gains), dtype=bool)] = 0
    best = _greatest(gains.ravel(), _LEAST_ROUGH_GAIN, _SHORTLIST)
    return [divmod(k, len(columns)) for k in best]


def _greatest(values: np.ndarray, bar: float, most: int) -> list[int]:
    """The positions of at most so many values above the bar, greatest first."""
    above = np.flatnonzero(values > bar)
    return list(above[np.argsort(-values[above], kind="stable")[:most]].tolist())


def _screen(levels: Levels, misfit: Misfit) -> np.ndarray:
    """A rough log p-value for each feature: do the residuals differ between its strata?"""
    log_p = np.empty(len(levels.first) - 1)
    _fill_screen(
        levels.first,
        levels.row_start,
        levels.rows,
        misfit.residuals,
        misfit.variances,
        float(misfit.variances.sum()),
        log_p,
    )
    return log_p


@fast_kernel
def _fill_screen(
    first: np.ndarray,
    row_start: np.ndarray,
    rows: np.ndarray,
    residuals: np.ndarray,
    variances: np.ndarray,
    total_variance: float,
    log_p: np.ndarray,
) -> None:
    for feature in range(len(log_p)):
        gain = 0.0
        # The default stratum is not stored. It has what the others leave of a sum of 0.
        default_total = 0.0
        default_variance = total_variance
        for level in range(first[feature], first[feature + 1]):
            total = variance = np.float32(0)
            for entry in range(row_start[level], row_start[level + 1]):
                row = np.uint32(rows[entry])
                total += residuals[row]
                variance += variances[row]
            gain += skewed_deviance(
                np.float64(abs(total)), variance + 1e-3, variance * _SCREEN_SKEW
            )
            default_total -= np.float64(total)
            default_variance -= np.float64(variance)
        gain += default_total * default_total / (abs(default_variance) + 1)
        log_p[feature] = rough_log_tail(gain, np.float64(first[feature + 1] - first[feature]))
