"""Fit every kind of label model, out of fold and again on a quarter of the rows, and blend them."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import call
from typing import Any, NamedTuple

import numpy as np

from ilf._numerics.logistic import log_losses
from ilf._parallel import Workers
from ilf.independence.label_models.nonlinear import improve
from ilf.independence.label_models.plan import LabelModels, Plan
from ilf.independence.label_models.ridge import choose_penalty, ridge_logits
from ilf.independence.label_models.stacking import blend
from ilf.independence.label_models.stepwise import fit_stepwise

_LABELS_PER_TASK = 32

Task = Callable[[Plan], Any]


class Selection(NamedTuple):
    """A label's stepwise expert, its features, and its held-out loss."""

    expert: np.ndarray
    features: dict[int, float]
    loss: float


def fit_label_models(plan: Plan, workers: Workers) -> LabelModels:
    """Ridge and stepwise models always; a network and trees where held-out loss favours them."""
    tasks = _ridge_and_stepwise(plan, workers)
    fits = workers.map("Blending label models", blend_with_selection, tasks, plan)
    del tasks
    blended, features, gains = map(list, zip(*fits, strict=True))
    del fits
    improve(blended, features, plan, workers)
    return LabelModels.of(blended, features, gains)


def select(label: int, plan: Plan) -> Selection:
    """Fit one label's stepwise models."""
    y, inputs = plan.labels[:, label], plan.inputs
    full = fit_stepwise(y, plan.terms, inputs.core, inputs.levels)
    weaker = fit_stepwise(y, plan.terms, plan.splits[-1].train, plan.quarter_levels)
    loss = _core_loss(blend([full.logits], y, inputs.core), label, plan)
    return Selection(np.stack([full.logits, weaker.logits]), full.log_p, loss)


def blend_with_selection(
    task: tuple[int, np.ndarray, Selection], plan: Plan
) -> tuple[np.ndarray, dict[int, float], tuple[float, float]]:
    """One label's expert blended with its stepwise one, the features, and its row of ``gains``."""
    label, expert, selection = task
    blended = plan.blend(label, [expert, selection.expert])
    loss = _core_loss(blended[0], label, plan)
    return blended, selection.features, (selection.loss - loss, loss)


def _core_loss(logits: np.ndarray, label: int, plan: Plan) -> float:
    core = plan.inputs.core
    return float(log_losses(logits[core], plan.labels[core, label]).sum())


def _ridge_and_stepwise(plan: Plan, workers: Workers) -> list[tuple[int, np.ndarray, Selection]]:
    """For ridge, labels of like frequency are fitted together and share a penalty."""
    order = np.argsort(-plan.rarer_counts(), kind="stable")
    groups = np.split(order, range(_LABELS_PER_TASK, len(order), _LABELS_PER_TASK))
    (first, *others), n_early = plan.splits, len(order) // 3
    selecting = [partial(select, label) for label in range(len(order))]
    tuning = [partial(choose_penalty, group, split=first) for group in groups]
    chosen, early = _alternate("Tuning label models", tuning, selecting[:n_early], plan, workers)
    fitting = [
        partial(ridge_logits, (group, penalty, split))
        for group, (penalty, _) in zip(groups, chosen, strict=True)
        for split in others
    ]
    parts, late = _alternate("Fitting label models", fitting, selecting[n_early:], plan, workers)
    experts: dict[int, np.ndarray] = {}
    for group, (_, probed) in zip(groups, chosen, strict=True):
        gathered = plan.gather([probed, *(parts.pop(0) for _ in others)])
        experts |= zip(group.tolist(), gathered, strict=True)
    return [(label, experts[label], own) for label, own in enumerate(early + late)]


def _alternate(
    title: str, ridge: Sequence[Task], stepwise: Sequence[Task], plan: Plan, workers: Workers
) -> tuple[list[Any], list[Any]]:
    """Stepwise fits mostly hold the GIL and ridge fits do not, so threads do best on a mix."""
    tasks = [*ridge, *stepwise]
    places = [k / len(kind) for kind in (ridge, stepwise) for k in range(len(kind))]
    order = np.argsort(places, kind="stable")
    mixed = workers.map(title, call, [tasks[k] for k in order], plan)
    results = [mixed[k] for k in np.argsort(order)]
    return results[: len(ridge)], results[len(ridge) :]
