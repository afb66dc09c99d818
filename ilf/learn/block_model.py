"""Fitted blocks of labels, whose tables stand side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ilf.data.design import Design
from ilf.data.features import Matrix
from ilf.decision import FactorTable
from ilf.decision.table import renumbered
from ilf.learn.base import Model


@dataclass(frozen=True, eq=False)
class BlockModel:
    """Each block's labels and model; and its features, which are None for all of them.

    ``excess`` has the `excess_curves` of the labels' held-out marginals, if they are known.
    """

    labels: list[tuple[int, ...]]
    features: list[np.ndarray | None]
    models: list[Model]
    excess: np.ndarray | None = None

    @property
    def cells_per_row(self) -> int:
        # The blocks take turns, and each keeps about a quarter of what it worked with.
        *others, largest = sorted(model.cells_per_row for model in self.models)
        return largest + sum(others) // 4

    def tables(self, features: Matrix) -> list[FactorTable]:
        return [
            renumbered(table, labels)
            for labels, kept, model in zip(self.labels, self.features, self.models, strict=True)
            for table in model.tables(features if kept is None else features[:, kept])
        ]


@dataclass(frozen=True, eq=False)
class JointPlugIn:
    """A user's own joint learner: anything with ``predict_distribution``."""

    design: Design
    estimator: Any
    cells_per_row: int

    def tables(self, features: Matrix) -> list[FactorTable]:
        return list(self.estimator.predict_distribution(self.design.apply(features)).tables)
