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
_HIDDEN_UNITS = (48, 32, 16)
_HIDDEN_UNITS_IF_WIDE = (64, 48, 32)
_MANY_LABELS = 20
_RATE = 0.02
_INPUT_SHRINKAGE = 2.5
_WEIGHT_DECAY = 0.3
#: Both penalties have full force up to this many rows, and fall with their root beyond.
_ROWS_OF_FULL_PENALTY = 4000
#: A batch has this many rows: half as many below the first size, and twice from the second.
_BATCH = 256
_FEW_ROWS = 512
_MANY_ROWS = 15_000
#: Inputs that matter only jointly need some steps to show it, before the lasso has full force.
_SHORTEST_RAMP = 50
_LONGEST_RAMP = 600
_ROWS_PER_RAMP_STEP = 8
#: Training stops after so many checks without a gain, and one more for each so many steps.
_STEPS_PER_CHECK = 50
_PATIENCE = 3
_STEPS_PER_PATIENCE = 300
_LEAST_GAIN = 0.2
_LEAST_RELATIVE_GAIN = 2e-4
#: The running average is of about the last sixth of the steps.
_AVERAGING = 6
#: These bound the time: the steps times the weights may reach so many for each row.
_WORK_PER_ROW = 2000
_FEWEST_STEPS = 300
_MOST_STEPS = 4000
_MOST_VALIDATION_ROWS = 8000


class Network(NamedTuple):
    """Three hidden layers, and the steps that they took. A matrix has its biases as a last row."""

    layers: list[np.ndarray]
    n_steps: int = 0

    def logits(self, X: np.ndarray) -> np.ndarray:
        chunks = np.array_split(X, 1 + len(X) // 4096)
        return np.concatenate([self._forward(chunk, self.room(len(chunk))) for chunk in chunks])

    def room(self, n_rows: int) -> list[np.ndarray]:
        """For each layer's inputs, (inputs, rows), with a last row of ones for the biases."""
        return [np.ones((len(layer), n_rows), dtype=layer.dtype) for layer in self.layers]

    def _forward(self, X: np.ndarray, inputs: list[np.ndarray]) -> np.ndarray:
        inputs[0][:-1] = X.T
        for layer, (given, output) in zip(self.layers, pairwise(inputs), strict=False):
            np.maximum(layer.T @ given, 0, out=output[:-1])
        return inputs[-1].T @ self.layers[-1]

    def fill_gradients(
        self,
        X: np.ndarray,
        Y: np.ndarray,
        weights: Any,
        inputs: list[np.ndarray],
        gradients: list[np.ndarray],
    ) -> None:
        """Backpropagation: the gradient of the summed log-loss in each layer."""
        errors = sigmoid(self._forward(X, inputs))
        errors -= Y
        if weights is not None:
            errors *= weights
        deltas = errors.T
        for depth in reversed(range(len(self.layers))):
            np.matmul(inputs[depth], deltas.T, out=gradients[depth])
            if depth:
                deltas = self.layers[depth][:-1] @ deltas
                deltas *= inputs[depth][:-1] > 0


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
    validation = fold.validation[:_MOST_VALIDATION_ROWS]
    X = all_X[fold.train]
    Y = all_Y[fold.train]
    W = None if weights is None else weights[fold.train]
    validation_X = all_X[validation]
    validation_Y = all_Y[validation]
    validation_W = None if weights is None else weights[validation]
    rng = np.random.default_rng([seed, 3])

    # 1. The parameters, as one vector of which the layers are views.
    hidden = _HIDDEN_UNITS if Y.shape[1] <= _MANY_LABELS else _HIDDEN_UNITS_IF_WIDE
    shapes = [(a + 1, b) for a, b in pairwise([X.shape[1], *hidden, Y.shape[1]])]
    ends = np.cumsum([0, *(a * b for a, b in shapes)])

    def as_layers(flat: np.ndarray) -> list[np.ndarray]:
        return [flat[a:b].reshape(s) for (a, b), s in zip(pairwise(ends), shapes, strict=True)]

    parameters, gradient, mean, square, average = np.zeros((5, ends[-1]), dtype=np.float32)
    network = Network(as_layers(parameters))
    gradients = as_layers(gradient)
    for layer in network.layers:
        layer[:-1] = rng.standard_normal(layer[:-1].shape) / np.sqrt(2 * len(layer))
    network.layers[-1][-1] = base_logits(Y, W)

    # 2. The schedule.
    ramp = min(_LONGEST_RAMP, _SHORTEST_RAMP + len(X) // _ROWS_PER_RAMP_STEP)
    penalty = min(1.0, math.sqrt(_ROWS_OF_FULL_PENALTY / len(X)))
    kept = np.float32(1 - _RATE * penalty * _WEIGHT_DECAY)
    affordable = _WORK_PER_ROW * max(len(X), _ROWS_OF_FULL_PENALTY) / len(parameters)
    most_steps = int(np.clip(affordable, _FEWEST_STEPS, _MOST_STEPS))
    batch_size = _BATCH
    steps_per_check = _STEPS_PER_CHECK
    if len(X) < _FEW_ROWS:
        batch_size //= 2
        steps_per_check //= 2
    elif len(X) >= _MANY_ROWS:
        batch_size *= 2

    # 3. The steps.
    inputs = network.room(batch_size)
    best = Network(as_layers(parameters.copy()))
    least_loss = np.inf
    n_idle_checks = 0
    for step in range(1, most_steps + 1):
        batch = rng.integers(len(X), size=batch_size)
        network.fill_gradients(
            X[batch], Y[batch], None if W is None else W[batch], inputs, gradients
        )
        rate = _RATE * math.sqrt(1 - 0.99**step) / (1 - 0.9**step)  # Adam's bias correction
        _adam_step(parameters, gradient, mean, square, np.float32(rate), kept)
        shrinkage = penalty * _INPUT_SHRINKAGE * min(1, step / ramp)
        _shrink_inputs(network.layers[0][:-1], _RATE * shrinkage)
        average += np.float32(min(1, _AVERAGING / step)) * (parameters - average)
        if step % steps_per_check:
            continue
        logits = Network(as_layers(average)).logits(validation_X)
        loss = summed_loss(logits, validation_Y, validation_W)
        has_gained = loss < least_loss * (1 - _LEAST_RELATIVE_GAIN) - _LEAST_GAIN
        n_idle_checks = 0 if has_gained else n_idle_checks + 1
        if loss < least_loss:
            best = Network(as_layers(average.copy()), step)
            least_loss = loss
        overdue = n_idle_checks - step // _STEPS_PER_PATIENCE
        if step > ramp and overdue >= _PATIENCE:
            break
        if expected_steps is not None and step > expected_steps and overdue > 0:
            break
    return best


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


def _shrink_inputs(weights: np.ndarray, amount: float) -> None:
    """The group lasso's step on each input's weights. The largest is shrunk a tenth as much."""
    squares = np.vecdot(weights, weights) + 1e-24
    kept = 1 - amount / (np.sqrt(squares) * (1 + 9 / squares.max() * squares))
    weights *= np.maximum(kept, 0)[:, None]
