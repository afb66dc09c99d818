"""The forest of releases 0.1 and 0.2, whose leaves vote for their training rows' label sets."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ilf._utils.jit import kernel
from ilf.data.design import as_dense
from ilf.data.features import Matrix
from ilf.learn.joint.base_learners import BaseModel, Scores


@dataclass(frozen=True, eq=False)
class Forest:
    """Extremely randomised trees.

    Attributes
    ----------
    nodes : (column, first child, unused) for a split, and for a leaf (-1, start, stop), which
        span its part of ``leaf_sets`` and ``leaf_shares``.
    outcomes : each set's labels, and then a mark for its place among the sets that are scored.
    """

    columns: np.ndarray
    roots: np.ndarray
    nodes: np.ndarray
    thresholds: np.ndarray
    leaf_sets: np.ndarray
    leaf_shares: np.ndarray
    outcomes: sparse.csr_array

    def scores(self, X: Matrix, members: sparse.csr_array) -> Scores:
        values = np.ascontiguousarray(as_dense(X[:, self.columns]), dtype=np.float32)
        votes = np.zeros((len(values), self.outcomes.shape[0]), dtype=np.float32)
        _vote(
            values, self.roots, self.nodes, self.thresholds, self.leaf_sets, self.leaf_shares, votes
        )
        labels, sets = np.hsplit(votes @ self.outcomes / len(self.roots), [members.shape[1]])
        return Scores(
            labels=[np.log((labels + 0.02) / (1.02 - labels))], sets=[np.log(sets.T + 0.01)]
        )


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The mean of the scores of the folds' forests."""

    base_models: list[BaseModel]

    def scores(self, X: Matrix, members: sparse.csr_array) -> Scores:
        each = [model.scores(X, members) for model in self.base_models]
        return Scores(
            labels=list(np.mean([scores.labels for scores in each], axis=0)),
            sets=list(np.mean([scores.sets for scores in each], axis=0)),
        )


@kernel
def _vote(
    values: np.ndarray,
    roots: np.ndarray,
    nodes: np.ndarray,
    thresholds: np.ndarray,
    leaf_sets: np.ndarray,
    leaf_shares: np.ndarray,
    votes: np.ndarray,
) -> None:
    for root in roots:
        for row in range(len(values)):
            node = root
            while nodes[node, 0] >= 0:
                node = nodes[node, 1] + (values[row, nodes[node, 0]] > thresholds[node])
            for k in range(nodes[node, 1], nodes[node, 2]):
                votes[row, leaf_sets[k]] += leaf_shares[k]
