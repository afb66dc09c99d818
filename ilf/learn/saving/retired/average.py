"""Release 0.2's average of a split model and an unsplit one."""

import math
from dataclasses import dataclass

import numpy as np

from ilf.data.design import as_dense
from ilf.data.features import Matrix
from ilf.data.label_sets import find_sets
from ilf.decision import FactorTable
from ilf.decision.steps import all_sets
from ilf.learn.base import Model


@dataclass(frozen=True, eq=False)
class AverageModel:
    """p(y | x) is the mean of the models' probabilities of y."""

    models: list[Model]
    n_values: np.ndarray

    @property
    def cells_per_row(self) -> int:
        return 3 * int(self.n_values.prod()) + sum(model.cells_per_row for model in self.models)

    def tables(self, features: Matrix) -> list[FactorTable]:
        sets = all_sets(self.n_values)
        each = (math.prod(_look_up(t, sets) for t in m.tables(features)) for m in self.models)
        mean = sum(each) / len(self.models)
        return [FactorTable(range(sets.shape[1]), sets, mean, n_values=self.n_values)]


def _look_up(table: FactorTable, sets: np.ndarray) -> np.ndarray:
    """The probability of the table's part of each set, (rows, sets)."""
    numbers = find_sets(table.sets, sets[:, table.labels])
    return np.asarray(as_dense(table.probabilities).take(numbers, axis=1) * (numbers >= 0))
