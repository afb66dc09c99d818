"""What every rule is given: a bound backend and the settings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ilf._parallel import Workers
from ilf.boundaries.searches import find_boundary, label_boundary
from ilf.factors.findings import Group
from ilf.independence.base import IndependenceTest, Indices
from ilf.independence.conditioned import Conditioned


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

    def all_but(self, label: int) -> np.ndarray:
        """Every other variable. Features come first, so that they win a tie with a label."""
        return np.r_[self.features, :label, label + 1 : self.n_labels]

    def find_boundary(self, target: Indices, candidates: Indices, given: Indices = ()) -> Group:
        """A Markov boundary of the target variables among the candidates, once others are given."""
        test = Conditioned(self.test, given) if len(given) else self.test
        level = self.boundary_alpha
        return tuple(find_boundary(self.boundary, test, target, candidates, level, self.seed))

    def label_boundaries(self) -> tuple[Group, ...]:
        """Each label's boundary among the features."""
        how = self.boundary, self.test, self.boundary_alpha, self.seed
        labels = range(self.n_labels)
        return tuple(self.workers.map("Finding features", label_boundary, labels, *how))

    def __sizeof__(self) -> int:
        return self.test.__sizeof__()
