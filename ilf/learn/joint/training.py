"""Cross-fit the base learners, stack them on their held-out scores, and add the back-off chain."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import call
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ilf._utils.parallel import Workers
from ilf.data.design import Design
from ilf.data.folds import Fold, hold_out, k_folds, shuffled_rows
from ilf.data.indicators import indicators
from ilf.data.label_sets import label_sets
from ilf.data.sample import Sample
from ilf.decision.thresholds import excess_curves
from ilf.learn.joint.backoff import BackoffChain
from ilf.learn.joint.base_learners import UNLISTED, BaseLearner, Scores, TrainingRows
from ilf.learn.joint.cross_fitting import CrossFit, cross_fit
from ilf.learn.joint.filling import Filled, labels_alone, observed_rows
from ilf.learn.joint.model import StackedModel, StackOutput
from ilf.learn.joint.set_softmax import set_members
from ilf.learn.joint.stacking import (
    N_PRIOR_TERMS,
    HeldOutTerms,
    fit_weights,
    held_out_terms,
    mean_loss,
    set_terms,
    with_terms,
)
from ilf.learn.rows import without_huge_groups

# Bounds on time and memory.
MOST_ROWS = 200_000
MOST_SETS = 3000
#: With more rows there is one validation set, of so many rows and rows times sets.
_MOST_ROWS_FOR_FOLDS = 9000
_FEWEST_VALIDATION_ROWS = 3000
_MOST_VALIDATION_ROWS = 10_000
_MOST_VALIDATION_CELLS = 4e6
#: So many rows can also tell whether a base learner gains this log-likelihood a row. One that does
#: not is dropped, since every prediction would pay for it. Set for speed.
_LEAST_GAIN = 0.002

_N_FOLDS = 3
#: Derived: two rows for each fold.
_FEWEST_ROWS = 2 * _N_FOLDS

# Tuned on the ten benchmark sets.
#: From this chance of a new set, the back-off chain gets a base learner of its own.
_SOME_NOVELTY = 0.005
#: Beyond this one it works alone, unless the seen sets are only a few.
_ALL_NOVELTY = 0.85
_FEW_SETS = 8

#: The base learners for some rows, given whether the back-off chain matters.
ChooseLearners = Callable[[TrainingRows, bool], list[BaseLearner]]


class _Scored(NamedTuple):
    """A fold's validation rows, each base model's scores of them, and its `_fold_counts`."""

    rows: np.ndarray
    scores: list[Scores]
    counts: np.ndarray


def fit_stacked(
    filled: Filled, design: Design | None, choose: ChooseLearners, workers: Workers
) -> StackedModel:
    """From `training_rows`, with their gaps filled."""
    # 1. The labels, and the sets that the stack will score.
    weights = filled.sample.weights
    weights = np.ones(filled.sample.n_rows) if weights is None else weights / weights.mean()
    sample = labels_alone(filled.sample)
    sample = replace(sample, weights=weights.astype(np.float32), observed=filled.observed)
    features = filled.sample.features if design is None else design.apply(filled.sample.features)
    sets, _, codes = label_sets(sample.labels)
    if len(sets) == 1 or features.shape[1] == 0 or sample.n_rows < _FEWEST_ROWS:
        return _frequencies(sample, design)
    novelty = _novelty(codes, sample.groups)
    sets = sets[: 0 if novelty > _ALL_NOVELTY and len(sets) > _FEW_SETS else MOST_SETS]
    has_backoff = len(sets) < math.prod(sample.n_values.tolist())
    rows = TrainingRows(
        labels=indicators(sample.labels, sample.n_values),
        features=features,
        categorical=np.zeros(features.shape[1], dtype=bool),
        names=tuple(range(filled.expected.shape[1] + features.shape[1])),
        weights=weights.astype(np.float32),
        groups=sample.groups,
        targets=filled.expected,
        codes=np.where(codes < len(sets), codes, UNLISTED),
        members=set_members(indicators(sets, sample.n_values)),
    )

    # 2. Cross-fit the base learners, and stack them.
    folds = _folds(rows)
    learners = choose(rows, has_backoff and novelty >= _SOME_NOVELTY)
    fits = cross_fit(learners, rows, folds, workers)
    stack_weights = np.empty(0)
    if len(sets):
        fits, stack_weights = _stack(fits, rows, folds, workers)

    # 3. Refit them on all rows, beside the back-off chain.
    held_out = _held_out_output(fits, stack_weights, rows, folds, workers)
    validated = sample.take(np.concatenate([fold.validation for fold in folds]))
    tasks: list[Any] = [partial(fit.learner.refit, fold_models=fit.models) for fit in fits]
    if has_backoff:
        tasks.insert(0, partial(_fit_backoff, held_out, sets, validated))  # the longest
    fitted = workers.map("Refitting base learners", call, tasks, rows)
    backoff = fitted.pop(0) if has_backoff else None
    if backoff is None:
        marginals = held_out.probabilities @ rows.members
    else:
        marginals = backoff.marginals(held_out.label_scores)
    return StackedModel(
        design=design,
        n_values=sample.n_values,
        sets=sets,
        counts=rows.set_counts(),
        base_models=fitted,
        weights=stack_weights,
        backoff=backoff,
        excess=excess_curves(marginals, validated.weights) * (rows.n_rows / validated.n_rows),
    )


def training_rows(sample: Sample, seed: int) -> Sample:
    """The rows that know any label, shuffled, and so many at most."""
    sample = without_huge_groups(observed_rows(sample))
    return sample.take(shuffled_rows(sample, seed, MOST_ROWS))


def _novelty(codes: np.ndarray, groups: np.ndarray | None) -> float:
    """The chance that a new subject's set is not listed.

    By Good and Turing, that is the share of rows whose set only one subject has.
    """
    n_subjects = np.bincount(codes)
    if groups is not None:
        n_subjects = np.bincount(np.unique(np.column_stack([codes, groups]), axis=0)[:, 0])
    return float(np.mean((n_subjects[codes] == 1) | (codes >= MOST_SETS)))


def _frequencies(sample: Sample, design: Design | None) -> StackedModel:
    """With one set, no features or hardly any rows: the sets' shares, smoothed."""
    sets, counts, codes = label_sets(sample.labels, sample.weights)
    n_seen_once = np.count_nonzero(np.bincount(codes) == 1)
    backoff = BackoffChain.of_frequencies(sample, (n_seen_once + 1) / (sample.n_rows + 2))
    rates = backoff.marginals(np.empty((0, 1, len(backoff.calibration))))
    # A lone set is left to the chain, which doubts it as much as it should.
    n_listed = 0 if len(sets) == 1 else len(sets)
    return StackedModel(
        design=design,
        n_values=sample.n_values,
        sets=sets[:n_listed],
        counts=counts[:n_listed],
        base_models=[],
        weights=np.array([1.0, 0.0]),
        backoff=backoff,
        excess=excess_curves(rates, None) * sample.n_rows,
    )


def _folds(rows: TrainingRows) -> list[Fold]:
    """Three folds, or one validation set for many rows."""
    if rows.n_rows <= _MOST_ROWS_FOR_FOLDS:
        return k_folds(rows, _N_FOLDS)
    affordable = _MOST_VALIDATION_CELLS / max(rows.n_sets, 1)
    most = min(rows.n_rows // _N_FOLDS, _MOST_VALIDATION_ROWS)
    return [hold_out(rows, int(np.clip(affordable, _FEWEST_VALIDATION_ROWS, most)))]


def _fold_counts(rows: TrainingRows, fold: Fold) -> np.ndarray:
    """The sets' counts in a fold's training rows, on the scale of all rows."""
    return rows.set_counts(fold.train) * rows.n_rows / len(fold.train)


def _by_fold(fits: list[CrossFit], rows: TrainingRows, folds: list[Fold]) -> list[_Scored]:
    return [
        _Scored(fold.validation, [fit.scores[number] for fit in fits], _fold_counts(rows, fold))
        for number, fold in enumerate(folds)
    ]


def _stack(
    fits: list[CrossFit], rows: TrainingRows, folds: list[Fold], workers: Workers
) -> tuple[list[CrossFit], np.ndarray]:
    """The base learners that are of any use, and the weights of the prior terms and of theirs."""
    scored = [fold for fold in _by_fold(fits, rows, folds) if fold.counts.any()]
    held_out = workers.map("Stacking base learners", _terms_of, scored, rows)
    n_terms = [len(fit.scores[0].sets) + len(fit.scores[0].labels) for fit in fits]
    learner_of = np.repeat(np.arange(-1, len(fits)), [N_PRIOR_TERMS, *n_terms])
    weights = fit_weights(held_out, len(learner_of))
    # A learner that scores no sets is there for the back-off chain, which the stack cannot judge.
    judged = [k for k, fit in enumerate(fits) if fit.scores[0].sets]
    if rows.n_rows > _MOST_ROWS_FOR_FOLDS:
        for k in reversed(judged[1:]):
            weights = _without_if_idle(learner_of == k, weights, held_out)
    kept = [k for k in range(len(fits)) if weights[learner_of == k].any() or k not in judged] or [0]
    return [fits[k] for k in kept], weights[np.isin(learner_of, [-1, *kept])]


def _without_if_idle(
    is_own: np.ndarray, weights: np.ndarray, held_out: list[HeldOutTerms]
) -> np.ndarray:
    """The weights with 0 for one learner's terms, if the others then do all but as well."""
    is_kept = (weights != 0) & ~is_own
    is_kept[:N_PRIOR_TERMS] = True
    if is_kept.sum() == N_PRIOR_TERMS:
        return weights
    others = np.zeros_like(weights)
    others[is_kept] = fit_weights(with_terms(held_out, is_kept), int(is_kept.sum()))
    is_idle = mean_loss(held_out, others) < mean_loss(held_out, weights) + _LEAST_GAIN
    return others if is_idle else weights


def _terms_of(fold: _Scored, rows: TrainingRows) -> HeldOutTerms:
    terms = set_terms(fold.scores, fold.counts, rows.members)
    return held_out_terms(terms, rows.take(fold.rows), is_seen=fold.counts > 0)


def _output_of(fold: _Scored, members: sparse.csr_array, weights: np.ndarray) -> StackOutput:
    output = StackOutput.of(fold.scores, len(fold.rows), fold.counts, members, weights)
    if fold.counts.any():  # any floor under an unseen set would outweigh a chain of many labels
        output.probabilities[:, fold.counts == 0] = 0
    return output


def _held_out_output(
    fits: list[CrossFit],
    weights: np.ndarray,
    rows: TrainingRows,
    folds: list[Fold],
    workers: Workers,
) -> StackOutput:
    """What the stack says of each fold's validation rows."""
    scored = _by_fold(fits, rows, folds)
    parts = workers.map("Scoring held-out rows", _output_of, scored, rows.members, weights)
    # A fold with more cases than usual is scored by a model that saw fewer. Calibration would
    # learn from that to turn the scores upside down, so the folds' means are made equal.
    means = [part.label_scores.mean(axis=1, keepdims=True) for part in parts]
    for part, mean in zip(parts, means, strict=True):
        part.label_scores[:] += np.mean(means, axis=0) - mean
    return StackOutput.joined(parts)


def _fit_backoff(
    held_out: StackOutput, sets: np.ndarray, validated: Sample, rows: TrainingRows
) -> BackoffChain:
    """It takes the rows only as the other tasks do."""
    return BackoffChain.fit(held_out.label_scores, sets, held_out.probabilities, validated)
