"""One copy of a user's classifier for each label: the model under `JointCalibrator`."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ilf._utils.parallel import Workers
from ilf.data.chunks import row_parts
from ilf.data.design import Design
from ilf.data.folds import Fold, k_folds
from ilf.data.sample import Sample
from ilf.learn.joint.filling import labels_alone
from ilf.learn.plug_in import ClassModel, design_for, nested_estimators
from ilf.learn.rows import take_rows, without_huge_groups

#: As in scikit-learn.
_N_FOLDS = 5


@dataclass(frozen=True, eq=False)
class LabelClassifiers:
    """Without a ``design`` the classifiers take X as the user gives it."""

    design: Design | None
    classifiers: list[ClassModel]

    def probabilities(self, X: Any) -> np.ndarray:
        """That each label is on, (rows, labels)."""
        parts = [X]
        if self.design is not None:
            parts = map(self.design.apply, row_parts(X, len(self.design.source)))  # type: ignore[assignment]
        return np.vstack(
            [np.column_stack([_on(model, part) for model in self.classifiers]) for part in parts]
        )


def prepares_its_input(estimator: Any) -> bool:
    """A pipeline has its own way with text, categories and names, so it gets X untouched."""
    return any(isinstance(part, Pipeline) for part in nested_estimators(estimator))


def cross_fit_labels(
    estimator: Any, X: Any, sample: Sample, seed: int, workers: Workers
) -> tuple[LabelClassifiers, np.ndarray]:
    """The classifiers of all rows, and each row's probabilities from those that did not see it.

    A label's classifier learns from the rows that have it. X is the user's own table.
    """
    design = None
    if not prepares_its_input(estimator):
        design = design_for(estimator, sample)
        X = design.apply(sample.features)
    sample = labels_alone(sample)
    folds = k_folds(without_huge_groups(sample), _N_FOLDS, seed=seed)
    tasks = list(product(range(sample.n_labels), folds))
    found = workers.map("Cross-fitting", _held_out, tasks, estimator, X, sample, seed)
    held_out = np.empty(sample.labels.shape)
    for (label, fold), probabilities in zip(tasks, found, strict=True):
        held_out[fold.validation, label] = probabilities
    every_row = np.arange(sample.n_rows)
    labels = range(sample.n_labels)
    classifiers = workers.map("Refitting", _fit, labels, every_row, estimator, X, sample, seed)
    return LabelClassifiers(design, classifiers), held_out


def _held_out(
    task: tuple[int, Fold], estimator: Any, X: Any, sample: Sample, seed: int
) -> np.ndarray:
    label, fold = task
    model = _fit(label, fold.train, estimator, X, sample, seed)
    return _on(model, take_rows(X, fold.validation))


def _fit(
    label: int, rows: np.ndarray, estimator: Any, X: Any, sample: Sample, seed: int
) -> ClassModel:
    rows = rows[sample.rows_with([label])[rows]]
    if len(rows) == 0:
        return ClassModel(None, np.array([0.5, 0.5]))
    known = replace(sample, observed=None).take(rows)
    return ClassModel.fit(estimator, take_rows(X, rows), known.labels[:, label], known, seed)


def _on(model: ClassModel, X: Any) -> np.ndarray:
    """A label that was never on has only one class."""
    return model.probabilities(X)[:, 1:].sum(axis=1)
