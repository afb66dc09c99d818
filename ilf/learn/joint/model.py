"""A fitted joint learner: stacked base models for the seen sets, and a chain for all sets."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ilf._numerics.products import transposed_times
from ilf.data.design import Design
from ilf.data.features import Matrix
from ilf.data.indicators import indicators
from ilf.decision import FactorTable
from ilf.decision.table import with_probabilities
from ilf.learn.joint.backoff import BackoffChain
from ilf.learn.joint.base_learners import BaseModel, Scores
from ilf.learn.joint.set_softmax import set_members
from ilf.learn.joint.stacking import set_terms, stacked

#: The stack's marginals are kept this far from 0 and 1. Saved models rely on it.
_MARGINAL_FLOOR = 1e-5
#: The score of a set that has no count, which rules it out.
_BARRED = -1e4
#: For speed only: the sets times rows that stay in the cache.
_CHUNK_CELLS = 2**18


@dataclass(frozen=True, eq=False)
class StackedModel:
    """What `JointClassifier` and `JointCalibrator` learn.

    Attributes
    ----------
    design : makes the base models' columns, unless they take the features as they are.
    sets, counts : the seen label sets that are stacked, if any, and their weights in training.
    weights : of the `set_terms`.
    backoff : None if ``sets`` holds every possible set.
    excess : the `excess_curves` of the held-out marginals.
    """

    design: Design | None
    n_values: np.ndarray
    sets: np.ndarray
    counts: np.ndarray
    base_models: list[BaseModel]
    weights: np.ndarray
    backoff: BackoffChain | None = None
    excess: np.ndarray | None = None

    @property
    def cells_per_row(self) -> int:
        if self.backoff is None:
            return 2 * len(self.sets)
        # A narrow block lists all its sets, and a wide one holds a beam of them.
        listed = 2 * math.prod(self.n_values.tolist())
        beam = 32 * (16 + len(self.n_values))
        return 2 * len(self.sets) + min(listed, beam)

    def tables(self, features: Matrix) -> list[FactorTable]:
        X = features if self.design is None else self.design.apply(features)
        output = predict_stack(self.base_models, X, self._members, self.counts, self.weights)
        seen = None if self._seen is None else with_probabilities(self._seen, output.probabilities)
        if self.backoff is None:
            assert seen is not None
            return [seen]
        scores = output.label_scores if self.base_models else output.label_scores[:0]
        return [self.backoff.table(scores, seen)]

    @cached_property
    def _members(self) -> sparse.csr_array:
        return set_members(indicators(self.sets, self.n_values))

    @cached_property
    def _seen(self) -> FactorTable | None:
        """A table of the sets, which is checked once and then takes any rows' probabilities."""
        if len(self.sets) == 0:
            return None
        labels = range(len(self.n_values))
        return FactorTable(labels, self.sets, np.eye(1, len(self.sets)), n_values=self.n_values)


class StackOutput(NamedTuple):
    """What the stack says of some rows.

    Attributes
    ----------
    probabilities : (rows, sets), over the sets that have a count.
    label_scores : (scores, rows, columns), the base models' and then the stack's log-odds.
    """

    probabilities: np.ndarray
    label_scores: np.ndarray

    @classmethod
    def of(
        cls,
        scores: list[Scores],
        n_rows: int,
        counts: np.ndarray,
        members: sparse.csr_array,
        weights: np.ndarray,
    ) -> "StackOutput":
        label_scores = [labels for model_scores in scores for labels in model_scores.labels]
        by_set = np.empty((0, n_rows), dtype=np.float32)
        if len(counts):
            bars = np.where(counts > 0, 0, _BARRED).astype(np.float32)
            barred = np.broadcast_to(bars[:, None], (len(counts), n_rows))
            by_set = stacked([barred, *set_terms(scores, counts, members)], np.append(1, weights))
            on = transposed_times(members, by_set).T.clip(_MARGINAL_FLOOR, 1 - _MARGINAL_FLOOR)
            label_scores.append(np.log(on / (1 - on)))
        if not label_scores:
            return cls(by_set.T, np.empty((0, n_rows, members.shape[1])))
        return cls(by_set.T, np.stack(label_scores))

    @classmethod
    def joined(cls, parts: list["StackOutput"]) -> "StackOutput":
        """The parts' rows, one after another."""
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.vstack([part.probabilities for part in parts]),
            np.concatenate([part.label_scores for part in parts], axis=1),
        )


def predict_stack(
    models: list[BaseModel],
    X: Matrix,
    members: sparse.csr_array,
    counts: np.ndarray,
    weights: np.ndarray,
) -> StackOutput:
    """``members`` are the `set_members` of the stack's sets."""
    step = max(64, _CHUNK_CELLS // max(members.shape[0], 1000))
    parts = []
    for start in range(0, X.shape[0], step):
        rows = X[start : start + step]
        scores = [_steady_scores(model, rows, members) for model in models]
        parts.append(StackOutput.of(scores, rows.shape[0], counts, members, weights))
    return StackOutput.joined(parts)


def _steady_scores(model: BaseModel, rows: Matrix, members: sparse.csr_array) -> Scores:
    """BLAS rounds a row by its place in the batch. In double precision that stays out of sight."""
    scores = model.scores(rows if sparse.issparse(rows) else rows.astype(np.float64), members)
    return Scores(
        labels=[part.astype(np.float32, copy=False) for part in scores.labels],
        sets=[part.astype(np.float32, copy=False) for part in scores.sets],
    )
