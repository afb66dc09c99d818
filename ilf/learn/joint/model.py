"""A fitted joint learner: pooled experts for the seen sets, and the backoff for all others."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ilf._jit import kernel
from ilf._numerics.products import transposed_times
from ilf.data.design import Design
from ilf.data.features import Matrix
from ilf.decision import FactorTable
from ilf.decision.table import candidate_table
from ilf.learn.joint.backoff import Backoff
from ilf.learn.joint.experts import Expert, Scores
from ilf.learn.joint.novelty import Novelty
from ilf.learn.joint.pool import pooled, prior_terms, set_terms
from ilf.learn.joint.set_softmax import set_members

_CHUNK_CELLS = 2**21
_NEGLIGIBLE = 1e-12
_N_EXACT = 8


@dataclass(frozen=True, eq=False)
class JointModel:
    """``pool`` weighs `prior_terms` and then each expert's terms. ``sets`` may be empty."""

    design: Design
    sets: np.ndarray
    counts: np.ndarray
    experts: list[Expert]
    pool: np.ndarray
    backoff: Backoff | None = None
    novelty: Novelty | None = None

    @property
    def cells_per_row(self) -> int:
        width = (
            0 if self.backoff is None else sum(self.backoff.beam_and_draws(self.novelty is None))
        )
        return 2 * len(self.sets) + width * (2 + self.sets.shape[1] // 4)

    def tables(self, features: Matrix) -> list[FactorTable]:
        X, members = self.design.apply(features), set_members(self.sets)
        step = max(64, _CHUNK_CELLS // max(len(self.sets), 1000))
        seen, label_scores = [], []
        for start in range(0, X.shape[0], step):
            rows = X[start : start + step]
            scores = [_steady_scores(expert, rows, members) for expert in self.experts]
            seen.append(seen_probabilities(scores, self.counts, members, self.pool, rows.shape[0]))
            if self.backoff is not None:
                label_scores.append(backoff_inputs(scores, seen[-1], self.sets))
        probabilities = np.hstack(seen).T.astype(np.float64, order="C")
        if self.backoff is None:
            return [FactorTable(range(self.sets.shape[1]), self.sets, probabilities)]
        is_alone = self.novelty is None
        sets, chances = self.backoff.candidates(np.concatenate(label_scores, axis=1), is_alone)
        if self.novelty is not None:
            chances, share = self.novelty.calibrated(self.sets, sets, chances)
            probabilities *= 1 - share[:, None]
        spread_the_rest(probabilities, chances, self.backoff.beam_and_draws(is_alone)[0])
        new_sets, new = candidate_table(sets, chances, _NEGLIGIBLE)
        if len(new_sets):
            probabilities = sparse.hstack([sparse.csr_array(probabilities), new], format="csr")
        return [FactorTable(range(sets.shape[2]), np.vstack([self.sets, new_sets]), probabilities)]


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


def backoff_inputs(scores: list[Scores], seen: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """The experts' label scores and the pool's marginal log-odds: (inputs, rows, labels)."""
    inputs = [labels for own in scores for labels in own.labels]
    if len(sets):
        on = transposed_times(set_members(sets), seen).T.clip(1e-5, 1 - 1e-5)
        inputs.append(np.log(on / (1 - on)))
    return np.stack(inputs)


@kernel
def spread_the_rest(seen: np.ndarray, unseen: np.ndarray, beam: int) -> None:
    """Make each row sum to 1, though most possible sets are not listed.

    Their probability goes to the draws and then to the unlikely listed sets, which stand for them
    in the marginals. None is raised past the likeliest few, which keep their order and values.
    """
    top = np.empty(_N_EXACT)
    for row in range(len(unseen)):
        listed, draws = seen[row], unseen[row, beam:]
        top[:] = 0
        cap = 0.0
        for part in (listed, unseen[row]):
            for p in part:
                if p > cap:
                    top[top.argmin()] = p
                    cap = top.min()
        cap *= 0.99
        each = (1 - listed.sum() - unseen[row].sum()) / max(np.count_nonzero(draws), 1)
        for k, p in enumerate(draws):
            if 0 < p < cap:
                draws[k] = min(p + max(each, 0), cap)
        for part in (unseen[row], listed, listed, listed):
            rest, low = 1 - listed.sum() - unseen[row].sum(), 0.0
            for p in part:
                low += p * (p < cap)
            for k, p in enumerate(part):
                if p < cap and rest > 0 and low > 0:
                    part[k] = min(p * (1 + min(rest / low, 10)), cap)
        total = listed.sum() + unseen[row].sum()
        listed /= total
        unseen[row] /= total
