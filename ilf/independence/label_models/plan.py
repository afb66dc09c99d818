"""What the tasks that fit label models share, and what they produce."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ilf._numerics.logistic import base_logits
from ilf.datasets.label_sets import rarer_counts
from ilf.independence.label_models.inputs import Inputs, Split, cross_splits, quarter_split
from ilf.independence.label_models.stacking import blend
from ilf.independence.label_models.terms import Terms
from ilf.independence.levels import Levels, levels_of_rows

#: Each label's features, with their log p-values.
Features = list[dict[int, float]]


class LabelModels(NamedTuple):
    """Held-out logits, (labels, rows), and each label's features.

    ``weaker`` comes from the same models given a quarter of the rows. How much the models gained
    from the last three quarters tells how much they still lack. ``gains`` has, for each label, the
    log-likelihood that all features add to its own few, and the loss that remains.
    """

    logits: np.ndarray
    weaker: np.ndarray
    features: Features
    gains: np.ndarray

    @classmethod
    def of(cls, blended: Sequence[np.ndarray], features: Features, gains: Sequence[Any]) -> Self:
        """From each label's (2, rows)."""
        logits, weaker = (np.stack([expert[k] for expert in blended]) for k in (0, 1))
        return cls(logits, weaker, features, np.array(gains))

    def renumbered(self, number: np.ndarray) -> "LabelModels":
        """The same models with variable v called ``number[v]``."""
        old = np.argsort(number[: len(self.logits)])
        features = [{int(number[v]): p for v, p in self.features[j].items()} for j in old]
        logits = self.logits[old]
        return LabelModels(logits, logits, features, self.gains[old])

    @classmethod
    def constant(cls, labels: np.ndarray) -> Self:
        """Each label's base rate, for when there is nothing to learn from."""
        logits = np.repeat(base_logits(labels)[:, None], len(labels), axis=1)
        return cls(logits, logits, [{} for _ in logits], np.zeros((len(logits), 2)))


@dataclass(frozen=True, eq=False)
class Plan:
    """The inputs, the labels and the splits, of which the last is the quarter.

    An *expert* is one model's logits for one label, (2, rows): out of fold, then weaker.
    """

    inputs: Inputs
    terms: Terms
    labels: np.ndarray
    splits: list[Split]
    quarter_levels: Levels
    seed: int

    @classmethod
    def of(cls, inputs: Inputs, labels: np.ndarray, seed: int) -> Self:
        splits = cross_splits(inputs.core, len(labels), seed)
        quarter = quarter_split(splits[0], len(labels), seed)
        levels = levels_of_rows(inputs.levels, np.searchsorted(inputs.core, quarter.train))
        by_label = np.asfortranarray(labels)
        return cls(inputs, Terms(inputs), by_label, [*splits, quarter], levels, seed)

    def rarer_counts(self) -> np.ndarray:
        """In how many core rows each label has its rarer value."""
        return rarer_counts(self.labels[self.inputs.core])

    def gather(self, parts: list[np.ndarray]) -> np.ndarray:
        """From each split's logits, (its rows, labels), to an expert per label."""
        experts = np.empty((parts[0].shape[1], 2, len(self.labels)), dtype=np.float32)
        for split, part in zip(self.splits[:-1], parts[:-1], strict=True):
            experts[:, 0, split.predict] = part.T
        experts[:, 1] = experts[:, 0]
        experts[:, 1, self.splits[-1].predict] = parts[-1].T
        return experts

    def blend(self, label: int, experts: list[np.ndarray]) -> np.ndarray:
        """One expert from several. Where the weaker models learned, they have no say."""
        y, quarter = self.labels[:, label], self.splits[-1]
        logits = blend([expert[0] for expert in experts], y, self.inputs.core)
        weaker = blend([expert[1] for expert in experts], y, quarter.check)
        weaker[quarter.train] = logits[quarter.train]
        return np.stack([logits, weaker])

    def __sizeof__(self) -> int:
        return self.inputs.__sizeof__() + self.labels.nbytes
