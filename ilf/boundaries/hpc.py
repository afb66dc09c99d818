"""HPC (hybrid parents and children): find the target's neighbours with small tests first.

After Gasse, Aussem and Elghazel (2014). ilf bounds the size of a separator, and ends with an IAMB
pass, so that the result is a whole boundary.
"""

from itertools import combinations

import numpy as np

from ilf.boundaries.iamb import extend, inter_iamb, without
from ilf.independence.base import IndependenceTest, Indices

Separators = dict[int, tuple[int, ...]]

#: The subsets to try grow as pool^size, and a sample has little power given larger ones.
_LARGEST_SEPARATOR = 3


def hpc(
    test: IndependenceTest, target: Indices, candidates: Indices, alpha: float, seed: int = 0
) -> list[int]:
    """A Markov boundary: the target's parents and children, then whatever still depends on it.

    Correct for data faithful to a DAG. It makes more tests than IAMB, but keeps neighbours that
    IAMB loses once its conditioning set has used up the rows.
    """
    everything = np.concatenate([target, candidates]).astype(np.int64)
    near = [v for t in target for v in neighbours(test, t, without(everything, [t]), alpha)]
    return extend(test, target, without(list(dict.fromkeys(near)), target), candidates, alpha)


def neighbours(test: IndependenceTest, target: int, candidates: Indices, alpha: float) -> list[int]:
    """The target's parents and children.

    Tests given at most two variables leave a small pool, and Inter-IAMB searches that. A
    candidate that it misses still counts if the candidate's own search finds the target.
    """
    possible, separators = _possible_neighbours(test, target, candidates, alpha)
    pool = sorted({*possible, *_possible_spouses(test, target, possible, separators, alpha)})
    blanket = inter_iamb(test, [target], pool, alpha)
    apart = find_separators(test, target, possible, blanket, alpha)
    return [
        v
        for v in possible
        if v not in apart
        and (v in blanket or _is_neighbour(test, v, target, [target, *without(pool, [v])], alpha))
    ]


def find_separators(
    test: IndependenceTest, target: int, variables: Indices, pool: Indices, alpha: float
) -> Separators:
    """For each variable that has one, a smallest part of the pool that cuts it off the target."""
    found: Separators = {}
    for size in range(_LARGEST_SEPARATOR + 1):
        for given in combinations(pool, size):
            left = [v for v in variables if v not in found and v not in given]
            if left:
                found |= dict.fromkeys(_independent(test, target, left, given, alpha), given)
    return found


def _independent(
    test: IndependenceTest, target: int, variables: Indices, given: Indices, alpha: float
) -> list[int]:
    log_p = test.test_many([target], variables, given).log_p
    return np.asarray(variables, dtype=np.int64)[log_p > np.log(alpha)].tolist()


def _is_neighbour(
    test: IndependenceTest, target: int, other: int, pool: Indices, alpha: float
) -> bool:
    blanket = inter_iamb(test, [target], pool, alpha)
    return other in blanket and not find_separators(test, target, [other], blanket, alpha)


def _possible_neighbours(
    test: IndependenceTest, target: int, candidates: Indices, alpha: float
) -> tuple[list[int], Separators]:
    """The candidates that no single variable cuts off, and what cuts off the others."""
    log_p = test.test_many([target], candidates).log_p
    ranked = np.asarray(candidates, dtype=np.int64)[np.argsort(log_p, kind="stable")].tolist()
    n_dependent = np.count_nonzero(log_p <= np.log(alpha))
    possible = ranked[:n_dependent]
    separators: Separators = dict.fromkeys(ranked[n_dependent:], ())
    for given in ranked[:n_dependent]:
        if given not in separators:
            cut_off = _independent(test, target, without(possible, [given]), [given], alpha)
            separators |= dict.fromkeys(cut_off, (given,))
            possible = [v for v in possible if v not in separators]
    return possible, separators


def _possible_spouses(
    test: IndependenceTest, target: int, possible: list[int], separators: Separators, alpha: float
) -> set[int]:
    """The variables that were cut off, but depend on the target again given a possible child."""
    cut_off_by: dict[tuple[int, ...], list[int]] = {}
    for variable, given in separators.items():
        cut_off_by.setdefault(given, []).append(variable)
    spouses: set[int] = set()
    for given, group in cut_off_by.items():
        for child in without(possible, given):
            group = _independent(test, target, group, [*given, child], alpha)
        spouses |= set(cut_off_by[given]) - set(group)
    return spouses
