"""A sparse logistic model of one label: few features, with curves and products.

Forward selection by Rao's score test, then backward elimination by Wald's. A new feature enters if
it gains a deviance of 2 log(columns), the risk inflation criterion. ilf departs in screening the
candidates first, and in adding several terms a round.

The model is not refitted by fold. Each row gets the one-step approximation to the fit without it.
That would leave the rest of a row's group in, so with groups the chosen terms are refitted by fold.

References
----------
Foster and George (1994), The risk inflation criterion for multiple regression.
Pregibon (1981), Logistic regression diagnostics.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ilf._numerics.logistic import base_logits, sigmoid
from ilf._numerics.newton import LogisticFit, fit_logistic
from ilf._numerics.tails import chi2_log_tail
from ilf.data.chunks import row_chunks
from ilf.data.folds import Fold
from ilf.data.levels import Levels
from ilf.marginals.candidates import Misfit, candidate_terms
from ilf.marginals.scores import PRECISION, score_system, select_forward
from ilf.marginals.terms import Term, Terms

# These constants were tuned on the synthetic generators and the ten benchmark sets.
_MOST_ROUNDS = 8
_MOST_TERMS = 80
#: A round adds at most this many terms more than the model has.
_FIRST_ADDED = 2
#: The entry gain is that of at least this many columns.
_FEWEST_COLUMNS = 20
#: A column's last term stays if its Wald statistic is this share of the entry gain.
_STAY_SHARE = 0.5
#: Any other term stays from this statistic on. Derived: it is Akaike's criterion.
_STAY_GAIN = 2.0
#: The one-step approximation fails for a row of high leverage, so that is capped.
_MOST_LEVERAGE = 0.8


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
    learned = slice(None) if len(rows) == len(label) else rows
    offset = float(base_logits(y[:, None], w[:, None])[0])
    entry_gain = 2 * math.log(max(terms.X.shape[1], _FEWEST_COLUMNS))

    # 1. Forward selection.
    chosen: list[Term] = []
    values = terms.values(chosen, learned)
    tried: dict[Term, np.ndarray] = {}  # most of one round's candidates come again in the next
    fit = _fit(values, y, w, offset)
    for _ in range(_MOST_ROUNDS):
        p = sigmoid(fit.logits)
        misfit = Misfit(learned, w * (y - p), w * p * (1 - p))
        entry_gains = candidate_terms(chosen, terms, levels, misfit, entry_gain)
        if not entry_gains:
            break
        candidates = list(entry_gains)
        new = [term for term in candidates if term not in tried]
        tried |= zip(new, terms.values(new, learned)[1:], strict=True)
        tried = {term: tried[term] for term in candidates}
        system = score_system(np.array([*values, *tried.values()]), y, p, w)
        system.scores[: len(values)] -= PRECISION * fit.coefficients
        most = min(_MOST_TERMS - len(chosen), _FIRST_ADDED + len(chosen))
        added = select_forward(system, np.array(list(entry_gains.values())), most)
        if not added:
            break
        chosen += [candidates[k] for k in added]
        values = np.array([*values, *(tried[candidates[k]] for k in added)])
        fit = _fit(values, y, w, offset, np.pad(fit.coefficients, (0, len(added))))

    # 2. Backward elimination.
    kept = _prune(chosen, fit.coefficients, fit.covariance, entry_gain)
    if len(kept) < len(values):
        chosen = [chosen[k - 1] for k in kept[1:]]
        values = values[kept]
        fit = _fit(values, y, w, offset, fit.coefficients[kept])

    # 3. Each row's logit from a fit that lacks it.
    logits = np.empty(len(label), dtype=np.float32)
    if len(rows) < len(label):
        coefficients = fit.coefficients.astype(np.float32)
        for chunk in row_chunks(len(label), _MOST_TERMS // 2):
            logits[chunk] = offset + coefficients @ terms.values(chosen, chunk)
    logits[rows] = _left_out(values, y, w, fit.logits, fit.covariance)
    for fold in folds:
        is_out = np.isin(rows, fold.validation)
        refit = _fit(values, y, w * ~is_out, offset, fit.coefficients)
        logits[rows[is_out]] = refit.logits[is_out]
    return Stepwise(logits, _feature_tests(chosen, terms, fit.coefficients, fit.covariance))


def _fit(
    values: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    offset: float,
    start: np.ndarray | None = None,
) -> LogisticFit:
    precision = np.full(len(values), PRECISION)
    return fit_logistic(values, y, precision, offset, start, weights)


def _prune(
    chosen: list[Term], coefficients: np.ndarray, covariance: np.ndarray, entry_gain: float
) -> list[int]:
    """The positions to keep, dropping in turn the term that later ones made most redundant."""
    kept = list(range(len(coefficients)))
    columns = [(), *(term.columns for term in chosen)]
    while len(kept) > 1:
        uses = [column for k in kept for column in columns[k]]
        is_last = np.array([any(uses.count(column) == 1 for column in columns[k]) for k in kept])
        needed = np.where(is_last, _STAY_SHARE * entry_gain, _STAY_GAIN)
        margins = (coefficients**2 / covariance.diagonal() / needed)[1:]
        if margins.min() >= 1:
            break
        worst = int(margins.argmin()) + 1
        # The other coefficients' normal distribution, given that this one is 0.
        others = np.arange(len(kept)) != worst
        slopes = covariance[worst] / covariance[worst, worst]
        coefficients = (coefficients - slopes * coefficients[worst])[others]
        covariance = (covariance - np.outer(slopes, covariance[worst]))[np.ix_(others, others)]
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
    h = np.einsum("kr,kr->r", covariance.astype(np.float32) @ values, values).clip(0)
    h *= weights
    leverage = np.minimum(p * (1 - p) * h, _MOST_LEVERAGE)
    return np.asarray(logits - (y - p) * h / (1 - leverage))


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
