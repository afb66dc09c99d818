"""Label powerset: each label set seen in training is one class."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ilf._utils.parallel import Workers
from ilf.data.design import Design
from ilf.data.features import Matrix
from ilf.data.label_sets import label_sets
from ilf.data.sample import Sample
from ilf.decision import FactorTable
from ilf.learn.base import LabelSetClassifier
from ilf.learn.joint.filling import fill_gaps
from ilf.learn.plug_in import ClassModel, cells_of, design_for


class PowersetClassifier(LabelSetClassifier):
    """One multi-class classifier over the label sets seen in training. It predicts no others.

    Missing labels are first filled in, by draws given the features and the row's other labels.

    Parameters
    ----------
    estimator : scikit-learn classifier, optional
        Logistic regression by default. It gets numbers: categories are one-hot, and gaps are
        filled and marked.
    random_state : int, optional
        Seeds the estimator, unless that has a seed of its own.

    Examples
    --------
    >>> X, Y = [[0], [1], [8], [9]], [[0, 1], [0, 1], [1, 0], [1, 0]]
    >>> PowersetClassifier().fit(X, Y).predict([[9]]).tolist()
    [[1, 0]]
    """

    def __init__(self, estimator: Any = None, *, random_state: Any = None) -> None:
        self.estimator = estimator
        self.random_state = random_state

    def _learn(self, sample: Sample, seed: int, workers: Workers) -> "PowersetModel":
        sample = fill_gaps(sample, seed, workers).sample
        design = design_for(self.estimator, sample)
        sets, _, classes = label_sets(sample.labels)
        model = ClassModel.fit(self.estimator, design.apply(sample.features), classes, sample, seed)
        return PowersetModel(design, sets, model, sample.n_values)


@dataclass(frozen=True, eq=False)
class PowersetModel:
    design: Design
    sets: np.ndarray
    classes: ClassModel
    n_values: np.ndarray | None = None

    @property
    def cells_per_row(self) -> int:
        return len(self.sets) + cells_of(self.design)

    def tables(self, features: Matrix) -> list[FactorTable]:
        probabilities = self.classes.probabilities(self.design.apply(features))
        return [
            FactorTable(range(self.sets.shape[1]), self.sets, probabilities, n_values=self.n_values)
        ]
