"""Choose which components to train together, and on which features, from held-out rows."""

from itertools import product
from typing import NamedTuple

import numpy as np

from ilf._numerics.logistic import sigmoid
from ilf._parallel import Workers
from ilf.data.folds import Fold, k_folds, shuffled_rows
from ilf.data.label_sets import label_sets, rarer_counts
from ilf.data.sample import Sample
from ilf.learn.joining import Partition, coarsenings
from ilf.learn.joint.set_softmax import fit_set_softmax, set_members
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
#: All features must gain 1 in log-likelihood a label, as in Akaike's criterion, and this share of
#: the loss, which with many rows keeps a trifling gain from counting.
_LEAST_GAIN = 0.002


class Grouping(NamedTuple):
    """The partition to train, and a sentence that says why."""

    partition: Partition
    reason: str


def choose_partition(
    components: Partition, sample: Sample, models: Marginals, seed: int, workers: Workers
) -> Grouping:
    """Go from the components to ever coarser partitions, while held-out rows allow it.

    Partitions are scored by the Brier score of the whole set, under a quick joint model that
    is fitted to the label models' held-out logits. A small join must win clearly. One that
    gathers many strays need only not lose: that model cannot show what labels gain by learning
    from each other.
    """
    if len(components) == 1 or sample.n_rows < _FEWEST_ROWS:
        return Grouping(components, AS_FOUND)
    rows = shuffled_rows(sample, seed, _MOST_ROWS)
    sample, p = sample.select(range(sample.n_labels), np.arange(0)).take(rows), models.p[:, rows]
    labels, logits = np.ascontiguousarray(sample.labels.T), np.log(p / (1 - p)).clip(-12, 12)
    partitions = [components] + [
        partition
        for partition in coarsenings(components, labels, sigmoid(logits))[1:]
        if all(_is_learnable(labels[list(b)]) for b in set(partition) - set(components))
    ]
    blocks = sorted(
        {block for partition in partitions for block in partition}, key=len, reverse=True
    )
    tasks = list(product(k_folds(sample, _N_FOLDS), blocks if len(partitions) > 1 else ()))
    checks = workers.map("Comparing groupings", _check_block, tasks, labels, logits)
    by_block = {block: np.empty((3, len(rows))) for block in blocks}
    for (fold, block), check in zip(tasks, checks, strict=True):
        by_block[block][:, fold.check] = check
    # A label model can pick the very features of a label's only rows, so those rows do not count.
    is_fair = ~labels[labels.sum(axis=1) < _FEWEST_POSITIVES].any(axis=0)
    best = components
    for partition in partitions[1:]:
        gains = (_brier(partition, by_block) - _brier(best, by_block))[is_fair]
        needed_z = 1 - _CREDIT_PER_HALVING * np.log2(len(best) / len(partition))
        if len(partition) < len(best) and gains.sum() > needed_z * np.sqrt((gains**2).sum()):
            best = partition
    if best == components:
        return Grouping(
            best, "The connected components were kept: no join did better on held-out rows."
        )
    before, after = (
        100 * np.prod([by_block[b][2] for b in p], axis=0).mean() for p in (components, best)
    )
    return Grouping(
        best,
        f"The {len(components)} connected components were joined, since held-out label "
        "sets were predicted as well or better "
        f"(a quick model's accuracy: {before:.1f}% apart, {after:.1f}% joined).",
    )


def _is_learnable(labels: np.ndarray) -> bool:
    return len(label_sets(labels.T).sets) <= _MOST_DISTINCT * labels.shape[1]


def _brier(partition: Partition, by_block: dict[tuple[int, ...], np.ndarray]) -> np.ndarray:
    """2 p(true set) - Σ p(set)² for each row: Brier's score, with higher being better.

    Both terms are products over blocks.
    """
    truth, squares, _ = np.prod([by_block[block] for block in partition], axis=0)
    return np.asarray(2 * truth - squares)


def _check_block(
    task: tuple[Fold, tuple[int, ...]], labels: np.ndarray, logits: np.ndarray
) -> np.ndarray:
    """Per row of a fold: the true set's probability, the sum of squares, and if it is the mode."""
    (train, check, _), block = task
    Y, own = labels[list(block)].T, logits[list(block)].T
    if len(block) == 1:
        truth = sigmoid(np.where(Y, own, -own)).ravel()[check].astype(np.float64)
        return np.array([truth, truth**2 + (1 - truth) ** 2, truth > 0.5])
    X, (sets, _, codes) = np.ascontiguousarray(own - own.mean(axis=0)), label_sets(Y)
    penalty = np.where(np.eye(len(block)), 1, 1000).astype(np.float32)
    seen, train_codes = np.unique(codes[train], return_inverse=True)
    members, ones = set_members(sets[seen]), np.ones(len(train_codes), dtype=np.float32)
    model = fit_set_softmax(X[train], train_codes, members, ones, penalty, most_steps=12)
    p = model.set_scores(X[check], members)
    p = np.exp(np.maximum(p - p.max(axis=0), -30))
    p /= p.sum(axis=0)
    is_true, is_mode = seen[:, None] == codes[check], seen[p.argmax(axis=0)] == codes[check]
    return np.array([(p * is_true).sum(axis=0), (p * p).sum(axis=0), is_mode])


def needs_few_features(block: tuple[int, ...], labels: np.ndarray, models: Marginals) -> bool:
    """Whether all features together predict no better than the labels' own few.

    A rare label's features may not have shown yet, so it keeps them all.
    """
    gain, loss = models.gains[list(block)].sum(axis=0)
    rarer = rarer_counts(labels[:, list(block)])
    has_rare = ((rarer > 0) & (rarer < 3 * _FEWEST_POSITIVES)).any()
    return bool(not has_rare and gain <= len(block) + _LEAST_GAIN * loss)
