"""A linear classifier that minimises any of the surrogate losses."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from scipy import optimize
from scipy.special import expit, log_softmax, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from ilf._utils.errors import ILFWarning, InputError, check_choice, warn
from ilf._utils.parallel import Workers
from ilf._utils.settings import check_whole
from ilf.consistency.surrogates import (
    LabelSetMargin,
    PerLabel,
    Regularised,
    Surrogate,
    read_surrogate,
)
from ilf.data.chunks import row_chunks
from ilf.data.design import Design
from ilf.data.features import Matrix
from ilf.data.label_sets import find_sets, label_sets
from ilf.data.labels import check_binary, check_complete
from ilf.data.sample import Sample
from ilf.decision import FactorTable
from ilf.decision.losses import PENALTIES
from ilf.learn.base import LabelSetClassifier
from ilf.learn.surrogate_losses import Pair, has_kinks, row_losses

#: Kinks are rounded over these widths in turn; not tuned.
_KINK_WIDTHS = (1.0, 0.1, 0.01)
#: A bound on the time that fitting the temperature takes.
_CALIBRATION_CELLS = 2**22


class _NotConverged(ILFWarning, ConvergenceWarning):
    """Either class filters it."""


def _scores_labels(estimator: "SurrogateClassifier") -> bool:
    surrogate = estimator.surrogate
    return not (isinstance(surrogate, LabelSetMargin) or str(surrogate).startswith("margin_"))


class SurrogateClassifier(LabelSetClassifier):
    """Linear scores that minimise a surrogate loss plus a ridge penalty: Σ loss + ‖w‖² / (2C).

    Probabilities come from one temperature, fitted to the training rows, so they are rough. The
    pairwise and regularised surrogates only rank, so a threshold is fitted with it.

    Parameters
    ----------
    surrogate : str or surrogate object
        A name in ``ilf.consistency.SURROGATES``, or an object from there. The label-set margin
        scores the sets seen in training, which makes it a joint learner.
    penalty : {"unit", "normalised"}
        ``"normalised"`` divides each row's loss by its (on, off) pairs.
    C : float, default 1
        The intercepts are penalised too.
    max_iter : int, default 1000
        For L-BFGS. Kinks are rounded off, in three stages of ``max_iter`` each.
    tol : float, default 1e-4

    Examples
    --------
    >>> X, Y = [[0], [1], [8], [9]], [[0, 1], [0, 1], [1, 0], [1, 0]]
    >>> SurrogateClassifier().fit(X, Y).predict([[9]]).tolist()
    [[1, 0]]
    """

    def __init__(
        self,
        surrogate: str | Surrogate = "per_label_logistic",
        *,
        penalty: str = "unit",
        C: float = 1.0,
        max_iter: int = 1000,
        tol: float = 1e-4,
    ) -> None:
        self.surrogate = surrogate
        self.penalty = penalty
        self.C = C
        self.max_iter = max_iter
        self.tol = tol

    @available_if(_scores_labels)
    def decision_function(self, X: Any) -> np.ndarray:
        """Each label's score, (rows, labels). Labels above 0 are predicted."""
        features = self._encode(X)
        scores = self.model_.scores(features)  # type: ignore[attr-defined]
        return scores.ravel() if self.is_flat_ else scores

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _learn(self, sample: Sample, seed: int, workers: Workers) -> "SurrogateModel":
        instead = "JointClassifier, PowersetClassifier and ChainClassifier take such labels."
        # scikit-learn's checks look for this first sentence.
        only = "Only binary classification is supported. SurrogateClassifier"
        check_binary(sample.n_values, sample.names, only, instead)
        check_complete(sample.observed, sample.names, "SurrogateClassifier", instead)
        surrogate = self._read_settings(sample.labels.shape[1])
        design = Design.fit(sample.features, sample.categorical)
        X = design.apply(sample.features).astype(np.float64)
        Y = sample.labels
        weights = np.ones(len(Y)) if sample.weights is None else sample.weights
        sets = label_sets(Y).sets if isinstance(surrogate, LabelSetMargin) else None

        stages = [(surrogate, w) for w in (_KINK_WIDTHS if has_kinks(surrogate) else [0.0])]
        if surrogate.name == "cubic_quartic":  # its gradient is 0 at the usual start
            stages.insert(0, (Regularised("linear_l2"), 0.0))
        coef = np.zeros((X.shape[1] + 1, Y.shape[1] if sets is None else len(sets)))
        self.n_iter_ = 0
        for stage, width in stages:
            loss = partial(row_losses, stage, self.penalty, sets, width)
            found = optimize.minimize(
                _objective,
                coef.ravel(),
                args=(loss, X, Y, weights, self.C),
                jac=True,
                method="L-BFGS-B",
                options={"maxiter": self.max_iter, "gtol": self.tol, "ftol": 1e-3 * self.tol},
            )
            coef = found.x.reshape(coef.shape)
            self.n_iter_ = self.n_iter_ + found.nit
        if not np.isfinite(found.fun):
            raise InputError(f"{surrogate.name} is not finite on these rows. Is it bounded below?")
        if found.nit >= self.max_iter:
            message = f"{surrogate.name} did not converge. Raise max_iter, or lower C."
            warn(message, _NotConverged)
        model = SurrogateModel(design, coef, sets, 1.0)
        return _calibrated(model, X, Y, weights, ranks=not isinstance(surrogate, PerLabel))

    def _read_settings(self, n_labels: int) -> Surrogate:
        surrogate = read_surrogate(self.surrogate)
        check_choice("penalty", self.penalty, PENALTIES)
        check_whole("max_iter", self.max_iter, 1)
        for name, value in (("C", self.C), ("tol", self.tol)):
            if not isinstance(value, Real) or not 0 < value < math.inf:
                raise InputError(f"{name} must be a positive number, not {value!r}.")
        if surrogate.name == "cubic_l2":
            raise InputError("cubic_l2 has no lower bound, so there is nothing to minimise.")
        if self.penalty != "unit" and isinstance(surrogate, LabelSetMargin):
            raise InputError(f"penalty applies to scores of labels, not to {surrogate.name}.")
        needs_pairs = self.penalty != "unit" or "hamming" not in surrogate.losses
        if needs_pairs and n_labels == 1:
            raise InputError(
                f"{surrogate.name} with penalty={self.penalty!r} ranks labels, so it needs two."
            )
        return surrogate


@dataclass(frozen=True, eq=False)
class SurrogateModel:
    """``coef`` has a column per label, or per row of ``sets``. Its last row is the intercept."""

    design: Design
    coef: np.ndarray
    sets: np.ndarray | None
    sharpness: float

    @property
    def cells_per_row(self) -> int:
        return 2 * self.coef.shape[1]

    def scores(self, features: Matrix) -> np.ndarray:
        return _linear(self.design.apply(features), self.coef)

    def tables(self, features: Matrix) -> list[FactorTable]:
        logits = self.sharpness * self.scores(features)
        if self.sets is not None:
            return [FactorTable(range(self.sets.shape[1]), self.sets, softmax(logits, axis=1))]
        return [
            FactorTable([j], [[0], [1]], expit(np.column_stack([-own, own])))
            for j, own in enumerate(logits.T)
        ]


def _linear(X: Matrix, coef: np.ndarray) -> np.ndarray:
    return X @ coef[:-1] + coef[-1]


def _objective(
    flat: np.ndarray,
    loss: Callable[[np.ndarray, np.ndarray], Pair],
    X: Matrix,
    Y: np.ndarray,
    weights: np.ndarray,
    C: float,
) -> tuple[float, np.ndarray]:
    coef = flat.reshape(X.shape[1] + 1, -1)
    value = flat @ flat / (2 * C)
    gradient = coef / C
    for rows in row_chunks(len(Y), max(coef.shape[1], Y.shape[1])):
        part = X[rows]
        losses, slopes = loss(_linear(part, coef), Y[rows])
        slopes *= weights[rows, None]
        value += weights[rows] @ losses
        gradient[:-1] += part.T @ slopes
        gradient[-1] += slopes.sum(axis=0)
    return value / weights.sum(), gradient.ravel() / weights.sum()


def _calibrated(
    model: SurrogateModel, X: Matrix, Y: np.ndarray, weights: np.ndarray, ranks: bool
) -> SurrogateModel:
    """Fit the temperature by likelihood, and the threshold where the surrogate only ranks."""
    rows = np.random.default_rng(0).permutation(len(Y))[: _CALIBRATION_CELLS // model.cells_per_row]
    scores = _linear(X[rows], model.coef)
    shares = weights[rows] / weights[rows].sum()
    spread = math.sqrt(shares @ (scores**2).mean(axis=1)) or 1.0
    scores /= spread
    # As in Platt scaling, rows that the scores separate must not give certainty.
    doubt = 1 / (2 + max(weights[rows].sum(), len(rows)))

    def set_loss(x: np.ndarray) -> float:
        logs = log_softmax(x[0] * scores, axis=1)
        return -shares @ ((1 - doubt) * logs[np.arange(len(rows)), codes] + doubt * logs.mean(1))

    def label_loss(x: np.ndarray) -> float:
        logits = x[0] * scores + x[1]
        return shares @ (np.logaddexp(0, logits) - np.abs(Y[rows] - doubt) * logits).mean(axis=1)

    slope = (1e-3, 1e3)
    if model.sets is not None:
        codes = find_sets(model.sets, Y[rows])
        sharpness = optimize.minimize(set_loss, [1.0], bounds=[slope]).x[0] / spread
        return replace(model, sharpness=float(sharpness))
    shift = (None, None) if ranks else (0, 0)
    sharpness, offset = optimize.minimize(label_loss, [1.0, 0.0], bounds=[slope, shift]).x
    sharpness /= spread
    coef = model.coef.copy()
    coef[-1] += offset / sharpness
    # A label that never varied keeps its value and its rank, however odd a later row is.
    constant = Y.min(axis=0) == Y.max(axis=0)
    coef[:, constant] = 0
    coef[-1, constant] = (2.0 * Y[0, constant] - 1) * 1e3 / sharpness
    return replace(model, coef=coef, sharpness=float(sharpness))
