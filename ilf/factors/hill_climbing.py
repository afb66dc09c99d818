"""pgmpy's hill climbing, within a skeleton. Importing this loads pgmpy, which takes seconds."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.base import DAG
from pgmpy.causal_discovery import HillClimbSearch
from pgmpy.structure_score import BaseStructureScore
from scipy.special import xlogy

from ilf.data.levels import Levels, joint_codes
from ilf.independence.counts import as_indices

Arc = tuple[int, int]


def climb(levels: Levels, skeleton: list[Arc], start: list[Arc]) -> list[Arc]:
    """The arcs of a DAG within the skeleton whose BIC no single change improves."""
    nodes = sorted({node for edge in skeleton for node in edge})
    start_dag = DAG()
    start_dag.add_nodes_from(nodes)
    start_dag.add_edges_from(start)
    # pgmpy checks every cell of its frame in Python, but needs only the names: the score counts.
    names_only = pd.DataFrame(np.zeros((2, len(nodes))), columns=nodes)
    search = _SkeletonClimb(
        _Bic(levels), start_dag, tabu_length=0, return_type="dag", show_progress=False
    )
    search.skeleton = nx.Graph(skeleton)
    return list(search.fit(names_only).causal_graph_.edges())


class _Bic(BaseStructureScore):
    """BIC = log-likelihood - parameters · log(rows) / 2, on the stored levels of sparse data."""

    def __init__(self, levels: Levels) -> None:
        self.levels = levels
        self._cached_local_score = cache(self._local_score)

    def _local_score(self, variable: int, parents: tuple[int, ...]) -> float:
        def n_log_n(variables: tuple[int, ...]) -> float:
            counts = np.bincount(joint_codes(self.levels, as_indices(variables))[0])
            return float(xlogy(counts, counts).sum())

        first = self.levels.first
        own, *others = (float(first[v + 1] - first[v] + 1) for v in (variable, *parents))
        penalty = (own - 1) * math.prod(others) * math.log(self.levels.n_rows) / 2
        return n_log_n((*parents, variable)) - n_log_n(parents) - penalty


class _SkeletonClimb(HillClimbSearch):
    """Offers only the skeleton's moves.

    Given a search space, pgmpy still looks for a path between every two nodes at every step.
    """

    skeleton: nx.Graph

    def _fit(self, X: pd.DataFrame) -> Any:
        self._gains = cache(self._toggle_gains)
        return super()._fit(X)

    def _toggle_gains(self, child: int, parents: frozenset[int]) -> dict[int, float]:
        """What adding or removing each neighbour as a parent would gain."""
        score = self.scoring_method.local_score
        now = score(child, tuple(sorted(parents)))
        # Equivalent moves differ by rounding alone, and must tie on every machine.
        return {
            v: round(score(child, tuple(sorted(parents ^ {v}))) - now, 7)
            for v in self.skeleton[child]
        }

    def _legal_operations_dag(self, model: DAG, **_: Any) -> Iterator[tuple[Any, float]]:
        gains = {v: self._gains(v, frozenset(model.pred[v])) for v in model}
        moves = []
        for child in model:
            parents = set(model.pred[child])
            children = set(model.succ[child])
            for v, gain in gains[child].items():
                if v in children:
                    moves.append((gain + gains[v][child], "flip", (child, v)))
                elif gain > 0:
                    moves.append((gain, "-" if v in parents else "+", (v, child)))
        for gain, kind, arc in sorted((move for move in moves if move[0] > 0), reverse=True):
            if not _makes_cycle(model, kind, *arc):
                yield (kind, arc), gain
                return


def _makes_cycle(model: DAG, kind: str, parent: int, child: int) -> bool:
    if kind == "flip":
        return any(nx.has_path(model, v, child) for v in model.succ[parent] if v != child)
    return kind == "+" and nx.has_path(model, child, parent)
