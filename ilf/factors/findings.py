"""What a rule returns: the evidence on each pair of labels, and the graph that follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ilf.independence.base import Evidence

Group = tuple[int, ...]


class PairTests(NamedTuple):
    """One entry per pair of labels, in the order of ``np.triu_indices(n_labels, 1)``.

    The first fields are those of `Evidence`. ``log_p`` is NaN for a pair that was not tested.
    ``judged`` is false where the test had no degrees of freedom. ``fade`` is the share of the
    dependence that the label models took away as they got more rows, or NaN.
    """

    log_p: np.ndarray
    log_adjusted: np.ndarray
    effect: np.ndarray
    sign: np.ndarray
    modifier: np.ndarray
    judged: np.ndarray
    fade: np.ndarray

    @classmethod
    def of(cls, evidence: Evidence, log_adjusted: np.ndarray) -> "PairTests":
        """From a batched result with an entry per pair."""
        log_p, effect, sign, modifier, df = np.broadcast_arrays(
            evidence.log_p, evidence.effect, evidence.sign, evidence.modifier, evidence.df
        )
        return cls(
            log_p.astype(np.float64),
            np.asarray(log_adjusted, dtype=np.float64),
            effect.astype(np.float64),
            sign.astype(np.int8),
            modifier.astype(np.int32),
            df != 0,
            np.full(log_p.shape, np.nan, dtype=np.float32),
        )

    @classmethod
    def untested(cls, n_labels: int) -> "PairTests":
        """No pair has a test."""
        blank = np.full(n_labels * (n_labels - 1) // 2, np.nan)
        return cls.of(Evidence(blank), blank)


class GroupEdge(NamedTuple):
    """Dependence between two groups of labels, drawn as an edge between ``pair``."""

    first: Group
    second: Group
    pair: tuple[int, int]
    log_p: float
    log_adjusted: float
    effect: float
    sign: int


@dataclass(frozen=True, eq=False)
class Findings:
    """A rule's result. Variables go by number: labels first, then features.

    Attributes
    ----------
    pairs : the test that decides each pair.
    boundaries : each label's Markov boundary among the features.
    witnesses : for a pair (i < j), the other labels that its test was given.
    group_edges : dependence between groups, in the order found.
    arcs : pairs joined by a graph's structure, with no test of their own.
    factor_boundaries : a factor's features, where they are not just its labels' boundaries.
    recuttable : no test was chosen by the outcome of another, so any level can be applied.
    """

    pairs: PairTests
    boundaries: tuple[Group, ...]
    witnesses: dict[tuple[int, int], Group] = field(default_factory=dict)
    group_edges: tuple[GroupEdge, ...] = ()
    arcs: tuple[tuple[int, int], ...] = ()
    factor_boundaries: dict[Group, Group] = field(default_factory=dict)
    recuttable: bool = True

    @property
    def n_labels(self) -> int:
        return len(self.boundaries)

    def cut(self, alpha: float, min_effect: float) -> "Cut":
        """The edges at one level. A group edge counts only while each group hangs together."""
        joined = passes(self.pairs, alpha, min_effect)
        for pair in self.arcs:
            joined[pair_index(*pair, self.n_labels)] = True
        first, second = np.triu_indices(self.n_labels, 1)
        links = sparse.coo_array(
            (np.ones(joined.sum()), (first[joined], second[joined])), (self.n_labels,) * 2
        )
        component = connected_components(links, directed=False)[1]
        group_edges = []
        for edge in self.group_edges:
            sides = [np.unique(component[list(group)]) for group in (edge.first, edge.second)]
            apart = len(sides[0]) == len(sides[1]) == 1 and sides[0] != sides[1]
            if apart and passes(edge, alpha, min_effect):
                component[component == sides[1]] = sides[0]
                group_edges.append(edge)
        return Cut(joined, tuple(group_edges), groups_of(component), component)

    def renumbered(self, number: np.ndarray) -> Self:
        """The same findings with variable v called ``number[v]``."""

        def moved(group: Sequence[int]) -> Group:
            return tuple(number[list(group)].tolist())

        def ordered(group: Sequence[int]) -> Group:
            return tuple(sorted(moved(group)))

        def pair(ends: Sequence[int]) -> tuple[int, int]:
            return min(moved(ends)), max(moved(ends))

        old = np.argsort(number[: self.n_labels])
        first, second = np.triu_indices(self.n_labels, 1)
        source = pair_index(old[first], old[second], self.n_labels)
        pairs = PairTests(*(values[source] for values in self.pairs))
        modifier = np.where(pairs.modifier < 0, -1, number[pairs.modifier]).astype(np.int32)
        return replace(
            self,
            pairs=pairs._replace(modifier=modifier),
            boundaries=tuple(moved(self.boundaries[label]) for label in old),
            witnesses={pair(ends): ordered(given) for ends, given in self.witnesses.items()},
            group_edges=tuple(
                edge._replace(
                    first=ordered(edge.first), second=ordered(edge.second), pair=pair(edge.pair)
                )
                for edge in self.group_edges
            ),
            arcs=tuple(map(pair, self.arcs)),
            factor_boundaries={ordered(f): moved(b) for f, b in self.factor_boundaries.items()},
        )


class Cut(NamedTuple):
    """Which pairs and groups are edges, and the components that they make."""

    joined: np.ndarray
    group_edges: tuple[GroupEdge, ...]
    factors: tuple[Group, ...]
    component: np.ndarray


def passes(tests: PairTests | GroupEdge, alpha: float, min_effect: float) -> np.ndarray:
    """Significant, and not known to be weaker than ``min_effect``."""
    return np.less_equal(tests.log_adjusted, np.log(alpha)) & ~np.less(tests.effect, min_effect)


def pair_index(i: int | np.ndarray, j: int | np.ndarray, n_labels: int) -> np.ndarray:
    """Where the pair of labels i and j, in either order, stands in `PairTests`."""
    low = np.minimum(i, j).astype(np.int64)
    high = np.maximum(i, j)
    return low * (2 * n_labels - low - 3) // 2 + high - 1


def groups_of(component: np.ndarray) -> tuple[Group, ...]:
    """The members of each component, largest first."""
    groups: dict[int, list[int]] = {}
    for label, number in enumerate(component.tolist()):
        groups.setdefault(number, []).append(label)
    return tuple(sorted(map(tuple, groups.values()), key=len, reverse=True))
