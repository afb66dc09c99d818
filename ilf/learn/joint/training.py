"""Train experts, pool them by their held-out scores, and give the pool its tail."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from operator import call
from typing import Any, NamedTuple

import numpy as np

from ilf._utils.parallel import Workers
from ilf.data.design import Design
from ilf.data.folds import Fold, hold_out, k_folds
from ilf.data.indicators import indicators
from ilf.data.label_sets import label_sets
from ilf.data.sample import Sample
from ilf.learn.joint.blend import fit_blends
from ilf.learn.joint.experts import Expert, Recipe, Rows, Scores
from ilf.learn.joint.filling import Filled
from ilf.learn.joint.model import PooledModel, label_scores, seen_probabilities, seen_table
from ilf.learn.joint.pool import fit_pool, held_out, log_loss, prior_terms, set_terms
from ilf.learn.joint.set_softmax import set_members
from ilf.learn.joint.tail import Tail

# Bounds on time and memory, and thresholds that were tuned on the ten benchmark sets.
MOST_SETS = 3000
_FEWEST_ROWS = 6
_MOST_CHECK_CELLS = 2e6
_MOST_ROWS_FOR_FOLDS = 9000
#: With this many rows, the first fold alone can tell that an expert adds nothing.
_FEWEST_SCREENING_ROWS = 200
#: To be fitted in the other folds, it must gain this share of the first one's log loss.
_PRICE = 0.002
#: The shares of rows with a new set at which the tail gets experts of its own, and works alone.
_SOME_NOVELTY, _ALL_NOVELTY = 0.005, 0.85

#: The experts to try on some rows, given whether the tail matters.
Recipes = Callable[[Rows, bool], list[Recipe]]


def fit_pooled(
    filled: Filled, design: Design | None, choose: Recipes, workers: Workers
) -> PooledModel:
    """The rows must come shuffled."""
    sample, rows, sets, novelty = _prepare(filled, design)
    if len(sets) == 1 or not can_learn(sample, rows.features.shape[1]):
        return _frequencies(sample, design)
    has_tail = len(sets) < math.prod(sample.n_values.tolist())
    folds = _folds(rows)
    recipes = choose(rows, has_tail and novelty >= _SOME_NOVELTY)
    recipes, trials = _try_out(recipes, rows, folds, workers)
    kept, pool = list(range(len(recipes))), np.empty(0)
    if len(sets):
        kept, pool = _pool([[trial.scores for trial in own] for own in trials], rows, folds)
    scores = [[own[k].scores for k in kept] for own in trials]
    tasks: list[Any] = [
        partial(recipes[k].finish, trials=[own[k].expert for own in trials]) for k in kept
    ]
    del trials
    if has_tail:
        tasks.append(partial(_tail, scores, folds, sets, pool, sample))
    fitted = workers.map("Fitting experts", call, tasks, rows)
    tail = fitted.pop() if has_tail else None
    return PooledModel(design, sample.n_values, sets, rows.set_counts(), fitted, pool, tail)


def fit_marginals(
    filled: Filled, design: Design, choose: Recipes, workers: Workers
) -> tuple[list[Expert], np.ndarray]:
    """Experts and their blends for each label alone, with no pool and no links."""
    sample, rows, _, _ = _prepare(filled, design, has_pool=False)
    folds = _folds(rows)
    recipes, trials = _try_out(choose(rows, True), rows, folds, workers)
    scores = [np.stack([own for trial in fold for own in trial.scores.labels]) for fold in trials]
    checked = sample.take(np.concatenate([fold.check for fold in folds]))
    experts = [r.finish(rows, [own[k].expert for own in trials]) for k, r in enumerate(recipes)]
    return experts, fit_blends(np.concatenate(scores, axis=1), checked)


def can_learn(sample: Sample, n_columns: int) -> bool:
    """Whether there are features, and rows enough for folds."""
    n_groups = sample.n_rows if sample.groups is None else len(np.unique(sample.groups))
    return n_columns > 0 and min(sample.n_rows, 2 * n_groups) >= _FEWEST_ROWS


def _prepare(
    filled: Filled, design: Design | None, has_pool: bool = True
) -> tuple[Sample, Rows, np.ndarray, float]:
    """The labels alone, the experts' rows, the sets to score, and the chance of any other set."""
    sample, targets, observed = filled
    features = sample.features if design is None else design.apply(sample.features)
    weights = np.ones(sample.n_rows) if sample.weights is None else sample.weights
    weights = (weights / weights.mean()).astype(np.float32)
    sample = sample.select(range(sample.n_labels), np.arange(0))
    sample = replace(sample, weights=weights, observed=observed)
    sets, counts, codes = label_sets(sample.labels)
    # Good and Turing: a new row's set is unseen about as often as a training row's occurs once.
    subjects = counts
    if sample.groups is not None:
        subjects = np.bincount(np.unique(np.c_[codes, sample.groups], axis=0)[:, 0])
    novelty = 1 - counts[:MOST_SETS][subjects[:MOST_SETS] > 1].sum() / len(codes)
    n_sets = 0 if not has_pool or (novelty > _ALL_NOVELTY and len(sets) > 8) else MOST_SETS
    rows = Rows(
        indicators(sample.labels, sample.n_values),
        features,
        np.zeros(features.shape[1], dtype=bool),
        tuple(range(targets.shape[1] + features.shape[1])),
        weights=weights,
        groups=sample.groups,
        targets=targets,
        codes=np.where(codes < n_sets, codes, -1),
        members=set_members(indicators(sets[:n_sets], sample.n_values)),
    )
    return sample, rows, sets[:n_sets], float(novelty)


def _frequencies(sample: Sample, design: Design | None) -> PooledModel:
    """With one set, no features or hardly any rows: the sets' shares, smoothed."""
    sets, counts, codes = label_sets(sample.labels, sample.weights)
    n_once = np.count_nonzero(np.bincount(codes) == 1)
    tail = Tail.of_frequencies(sample, (n_once + 1) / (sample.n_rows + 2))
    kept = slice(
        0 if len(sets) == 1 else None
    )  # the tail alone then doubts it as much as it should
    pool = np.array([1.0, 0.0])
    return PooledModel(design, sample.n_values, sets[kept], counts[kept], [], pool, tail)


def _folds(rows: Rows) -> list[Fold]:
    """Three folds, or one for many rows."""
    if rows.n_rows <= _MOST_ROWS_FOR_FOLDS:
        return k_folds(rows, 3)
    affordable = 2 * _MOST_CHECK_CELLS / max(rows.n_sets, 1)
    return [hold_out(rows, int(np.clip(affordable, 3000, min(rows.n_rows // 3, 10_000))))]


class Trial(NamedTuple):
    """An expert trained in one fold, and its scores on that fold's other rows."""

    expert: Expert
    scores: Scores


def _try_out(
    recipes: list[Recipe], rows: Rows, folds: list[Fold], workers: Workers
) -> tuple[list[Recipe], list[list[Trial]]]:
    """Tune each recipe on the first fold, and the useful ones on the rest. Trials go by fold."""
    tuned, first = zip(*workers.map("Tuning experts", _tune, recipes, rows, folds[0]), strict=True)
    kept = list(range(len(tuned)))
    if rows.n_sets and len(folds) > 1 and len(folds[0].check) >= _FEWEST_SCREENING_ROWS:
        kept = _pool([[trial.scores for trial in first]], rows, folds[:1], _PRICE)[0]
    tasks = list(product([tuned[k] for k in kept], folds[1:]))
    later = workers.map("Checking experts", _fit_and_score, tasks, rows)
    by_fold = [later[fold :: len(folds) - 1] for fold in range(len(folds) - 1)]
    return [tuned[k] for k in kept], [[first[k] for k in kept], *by_fold]


def _tune(recipe: Recipe, rows: Rows, fold: Fold) -> tuple[Recipe, Trial]:
    train, check = rows.take(fold.train), rows.take(fold.check)
    tuned, expert = recipe.tune(train, check)
    expert = expert or tuned.fit(train)
    return tuned, Trial(expert, expert.scores(check.features, rows.members))


def _fit_and_score(task: tuple[Recipe, Fold], rows: Rows) -> Trial:
    recipe, (train, check, _) = task
    expert = recipe.fit(rows.take(train))
    return Trial(expert, expert.scores(rows.features[check], rows.members))


def _fold_counts(rows: Rows, train: np.ndarray) -> np.ndarray:
    """The sets' counts in some rows, on the scale of all rows."""
    return rows.set_counts(train) * len(rows.codes) / len(train)


def _pool(
    scores: list[list[Scores]], rows: Rows, folds: list[Fold], price: float = 0.0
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
    if price:
        least_gain += price * sum(log_loss(fold, weights) for fold in checked)
    for expert in reversed(range(len(sizes))):
        if not (price or scores[0][expert].sets):
            continue  # an expert of labels alone is there for the tail, which the pool cannot judge
        own, is_open = owner == expert, (owner < 0) | (weights > 0)
        if (own := own[is_open]).any():
            spread = np.linalg.inv(hessian[np.ix_(is_open, is_open)])[np.ix_(own, own)]
            gain = weights[is_open][own] @ np.linalg.solve(spread, weights[is_open][own]) / 2
        if len(kept) > 1 and (not own.any() or gain < least_gain):
            kept.remove(expert)
            start = np.where(np.isin(owner, [-1, *kept]), weights, np.nan)
            weights, hessian = fit_pool(checked, centre, owner < 0, start)
    return kept, weights[np.isin(owner, [-1, *kept])]


def _tail(
    scores: list[list[Scores]],
    folds: list[Fold],
    sets: np.ndarray,
    pool: np.ndarray,
    sample: Sample,
    rows: Rows,
) -> Tail:
    by_label, seen = [], []
    for own, (train, check, _) in zip(scores, folds, strict=True):
        counts = _fold_counts(rows, train)
        probabilities = seen_probabilities(own, counts, rows.members, pool, len(check))
        by_label.append(label_scores(own, probabilities, rows.members))
        # Any floor under an unseen set would outweigh the chain where sets are wide.
        seen.append(probabilities * (counts > 0)[:, None] if counts.any() else probabilities)
    table = seen_table(sets, np.hstack(seen).T, sample.n_values)
    checked = sample.take(np.concatenate([fold.check for fold in folds]))
    return Tail.fit(np.concatenate(by_label, axis=1), table, checked)
