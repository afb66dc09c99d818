"""Fit every kind of label model, out of fold and again on a quarter of the rows, and blend them."""

import numpy as np

from ilf._numerics.logistic import log_losses
from ilf._parallel import Workers
from ilf.independence.label_models.nonlinear import improve
from ilf.independence.label_models.plan import LabelModels, Plan
from ilf.independence.label_models.ridge import choose_penalty, ridge_logits
from ilf.independence.label_models.stacking import blend
from ilf.independence.label_models.stepwise import fit_stepwise

_LABELS_PER_TASK = 32


def fit_label_models(plan: Plan, workers: Workers) -> LabelModels:
    """Ridge and stepwise models always; a network and trees where held-out loss favours them."""
    tasks = list(enumerate(_ridge_experts(plan, workers)))
    fits = workers.map("Choosing features", blend_with_stepwise, tasks, plan)
    del tasks
    blended, features, gains = map(list, zip(*fits, strict=True))
    del fits
    improve(blended, features, plan, workers)
    return LabelModels.of(blended, features, gains)


def blend_with_stepwise(
    task: tuple[int, np.ndarray], plan: Plan
) -> tuple[np.ndarray, dict[int, float], tuple[float, float]]:
    """One label's expert blended with its stepwise model, that model's features, and `gains`."""
    label, expert = task
    y, inputs = plan.labels[:, label], plan.inputs
    full = fit_stepwise(y, plan.terms, inputs.core, inputs.levels)
    weaker = fit_stepwise(y, plan.terms, plan.splits[-1].train, plan.quarter_levels)
    blended = plan.blend(label, [expert, np.stack([full.logits, weaker.logits])])
    alone, both = (
        float(log_losses(logits[inputs.core], y[inputs.core]).sum())
        for logits in (blend([full.logits], y, inputs.core), blended[0])
    )
    return blended, full.log_p, (alone - both, both)


def _ridge_experts(plan: Plan, workers: Workers) -> list[np.ndarray]:
    """Labels of like frequency are fitted together, and share a penalty."""
    order = np.argsort(-plan.rarer_counts(), kind="stable")
    groups = np.split(order, range(_LABELS_PER_TASK, len(order), _LABELS_PER_TASK))
    first, *others = plan.splits
    chosen = workers.map("Tuning label models", choose_penalty, groups, plan, first)
    tasks = [(g, c[0], split) for g, c in zip(groups, chosen, strict=True) for split in others]
    parts = workers.map("Fitting label models", ridge_logits, tasks, plan)
    experts: dict[int, np.ndarray] = {}
    for group, (_, probed) in zip(groups, chosen, strict=True):
        gathered = plan.gather([probed, *(parts.pop(0) for _ in others)])
        experts |= zip(group.tolist(), gathered, strict=True)
    return [experts[label] for label in range(len(order))]
