"""A label's residuals once other labels are given too."""

from functools import cached_property

import numpy as np

from ilf.data.dichotomies import Dichotomies
from ilf.independence.residual.covariance import Residuals
from ilf.marginals.given_labels import refit_given

#: A label is adjusted for at most this many others: those whose errors go most with its own.
_MOST_ADJUSTERS = 8
#: A missing label blocks no path, so a row is left out if it lacks one of a label's closest
#: adjusters: at most this many, each with this z-score. More would leave too few rows.
_MOST_REQUIRED, _REQUIRED_Z = 2, 4.0


class Adjuster:
    """Refits each question's model with some given labels, and remembers the results."""

    def __init__(
        self, questions: Dichotomies, residuals: Residuals, weights: np.ndarray | None
    ) -> None:
        self._questions, self._residuals, self._weights = questions, residuals, weights
        self._known: dict[tuple[int, tuple[int, ...]], Residuals] = {}

    def residuals(self, label: int, given: np.ndarray) -> Residuals:
        """Those of the label's questions, each field (questions, rows)."""
        n_rows, own = self._questions.sample.n_rows, self._questions.of_labels([label])
        others = given[given != label]
        z = self._closeness[label, others] * np.sqrt(n_rows)
        best = np.argsort(-z, kind="stable")[:_MOST_ADJUSTERS]
        if len(others) > 3:  # among many, those that look unrelated would only add noise
            best = best[z[best] > 2]
        chosen = tuple(sorted(others[best].tolist()))
        if not chosen:
            return self._residuals.take(own)
        if (found := self._known.get((label, chosen))) is None:
            if len(self._known) * n_rows > 2**23:
                self._known = {}
            required = others[best[z[best] > _REQUIRED_Z][:_MOST_REQUIRED]]
            adjusters = self._residuals.take(self._questions.of_labels(chosen))
            refitted = [self._refit(q, adjusters, self._questions.first[required]) for q in own]
            found = self._known[label, chosen] = Residuals(*np.stack(refitted, axis=1))
        return found

    def _refit(self, question: int, adjusters: Residuals, required: np.ndarray) -> Residuals:
        answers, own = self._questions.sample, self._residuals.take(question)
        y = np.ascontiguousarray(answers.labels[:, question], dtype=np.uint8)
        is_used = answers.rows_with([question, *required]).astype(np.float32)
        weights = is_used if self._weights is None else is_used * self._weights
        p = refit_given(y, own.p, adjusters.errors, adjusters.p, weights)
        return Residuals((y - p) * is_used, p * is_used, (own.quarter + own.p - p) * is_used)

    @cached_property
    def _closeness(self) -> np.ndarray:
        """For each two labels, the strongest correlation between their questions' errors."""
        gram = self._residuals.errors @ self._residuals.errors.T
        scale, starts = np.sqrt(np.maximum(gram.diagonal(), 1)), self._questions.first[:-1]
        sizes = np.abs(gram / np.outer(scale, scale))
        return np.maximum.reduceat(np.maximum.reduceat(sizes, starts, 0), starts, 1)
