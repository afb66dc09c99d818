"""The IAMB family: grow a blanket by association, then shrink it to a boundary."""

import numpy as np

from ilf.independence.base import IndependenceTest, Indices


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


def shrink(test: IndependenceTest, target: Indices, blanket: list[int], alpha: float) -> list[int]:
    """Drop, in turn, each member that is independent of the target given the others."""
    kept = list(blanket)
    for member in blanket:
        others = [variable for variable in kept if variable != member]
        if test.strongest(target, [member], others, alpha) is None:
            kept = others
    return kept
