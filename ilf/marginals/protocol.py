"""What a source of label models is given, and what it returns."""

from dataclasses import dataclass
from typing import Protocol, Self, runtime_checkable

import numpy as np

from ilf._numerics.logistic import sigmoid
from ilf._parallel import Workers
from ilf.data.sample import Sample
from ilf.data.strata import Strata


@runtime_checkable
class MarginalSource(Protocol):
    """Estimates P(label | X) for every row, without looking at that row's own labels."""

    def held_out(self, sample: Sample, seed: int, workers: Workers) -> "Marginals":
        """The same sample and seed give the same result, with any workers."""


@dataclass(frozen=True, eq=False)
class Marginals:
    """Held-out probabilities. As a source they give themselves, so one fit can serve twice.

    Attributes
    ----------
    p : (labels, rows), the probability that each label is on.
    quarter_p : the same from models that had a quarter of the rows. How much the models gained
        from the other three quarters tells how much they still lack.
    features : for each label, its relevant features' numbers and their log p-values.
    gains : for each label, the log-likelihood that all features add to its own few, and the loss
        that remains.
    strata : the rows and features that the models learned from.
    """

    p: np.ndarray
    quarter_p: np.ndarray
    features: list[dict[int, float]]
    gains: np.ndarray
    strata: Strata

    @property
    def logits(self) -> np.ndarray:
        return np.log(self.p / (1 - self.p))

    def held_out(self, sample: Sample, seed: int, workers: Workers) -> Self:
        return self

    def renumbered(self, number: np.ndarray) -> Self:
        """The same models with variable v called ``number[v]``."""
        old = np.argsort(number[: len(self.p)])
        features = [{int(number[v]): p for v, p in self.features[j].items()} for j in old]
        strata = self.strata._replace(variables=number[self.strata.variables])
        return type(self)(self.p[old], self.quarter_p[old], features, self.gains[old], strata)


def probabilities(logits: np.ndarray) -> np.ndarray:
    """No model is trusted to call an outcome rarer than once in the data."""
    edge = max(1 / (len(logits) + 2), 1e-6)
    return sigmoid(logits).clip(edge, 1 - edge)
