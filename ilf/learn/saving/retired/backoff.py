"""Release 0.1's chain on the base models' label scores, for the sets never seen."""

import math
from dataclasses import dataclass

import numpy as np

from ilf._numerics.logistic import sigmoid
from ilf._utils.jit import kernel

# Saved models rely on these.
_BEAM = 16
_N_DRAWS = 28
_MOST_EXACT_LABELS = 10


@dataclass(frozen=True, eq=False)
class Backoff:
    """Labels go in ``order``. Label j's log-odds is its row of ``links`` times these inputs:

    1; its marginal log-odds; and, each less its expectation, whether no earlier label is on, how
    many are, and the earlier labels ``parents[j]``. ``calibration`` gives those marginals.
    """

    order: np.ndarray
    calibration: np.ndarray
    parents: np.ndarray
    links: np.ndarray

    def beam_and_draws(self, is_alone: bool) -> tuple[int, int]:
        """With no seen sets to stand for the tail, more draws are needed."""
        if len(self.order) <= _MOST_EXACT_LABELS:
            return 2 ** len(self.order), 0
        return _BEAM, _N_DRAWS * (4 if is_alone else 1)

    def candidates(
        self, scores: np.ndarray, is_alone: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Sets, (rows, candidates, labels), and their probabilities, which are 0 for a repeat.

        The likeliest come from a beam search, and the rest from fixed, stratified draws.
        """
        logits = _marginal_logits(scores[:, :, self.order], self.calibration)
        p = sigmoid(logits)
        links = self.links[:, :, None]
        none_on, n_on = _history(p)
        base = links[:, 0] + links[:, 1] * logits - links[:, 2] * none_on - links[:, 3] * n_on
        for k, parent in enumerate(self.parents.T, 4):
            base -= links[:, k] * p[parent]
        beam, n_draws = self.beam_and_draws(is_alone)
        strata = np.tile((np.arange(n_draws) + 0.5) / max(n_draws, 1), (len(base), 1))
        rng = np.random.default_rng(0)  # saved models rely on this stream, and a test pins it
        draws = rng.permuted(
            strata + rng.uniform(-0.5, 0.5, strata.shape) / max(n_draws, 1), axis=1
        )
        sets, chances = _search(np.ascontiguousarray(base.T), self.parents, self.links, draws, beam)
        return sets[:, :, np.argsort(self.order)], chances


def _marginal_logits(scores: np.ndarray, calibration: np.ndarray) -> np.ndarray:
    """(labels, rows)."""
    logits = calibration[:, :1] + np.einsum("erj,je->jr", scores, calibration[:, 1:])
    return np.ascontiguousarray(logits, dtype=np.float32)


def _history(on: np.ndarray) -> np.ndarray:
    """Before each label: whether none is on, and how many are. From (labels, rows) to (2, ...)."""
    before = np.vstack([np.zeros_like(on[0]), on[:-1]])
    return np.stack([np.cumprod(1 - before, axis=0), np.cumsum(before, axis=0)])


@kernel
def _search(
    base: np.ndarray, parents: np.ndarray, links: np.ndarray, draws: np.ndarray, beam: int
) -> tuple[np.ndarray, np.ndarray]:
    n_rows, n_labels = base.shape
    width = beam + draws.shape[1]
    sets = np.zeros((n_rows, width, n_labels), dtype=np.uint8)
    chances = np.zeros((n_rows, width))
    n_on = np.zeros(width, dtype=np.int64)
    for row in range(n_rows):
        own = sets[row]
        chance = chances[row]
        chance[0] = 1
        chance[beam:] = 1
        n_on[:] = 0
        on = np.zeros(width)
        for j in range(n_labels):
            n_paths = min(2 ** min(j, 30), beam)
            for k in range(n_paths if width == beam else width):
                logit = base[row, j] + links[j, 2] * (n_on[k] == 0) + links[j, 3] * n_on[k]
                for i in range(min(j, parents.shape[1])):
                    logit += links[j, 4 + i] * own[k, parents[j, i]]
                on[k] = 1 / (1 + math.exp(-max(min(logit, 30), -30)))
            for k in range(beam, width):
                own[k, j] = draws[j, k - beam] < on[k]
                chance[k] *= on[k] if own[k, j] else 1 - on[k]
            # Each path takes its likelier value; the other value may then oust the weakest path.
            for k in range(n_paths):
                own[k, j] = on[k] > 0.5
                likelier = max(on[k], 1 - on[k])
                on[k] = chance[k] * min(on[k], 1 - on[k])
                chance[k] *= likelier
            for turn in range(n_paths):
                source = turn
                target = n_paths + turn
                if 2 * n_paths > beam:
                    source = int(on[:n_paths].argmax())
                    target = int(chance[:beam].argmin())
                    if on[source] <= chance[target]:
                        break
                for i in range(j):
                    own[target, i] = own[source, i]
                own[target, j] = 1 - own[source, j]
                n_on[target] = n_on[source]
                chance[target] = on[source]
                on[source] = on[target] = 0
            for k in range(width):
                n_on[k] += own[k, j]
        _drop_repeats(own, chance, beam)
    return sets, chances


@kernel
def _drop_repeats(sets: np.ndarray, chance: np.ndarray, beam: int) -> None:
    for k in range(beam, len(sets)):
        chance[k] = max(chance[k], 1e-300)
        for other in range(k):
            j = 0
            while j < sets.shape[1] and sets[k, j] == sets[other, j]:
                j += 1
            if j == sets.shape[1]:
                chance[k] = 0
                break
