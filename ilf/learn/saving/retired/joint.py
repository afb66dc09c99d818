"""Release 0.1's joint learner: a stack for the seen sets, and a back-off for all others."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ilf._utils.jit import kernel
from ilf.data.design import Design
from ilf.data.features import Matrix
from ilf.decision import FactorTable
from ilf.decision.table import candidate_table
from ilf.learn.joint.base_learners import BaseModel
from ilf.learn.joint.model import predict_stack
from ilf.learn.joint.set_softmax import set_members
from ilf.learn.saving.retired.backoff import Backoff
from ilf.learn.saving.retired.novelty import Novelty

_NEGLIGIBLE = 1e-12
_N_EXACT = 8


@dataclass(frozen=True, eq=False)
class JointModel:
    """``weights`` are those of the `set_terms`. ``sets`` may be empty."""

    design: Design
    sets: np.ndarray
    counts: np.ndarray
    base_models: list[BaseModel]
    weights: np.ndarray
    backoff: Backoff | None = None
    novelty: Novelty | None = None

    @property
    def cells_per_row(self) -> int:
        width = (
            0 if self.backoff is None else sum(self.backoff.beam_and_draws(self.novelty is None))
        )
        return 2 * len(self.sets) + width * (2 + self.sets.shape[1] // 4)

    def tables(self, features: Matrix) -> list[FactorTable]:
        X = self.design.apply(features)
        members = set_members(self.sets)
        output = predict_stack(self.base_models, X, members, self.counts, self.weights)
        probabilities = output.probabilities.astype(np.float64, order="C")
        if self.backoff is None:
            return [FactorTable(range(self.sets.shape[1]), self.sets, probabilities)]
        is_alone = self.novelty is None
        sets, chances = self.backoff.candidates(output.label_scores, is_alone)
        if self.novelty is not None:
            chances, share = self.novelty.calibrated(self.sets, sets, chances)
            probabilities *= 1 - share[:, None]
        spread_the_rest(probabilities, chances, self.backoff.beam_and_draws(is_alone)[0])
        new_sets, new = candidate_table(sets, chances, _NEGLIGIBLE)
        if len(new_sets):
            probabilities = sparse.hstack([sparse.csr_array(probabilities), new], format="csr")
        return [FactorTable(range(sets.shape[2]), np.vstack([self.sets, new_sets]), probabilities)]


@kernel
def spread_the_rest(seen: np.ndarray, unseen: np.ndarray, beam: int) -> None:
    """Make each row sum to 1, though most possible sets are not listed.

    Their probability goes to the draws and then to the unlikely listed sets, which stand for them
    in the marginals. None is raised past the likeliest few, which keep their order and values.
    """
    top = np.empty(_N_EXACT)
    for row in range(len(unseen)):
        listed = seen[row]
        draws = unseen[row, beam:]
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
            rest = 1 - listed.sum() - unseen[row].sum()
            low = 0.0
            for p in part:
                low += p * (p < cap)
            for k, p in enumerate(part):
                if p < cap and rest > 0 and low > 0:
                    part[k] = min(p * (1 + min(rest / low, 10)), cap)
        total = listed.sum() + unseen[row].sum()
        listed /= total
        unseen[row] /= total
