"""Ridge logistic regression: for many labels on a wide design, or for one on a few columns."""

import math
from typing import Any

import numpy as np

from ilf._numerics.descent import damped_newton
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


def fit_newton(
    columns: np.ndarray,
    label: np.ndarray,
    precision: np.ndarray,
    offset: np.ndarray | float = 0.0,
    start: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Minimise Σ_i w_i log-loss(offset_i + β · x_i, y_i) + Σ_k precision_k β_k² / 2.

    ``columns`` is (k, rows). Returns β, the fitted logits, and the Hessian, whose inverse is β's
    approximate covariance. It stops once another Newton step would gain under 0.01.
    """
    coefficients, (logits, hessian, _) = _newton(columns, label, precision, offset, start, weights)
    return coefficients, logits, hessian


def newton_coefficients(
    columns: np.ndarray,
    label: np.ndarray,
    precision: np.ndarray,
    offset: np.ndarray | float,
    weights: np.ndarray | None,
) -> np.ndarray:
    """The β of `fit_newton` alone. That spares a pass: a short last step is taken unchecked.

    With ``columns`` of shape (regressions, k, rows), each regression has its own row of ``label``,
    ``offset`` and ``weights``.
    """
    coefficients, (_, _, move) = _newton(columns, label, precision, offset, None, weights, 1.0)
    return np.reshape(coefficients - move, columns.shape[:-1])


def _newton(
    columns: np.ndarray,
    label: np.ndarray,
    precision: np.ndarray,
    offset: np.ndarray | float,
    start: np.ndarray | None,
    weights: np.ndarray | None,
    trusted_gain: float = 0.0,
) -> tuple[np.ndarray, Any]:
    """Several regressions along a leading axis are one problem, with a block-diagonal Hessian."""
    shape = columns.shape[:-1]
    cells = label.ravel()
    cell_weights = np.ones(label.size, dtype=np.float32) if weights is None else weights.ravel()
    ridge = np.diag(precision)
    # Rounding in single precision must not make the Hessian indefinite.
    stretch = 1 + 1e-5 * np.eye(len(precision))

    def evaluate(point: np.ndarray) -> tuple[float, Any]:
        coefficients = point.reshape(shape)
        logits = offset + (coefficients.astype(np.float32)[..., None, :] @ columns)[..., 0, :]
        flat = logits.ravel()
        terms = np.empty((2, len(flat)), dtype=logits.dtype)
        loss = _newton_terms(cells, cell_weights, flat, *_tails_and_logs(flat), terms[0], terms[1])
        errors, spreads = terms.reshape(2, *logits.shape)
        return loss + np.vdot(precision * coefficients, coefficients) / 2, (logits, errors, spreads)

    def solve(point: np.ndarray, terms: Any) -> tuple[np.ndarray, bool, Any]:
        logits, errors, spreads = terms
        gradient = columns @ errors[..., None] + (precision * point.reshape(shape))[..., None]
        weighted = columns * spreads[..., None, :]
        hessian = (weighted @ weighted.mT) * stretch + ridge
        move = np.linalg.solve(hessian, gradient)
        gain = (move.mT @ gradient).max() / 2
        longest = np.abs(move).max(axis=-2, keepdims=True)
        is_done = gain < 0.01 or (gain < trusted_gain and longest.max() < 0.5)
        # No logit moves by much more than 3 at once: beyond that the quadratic model is useless.
        move = (move * (3 / np.maximum(longest, 3))).ravel()
        return move, is_done, (logits, hessian, move * is_done)

    begin = np.zeros(math.prod(shape)) if start is None else start
    return damped_newton(evaluate, solve, begin, 40)


@fast_kernel
def _newton_terms(
    label: np.ndarray,
    weights: np.ndarray,
    logits: np.ndarray,
    tails: np.ndarray,
    logs: np.ndarray,
    errors: np.ndarray,
    spreads: np.ndarray,
) -> float:
    """The loss. Fills in each row's weighted error p - y, and the root of its variance."""
    zero = np.float32(0)
    one = np.float32(1)
    loss = 0.0
    for row in range(len(logits)):
        logit = logits[row]
        tail = tails[row]
        on = np.float32(label[row])
        loss += weights[row] * (logs[row] + (logit if logit > zero else zero) - on * logit)
        errors[row] = weights[row] * ((one if logit > zero else tail) / (one + tail) - on)
        spreads[row] = math.sqrt(weights[row] * tail) / (one + tail)
    return loss
