"""Which regressors are worth a model's exact score test: a screen by matrix products.

It gives each model's gain from each candidate as `marginals.scores` does, but ignores what a
candidate shares with the model's own columns. So it runs low once a model has terms.
"""

from collections.abc import Sequence

import numpy as np

from ilf._numerics.logistic import sigmoid
from ilf._numerics.tails import skewed_deviances
from ilf.marginals.given_labels import GivenLabels

#: For a model with terms, this share of the entry gain passes. Tuned.
_SHARE = 0.5
#: A model tries at most this many candidates at a time, as their test is cubic in their number.
MOST_TRIED = 24
#: The candidates' powers are taken in blocks of this many cells, which stay in the cache.
_CELLS_AT_ONCE = 2**19
#: Models are screened together up to this many, and this many cells; but at least this many.
_MOST_MODELS = 192
_MOST_CELLS = 2**21
_FEWEST_MODELS = 8


def in_pieces(n_models: int, n_rows: int) -> list[np.ndarray]:
    """The numbers of the models that share a `Screen`, in an even number of like pieces."""
    most = np.clip(_MOST_CELLS // max(n_rows, 1), _FEWEST_MODELS, _MOST_MODELS)
    n_pieces = 1 if n_models <= most else 2 * -(-n_models // (2 * most))
    return np.array_split(np.arange(n_models), n_pieces)


class Screen:
    """Each of some models' w (y - p), and its weighted variance and third cumulant, in each row."""

    def __init__(self, n_models: int, n_rows: int) -> None:
        self._cumulants = np.zeros((3, n_models, n_rows), dtype=np.float32)
        self._shares = np.ones(n_models)

    def update(self, number: int, model: GivenLabels) -> None:
        """Take a model as it now stands."""
        p = sigmoid(model.logits)
        residuals, variances, thirds = self._cumulants[:, number]
        own_variances = model.weights * p * (1 - p)
        residuals[model.rows] = model.weights * (model.y - p)
        variances[model.rows] = own_variances
        thirds[model.rows] = own_variances * (1 - 2 * p)
        self._shares[number] = _SHARE if model.terms else 1

    def gains(
        self,
        numbers: Sequence[int],
        candidates: np.ndarray,
        entry_gain: float,
        slopes: np.ndarray | float = 0.0,
    ) -> np.ndarray:
        """Some models' gains from (candidates, rows), raised so that the entry gain passes.

        If a model holds a candidate with a slope already, as a part of another regressor, the gain
        is over the model without that part.
        """
        residuals, variances = self._cumulants[:2].take(numbers, axis=1)
        scores, information = np.empty((2, len(numbers), len(candidates)))
        step = max(_CELLS_AT_ONCE // candidates.shape[1], _FEWEST_MODELS)
        for start in range(0, len(candidates), step):
            block = slice(start, start + step)
            scores[:, block] = residuals @ candidates[block].T
            information[:, block] = variances @ (candidates[block] ** 2).T
        scores += slopes * information
        shares = self._shares.take(numbers)[:, None]
        gains = scores**2 / (information + 1e-12)
        # Skewness takes off little unless the score is larger than its variance.
        may_be_skewed = (gains > entry_gain * shares) & (np.abs(scores) > information)
        models = np.flatnonzero(may_be_skewed.any(axis=1))
        thirds = self._cumulants[2, np.take(numbers, models)]
        doubtful = np.flatnonzero(may_be_skewed.any(axis=0))
        for start in range(0, len(doubtful), step):
            some = candidates[doubtful[start : start + step]]
            cells = np.ix_(models, doubtful[start : start + step])
            skews = thirds @ (some**2 * some).T
            skewed = skewed_deviances(scores[cells], information[cells], skews)
            is_lower = may_be_skewed[cells] & (skewed < gains[cells])
            gains[cells] = np.where(is_lower, skewed, gains[cells])
        return np.asarray(gains / shares)


def most_promising(gains: np.ndarray, entry_gain: float) -> np.ndarray:
    """The positions of the candidates that one model should try next."""
    passing = np.flatnonzero(gains > entry_gain)
    return passing[np.argsort(-gains[passing], kind="stable")[:MOST_TRIED]]
