"""The base learner whose features are another model's probabilities for the labels themselves."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ilf.learn.joint.base_learners import UNLISTED, BaseLearner, Scores, TrainingRows
from ilf.learn.joint.linear import MOST_SET_CELLS
from ilf.learn.joint.set_softmax import SetSoftmax, fit_set_softmax

# Tuned, and saved models rely on them. A forest's 0 means "under 1 in 100", and a network's 1e-6
# means just that, so the stack gets the log-odds at two degrees of smoothing and weighs them.
_SMOOTHINGS = (1e-5, 1e-2)
_SOFTMAX_SMOOTHING = 2e-3

#: In the softmax a label leans on its own log-odds, and little on the others'. Tuned.
_OWN_PRECISION = 1
_OTHERS_PRECISION = 1000


@dataclass(frozen=True, eq=False)
class GivenModel:
    """The log-odds as they are, and a softmax over the seen sets on them, less ``centre``."""

    centre: np.ndarray
    softmax: SetSoftmax | None

    def scores(self, X: np.ndarray, members: sparse.csr_array) -> Scores:
        if self.softmax is None:
            return Scores(labels=given_scores(X), sets=[])
        centred = _log_odds(X, _SOFTMAX_SMOOTHING) - self.centre
        return Scores(labels=given_scores(X), sets=[self.softmax.set_scores(centred, members)])


class GivenLearner(BaseLearner):
    """It has nothing to tune."""

    def tune(self, train: TrainingRows, validation: TrainingRows) -> tuple[Self, GivenModel]:
        return self, self.fit(train)

    def refit(self, rows: TrainingRows, fold_models: list[GivenModel]) -> GivenModel:
        return self.fit(rows)

    def fit(self, train: TrainingRows) -> GivenModel:
        centre = _log_odds(train.features, _SOFTMAX_SMOOTHING).mean(axis=0)
        listed = np.flatnonzero(train.codes != UNLISTED)
        if len(listed) == 0:
            return GivenModel(centre, None)
        train = train.take(listed[: int(MOST_SET_CELLS / train.n_sets)])
        centred = _log_odds(train.features, _SOFTMAX_SMOOTHING) - centre
        penalty = np.where(np.eye(len(centre)), _OWN_PRECISION, _OTHERS_PRECISION)
        softmax = fit_set_softmax(centred, train.codes, train.members, train.weights, penalty)
        return GivenModel(centre, softmax)


def given_scores(P: np.ndarray) -> list[np.ndarray]:
    """The probabilities as scores of the labels."""
    return [_log_odds(P, smoothing) for smoothing in _SMOOTHINGS]


def _log_odds(p: np.ndarray, smoothing: float) -> np.ndarray:
    """log((p + smoothing) / (1 - p + smoothing)), which is finite at 0 and 1."""
    return np.log((p + smoothing) / (1 - p + smoothing)).astype(np.float32, order="C")
