"""A fitted joint learner: pooled experts for the seen sets, and a chain for all sets."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ilf._numerics.products import transposed_times
from ilf.data.design import Design
from ilf.data.features import Matrix
from ilf.data.indicators import indicators
from ilf.decision import FactorTable
from ilf.learn.joint.experts import Expert, Scores
from ilf.learn.joint.pool import pooled, prior_terms, set_terms
from ilf.learn.joint.set_softmax import set_members
from ilf.learn.joint.tail import Tail

_CHUNK_CELLS = 2**21


@dataclass(frozen=True, eq=False)
class PooledModel:
    """``pool`` weighs `prior_terms` and then each expert's terms. ``sets`` may be empty.

    There is no ``tail`` if ``sets`` holds every possible set, and no ``design`` if the experts
    take the features as they are.
    """

    design: Design | None
    n_values: np.ndarray
    sets: np.ndarray
    counts: np.ndarray
    experts: list[Expert]
    pool: np.ndarray
    tail: Tail | None = None

    @property
    def cells_per_row(self) -> int:
        if self.tail is None:
            return 2 * len(self.sets)
        # A narrow block lists all its sets, and a wide one holds a beam of them.
        listed, beam = 2 * math.prod(self.n_values.tolist()), 32 * (16 + len(self.n_values))
        return 2 * len(self.sets) + min(listed, beam)

    def tables(self, features: Matrix) -> list[FactorTable]:
        X = features if self.design is None else self.design.apply(features)
        marks = indicators(self.sets, self.n_values)
        probabilities, scores = consult(self.experts, X, marks, self.counts, self.pool)
        seen = seen_table(self.sets, probabilities, self.n_values)
        if self.tail is None:
            assert seen is not None
            return [seen]
        return [self.tail.table(scores if self.experts else scores[:0], seen)]


def seen_table(
    sets: np.ndarray, probabilities: np.ndarray, n_values: np.ndarray
) -> FactorTable | None:
    """The pool's table, if it has any sets."""
    if len(sets) == 0:
        return None
    probabilities = probabilities.astype(np.float64, order="C")
    return FactorTable(range(len(n_values)), sets, probabilities, n_values=n_values)


def consult(
    experts: list[Expert], X: Matrix, marks: np.ndarray, counts: np.ndarray, pool: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The pool's probabilities, (rows, sets), and `label_scores`. ``marks`` are its sets."""
    members, step = set_members(marks), max(64, _CHUNK_CELLS // max(len(marks), 1000))
    seen, by_label = [], []
    for start in range(0, X.shape[0], step):
        rows = X[start : start + step]
        scores = [_steady_scores(expert, rows, members) for expert in experts]
        seen.append(seen_probabilities(scores, counts, members, pool, rows.shape[0]))
        by_label.append(label_scores(scores, seen[-1], members))
    return np.hstack(seen).T, np.concatenate(by_label, axis=1)


def _steady_scores(expert: Expert, rows: Matrix, members: sparse.csr_array) -> Scores:
    """BLAS rounds a row by its place in the batch. In double precision that stays out of sight."""
    scores = expert.scores(rows if sparse.issparse(rows) else rows.astype(np.float64), members)
    return Scores(*([part.astype(np.float32, copy=False) for part in parts] for parts in scores))


def seen_probabilities(
    scores: list[Scores],
    counts: np.ndarray,
    members: sparse.csr_array,
    pool: np.ndarray,
    n_rows: int,
) -> np.ndarray:
    """The pool's distribution over the sets with a count, (sets, rows)."""
    if len(counts) == 0:
        return np.empty((0, n_rows), dtype=np.float32)
    terms = [*prior_terms(counts, members), *(t for own in scores for t in set_terms(own, members))]
    barred = np.broadcast_to(
        np.where(counts > 0, 0, -1e4).astype(np.float32)[:, None], (len(counts), n_rows)
    )
    return pooled([barred, *terms], np.append(1, pool))


def label_scores(scores: list[Scores], seen: np.ndarray, members: sparse.csr_array) -> np.ndarray:
    """The experts' label scores and the pool's marginal log-odds: (scores, rows, columns)."""
    inputs = [labels for own in scores for labels in own.labels]
    if len(seen):
        on = transposed_times(members, seen).T.clip(1e-5, 1 - 1e-5)
        inputs.append(np.log(on / (1 - on)))
    return np.stack(inputs) if inputs else np.empty((0, seen.shape[1], members.shape[1]))
