"""The default joint learner, and which base learners it gets."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ilf._utils.parallel import Workers
from ilf.data.design import Design
from ilf.data.duplicates import grouped_by_duplicates
from ilf.data.sample import Sample
from ilf.learn.base import LabelSetClassifier
from ilf.learn.joint.base_learners import BaseLearner, TrainingRows
from ilf.learn.joint.filling import fill_gaps
from ilf.learn.joint.kernel import KernelLearner
from ilf.learn.joint.linear import LinearLearner
from ilf.learn.joint.model import StackedModel
from ilf.learn.joint.normal_scores import NormalScores
from ilf.learn.joint.training import fit_stacked, training_rows

# Tuned on the ten benchmark sets.
#: Of more sparse rows than this, a kernel sees too few to add anything.
_MOST_SPARSE_KERNEL_ROWS = 20_000
#: A kernel needs this many rows off the commonest set, or this share of them.
_FEWEST_KERNEL_CASES = 50
_LEAST_KERNEL_SHARE = 0.05
#: The second kernel's cosines of each column.
_N_COSINES = 3


class JointClassifier(LabelSetClassifier):
    """A calibrated distribution over label sets, seen in training or not. It needs no tuning.

    Linear models and kernel models each score the seen sets, sharing strength between sets with
    labels in common. Held-out rows choose their settings and stack them. A back-off chain on the
    same scores gives every set a probability, and works alone where nearly every row's set is new.
    Labels may be missing, and may have several values.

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

    def _learn(self, sample: Sample, seed: int, workers: Workers) -> StackedModel:
        if sample.feature_schema is not None:  # a block's rows are grouped already
            sample = grouped_by_duplicates(sample)
        filled = fill_gaps(training_rows(sample, seed), seed, workers)
        design = Design.fit(filled.sample.features, sample.categorical)
        return fit_stacked(filled, design, base_learners, workers)


def base_learners(rows: TrainingRows, needs_backoff: bool) -> list[BaseLearner]:
    """The costliest first, so that parallel jobs end together."""
    learners: list[BaseLearner] = []
    if rows.n_sets:
        learners.append(LinearLearner(by_set=True))
    n_cases = np.count_nonzero(rows.codes)
    if n_cases >= min(_FEWEST_KERNEL_CASES, _LEAST_KERNEL_SHARE * rows.n_rows):
        if not sparse.issparse(rows.features):
            normal_scores = NormalScores.fit(rows.features)
            learners.append(KernelLearner(normal_scores))
            learners.append(KernelLearner(replace(normal_scores, n_cosines=_N_COSINES)))
        elif rows.n_rows <= _MOST_SPARSE_KERNEL_ROWS:
            learners.append(KernelLearner())
    if needs_backoff:
        learners.append(LinearLearner(by_set=False))
    return learners
