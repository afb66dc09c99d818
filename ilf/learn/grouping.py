"""Choose which components to train together, and on which features, from held-out rows."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from ilf._numerics.logistic import sigmoid
from ilf._utils.parallel import Workers
from ilf.data.folds import Fold, k_folds, shuffled_rows
from ilf.data.indicators import by_label, column_labels, indicators
from ilf.data.label_sets import label_sets, rarer_counts
from ilf.data.sample import Sample
from ilf.decision.chain import MOST_EXACT_SETS
from ilf.learn.joining import Partition, coarsenings
from ilf.learn.joint.filling import fill_from, held_out_columns
from ilf.learn.joint.set_softmax import fit_set_softmax, own_score_penalty, set_members
from ilf.learn.joint.tail import held_out_log_likelihoods
from ilf.marginals import Marginals

AS_FOUND = "The connected components were trained as found."

# The constants of this file were tuned on the ten benchmark sets and their doubled versions.
_MOST_ROWS = 6000
_FEWEST_ROWS = 12
_N_FOLDS = 3
_FEWEST_POSITIVES = 5
#: Beyond this share of distinct sets, a quick model of the seen sets cannot be the best.
_MOST_DISTINCT = 0.9
#: A join needs a z-score of 1, less this much for each halving of the number of blocks.
_CREDIT_PER_HALVING = 0.8
_LEAST_SCORE = 1e-4
#: All features must gain 1 in log-likelihood a label, as in Akaike's criterion, and this share of
#: the loss, which with many rows keeps a trifling gain from counting.
_LEAST_GAIN = 0.002
#: A split must beat one block by this z-score to stand alone. The quick model flatters lone
#: labels, which lose what the others teach, so with those it must also gain this share.
_CLEAR_Z, _CLEAR_SHARE = 3.0, 0.15
#: Labels are scattered if no block holds this share of them.
_LARGE_SHARE = 0.3
#: A block with this share of the labels' variance takes in the strays, unless they clearly lose.
_DOMINANT_SHARE = 0.6


class Grouping(NamedTuple):
    """The partition to train, a sentence that says why, and whether one block came close."""

    partition: Partition
    reason: str
    is_close: bool = False


def choose_partition(
    components: Partition,
    sample: Sample,
    models: Marginals,
    has_weak_ties: bool,
    seed: int,
    workers: Workers,
) -> Grouping:
    """Go from the components to ever coarser partitions, while held-out rows allow it.

    Partitions are scored by the Brier score of the whole set, under a quick joint model that
    is fitted to the label models' held-out logits. A small join must win clearly. One that
    gathers many strays need only not lose: that model cannot show what labels gain by learning
    from each other. ``has_weak_ties`` says that the tests found dependence between components.
    """
    if len(components) == 1 or sample.n_rows < _FEWEST_ROWS:
        return Grouping(components, AS_FOUND)
    rows = shuffled_rows(sample, seed, _MOST_ROWS)
    on = held_out_columns(models, sample)[rows]
    sample = sample.select(range(sample.n_labels), np.arange(0)).take(rows)
    sample = fill_from(sample, on, seed).sample
    logits = np.log(on / (1 - on)).clip(-12, 12).astype(np.float32)
    partitions = [components] + [
        partition
        for partition in coarsenings(components, *_levels(sample, sigmoid(logits)))[1:]
        if all(_is_learnable(sample.labels[:, b]) for b in set(partition) - set(components))
    ]
    blocks = sorted(
        {block for partition in partitions for block in partition}, key=len, reverse=True
    )
    tasks = list(product(k_folds(sample, _N_FOLDS), blocks if len(partitions) > 1 else ()))
    checks = workers.map("Comparing groupings", _check_block, tasks, sample, logits)
    by_block = {block: np.empty((3, len(rows))) for block in blocks}
    for (fold, block), check in zip(tasks, checks, strict=True):
        by_block[block][:, fold.check] = check
    # A label model can pick the very features of a label's only rows, so those rows do not count.
    marks = indicators(sample.labels, sample.n_values)
    is_fair = ~marks[:, marks.sum(axis=0) < _FEWEST_POSITIVES].any(axis=1)
    best = components
    for partition in partitions[1:]:
        gains = (_brier(partition, by_block) - _brier(best, by_block))[is_fair]
        needed_z = 1 - _CREDIT_PER_HALVING * np.log2(len(best) / len(partition))
        # Where no set is ever likely, one lucky row makes the whole gain.
        if needed_z > 0 and _brier(partition, by_block).mean() < _LEAST_SCORE:
            continue
        if len(partition) < len(best) and gains.sum() > needed_z * np.sqrt((gains**2).sum()):
            best = partition
    whole, is_close = (tuple(range(sample.n_labels)),), False
    if best != whole and whole[0] in by_block:
        own = _brier(best, by_block)[is_fair]
        gains = own - _brier(whole, by_block)[is_fair]
        is_close = gains.sum() < _CLEAR_Z * np.sqrt((gains**2).sum())
        if min(map(len, best)) == 1:
            is_close |= gains.sum() < _CLEAR_SHARE * own.sum()
        is_wide = math.prod(sample.n_values.tolist()) > MOST_EXACT_SETS
        if is_close and is_wide and _has_dominant_block(best, sample):
            return Grouping(whole, "One factor dominates, and the rest lose little by joining it.")
    elif has_weak_ties and not _is_learnable(sample.labels) and _one_chain_wins(best, sample, on):
        reason = "Most label sets are new, and one chain of all labels did best on held-out rows."
        return Grouping(whole, reason)
    if best == components:
        reason = "The connected components were kept: no join did better on held-out rows."
        return Grouping(best, reason, is_close)
    before, after = (
        100 * np.prod([by_block[b][2] for b in p], axis=0).mean() for p in (components, best)
    )
    return Grouping(
        best,
        f"The {len(components)} connected components were joined, since held-out label "
        "sets were predicted as well or better "
        f"(a quick model's accuracy: {before:.1f}% apart, {after:.1f}% joined).",
        is_close,
    )


def _levels(sample: Sample, on: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each label as one number from 0 to 1, and its expectation: (labels, rows) each."""
    if sample.is_binary:
        return np.ascontiguousarray(sample.labels.T), np.ascontiguousarray(on.T)
    means = [own @ np.linspace(0, 1, own.shape[1]) for own in by_label(on, sample.n_values)]
    return (sample.labels / (sample.n_values - 1)).T, np.array(means)


def _is_learnable(labels: np.ndarray) -> bool:
    return len(label_sets(labels).sets) <= _MOST_DISTINCT * len(labels)


def _has_dominant_block(partition: Partition, sample: Sample) -> bool:
    variances = (sample.labels / (sample.n_values - 1)).var(axis=0)
    largest = max(variances[list(block)].sum() for block in partition)
    return bool(largest > _DOMINANT_SHARE * variances.sum())


def _one_chain_wins(partition: Partition, sample: Sample, on: np.ndarray) -> bool:
    """Whether many small blocks lose to one chain, which gathers ties too weak to test singly."""
    if max(map(len, partition)) >= _LARGE_SHARE * sample.n_labels:
        return False
    gains, owner = held_out_log_likelihoods(sample, on), column_labels(sample.n_values)
    for block in partition:
        gains -= held_out_log_likelihoods(sample.select(block), on[:, np.isin(owner, block)])
    return bool(gains.sum() > np.sqrt((gains**2).sum()))


def _brier(partition: Partition, by_block: dict[tuple[int, ...], np.ndarray]) -> np.ndarray:
    """2 p(true set) - Σ p(set)² for each row: Brier's score, with higher being better.

    Both terms are products over blocks.
    """
    truth, squares, _ = np.prod([by_block[block] for block in partition], axis=0)
    return np.asarray(2 * truth - squares)


def _check_block(
    task: tuple[Fold, tuple[int, ...]], sample: Sample, logits: np.ndarray
) -> np.ndarray:
    """Per row of a fold: the true set's probability, the sum of squares, and if it is the mode."""
    (train, check, _), block = task
    Y, n_values = sample.labels[:, block], sample.n_values[list(block)]
    own = logits[:, np.isin(column_labels(sample.n_values), block)]
    if len(block) == 1:
        p, value = by_label(sigmoid(own[check]).astype(np.float64), n_values)[0], Y[check, 0]
        return np.array(
            [p[np.arange(len(p)), value], (p * p).sum(axis=1), p.argmax(axis=1) == value]
        )
    X, (sets, _, codes) = np.ascontiguousarray(own - own.mean(axis=0)), label_sets(Y)
    sets, penalty = indicators(sets, n_values), own_score_penalty(own.shape[1])
    seen, train_codes = np.unique(codes[train], return_inverse=True)
    members, ones = set_members(sets[seen]), np.ones(len(train_codes), dtype=np.float32)
    model = fit_set_softmax(X[train], train_codes, members, ones, penalty, most_steps=7)
    p = model.set_scores(X[check], members)
    p = np.exp(np.maximum(p - p.max(axis=0), -30))
    p /= p.sum(axis=0)
    is_true, is_mode = seen[:, None] == codes[check], seen[p.argmax(axis=0)] == codes[check]
    return np.array([(p * is_true).sum(axis=0), (p * p).sum(axis=0), is_mode])


def needs_few_features(block: tuple[int, ...], sample: Sample, models: Marginals) -> bool:
    """Whether all features together predict no better than the labels' own few.

    A rare label's features may not have shown yet, so it keeps them all.
    """
    gain, loss = models.gains[list(block)].sum(axis=0)
    own = sample.select(block, np.arange(0))
    rarer = rarer_counts(own.labels, own.observed)
    has_rare = ((rarer > 0) & (rarer < 3 * _FEWEST_POSITIVES)).any()
    return bool(not has_rare and gain <= len(block) + _LEAST_GAIN * loss)
