"""The allowance for what two label models both miss, which looks like dependence.

With δ = truth - p for each model, the covariance T is biased by B = Σ δ_a δ_b. No test can know B
(Shah and Peters, 2020), so ilf makes one assumption: **what the models have yet to learn is like
what they have learned.**

- Its size is like that of their last step, from a quarter of the rows to all: m = p - q. By the
  Cauchy-Schwarz inequality, B is then at most G = √(Σ m_a² Σ m_b²).
- It is shared as their predictions are: with r = corr(p_a, p_b), B has the sign of r, and r² is
  the part that two labels have in common.

So where T has the sign of r, B is taken for a random effect. Its mean, r² G / 2, is subtracted
from |T|, and its deviation, min(r², 0.36) G, is added to T's own. Dependence against the sign of
r, or between labels that the features move in unrelated ways, costs nothing.
"""

from typing import NamedTuple, Self

import numpy as np

from ilf.independence.residual.residuals import Residuals, Scores, shared_sums, weighted_products

#: B's mean and its largest deviation, in units of r² G and of G. Tuned on synthetic effects and on
#: real features with sharpened labels, where B / G is mostly 0.4 to 1.2.
MEAN_BIAS = 0.5
MOST_DEVIATION = 0.36


class ModelError(NamedTuple):
    """For some pairs: the ``bound`` G, and the ``likeness`` r of the two models' predictions."""

    bound: np.ndarray
    likeness: np.ndarray

    @classmethod
    def between(cls, a: Residuals | Scores, b: Residuals | Scores, weights: np.ndarray) -> Self:
        """Each score of ``a`` with each of ``b``, on the rows that have both."""
        a_is_observed = a.variances > 0
        b_is_observed = b.variances > 0

        def lengths(of_a: np.ndarray, of_b: np.ndarray) -> np.ndarray:
            a_squares = shared_sums(of_a**2, b_is_observed, weights)
            b_squares = shared_sums(of_b**2, a_is_observed, weights).T
            return np.asarray(np.sqrt(a_squares * b_squares))

        covariance = weighted_products(a.learned, b.learned, weights)
        likeness = covariance / (lengths(a.learned, b.learned) + 1e-9)
        return cls(lengths(a.missed, b.missed), likeness)

    def allow_for(self, total: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """The part of T that is evidence, on the scale on which T has this ``variance``."""
        shared = np.maximum(np.sign(total) * self.likeness, 0) ** 2
        mean = MEAN_BIAS * shared * self.bound
        deviation = np.minimum(shared, MOST_DEVIATION) * self.bound
        excess = np.maximum(np.abs(total) - mean, 0)
        return np.asarray(np.sign(total) * excess / np.sqrt(1 + deviation**2 / (variance + 1e-12)))
