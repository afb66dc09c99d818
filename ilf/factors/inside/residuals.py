"""What every statistic of a factor's inside starts from: the labels' held-out residuals."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ilf.data.clusters import Clusters
from ilf.data.dichotomies import Dichotomies
from ilf.data.folds import shuffled_rows
from ilf.data.sample import Sample
from ilf.independence.residual.design_effects import design_effect
from ilf.independence.residual.model_error import ModelError
from ilf.independence.residual.residuals import Residuals
from ilf.marginals import Marginals
from ilf.marginals.blanks import Blanks
from ilf.marginals.given_labels import GivenLabels, Regressors

#: Keeps the logit of a probability finite in single precision.
EDGE = 1e-6
_BY_ROW = ("y", "p", "residuals", "missed", "is_known")


@dataclass(frozen=True, eq=False)
class LabelResiduals:
    """Labels as dichotomies, beside their probabilities given the features.

    Attributes
    ----------
    sample : the labels themselves, without features.
    dichotomies : how the labels are split. Its own rows are not used.
    y, p : (dichotomies, rows), the values 0 or 1 and their held-out probabilities.
    residuals : y - p, with 0 where y is not known.
    missed, n_features : what stands for the label models' own error, as in `Residuals`.
    is_known : (dichotomies, rows); None if all are.
    inflation : by how much comparing within a large category's levels raises each variance.
    """

    sample: Sample
    dichotomies: Dichotomies
    y: np.ndarray
    p: np.ndarray
    residuals: np.ndarray
    missed: np.ndarray
    n_features: np.ndarray
    is_known: np.ndarray | None
    inflation: float = 1.0

    @classmethod
    def of(cls, sample: Sample, marginals: Marginals) -> Self:
        dichotomies = marginals.dichotomies
        answers = dichotomies.sample
        models = marginals.within or marginals
        residuals = Residuals.of(marginals)
        return cls(
            sample=sample.select(range(sample.n_labels), np.arange(0)),
            dichotomies=dichotomies,
            y=np.ascontiguousarray(answers.labels.T, dtype=np.uint8),
            p=np.ascontiguousarray(models.p, dtype=np.float32).clip(EDGE, 1 - EDGE),
            residuals=residuals.values,
            missed=residuals.missed,
            n_features=residuals.n_features,
            is_known=None if answers.observed is None else np.ascontiguousarray(answers.observed.T),
            inflation=1.0 if marginals.within is None else float(marginals.within.inflation.mean()),
        )

    def with_blanks(self, blanks: Blanks | None) -> Self:
        """As an edge's test has them: a label is unknown where blank features hide too much."""
        if blanks is None:
            return self
        owner = self.dichotomies.owner
        is_known = blanks.is_used[owner]
        observed = blanks.is_used.T
        if self.is_known is not None:
            is_known &= self.is_known
        if self.sample.observed is not None:
            observed = observed & self.sample.observed
        own = Residuals(self.residuals, self.p, self.missed, self.n_features)
        own = own.with_blanks(is_known, blanks.hidden[owner])
        if blanks.is_used.all():
            return replace(self, missed=own.missed)
        return replace(
            self,
            sample=replace(self.sample, observed=observed),
            y=self.y * is_known,
            residuals=own.values,
            missed=own.missed,
            is_known=is_known,
        )

    def take(self, rows: np.ndarray) -> Self:
        """Some of the rows."""
        present = [name for name in _BY_ROW if getattr(self, name) is not None]
        taken = {name: getattr(self, name).take(rows, axis=1) for name in present}
        return replace(self, sample=self.sample.take(rows), **taken)

    def at_most(self, n_rows: int, seed: int) -> Self:
        """A random draw of the rows, if there are more."""
        if self.n_rows <= n_rows:
            return self
        return self.take(np.sort(shuffled_rows(self.sample, [seed, 5], n_rows)))

    @property
    def n_rows(self) -> int:
        return self.sample.n_rows

    @cached_property
    def regressors(self) -> Regressors:
        """Of an ordered label's dichotomies only the first has a d_k: all their p move together."""
        return Regressors(self.residuals, self.p, self.dichotomies.leading(self.sample.ordered))

    @cached_property
    def weights(self) -> np.ndarray:
        """The rows' weights, with a mean of 1."""
        given = self.sample.weights
        if given is None or not given.any():
            return np.ones(self.n_rows, dtype=np.float32)
        return (given / given.mean()).astype(np.float32)

    @cached_property
    def kish_effect(self) -> float:
        """The design effect of the weights alone, Σ w² / Σ w, which is enough to select by."""
        return float(np.mean(self.weights**2))

    @cached_property
    def clusters(self) -> Clusters | None:
        return None if self.sample.groups is None else Clusters(self.sample.groups)

    @property
    def has_design(self) -> bool:
        """Whether the rows have weights or groups."""
        return self.sample.weights is not None or self.sample.groups is not None

    def weights_of(self, dichotomy: int) -> np.ndarray:
        """The rows' weights, with 0 where a dichotomy is not known."""
        return self.weights if self.is_known is None else self.weights * self.is_known[dichotomy]

    def model_of(
        self, dichotomy: int, regressors: Regressors, is_used: np.ndarray | bool = True
    ) -> GivenLabels:
        """A dichotomy's model in some of the rows, as yet without terms."""
        weights = self.weights_of(dichotomy) * is_used
        return GivenLabels(self.y[dichotomy], self.p[dichotomy], weights, regressors)

    def value_probabilities(self, label: int, rows: slice = slice(None)) -> np.ndarray:
        """The probability of each of a label's values, (values, rows)."""
        return self.dichotomies.value_probabilities(label, self.p[:, rows])

    def gram(self, dichotomies: np.ndarray) -> np.ndarray:
        """Σ_i w_i e_i e_i' for the residuals e of some dichotomies."""
        residuals = self.residuals[dichotomies]
        residuals *= np.sqrt(self.weights)
        return np.asarray(residuals @ residuals.T)

    def design_effect(self, terms: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """`design_effect` under these rows' weights and groups."""
        if not self.has_design:
            return np.full(terms.shape[:-1], self.inflation)
        effect = design_effect(terms, variances, self.weights, self.clusters)
        return self.inflation * effect.astype(np.float64)

    def model_error(self, own: np.ndarray, others: np.ndarray, weights: np.ndarray) -> ModelError:
        """What an edge's test allows for, between some dichotomies and others."""

        def of(dichotomies: np.ndarray) -> Residuals:
            p = self.p[dichotomies]
            if self.is_known is not None:
                p = p * self.is_known[dichotomies]
            return Residuals(
                self.residuals[dichotomies],
                p,
                self.missed[dichotomies],
                self.n_features[dichotomies],
            )

        return ModelError.between(of(own), of(others), weights)
