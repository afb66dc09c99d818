"""Tune each base learner on the first fold, fit it in every fold, and score the held-out rows."""

from functools import partial
from operator import call
from typing import NamedTuple

from ilf._utils.parallel import Workers
from ilf.data.folds import Fold
from ilf.learn.joint.base_learners import BaseLearner, BaseModel, Scores, TrainingRows


class CrossFit(NamedTuple):
    """A tuned base learner, its model in each fold, and their scores of the validation rows."""

    learner: BaseLearner
    models: list[BaseModel]
    scores: list[Scores]


def cross_fit(
    learners: list[BaseLearner], rows: TrainingRows, folds: list[Fold], workers: Workers
) -> list[CrossFit]:
    """Tuning the first learner may take as long as all of the others, so its later folds wait."""
    first, *others = learners
    tasks = [partial(_in_folds, first, folds[:1])]
    tasks += [partial(_in_folds, learner, folds) for learner in others]
    fits = workers.map("Cross-fitting base learners", call, tasks, rows)
    tasks = [partial(_in_folds, fits[0].learner, [fold], is_tuned=True) for fold in folds[1:]]
    for later in workers.map("Fitting the other folds", call, tasks, rows):
        fits[0].models.extend(later.models)
        fits[0].scores.extend(later.scores)
    return fits


def _in_folds(
    learner: BaseLearner, folds: list[Fold], rows: TrainingRows, is_tuned: bool = False
) -> CrossFit:
    rows, folds = learner.inputs(rows, folds)
    models: list[BaseModel] = []
    scores = []
    for fold in folds:
        if is_tuned or models:
            model = learner.fit(rows.take(fold.train))
        else:
            learner, model = learner.tune(rows.take(fold.train), rows.take(fold.validation))
        models.append(model)
        scores.append(model.scores(rows.features[fold.validation], rows.members))
    return CrossFit(learner, models, scores)
