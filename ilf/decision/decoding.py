"""The prediction with the least expected loss, for each loss."""

from dataclasses import dataclass, replace

import numpy as np

from ilf.data.indicators import by_label
from ilf.decision.batch_f import best_batch_f
from ilf.decision.f_beta import best_f_beta
from ilf.decision.jaccard import MAX_EXACT_LABELS, best_jaccard, expected_jaccard
from ilf.decision.losses import BATCH_LOSSES, RANKING_LOSSES
from ilf.decision.product import Tables, marginals, mode, n_values_of, shape_of, some_rows
from ilf.decision.ranking import least_ranking_loss, places, ranking_weights

#: A bound on memory.
_ROWS_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class Decision:
    """A prediction for each row, and what it should cost.

    Attributes
    ----------
    prediction : ndarray of shape (rows, labels)
        Label sets, or scores for the ranking losses.
    expected_loss : ndarray of shape (rows,)
        The prediction's mean loss under the distribution. For macro and micro F1 every row has
        the loss of the whole batch.
    regret_bound : ndarray of shape (rows,)
        No prediction has an expected loss lower by more than this. It is 0 except for
        Jaccard on more than 12 labels, micro F1, and a factor of more than 4,096 possible sets.
    """

    prediction: np.ndarray
    expected_loss: np.ndarray
    regret_bound: np.ndarray


def decide(tables: Tables, loss: str, beta: float, penalty: str) -> Decision:
    """Decode the product of the tables under one loss, in memory that the rows do not add to."""
    n_rows, _ = shape_of(tables)
    if loss in BATCH_LOSSES or n_rows <= _ROWS_AT_ONCE:
        return _decide(tables, loss, beta, penalty)
    chunks = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, n_rows, _ROWS_AT_ONCE)]
    parts = [_decide(some_rows(tables, rows), loss, beta, penalty) for rows in chunks]
    return Decision(
        prediction=np.concatenate([part.prediction for part in parts]),
        expected_loss=np.concatenate([part.expected_loss for part in parts]),
        regret_bound=np.concatenate([part.regret_bound for part in parts]),
    )


def _decide(tables: Tables, loss: str, beta: float, penalty: str) -> Decision:
    if loss == "subset_zero_one":
        sets, found, bound = mode(tables)
        return Decision(sets, np.maximum(1 - found, 0), bound - found)
    decision = _from_sums(tables, loss, beta, penalty)
    # Both the prediction's expected loss and its best rival's may be off by two standard errors.
    allowance = 4 * np.sqrt(sum(table._standard_error() ** 2 for table in tables))
    if loss in RANKING_LOSSES and penalty == "unit":
        allowance *= shape_of(tables)[1] ** 2 / 4
    if loss in BATCH_LOSSES:
        allowance = allowance.mean()
    return replace(decision, regret_bound=decision.regret_bound + allowance)


def _from_sums(tables: Tables, loss: str, beta: float, penalty: str) -> Decision:
    """The losses whose best prediction follows from sums over all sets."""
    if loss == "hamming":
        each = by_label(marginals(tables), n_values_of(tables))
        sets = np.column_stack([own.argmax(axis=1) for own in each]).astype(np.uint8)
        return _exact(sets, 1 - np.mean([own.max(axis=1) for own in each], axis=0))
    if loss in BATCH_LOSSES:
        sets, score, regret = best_batch_f(marginals(tables), loss, beta)
        return Decision(sets, np.full(len(sets), 1 - score), np.full(len(sets), regret))
    if loss in RANKING_LOSSES:
        weights = ranking_weights(tables, penalty)
        # Plain ranking loss charges a tie in full, so its scores must all differ.
        scores = 1 - places(weights) / weights.shape[1] if loss == "ranking" else weights
        return _exact(scores, least_ranking_loss(tables, weights, penalty))
    if loss == "f1":
        sets, f_beta = best_f_beta(tables, beta)
        return _exact(sets, 1 - f_beta)
    if shape_of(tables)[1] <= MAX_EXACT_LABELS:
        sets, jaccard = best_jaccard(tables)
        return _exact(sets, 1 - jaccard)
    # Jaccard never exceeds F1, so no set's expected Jaccard exceeds the best expected F1.
    sets, f1 = best_f_beta(tables, 1.0)
    jaccard = expected_jaccard(tables, sets)
    return Decision(sets, np.maximum(1 - jaccard, 0), np.maximum(f1 - jaccard, 0))


def _exact(prediction: np.ndarray, expected_loss: np.ndarray) -> Decision:
    return Decision(prediction, np.maximum(expected_loss, 0), np.zeros(len(prediction)))
