"""ilf's own label models: every kind is cross-fitted, and then they are stacked."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from operator import call
from typing import Any, NamedTuple

import numpy as np

from ilf._numerics.stacking import label_losses, stack_logits
from ilf._utils.parallel import Workers
from ilf.data.sample import Sample
from ilf.marginals.nonlinear import improve
from ilf.marginals.protocol import Marginals
from ilf.marginals.ridge import choose_penalty, ridge_logits
from ilf.marginals.stepwise import fit_stepwise
from ilf.marginals.training import FULL, LabelFit, Training

#: Labels that share a ridge penalty and a task; and how many batches are stacked before memory is
#: freed.
_LABELS_PER_TASK = 32
_STACKS_AT_ONCE = 16

Task = Callable[[Training], Any]


class TwoModels(NamedTuple):
    """Some labels' paired logits from a model of all features, and their stepwise models."""

    labels: np.ndarray
    logits: list[np.ndarray]
    stepwise: list[LabelFit]


class BuiltIn:
    """Ridge, stepwise and kernel models; a network and trees where held-out loss favours them."""

    def held_out(self, sample: Sample, seed: int, workers: Workers) -> Marginals:
        training = Training(sample, seed)
        if training.is_trivial:
            return training.marginals(training.base_rates())
        tasks = _first_fits(training, workers)
        fits: list[LabelFit] = []
        while tasks:  # some at a time, so that the stacks take the memory of the models before them
            stacked = workers.map(
                "Stacking", stack_with_stepwise, tasks[:_STACKS_AT_ONCE], training
            )
            fits += chain(*stacked)
            del tasks[:_STACKS_AT_ONCE]
        improve(fits, training, workers)
        return training.marginals(fits)


def stepwise_fit(label: int, training: Training) -> LabelFit:
    """One label's stepwise models."""
    y = training.labels[:, label]
    terms = training.terms
    rows, weights = training.known(label, training.rows)
    folds = training.folds[:-1] if training.has_groups else ()
    full = fit_stepwise(y, terms, rows, training.levels(rows, in_quarter=False), weights, folds)
    some, their_weights = training.known(label, training.quarter.train)
    quarter = fit_stepwise(y, terms, some, training.levels(some, in_quarter=True), their_weights)
    return LabelFit(np.stack([full.logits, quarter.logits]), full.log_p)


def stack_with_stepwise(models: TwoModels, training: Training) -> list[LabelFit]:
    """Stack a model of all features with each label's stepwise one, and note what that gains."""
    stepwise = np.stack([fit.logits for fit in models.stepwise])
    stacked = training.stack(models.labels, [np.stack(models.logits), stepwise])
    rows = training.rows
    Y, weights = training.cells(models.labels, rows)
    alone = stack_logits([stepwise[:, FULL].take(rows, axis=1)], slice(None), Y, weights)
    losses = label_losses(stacked[:, FULL].take(rows, axis=1), Y, weights)
    gains = label_losses(alone, Y, weights) - losses
    return [
        LabelFit(stacked[k], fit.features, losses[k], gains[k])
        for k, fit in enumerate(models.stepwise)
    ]


def _first_fits(training: Training, workers: Workers) -> list[TwoModels]:
    """Each label's ridge and stepwise models.

    For ridge, labels of like frequency are fitted together and share a penalty.
    """
    order = np.argsort(-training.rarer_counts(), kind="stable")
    batches = np.split(order, range(_LABELS_PER_TASK, len(order), _LABELS_PER_TASK))
    first, *others = training.folds
    selecting = [partial(stepwise_fit, label) for label in range(len(order))]
    tuning = [partial(choose_penalty, batch, first) for batch in batches]
    chosen, stepwise = _alternate("Choosing features", tuning, selecting, training, workers)
    fitting = [
        partial(ridge_logits, batch, penalty, fold)
        for batch, (penalty, _) in zip(batches, chosen, strict=True)
        for fold in others
    ]
    parts = workers.map("Fitting label models", call, fitting, training)
    ridge: dict[int, np.ndarray] = {}
    for batch, (_, on_first_fold) in zip(batches, chosen, strict=True):
        gathered = training.gather([on_first_fold, *(parts.pop(0) for _ in others)])
        ridge |= zip(batch.tolist(), gathered, strict=True)
    return [
        TwoModels(labels, [ridge[j] for j in labels], [stepwise[j] for j in labels])
        for labels in training.batches(np.arange(len(order)))
    ]


def _alternate(
    title: str, ridge: Sequence[Task], others: Sequence[Task], training: Training, workers: Workers
) -> tuple[list[Any], list[Any]]:
    """Ridge fits release the GIL and the others often hold it, so threads do best on a mix."""
    tasks = [*ridge, *others]
    places = [k / len(kind) for kind in (ridge, others) for k in range(len(kind))]
    order = np.argsort(places, kind="stable")
    mixed = workers.map(title, call, [tasks[k] for k in order], training)
    results = [mixed[k] for k in np.argsort(order)]
    return results[: len(ridge)], results[len(ridge) :]
