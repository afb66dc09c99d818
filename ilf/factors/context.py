"""The settings, and what every rule is given: those settings with a bound backend."""

from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, Self

import numpy as np

from ilf._utils.parallel import Workers, one_thread
from ilf._utils.settings import seed_from
from ilf.boundaries.searches import find_boundary, label_boundary
from ilf.data.sample import Sample
from ilf.factors.findings import Group
from ilf.independence.backends import make_backend
from ilf.independence.base import IndependenceTest, Indices
from ilf.independence.conditioned import Conditioned

#: By convention, the chance that a label's boundary gets any idle feature.
_FALSE_FEATURE_RATE = 0.05


@dataclass(eq=False, repr=False)
class Settings:
    """How to decompose. `ILFDecomposer` describes each field."""

    method: str = "composition"
    _: KW_ONLY
    test: str | IndependenceTest = "auto"
    boundary: str = "iamb"
    alpha: float = 0.05
    correction: str | None = "holm"
    boundary_alpha: float | None = None
    bins: int | None = None
    rule: str = "and"
    min_effect: float = 0.0
    n_resamples: int = 0
    dag: Any = None
    intersection_form: str = "full"
    max_witness_size: int | None = None
    random_state: Any = None


@dataclass(eq=False, kw_only=True)
class RuleContext(Settings):
    """The settings, with ``test`` bound to a sample, and the level and the seed resolved."""

    test: IndependenceTest
    boundary_alpha: float
    workers: Workers

    @classmethod
    def bind(cls, settings: Settings, sample: Sample, workers: Workers, source: Any = None) -> Self:
        """Make the backend ready. The default test takes its label models from ``source``."""
        values = {field.name: getattr(settings, field.name) for field in fields(Settings)}
        seed = seed_from(settings.random_state)
        values["random_state"] = seed
        n_features = max(sample.features.shape[1], 1)
        values["boundary_alpha"] = settings.boundary_alpha or _FALSE_FEATURE_RATE / n_features
        # Learning a DAG asks about features given a few others, which counting does best.
        name = "sp-mi" if settings.test == "auto" and settings.method == "dag" else settings.test
        with one_thread():
            values["test"] = make_backend(name, settings.bins, seed, source).bind(sample, workers)
        return cls(**values, workers=workers)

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
        return tuple(
            find_boundary(self.boundary, test, target, candidates, level, self.random_state)
        )

    def label_boundaries(self) -> tuple[Group, ...]:
        """Each label's boundary among the features."""
        labels = range(self.n_labels)
        return tuple(
            self.workers.map(
                "Finding features",
                label_boundary,
                labels,
                self.boundary,
                self.test,
                self.boundary_alpha,
                self.random_state,
            )
        )
