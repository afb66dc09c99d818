"""The prediction with the least expected loss, for each loss."""

from dataclasses import dataclass

import numpy as np

from ilf.decision.f_beta import best_f_beta
from ilf.decision.jaccard import MAX_EXACT_LABELS, best_jaccard, expected_jaccard
from ilf.decision.losses import RANKING_LOSSES, check_loss
from ilf.decision.product import Tables, marginals, shape_of, top_sets
from ilf.decision.ranking import least_ranking_loss, places, ranking_weights


@dataclass(frozen=True, eq=False)
class Decision:
    """A prediction for each row, and what it should cost.

    Attributes
    ----------
    prediction : ndarray of shape (rows, labels)
        0 and 1, or scores for the ranking losses.
    expected_loss : ndarray of shape (rows,)
        The prediction's mean loss under the distribution.
    regret_bound : ndarray of shape (rows,)
        No prediction has an expected loss lower by more than this. It is 0 except for
        Jaccard on more than 12 labels.
    """

    prediction: np.ndarray
    expected_loss: np.ndarray
    regret_bound: np.ndarray


def decide(tables: Tables, loss: str, beta: float, penalty: str) -> Decision:
    """Decode the product of the tables under one loss."""
    check_loss(loss, beta, penalty)
    if loss == "subset_zero_one":
        sets, log_probabilities = top_sets(tables, 1)
        return _exact(sets[:, 0], 1 - np.exp(log_probabilities[:, 0]))
    if loss == "hamming":
        on = marginals(tables)
        return _exact((on > 0.5).astype(np.uint8), np.minimum(on, 1 - on).mean(axis=1))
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
