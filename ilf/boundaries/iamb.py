"""The IAMB family: grow a blanket by association, then shrink it to a boundary.

IAMB and Inter-IAMB are from Tsamardinos, Aliferis and Statnikov (2003), and KIAMB from Peña and
others (2007).
"""

import numpy as np

from ilf.independence.base import IndependenceTest, Indices
from ilf.independence.conditioned import Conditioned

#: The share of dependent candidates that compete in a step. At 1, KIAMB is IAMB.
_KIAMB_SHARE = 0.8


def iamb(
    test: IndependenceTest, target: Indices, candidates: Indices, alpha: float, seed: int = 0
) -> list[int]:
    """A Markov boundary of the target variables among the candidates. Correct under Composition.

    Add the candidate that depends most on the target, given those already added, until none
    does. Then drop each that the others make redundant. Each addition is one batched query.
    """
    blanket: list[int] = []
    left = np.asarray(candidates, dtype=np.int64)
    while (best := test.strongest(target, left, blanket, alpha)) is not None:
        blanket.append(best)
        left = left[left != best]
    return shrink(test, target, blanket, alpha)


def kiamb(
    test: IndependenceTest, target: Indices, candidates: Indices, alpha: float, seed: int = 0
) -> list[int]:
    """IAMB that adds the strongest of a random 80% of the dependent candidates.

    Where there are several boundaries, different seeds reach different ones.
    """
    rng = np.random.default_rng([seed, *target])
    blanket: list[int] = []
    left = np.asarray(candidates, dtype=np.int64)
    while True:
        log_p = test.test_many(target, left, blanket).log_p
        dependent = np.flatnonzero(log_p <= np.log(alpha))
        if len(dependent) == 0:
            return shrink(test, target, blanket, alpha)
        drawn = rng.permutation(dependent)[: max(1, int(_KIAMB_SHARE * len(dependent)))]
        best = drawn[log_p[drawn].argmin()]
        blanket.append(int(left[best]))
        left = np.delete(left, best)


def inter_iamb(
    test: IndependenceTest, target: Indices, candidates: Indices, alpha: float, seed: int = 0
) -> list[int]:
    """IAMB that shrinks after every addition, so that tests are given fewer variables."""
    blanket: list[int] = []
    seen = set()  # sampled answers can contradict each other, and lead round in a circle
    while frozenset(blanket) not in seen:
        seen.add(frozenset(blanket))
        best = test.strongest(target, without(candidates, blanket), blanket, alpha)
        if best is not None:
            blanket = shrink(test, target, [*blanket, best], alpha)
    return blanket


def shrink(test: IndependenceTest, target: Indices, blanket: list[int], alpha: float) -> list[int]:
    """Drop, in turn, each member that is independent of the target given the others.

    With true answers a blanket stays one, and ends minimal, under no assumption.
    """
    kept = list(blanket)
    for member in blanket:
        others = [variable for variable in kept if variable != member]
        if test.strongest(target, [member], others, alpha) is None:
            kept = others
    return kept


def extend(
    test: IndependenceTest, target: Indices, start: Indices, candidates: Indices, alpha: float
) -> list[int]:
    """``start``, and what IAMB adds once that is given."""
    added = iamb(Conditioned(test, start), target, without(candidates, start), alpha)
    return [*map(int, start), *added]


def without(variables: Indices, unwanted: Indices) -> np.ndarray:
    """The variables that are not unwanted, in their order."""
    kept = np.asarray(variables, dtype=np.int64)
    return kept[~np.isin(kept, unwanted)]
