"""The default joint learner, and how it is trained."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from ilf._utils.parallel import Workers
from ilf.data.copies import grouped_by_copies
from ilf.data.design import Design
from ilf.data.folds import shuffled_rows
from ilf.data.sample import Sample
from ilf.learn.base import LabelSetClassifier
from ilf.learn.joint.experts import Recipe, Rows
from ilf.learn.joint.filling import Filled, fill_gaps, observed_rows
from ilf.learn.joint.forest import ForestRecipe
from ilf.learn.joint.kernel import KernelRecipe
from ilf.learn.joint.linear import LinearRecipe
from ilf.learn.joint.model import PooledModel
from ilf.learn.joint.training import fit_pooled

# Bounds on time and memory, and thresholds that were tuned on the ten benchmark sets.
MOST_ROWS = 200_000
#: On sparse features, trees need many rows to add anything, and a kernel sees too few of very many.
_FEWEST_SPARSE_TREE_ROWS, _MOST_SPARSE_KERNEL_ROWS = 9000, 20_000
_FEWEST_FOR_NONLINEAR = 50


class JointClassifier(LabelSetClassifier):
    """A calibrated distribution over label sets, seen in training or not. It needs no tuning.

    Linear models, kernel models and a forest each score the seen sets, sharing strength between
    sets with labels in common. Held-out rows choose their settings and their weights, and drop
    those that add nothing. A chain on the same scores gives every set a probability, and works
    alone where nearly every row's set is new. Labels may be missing, and may have several values.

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

    def _learn(self, sample: Sample, seed: int, workers: Workers) -> PooledModel:
        if sample.feature_schema is not None:  # on a block's few features, rows tie by chance
            sample = grouped_by_copies(sample)
        return fit_pooled(*prepared(sample, seed, workers), partial(recipes, seed), workers)


def prepared(sample: Sample, seed: int, workers: Workers) -> tuple[Filled, Design]:
    """The rows shuffled and filled in, and their design."""
    sample = observed_rows(sample)
    filled = fill_gaps(sample.take(shuffled_rows(sample, seed, MOST_ROWS)), seed, workers)
    return filled, Design.fit(filled.sample.features, sample.categorical)


def recipes(seed: int, rows: Rows, is_tail_heavy: bool) -> list[Recipe]:
    """The costliest first, so that parallel jobs end together."""
    n_rows = len(rows.codes)
    is_rare = np.count_nonzero(rows.codes) < min(_FEWEST_FOR_NONLINEAR, n_rows / 20)
    is_dense = not sparse.issparse(rows.features)
    wanted: list[tuple[Recipe, bool]] = [
        (LinearRecipe(by_set=True), rows.n_sets > 0),
        (ForestRecipe(seed), not is_rare and (is_dense or n_rows > _FEWEST_SPARSE_TREE_ROWS)),
        (KernelRecipe(), not is_rare and (is_dense or n_rows <= _MOST_SPARSE_KERNEL_ROWS)),
        (KernelRecipe(by_axis=True), not is_rare and is_dense),
        (LinearRecipe(by_set=False), is_tail_heavy),
    ]
    return [recipe for recipe, is_wanted in wanted if is_wanted]
