"""The boundary searches, by name, and what makes their results safe without Composition."""

from collections.abc import Callable

import numpy as np

from ilf.boundaries.hpc import hpc
from ilf.boundaries.iamb import extend, iamb, inter_iamb, kiamb, shrink, without
from ilf.independence.base import IndependenceTest, Indices
from ilf.independence.conditioned import Conditioned

#: (test, target, candidates, alpha, seed) -> boundary
BoundarySearch = Callable[[IndependenceTest, Indices, Indices, float, int], list[int]]

BOUNDARY_SEARCHES: dict[str, BoundarySearch] = {
    "iamb": iamb,
    "kiamb": kiamb,
    "inter-iamb": inter_iamb,
    "hpc": hpc,
}

#: The usual rule of thumb for a chi-square test.
_FEWEST_ROWS_PER_CELL = 5


def find_boundary(
    name: str, test: IndependenceTest, target: Indices, candidates: Indices, alpha: float, seed: int
) -> list[int]:
    """The named search's result. With an oracle it is a true boundary, whatever the data."""
    found = BOUNDARY_SEARCHES[name](test, target, candidates, alpha, seed)
    return complete(test, target, found, candidates, alpha) if test.is_oracle else found


def label_boundary(
    label: int, name: str, test: IndependenceTest, alpha: float, seed: int
) -> tuple[int, ...]:
    """One label's boundary among the features. A backend may have a faster way than IAMB."""
    known = test.relevant_features(label, alpha) if name == "iamb" else None
    if known is None:
        known = find_boundary(name, test, [label], test.variables.feature_indices, alpha, seed)
    return tuple(known)


def complete(
    test: IndependenceTest, target: Indices, start: Indices, candidates: Indices, alpha: float
) -> list[int]:
    """Add to ``start`` what the target, taken as one variable, still depends on.

    Adding one candidate at a time misses those that matter only together, as in a parity. So
    where the answer can be trusted, all that are left are tested at once; if that fails, they
    are all taken and then dropped one by one. An oracle's result is minimal too.
    """
    blanket = extend(test, target, start, candidates, alpha)
    rest = without(candidates, blanket).tolist()
    can_test_all = len(rest) > 1 and (test.is_oracle or _fill_their_table(test, candidates))
    if can_test_all and test.test(target, rest, blanket).log_p <= np.log(alpha):
        blanket += shrink(Conditioned(test, blanket), target, rest, alpha)
    return shrink(test, target, blanket, alpha) if test.is_oracle else blanket


def _fill_their_table(test: IndependenceTest, variables: Indices) -> bool:
    """Whether the variables have few joint values for the number of rows."""
    cell = np.zeros(test.variables.n_rows, dtype=np.int64)
    for variable in variables:
        values, codes = np.unique(test.variables.column(variable), return_inverse=True)
        cells, cell = np.unique(cell * len(values) + codes, return_inverse=True)
        if len(cells) * _FEWEST_ROWS_PER_CELL > len(cell):
            return False
    return True
