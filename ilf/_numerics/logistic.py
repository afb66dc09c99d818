"""Ridge logistic regression: for many labels on a wide design. `newton` is for few columns."""

from typing import Any

import numpy as np

from ilf._numerics.lbfgs import minimise
from ilf._numerics.products import Centred, times
from ilf._utils.jit import fast_kernel


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """As scipy's ``expit``, but several times as fast in single precision."""
    return 1 / (1 + np.exp(-logits.clip(-30, 30)))


def log_losses(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """-log P(y) = log(1 + exp(z)) - y z, for each logit z and label y in {0, 1}."""
    return np.log(1 + np.exp(-np.abs(logits))) + logits.clip(0, np.inf) - labels * logits


def _tails_and_logs(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """t = exp(-|z|) and log(1 + t). Without AVX-512, numpy's ``log1p`` is seven times slower."""
    tails = -np.abs(logits)
    np.exp(tails.clip(-30, 0, out=tails), out=tails)
    logs = tails + 1
    return tails, np.log(logs, out=logs)


def base_logits(labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Each label's log-odds with the features ignored: log((on + 1/2) / (off + 1/2)).

    ``weights`` has the shape of ``labels``, (rows, labels).
    """
    on = (labels if weights is None else labels * weights).sum(axis=0, dtype=np.float64)
    total = len(labels) if weights is None else weights.sum(axis=0, dtype=np.float64)
    return np.log((on + 0.5) / (total - on + 0.5)).astype(np.float32)


def summed_loss(logits: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> float:
    """Σ weight · log-loss, over arrays of one shape."""
    losses = log_losses(logits, labels)
    return float((losses if weights is None else losses * weights).sum(dtype=np.float64))


def linear_scores(X: Any, coefficients: np.ndarray) -> np.ndarray:
    """X times the coefficients, whose last row is the intercepts."""
    scores = times(X, coefficients[:-1])
    scores += coefficients[-1]
    return scores


def fit_ridge(
    X: Any,
    labels: np.ndarray,
    penalty: float | np.ndarray,
    start: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    most_steps: int = 25,
) -> np.ndarray:
    """Minimise Σ_i w_i log-loss(x_i β + b, y_i) + Σ_k λ_k β_k² / 2 for each label, by L-BFGS.

    ``penalty`` is λ: one, or one per coefficient. The intercept b has a weak prior around the
    label's base rate. ``weights`` are per row, or per cell. The result is for `linear_scores`.
    """
    (n_rows, n_labels) = labels.shape
    design = Centred(X)
    cell_weights = None
    if weights is not None and weights.ndim == 2:
        cell_weights = np.ascontiguousarray(weights, dtype=np.float32)
        weights = None
    centre = np.zeros((X.shape[1] + 1, n_labels), dtype=np.float32)
    centre[-1] = base_logits(labels, cell_weights)
    precision = np.full_like(centre, 0.05)
    precision[:-1] = penalty
    targets = np.ascontiguousarray(labels, dtype=np.float32)
    row_weights = np.ones(n_rows, np.float32) if weights is None else weights.astype(np.float32)

    def objective(coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits = design.times(coefficients)
        loss = np.zeros(n_labels)
        _add_losses(loss, logits, *_tails_and_logs(logits), targets, row_weights, cell_weights)
        gradient = design.transposed_times(logits)
        _add_prior(loss, gradient, coefficients, centre, precision)
        return loss, gradient

    rates = sigmoid(centre[-1])
    totals = row_weights.sum() if cell_weights is None else cell_weights.sum(axis=0)
    spread = np.outer(design.mean_squares, totals * rates * (1 - rates))
    tolerance = 0.03 + 2e-5 * n_rows
    begin = centre if start is None else design.from_plain(start)
    return design.to_plain(minimise(objective, begin, spread + precision, tolerance, most_steps))


@fast_kernel
def _add_losses(
    loss: np.ndarray,
    logits: np.ndarray,
    tails: np.ndarray,
    logs: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    cell_weights: np.ndarray | None,
) -> None:
    """Sum each label's loss, and overwrite the logits with the weighted errors p - y."""
    zero = np.float32(0)
    one = np.float32(1)
    for row in range(logits.shape[0]):
        weight = weights[row]
        for k in range(logits.shape[1]):
            if cell_weights is not None:
                weight = cell_weights[row, k]
            logit = logits[row, k]
            tail = tails[row, k]
            label = labels[row, k]
            loss[k] += weight * (logs[row, k] + (logit if logit > zero else zero) - label * logit)
            logits[row, k] = weight * ((one if logit > zero else tail) / (one + tail) - label)


@fast_kernel
def _add_prior(
    loss: np.ndarray,
    gradient: np.ndarray,
    coefficients: np.ndarray,
    centre: np.ndarray,
    precision: np.ndarray,
) -> None:
    for i in range(gradient.shape[0]):
        for k in range(gradient.shape[1]):
            distance = coefficients[i, k] - centre[i, k]
            gradient[i, k] += precision[i, k] * distance
            loss[k] += precision[i, k] * distance * distance / 2
