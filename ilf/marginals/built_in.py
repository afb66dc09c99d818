"""ilf's own label models: every kind is cross-fitted, and then they are stacked."""

from collections.abc import Callable
from functools import partial
from itertools import chain, islice
from operator import call
from typing import Any, NamedTuple

import numpy as np

from ilf._numerics.stacking import label_losses, stack_logits
from ilf._utils.parallel import Workers
from ilf.data.sample import Sample
from ilf.marginals.kernel import kernel_logits
from ilf.marginals.nonlinear import improve
from ilf.marginals.protocol import Marginals
from ilf.marginals.ridge import ridge_logits
from ilf.marginals.stepwise import fit_stepwise
from ilf.marginals.training import FULL, LabelFit, Training

#: Labels that share a ridge penalty and a task; and how many batches are stacked before memory is
#: freed.
_LABELS_PER_RIDGE = 32
_STACKS_AT_ONCE = 16

Task = Callable[[Training], Any]


class TwoModels(NamedTuple):
    """Some labels' paired logits from a model of all features, and their stepwise models."""

    labels: np.ndarray
    logits: list[np.ndarray]
    stepwise: list[LabelFit]


class _Batch(NamedTuple):
    """What some labels stack. Rare labels have no paired logits from the kernel."""

    models: TwoModels
    kernel: list[np.ndarray]


class BuiltIn:
    """Ridge, stepwise and kernel models; a network and trees where held-out loss favours them."""

    def held_out(self, sample: Sample, seed: int, workers: Workers) -> Marginals:
        training = Training(sample, seed)
        if training.is_trivial:
            return training.marginals(training.base_rates())
        fits = _stack_all(_first_fits(training, workers), training, workers)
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


def _stack_all(batches: list[_Batch], training: Training, workers: Workers) -> list[LabelFit]:
    """Each label's fit. The batches are used up in turn, so that the stacks take their memory."""
    fits: dict[int, LabelFit] = {}
    while batches:
        some = batches[:_STACKS_AT_ONCE]
        del batches[:_STACKS_AT_ONCE]
        labels = chain(*(batch.models.labels for batch in some))
        fits |= zip(labels, chain(*workers.map("Stacking", _stack, some, training)), strict=True)
    return [fits[label] for label in sorted(fits)]


def _stack(batch: _Batch, training: Training) -> list[LabelFit]:
    fits = stack_with_stepwise(batch.models, training)
    if not batch.kernel:
        return fits
    models = [np.stack([fit.logits for fit in fits]), np.stack(batch.kernel)]
    stacked = training.stack(batch.models.labels, models)
    return [fit._replace(logits=logits) for fit, logits in zip(fits, stacked, strict=True)]


def _first_fits(training: Training, workers: Workers) -> list[_Batch]:
    """Each label's ridge and stepwise models, and each common label's kernel ridge.

    For ridge, labels of like frequency are fitted together and share a penalty.
    """
    by_frequency = np.argsort(-training.rarer_counts, kind="stable")
    alike = np.split(by_frequency, range(_LABELS_PER_RIDGE, len(by_frequency), _LABELS_PER_RIDGE))
    labels = list(range(len(by_frequency)))
    common = training.common_labels()
    kernel_fits, ridge_fits, stepwise = _run_mixed(
        [
            [partial(kernel_logits, common)] if common else [],
            [partial(ridge_logits, some) for some in alike],
            [partial(stepwise_fit, label) for label in labels],
        ],
        training,
        workers,
    )
    kernel = dict(zip(common, chain(*kernel_fits), strict=True))
    ridge = dict(zip(by_frequency.tolist(), chain(*ridge_fits), strict=True))
    rare = [label for label in labels if label not in kernel]
    return [
        _Batch(
            TwoModels(some, [ridge[j] for j in some], [stepwise[j] for j in some]),
            [kernel[j] for j in some if j in kernel],
        )
        for some in [*training.batches(common), *training.batches(rare)]
    ]


def _run_mixed(kinds: list[list[Task]], training: Training, workers: Workers) -> list[list[Any]]:
    """Stepwise fits often hold the GIL and the others release it, so threads do best on a mix."""
    tasks = list(chain(*kinds))
    places = [k / len(kind) for kind in kinds for k in range(len(kind))]
    order = np.argsort(places, kind="stable")
    mixed = workers.map("Fitting label models", call, [tasks[k] for k in order], training)
    results = (mixed[k] for k in np.argsort(order))
    return [list(islice(results, len(kind))) for kind in kinds]
