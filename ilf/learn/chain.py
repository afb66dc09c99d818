"""A probabilistic classifier chain: p(y | x) as a product of one classifier per label."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ilf._utils.errors import InputError
from ilf._utils.parallel import Workers
from ilf._utils.settings import check_whole
from ilf.data.design import Design, compact
from ilf.data.features import Matrix
from ilf.data.indicators import indicators
from ilf.data.sample import Sample
from ilf.decision import FactorTable
from ilf.decision.table import UNKNOWN, candidate_table
from ilf.learn.base import LabelSetClassifier
from ilf.learn.joint.filling import fill_gaps
from ilf.learn.plug_in import ClassModel, cells_of, design_for

#: Bounds on time: the labels of an exact search, and the beam that sums over missing labels.
_MOST_EXACT_LABELS = 16
_GAP_BEAM = 16


class ChainClassifier(LabelSetClassifier):
    """Each label is predicted from the features and the labels before it, so any set can result.

    This is the probabilistic classifier chain of Dembczyński, Cheng and Hüllermeier (2010),
    p(y | x) = Π_j p(y_j | x, y_1, ..., y_{j-1}), with a beam search for the likeliest sets.
    Missing labels are first filled in, by draws given the features and the row's other labels.

    Parameters
    ----------
    estimator : scikit-learn classifier, optional
        Logistic regression by default.
    beam_width : int or None, default 16
        How many partial sets each row keeps. 1 is the greedy chain. The search is exact if it is
        at least the number of possible sets, or None (for up to 16 labels). Otherwise
        probabilities are scaled to sum to 1 over the sets that were kept.
    n_jobs, random_state : int, optional
        As in scikit-learn, except that None is a fixed seed.

    Examples
    --------
    >>> X, Y = [[0], [1], [8], [9]], [[0, 1], [0, 1], [1, 0], [1, 0]]
    >>> ChainClassifier().fit(X, Y).predict([[9]]).tolist()
    [[1, 0]]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        beam_width: int | None = 16,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.beam_width = beam_width
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _learn(self, sample: Sample, seed: int, workers: Workers) -> "ChainModel":
        n_labels = sample.n_labels
        n_sets = math.prod(sample.n_values.tolist())
        if self.beam_width is not None:
            check_whole("beam_width", self.beam_width, 1)
        elif n_sets > 2**_MOST_EXACT_LABELS:
            raise InputError(
                f"An exact search takes at most {_MOST_EXACT_LABELS} labels of two values, or as "
                f"many sets, not {n_labels} labels. Set beam_width."
            )
        sample = fill_gaps(sample, seed, workers).sample
        design = design_for(self.estimator, sample)
        X = design.apply(sample.features)
        classifiers = workers.map(
            "Fitting the chain", _fit_label, range(n_labels), self.estimator, X, sample, seed
        )
        return ChainModel(design, classifiers, self.beam_width or n_sets, sample.n_values)

    def _log_likelihoods(self, X: Any, states: np.ndarray) -> np.ndarray:
        """From the chain itself, since a beam leaves most sets out. Gaps are summed by a beam."""
        assert isinstance(self.model_, ChainModel)
        width = _GAP_BEAM if (states == UNKNOWN).any() else 1
        return self.model_.search(self._encode(X), width, states).log_total


class Beam(NamedTuple):
    """Sets, (rows, width, labels); their shares of each row's total; and the log of that total."""

    sets: np.ndarray
    shares: np.ndarray
    log_total: np.ndarray


@dataclass(frozen=True, eq=False)
class ChainModel:
    design: Design
    classifiers: list[ClassModel]
    beam_width: int
    n_values: np.ndarray | None = None

    @property
    def cells_per_row(self) -> int:
        return self.beam_width * len(self.classifiers) + cells_of(self.design)

    def tables(self, features: Matrix) -> list[FactorTable]:
        beam = self.search(features, self.beam_width)
        sets, probabilities = candidate_table(beam.sets, beam.shares)
        return [
            FactorTable(range(len(self.classifiers)), sets, probabilities, n_values=self.n_values)
        ]

    def search(self, features: Matrix, width: int, known: np.ndarray | None = None) -> Beam:
        """The likeliest sets that agree with ``known``."""
        X = self.design.apply(features)
        n_values = np.full(len(self.classifiers), 2) if self.n_values is None else self.n_values
        sets = np.zeros((X.shape[0], 1, 0), dtype=np.uint8)
        weights = np.ones((X.shape[0], 1))
        log_total = np.zeros(X.shape[0])
        for label, classifier in enumerate(self.classifiers):
            inputs = (_beside(X, indicators(own, n_values[:label])) for own in sets.swapaxes(0, 1))
            grown = (
                np.stack([classifier.probabilities(own) for own in inputs], axis=1)
                * weights[..., None]
            )
            n_seen = grown.shape[2]
            if known is not None:
                value = known[:, label, None, None]
                grown *= (value == UNKNOWN) | (value == np.arange(n_seen))
            grown = grown.reshape(len(weights), -1)
            best = np.argsort(-grown, axis=1, kind="stable")[:, :width]
            parents = np.take_along_axis(sets, best[:, :, None] // n_seen, axis=1)
            sets = np.dstack([parents, (best % n_seen).astype(np.uint8)])
            weights = np.take_along_axis(grown, best, axis=1)
            totals = weights.sum(axis=1)  # long chains would underflow
            weights /= np.maximum(totals, 1e-300)[:, None]
            with np.errstate(divide="ignore"):
                log_total += np.log(totals)
        return Beam(sets, weights, log_total)


def _fit_label(label: int, estimator: Any, X: Matrix, sample: Sample, seed: int) -> ClassModel:
    inputs = _beside(X, indicators(sample.labels[:, :label], sample.n_values[:label]))
    return ClassModel.fit(estimator, inputs, sample.labels[:, label], sample, seed)


def _beside(X: Matrix, labels: np.ndarray) -> Matrix:
    if sparse.issparse(X):
        return compact(sparse.hstack([X, sparse.csr_array(labels)], format="csr"))
    return np.hstack([X, labels])
