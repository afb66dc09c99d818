"""Edges whose odds ratio changes with a feature: a score test of the log odds ratio.

The edge's model gives each row an efficient score u_i with the variance V_i (`odds`, `steps`). In
each level s of a feature, δ_s = Σ w u / Σ w V says by how much the log odds ratio there differs.
Its variance comes from the larger of Σ w² u² and Σ w² V. Two tests share the level:

- Cochran's Q = Σ_s (δ_s - their mean)² / variance_s, on one df less than there are levels;
- the slope of δ_s on the levels' order, if they have one and are more than two.

With groups, the statistic is divided by the design effect along the direction that it found, and
referred to F. The p-values are corrected over all the edges and features.

Unlike the covariance of the residuals, the odds ratio does not change just because the rates do.

References
----------
Cochran (1954), The combination of estimates from different experiments.
"""

import math
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from ilf.data.features import FeatureSchema
from ilf.data.sample import Sample
from ilf.data.strata import Strata
from ilf.factors.corrections import adjust
from ilf.factors.inside.odds import RowScores, Size, degrees_of_freedom, quantile_of
from ilf.factors.inside.residuals import LabelResiduals

#: A level takes part if its δ has at most this variance: about two rows in its smallest cell.
_MOST_VARIANCE = 0.5
#: The part of the level for the slope, where it is tested. Any split holds the level.
_SLOPE_SHARE = 0.5
#: Features that stand for each other would all be named, so a tie gets only its surest few.
_MOST_FEATURES = 5

#: Fits two labels in each of some sets of rows, given as a mask of shape (sets, rows).
Estimate = Callable[[int, int, np.ndarray], RowScores[Size]]


class Modification(NamedTuple):
    """One edge's odds ratio in one level of a feature, and the test of that feature."""

    first: int
    second: int
    feature: Hashable
    level: str
    log_adjusted: float
    odds_ratio: float
    odds_ratio_low: float
    odds_ratio_high: float

    def renumbered(self, number: np.ndarray) -> "Modification":
        """The same with label j called ``number[j]``."""
        first, second = sorted(number[[self.first, self.second]].tolist())
        return self._replace(first=first, second=second)


class EdgeTests(NamedTuple):
    """Some edges' places in `PairTests`, and their log p-values as (edges, features), or NaN."""

    pairs: np.ndarray
    log_p: np.ndarray


class _Levels(NamedTuple):
    """Some features' levels: for each its feature, from 0, and its place in that one's order.

    ``by_feature``, of shape (features, levels), sums each feature's levels.
    """

    feature: np.ndarray
    place: np.ndarray
    has_order: np.ndarray
    by_feature: sparse.csr_array | np.ndarray


class _Tests(NamedTuple):
    """For each feature its better test, and for each level its part in that test. Edges are
    along the last axis.

    Attributes
    ----------
    statistic, df, share : the chi-square, its degrees of freedom, and its part of the level.
    contrast : the statistic is that of Σ_s contrast_s Σ_(i in s) w_i u_i.
    is_used : which levels took part.
    """

    statistic: np.ndarray
    df: np.ndarray
    share: np.ndarray
    contrast: np.ndarray
    is_used: np.ndarray

    def log_p(self, design_effect: float = 1.0, groups_df: float = math.inf) -> np.ndarray:
        """NaN where under two levels took part."""
        is_tested = self.df > 0
        statistic = (self.statistic / design_effect)[is_tested]
        df = self.df[is_tested]
        if math.isinf(groups_df):
            tail = special.chdtrc(df, statistic)
        else:
            tail = special.fdtrc(df, groups_df, statistic / df)
        log_p = np.full(is_tested.shape, np.nan)
        log_p[is_tested] = np.log((tail / self.share[is_tested]).clip(1e-300, 1))
        return log_p


class ModifierTests:
    """Tests each edge that it is given against all features, in the features' strata.

    Attributes
    ----------
    is_edge : for each pair of labels, as in `PairTests`.
    """

    def __init__(
        self, data: LabelResiduals, sample: Sample, strata: Strata, is_edge: np.ndarray
    ) -> None:
        self.is_edge = is_edge
        self._data = data
        self._sample = sample
        self._strata = strata
        stored = strata.levels
        marks = np.ones(len(stored.rows), dtype=np.float32)
        shape = (stored.first[-1], stored.n_rows)
        self._members = sparse.csr_array((marks, stored.rows, stored.row_start), shape)
        # The stored levels come first, and then each feature's commonest, which is not stored.
        features = np.arange(len(strata.variables))
        owner = features.repeat(np.diff(stored.first))
        place = np.arange(len(owner)) - stored.first[owner]
        place += place >= stored.n_below[owner]
        feature = np.append(owner, features)
        entries = np.ones(len(feature)), feature, np.arange(len(feature) + 1)
        self._levels = _Levels(
            feature=feature,
            place=np.append(place, stored.n_below),
            has_order=~sample.categorical[strata.variables - sample.n_labels],
            by_feature=sparse.csc_array(entries, (len(features), len(feature))).tocsr(),
        )
        self._tests: list[EdgeTests] = []

    def test(self, pairs: np.ndarray, found: RowScores[Size]) -> EdgeTests:
        """Test the edges among some pairs, as if rows were independent. -1 stands for no pair."""
        n_features = len(self._strata.variables)
        edges = np.flatnonzero((pairs >= 0) & self.is_edge[pairs])
        if n_features == 0 or len(edges) == 0:
            return EdgeTests(pairs[:0], np.empty((0, n_features)))
        terms = self._terms(found.scores[edges], found.variances[edges])
        totals = terms.sum(axis=2).astype(np.float64)
        # The others have too little for two levels.
        has_enough = totals[1] ** 2 * _MOST_VARIANCE >= 2 * totals[3]
        if not has_enough.any():
            return EdgeTests(pairs[:0], np.empty((0, n_features)))
        by_row = terms[:, has_enough].reshape(-1, terms.shape[2]).T
        sums = np.zeros((len(self._levels.feature), by_row.shape[1]))
        sums[:-n_features] = self._members @ by_row
        sums[-n_features:] = totals[:, has_enough].ravel() - self._levels.by_feature @ sums
        tests = _test(sums.reshape(len(sums), len(terms), -1), self._levels)
        return EdgeTests(pairs[edges[has_enough]], tests.log_p(self._data.inflation).T)

    def add(self, tests: EdgeTests) -> None:
        """Count these among the tests that `found` corrects for."""
        self._tests.append(tests)

    def found(
        self, estimate: Estimate, alpha: float, correction: str, schema: FeatureSchema | None
    ) -> tuple[Modification, ...]:
        """Those that pass."""
        if not self._tests:
            return ()
        pairs = np.concatenate([tests.pairs for tests in self._tests])
        log_p = np.vstack([tests.log_p for tests in self._tests])[np.argsort(pairs)]
        ends = np.column_stack(np.triu_indices(self._sample.n_labels, 1))[np.sort(pairs)].tolist()
        all_rows = np.ones((1, self._data.n_rows), dtype=bool)
        # 1. Each edge's surest features are tested again, with the groups and without the gaps.
        levels = {}
        is_passing = _adjusted(log_p, correction) <= math.log(alpha)
        for edge in np.flatnonzero(is_passing.any(axis=1)):
            found = estimate(ends[edge][0], ends[edge][1], all_rows)
            surest = np.argsort(log_p[edge], kind="stable")[:_MOST_FEATURES]
            for feature in surest[is_passing[edge, surest]]:
                again, levels[edge, feature] = self._test_again(found, feature)
                log_p[edge, feature] = max(log_p[edge, feature], again)
        # 2. Those that still pass get their ratio in each level.
        adjusted = _adjusted(log_p, correction)
        modifications = []
        for (edge, feature), codes in levels.items():
            if adjusted[edge, feature] > math.log(alpha):
                continue
            a, b = ends[edge]
            name = self._sample.names[self._strata.variables[feature]]
            named = list(self._named_levels(feature, codes, schema))
            is_in = np.array([rows for _, rows in named])
            ratios = estimate(a, b, is_in).size.ratios(quantile_of(self._data))
            log_adjusted = float(adjusted[edge, feature])
            for k, (text, _) in enumerate(named):
                sizes = {key: float(values[k]) for key, values in ratios._asdict().items()}
                modifications.append(Modification(a, b, name, text, log_adjusted, **sizes))
        return tuple(modifications)

    def _terms(self, scores: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """w u, w V, w² u² and w² V in the rows that have strata, (4, edges, rows)."""
        weights = self._data.weights
        if len(self._strata.rows) < len(weights):
            weights = weights[self._strata.rows]
            scores = scores.take(self._strata.rows, axis=1)
            variances = variances.take(self._strata.rows, axis=1)
        scores = weights * scores
        information = weights * variances
        return np.stack([scores, information, scores**2, weights * information])

    def _test_again(self, found: RowScores[Size], feature: int) -> tuple[float, list[int]]:
        """One feature's log p-value, and the codes of the levels that took part, in order."""
        data = self._data
        rows = self._strata.rows
        codes = self._strata.levels.codes(feature)
        is_known = ~np.isnan(self._sample.column(self._strata.variables[feature])[rows])
        terms = self._terms(found.scores, found.variances)[:, 0]
        sums = [np.bincount(codes, term * is_known) for term in terms]
        # The commonest level has the code 0, but stands last among its feature's levels.
        places = np.roll(self._levels.place[self._levels.feature == feature], 1)
        has_order = self._levels.has_order[[feature]]
        levels = _Levels(np.zeros_like(places), places, has_order, np.ones((1, len(places))))
        tests = _test(np.column_stack(sums)[:, :, None], levels)
        design_effect = data.inflation
        if data.clusters is not None:
            contrast = np.zeros(data.n_rows, dtype=np.float32)
            contrast[rows] = tests.contrast[codes, 0] * is_known
            variances = contrast**2 * found.variances[0]
            # The statistic already allows for the weights themselves.
            of_weights = (variances @ data.weights**2 + 1e-12) / (variances @ data.weights + 1e-12)
            of_both = float(data.design_effect(contrast * found.scores[0], variances))
            design_effect = max(of_both / of_weights, design_effect)
        log_p = np.nan_to_num(tests.log_p(design_effect, degrees_of_freedom(data))).item()
        return log_p, [code for code in np.argsort(places).tolist() if tests.is_used[code, 0]]

    def _named_levels(
        self, feature: int, codes: list[int], schema: FeatureSchema | None
    ) -> Iterator[tuple[str, np.ndarray]]:
        """Each level's name and rows. The open ends give away no row's extreme value."""
        variable = self._strata.variables[feature]
        column = self._sample.column(variable)
        in_strata = column[self._strata.rows]
        code_of_row = self._strata.levels.codes(feature)

        def spell(value: float) -> str:
            name = self._sample.names[variable]
            return f"{value:.4g}" if schema is None else schema.spell(name, value)

        for code in codes:
            values = in_strata[code_of_row == code]
            below = in_strata[in_strata < values.min()].max(initial=-np.inf)
            highest = values.max()
            if values.min() == highest:
                yield spell(highest), column == highest
            elif below == -np.inf:
                yield f"up to {spell(highest)}", column <= highest
            elif highest == np.nanmax(in_strata):
                yield f"over {spell(below)}", column > below
            else:
                is_in = (below < column) & (column <= highest)
                yield f"over {spell(below)} to {spell(highest)}", is_in


def _adjusted(log_p: np.ndarray, correction: str) -> np.ndarray:
    """Corrected over those that were tested. The others get 0."""
    is_tested = ~np.isnan(log_p)
    adjusted = np.zeros_like(log_p)
    adjusted[is_tested] = adjust(log_p[is_tested], correction)
    return adjusted


def _test(sums: np.ndarray, levels: _Levels) -> _Tests:
    """From each level's sums of `ModifierTests._terms`, (levels, 4, edges)."""
    scores, information, observed_variance, modelled_variance = sums.swapaxes(0, 1)
    information = information.clip(1e-12)
    precision = information**2 / np.maximum(observed_variance, modelled_variance).clip(1e-12)
    is_used = precision * _MOST_VARIANCE >= 1
    precision = precision * is_used

    def by_feature(values: np.ndarray) -> np.ndarray:
        return np.asarray(levels.by_feature @ values)

    def centred(values: np.ndarray) -> np.ndarray:
        means = by_feature(precision * values) / by_feature(precision).clip(1e-12)
        return np.asarray(values - means[levels.feature])

    shifts = centred(scores / information)
    places = centred(levels.place[:, None])
    df = by_feature(is_used) - 1
    cochran = by_feature(precision * shifts**2)
    slope = by_feature(precision * places * shifts) ** 2
    slope /= by_feature(precision * places**2).clip(1e-12)
    has_slope = levels.has_order[:, None] & (df > 1)
    slope_p = special.erfc(np.sqrt(slope[has_slope] / 2))
    cochran_p = special.chdtrc(df[has_slope], cochran[has_slope])
    is_slope = has_slope.copy()
    is_slope[has_slope] = slope_p * (1 - _SLOPE_SHARE) < cochran_p * _SLOPE_SHARE
    slope_share = _SLOPE_SHARE * has_slope
    return _Tests(
        statistic=np.where(is_slope, slope, cochran),
        df=np.where(is_slope, 1, df),
        share=np.where(is_slope, slope_share, 1 - slope_share),
        contrast=np.where(is_slope[levels.feature], places, shifts) * precision / information,
        is_used=is_used,
    )
