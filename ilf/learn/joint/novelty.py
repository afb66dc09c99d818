"""How far to believe the backoff about sets that training never saw."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from ilf._numerics.logistic import fit_newton
from ilf.data.label_sets import find_sets, label_sets

_TRUSTS = np.array([0.2, 0.5, 1.0, 2.0, 5.0, 20.0])
#: A set expected less often than this says nothing by its absence.
_LEAST_EXPECTED = 0.1
#: No row's chance of a new set exceeds the first plus the second times the rate of new sets.
#: Tuned for subset accuracy on the ten benchmark sets.
_CEILING = 0.3, 1.5


class Trial(NamedTuple):
    """The backoff's candidates on held-out rows, the sets seen before, and which rows were new."""

    sets: np.ndarray
    chances: np.ndarray
    seen: np.ndarray
    is_new: np.ndarray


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

    @classmethod
    def fit(cls, trials: list[Trial], known: np.ndarray, n_rows: int, rate: float) -> Self:
        """``rate`` is the chance that a new row's set is not ``known`` after ``n_rows``."""
        chances = np.concatenate([trial.chances.ravel() for trial in trials])
        sets = np.concatenate([trial.sets.reshape(-1, known.shape[1]) for trial in trials])
        is_new = np.concatenate([trial.is_new for trial in trials]).astype(np.uint8)
        sets, expected, _ = label_sets(sets, chances * n_rows / len(is_new))
        is_expected, is_absent = expected > _LEAST_EXPECTED, find_sets(known, sets) < 0
        trust = _trust(expected[is_expected], is_absent[is_expected])
        is_doubted = is_expected & is_absent
        discounts = trust / (trust + expected[is_doubted])
        raw = cls(sets[is_doubted], discounts, 0.0, 1.0, 1.0)
        totals = [raw._unseen(trial.seen, trial.sets, trial.chances)[1] for trial in trials]
        log_odds = _log_odds(np.concatenate(totals)).astype(np.float32)
        columns = np.stack([np.ones_like(log_odds), log_odds])
        shift, slope = fit_newton(columns, is_new, np.array([0.1, 10.0]), log_odds / 2)[0]
        # Where new sets are rare, a confident one is more often a slip of the backoff.
        ceiling = min(1.0, _CEILING[0] + _CEILING[1] * rate)
        # All rows together leave fewer sets unseen than a fold's training rows did.
        shift += np.log((rate + 1e-3) / (is_new.mean() + 1e-3) / ceiling)
        return cls(raw.doubted, discounts, float(shift), float(np.clip(slope + 0.5, 0, 1)), ceiling)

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


def _trust(expected: np.ndarray, is_absent: np.ndarray) -> float:
    """The shape k of a gamma law for the backoff's errors that best explains the absent sets.

    A set expected m times is then absent with probability (k / (k + m))^k, and its absence
    multiplies its expected rate by k / (k + m).
    """
    absence = (_TRUSTS / (_TRUSTS + expected[:, None])) ** _TRUSTS
    likelihood = np.log(np.where(is_absent[:, None], absence, 1 - absence) + 1e-12).sum(axis=0)
    return float(_TRUSTS[(likelihood - np.log(_TRUSTS)).argmax()])


def _log_odds(p: np.ndarray) -> np.ndarray:
    return np.asarray(logit(p.clip(1e-6, 1 - 1e-6)))
