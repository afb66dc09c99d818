"""The losses as measured on true labels, and as scikit-learn scorers."""

from typing import Any

import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf.data.labels import LabelSchema, check_complete, read_labels
from ilf.data.names import align_columns
from ilf.data.sample import read_weights
from ilf.decision.losses import (
    BATCH_LOSSES,
    GENERAL_LOSSES,
    RANKING_LOSSES,
    check_labels_suit,
    check_loss,
    pair_penalties,
)


def mean_loss(
    Y: Any,
    prediction: Any,
    loss: str = "subset_zero_one",
    *,
    beta: float = 1.0,
    penalty: str = "unit",
    sample_weight: Any = None,
) -> float:
    """The loss that ``decode`` minimises, averaged over rows. Lower is better.

    ``prediction`` holds labels, or scores for the ranking losses. ``"f1"`` and ``"jaccard"`` are 1
    minus the score of each row, and an empty prediction of an empty set scores 1. ``"macro_f1"``
    is 1 minus the mean of each label's score over the rows, and ``"micro_f1"`` pools all cells.
    Missing labels in Y are not counted, and the ranking losses refuse them.

    Parameters
    ----------
    Y, prediction : array-like or DataFrame of shape (rows, labels)
    loss, beta, penalty
        As in `FactoredDistribution.decode`.
    sample_weight : array-like of shape (rows,), optional

    Returns
    -------
    float

    Examples
    --------
    >>> mean_loss([[0, 1], [1, 1]], [[0, 1], [1, 0]], "hamming")
    0.25
    """
    check_loss(loss, beta, penalty)
    truth, observed, schema = read_labels(Y)
    check_labels_suit(loss, schema.n_values, schema.names)
    if loss in RANKING_LOSSES:
        check_complete(observed, schema.names, f"The loss {loss!r}", "The other losses skip gaps.")
        guess = _read_scores(align_columns(prediction, schema.names, "label"))
    else:
        guess = _read_prediction(prediction, schema, loss)
    if guess.shape != truth.shape:
        raise InputError(f"Y has the shape {truth.shape}, but the prediction has {guess.shape}.")
    weights = read_weights(sample_weight, len(truth))
    if loss in RANKING_LOSSES:
        return float(np.average(ranking_losses(truth, guess, loss, penalty), weights=weights))
    return loss_of_codes(truth, observed, guess, loss, beta, weights)


def loss_of_codes(
    truth: np.ndarray,
    observed: np.ndarray | None,
    guess: np.ndarray,
    loss: str,
    beta: float = 1.0,
    weights: np.ndarray | None = None,
) -> float:
    """The mean loss over the observed cells. A row or a label with none does not count."""
    weights = np.ones(len(truth)) if weights is None else weights
    if observed is None:
        observed = np.ones(truth.shape, dtype=bool)
    truth = truth * observed
    guess = guess * observed
    weights = weights * observed.any(axis=1)
    if not weights.any():
        raise InputError("Y has no observed label in any row that counts, so it cannot be scored.")
    if loss == "hamming":
        return float(weights @ (truth != guess).sum(axis=1) / (weights @ observed.sum(axis=1)))
    if loss == "subset_zero_one":
        return float(np.average((truth != guess).any(axis=1), weights=weights))
    cells = np.array([truth & guess, truth > guess, guess > truth], dtype=bool)
    if loss not in BATCH_LOSSES:
        return float(np.average(_overlap_losses(cells.sum(axis=2), loss, beta), weights=weights))
    counts = np.einsum("r,krl->kl", weights, cells[:, :, observed.any(axis=0)])
    if loss == "micro_f1":
        counts = counts.sum(axis=1)
    return float(np.mean(_overlap_losses(counts, loss, beta)))


def loss_with_new_tags(
    truth: np.ndarray,
    observed: np.ndarray | None,
    new_tags: np.ndarray | None,
    guess: np.ndarray,
    loss: str,
    beta: float,
    weights: np.ndarray | None,
) -> float:
    """A loss from 0 to 1, in which ``new_tags``, (rows, tags), are true and never predicted."""
    if new_tags is None:
        new_tags = np.zeros((len(truth), 0), dtype=bool)
    if observed is None:
        observed = np.ones(truth.shape, dtype=bool)
    truth = np.hstack([truth, new_tags])
    if loss in RANKING_LOSSES:
        # A new tag ranks last where it is on. Where it is off, it is in no pair.
        losses = np.empty(len(truth))
        n_new = new_tags.sum(axis=1)
        for n in np.unique(n_new):
            rows = n_new == n
            on = np.pad(truth[rows, : guess.shape[1]], ((0, 0), (0, n)), constant_values=1)
            scores = np.pad(guess[rows], ((0, 0), (0, n)), constant_values=-np.inf)
            losses[rows] = ranking_losses(on, scores, loss, "normalised")
        return float(np.average(losses, weights=weights))
    # It counts only where it is on, so that Hamming loss gets no credit for the other rows.
    guess = np.pad(guess, ((0, 0), (0, new_tags.shape[1])))
    return loss_of_codes(truth, np.hstack([observed, new_tags]), guess, loss, beta, weights)


def _overlap_losses(counts: np.ndarray, loss: str, beta: float) -> np.ndarray:
    """From the numbers of labels that are rightly on, missed, and wrongly on."""
    hit, missed, extra = counts
    wrong = missed + extra if loss == "jaccard" else (beta**2 * missed + extra) / (1 + beta**2)
    return wrong / np.where(wrong > 0, wrong + hit, 1)


def scorer(loss: str = "subset_zero_one", *, beta: float = 1.0, penalty: str = "unit") -> Any:
    """Minus ``mean_loss``, for scikit-learn's ``scoring=``.

    It scores ``predict``, or for the ranking losses ``decision_function`` or ``predict_proba``.

    Parameters
    ----------
    loss, beta, penalty
        As in `FactoredDistribution.decode`.

    Returns
    -------
    callable

    Examples
    --------
    >>> import ilf
    >>> X, Y = [[0], [9]], [[0, 1], [1, 0]]
    >>> abs(scorer("f1")(ilf.PowersetClassifier().fit(X, Y), X, Y))
    0.0
    """
    from sklearn.metrics import make_scorer

    check_loss(loss, beta, penalty)
    method = ("decision_function", "predict_proba") if loss in RANKING_LOSSES else "predict"
    return make_scorer(
        mean_loss,
        response_method=method,
        greater_is_better=False,
        loss=loss,
        beta=beta,
        penalty=penalty,
    )


def _read_prediction(prediction: Any, schema: LabelSchema, loss: str) -> np.ndarray:
    """A predicted value that Y happens to lack is simply wrong, unless the loss needs on or off."""
    guess, is_given = schema.encode(prediction, allow_new=loss in GENERAL_LOSSES)
    check_complete(is_given, schema.names, "A prediction")
    for label in np.flatnonzero((guess >= schema.n_values).any(axis=0)):
        # Scores in place of labels would otherwise pass as values that are always wrong.
        column = pd.DataFrame(align_columns(prediction, schema.names, "label")).iloc[:, label]
        numbers = pd.to_numeric(column, errors="coerce").dropna()
        scores = numbers[(numbers % 1 != 0) & ~numbers.isin(schema.spellings[label])]
        if len(scores):
            raise InputError(
                f"The prediction has the value {scores.iloc[0]} for {schema.names[label]!r}. "
                "This loss needs labels, not scores."
            )
    return guess


def _read_scores(prediction: Any) -> np.ndarray:
    try:
        scores = pd.DataFrame(prediction).to_numpy(dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError("A ranking loss needs a dense matrix of numeric scores.") from error
    if np.isnan(scores).any():
        raise InputError("The scores have missing values (NaN).")
    return scores


def ranking_losses(truth: np.ndarray, scores: np.ndarray, loss: str, penalty: str) -> np.ndarray:
    """Each row's loss. Pairs are counted from ranks, as in the Mann-Whitney statistic."""
    from scipy.stats import rankdata

    n_labels = truth.shape[1]
    on = truth.sum(axis=1, dtype=np.intp)
    if loss == "ranking":  # among tied labels, those that are on go last
        order = np.lexsort((1 - truth, scores), axis=1)
        rank_sums = np.take_along_axis(truth, order, axis=1) @ np.arange(1, n_labels + 1)
    else:
        rank_sums = (rankdata(scores, axis=1) * truth).sum(axis=1)
    well_ordered = rank_sums - on * (on + 1) / 2
    return (on * (n_labels - on) - well_ordered) * pair_penalties(penalty, n_labels)[on]
