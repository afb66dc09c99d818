"""The DAG rule: join two labels if they are adjacent, or have a child in common."""

from collections.abc import Collection

import networkx as nx

from ilf.factors.blankets import union
from ilf.factors.context import RuleContext
from ilf.factors.findings import Findings, Group, PairTests
from ilf.factors.local_dag import learn_local_dag
from ilf.independence.graphs import numbered_dag


def dag(context: RuleContext) -> Findings:
    """Read the factors off a given DAG, or off one learned around the labels.

    Correct if the data are faithful to it. If they only factorise over it, factors can merge but
    never split. A factor's features are its parents, its children and their other parents.
    """
    n = context.n_labels
    variables = context.test.variables
    labels = range(n)
    everything = range(len(variables.names))
    if context.dag is None and context.test.is_oracle:
        # An oracle has no rows to score, but knows each label's neighbours and co-parents.
        blankets = [context.find_boundary([i], context.all_but(i)) for i in labels]
        boundaries = context.label_boundaries()
    else:
        given = context.dag is not None
        graph = numbered_dag(context.dag, variables) if given else learn_local_dag(context)
        blankets = [boundary_in(graph, i, everything) for i in labels]
        boundaries = tuple(boundary_in(graph, i, everything[n:]) for i in labels)
    arcs = sorted({(min(i, j), max(i, j)) for i in labels for j in blankets[i] if j < n})
    findings = Findings(PairTests.untested(n), boundaries, arcs=tuple(arcs), recuttable=False)
    for factor in findings.cut(context.alpha, context.min_effect).factors:
        around = union(blankets[label] for label in factor)
        findings.factor_boundaries[factor] = tuple(sorted(v for v in around if v >= n))
    return findings


def boundary_in(graph: nx.DiGraph, node: int, observed: Collection[int]) -> Group:
    """A node's Markov boundary among the observed nodes.

    These are its neighbours in the moral graph of the observed nodes' ancestors, where a path may
    go on through hidden nodes. With none hidden: its parents, children and children's parents.
    """

    def matters(child: int) -> bool:
        if child == node or child in observed:
            return True
        return any(v == node or v in observed for v in nx.descendants(graph, child))

    reached = {node}
    frontier = [node]
    while frontier:
        v = frontier.pop()
        families = ([c, *graph.pred[c]] for c in (v, *filter(matters, graph.succ[v])))
        new = set(union(families)) - reached
        reached |= new
        frontier += [w for w in new if w not in observed]
    return tuple(sorted(v for v in reached if v != node and v in observed))
