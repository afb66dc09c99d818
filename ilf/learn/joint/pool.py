"""Pool the experts: p(s | x) ∝ exp(Σ_k w_k score_k(s, x)) over the seen sets s.

This is a logarithmic opinion pool. Its weights maximise the held-out likelihood, with a ridge
towards equal weights, and a sample of each row's rival sets standing for them all.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ilf._numerics.descent import damped_newton
from ilf._numerics.products import times
from ilf.learn.joint.experts import Rows, Scores

# Tuned on the ten benchmark sets.
_PRECISION = 3.0
_MOST_RIVALS = 160


class HeldOut(NamedTuple):
    """Held-out rows whose sets the experts had seen, each with its own set and some rivals.

    ``terms`` is (terms, rivals, rows), less the true set's values. A rival that stands for several
    has the log of their number in ``offsets``.
    """

    terms: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray


def set_terms(scores: Scores, members: sparse.csr_array) -> list[np.ndarray]:
    """An expert's scores, each as (sets, rows)."""
    return [*scores.sets, *(times(members, labels.T) for labels in scores.labels)]


def prior_terms(counts: np.ndarray, members: sparse.csr_array) -> list[np.ndarray]:
    """What is known of a set without the features, as columns: its log count and its size."""
    columns = np.log(np.maximum(counts, 1e-3)), np.diff(members.indptr)
    return [column.astype(np.float32)[:, None] for column in columns]


def pooled(terms: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """Probabilities, (sets, rows)."""
    total = np.zeros(np.broadcast_shapes(*(term.shape for term in terms)), dtype=np.float32)
    for weight, term in zip(weights.astype(np.float32), terms, strict=True):
        total += weight * term
    return _softmax(total)


def _softmax(scores: np.ndarray) -> np.ndarray:
    """Of each column, in place."""
    scores -= scores.max(axis=0)
    np.exp(scores.clip(-40, 0, out=scores), out=scores)
    scores /= scores.sum(axis=0)
    return scores


def fit_pool(
    folds: list[HeldOut], centre: np.ndarray, is_free: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Newton's method for the weights, with their Hessian. Only ``is_free`` ones may be negative.

    Few rows leave the weights near ``centre``. A weight that starts as NaN stays at 0.
    """
    is_open = ~np.isnan(start)

    def evaluate(weights: np.ndarray) -> tuple[float, Any]:
        loss, *terms = map(sum, zip(*(_terms(fold, weights) for fold in folds), strict=True))
        return loss + _PRECISION * ((weights - centre) ** 2).sum() / 2, terms

    def solve(weights: np.ndarray, terms: Any) -> tuple[np.ndarray, bool, np.ndarray]:
        gradient = terms[0] + _PRECISION * (weights - centre)
        hessian = terms[1] + np.diag(_PRECISION + 1e-4 * np.abs(np.diagonal(terms[1])))
        moving, move = is_open & (is_free | (weights > 0) | (gradient < 0)), np.zeros(len(start))
        move[moving] = np.linalg.solve(hessian[np.ix_(moving, moving)], gradient[moving])
        return move, move @ gradient < 0.1, hessian

    return damped_newton(evaluate, solve, np.nan_to_num(start), 25, np.where(is_free, -np.inf, 0))


def log_loss(fold: HeldOut, weights: np.ndarray) -> float:
    return _terms(fold, weights)[0]


def _terms(fold: HeldOut, weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The loss, its gradient and its Hessian."""
    p = _softmax(np.tensordot(weights.astype(np.float32), fold.terms, 1) + fold.offsets)
    loss = -float(fold.weights @ np.log(p[0]))
    means = np.einsum("ksr,sr->kr", fold.terms, p)
    spread = (fold.terms - means[:, None]).reshape(len(weights), -1)
    spread *= np.sqrt(p * fold.weights).ravel()
    return loss, (means @ fold.weights).astype(np.float64), (spread @ spread.T).astype(np.float64)


def held_out(
    terms: list[np.ndarray], centre: np.ndarray, check: Rows, is_seen: np.ndarray
) -> HeldOut:
    """Keep each row's likeliest rivals, and a priority sample of the rest."""
    rows = np.flatnonzero((check.codes >= 0) & is_seen[check.codes])
    shape, truth = (len(is_seen), len(check.codes)), check.codes[rows]
    rough = pooled(terms, centre).T[rows] ** 0.7
    noise = np.random.default_rng(0).random(rough.shape, dtype=np.float32) + 1e-6
    priority = np.pad(rough / noise * is_seen, ((0, 0), (0, 1)))  # one that is always left out
    priority[np.arange(len(rows)), truth] = 0
    n_rivals = min(_MOST_RIVALS, int(is_seen.sum()) - 1)
    order = np.argpartition(-priority, n_rivals, axis=1)
    rivals, bar = order[:, :n_rivals], np.take_along_axis(priority, order[:, [n_rivals]], axis=1)
    offsets = np.log(np.maximum(bar / np.take_along_axis(rough, rivals, axis=1), 1))
    sets = np.vstack([truth, rivals.T])
    kept = np.stack([np.broadcast_to(term, shape)[sets, rows] for term in terms])
    return HeldOut(kept - kept[:, :1], np.pad(offsets.T, ((1, 0), (0, 0))), check.weights[rows])
