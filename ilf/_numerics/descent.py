"""The two searches that the models share: Newton's method, and the walk along ridge penalties."""

from collections.abc import Callable
from typing import Any

import numpy as np

#: A rise in the loss below this is rounding in single precision.
ROUNDING = 1e-3


def damped_newton(
    evaluate: Callable[[np.ndarray], tuple[float, Any]],
    solve: Callable[[np.ndarray, Any], tuple[np.ndarray, bool, Any]],
    start: np.ndarray,
    most_steps: int,
    lowest: np.ndarray | float = -np.inf,
) -> tuple[np.ndarray, Any]:
    """Minimise a convex loss by Newton steps, halving any step that raises it.

    ``evaluate(point)`` gives the loss and its terms. ``solve(point, terms)`` gives the step to
    subtract, whether the point is good enough, and details that are returned with the point.
    """
    point = start
    move = np.zeros(len(start))
    least = np.inf
    for _ in range(most_steps):
        trial = np.maximum(point - move, lowest)
        loss, terms = evaluate(trial)
        if loss > least + ROUNDING:
            move /= 2
            continue
        point = trial
        least = loss
        move, is_done, details = solve(point, terms)
        if is_done:
            break
    return point, details


def weaken_penalty(
    fit: Callable[[float, Any], Any],
    penalty: float,
    loss: Callable[[Any], float],
    step: float,
    n_tries: int,
    least_gain: tuple[float, float],
) -> tuple[float, Any]:
    """Divide a ridge penalty by ``step`` while held-out loss falls. Give it, and its fit.

    ``fit(penalty, start)`` starts from the fit before it. A step must gain
    ``least_gain[0] + least_gain[1] * loss``.
    """
    best = fit(penalty, None)
    least = loss(best)
    for _ in range(n_tries):
        trial = fit(penalty / step, best)
        if (found := loss(trial)) > least * (1 - least_gain[1]) - least_gain[0]:
            break
        best = trial
        least = found
        penalty = penalty / step
    return penalty, best
