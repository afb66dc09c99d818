"""Independence read off a DAG: an oracle that tells faults of a search from sampling error."""

from typing import Any

import networkx as nx
import numpy as np

from ilf._utils.parallel import Workers
from ilf.independence.base import Evidence, IndependenceTest, Indices
from ilf.independence.graphs import numbered_dag


class DSeparationTest(IndependenceTest):
    """Answer by d-separation (Pearl, 1988). The data supply only names, so one row is enough.

    Parameters
    ----------
    dag : networkx.DiGraph, pgmpy graph, or path of a BIF file
        Nodes are matched to columns by name; other nodes are hidden variables.

    Examples
    --------
    >>> import ilf
    >>> dag = nx.DiGraph([("hidden", 0), ("hidden", 2), ("other", 1)])
    >>> ilf.decompose(None, [[0, 0, 0]], test=DSeparationTest(dag)).factors
    ((0, 2), (1,))
    """

    is_oracle = True
    takes_missing_labels = True
    name = "d-separation"

    def __init__(self, dag: Any) -> None:
        self.dag = dag

    def prepare(self, workers: Workers) -> None:
        self._graph = numbered_dag(self.dag, self.variables)

    def test(self, a: Indices, b: Indices, given: Indices = ()) -> Evidence:
        known = set(map(int, given))
        first = set(map(int, a)) - known
        second = set(map(int, b)) - known
        apart = not first & second and nx.is_d_separator(self._graph, first, second, known)
        return Evidence(0.0 if apart else -np.inf)
