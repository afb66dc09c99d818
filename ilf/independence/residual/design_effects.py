"""What sampling weights and groups of rows do to a sum of residuals' products.

With row weights w and products t, the statistic is T = Σ w_i t_i. Its variance is φ times what it
would be if each row stood for w_i independent ones. As in Rao and Scott's correction, every test
then runs as if row i stood for w_i / φ rows, which keeps the tails right for rare labels.

The design effect φ is the larger of two estimates. The sandwich, from the sum of each group, allows
any dependence inside a group, but needs coincidences to show it. The modelled one needs none, and
takes the rows of a group to be equally alike.

References
----------
Rao and Scott (1981). The analysis of categorical data from complex sample surveys. Journal of the
American Statistical Association 76.
"""

import copy
import math
from typing import Self

import numpy as np

from ilf.data.chunks import row_chunks
from ilf.data.clusters import Clusters
from ilf.data.sample import Sample
from ilf.independence.residual.residuals import Residuals, Scores

_TINY = 1e-12
#: No group gives more than one part in this many of the variance, or in half the number of groups.
#: The rule of thumb for a variance that is estimated from the groups' sums.
_FEWEST_GROUPS = 30


def design_effect(
    terms: np.ndarray,
    variances: np.ndarray,
    weights: np.ndarray,
    clusters: Clusters | None = None,
    correlation: np.ndarray | float = 0.0,
    df: float = math.inf,
) -> np.ndarray:
    """φ for Σ_i w_i t_i, from the terms t and their modelled variances s², each (..., rows).

        sandwich = (1 + 1 / df) Σ_groups (Σ_i w_i t_i)² / Σ_i w_i t_i²
        modelled = Σ_groups [r (Σ_i w_i s_i)² + (1 - r) Σ_i w_i² s_i²] / Σ_i w_i s_i²

    where r is the terms' ``correlation`` within a group. With groups, the sandwich's terms are
    centred first, so that true dependence does not count as variance.
    """
    weighted_terms = weights * terms
    weighted_variances = weights * variances
    total_variance = weighted_variances.sum(axis=-1) + _TINY
    modelled = (weights * weighted_variances).sum(axis=-1) + _TINY
    sums = weighted_terms
    if clusters is not None:
        slope = weighted_terms.sum(axis=-1) / total_variance
        sums = clusters.sums(weighted_terms - slope[..., None] * weighted_variances)
        if_alike = (clusters.sums(weights * np.sqrt(variances)) ** 2).sum(axis=-1)
        modelled = correlation * if_alike + (1 - correlation) * modelled
    sandwich = (sums**2).sum(axis=-1) / ((weighted_terms * terms).sum(axis=-1) + _TINY)
    return np.asarray(np.maximum(sandwich * (1 + 1 / df), modelled / total_variance))


class RowDesign:
    """The rows' weights and groups. ``inflation`` multiplies the variance of each row's product.

    Attributes
    ----------
    weights : ndarray of shape (rows,)
        The sampling weights, lowered for the rows of a large group, with a mean of 1.
    clusters : Clusters or None
    df : float
        The effective number of groups, or of rows, less 1 (Satterthwaite's approximation).
        It is infinite for a simple random sample.
    """

    def __init__(
        self, sample: Sample, residuals: Residuals, inflation: np.ndarray | None = None
    ) -> None:
        self._inflation = inflation
        self.clusters = None if sample.groups is None else Clusters(sample.groups)
        self.is_simple = sample.weights is None and not self.has_dependent_rows
        weights = np.ones(sample.n_rows) if sample.weights is None else sample.weights
        weights = weights / weights.max()
        unit_variances = weights**2
        if self.clusters is not None:
            # Products correlate by about the product of their two sides' correlations.
            correlation = float(
                np.mean(self.correlations(residuals.values, residuals.variances) ** 2)
            )
            weights = weights * _group_weights(self.clusters, correlation)
            unit_variances = correlation * self.clusters.sums(weights) ** 2
            unit_variances += (1 - correlation) * self.clusters.sums(weights**2)
        n_units = unit_variances.sum() ** 2 / (unit_variances @ unit_variances)
        self.df = math.inf if self.is_simple else max(n_units - 1, 1.0)
        self.weights = (weights / weights.mean()).astype(np.float32)

    @property
    def has_dependent_rows(self) -> bool:
        return self.clusters is not None or self._inflation is not None

    def in_rows(self, rows: np.ndarray) -> Self:
        """The design of some of the rows, given in rising order."""
        if len(rows) == len(self.weights):
            return self
        part = copy.copy(self)
        part.weights = self.weights[rows]
        if self.clusters is not None:
            part.clusters = Clusters(self.clusters.of_row[rows])
        if self._inflation is not None:
            part._inflation = self._inflation[rows]
        return part

    def design_effects(self, a: Scores, b: Scores, wanted: np.ndarray) -> np.ndarray:
        """φ for each score of ``a`` with each of ``b``; 1 for a pair that is not ``wanted``."""
        design_effects = np.ones(wanted.shape)
        if self.is_simple:
            return design_effects
        a_correlations = self.correlations(a.values, a.variances)
        b_correlations = self.correlations(b.values, b.variances)
        pairs = np.argwhere(wanted)
        for some in row_chunks(len(pairs), 16 * len(self.weights)):
            i, j = pairs[some].T
            design_effects[i, j] = self.effects_of_products(
                a.values[i] * b.values[j],
                a.variances[i] * b.variances[j],
                a_correlations[i] * b_correlations[j],
            )
        return design_effects

    def effects_of_products(
        self, products: np.ndarray, variances: np.ndarray, correlations: np.ndarray
    ) -> np.ndarray:
        """φ for (pairs, rows) products, given their intraclass correlations."""
        design_effects = design_effect(
            products, variances, self.weights, self.clusters, correlations, self.df
        )
        if self._inflation is None:
            return design_effects
        inflated = variances @ (self.weights * self._inflation)
        return np.asarray(design_effects * (inflated + _TINY) / (variances @ self.weights + _TINY))

    def correlations(self, values: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """The intraclass correlation of each row of residuals."""
        if self.clusters is None:
            return np.zeros(len(values))
        return self.clusters.correlation(values, np.sqrt(variances))

    def to_student(self, log_p: np.ndarray) -> np.ndarray:
        """From a normal tail to about Student's, as few groups or heavy rows set the variance.

        With z² / 2 for -log p, Student's log tail is about -(df / 2) log(1 + z² / df).
        """
        if self.is_simple:
            return log_p
        return np.asarray(-self.df / 2 * np.log1p(-2 * log_p / self.df))


def _group_weights(clusters: Clusters, correlation: float) -> np.ndarray:
    """Each row's weight by its group's size. Any such weights keep the test valid.

    These are the most powerful for rows that are equally alike, but capped: the variance of a few
    huge groups could not be estimated.
    """
    shares = 1 / (1 + (clusters.sizes - 1) * correlation)
    variances = clusters.sizes * shares
    n_parts = max(min(_FEWEST_GROUPS, len(variances) // 2), 1)
    ordered = np.sort(variances)[::-1]
    # If the k largest are capped, the others fill the remaining parts.
    caps = (ordered.sum() - np.cumsum(ordered) + ordered)[:n_parts] / np.arange(n_parts, 0, -1)
    return np.asarray((shares * np.sqrt(np.minimum(caps.min() / variances, 1)))[clusters.of_row])
