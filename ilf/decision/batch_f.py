"""The predictions with the highest expected macro or micro F-beta over a batch of rows.

Among independent cells the best prediction turns on the k likeliest, for some k (Lewis, 1995).
With S cells truly on, its expected score is (1+β²) Σ_{i≤k} p_i E[1 / (k + β²S) | cell i is on].
Since 1/a = ∫ exp(-a·u) du, that is one integral of the cells' generating function, for all k.
"""

import numpy as np

#: The trapezoid rule in log u, with this step and these tails, is right to about 1e-6.
_STEP = 0.6
_SMALLEST = 1e-7
_LARGEST = 20.0


def best_batch_f(on: np.ndarray, loss: str, beta: float) -> tuple[np.ndarray, float, float]:
    """From marginals, (rows, labels): the predictions, their expected score, and a regret bound.

    Macro F is exact, as rows are independent. Micro F treats a row's labels as independent too.
    Either law's expected score is within sd(S) / E[S] of the ratio of the expected counts.
    """
    if loss == "macro_f1":
        chosen, scores = zip(*(_best_cells(column, beta) for column in on.T), strict=True)
        return np.column_stack(chosen), float(np.mean(scores)), 0.0
    cells, score = _best_cells(on.ravel(), beta)
    greatest_spread = np.linalg.norm(np.sqrt(on * (1 - on)).sum(axis=1))
    regret = min(4 * greatest_spread / max(on.sum(), 1e-300), 1 - score)
    return cells.reshape(on.shape), score, float(regret)


def _best_cells(p: np.ndarray, beta: float) -> tuple[np.ndarray, float]:
    """Predicting nothing scores 1 if nothing is on."""
    order = np.argsort(-p, kind="stable")
    p, k = p[order].clip(0, 1 - 1e-12), np.arange(1, len(p) + 1)
    scores = np.zeros(len(p))
    greatest = len(p) * (1 + beta**2)
    for u in np.exp(np.arange(np.log(_SMALLEST / greatest), np.log(_LARGEST), _STEP)):
        shrink = np.exp(-(beta**2) * u)
        factors = 1 - p + p * shrink
        scores += u * np.exp(np.log(factors).sum() - k * u) * np.cumsum(p * shrink / factors)
    scores = np.append(np.exp(np.log1p(-p).sum()), (1 + beta**2) * _STEP * scores)
    chosen = np.zeros(len(p), dtype=np.uint8)
    chosen[order[: scores.argmax()]] = 1
    return chosen, float(min(scores.max(), 1))
