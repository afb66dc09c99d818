"""What sampling weights and groups of rows do to a sum of residuals' products.

With row weights w and products t, the statistic is T = Σ w_i t_i. Its variance is φ times what it
would be if each row stood for w_i independent ones. As in Rao and Scott's correction (1981), every
test then runs as if row i stood for w_i / φ rows, which keeps the tails right for rare labels.

The design effect φ is the larger of two estimates. The sandwich, from the sum of each group, allows
any dependence inside a group, but needs coincidences to show it. The modelled one needs none, and
takes the rows of a group to be equally alike.
"""

from typing import NamedTuple

import numpy as np

from ilf.data.clusters import Clusters
from ilf.data.sample import Sample

_TINY = 1e-12


def design_effect(
    terms: np.ndarray,
    variances: np.ndarray,
    weights: np.ndarray,
    clusters: Clusters | None = None,
    correlation: float = 0.0,
) -> np.ndarray:
    """φ for Σ_i w_i t_i, from the terms t and their modelled variances s², each (..., rows).

        sandwich = Σ_groups (Σ_i w_i t_i)² / Σ_i w_i t_i²
        modelled = Σ_groups [r (Σ_i w_i s_i)² + (1 - r) Σ_i w_i² s_i²] / Σ_i w_i s_i²

    where r is the terms' ``correlation`` within a group. The sandwich's terms are centred first,
    so that true dependence does not count as variance.
    """
    weighted = weights * terms
    weighted_variances = weights * variances
    total_variance = weighted_variances.sum(axis=-1) + _TINY
    apart = (weights * weighted_variances).sum(axis=-1) + _TINY
    plain = (weighted * terms).sum(axis=-1) + _TINY
    if clusters is None:
        return np.asarray(np.maximum((weighted**2).sum(axis=-1) / plain, apart / total_variance))
    slope = weighted.sum(axis=-1) / total_variance
    sums = clusters.sums(weighted - slope[..., None] * weighted_variances)
    together = (clusters.sums(weights * np.sqrt(variances)) ** 2).sum(axis=-1)
    modelled = (correlation * together + (1 - correlation) * apart) / total_variance
    return np.asarray(np.maximum((sums**2).sum(axis=-1) / plain, modelled))


class Side(NamedTuple):
    """One side of a product: errors, their standard deviations and intraclass correlation."""

    errors: np.ndarray
    spreads: np.ndarray
    alike: float


class RowDesign:
    """The rows' weights and groups. ``inflation`` multiplies the variance of each row's product.

    Attributes
    ----------
    weights : ndarray of shape (rows,)
        The sampling weights, lowered for the rows of a large group, with a mean of 1.
    clusters : Clusters or None
    df : float
        The effective number of groups, or of rows, less 1 (Satterthwaite's approximation).
    """

    def __init__(
        self, sample: Sample, errors: np.ndarray, p: np.ndarray, inflation: np.ndarray | None = None
    ) -> None:
        weights = np.ones(sample.n_rows) if sample.weights is None else sample.weights
        weights = weights / weights.max()
        self.clusters = None if sample.groups is None else Clusters(sample.groups)
        self._inflation, alike = inflation, 0.0
        if self.clusters is not None:
            # Products correlate by about the product of their sides' correlations.
            alike = float(np.mean(self.clusters.correlation(errors, np.sqrt(p * (1 - p))) ** 2))
            weights = weights * self.clusters.shares(alike)
        variances = self._modelled(weights, alike)
        self.df = max(variances.sum() ** 2 / (variances @ variances) - 1, 1.0)
        self.weights = (weights / weights.mean()).astype(np.float32)

    @property
    def has_dependent_rows(self) -> bool:
        return self.clusters is not None or self._inflation is not None

    def side(self, errors: np.ndarray, variances: np.ndarray) -> Side:
        spreads = np.sqrt(variances)
        if self.clusters is None:
            return Side(errors, spreads, 0.0)
        return Side(errors, spreads, float(self.clusters.correlation(errors, spreads)))

    def effect(self, a: Side, b: Side, scale: np.ndarray | float = 1.0) -> float:
        """φ for the products scale · a · b."""
        products = (scale * a.errors * b.errors).astype(np.float64)
        spreads = (np.abs(scale) * a.spreads * b.spreads).astype(np.float64)
        variances = self.weights * spreads**2
        if (total_variance := variances.sum()) == 0:
            return 1.0
        modelled = self._modelled(self.weights * spreads, a.alike * b.alike).sum() / total_variance
        if self._inflation is not None:
            modelled *= variances @ self._inflation / total_variance
        sums = self.weights * products
        plain = sums @ products + 1e-12
        if self.clusters is not None:
            sums = self.clusters.sums(sums - sums.sum() * variances / total_variance)
        return float(max(sums @ sums / plain * (1 + 1 / self.df), modelled))

    def soften(self, log_p: np.ndarray | float) -> np.ndarray:
        """From a normal tail to about Student's, as few groups or heavy rows set the variance."""
        return np.asarray(-self.df / 2 * np.log1p(-2 * np.asarray(log_p) / self.df))

    def _modelled(self, spreads: np.ndarray, correlation: float) -> np.ndarray:
        """The variance of each group's sum, if its rows are equally correlated."""
        if self.clusters is None:
            return spreads**2
        together, apart = self.clusters.sums(spreads) ** 2, self.clusters.sums(spreads**2)
        return np.asarray(correlation * together + (1 - correlation) * apart)
