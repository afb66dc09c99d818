"""How far release 0.1 believed its back-off about sets that training never saw."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from ilf.data.label_sets import find_sets


@dataclass(frozen=True, eq=False)
class Novelty:
    """A row's chance of an unseen set is ``ceiling * expit(shift + slope * log-odds)``.

    ``doubted`` are sets that the backoff expected in training and that never came, which is
    evidence against them. Each one's probability is multiplied by its ``discount``.
    """

    doubted: np.ndarray
    discounts: np.ndarray
    shift: float
    slope: float
    ceiling: float

    def calibrated(
        self, known: np.ndarray, sets: np.ndarray, chances: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The candidates' probabilities, with 0 for known sets; and that of any unseen set."""
        unseen, total = self._unseen(known, sets, chances)
        share = (self.ceiling - 1e-9) * expit(self.shift + self.slope * _log_odds(total))
        return unseen * np.minimum(share / np.maximum(total, 1e-300), 1)[:, None], share

    def _unseen(
        self, known: np.ndarray, sets: np.ndarray, chances: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        found = find_sets(np.vstack([known, self.doubted]), sets.reshape(-1, sets.shape[2]))
        factors = np.concatenate([np.zeros(len(known)), self.discounts, [1]])
        unseen = chances * factors[found].reshape(chances.shape)
        return unseen, unseen.sum(axis=1) + np.maximum(1 - chances.sum(axis=1), 0)


def _log_odds(p: np.ndarray) -> np.ndarray:
    return np.asarray(logit(p.clip(1e-6, 1 - 1e-6)))
