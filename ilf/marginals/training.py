"""What the tasks that fit label models share: the model matrix, the labels and the folds.

The models are cross-fitted (Chernozhukov and others, 2018): each row is predicted by a model that
did not see it. Every model is also fitted to a quarter of the rows. So one model of one label gives
*paired logits*, of shape (2, rows): first out of fold, then from the quarter.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ilf._numerics.logistic import base_logits, sigmoid
from ilf._numerics.stacking import blend
from ilf.data.design import Design
from ilf.data.folds import k_folds, quarter_of, shuffled_rows
from ilf.data.label_sets import rarer_counts
from ilf.data.levels import levels_of_rows
from ilf.data.sample import Sample
from ilf.data.strata import Strata
from ilf.marginals.protocol import Marginals, probabilities
from ilf.marginals.terms import Terms

#: No model learns from more rows than this, which bounds the time. The test itself uses them all.
_MOST_ROWS = 100_000
#: With fewer rows than this, a label's model is its base rate.
_FEWEST_ROWS = 12


class LabelFit(NamedTuple):
    """One label's paired logits; its features, by position in the strata; and its gains."""

    logits: np.ndarray
    features: dict[int, float]
    gains: tuple[float, float] = (0.0, 0.0)


class Training:
    """A sample made ready for label models.

    Attributes
    ----------
    rows : the rows that models learn from.
    X : the standardised model matrix of the features in ``strata``.
    folds : the folds of ``rows``, and last the quarter.
    """

    def __init__(self, sample: Sample, seed: int) -> None:
        self.seed, self.labels = seed, np.asfortranarray(sample.labels)
        self.rows = np.sort(shuffled_rows(sample, seed, _MOST_ROWS))
        self.strata = Strata.of(sample, self.rows)
        kept = self.strata.variables - sample.n_labels
        seen = sample.features if len(self.rows) == sample.n_rows else sample.features[self.rows]
        design = Design.fit(seen[:, kept], sample.categorical[kept])
        self.X = design.reading(kept).apply(sample.features)
        self.terms = Terms(self.X, design.source, len(kept), self.rows)
        # With many rows, a model loses little by learning from two thirds.
        folds = k_folds(sample, 5 if sample.n_rows <= 20_000 else 3, self.rows, [seed, 1])
        self.quarter = quarter_of(sample, folds[0], [seed, 2])
        self.folds = [*folds, self.quarter]
        places = np.searchsorted(self.rows, self.quarter.train)
        self.quarter_levels = levels_of_rows(self.strata.levels, places)

    @property
    def is_trivial(self) -> bool:
        """There is nothing to learn from."""
        return 0 in (self.X.shape[1], self.labels.shape[1]) or len(self.labels) < _FEWEST_ROWS

    def base_rates(self) -> list[LabelFit]:
        """Each label's model with the features ignored."""
        shape = 2, len(self.labels)
        return [LabelFit(np.full(shape, logit), {}) for logit in base_logits(self.labels)]

    def rarer_counts(self) -> np.ndarray:
        """In how many of ``rows`` each label has its rarer value."""
        return rarer_counts(self.labels[self.rows])

    def gather(self, parts: list[np.ndarray]) -> np.ndarray:
        """From each fold's logits, (its rows, labels), to each label's paired logits."""
        logits = np.empty((parts[0].shape[1], 2, len(self.labels)), dtype=np.float32)
        for fold, part in zip(self.folds[:-1], parts[:-1], strict=True):
            logits[:, 0, fold.predict] = part.T
        logits[:, 1] = logits[:, 0]
        logits[:, 1, self.quarter.predict] = parts[-1].T
        return logits

    def blend(self, label: int, models: list[np.ndarray]) -> np.ndarray:
        """Stack several models' paired logits. The quarter's have no say on their own rows."""
        y = self.labels[:, label]
        full = blend([logits[0] for logits in models], y, self.rows)
        quarter = blend([logits[1] for logits in models], y, self.quarter.check)
        quarter[self.quarter.train] = full[self.quarter.train]
        return np.stack([full, quarter])

    def marginals(self, fits: Sequence[LabelFit]) -> Marginals:
        """The finished models, with features by their numbers in the sample."""
        p, quarter_p = (np.empty(self.labels.shape[::-1], dtype=np.float32) for _ in range(2))
        for label, fit in enumerate(fits):
            p[label], quarter_p[label] = probabilities(fit.logits[0]), sigmoid(fit.logits[1])
        number = self.strata.variables.tolist()
        features = [{number[f]: log_p for f, log_p in fit.features.items()} for fit in fits]
        return Marginals(p, quarter_p, features, np.array([f.gains for f in fits]), self.strata)
