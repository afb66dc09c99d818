"""A label's residuals once other labels are given too."""

from functools import cached_property

import numpy as np

from ilf.data.dichotomies import Dichotomies
from ilf.independence.residual.residuals import Residuals
from ilf.independence.residual.screening import covariance_z
from ilf.marginals.given_labels import GivenLabels, Regressors
from ilf.marginals.protocol import probabilities

# These constants were tuned on the synthetic generators.
#: A label is adjusted for at most this many others: those whose residuals go most with its own.
_MOST_ADJUSTERS = 8
#: Up to this many given labels all count. Among more, one under this z-score only adds noise.
_FEW_GIVEN = 3
_LEAST_Z = 2.0
#: A missing label blocks no path, so a row is left out if it lacks one of a label's closest
#: adjusters: at most this many, each with this z-score. More would leave too few rows.
_MOST_REQUIRED = 2
_REQUIRED_Z = 4.0
#: Results are remembered up to this many rows in all.
_MOST_REMEMBERED = 2**23


class Adjuster:
    """Refits each dichotomy as a `GivenLabels` model, and remembers the results."""

    def __init__(
        self, dichotomies: Dichotomies, residuals: Residuals, weights: np.ndarray | None
    ) -> None:
        self._dichotomies = dichotomies
        self._residuals = residuals
        self._weights = weights
        self._remembered: dict[tuple[int, tuple[int, ...]], Residuals] = {}

    def residuals(self, label: int, given: np.ndarray) -> Residuals:
        """Those of the label's dichotomies, each field (dichotomies, rows)."""
        own = self._dichotomies.of_labels([label])
        others = given[given != label]
        z = self._z[label]
        closest = others[np.argsort(-z[others], kind="stable")[:_MOST_ADJUSTERS]]
        if len(others) > _FEW_GIVEN:
            closest = closest[z[closest] > _LEAST_Z]
        if len(closest) == 0:
            return self._residuals.take(own)
        adjusters = tuple(sorted(closest.tolist()))
        if (label, adjusters) not in self._remembered:
            if len(self._remembered) * self._dichotomies.sample.n_rows > _MOST_REMEMBERED:
                self._remembered = {}
            required = closest[z[closest] > _REQUIRED_Z][:_MOST_REQUIRED]
            self._remembered[label, adjusters] = self._refit(own, adjusters, required)
        return self._remembered[label, adjusters]

    def _refit(
        self, own: np.ndarray, adjusters: tuple[int, ...], required: np.ndarray
    ) -> Residuals:
        answers = self._dichotomies.sample
        regressors = Regressors(self._residuals.values, self._residuals.p)
        terms = self._dichotomies.of_labels(adjusters).tolist()
        before = self._residuals.take(own)
        y = np.ascontiguousarray(answers.labels[:, own].T, dtype=np.uint8)
        p = np.empty_like(before.p)
        # A label's first dichotomy is known wherever the label is.
        has_required = answers.rows_with(self._dichotomies.first[required])
        is_used = ((before.p > 0) & has_required).astype(np.float32)
        weights = is_used if self._weights is None else is_used * self._weights
        for k in range(len(own)):
            model = GivenLabels(y[k], before.p[k], weights[k], regressors).add(terms)
            p[k] = probabilities(model.in_all_rows(model.logits))
        return before._replace(
            values=(y - p) * is_used,
            p=p * is_used,
            missed=before.missed * is_used,
        )

    @cached_property
    def _z(self) -> np.ndarray:
        """For each two labels, the largest z-score between their dichotomies."""
        z = np.abs(covariance_z(self._residuals.values, self._residuals.values))
        starts = self._dichotomies.first[:-1]
        by_label = np.maximum.reduceat(z, starts, axis=0)
        return np.maximum.reduceat(by_label, starts, axis=1)
