"""What every rule is given: a bound backend and the settings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ilf._parallel import Workers
from ilf.boundaries.searches import BOUNDARY_SEARCHES
from ilf.factors.findings import Group
from ilf.independence.base import IndependenceTest, Indices


@dataclass(frozen=True, eq=False)
class Search:
    """A backend bound to the data, with `ILFDecomposer`'s settings of the same names."""

    test: IndependenceTest
    workers: Workers
    seed: int
    boundary: str
    alpha: float
    boundary_alpha: float
    correction: str | None
    rule: str
    min_effect: float
    intersection_form: str
    max_witness_size: int | None
    dag: Any

    @property
    def n_labels(self) -> int:
        return self.test.variables.n_labels

    @property
    def features(self) -> np.ndarray:
        return self.test.variables.feature_indices

    def find_boundary(self, target: Indices, candidates: Indices) -> Group:
        """A Markov boundary of the target variables among the candidates."""
        search = BOUNDARY_SEARCHES[self.boundary]
        return tuple(search(self.test, target, candidates, self.boundary_alpha, self.seed))

    def label_boundaries(self) -> tuple[Group, ...]:
        """Each label's boundary among the features."""
        labels = range(self.n_labels)
        return tuple(self.workers.map("Finding features", _label_boundary, labels, self))

    def __sizeof__(self) -> int:
        return self.test.__sizeof__()


def _label_boundary(label: int, search: Search) -> Group:
    if search.boundary == "iamb":
        known = search.test.relevant_features(label, search.boundary_alpha)
        if known is not None:
            return tuple(known)
    return search.find_boundary([label], search.features)
