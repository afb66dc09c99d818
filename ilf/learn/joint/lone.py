"""Lone labels with few cases each, learned together and predicted independently.

Each is too rare to tune a model of its own, and hundreds of models are slow. So they share one set
of experts, with a column for each label, and the blend of those experts' scores.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ilf._utils.parallel import Workers
from ilf.data.design import Design
from ilf.data.features import Matrix
from ilf.data.label_sets import rarer_counts
from ilf.data.sample import Sample
from ilf.decision import FactorTable
from ilf.decision.table import independent_tables
from ilf.learn.base import Model
from ilf.learn.joining import Partition
from ilf.learn.joint.blend import blended
from ilf.learn.joint.classifier import prepared, recipes
from ilf.learn.joint.experts import Expert
from ilf.learn.joint.model import consult
from ilf.learn.joint.training import can_learn, fit_marginals, fit_pooled

# Tuned on the benchmark sets.
_FEWEST_LABELS, _FEWEST_ROWS, _MOST_CASES = 4, 30, 100


def lone_and_rare(partition: Partition, sample: Sample) -> tuple[int, ...]:
    """The labels to learn together: binary, alone in their blocks, and with few cases."""
    is_rare = (rarer_counts(sample.labels, sample.observed) < _MOST_CASES) & (sample.n_values == 2)
    labels = tuple(block[0] for block in partition if len(block) == 1 and is_rare[block[0]])
    return labels if len(labels) >= _FEWEST_LABELS and sample.n_rows >= _FEWEST_ROWS else ()


@dataclass(frozen=True, eq=False)
class LoneModel:
    design: Design
    experts: list[Expert]
    blends: np.ndarray

    @property
    def cells_per_row(self) -> int:
        return self.blends.size

    def tables(self, features: Matrix) -> list[FactorTable]:
        n_labels, none = len(self.blends), np.empty(0)
        X, no_sets = self.design.apply(features), np.empty((0, n_labels), dtype=np.uint8)
        scores = consult(self.experts, X, no_sets, none, none)[1]
        return independent_tables(blended(scores, self.blends, np.full(n_labels, 2)))


def fit_lone(sample: Sample, seed: int, workers: Workers) -> Model:
    filled, design = prepared(sample, seed, workers)
    if not can_learn(filled.sample, len(design.source)):
        return fit_pooled(filled, design, partial(recipes, seed), workers)
    return LoneModel(design, *fit_marginals(filled, design, partial(recipes, seed), workers))
