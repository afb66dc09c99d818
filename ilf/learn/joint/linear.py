"""Linear base learners: a logistic regression for each label, and a softmax over label sets.

Each is fitted twice: with a ridge penalty λ₁ Σ_k β_k², which gives b, and then with the adaptive
ridge λ₂ Σ_k β_k² / (b_k² / mean(b²) + 0.01). That penalises a coefficient less the larger it was,
much as a lasso would. Both fits give scores. The validation rows choose λ₁ and λ₂.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from ilf._numerics.descent import weaken_penalty
from ilf._numerics.logistic import fit_ridge, linear_scores, log_losses
from ilf._numerics.products import mean_squares, squared_lengths
from ilf.data.features import Matrix
from ilf.learn.joint.base_learners import UNLISTED, BaseLearner, Scores, TrainingRows, scale_rows
from ilf.learn.joint.set_softmax import SetSoftmax, fit_set_softmax

# Tuned on the ten benchmark sets.
#: A penalty is divided by this, so many times at most, while the validation loss falls by 0.1
#: plus 0.2% of itself.
_PENALTY_STEP = 4
_MOST_PENALTY_STEPS = 6
_LEAST_GAIN = (0.1, 0.002)
#: Bounds the adaptive penalty of a coefficient that was 0.
_ADAPTIVE_FLOOR = 0.01
#: Steps of L-BFGS: from nothing, from the fit under another penalty, and from the folds' mean.
#: More do not lower the validation loss.
_FIRST_STEPS = 8
_NEIGHBOUR_STEPS = 12
_REFIT_STEPS = 5

# Bounds on time and memory: rows times sets in a fit and in tuning, and labels in a batch.
MOST_SET_CELLS = 3e7
_MOST_TUNING_CELLS = 5e6
_LABELS_AT_ONCE = 64


@dataclass(frozen=True, eq=False)
class LinearModel:
    """``fits`` are coefficient matrices or `SetSoftmax` models; ``length`` is a typical row's."""

    fits: list[Any]
    length: float

    def scores(self, X: Matrix, members: sparse.csr_array) -> Scores:
        X = _evened(X, self.length)
        if isinstance(self.fits[0], SetSoftmax):
            return Scores(labels=[], sets=[fit.set_scores(X, members) for fit in self.fits])
        return Scores(labels=[linear_scores(X, fit) for fit in self.fits], sets=[])


@dataclass(frozen=True)
class LinearLearner(BaseLearner):
    """A softmax over the sets if ``by_set``, and otherwise a regression for each label."""

    by_set: bool
    ridge_penalty: float = 1.0
    adaptive_penalty: float = 1.0

    def tune(self, train: TrainingRows, validation: TrainingRows) -> tuple[Self, LinearModel]:
        some = train
        while self.by_set and some.n_rows * some.n_sets > _MOST_TUNING_CELLS:
            some, validation = _halved(some, validation)
        tuned, model = self._tune(some, validation)
        return tuned, model if some is train else tuned.fit(train)

    def fit(self, train: TrainingRows) -> LinearModel:
        train, length = self._prepared(train)
        ridge = self._solve(train, self.ridge_penalty)
        adaptive = self._solve(train, self.adaptive_penalty * _adaptive_factors(ridge), ridge)
        return LinearModel([ridge, adaptive], length)

    def refit(self, rows: TrainingRows, fold_models: list[LinearModel]) -> LinearModel:
        """The mean of the folds' fits is nearly the fit to all rows, so a few steps do."""
        rows, length = self._prepared(rows)
        start = _mean_fit([model.fits[0] for model in fold_models])
        ridge = self._solve(rows, self.ridge_penalty, start, _REFIT_STEPS)
        start = _mean_fit([model.fits[1] for model in fold_models])
        penalty = self.adaptive_penalty * _adaptive_factors(ridge)
        adaptive = self._solve(rows, penalty, start, _REFIT_STEPS)
        return LinearModel([ridge, adaptive], length)

    def _tune(self, train: TrainingRows, validation: TrainingRows) -> tuple[Self, LinearModel]:
        train, length = self._prepared(train)
        validation = replace(validation, features=_evened(validation.features, length))
        validation = self._usable(validation, is_known=train.set_counts() > 0)
        search = partial(
            weaken_penalty,
            loss=partial(self._loss, validation=validation),
            step=_PENALTY_STEP,
            n_tries=_MOST_PENALTY_STEPS,
            least_gain=_LEAST_GAIN,
        )
        # Under this penalty a score's prior variance is 1 for a set, and 2 for a label.
        strongest = max(float(mean_squares(train.features).sum()), 1.0)
        if not self.by_set:
            strongest /= 2
        ridge_penalty, ridge = search(partial(self._solve, train), strongest)
        factors = _adaptive_factors(ridge)
        adaptive_penalty, adaptive = search(
            lambda penalty, start: self._solve(train, penalty * factors, start),
            _PENALTY_STEP**2 * ridge_penalty,
        )
        tuned = replace(self, ridge_penalty=ridge_penalty, adaptive_penalty=adaptive_penalty)
        return tuned, LinearModel([ridge, adaptive], length)

    def _prepared(self, train: TrainingRows) -> tuple[TrainingRows, float]:
        """The rows to fit, and the mean length of a sparse row, or 0."""
        length = 0.0
        if sparse.issparse(train.features):
            length = float(np.sqrt(squared_lengths(train.features)).mean())
        train = self._usable(train, is_known=np.ones(train.n_sets, dtype=bool))
        return replace(train, features=_evened(train.features, length)), length

    def _usable(self, rows: TrainingRows, is_known: np.ndarray) -> TrainingRows:
        """The softmax can only use rows whose set it knows."""
        if not self.by_set:
            return rows
        usable = np.flatnonzero((rows.codes != UNLISTED) & is_known[rows.codes])
        return rows.take(usable[: int(MOST_SET_CELLS / rows.n_sets)])

    def _solve(
        self,
        train: TrainingRows,
        penalty: float | np.ndarray,
        start: Any = None,
        n_steps: int | None = None,
    ) -> Any:
        n_steps = n_steps or (_FIRST_STEPS if start is None else _NEIGHBOUR_STEPS)
        if self.by_set:
            return fit_set_softmax(
                train.features, train.codes, train.members, train.weights, penalty, start, n_steps
            )
        parts = []
        for first in range(0, train.n_labels, _LABELS_AT_ONCE):
            batch = np.s_[:, first : first + _LABELS_AT_ONCE]
            coefficients = fit_ridge(
                train.features,
                train.targets[batch],
                penalty=penalty[batch] if isinstance(penalty, np.ndarray) else penalty,
                start=None if start is None else start[batch].copy(),
                weights=train.weights,
                most_steps=n_steps,
            )
            parts.append(coefficients)
        return np.hstack(parts)

    def _loss(self, fit: Any, validation: TrainingRows) -> float:
        """Minus the weighted log-likelihood."""
        if self.by_set:
            scores = fit.set_scores(validation.features, validation.members)
            scores -= scores.max(axis=0)
            true_scores = scores[validation.codes, np.arange(validation.n_rows)]
            losses = np.log(np.exp(scores, out=scores).sum(axis=0)) - true_scores
        else:
            losses = log_losses(linear_scores(validation.features, fit), validation.targets)
        return float((validation.weights @ losses).sum())


def _adaptive_factors(fit: Any) -> np.ndarray:
    """1 / (b² / mean(b²) + floor), for each slope b of a ridge fit."""
    coefficients = fit.coefficients if isinstance(fit, SetSoftmax) else fit
    squares = coefficients[:-1] ** 2
    return np.asarray(1 / (squares / (squares.mean() + 1e-12) + _ADAPTIVE_FLOOR))


def _mean_fit(fits: list[Any]) -> Any:
    """A fold that lacks a set gives it a very low bias, so each set takes its highest."""
    if not isinstance(fits[0], SetSoftmax):
        return np.mean(fits, axis=0)
    coefficients = np.mean([fit.coefficients for fit in fits], axis=0)
    return SetSoftmax(coefficients, np.max([fit.biases for fit in fits], axis=0))


def _halved(train: TrainingRows, validation: TrainingRows) -> tuple[TrainingRows, TrainingRows]:
    """Half of the training rows, with only their own sets listed."""
    train = train.at_most(train.n_rows // 2)
    kept = np.flatnonzero(train.set_counts())
    new_codes = np.full(train.n_sets + 1, UNLISTED)  # the last place is that of UNLISTED itself
    new_codes[kept] = np.arange(len(kept))
    members = train.members[kept]
    return (
        replace(train, codes=new_codes[train.codes], members=members),
        replace(validation, codes=new_codes[validation.codes], members=members),
    )


def _evened(X: Matrix, length: float) -> Matrix:
    """Pull sparse rows towards one length, so that long documents are not always the surest."""
    if length == 0:
        return X
    return scale_rows(X, 2 * length / (length + np.sqrt(squared_lengths(X))))
