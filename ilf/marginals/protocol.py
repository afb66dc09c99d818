"""What a source of label models is given, and what it returns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from ilf._numerics.logistic import sigmoid
from ilf._utils.parallel import Workers
from ilf.data.dichotomies import Dichotomies
from ilf.data.sample import Sample
from ilf.data.strata import Strata


@runtime_checkable
class MarginalSource(Protocol):
    """Estimates P(label | X) for every row, without looking at that row's own labels."""

    def held_out(self, sample: Sample, seed: int, workers: Workers) -> "Marginals":
        """The same sample and seed give the same result, with any workers."""


class WithinLevels(NamedTuple):
    """Probabilities given also each level's total, for categories too large to be learned.

    They are not held out, and serve only to test. Residuals that sum to 0 within a level have
    products that vary more than independent ones: ``inflation`` says by how much, for each row.
    """

    p: np.ndarray
    quarter_p: np.ndarray
    inflation: np.ndarray


@dataclass(frozen=True, eq=False)
class Marginals:
    """Held-out probabilities. As a source they give themselves, so one fit can serve twice.

    Attributes
    ----------
    p : (dichotomies, rows), the probability of a yes, also where the label is missing. A binary
        label is one dichotomy.
    quarter_p : the same from models that had a quarter of the rows. How much the models gained
        from the other three quarters tells how much they still lack.
    features : for each label, its relevant features' numbers and their log p-values.
    gains : for each label, the log-likelihood that all features add to its own few, and the loss
        that remains.
    strata : the rows and features that the models learned from.
    dichotomies : the labels as dichotomies.
    within : what a test takes in place of ``p``, if a large category bears on the labels.
    """

    p: np.ndarray
    quarter_p: np.ndarray
    features: list[dict[int, float]]
    gains: np.ndarray
    strata: Strata
    dichotomies: Dichotomies
    within: WithinLevels | None = None

    @property
    def logits(self) -> np.ndarray:
        return np.log(self.p / (1 - self.p))

    def features_by_use(self) -> np.ndarray:
        """Positions in the strata, with the features that most labels' models use first."""
        uses = Counter(feature for found in self.features for feature in found)
        return np.argsort([-uses[v] for v in self.strata.variables.tolist()], kind="stable")

    def held_out(self, sample: Sample, seed: int, workers: Workers) -> Self:
        return self

    def value_probabilities(self, label: int) -> np.ndarray:
        """The probability of each of a label's values, (values, rows)."""
        return self.dichotomies.value_probabilities(label, self.p)

    def renumbered(self, number: np.ndarray) -> Self:
        """The same models with variable v called ``number[v]``."""
        old = np.argsort(number[: len(self.features)])
        own = self.dichotomies.of_labels(old)
        features = [{int(number[v]): p for v, p in self.features[j].items()} for j in old]
        strata = self.strata._replace(variables=number[self.strata.variables])
        within = self.within
        if within is not None:
            within = within._replace(p=within.p[own], quarter_p=within.quarter_p[own])
        dichotomies = self.dichotomies.select(old)
        return type(self)(
            self.p[own], self.quarter_p[own], features, self.gains[old], strata, dichotomies, within
        )


def average(fits: Sequence[Marginals]) -> Marginals:
    """Several cross-fits of one sample as one, which depends less on how the rows were split.

    The quarters' models are not averaged: together they would have seen most of the rows. Their
    distance from the full models is kept as its root mean square.
    """
    steps = np.array([fit.p - fit.quarter_p for fit in fits])
    step = np.copysign(np.sqrt(np.mean(steps**2, axis=0)), steps.sum(axis=0))
    p = np.mean([fit.p for fit in fits], axis=0)
    return replace(fits[0], p=p, quarter_p=(p - step).clip(0, 1))


def probabilities(logits: np.ndarray) -> np.ndarray:
    """No model is trusted to call an outcome rarer than once in the data."""
    edge = max(1 / (len(logits) + 2), 1e-6)
    return sigmoid(logits).clip(edge, 1 - edge)
