"""A probabilistic classifier chain: p(y | x) as a product of one classifier per label."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ilf._errors import InputError
from ilf._parallel import Workers
from ilf._settings import check_whole
from ilf.data.design import Design, compact
from ilf.data.features import Matrix
from ilf.data.sample import Sample
from ilf.decision import FactorTable
from ilf.decision.table import candidate_table
from ilf.learn.base import LabelSetClassifier
from ilf.learn.plug_in import ClassModel, design_for

_MOST_EXACT_LABELS = 16


class ChainClassifier(LabelSetClassifier):
    """Each label is predicted from the features and the labels before it, so any set can result.

    This is the probabilistic classifier chain of Dembczyński, Cheng and Hüllermeier (2010),
    p(y | x) = Π_j p(y_j | x, y_1, ..., y_{j-1}), with a beam search for the likeliest sets.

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
        n_labels = sample.labels.shape[1]
        if self.beam_width is not None:
            check_whole("beam_width", self.beam_width, 1)
        elif n_labels > _MOST_EXACT_LABELS:
            raise InputError(
                f"An exact search takes at most {_MOST_EXACT_LABELS} labels, not {n_labels}. "
                "Set beam_width."
            )
        design = design_for(self.estimator, sample)
        shared = self.estimator, design.apply(sample.features), sample, seed
        links = workers.map("Fitting the chain", _fit_link, range(n_labels), *shared)
        return ChainModel(design, links, self.beam_width or 2**n_labels)


@dataclass(frozen=True, eq=False)
class ChainModel:
    design: Design
    links: list[ClassModel]
    beam_width: int

    @property
    def cells_per_row(self) -> int:
        return self.beam_width * len(self.links)

    def tables(self, features: Matrix) -> list[FactorTable]:
        X = self.design.apply(features)
        sets = np.zeros((X.shape[0], 1, 0), dtype=np.uint8)
        weights = np.ones((X.shape[0], 1))
        for link in self.links:
            steps = [link.probabilities(_beside(X, earlier)) for earlier in sets.swapaxes(0, 1)]
            n_values = len(link.shares)
            grown = (np.stack(steps, axis=1) * weights[:, :, None]).reshape(len(weights), -1)
            best = np.argsort(-grown, axis=1, kind="stable")[:, : self.beam_width]
            parents = np.take_along_axis(sets, best[:, :, None] // n_values, axis=1)
            sets = np.dstack([parents, (best % n_values).astype(np.uint8)])
            weights = np.take_along_axis(grown, best, axis=1)
            weights /= weights[:, :1]  # long chains would underflow
        weights /= weights.sum(axis=1, keepdims=True)
        return [FactorTable(range(len(self.links)), *candidate_table(sets, weights))]


def _fit_link(label: int, estimator: Any, X: Matrix, sample: Sample, seed: int) -> ClassModel:
    inputs = _beside(X, sample.labels[:, :label])
    return ClassModel.fit(estimator, inputs, sample.labels[:, label], sample, seed)


def _beside(X: Matrix, labels: np.ndarray) -> Matrix:
    if sparse.issparse(X):
        return compact(sparse.hstack([X, sparse.csr_array(labels)], format="csr"))
    return np.hstack([X, labels])
