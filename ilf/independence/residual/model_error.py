"""The allowance for what two label models both miss, which looks like dependence.

With δ = truth - p for each model, the covariance T is biased by B = Σ δ_a δ_b. No test can know B
(Shah and Peters, 2020), so ilf makes one assumption: **what the models have yet to learn is like
what they have learned.**

- Its size goes with that of their last step, from a quarter of the rows to all: m = p - q. For
  that step the Cauchy-Schwarz inequality gives the bound G = √(Σ m_a² Σ m_b²).
- The larger that step's share κ of all that they learned, the more is to come: G / (1 - κ)².
- It is shared as their predictions are: with r = corr(p_a, p_b), B has the sign of r, and r² is
  the part that two labels have in common.

So where T has the sign of r, B is taken for a random effect, whose mean is subtracted from |T| and
whose variance is added to T's own:

    mean = 0.4 r² G / (1 - κ)²,    deviation = 0.55 min(r, max(0.6, d / 10))² G / (1 - κ)².

The cap on r keeps power where the labels share an effect of few features, which models learn
quickly. It lifts as the number d of features that the models need grows, and learning slows.

Where the features nearly determine both labels, their models also err in the same few hard rows,
in either direction. With s the ratio of the variance that they explain to the rest, a further
deviation of 0.07 min(s, 2.5)² G applies whatever the signs, up to 0.8 of T's own.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from ilf.independence.residual.residuals import Residuals, Scores, shared_sums, weighted_products

# The constants of the formulas above, and the largest κ. They and the squares were tuned
# on synthetic effects and on real features with drawn labels.
_MEAN = 0.4
_DEVIATION = 0.55
_LIKENESS_OF_FEW = 0.6
_MANY_FEATURES = 10
_MOST_RECENT = 0.65
_SHARP_DEVIATION = 0.07
_MOST_SHARPNESS = 2.5
_MOST_SHARP = 0.8


class ModelError(NamedTuple):
    """The allowance's ingredients, for some pairs.

    Attributes
    ----------
    bound : G, the most that the models' last step could add to T.
    recent : κ, that step's share of all that they learned.
    likeness : r, the correlation of their predictions.
    n_features : d, the geometric mean of how many features each needs.
    sharpness : s, the variance that they explain over the variance that they leave.
    """

    bound: np.ndarray
    recent: np.ndarray
    likeness: np.ndarray
    n_features: np.ndarray
    sharpness: np.ndarray

    @classmethod
    def between(cls, a: Residuals | Scores, b: Residuals | Scores, weights: np.ndarray) -> Self:
        """Each score of ``a`` with each of ``b``, on the rows that have both."""
        a_variances = a.variances
        b_variances = b.variances
        a_is_observed = (a_variances > 0).astype(np.float32)
        b_is_observed = (b_variances > 0).astype(np.float32)

        def root_sums(of_a: np.ndarray, of_b: np.ndarray) -> np.ndarray:
            a_sums = shared_sums(of_a, b_is_observed, weights)
            b_sums = shared_sums(of_b, a_is_observed, weights).T
            return np.asarray(np.sqrt(a_sums * b_sums))

        def centred(p: np.ndarray, is_observed: np.ndarray) -> np.ndarray:
            means = p @ weights / (is_observed @ weights + 1e-9)
            return np.asarray(p - means[:, None] * is_observed)

        a_learned = centred(a.p, a_is_observed)
        b_learned = centred(b.p, b_is_observed)
        bound = root_sums(a.missed**2, b.missed**2)
        learned = root_sums(a_learned**2, b_learned**2) + 1e-9
        unexplained = root_sums(a_variances, b_variances) + 1e-9
        return cls(
            bound,
            recent=np.minimum(bound / learned, _MOST_RECENT),
            likeness=weighted_products(a_learned, b_learned, weights) / learned,
            n_features=np.sqrt(np.outer(a.n_features, b.n_features)),
            sharpness=np.minimum(learned / unexplained, _MOST_SHARPNESS),
        )

    def take(self, pairs: Any) -> "ModelError":
        return ModelError(*(field[pairs] for field in self))

    def allow_for(self, total: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """The part of T that is evidence, on the scale on which T has this ``variance``."""
        shared = np.maximum(np.sign(total) * self.likeness, 0) ** 2
        size = self.bound / (1 - self.recent) ** 2
        mean = _MEAN * shared * size
        cap = np.maximum(_LIKENESS_OF_FEW, self.n_features / _MANY_FEATURES)
        deviation = _DEVIATION * np.minimum(shared, cap**2) * size
        sharp = _SHARP_DEVIATION * self.sharpness**2 * self.bound
        deviation = np.hypot(deviation, np.minimum(sharp, _MOST_SHARP * np.sqrt(variance)))
        excess = np.maximum(np.abs(total) - mean, 0)
        return np.asarray(np.sign(total) * excess / np.sqrt(1 + deviation**2 / (variance + 1e-12)))
