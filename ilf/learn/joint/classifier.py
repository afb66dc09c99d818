"""The default joint learner, and how it is trained."""

from functools import partial
from itertools import product
from operator import call
from typing import Any

import numpy as np
from scipy import sparse

from ilf._parallel import Workers
from ilf.data.design import Design
from ilf.data.folds import Fold, hold_out, k_folds, shuffled_rows
from ilf.data.label_sets import label_sets
from ilf.data.sample import Sample
from ilf.learn.base import LabelSetClassifier
from ilf.learn.joint.backoff import Backoff
from ilf.learn.joint.experts import Recipe, Rows, Scores
from ilf.learn.joint.forest import ForestRecipe
from ilf.learn.joint.kernel import KernelRecipe
from ilf.learn.joint.linear import LinearRecipe
from ilf.learn.joint.model import (
    JointModel,
    backoff_inputs,
    seen_probabilities,
)
from ilf.learn.joint.novelty import Novelty, Trial
from ilf.learn.joint.pool import fit_pool, held_out, prior_terms, set_terms
from ilf.learn.joint.set_softmax import set_members

# Bounds on time and memory, and thresholds that were tuned on the ten benchmark sets.
MOST_ROWS = 200_000
MOST_SETS = 3000
_FEWEST_ROWS = 6
_MOST_SPARSE_KERNEL_ROWS = 20_000
_FEWEST_FOR_NONLINEAR = 50
_MOST_CALIBRATION_ROWS = 2400
_MOST_CHECK_CELLS = 2e6
_MOST_ROWS_FOR_FOLDS = 9000
#: The shares of rows with a new set at which the backoff starts, and at which it works alone.
_SOME_NOVELTY, _ALL_NOVELTY = 0.005, 0.85


class JointClassifier(LabelSetClassifier):
    """A calibrated distribution over label sets, seen in training or not. It needs no tuning.

    Linear models, kernel models and a forest each score the seen sets, sharing strength between
    sets with labels in common. Held-out rows choose their settings and their weights, and drop
    those that add nothing. A chain on the same scores covers the sets that were never seen.

    Parameters
    ----------
    n_jobs, random_state : int, optional
        As in scikit-learn, except that None is a fixed seed.

    Examples
    --------
    >>> X, Y = [[0], [1], [8], [9]], [[0, 1], [0, 1], [1, 0], [1, 0]]
    >>> JointClassifier().fit(X * 5, Y * 5).predict([[9]]).tolist()
    [[1, 0]]
    """

    def __init__(self, *, n_jobs: int | None = None, random_state: Any = None) -> None:
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _learn(self, sample: Sample, seed: int, workers: Workers) -> JointModel:
        design, rows, sets, novelty = prepare_rows(sample, seed)
        counts = rows.set_counts()
        if len(sets) == 1 or rows.features.shape[1] == 0 or len(rows.codes) < _FEWEST_ROWS:
            sets, counts, _ = label_sets(rows.labels, rows.weights)
            return JointModel(design, sets, counts, [], np.array([1.0, 0.0]))
        has_backoff = (
            novelty >= _SOME_NOVELTY and sets.shape[1] > 1 and len(sets) < 2 ** sets.shape[1]
        )
        recipes = _recipes(rows, has_backoff, seed)
        folds = _folds(rows)
        recipes, scores = _held_out_scores(recipes, rows, folds, workers)
        kept, pool = list(range(len(recipes))), np.empty(0)
        if len(sets):
            kept, pool = _pool(scores, rows, folds)
        recipes, scores = [recipes[k] for k in kept], [[own[k] for k in kept] for own in scores]
        tasks: list[Any] = [recipe.fit for recipe in recipes]
        if has_backoff:
            tasks.append(partial(_backoff, scores, folds, sets, pool, novelty))
        fitted = workers.map("Fitting experts", call, tasks, rows)
        backoff = fitted.pop() if has_backoff else ()
        return JointModel(design, sets, counts, fitted, pool, *backoff)


def prepare_rows(sample: Sample, seed: int) -> tuple[Design, Rows, np.ndarray, float]:
    """The design, the shuffled rows, the sets to score, and the chance of any other set."""
    sample = sample.take(shuffled_rows(sample, seed, MOST_ROWS))
    design = Design.fit(sample.features, sample.categorical)
    weights = np.ones(len(sample.labels)) if sample.weights is None else sample.weights
    sets, counts, codes = label_sets(sample.labels)
    # Good and Turing: a new row's set is unseen about as often as a training row's occurs once.
    novelty = 1 - counts[:MOST_SETS][counts[:MOST_SETS] > 1].sum() / len(codes)
    n_sets = 0 if novelty > _ALL_NOVELTY and len(sets) > 8 else MOST_SETS
    rows = Rows(
        sample.labels,
        design.apply(sample.features),
        np.zeros(len(design.source), dtype=bool),
        tuple(range(sample.n_labels + len(design.source))),
        weights=(weights / weights.mean()).astype(np.float32),
        codes=np.where(codes < n_sets, codes, -1),
        members=set_members(sets[:n_sets]),
    )
    return design, rows, sets[:n_sets], float(novelty)


def _recipes(rows: Rows, has_backoff: bool, seed: int) -> list[Recipe]:
    """The costliest first, so that parallel jobs end together."""
    n_rows = len(rows.codes)
    is_rare = np.count_nonzero(rows.codes) < min(_FEWEST_FOR_NONLINEAR, n_rows / 20)
    sees_too_few_words = sparse.issparse(rows.features) and n_rows > _MOST_SPARSE_KERNEL_ROWS
    wanted: list[tuple[Recipe, bool]] = [
        (LinearRecipe(by_set=True), rows.n_sets > 0),
        (ForestRecipe(seed), not is_rare),
        (KernelRecipe(), not (is_rare or sees_too_few_words)),
        (KernelRecipe(by_axis=True), not (is_rare or sparse.issparse(rows.features))),
        (LinearRecipe(by_set=False), has_backoff),
    ]
    return [recipe for recipe, is_wanted in wanted if is_wanted]


def _folds(rows: Rows) -> list[Fold]:
    """Five folds for few rows, three for more, and one for many."""
    if rows.n_rows <= _MOST_ROWS_FOR_FOLDS:
        return k_folds(rows, 5 if rows.n_rows <= 1500 else 3)
    affordable = 2 * _MOST_CHECK_CELLS / max(rows.n_sets, 1)
    return [hold_out(rows, int(np.clip(affordable, 3000, min(rows.n_rows // 3, 10_000))))]


def _held_out_scores(
    recipes: list[Recipe], rows: Rows, folds: list[Fold], workers: Workers
) -> tuple[list[Recipe], list[list[Scores]]]:
    """Tune each recipe on the first fold. Give its scores on every fold, by fold."""
    tuned, first = zip(*workers.map("Tuning experts", _tune, recipes, rows, folds[0]), strict=True)
    missing = [(k, 0) for k, scores in enumerate(first) if scores is None]
    missing = sorted([*missing, *product(range(len(tuned)), range(1, len(folds)))])
    tasks = [(tuned[k], folds[fold]) for k, fold in missing]
    scores = {(k, 0): own for k, own in enumerate(first)}
    scores |= zip(
        missing, workers.map("Checking experts", _fit_and_score, tasks, rows), strict=True
    )
    return list(tuned), [[scores[k, fold] for k in range(len(tuned))] for fold in range(len(folds))]


def _tune(recipe: Recipe, rows: Rows, fold: Fold) -> tuple[Recipe, Scores | None]:
    train, check = rows.take(fold.train), rows.take(fold.check)
    tuned, expert = recipe.tune(train, check)
    return tuned, None if expert is None else expert.scores(check.features, rows.members)


def _fit_and_score(task: tuple[Recipe, Fold], rows: Rows) -> Scores:
    recipe, (train, check, _) = task
    return recipe.fit(rows.take(train), is_trial=True).scores(rows.features[check], rows.members)


def _fold_counts(rows: Rows, train: np.ndarray) -> np.ndarray:
    """The sets' counts in some rows, on the scale of all rows."""
    return rows.set_counts(train) * len(rows.codes) / len(train)


def _pool(
    scores: list[list[Scores]], rows: Rows, folds: list[Fold]
) -> tuple[list[int], np.ndarray]:
    """The experts worth keeping, and the weights of the prior's terms and of theirs."""
    sizes = [len(own.sets) + len(own.labels) for own in scores[0]]
    owner = np.repeat(np.arange(-1, len(sizes)), [2, *sizes])
    centre, checked = np.where(owner < 0, 0, 1 / (len(owner) - 2)), []
    for own, (train, check, _) in zip(scores, folds, strict=True):
        counts = _fold_counts(rows, train)
        terms = [
            *prior_terms(counts, rows.members),
            *(t for s in own for t in set_terms(s, rows.members)),
        ]
        if (counts > 0).any():
            checked.append(held_out(terms, centre, rows.take(check), counts > 0))
    weights, hessian = fit_pool(checked, centre, owner < 0, centre)
    kept = list(range(len(sizes)))
    # With many rows an expert must also repay its cost at prediction.
    least_gain = 0.2 + 2e-7 * sum(len(fold.weights) for fold in checked) ** 2 / 2
    for expert in reversed(range(len(sizes))):
        own, is_open = owner == expert, (owner < 0) | (weights > 0)
        if (own := own[is_open]).any():
            spread = np.linalg.inv(hessian[np.ix_(is_open, is_open)])[np.ix_(own, own)]
            gain = weights[is_open][own] @ np.linalg.solve(spread, weights[is_open][own]) / 2
        if len(kept) > 1 and (not own.any() or gain < least_gain):
            kept.remove(expert)
            start = np.where(np.isin(owner, [-1, *kept]), weights, np.nan)
            weights, hessian = fit_pool(checked, centre, owner < 0, start)
    return kept, weights[np.isin(owner, [-1, *kept])]


def _backoff(
    scores: list[list[Scores]],
    folds: list[Fold],
    sets: np.ndarray,
    pool: np.ndarray,
    novelty: float,
    rows: Rows,
) -> tuple[Backoff, Novelty | None]:
    """The chain, and how far to believe it beside the pool."""
    counts, parts = [_fold_counts(rows, train) for train, _, _ in folds], []
    for own, known, (_, check, _) in zip(scores, counts, folds, strict=True):
        parts.append(
            backoff_inputs(
                own, seen_probabilities(own, known, rows.members, pool, len(check)), sets
            )
        )
    checked = np.concatenate([fold.check for fold in folds])
    backoff = Backoff.fit(
        np.concatenate(parts, axis=1), rows.labels[checked], rows.weights[checked]
    )
    if len(sets) == 0:
        return backoff, None
    trials, share = [], _MOST_CALIBRATION_ROWS // len(folds)
    for inputs, known, (_, check, _) in zip(parts, counts, folds, strict=True):
        is_new = np.append(known, 0)[rows.codes[check[:share]]] == 0
        trials.append(Trial(*backoff.candidates(inputs[:, :share]), sets[known > 0], is_new))
    return backoff, Novelty.fit(trials, sets, len(rows.codes), novelty)
