"""What the tasks that fit label models share: the model matrix, the labels and the folds.

The models are cross-fitted (Chernozhukov and others, 2018): each row is predicted by a model that
did not see it. Every model is also fitted to a quarter of the rows. So one model of one label gives
*paired logits*, of shape (2, rows): `FULL` out of fold, and `QUARTER` from the quarter.

In the files that fit models, a "label" is binary: a label of more values comes as its dichotomies.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ilf._numerics.logistic import base_logits, sigmoid
from ilf._numerics.stacking import stack_logits
from ilf.data.clusters import Clusters
from ilf.data.design import Design
from ilf.data.dichotomies import Dichotomies
from ilf.data.folds import k_folds, quarter_of, shuffled_rows
from ilf.data.label_sets import rarer_counts
from ilf.data.levels import Levels, levels_of_rows
from ilf.data.sample import Sample
from ilf.data.strata import Strata
from ilf.marginals.categories import LargeCategories
from ilf.marginals.protocol import Marginals, probabilities
from ilf.marginals.terms import Terms

#: No model learns from more rows than this, which bounds the time. The test itself uses them all.
_MOST_ROWS = 100_000
#: With fewer rows than this, a label's model is its base rate.
_FEWEST_ROWS = 12
#: Five folds are the convention. With many rows, a model loses little by learning from two thirds.
_N_FOLDS = 5
_N_FOLDS_IF_MANY = 3
_MANY_ROWS = 20_000
#: Tuned on the synthetic generators.
_FEWEST_OF_A_VALUE = 50
_CELLS_PER_BATCH = 2**15

Labels = list[int] | np.ndarray

FULL = 0
QUARTER = 1


class LabelFit(NamedTuple):
    """One label's model.

    Attributes
    ----------
    logits : its paired logits.
    features : its relevant features, by position in the strata, and their log p-values.
    loss : the held-out log-loss, summed over the rows.
    gain : the part of the stepwise model's loss that a model of all features removed.
    """

    logits: np.ndarray
    features: dict[int, float]
    loss: float = 0.0
    gain: float = 0.0


class Training:
    """A sample made ready for label models.

    Attributes
    ----------
    labels : (rows, dichotomies), as 0 and 1.
    rows : the rows that models learn from.
    X : the standardised model matrix of the features in ``strata``, but for large categories.
    folds : the folds of ``rows``, and last the quarter.
    """

    def __init__(self, sample: Sample, seed: int) -> None:
        self.dichotomies = Dichotomies.of(sample)
        self.has_groups = sample.groups is not None
        self.seed = seed
        self.labels = np.asfortranarray(self.dichotomies.sample.labels)
        self._weights = _cell_weights(self.dichotomies.sample)
        self.rows = np.sort(shuffled_rows(sample, seed, _MOST_ROWS))
        self.strata = Strata.of(sample, self.rows)
        self.categories = LargeCategories(sample, self.strata)
        modelled = np.setdiff1d(np.arange(len(self.strata.variables)), self.categories.positions)
        kept = self.strata.variables[modelled] - sample.n_labels
        seen = sample.features if len(self.rows) == sample.n_rows else sample.features[self.rows]
        design = Design.fit(seen[:, kept], sample.categorical[kept])
        self.X = design.reading(kept).apply(sample.features)
        self.terms = Terms(self.X, modelled[design.source], len(self.strata.variables), self.rows)
        if sample.n_rows > _MOST_ROWS and not sparse.issparse(self.X):
            self.X = self.terms.X = self.terms.by_column  # one copy is enough, if a little slower
        n_folds = _N_FOLDS if sample.n_rows <= _MANY_ROWS else _N_FOLDS_IF_MANY
        folds = k_folds(sample, n_folds, self.rows, [seed, 1])
        self.quarter = quarter_of(sample, folds[0], [seed, 2])
        self.folds = [*folds, self.quarter]
        places = np.searchsorted(self.rows, self.quarter.train)
        self.quarter_levels = levels_of_rows(self.strata.levels, places)

    @property
    def is_trivial(self) -> bool:
        """There is nothing to learn from."""
        return 0 in (self.X.shape[1], self.labels.shape[1]) or len(self.labels) < _FEWEST_ROWS

    def weights(self, rows: Any, labels: Any) -> np.ndarray | None:
        """What each cell counts for, with 0 where it is missing; None if all count as 1."""
        return None if self._weights is None else self._weights[:, labels][rows]

    def known(self, label: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Those of the rows in which the label is observed, and their weights."""
        if self._weights is None:
            return rows, None
        weights = self._weights[:, label].take(rows)
        known = np.flatnonzero(weights > 0)
        return rows[known], weights[known]

    def levels(self, rows: np.ndarray, in_quarter: bool) -> Levels:
        """The strata of some of the rows that the full models, or the quarter's, learn from."""
        levels = self.quarter_levels if in_quarter else self.strata.levels
        if len(rows) == levels.n_rows:
            return levels
        among = self.quarter.train if in_quarter else self.rows
        return levels_of_rows(levels, np.searchsorted(among, rows))

    def base_rates(self) -> list[LabelFit]:
        """Each label's model with the features ignored."""
        logits = base_logits(self.labels, self._weights)
        shape = (2, len(self.labels))
        return [LabelFit(np.full(shape, logit), {}) for logit in logits]

    @cached_property
    def rarer_counts(self) -> np.ndarray:
        """In how many of ``rows`` each label has its rarer value."""
        observed = self.dichotomies.sample.observed
        return rarer_counts(
            self.labels[self.rows], None if observed is None else observed[self.rows]
        )

    def common_labels(self) -> list[int]:
        """The labels with enough rows of each value to show what a flexible model gains."""
        return list(np.flatnonzero(self.rarer_counts >= _FEWEST_OF_A_VALUE).tolist())

    def gather(self, parts: list[np.ndarray]) -> np.ndarray:
        """From each fold's logits, (its rows, labels), to each label's paired logits."""
        logits = np.empty((parts[0].shape[1], 2, len(self.labels)), dtype=np.float32)
        for fold, part in zip(self.folds[:-1], parts[:-1], strict=True):
            logits[:, FULL, fold.predict] = part.T
        logits[:, QUARTER] = logits[:, FULL]
        logits[:, QUARTER, self.quarter.predict] = parts[-1].T
        return logits

    def cells(self, labels: Labels, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some labels' values and weights in some rows, each as (labels, rows)."""
        Y = self.labels.T[labels].take(rows, axis=1)
        if self._weights is None:
            return Y, np.ones(Y.shape, dtype=np.float32)
        return Y, self._weights.T[labels].take(rows, axis=1)

    def batches(self, labels: Labels) -> list[np.ndarray]:
        """The labels, so many at a time that their logits stay in the cache."""
        size = max(_CELLS_PER_BATCH // len(self.labels), 1)
        return [np.asarray(labels[k : k + size]) for k in range(0, len(labels), size)]

    def stack(self, labels: Labels, models: Sequence[np.ndarray]) -> np.ndarray:
        """Stack several models, each given as its labels' paired logits, (labels, 2, rows).

        The quarter's have no say on their own rows.
        """
        stacked = np.empty_like(models[0], dtype=np.float32, order="C")
        for part, rows in (FULL, self.rows), (QUARTER, self.quarter.validation):
            logits = [model[:, part] for model in models]
            stacked[:, part] = stack_logits(logits, rows, *self.cells(labels, rows))
        stacked[:, QUARTER, self.quarter.train] = stacked[:, FULL, self.quarter.train]
        return stacked

    def marginals(self, fits: Sequence[LabelFit]) -> Marginals:
        """The finished models, with features by their numbers in the sample."""
        p = np.empty(self.labels.shape[::-1], dtype=np.float32)
        quarter_p = np.empty_like(p)
        owner = self.dichotomies.owner
        log_chances = np.log(np.diff(self.dichotomies.first))
        number = self.strata.variables.tolist()
        features: list[dict[int, float]] = [{} for _ in self.dichotomies.first[1:]]
        gains = np.zeros((len(features), 2))
        for dichotomy, (fit, label) in enumerate(zip(fits, owner, strict=True)):
            p[dichotomy] = probabilities(fit.logits[FULL])
            quarter_p[dichotomy] = sigmoid(fit.logits[QUARTER])
            gains[label] += fit.gain, fit.loss
            for feature, log_p in fit.features.items():
                least = features[label].get(number[feature], 0.0)
                features[label][number[feature]] = min(least, log_p + log_chances[label])
        found = Marginals(p, quarter_p, features, gains, self.strata, self.dichotomies)
        return self.categories.added_to(found, self._weights, self.folds[:-1])


def _cell_weights(dichotomies: Sample) -> np.ndarray | None:
    """Weights under which a likelihood holds about as much information as the rows really do.

    Sampling weights are scaled to sum to Kish's effective number of rows, (Σ w)² / Σ w². The rows
    of a group count for less, the more alike their answers are.
    """
    if dichotomies.observed is None and dichotomies.weights is None and dichotomies.groups is None:
        return None
    weights = np.ones(dichotomies.labels.shape, dtype=np.float32, order="F")
    if dichotomies.observed is not None:
        weights *= dichotomies.observed
    if dichotomies.groups is not None:
        clusters = Clusters(dichotomies.groups)
        for y, own in zip(dichotomies.labels.T, weights.T, strict=True):
            rate = float(y.sum() / max(own.sum(), 1))
            alike = clusters.correlation((y - rate) * own, np.sqrt(rate * (1 - rate)) * own)
            own *= clusters.shares(float(alike))
    if dichotomies.weights is not None:
        relative = dichotomies.weights / dichotomies.weights.max()
        weights *= (relative * relative.sum() / (relative @ relative))[:, None]
    return weights
