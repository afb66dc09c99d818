"""The expert whose features are another model's probabilities for the labels themselves."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ilf.learn.joint.experts import Rows, Scores
from ilf.learn.joint.set_softmax import SetSoftmax, fit_set_softmax, own_score_penalty

# Saved models rely on these. A forest's 0 means "under 1 in 100", and a network's 1e-6 means just
# that, so the pool gets the log-odds at two degrees of doubt and weighs them.
_DOUBTS = (1e-5, 1e-2)
_SOFTMAX_DOUBT = 2e-3
_MOST_SET_CELLS = 3e7


@dataclass(frozen=True, eq=False)
class GivenExpert:
    """The log-odds as they are, and a softmax over the seen sets on them, less ``centre``."""

    centre: np.ndarray
    softmax: SetSoftmax | None

    def scores(self, X: np.ndarray, members: sparse.csr_array) -> Scores:
        labels = given_scores(X)
        if self.softmax is None:
            return Scores(labels, [])
        centred = _log_odds(X, _SOFTMAX_DOUBT) - self.centre
        return Scores(labels, [self.softmax.set_scores(centred, members)])


class GivenRecipe:
    def tune(self, train: Rows, check: Rows) -> tuple[Self, None]:
        return self, None

    def finish(self, rows: Rows, trials: list[GivenExpert]) -> GivenExpert:
        return self.fit(rows)

    def fit(self, train: Rows) -> GivenExpert:
        centre = _log_odds(train.features, _SOFTMAX_DOUBT).mean(axis=0)
        listed = np.flatnonzero(train.codes >= 0)
        if len(listed) == 0:
            return GivenExpert(centre, None)
        train = train.take(listed[: int(_MOST_SET_CELLS / train.n_sets)])
        X, penalty = (
            _log_odds(train.features, _SOFTMAX_DOUBT) - centre,
            own_score_penalty(len(centre)),
        )
        softmax = fit_set_softmax(X, train.codes, train.members, train.weights, penalty)
        return GivenExpert(centre, softmax)


def given_scores(P: np.ndarray) -> list[np.ndarray]:
    """The probabilities as scores of the labels."""
    return [_log_odds(P, doubt) for doubt in _DOUBTS]


def _log_odds(p: np.ndarray, doubt: float) -> np.ndarray:
    """log((p + doubt) / (1 - p + doubt)), which is finite at 0 and 1."""
    return np.log((p + doubt) / (1 - p + doubt)).astype(np.float32, order="C")
