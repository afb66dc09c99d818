"""Independence read off a DAG: an oracle that tells faults of a search from sampling error."""

from typing import Any

import networkx as nx
import numpy as np

from ilf._parallel import Workers
from ilf.independence.base import Evidence, IndependenceTest, Indices
from ilf.independence.graphs import numbered_dag


class DSeparationTest(IndependenceTest):
    """Answer by d-separation. The data supply only the names, so one row is enough.

    Parameters
    ----------
    dag : a networkx or pgmpy graph, or the path of a BIF file. Nodes are matched to columns by
        name; other nodes are hidden variables.
    """

    is_oracle = True
    name = "d-separation"

    def __init__(self, dag: Any) -> None:
        self.dag = dag

    def prepare(self, workers: Workers) -> None:
        self._graph = numbered_dag(self.dag, self.variables)

    def test(self, a: Indices, b: Indices, given: Indices = ()) -> Evidence:
        known = set(map(int, given))
        first, second = set(map(int, a)) - known, set(map(int, b)) - known
        apart = not first & second and nx.is_d_separator(self._graph, first, second, known)
        return Evidence(0.0 if apart else -np.inf)
