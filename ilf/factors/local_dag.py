"""Learn the part of a DAG around the labels: tests give a skeleton, and a score orients it."""

from itertools import product

import networkx as nx
import numpy as np

from ilf._utils.settings import check_pgmpy
from ilf.boundaries.hpc import find_separators
from ilf.data.labels import check_complete
from ilf.factors.context import RuleContext
from ilf.independence.counts import variable_levels

Arcs = list[tuple[int, int]]


def learn_local_dag(context: RuleContext) -> nx.DiGraph:
    """A DAG over all variables, with only the arcs that bear on some label's boundary."""
    check_pgmpy("Learning a DAG")
    from ilf.factors.hill_climbing import climb

    variables = context.test.variables
    check_complete(
        variables.observed, variables.names, "Learning a DAG", "The other methods do not."
    )
    found = context.workers.map(
        "Finding neighbours", _surroundings, range(context.n_labels), context
    )
    skeleton = sorted({(min(edge), max(edge)) for edges, _ in found for edge in edges})
    graph = nx.DiGraph()
    graph.add_nodes_from(range(len(variables.names)))
    for parent, child in (arc for _, arcs in found for arc in arcs):
        if not nx.has_path(graph, child, parent):
            graph.add_edge(parent, child)
    if skeleton:
        levels = variable_levels(variables, getattr(context.test, "bins", None))
        arcs = climb(levels, skeleton, list(graph.edges))
        graph.clear_edges()
        graph.add_edges_from(arcs)
    return graph


def _surroundings(label: int, context: RuleContext) -> tuple[Arcs, Arcs]:
    """The edges that a label's boundary suggests, and the arcs of the colliders among them.

    A greedy climb from no arcs guesses its first directions, and can then miss a collider for good.
    """
    test = context.test
    alpha = context.boundary_alpha
    boundary = context.find_boundary([label], context.all_but(label))
    spouses = find_separators(test, label, boundary, boundary, alpha)
    near = [v for v in boundary if v not in spouses]
    edges = [*product([label], near), *product(spouses, near)]
    colliders = []
    for spouse, separator in spouses.items():
        children = [v for v in near if v not in separator]
        log_p = [test.test([label], [spouse], [*separator, c]).log_p for c in children]
        if children and min(log_p) <= np.log(alpha):
            child = children[int(np.argmin(log_p))]
            colliders += [(label, child), (spouse, child)]
    return edges, colliders
