"""Test one label against others, given all features and perhaps some further labels.

Each pair uses the rows in which both labels are observed: a missing cell has no error and no
variance, so it adds nothing to a statistic or to its spread. That holds the level if being missing
depends on the features at most, however the labels' gaps go together.
"""

import math
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from ilf.data.chunks import row_chunks
from ilf.data.label_sets import with_gaps
from ilf.data.levels import as_levels
from ilf.data.sample import Sample
from ilf.data.strata import Strata
from ilf.independence.base import Evidence
from ilf.independence.residual.adjusting import Adjuster
from ilf.independence.residual.covariance import Residuals, covariance_tests
from ilf.independence.residual.design_effects import RowDesign
from ilf.independence.residual.modifiers import Modifiers, make_modifiers, modifier_tests
from ilf.independence.residual.several_values import combine
from ilf.independence.residual.sums import ErrorSum, sum_test
from ilf.marginals import Marginals

#: The part of a pair's level that goes to the overall covariance. Modifiers share the rest.
#: Any split holds the level; this one was tuned for power on the synthetic generators.
_OVERALL_SHARE = 0.7
#: Below this sum of v_a v_b, a z-score is far from normal, and no dependence shows within strata.
_LEAST_INFORMATION = 2.0
#: Stratum entries times pairs: this bounds the time, by trying fewer features as modifiers.
_MODIFIER_WORK = 1e10


class LabelPairs:
    """The residuals of a sample's labels, and the tests between them.

    Attributes
    ----------
    questions : Dichotomies
    residuals : Residuals of the questions, with 0 where one is not observed.
    design : RowDesign, or None if the rows are independent and count alike.
    """

    def __init__(self, sample: Sample, models: Marginals) -> None:
        self._sample, self.questions = sample, models.questions
        self.residuals = Residuals.of(self.questions.sample, models.within or models)
        self.design, self._rows = None, models.strata.rows
        inflation = None if models.within is None else models.within.inflation
        if any(part is not None for part in (sample.weights, sample.groups, inflation)):
            self.design = RowDesign(sample, *self.residuals[:2], inflation)
        self._weights = (
            np.ones(sample.n_rows, np.float32) if self.design is None else self.design.weights
        )
        self._adjuster = Adjuster(self.questions, self.residuals, self._weights)
        p = self.residuals.p
        chances = (p[:, self._rows[rows]] for rows in row_chunks(len(self._rows), len(p)))
        self._informative = _gram(own * (1 - own) for own in chances) >= _LEAST_INFORMATION
        uses = Counter(feature for found in models.features for feature in found)
        by_use = np.argsort([-uses[v] for v in models.strata.variables.tolist()], kind="stable")
        entries = _MODIFIER_WORK / max(np.triu(self._informative, 1).sum(), 100)
        self._modifiers = make_modifiers(models.strata, by_use, entries)

    def test(self, label: int, candidates: np.ndarray, given: np.ndarray) -> Evidence:
        """The label against each candidate, given the features and the labels ``given``."""
        own, theirs = self.questions.of_labels([label]), self.questions.of_labels(candidates)
        target, others, positions = self.residuals.take(own), self.residuals, theirs
        families = [self._modifiers]
        if len(given):
            target, *adjusted = (
                self._adjuster.residuals(v, given) for v in [label, *candidates.tolist()]
            )
            others = Residuals(*map(np.concatenate, zip(*adjusted, strict=True)))
            positions = np.arange(len(theirs))
            families.append(make_modifiers(self._label_strata, given, 30 * len(self._rows)))
        families = [family for family in families if len(family.variable)]
        n_questions = np.diff(self.questions.first)[candidates]
        starts = np.cumsum(n_questions) - n_questions
        log_p, correlations = self._overall(target, others, positions)
        if self._sample.observed is not None or self.design is not None:
            # A label's first question is asked wherever the label is observed.
            is_seen = others.p[positions[starts].repeat(n_questions)] > 0
            correlations = self._correlations(
                target.errors, target.p[0] > 0, others.errors[positions], is_seen
            )
        informative = self._informative[np.ix_(own, theirs)]
        found = [
            self._with_modifiers(
                target.take(k),
                others,
                positions,
                log_p[k],
                correlations[k],
                informative[k],
                families,
            )
            for k in range(len(own))
        ]
        if len(own) == 1 and len(theirs) == len(candidates):
            return found[0]
        if self.design is not None and self.design.has_dependent_rows:
            informative[:] = False  # the questions' z-scores are then correlated
        verdicts = []
        for candidate, part in zip(
            candidates, map(slice, starts, starts + n_questions), strict=True
        ):
            tests = Evidence.stack([row.take(part) for row in found])
            if len(tests.log_p) > 1:
                other = others.take(positions[part])
                summed = log_p[:, part][informative[:, part]]
                n_rows = int(np.count_nonzero(target.p[0] * other.p[0]))
                trend = self._trend(label, target, candidate, other)
                tests = combine(tests, summed, correlations[:, part], trend, n_rows)
            verdicts.append(tests)
        return Evidence.stack(verdicts)

    def fading(self) -> np.ndarray:
        """For each two labels, 1 - their covariance / that under the quarter's models, from 0."""
        roots = np.sqrt(self._weights)
        full, quarter = (
            _gram(values[:, rows] * roots[rows] for rows in row_chunks(len(roots), len(values)))
            for values in self.residuals[::2]
        )
        scale, starts = (
            np.sqrt(np.outer(full.diagonal(), full.diagonal())) + 1,
            self.questions.first[:-1],
        )
        size, earlier = (
            np.add.reduceat(np.add.reduceat(full * gram / scale**2, starts, 0), starts, 1)
            for gram in (full, quarter)
        )
        return np.asarray(1 - size / np.maximum(earlier, size + 1e-30))

    def _overall(self, target: Residuals, others: Residuals, positions: np.ndarray) -> np.ndarray:
        """Log p-values and plain correlations: (2, the target's questions, the others')."""
        singles = [target.take(k) for k in range(len(target.p))]
        if self.design is None:
            return np.stack([covariance_tests(own, others, positions) for own in singles], axis=1)
        found = np.zeros((2, len(singles), len(positions)))
        sums = [ErrorSum.of(own, np.ones(1), self.design) for own in singles]
        for k, position in enumerate(positions):
            other = ErrorSum.of(others.take(position), np.ones(1), self.design)
            found[0, :, k] = [sum_test(own, other, self.design) for own in sums]
        return found

    def _correlations(
        self, a: np.ndarray, a_is_seen: np.ndarray, b: np.ndarray, b_is_seen: np.ndarray
    ) -> np.ndarray:
        """Each row of a with each row of b, weighted, on the rows in which both are seen."""
        a_squares = (a * a * self._weights) @ b_is_seen.T.astype(np.float32)
        b_squares = (b * b) @ (self._weights * a_is_seen)
        scale = np.sqrt(np.maximum(a_squares, 1) * np.maximum(b_squares, 1))
        return np.asarray((a * self._weights) @ b.T / scale, dtype=np.float64)

    def _with_modifiers(
        self,
        target: Residuals,
        others: Residuals,
        positions: np.ndarray,
        overall_log_p: np.ndarray,
        correlation: np.ndarray,
        is_informative: np.ndarray,
        families: list[Modifiers],
    ) -> Evidence:
        """One question against others: the overall test, or a modifier's where that is stronger."""
        log_p, effect, sign = (
            overall_log_p.copy(),
            np.abs(correlation),
            np.sign(correlation).astype(int),
        )
        modifier = np.full(len(positions), -1)
        wanted = np.flatnonzero(is_informative & bool(families))
        log_p[wanted] = np.minimum(log_p[wanted] - math.log(_OVERALL_SHARE), 0)
        if len(wanted) == 0:
            families = []
        for family in families:
            within, *details = modifier_tests(
                target, others, positions[wanted], family, self.design
            )
            within += math.log(len(families) / (1 - _OVERALL_SHARE))
            wins = within < log_p[wanted]
            for values, better in zip(
                (log_p, modifier, effect, sign), (within, *details), strict=True
            ):
                values[wanted[wins]] = better[wins]
        return Evidence(log_p, effect=effect, sign=sign, modifier=modifier)

    def _trend(
        self, label: int, target: Residuals, candidate: int, other: Residuals
    ) -> tuple[float, float] | None:
        """The log p-value and the correlation of two ordered labels' residual ranks."""
        if not self._sample.ordered[[label, candidate]].all():
            return None
        a, b = (
            ErrorSum.of(own, 2 * self.questions.steps[self.questions.of_labels([v])], self.design)
            for v, own in ((label, target), (candidate, other))
        )
        correlation = self._correlations(a.errors[None], a.p[0] > 0, b.errors[None], b.p[:1] > 0)
        return sum_test(a, b, self.design), correlation.item()

    @cached_property
    def _label_strata(self) -> Strata:
        levels = as_levels(with_gaps(self._sample.labels, self._sample.observed)[self._rows])
        return Strata(self._rows, np.arange(self._sample.n_labels), levels)


def _gram(parts: Iterable[np.ndarray]) -> np.ndarray:
    """A @ A.T, from the columns of A in parts, so that no copy of the whole is needed."""
    return np.asarray(sum(part @ part.T for part in parts))
