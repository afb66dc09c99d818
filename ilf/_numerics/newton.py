"""Ridge logistic regression on a few columns, by Newton's method in one kernel.

Such fits are many and small. In NumPy their time goes to the calls, which also hold the GIL, and
BLAS is slower than a plain loop at the Hessian of up to a hundred columns.
"""

import math
from typing import NamedTuple

import numpy as np

from ilf._numerics.descent import ROUNDING
from ilf._numerics.series import exp_of_minus, log_of
from ilf._utils.jit import fast_kernel, helper

_MOST_STEPS = 40
#: No coefficient moves further in one step: beyond that the quadratic model is useless.
_LONGEST_STEP = 3.0
#: A step is the last if it gains less log-likelihood than this.
_LEAST_GAIN = 0.01
#: So is one that gains under 1 and moves no logit this far. A step that moves them by δ leaves
#: about δ² / 4 of its own gain.
_SHORT_SHIFT = 0.2
#: Rounding must not make the Hessian indefinite, so its diagonal is raised by this share.
_STRETCH = 1e-5
#: So many rows stay in the cache, and can be summed in single precision.
ROWS_AT_ONCE = 2048


class LogisticFit(NamedTuple):
    """β, each row's logit, and the inverse of the penalised Hessian before the last short step."""

    coefficients: np.ndarray
    logits: np.ndarray
    covariance: np.ndarray


def fit_logistic(
    columns: np.ndarray,
    label: np.ndarray,
    precision: np.ndarray,
    offset: np.ndarray | float = 0.0,
    start: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> LogisticFit:
    """Minimise Σ_i w_i log-loss(offset_i + β · x_i, y_i) + Σ_k precision_k β_k² / 2.

    ``columns`` is (k, rows), or (regressions, k, rows) for several that are fitted one by one.
    Each then has its own row of the results, and of any argument but ``precision``.
    """
    *several, n_columns, n_rows = columns.shape
    n_models = math.prod(several)
    rows = np.empty((3, n_models, n_rows), dtype=np.float32)
    rows[0] = label
    rows[1] = 1 if weights is None else weights
    rows[2] = offset
    coefficients = np.empty((n_models, n_columns))
    coefficients[:] = 0 if start is None else start
    logits = np.zeros((n_models, n_rows), dtype=np.float32)
    covariance = np.empty((n_models, n_columns, n_columns))
    _minimise(
        np.ascontiguousarray(columns, dtype=np.float32).reshape(n_models, n_columns, n_rows),
        rows,
        np.ascontiguousarray(precision, dtype=np.float64),
        coefficients,
        logits,
        covariance,
        np.empty((2, n_rows), dtype=np.float32),
        np.empty((2, n_columns)),
    )
    if several:
        return LogisticFit(coefficients, logits, covariance)
    return LogisticFit(coefficients[0], logits[0], covariance[0])


@fast_kernel
def _minimise(
    all_columns: np.ndarray,
    rows: np.ndarray,
    precision: np.ndarray,
    all_coefficients: np.ndarray,
    all_logits: np.ndarray,
    covariances: np.ndarray,
    by_row: np.ndarray,
    by_column: np.ndarray,
) -> None:
    """``rows`` holds the labels, weights and offsets. The last two arguments are working space."""
    errors = by_row[0]
    variances = by_row[1]
    gradient = by_column[0]
    step = by_column[1]
    for model in range(len(all_columns)):
        columns = all_columns[model]
        coefficients = all_coefficients[model]
        logits = all_logits[model]
        covariance = covariances[model]
        least = gain = math.inf
        for _ in range(_MOST_STEPS):
            # 1. Move the logits to the coefficients, and stop if that step was short.
            is_short = _predict(columns, coefficients, rows[2, model], logits, errors)
            if gain < _LEAST_GAIN or (is_short and gain < 1):
                break

            # 2. Take back half of a step that raised the loss.
            loss = _loss(logits, rows[0, model], rows[1, model], errors, variances)
            for k in range(len(step)):
                loss += precision[k] * coefficients[k] * coefficients[k] / 2
            if loss > least + ROUNDING:
                for k in range(len(step)):
                    step[k] /= 2
                    coefficients[k] += step[k]
                gain = math.inf
                continue
            least = loss

            # 3. The gradient, and the inverse of the Hessian.
            _derivatives(columns, errors, variances, gradient, covariance)
            for k in range(len(step)):
                gradient[k] += precision[k] * coefficients[k]
                covariance[k, k] += precision[k] + _STRETCH * covariance[k, k]
            _invert(covariance, step)

            # 4. Newton's step.
            gain = 0.0
            longest = _LONGEST_STEP
            for k in range(len(step)):
                step[k] = 0
                for j in range(len(step)):
                    step[k] += covariance[k, j] * gradient[j]
                gain += step[k] * gradient[k] / 2
                if math.fabs(step[k]) > longest:
                    longest = math.fabs(step[k])
            for k in range(len(step)):
                step[k] *= _LONGEST_STEP / longest
                coefficients[k] -= step[k]


@helper
def _predict(
    columns: np.ndarray,
    coefficients: np.ndarray,
    offset: np.ndarray,
    logits: np.ndarray,
    new: np.ndarray,
) -> bool:
    """Overwrite the logits, by way of ``new``. Say whether they all moved only a little."""
    for row in range(len(new)):
        new[row] = offset[row]
    for k in range(len(columns)):
        coefficient = np.float32(coefficients[k])
        for row in range(len(new)):
            new[row] += coefficient * columns[k, row]
    n_far = 0
    for row in range(len(new)):
        n_far += math.fabs(new[row] - logits[row]) > _SHORT_SHIFT
        logits[row] = new[row]
    return n_far == 0


@helper
def _loss(
    logits: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    errors: np.ndarray,
    variances: np.ndarray,
) -> float:
    """Σ w log-loss. Fills in each row's w (p - y) and w p (1 - p)."""
    zero = np.float32(0)
    one = np.float32(1)
    loss = 0.0
    for row in range(len(logits)):
        logit = logits[row]
        tail = exp_of_minus(math.fabs(logit))
        likelier = one / (one + tail)
        own_loss = log_of(one + tail) + (logit if logit > zero else zero) - labels[row] * logit
        loss += weights[row] * own_loss
        errors[row] = weights[row] * ((one if logit > zero else tail) * likelier - labels[row])
        variances[row] = weights[row] * tail * likelier * likelier
    return loss


@helper
def _derivatives(
    columns: np.ndarray,
    errors: np.ndarray,
    variances: np.ndarray,
    gradient: np.ndarray,
    hessian: np.ndarray,
) -> None:
    """Σ error · x, and Σ variance · x x'. The Hessian is summed in tiles of two by two."""
    for a in range(len(columns)):
        gradient[a] = 0
        for b in range(a + 1):
            hessian[a, b] = 0
    for start in range(0, len(errors), ROWS_AT_ONCE):
        block = block_of_rows(start, len(errors))
        for a in range(len(columns)):
            total = np.float32(0)
            for row in block:
                total += errors[row] * columns[a, row]
            gradient[a] += total
        for a in range(len(columns) - 1, -1, -2):
            c = a - 1 if a > 0 else a
            for b in range(a, -1, -2):
                d = b - 1 if b > 0 else b
                ab = ad = cb = cd = np.float32(0)
                for row in block:
                    of_a = variances[row] * columns[a, row]
                    of_c = variances[row] * columns[c, row]
                    ab += of_a * columns[b, row]
                    ad += of_a * columns[d, row]
                    cb += of_c * columns[b, row]
                    cd += of_c * columns[d, row]
                hessian[a, b] += ab
                hessian[a, d] += ad if d < b else 0
                hessian[c, b] += cb if b < a else 0
                hessian[c, d] += cd if d < b else 0
    for a in range(len(columns)):
        for b in range(a):
            hessian[b, a] = hessian[a, b]


@helper
def block_of_rows(start: int, n_rows: int) -> range:
    """They are unsigned, since the check for a negative index would stop a loop's vectorising."""
    stop = start + ROWS_AT_ONCE
    return range(np.uint64(start), np.uint64(stop if stop < n_rows else n_rows))


@helper
def _invert(matrix: np.ndarray, pivot_row: np.ndarray) -> None:
    """In place, by Gauss-Jordan elimination. A positive definite matrix needs no exchanges."""
    for pivot in range(len(matrix)):
        inverse = 1 / matrix[pivot, pivot]
        matrix[pivot, pivot] = 1
        for j in range(len(matrix)):
            pivot_row[j] = matrix[pivot, j] * inverse
        for i in range(len(matrix)):
            slope = matrix[i, pivot]
            matrix[i, pivot] = 0
            for j in range(len(matrix)):
                matrix[i, j] -= slope * pivot_row[j]
        for j in range(len(matrix)):
            matrix[pivot, j] = pivot_row[j]
