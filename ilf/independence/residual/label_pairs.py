"""Test labels against labels, given all features and perhaps some further labels.

For each pair of dichotomies there are two tests, which share its alpha: the overall `covariance`,
and that of a `changing_sign`. `several_values` then joins the dichotomies of two labels.

Each pair uses the rows in which both labels are observed: a missing cell has no residual and no
variance, so it adds nothing to a statistic or to its spread. That holds the level if being missing
depends on the features at most, however the labels' gaps go together.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ilf._numerics.tails import chi2_log_tails
from ilf.data.chunks import row_chunks
from ilf.data.label_sets import with_gaps
from ilf.data.levels import as_levels
from ilf.data.sample import Sample
from ilf.data.strata import Strata
from ilf.independence.base import Evidence
from ilf.independence.residual.adjusting import Adjuster
from ilf.independence.residual.changing_sign import changing_sign_tests
from ilf.independence.residual.covariance import covariance_tests
from ilf.independence.residual.design_effects import RowDesign
from ilf.independence.residual.model_error import ModelError
from ilf.independence.residual.modifiers import Modifiers, make_modifiers
from ilf.independence.residual.residuals import Residuals, Scores, shared_sums, weighted_gram
from ilf.independence.residual.several_values import Tables, Trends, combine
from ilf.marginals import Marginals
from ilf.marginals.blanks import find_blanks
from ilf.marginals.drift import without_drift

#: The part of a pair's alpha that goes to the overall covariance. A changing sign gets the rest.
#: Any split holds the level; this one was tuned for power on the synthetic generators.
_OVERALL_SHARE = 0.8
#: A changing sign is looked at only where it could give two labels a p-value below this, which was
#: set for speed. Elsewhere the overall covariance's p-value stands.
_MOST_P_OF_A_SIGN = 0.1
#: Below this sum of v_a v_b, a z-score is far from normal, and no dependence shows within strata.
#: A convention, like an expected count of 2 in a table's cell.
_LEAST_INFORMATION = 2.0
#: A pair is judged if this correlation would be as plain as in so many independent rows, or in
#: half of all. A convention: with fewer, it is missed about as often as it is found.
_CLEAR_CORRELATION = 0.4
_FEWEST_ROWS = 60
#: Stratum entries times pairs: this bounds the time, by trying fewer features as modifiers.
_MODIFIER_WORK = 1e10
_FEWEST_PAIRS_COUNTED = 100
#: Given labels are tried as modifiers up to this many entries a row, which bounds the time too.
_GIVEN_ENTRIES_PER_ROW = 30


class _Side(NamedTuple):
    """Some labels. Label k has the dichotomies ``first[k]:first[k + 1]`` of the next fields.

    ``is_observed`` is (labels, rows), as 0 and 1.
    """

    labels: np.ndarray
    first: np.ndarray
    dichotomies: np.ndarray
    residuals: Residuals
    scores: Scores
    is_observed: np.ndarray


class LabelPairs:
    """The residuals of a sample's labels, and the tests between them.

    Attributes
    ----------
    dichotomies : Dichotomies
    residuals : Residuals of the dichotomies.
    design : RowDesign
    steady : the label models, with the labels' drift taken out.
    blanks : what blank features hide, or None.
    """

    def __init__(self, sample: Sample, models: Marginals) -> None:
        self._sample = sample
        self._rows = models.strata.rows
        self.dichotomies = models.dichotomies
        self._leads = self.dichotomies.leading(sample.ordered)
        models = without_drift(sample, models)
        self.steady = models
        self.residuals = Residuals.of(models)
        blanks = find_blanks(sample, models)
        self.blanks = blanks
        if blanks is not None:
            owner = self.dichotomies.owner
            self.residuals = self.residuals.with_blanks(blanks.is_used[owner], blanks.hidden[owner])
        self._lacks_rows = blanks is not None and not blanks.is_used.all()
        inflation = None if models.within is None else models.within.inflation
        self.design = RowDesign(sample, self.residuals, inflation)
        self._adjuster = Adjuster(self.dichotomies, self.residuals, self.design.weights)
        self._is_informative = self._information() >= _LEAST_INFORMATION
        self._feature_modifiers = self._most_used_features(models)

    def test(
        self, first: np.ndarray, second: np.ndarray, given: np.ndarray, wanted: np.ndarray
    ) -> Evidence:
        """Matrices for the labels ``first`` against ``second``, given X and the labels ``given``.

        Only the entries that are ``wanted`` hold a test.
        """
        a = self._side(first, given)
        b = a if np.array_equal(first, second) else self._side(second, given)
        tables = Tables(a.first, b.first)
        is_wanted = tables.expand(wanted)
        is_informative = self._is_informative[np.ix_(a.dichotomies, b.dichotomies)] & is_wanted

        tests = covariance_tests(a.scores, b.scores, self.design, is_wanted)
        log_p = tests.log_p
        a_squares = self._squares(a.scores.values, b).repeat(np.diff(b.first), axis=1)
        b_squares = self._squares(b.scores.values, a).repeat(np.diff(a.first), axis=1)
        correlations = tests.products / np.sqrt(a_squares * b_squares.T)
        cells = Evidence(
            log_p.copy(),
            effect=np.abs(correlations),
            sign=np.sign(correlations).astype(int),
            modifier=np.full(log_p.shape, -1),
        )
        is_tried = is_informative & np.outer(self._leads[a.dichotomies], self._leads[b.dichotomies])
        levels = np.where(is_tried, _MOST_P_OF_A_SIGN / tables.expand(tables.sizes), 0)
        self._add_changing_signs(cells, a, b, given, levels, tests.error)
        n_rows = shared_sums(a.is_observed, b.is_observed, self.design.weights)
        design_effects = tests.design_effects[np.ix_(a.first[:-1], b.first[:-1])]
        has_power = self._have_power(n_rows / design_effects)
        df = np.where(has_power, np.nan, 0)
        if (tables.sizes == 1).all():
            return cells._replace(df=df)

        # Where rows depend on each other, so do the dichotomies' z-scores.
        is_summable = is_informative & (not self.design.has_dependent_rows)
        combined = combine(
            tables,
            cells,
            summable_log_p=np.where(is_summable, log_p, np.nan),
            correlations=correlations,
            trends=self._trends(a, b, wanted & (tables.sizes > 1)),
            n_rows=n_rows,
        )
        return combined._replace(df=df)

    def fading(self) -> np.ndarray:
        """For each two labels, 1 - their correlation / that under the quarter's models, from 0."""

        def correlations(values: np.ndarray) -> np.ndarray:
            products = weighted_gram(values, self.design.weights)
            scale = np.sqrt(np.outer(products.diagonal(), products.diagonal())) + 1
            return np.asarray(products / scale)

        leading = self.residuals if self._leads.all() else self.residuals.take(self._leads)
        first = np.cumsum([0, *self._leads])[self.dichotomies.first]
        tables = Tables(first, first)
        full = correlations(leading.values)
        now = tables.reduce(np.add, full * full)
        earlier = tables.reduce(np.add, full * correlations(leading.quarter))
        return np.asarray(1 - now / np.maximum(earlier, now + 1e-30))

    def _have_power(self, n_rows: np.ndarray) -> np.ndarray:
        """Whether groups, weights and blanks leave a fair chance, in so many effective rows."""
        if self.design.is_simple and not self._lacks_rows:
            return np.ones(n_rows.shape, dtype=bool)
        fewest = min(_FEWEST_ROWS, self._sample.n_rows / 2)
        needed = chi2_log_tails(np.array(_CLEAR_CORRELATION**2 * fewest), 1)
        reached = self.design.to_student(chi2_log_tails(_CLEAR_CORRELATION**2 * n_rows, 1))
        return np.asarray(reached <= needed)

    def _side(self, labels: np.ndarray, given: np.ndarray) -> _Side:
        dichotomies = self.dichotomies.of_labels(labels)
        first = np.cumsum([0, *np.diff(self.dichotomies.first)[labels]])
        if len(given):
            adjusted = [self._adjuster.residuals(label, given) for label in labels.tolist()]
            residuals = Residuals.joined(adjusted)
        elif (np.diff(dichotomies) == 1).all():  # a run needs no copy
            residuals = self.residuals.take(slice(dichotomies[0], dichotomies[-1] + 1))
        else:
            residuals = self.residuals.take(dichotomies)
        # A first dichotomy is asked wherever its label is observed.
        is_observed = (residuals.p[first[:-1]] > 0).astype(np.float32)
        return _Side(labels, first, dichotomies, residuals, Scores.each(residuals), is_observed)

    def _add_changing_signs(
        self,
        cells: Evidence,
        a: _Side,
        b: _Side,
        given: np.ndarray,
        levels: np.ndarray,
        error: ModelError,
    ) -> None:
        """Put a modifier's test in ``cells`` where it is stronger, and below the pair's level.

        A pair of dichotomies with a level of 0 is not tried, and keeps all its alpha.
        """
        families = [self._feature_modifiers]
        if len(given):
            most_entries = _GIVEN_ENTRIES_PER_ROW * len(self._rows)
            families.append(make_modifiers(self._label_strata, given, most_entries))
        families = [family for family in families if len(family.variable)]
        is_tried = levels > 0
        if not families or not is_tried.any():
            return
        cells.log_p[is_tried] = np.minimum(cells.log_p[is_tried] - math.log(_OVERALL_SHARE), 0)
        log_levels = np.log(levels, where=is_tried, out=np.full(levels.shape, -np.inf))
        log_share = math.log((1 - _OVERALL_SHARE) / len(families))
        for family in families:
            to_beat = np.minimum(cells.log_p, log_levels) + log_share
            found = changing_sign_tests(
                a.residuals, b.residuals, to_beat, error, family, self.design
            )
            wins = found.log_p < to_beat
            cells.log_p[wins] = found.log_p[wins] - log_share
            cells.effect[wins] = found.effect[wins]
            cells.sign[wins] = found.sign[wins]
            cells.modifier[wins] = found.modifier[wins]

    def _trends(self, a: _Side, b: _Side, wanted: np.ndarray) -> Trends:
        """The covariance test between the residual ranks of ordered labels."""
        exists = wanted & np.outer(self._sample.ordered[a.labels], self._sample.ordered[b.labels])
        # Doubled, so that a binary label's rank is its residual.
        steps = 2 * self.dichotomies.steps
        a_ranks = a.scores.summed(steps[a.dichotomies], a.first)
        b_ranks = b.scores.summed(steps[b.dichotomies], b.first)
        tests = covariance_tests(a_ranks, b_ranks, self.design, exists)
        a_squares = self._squares(a_ranks.values, b)
        b_squares = self._squares(b_ranks.values, a)
        return Trends(exists, tests.log_p, tests.products / np.sqrt(a_squares * b_squares.T))

    def _squares(self, values: np.ndarray, other: _Side) -> np.ndarray:
        """Σ_i w_i values_i², over the rows that have each label of the other side.

        A floor of 1 keeps two labels that the features determine from correlating by rounding.
        """
        return np.maximum(shared_sums(values**2, other.is_observed, self.design.weights), 1)

    def _information(self) -> np.ndarray:
        """Σ_i v_a v_b for each two dichotomies, over the rows that the strata hold."""
        n_dichotomies = len(self.residuals.p)
        information = np.zeros((n_dichotomies, n_dichotomies), dtype=np.float32)
        for some in row_chunks(len(self._rows), n_dichotomies):
            variances = self.residuals.in_rows(self._rows[some]).variances
            information += variances @ variances.T
        return information

    def _most_used_features(self, models: Marginals) -> Modifiers:
        """As many features as time allows, and first those that most labels' models use."""
        by_use = models.features_by_use()
        n_pairs = max(
            np.triu(self._is_informative[self._leads][:, self._leads], 1).sum(),
            _FEWEST_PAIRS_COUNTED,
        )
        return make_modifiers(models.strata, by_use, _MODIFIER_WORK / n_pairs)

    @cached_property
    def _label_strata(self) -> Strata:
        levels = as_levels(with_gaps(self._sample.labels, self._sample.observed)[self._rows])
        return Strata(self._rows, np.arange(self._sample.n_labels), levels)
