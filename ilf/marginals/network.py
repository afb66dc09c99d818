"""A small neural network for all labels at once: smooth effects that they share.

A multilayer perceptron with ReLU units minimises the labels' summed log-loss by Adam (Kingma and
Ba, 2015), with decoupled weight decay. ilf adds a group lasso on each input's weights, which drops
idle features, and predicts from a running average of the weights.
"""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ilf._numerics.logistic import base_logits, sigmoid, summed_loss
from ilf._utils.jit import fast_kernel
from ilf.data.folds import Fold

# All tuned on the synthetic generators and the ten benchmark sets.
_BATCH, _FEW_ROWS = 256, 512
_RATE = 0.02
_INPUT_SHRINKAGE = 2.5
_WEIGHT_DECAY = 0.15
_STEPS_PER_CHECK = 50
_PATIENCE, _LEAST_GAIN = 3, 0.2
_MOST_STEPS = 4000
_WORK_PER_ROW = 2000
_MOST_CHECK_ROWS = 8000


class Network(NamedTuple):
    """Three hidden layers, and the steps that they took. A matrix has its biases as a last row."""

    layers: list[np.ndarray]
    n_steps: int = 0

    def logits(self, X: np.ndarray) -> np.ndarray:
        chunks = np.array_split(X, 1 + len(X) // 4096)
        return np.concatenate([self._forward(chunk, self.room(len(chunk))).T for chunk in chunks])

    def room(self, n_rows: int) -> list[np.ndarray]:
        """For each layer's inputs, (inputs, rows), with a last row of ones for the biases."""
        return [np.ones((len(layer), n_rows), dtype=layer.dtype) for layer in self.layers]

    def _forward(self, X: np.ndarray, inputs: list[np.ndarray]) -> np.ndarray:
        inputs[0][:-1] = X.T
        for layer, (given, output) in zip(self.layers, pairwise(inputs), strict=False):
            sums = layer.T @ given
            _where_on(sums, sums, output)
        return self.layers[-1].T @ inputs[-1]

    def fill_gradients(
        self,
        X: np.ndarray,
        Y: np.ndarray,
        weights: Any,
        inputs: list[np.ndarray],
        gradients: list[np.ndarray],
    ) -> None:
        """Backpropagation: the gradient of the summed log-loss in each layer."""
        errors = sigmoid(self._forward(X, inputs)) - Y.T
        if weights is not None:
            errors *= weights.T
        for depth in reversed(range(len(self.layers))):
            np.matmul(inputs[depth], errors.T, out=gradients[depth])
            if depth:
                passed = self.layers[depth][:-1] @ errors
                _where_on(passed, inputs[depth], errors := np.empty_like(passed))


def fit_network(
    fold: Fold,
    all_X: np.ndarray,
    all_Y: np.ndarray,
    weights: np.ndarray | None,
    seed: int,
    expected_steps: int | None = None,
) -> Network:
    """Adam, with a group lasso on the inputs, until the averaged weights stop gaining.

    Past the ``expected_steps`` that another fold needed, it waits less long for a gain.
    """
    check = fold.check[:_MOST_CHECK_ROWS]
    X, Y, check_X, check_Y = all_X[fold.train], all_Y[fold.train], all_X[check], all_Y[check]
    W, check_W = (None, None) if weights is None else (weights[fold.train], weights[check])
    rng = np.random.default_rng([seed, 3])
    hidden = (48, 32, 16) if Y.shape[1] <= 20 else (64, 48, 32)
    shapes = [(a + 1, b) for a, b in pairwise([X.shape[1], *hidden, Y.shape[1]])]
    # Inputs that matter only jointly need some steps to show it, before the lasso has full force.
    ramp = min(600, 50 + len(X) // 8)
    caution = min(1.0, np.sqrt(4000 / len(X)))
    ends = np.cumsum([0, *(a * b for a, b in shapes)])
    # The weights, their gradient, its two moments, and the weights' running average.
    state = np.zeros((5, ends[-1]), dtype=np.float32)

    def as_layers(flat: np.ndarray) -> list[np.ndarray]:
        return [flat[a:b].reshape(s) for (a, b), s in zip(pairwise(ends), shapes, strict=True)]

    network, gradients = Network(as_layers(state[0])), as_layers(state[1])
    for layer in network.layers:
        layer[:-1] = rng.standard_normal(layer[:-1].shape) / np.sqrt(2 * len(layer))
    network.layers[-1][-1] = base_logits(Y, W)
    most_steps = int(np.clip(_WORK_PER_ROW * max(len(X), 4000) / ends[-1], 300, _MOST_STEPS))
    squares = np.empty(X.shape[1])
    batch_size, steps_per_check = _BATCH, _STEPS_PER_CHECK
    if len(X) < _FEW_ROWS:
        batch_size, steps_per_check = _BATCH // 2, _STEPS_PER_CHECK // 2
    elif len(X) >= 15_000:
        batch_size = 2 * _BATCH
    inputs = network.room(batch_size)
    best, least, waited = Network(as_layers(state[0].copy())), np.inf, 0
    for step in range(1, most_steps + 1):
        batch = rng.integers(len(X), size=batch_size)
        own_weights = None if W is None else W[batch]
        network.fill_gradients(X[batch], Y[batch], own_weights, inputs, gradients)
        shrinkage = caution * _INPUT_SHRINKAGE * min(1, step / ramp)
        rate = _RATE * math.sqrt(1 - 0.99**step) / (1 - 0.9**step)
        _adam_step(*state[:4], np.float32(rate), np.float32(1 - _RATE * caution * _WEIGHT_DECAY))
        _shrink_inputs(network.layers[0][:-1], _RATE * shrinkage, squares)
        state[4] += np.float32(min(1, 6 / step)) * (state[0] - state[4])
        if step % steps_per_check == 0:
            loss = summed_loss(Network(as_layers(state[4])).logits(check_X), check_Y, check_W)
            waited = 0 if loss < least * (1 - 2e-4) - _LEAST_GAIN else waited + 1
            if loss < least:
                best, least = Network(as_layers(state[4].copy()), step), loss
            if step > ramp and waited >= _PATIENCE + step // 300:
                break
            if expected_steps is not None and step > expected_steps and waited > step // 300:
                break
    return best


@fast_kernel
def _where_on(values: np.ndarray, units: np.ndarray, kept: np.ndarray) -> None:
    """Keep the values whose units are positive, and 0 for the others."""
    for unit in range(values.shape[0]):
        for row in range(values.shape[1]):
            kept[unit, row] = values[unit, row] * (units[unit, row] > 0)


@fast_kernel
def _adam_step(
    weights: np.ndarray,
    gradient: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    rate: np.float32,
    keep: np.float32,
) -> None:
    tiny = np.float32(1e-12)  # also keeps the moments of dead units from going subnormal
    for k in range(len(weights)):
        mean[k] += np.float32(0.1) * (gradient[k] + tiny - mean[k])
        square[k] += np.float32(0.01) * (gradient[k] * gradient[k] + tiny - square[k])
        weights[k] = keep * weights[k] - rate * mean[k] / math.sqrt(square[k])


@fast_kernel
def _shrink_inputs(weights: np.ndarray, amount: float, squares: np.ndarray) -> None:
    """The group lasso's step on each input's weights. Those that matter most are shrunk least."""
    largest = 0.0
    for i in range(weights.shape[0]):
        total = np.float32(1e-24)
        for k in range(weights.shape[1]):
            total += weights[i, k] * weights[i, k]
        squares[i] = total
        if total > largest:
            largest = squares[i]
    for i in range(weights.shape[0]):
        kept = 1 - amount / math.sqrt(squares[i]) / (1 + 9 * squares[i] / largest)
        for k in range(weights.shape[1]):
            weights[i, k] *= np.float32(kept if kept > 0 else 0)
