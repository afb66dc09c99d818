"""The one rule for blocks: split the labels where held-out rows clearly favour it.

The labels start as one block, and the coarse and the fine split of `splits_to_try` each challenge
the best so far. The learner is trained both ways on two thirds of the rows. With d_i the log of
how much likelier the challenger makes the labels of held-out row i, it wins if Σ d_i exceeds two
standard errors. While it is between one and two, the other thirds are held out in turn.
"""

from typing import Any, NamedTuple

import numpy as np

from ilf._utils.parallel import Workers
from ilf._utils.text import counted
from ilf.data.folds import Fold, k_folds
from ilf.data.sample import Sample
from ilf.decision.conditioning import as_states
from ilf.decomposition import Decomposition
from ilf.learn.base import log_likelihoods
from ilf.learn.block_features import with_own_features
from ilf.learn.blocks import Block, fit_blocks
from ilf.learn.joining import Partition, splits_to_try
from ilf.learn.joint.classifier import JointClassifier
from ilf.learn.joint.filling import fill_from, held_out_columns, labels_alone
from ilf.learn.rows import without_huge_groups
from ilf.marginals import Marginals

#: The usual two standard errors; not tuned.
_CLEAR_Z = 2.0
#: Below this, more folds would seldom reach it.
_PROMISING_Z = 1.0
_N_FOLDS = 3
#: Derived: with fewer rows, a fold has too few to reach that z-score.
_FEWEST_ROWS = 15
#: A row's log ratio counts for at most this, since some learners rule out unseen sets. Not tuned.
_MOST_LOG_RATIO = 5.0
#: Bounds on time: the rows that propose the splits, and those that judge them.
_MOST_JOINING_ROWS = 20_000
_MOST_JUDGING_ROWS = 2000


class Grouping(NamedTuple):
    """The blocks to train, and a sentence that says why."""

    blocks: list[Block]
    reason: str


class _Gain(NamedTuple):
    """A challenger's mean gain in held-out log-likelihood, and its z-score."""

    per_row: float
    z: float

    def __str__(self) -> str:
        return f"{self.per_row:+.3f} in log-likelihood a row, z = {self.z:.1f}"


def choose_blocks(
    factors: Partition,
    found: Decomposition,
    models: Marginals,
    estimator: Any,
    sample: Sample,
    seed: int,
    workers: Workers,
) -> Grouping:
    """Blocks that cut none of the factors. ``models`` are the sample's label models."""
    best = [Block(tuple(range(sample.n_labels)))]
    if len(factors) == 1:
        return Grouping(best, "The labels are one factor.")
    reason = f"The {len(factors)} factors were joined, as no split of them promised a gain."
    order = np.random.default_rng(seed).permutation(sample.n_rows)
    if sample.observed is not None:
        order = order[sample.observed[order].any(axis=1)]
    if len(order) < _FEWEST_ROWS:
        return Grouping(best, reason)

    rows = order[:_MOST_JOINING_ROWS]
    marginals = held_out_columns(models, sample)[rows]
    splits = splits_to_try(factors, labels_alone(sample).take(rows), marginals)
    fine = with_own_features(splits.fine, sample, found, models)
    challengers = [with_own_features(splits.coarse, sample, found, models)]
    if splits.fine != splits.coarse and _may_gain_from(fine, estimator):
        challengers.append(fine)
    challengers = [blocks for blocks in challengers if len(blocks) > 1]
    if not challengers:
        return Grouping(best, reason)

    judging = sample.take(rows[:_MOST_JUDGING_ROWS])
    judge = _Judge(estimator, judging, marginals[:_MOST_JUDGING_ROWS], seed, workers)
    for challenger in challengers:
        gain = judge.gain(challenger, best)
        if gain.z > _CLEAR_Z:
            reason = (
                f"Held-out rows clearly favour them over {counted(len(best), 'block')} ({gain})."
            )
            best = challenger
        elif len(best) == 1:
            reason = (
                f"The {len(factors)} factors were joined, as held-out rows do not clearly favour "
                f"{len(challenger)} blocks ({gain})."
            )
    return Grouping(best, reason)


def _may_gain_from(fine: list[Block], estimator: Any) -> bool:
    """This only saves time.

    In the default learner labels that go together share what they learn. It gains from parting
    them only where most can then do without most features.
    """
    if not isinstance(estimator, JointClassifier):
        return True
    is_narrow = [block.features is not None for block in fine for _ in block.labels]
    return 2 * sum(is_narrow) > len(is_narrow)


class _Judge:
    """Compares two ways to train an estimator, by cross-validation."""

    def __init__(
        self, estimator: Any, sample: Sample, marginals: np.ndarray, seed: int, workers: Workers
    ) -> None:
        self.estimator = estimator
        self.sample = without_huge_groups(sample)
        # Gaps are filled once for all the fits. Only observed labels are judged.
        self.filled = fill_from(self.sample, marginals, seed).sample
        self.seed = seed
        self.workers = workers

    def gain(self, challenger: list[Block], best: list[Block]) -> _Gain:
        """The standard error is that of a sum over subjects, around no gain."""
        sample = self.sample
        weights = np.ones(sample.n_rows) if sample.weights is None else sample.weights
        subjects = np.arange(sample.n_rows) if sample.groups is None else sample.groups
        gains = np.zeros(sample.n_rows)
        judged_weight = 0.0
        for fold in k_folds(sample, _N_FOLDS):
            ratios = self._log_likelihoods(challenger, fold) - self._log_likelihoods(best, fold)
            gains[fold.validation] = ratios.clip(-_MOST_LOG_RATIO, _MOST_LOG_RATIO)
            judged_weight += weights[fold.validation].sum()
            by_subject = np.bincount(subjects, weights * gains)
            z = by_subject.sum() / np.sqrt(by_subject @ by_subject + 1e-12)
            if not _PROMISING_Z < z <= _CLEAR_Z:
                break
        return _Gain(per_row=by_subject.sum() / judged_weight, z=z)

    def _log_likelihoods(self, blocks: list[Block], fold: Fold) -> np.ndarray:
        """Of the validation rows. They are finite, so that two impossible sets tie."""
        train = self.filled.take(fold.train)
        validation = self.sample.take(fold.validation)
        model = fit_blocks(self.estimator, blocks, train, self.seed, self.workers)
        states = as_states(validation.labels, validation.observed)
        return np.nan_to_num(log_likelihoods(model, validation.features, states), neginf=-1e30)
