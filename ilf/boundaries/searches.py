"""The boundary searches, by name."""

from collections.abc import Callable

from ilf.boundaries.iamb import iamb
from ilf.independence.base import IndependenceTest, Indices

#: (test, target, candidates, alpha, seed) -> boundary
BoundarySearch = Callable[[IndependenceTest, Indices, Indices, float, int], list[int]]

BOUNDARY_SEARCHES: dict[str, BoundarySearch] = {"iamb": iamb}
