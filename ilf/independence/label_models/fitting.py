"""Fit every kind of label model, out of fold and again on a quarter of the rows, and blend them."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import call
from typing import Any, NamedTuple

import numpy as np

from ilf._numerics.logistic import log_losses
from ilf._parallel import Workers
from ilf.independence.label_models.nonlinear import Probe, improve, probe_network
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
    tasks, probe = _first_fits(plan, workers)
    fits = workers.map("Blending label models", blend_with_selection, tasks, plan)
    del tasks
    blended, features, gains = map(list, zip(*fits, strict=True))
    del fits
    improve(blended, features, probe, plan, workers)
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


def _first_fits(
    plan: Plan, workers: Workers
) -> tuple[list[tuple[int, np.ndarray, Selection]], Probe | None]:
    """Each label's ridge and stepwise experts, and a first network.

    For ridge, labels of like frequency are fitted together and share a penalty.
    """
    order = np.argsort(-plan.rarer_counts(), kind="stable")
    groups = np.split(order, range(_LABELS_PER_TASK, len(order), _LABELS_PER_TASK))
    first, *others = plan.splits
    selecting = [partial(select, label) for label in range(len(order))]
    tuning = [partial(choose_penalty, group, split=first) for group in groups]
    chosen, selections = _alternate("Choosing features", tuning, selecting, plan, workers)
    fitting = [
        partial(ridge_logits, (group, penalty, split))
        for group, (penalty, _) in zip(groups, chosen, strict=True)
        for split in others
    ]
    probing = [partial(probe_network, [selection.features for selection in selections])]
    parts, (probe,) = _alternate("Fitting label models", fitting, probing, plan, workers)
    experts: dict[int, np.ndarray] = {}
    for group, (_, probed) in zip(groups, chosen, strict=True):
        gathered = plan.gather([probed, *(parts.pop(0) for _ in others)])
        experts |= zip(group.tolist(), gathered, strict=True)
    return [(label, experts[label], own) for label, own in enumerate(selections)], probe


def _alternate(
    title: str, ridge: Sequence[Task], others: Sequence[Task], plan: Plan, workers: Workers
) -> tuple[list[Any], list[Any]]:
    """Ridge fits release the GIL and the others often hold it, so threads do best on a mix."""
    tasks = [*ridge, *others]
    places = [k / len(kind) for kind in (ridge, others) for k in range(len(kind))]
    order = np.argsort(places, kind="stable")
    mixed = workers.map(title, call, [tasks[k] for k in order], plan)
    results = [mixed[k] for k in np.argsort(order)]
    return results[: len(ridge)], results[len(ridge) :]
