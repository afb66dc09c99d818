"""Stack the base models over the seen label sets s: p(s | x) ∝ exp(Σ_k w_k term_k(s, x)).

The first two terms are the set's log count and its size. The others are the base models' scores,
whose weights cannot be negative. The weights maximise the likelihood of held-out rows, under a
ridge towards equal weights. A sample of each row's other sets, its negatives, stands for them all.

References
----------
Wolpert (1992), "Stacked generalization", Neural Networks 5.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ilf._numerics.descent import damped_newton
from ilf._numerics.products import times
from ilf.learn.joint.base_learners import UNLISTED, Scores, TrainingRows
from ilf.learn.joint.set_softmax import ABSENT_COUNT

N_PRIOR_TERMS = 2

# Tuned on the ten benchmark sets.
#: Of the ridge towards equal weights.
_PRECISION = 3.0
#: Negatives are drawn by this power of their probability under equal weights.
_MOST_NEGATIVES = 64
_SAMPLING_POWER = 0.7
#: Newton's method stops when twice the gain that it expects of a step is below this.
_TOLERANCE = 0.1
_MOST_STEPS = 25

#: Derived: exp of less than this adds nothing to a sum in single precision.
_LEAST_LOG_ODDS = -40


class HeldOutTerms(NamedTuple):
    """Held-out rows whose sets the base models had seen, each with its own set and its negatives.

    Attributes
    ----------
    terms : (terms, 1 + negatives, rows), less the values of the true set, which comes first.
    offsets : (1 + negatives, rows), the log of how many sets each stands for.
    weights : the rows' weights.
    """

    terms: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray


class _Derivatives(NamedTuple):
    loss: float
    gradient: np.ndarray
    hessian: np.ndarray


def set_terms(
    scores: list[Scores], counts: np.ndarray, members: sparse.csr_array
) -> list[np.ndarray]:
    """Every term, as (sets, rows) or (sets, 1). A set's score by labels is the sum of theirs."""
    log_counts = np.log(np.maximum(counts, ABSENT_COUNT))
    sizes = np.diff(members.indptr)
    terms = [prior.astype(np.float32)[:, None] for prior in (log_counts, sizes)]
    for model_scores in scores:
        terms += model_scores.sets
        terms += [times(members, labels.T) for labels in model_scores.labels]
    return terms


def stacked(terms: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """Probabilities, (sets, rows)."""
    total = np.zeros(np.broadcast_shapes(*(term.shape for term in terms)), dtype=np.float32)
    for weight, term in zip(weights.astype(np.float32), terms, strict=True):
        if weight:
            total += weight * term
    return _softmax(total)


def held_out_terms(
    terms: list[np.ndarray], validation: TrainingRows, is_seen: np.ndarray
) -> HeldOutTerms:
    """Keep each row's true set, and a priority sample of the other seen sets.

    A set of size q has the priority q / u, for a uniform u. Those of highest priority are kept.
    If the next priority is τ, each stands for max(τ / q, 1) sets, which keeps sums unbiased.
    """
    rows = np.flatnonzero((validation.codes != UNLISTED) & is_seen[validation.codes])
    true_sets = validation.codes[rows]
    sizes = stacked(terms, _equal_weights(len(terms))).T[rows] ** _SAMPLING_POWER
    uniforms = np.random.default_rng(0).random(sizes.shape, dtype=np.float32) + 1e-6
    # A last column of zeros is the next priority if every set is kept.
    priorities = np.pad(sizes / uniforms * is_seen, ((0, 0), (0, 1)))
    priorities[np.arange(len(rows)), true_sets] = 0
    n_negatives = min(_MOST_NEGATIVES, int(is_seen.sum()) - 1)
    order = np.argpartition(-priorities, n_negatives, axis=1)
    negatives = order[:, :n_negatives]
    next_priority = np.take_along_axis(priorities, order[:, [n_negatives]], axis=1)
    stands_for = np.maximum(next_priority / np.take_along_axis(sizes, negatives, axis=1), 1)

    sets = np.vstack([true_sets, negatives.T])
    shape = (len(is_seen), validation.n_rows)
    kept = np.empty((len(terms), *sets.shape), dtype=np.float32)
    for own, term in zip(kept, terms, strict=True):
        own[:] = np.broadcast_to(term, shape)[sets, rows]
    offsets = np.zeros(sets.shape, dtype=np.float32)
    offsets[1:] = np.log(stands_for).T
    return HeldOutTerms(kept - kept[:, :1], offsets, validation.weights[rows])


def fit_weights(folds: list[HeldOutTerms], n_terms: int) -> np.ndarray:
    """The terms' weights, by a projected Newton's method. Few rows leave them nearly equal."""
    prior_mean = _equal_weights(n_terms)
    may_be_negative = np.arange(n_terms) < N_PRIOR_TERMS

    def evaluate(weights: np.ndarray) -> tuple[float, _Derivatives]:
        distance = weights - prior_mean
        loss = _PRECISION * float(distance @ distance) / 2
        gradient = _PRECISION * distance
        hessian = _PRECISION * np.eye(n_terms)
        for fold in folds:
            of_fold = _derivatives(fold, weights)
            loss += of_fold.loss
            gradient += of_fold.gradient
            hessian += of_fold.hessian
        return loss, _Derivatives(loss, gradient, hessian)

    def solve(weights: np.ndarray, at: _Derivatives) -> tuple[np.ndarray, bool, None]:
        # Rounding in single precision must not make the Hessian indefinite.
        hessian = at.hessian + np.diag(1e-4 * at.hessian.diagonal())
        can_move = may_be_negative | (weights > 0) | (at.gradient < 0)
        move = np.zeros(n_terms)
        move[can_move] = np.linalg.solve(hessian[np.ix_(can_move, can_move)], at.gradient[can_move])
        return move, move @ at.gradient < _TOLERANCE, None

    lowest = np.where(may_be_negative, -np.inf, 0)
    return damped_newton(evaluate, solve, prior_mean, _MOST_STEPS, lowest)[0]


def with_terms(folds: list[HeldOutTerms], is_kept: np.ndarray) -> list[HeldOutTerms]:
    """The same rows and negatives, with only some of the terms."""
    return [fold._replace(terms=fold.terms[is_kept]) for fold in folds]


def mean_loss(folds: list[HeldOutTerms], weights: np.ndarray) -> float:
    """Minus the held-out log-likelihood, for each row."""
    total_weight = sum(float(fold.weights.sum()) for fold in folds)
    return sum(_derivatives(fold, weights).loss for fold in folds) / max(total_weight, 1)


def _equal_weights(n_terms: int) -> np.ndarray:
    """The base models' plain average, with nothing on the prior terms."""
    weights = np.full(n_terms, 1 / (n_terms - N_PRIOR_TERMS))
    weights[:N_PRIOR_TERMS] = 0
    return weights


def _derivatives(fold: HeldOutTerms, weights: np.ndarray) -> _Derivatives:
    """Of minus the log-likelihood: the gradient is the terms' mean, the Hessian their variance."""
    p = _softmax(np.tensordot(weights.astype(np.float32), fold.terms, 1) + fold.offsets)
    means = np.einsum("ksr,sr->kr", fold.terms, p)
    deviations = (fold.terms - means[:, None]).reshape(len(weights), -1)
    deviations *= np.sqrt(p * fold.weights).ravel()
    return _Derivatives(
        loss=-float(fold.weights @ np.log(p[0])),
        gradient=means @ fold.weights,
        hessian=deviations @ deviations.T,
    )


def _softmax(scores: np.ndarray) -> np.ndarray:
    """Of each column, in place."""
    scores -= scores.max(axis=0)
    np.exp(scores.clip(_LEAST_LOG_ODDS, 0, out=scores), out=scores)
    scores /= scores.sum(axis=0)
    return scores
