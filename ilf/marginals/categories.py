"""Categories with so many levels that each has few rows, such as a postcode.

No model learns a level's effect from a few rows, and what two labels' models both miss looks like
dependence. So the other models leave such a category out, and a test compares rows only within a
level: it gets each label's probability given the level's total, as in conditional logistic
regression. ilf approximates that by a free intercept per level and a refitted slope,

    logit p' = u_level + b logit p,

which is exact for levels of two rows, and again as levels grow.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import log_ndtr

from ilf._numerics.logistic import sigmoid
from ilf.data.clusters import Clusters
from ilf.data.folds import Fold
from ilf.data.sample import Sample
from ilf.data.strata import Strata
from ilf.marginals.protocol import Marginals, WithinLevels, probabilities

#: A category is large with more levels than the first number and fewer rows a level than the
#: second, or with more levels than the third. Tuned on synthetic level effects.
_MANY_LEVELS = 32
_FEW_ROWS = 100
_MOST_LEVELS = 256
#: Comparing within levels costs a row of each, so it needs a hint that levels matter: this z-score.
_HINT = 2.0
_N_STEPS = 30
#: Guards for the numerics: the longest Newton steps of the slope and of an intercept, the largest
#: effect of a level on a logit, and the least share of a row that the levels' totals leave.
_LONGEST_SLOPE_STEP = 0.3
_LONGEST_INTERCEPT_STEP = 1.0
_LARGEST_EFFECT = 4.0
_LEAST_SHARE_LEFT = 0.2


class LargeCategories:
    """A sample's large categories. ``positions`` are their places in the strata."""

    def __init__(self, sample: Sample, strata: Strata) -> None:
        n_levels = np.diff(strata.levels.first) + 1
        is_thin = (n_levels > _MANY_LEVELS) & (n_levels * _FEW_ROWS > len(strata.rows))
        is_large = is_thin | (n_levels > _MOST_LEVELS)
        self.positions = np.flatnonzero(
            is_large & sample.categorical[strata.variables - sample.n_labels]
        )
        self._levels = {
            variable: Clusters(sample.column(variable))
            for variable in strata.variables[self.positions].tolist()
        }

    def added_to(
        self, models: Marginals, weights: np.ndarray | None, folds: Sequence[Fold]
    ) -> Marginals:
        """Complete models that lack these categories. ``weights`` is (rows, dichotomies)."""
        if not self._levels:
            return models
        Y = models.dichotomies.sample.labels.T
        W = np.ones_like(models.p) if weights is None else weights.T
        logits = models.logits
        features = [dict(own) for own in models.features]
        relevant = []
        for variable, levels in self._levels.items():
            z, variance = _level_effects(levels, W * (Y - models.p), W * models.p * (1 - models.p))
            if max(z.max(), z.sum() / np.sqrt(len(z))) > _HINT:
                relevant.append(levels)
            for dichotomy in np.flatnonzero(z > _HINT):
                own = features[models.dichotomies.owner[dichotomy]]
                log_p = log_ndtr(-z[dichotomy])
                own[variable] = min(own.get(variable, 0.0), float(log_p))
                logits[dichotomy] += _shrunk_effects(
                    levels,
                    Y[dichotomy],
                    logits[dichotomy],
                    W[dichotomy],
                    variance[dichotomy],
                    folds,
                )
        if not relevant:
            return models
        p = np.array([_within(relevant, Y[d], models.p[d], W[d]) for d in range(len(Y))])
        quarter_p = np.array(
            [_within(relevant, Y[d], models.quarter_p[d], W[d]) for d in range(len(Y))]
        )
        # A level's total uses up one of its observed rows.
        share = 1.0 if models.dichotomies.sample.observed is None else (W > 0).mean()
        used_up = sum(1 / np.maximum(share * own.sizes, 2)[own.of_row] for own in relevant)
        within = WithinLevels(
            p, quarter_p, (1 / np.maximum(1 - used_up, _LEAST_SHARE_LEFT)).astype(np.float32)
        )
        held_out = np.array([probabilities(own) for own in logits])
        return replace(models, p=held_out, features=features, within=within)


def _level_effects(
    levels: Clusters, residuals: np.ndarray, variances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each dichotomy's z-score for effects of the levels, and their variance on the logit scale.

    This is the score test of a variance component: Σ e_i e_j over the pairs of rows in a level.
    """

    def over_pairs(values: np.ndarray) -> np.ndarray:
        return np.asarray((levels.sums(values) ** 2 - levels.sums(values**2)).sum(axis=1))

    shared = over_pairs(residuals)
    expected = over_pairs(variances)
    observed = over_pairs(residuals**2)
    return shared / np.sqrt(2 * np.maximum(expected, observed) + 1), shared / (expected + 1e-9)


def _shrunk_effects(
    levels: Clusters,
    y: np.ndarray,
    logits: np.ndarray,
    weights: np.ndarray,
    variance: float,
    folds: Sequence[Fold],
) -> np.ndarray:
    """Each row's level's effect, from the other folds: Σ e / (Σ p (1 - p) + 1 / variance)."""
    p = sigmoid(logits)
    effects = np.zeros_like(logits)
    for fold in folds:
        seen = np.zeros_like(weights)
        seen[fold.train] = weights[fold.train]
        shifts = levels.sums(seen * (y - p)) / (levels.sums(seen * p * (1 - p)) + 1 / variance)
        effects[fold.predict] = shifts[levels.of_row[fold.predict]].clip(
            -_LARGEST_EFFECT, _LARGEST_EFFECT
        )
    return effects


def _within(
    categories: list[Clusters], y: np.ndarray, p: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Fit the intercepts and the slope by Newton steps, in turn."""
    start = np.log(p.clip(1e-6) / (1 - p).clip(1e-6))
    logits = start.copy()
    for _ in range(_N_STEPS):
        for levels in categories:
            p = sigmoid(logits)
            variances = weights * p * (1 - p)
            residuals = weights * (y - p)
            information = levels.sums(variances) + 1e-6
            centred = start - (levels.sums(variances * start) / information)[levels.of_row]
            slope_step = residuals @ centred / (variances @ centred**2 + 1)
            logits += np.clip(slope_step, -_LONGEST_SLOPE_STEP, _LONGEST_SLOPE_STEP) * centred
            logits += (levels.sums(residuals) / information).clip(
                -_LONGEST_INTERCEPT_STEP, _LONGEST_INTERCEPT_STEP
            )[levels.of_row]
    return sigmoid(logits).clip(1e-6, 1 - 1e-6).astype(np.float32)
