"""A sparse logistic model of one label: few features, with curves and products.

Forward selection by Rao's score test, then backward elimination by Wald's. A term enters if its
deviance U² / I exceeds 2 log(columns), the risk inflation criterion of Foster and George (1994).
ilf departs in screening features by their strata first, in adding several terms a round, and in
correcting U² / I for skewness, so that a rare label does not pick a feature by one coincidence.

The model is not refitted by fold. Each row gets the one-step approximation to the fit without it
(Pregibon, 1981). That would leave the rest of a row's group in, so with groups the chosen terms are
refitted by fold.
"""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ilf._numerics.logistic import base_logits, fit_newton, sigmoid
from ilf._numerics.tails import chi2_log_tail, rough_log_tail, skewed_deviance
from ilf._utils.jit import fast_kernel
from ilf.data.chunks import row_chunks
from ilf.data.folds import Fold
from ilf.data.levels import Levels
from ilf.marginals.scores import PRECISION, choose_offers, score_system
from ilf.marginals.terms import Term, Terms

# The limits and gains below were tuned on the synthetic generators and the ten benchmark sets.
_MOST_ROUNDS = 8
_MOST_TERMS = 80
_SHORTLIST = 12
_FIRST_CURVES = 7
_MOST_PRODUCT_COLUMNS, _MOST_PRODUCT_CELLS = 128, 1_500_000
# The deviance that a curve must gain, on a column that is in the model straight or already curved.
_FIRST_CURVE_GAIN, _NEXT_CURVE_GAIN = 9.0, 3.0


class Stepwise(NamedTuple):
    """Every row's logit, each as if its row were left out; and each chosen feature's log p."""

    logits: np.ndarray
    log_p: dict[int, float]


def fit_stepwise(
    label: np.ndarray,
    terms: Terms,
    rows: np.ndarray,
    levels: Levels,
    weights: np.ndarray | None = None,
    folds: Sequence[Fold] = (),
) -> Stepwise:
    """Learn from ``rows``, whose features ``levels`` holds, and which ``weights`` weighs."""
    if len(rows) == 0:
        return Stepwise(np.zeros(len(label), dtype=np.float32), {})
    y = np.ascontiguousarray(label[rows])
    w = np.ones(len(y), dtype=np.float32) if weights is None else weights
    picked = slice(None) if len(rows) == len(label) else rows
    offset = float(base_logits(y[:, None], w[:, None])[0])
    entry_gain = 2 * math.log(max(terms.X.shape[1], 20))
    chosen: list[Term] = []
    values = terms.values(chosen, picked)
    coefficients, fitted, hessian = _fit(values, y, w, offset)
    for _ in range(_MOST_ROUNDS):
        p = sigmoid(fitted)
        offers = _offers(chosen, terms, levels, picked, w * (y - p), w * p * (1 - p), entry_gain)
        if not offers:
            break
        offered = terms.values(list(offers), picked)[1:]
        room = min(_MOST_TERMS - len(chosen), 2 + len(chosen))
        # Forward selection, on the quadratic model of the likelihood.
        information, scores, skews = score_system(np.vstack([values, offered]), y, p, w)
        scores[: len(values)] -= PRECISION * coefficients
        needed = np.array(list(offers.values()))
        added = choose_offers(information, scores, skews, needed, room)
        if not added:
            break
        chosen += [list(offers)[k] for k in added]
        values = np.vstack([values, offered[added]])
        start = np.pad(coefficients, (0, len(added)))
        coefficients, fitted, hessian = _fit(values, y, w, offset, start)
    covariance = np.linalg.inv(hessian)
    kept = _prune(chosen, coefficients, covariance, entry_gain)
    if len(kept) < len(values):
        chosen, values = [chosen[k - 1] for k in kept[1:]], values[kept]
        coefficients, fitted, hessian = _fit(values, y, w, offset, coefficients[kept])
        covariance = np.linalg.inv(hessian)
    logits = np.empty(len(label), dtype=np.float32)
    if len(rows) < len(label):
        for chunk in row_chunks(len(label), 40):
            logits[chunk] = offset + coefficients.astype(np.float32) @ terms.values(chosen, chunk)
    logits[rows] = _left_out(values, y, w, fitted, covariance)
    for fold in folds:
        out = np.isin(rows, fold.check)
        refitted = _fit(values, y, w * ~out, offset, coefficients)[1]
        logits[rows[out]] = refitted[out]
    return Stepwise(logits, _feature_tests(chosen, terms, coefficients, covariance))


def _fit(
    values: np.ndarray, y: np.ndarray, weights: np.ndarray, offset: float, start: Any = None
) -> tuple[Any, ...]:
    return fit_newton(values, y, np.full(len(values), PRECISION), offset, start, weights)


def _offers(
    chosen: list[Term],
    terms: Terms,
    levels: Levels,
    rows: np.ndarray | slice,
    residual: np.ndarray,
    variance: np.ndarray,
    entry_gain: float,
) -> dict[Term, float]:
    """Terms worth an exact score test, each with the gain that it needs."""
    offers = {}
    log_p = np.empty(len(levels.first) - 1)
    _screen(
        levels.first,
        levels.row_start,
        levels.rows,
        residual,
        variance,
        float(variance.sum()),
        log_p,
    )
    for feature in _greatest(-log_p, entry_gain / 8, _SHORTLIST + len(chosen) // 2):
        for column in terms.columns_of(feature):
            offers[Term(column)] = entry_gain
            if log_p[feature] < -entry_gain / 3:
                offers |= dict.fromkeys(terms.curves_of(column)[:_FIRST_CURVES], entry_gain + 6)
    curved = {term.column for term in chosen if term.curve >= 0}
    active = list(dict.fromkeys(column for term in chosen for column in term.columns))
    for column in active:
        offers[Term(column)] = _NEXT_CURVE_GAIN
        if column in curved:
            offers |= dict.fromkeys(terms.curves_of(column), _NEXT_CURVE_GAIN)
        else:
            offers |= dict.fromkeys(terms.curves_of(column)[:_FIRST_CURVES], _FIRST_CURVE_GAIN)
    X = terms.X
    if X.shape[1] <= _MOST_PRODUCT_COLUMNS and not sparse.issparse(X):
        some = slice(None, None, 1 + len(residual) * X.shape[1] // _MOST_PRODUCT_CELLS)
        sample = some if isinstance(rows, slice) else rows[some]
        products = _best_products(X[sample], residual[some], variance[some])
    else:
        products = list(combinations(active[:4], 2))
    for a, b in products:
        n_new = (a not in active) + (b not in active)
        offers[Term(min(a, b), partner=max(a, b))] = 10 + n_new * entry_gain * 0.75
    return {term: gain for term, gain in offers.items() if term not in chosen}


def _best_products(
    X: np.ndarray, residual: np.ndarray, variance: np.ndarray
) -> list[tuple[int, int]]:
    """The pairs of columns whose centred product has the largest rough score statistic."""
    centred = (X - X.mean(axis=0)).T
    scores = (centred * residual) @ centred.T
    centred *= centred
    centred *= np.sqrt(variance + residual**2)  # twice the variance, but robust to rare labels
    gains = np.triu(2 * scores**2 / (centred @ centred.T + 1e-9), 1).ravel()
    return [divmod(k, X.shape[1]) for k in _greatest(gains, 6, _SHORTLIST)]


def _greatest(values: np.ndarray, bar: float, most: int) -> list[int]:
    """The positions of at most so many values above the bar, greatest first."""
    above = np.flatnonzero(values > bar)
    return list(above[np.argsort(-values[above], kind="stable")[:most]].tolist())


@fast_kernel
def _screen(
    first: np.ndarray,
    row_start: np.ndarray,
    rows: np.ndarray,
    residual: np.ndarray,
    variance: np.ndarray,
    all_variance: float,
    log_p: np.ndarray,
) -> None:
    """A rough log p-value for each feature: do the residuals differ between its strata?"""
    for feature in range(len(log_p)):
        gain, rest, rest_variance = 0.0, 0.0, all_variance
        for level in range(first[feature], first[feature + 1]):
            total = spread = np.float32(0)
            for entry in range(row_start[level], row_start[level + 1]):
                row = np.uint32(rows[entry])
                total += residual[row]
                spread += variance[row]
            gain += skewed_deviance(np.float64(abs(total)), spread + 1e-3, spread * 0.5)
            rest, rest_variance = rest - np.float64(total), rest_variance - np.float64(spread)
        gain += rest * rest / (abs(rest_variance) + 1)
        log_p[feature] = rough_log_tail(gain, np.float64(first[feature + 1] - first[feature]))


def _prune(
    chosen: list[Term], coefficients: np.ndarray, covariance: np.ndarray, entry_gain: float
) -> list[int]:
    """The positions to keep, dropping in turn the term that later ones made most redundant."""
    kept = list(range(len(coefficients)))
    columns = [(), *(term.columns for term in chosen)]
    while len(kept) > 1:
        uses = [column for k in kept for column in columns[k]]
        is_sole = np.array([any(uses.count(column) == 1 for column in columns[k]) for k in kept])
        needed = np.where(is_sole, entry_gain / 2, 2.0)
        margin = (coefficients**2 / covariance.diagonal() / needed)[1:]
        if margin.min() >= 1:
            break
        worst = int(margin.argmin()) + 1
        others, shares = np.arange(len(kept)) != worst, covariance[worst] / covariance[worst, worst]
        coefficients = (coefficients - shares * coefficients[worst])[others]
        covariance = (covariance - np.outer(shares, covariance[worst]))[np.ix_(others, others)]
        del kept[worst]
    return kept


def _left_out(
    values: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    logits: np.ndarray,
    covariance: np.ndarray,
) -> np.ndarray:
    """z - (y - p) h / (1 - p (1 - p) h), with h = w x' H⁻¹ x: the logit without the row itself."""
    p = sigmoid(logits)
    spread = np.einsum("kr,kr->r", covariance.astype(np.float32) @ values, values).clip(0)
    spread *= weights
    return logits - (y - p) * spread / np.maximum(1 - p * (1 - p) * spread, 0.2)


def _feature_tests(
    chosen: list[Term], terms: Terms, coefficients: np.ndarray, covariance: np.ndarray
) -> dict[int, float]:
    """Wald's test of all of a feature's terms, given the other features."""
    positions: dict[int, list[int]] = {}
    for k, term in enumerate(chosen, 1):
        for feature in dict.fromkeys(terms.source[list(term.columns)].tolist()):
            positions.setdefault(feature, []).append(k)
    log_p = {}
    for feature, own in positions.items():
        wald = coefficients[own] @ np.linalg.solve(covariance[np.ix_(own, own)], coefficients[own])
        log_p[feature] = chi2_log_tail(float(wald), float(len(own)))
    return log_p
