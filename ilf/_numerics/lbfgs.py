"""L-BFGS (Liu and Nocedal, 1989), for one convex problem or for one per column."""

from collections.abc import Callable

import numpy as np

from ilf._utils.jit import fast_kernel

_MEMORY = 3

Objective = Callable[[np.ndarray], tuple[np.ndarray | np.float64, np.ndarray]]


def minimise(
    objective: Objective,
    start: np.ndarray,
    curvature: np.ndarray,
    tolerance: float,
    most_steps: int,
) -> np.ndarray:
    """Minimise until no problem expects to gain ``tolerance`` from another step.

    ``objective`` gives the loss and the gradient. With a loss per column, the columns are separate
    problems that step together. ``curvature`` estimates the Hessian's diagonal.

    There is no line search: a step that fails is not taken and is halved, and since the problem
    is convex it still tells the truth about curvature. So each step costs one evaluation.
    """
    loss, gradient = objective(start)
    shape = (-1, np.size(loss))
    point = start.reshape(shape)
    gradient = gradient.reshape(shape)
    scaling = np.broadcast_to(1 / curvature, start.shape).astype(np.float32).reshape(shape)
    moves, changes = np.zeros((2, _MEMORY, *point.shape), dtype=np.float32)
    inverse_products = np.zeros((_MEMORY, shape[1]), dtype=np.float32)
    stretch = np.ones(shape[1], dtype=np.float32)
    length = np.minimum(1, loss / (_dots(gradient, gradient * scaling) + 1e-30)).astype(np.float32)
    for step in range(most_steps):
        move = _direction(gradient, scaling, stretch, moves, changes, inverse_products, step)
        if step > 2 and _dots(move, gradient).max() < tolerance:
            break
        move *= -length
        trial = point + move
        trial_loss, trial_gradient = objective(trial.reshape(start.shape))
        trial_gradient = trial_gradient.reshape(shape)
        slot = step % _MEMORY
        moves[slot] = move
        changes[slot] = trial_gradient - gradient
        product = _dots(move, changes[slot])
        usable = product > 1e-12
        inverse_products[slot] = usable / np.maximum(product, 1e-12)
        norm = _dots(changes[slot], changes[slot] * scaling)
        stretch = np.where(usable, product / np.maximum(norm, 1e-20), stretch)
        better = np.atleast_1d(trial_loss <= loss)
        length = np.where(better, 1, length / 2).astype(np.float32)
        if not better.all():
            np.copyto(trial, point, where=~better)
            np.copyto(trial_gradient, gradient, where=~better)
        point = trial
        gradient = trial_gradient
        loss = np.where(better, trial_loss, loss)
    return point.reshape(start.shape)


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Each column's dot product."""
    if a.shape[1] == 1:
        return np.atleast_1d(a.ravel() @ b.ravel())
    totals = np.zeros(a.shape[1], dtype=np.float32)
    _add_products(totals, a, b)
    return totals


@fast_kernel
def _add_products(totals: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    for i in range(a.shape[0]):
        for k in range(a.shape[1]):
            totals[k] += a[i, k] * b[i, k]


@fast_kernel
def _add_multiple(target: np.ndarray, factors: np.ndarray, source: np.ndarray) -> None:
    if target.shape[1] == 1:  # so that the long loop is the one that vectorises
        factor = factors[0]
        for i in range(target.size):
            target.flat[i] += factor * source.flat[i]
        return
    for i in range(target.shape[0]):
        for k in range(target.shape[1]):
            target[i, k] += factors[k] * source[i, k]


def _direction(
    gradient: np.ndarray,
    scaling: np.ndarray,
    stretch: np.ndarray,
    moves: np.ndarray,
    changes: np.ndarray,
    inverse_products: np.ndarray,
    n_steps: int,
) -> np.ndarray:
    """The two-loop recursion: the estimated inverse Hessian times the gradient."""
    direction = gradient.copy()
    slots = [step % _MEMORY for step in range(max(0, n_steps - _MEMORY), n_steps)]
    shares = {}
    for slot in reversed(slots):
        shares[slot] = inverse_products[slot] * _dots(moves[slot], direction)
        _add_multiple(direction, -shares[slot], changes[slot])
    direction *= scaling
    direction *= stretch
    for slot in slots:
        back = inverse_products[slot] * _dots(changes[slot], direction)
        _add_multiple(direction, shares[slot] - back, moves[slot])
    return direction
