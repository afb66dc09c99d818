"""Linear experts, by label and by set. Each comes as a ridge fit and as a sparser refit of it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from ilf._numerics.descent import weaken_penalty
from ilf._numerics.logistic import fit_ridge, linear_scores, log_losses
from ilf._numerics.products import mean_squares
from ilf.data.features import Matrix
from ilf.learn.joint.experts import Rows, Scores, scaled, squared_lengths
from ilf.learn.joint.set_softmax import SetSoftmax, fit_set_softmax

# Tuned on the ten benchmark sets.
_STEP = 4
_MOST_TRIES = 6
#: Further steps of L-BFGS do not lower the held-out loss.
_MOST_STEPS, _LAST_STEPS = 12, 5
_MOST_SET_CELLS, _MOST_TUNING_CELLS = 3e7, 5e6
_LABELS_AT_ONCE = 64


@dataclass(frozen=True, eq=False)
class LinearExpert:
    """``fits`` are coefficient matrices or `SetSoftmax` models; ``length`` is a typical row's."""

    fits: list[Any]
    length: float

    def scores(self, X: Matrix, members: sparse.csr_array) -> Scores:
        X = _evened(X, self.length)
        if isinstance(self.fits[0], SetSoftmax):
            return Scores([], [fit.set_scores(X, members) for fit in self.fits])
        return Scores([linear_scores(X, fit) for fit in self.fits], [])


@dataclass(frozen=True)
class LinearRecipe:
    """The refit penalises each coefficient less the larger it was, much as a lasso would.

    Its penalty is λ Σ_k β_k² / (b_k² / mean(b²) + 0.01), for the ridge fit b: an adaptive ridge.
    """

    by_set: bool
    penalties: tuple[float, ...] = ()

    def tune(self, train: Rows, check: Rows) -> tuple[Self, LinearExpert | None]:
        if self.by_set and len(train.codes) * train.n_sets > _MOST_TUNING_CELLS:
            return self.tune(*_halved(train, check))[0], None
        train, length = self._prepared(train)
        check = self._usable(
            replace(check, features=_evened(check.features, length)), train.set_counts() > 0
        )
        strongest = max(float(mean_squares(train.features).sum()), 1.0) * (
            1 if self.by_set else 0.5
        )
        walk = partial(self._loss, check=check), _STEP, _MOST_TRIES, (0.1, 0.002)
        penalty, ridge = weaken_penalty(partial(self._fit, train, 1), strongest, *walk)
        refitting = partial(self._fit, train, self._shape(ridge))
        sparser, refit = weaken_penalty(refitting, _STEP**2 * penalty, *walk)
        return replace(self, penalties=(penalty, sparser)), LinearExpert([ridge, refit], length)

    def fit(self, train: Rows) -> LinearExpert:
        train, length = self._prepared(train)
        ridge = self._fit(train, 1, self.penalties[0], None)
        refit = self._fit(train, self._shape(ridge), self.penalties[1], ridge)
        return LinearExpert([ridge, refit], length)

    def finish(self, rows: Rows, trials: list[LinearExpert]) -> LinearExpert:
        """The mean of the folds' fits is nearly the fit to all rows, so a few steps do."""
        rows, length = self._prepared(rows)
        ridge, refit = map(_mean_fit, zip(*(trial.fits for trial in trials), strict=True))
        ridge = self._fit(rows, 1, self.penalties[0], ridge, _LAST_STEPS)
        refit = self._fit(rows, self._shape(ridge), self.penalties[1], refit, _LAST_STEPS)
        return LinearExpert([ridge, refit], length)

    def _prepared(self, train: Rows) -> tuple[Rows, float]:
        length = (
            float(np.sqrt(squared_lengths(train.features)).mean())
            if sparse.issparse(train.features)
            else 0
        )
        train = self._usable(train, np.ones(train.n_sets, dtype=bool))
        return replace(train, features=_evened(train.features, length)), length

    def _usable(self, rows: Rows, is_known: np.ndarray) -> Rows:
        if not self.by_set:
            return rows
        usable = np.flatnonzero((rows.codes >= 0) & is_known[rows.codes])
        return rows.take(usable[: int(_MOST_SET_CELLS / rows.n_sets)])

    def _fit(
        self, train: Rows, shape: Any, strength: float, start: Any, n_steps: int = _MOST_STEPS
    ) -> Any:
        penalty = strength * shape
        if self.by_set:
            return fit_set_softmax(
                train.features, train.codes, train.members, train.weights, penalty, start, n_steps
            )
        parts = []
        for first in range(0, train.labels.shape[1], _LABELS_AT_ONCE):
            own = np.s_[:, first : first + _LABELS_AT_ONCE]
            begin = None if start is None else start[own].copy()
            precision = penalty[own] if np.ndim(penalty) else penalty
            parts.append(
                fit_ridge(
                    train.features, train.targets[own], precision, begin, train.weights, n_steps
                )
            )
        return np.hstack(parts)

    def _shape(self, fit: Any) -> np.ndarray:
        squares = (fit.coefficients if self.by_set else fit)[:-1] ** 2
        return np.asarray(1 / (squares / (squares.mean() + 1e-12) + 1e-2))

    def _loss(self, fit: Any, check: Rows) -> float:
        if not self.by_set:
            return float(
                (
                    check.weights @ log_losses(linear_scores(check.features, fit), check.targets)
                ).sum()
            )
        scores = fit.set_scores(check.features, check.members)
        own = scores[check.codes, np.arange(len(check.codes))]
        return float(check.weights @ (logsumexp(scores, axis=0) - own))


def _mean_fit(fits: tuple[Any, ...]) -> Any:
    """A fold that lacks a set gives it a very low bias, so each set takes its highest."""
    if not isinstance(fits[0], SetSoftmax):
        return np.mean(fits, axis=0)
    coefficients = np.mean([fit.coefficients for fit in fits], axis=0)
    return SetSoftmax(coefficients, np.max([fit.biases for fit in fits], axis=0))


def _halved(train: Rows, check: Rows) -> tuple[Rows, Rows]:
    """Half of the training rows, with only their own sets listed."""
    train = train.at_most(len(train.codes) // 2)
    kept = np.flatnonzero(train.set_counts())
    renumbered = np.full(train.n_sets + 1, -1)
    renumbered[kept] = np.arange(len(kept))
    train, check = (
        replace(r, codes=renumbered[r.codes], members=train.members[kept]) for r in (train, check)
    )
    return train, check


def _evened(X: Matrix, length: float) -> Matrix:
    """Pull sparse rows towards one length, so that long documents are not always the surest."""
    if length == 0:
        return X
    return scaled(X, rows=2 * length / (length + np.sqrt(squared_lengths(X))))
