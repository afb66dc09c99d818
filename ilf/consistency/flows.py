"""Minimise a sum of hinges of score differences exactly, as the dual of a minimum-cost flow.

The network simplex works in whole numbers of any size, so no tie is too close to call.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import networkx as nx

from ilf.consistency.target import ZERO


class Term(NamedTuple):
    """weight · max(0, margin + f_i - f_j). Without a weight, the demand margin + f_i ≤ f_j."""

    i: int
    j: int
    margin: Fraction = ZERO
    weight: Fraction | None = None


def minimise(
    slopes: Sequence[Fraction], terms: Sequence[Term]
) -> tuple[Fraction, list[Fraction]] | None:
    """The minimum of slopes·f + Σ terms and a minimiser, or None if there is no lower bound.

    A flow x with 0 ≤ x ≤ weight, and with inflow - outflow = slope at each node, proves the lower
    bound Σ margin·x. Both the flow and the scores are verified, and their values must agree.
    """
    unit = math.lcm(*(x.denominator for x in (*slopes, *(t.weight or ZERO for t in terms))))
    step = math.lcm(*(term.margin.denominator for term in terms))
    demands = [int(slope * unit) for slope in slopes]
    arcs = [
        (i, j, int(margin * step), None if weight is None else int(weight * unit))
        for i, j, margin, weight in terms
    ]
    graph = nx.MultiDiGraph()
    graph.add_nodes_from((node, {"demand": demand}) for node, demand in enumerate(demands))
    # No optimal flow needs more than this on one arc. It stands in for a float infinity.
    ample = 1 + sum(map(abs, demands)) + sum(arc[3] or 0 for arc in arcs)
    for key, (i, j, margin, weight) in enumerate(arcs):
        graph.add_edge(i, j, key, weight=-margin, capacity=ample if weight is None else weight)
    try:
        _, flow_of = nx.network_simplex(graph)
    except nx.NetworkXUnfeasible:
        return None
    flows = [flow_of[i][j][key] for key, (i, j, _, _) in enumerate(arcs)]
    scores = _potentials(len(slopes), arcs, flows)
    value = _verified_value(demands, arcs, flows, scores)
    return Fraction(value, unit * step), [Fraction(score, step) for score in scores]


_Arcs = list[tuple[int, int, int, int | None]]


def _potentials(n_nodes: int, arcs: _Arcs, flows: list[int]) -> list[int]:
    """Shortest paths in the residual network meet complementary slackness (Bellman-Ford)."""
    residual = []
    for (i, j, margin, weight), flow in zip(arcs, flows, strict=True):
        if flow != weight:
            residual.append((j, i, -margin))
        if flow:
            residual.append((i, j, margin))
    scores = [0] * n_nodes
    for _ in range(n_nodes):
        before = scores.copy()
        for start, end, length in residual:
            scores[end] = min(scores[end], scores[start] + length)
        if scores == before:
            break
    return scores


def _verified_value(demands: list[int], arcs: _Arcs, flows: list[int], scores: list[int]) -> int:
    unmet, bound, feasible = demands.copy(), 0, True
    value = sum(demand * score for demand, score in zip(demands, scores, strict=True))
    for (i, j, margin, weight), flow in zip(arcs, flows, strict=True):
        excess = max(0, margin + scores[i] - scores[j])
        feasible &= flow >= 0 and (not excess if weight is None else flow <= weight)
        unmet[i] += flow
        unmet[j] -= flow
        bound += margin * flow
        value += (weight or 0) * excess
    if not feasible or any(unmet) or value != bound:
        raise ArithmeticError("The flow does not certify the minimum.")
    return value
