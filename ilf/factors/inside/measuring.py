"""From a sample and its label models to `Inside`: all that is measured of the factors' inside."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

from ilf.data.label_sets import label_sets, with_gaps
from ilf.data.sample import Sample
from ilf.factors.context import RuleContext
from ilf.factors.findings import Cut, Findings, groups_of, pair_index
from ilf.factors.inside.links import LinkTests, link_tests
from ilf.factors.inside.losses import halves_of, with_losses
from ilf.factors.inside.residuals import LabelResiduals
from ilf.factors.inside.rules import SeenSets
from ilf.factors.inside.sizes import Sizes, count_pairs, find_sizes
from ilf.factors.inside.strengths import Strengths, among, are_crowded, find_strengths
from ilf.factors.inside.subgroups import find_subgroups
from ilf.factors.inside.tree import Tree, grow_tree
from ilf.marginals import Marginals

#: Links are tested on at most this many rows, as the label models learn from no more.
_MOST_ROWS = 100_000
#: Every pair whose adjusted p-value is under 1 is an edge at this level.
_LOOSEST_LEVEL = 1 - 1e-9


@dataclass(frozen=True, eq=False)
class Inside:
    """Plain data, with labels by number. Only the trees depend on the level of the cut.

    Attributes
    ----------
    links : the tests of pairs given all the other labels.
    sizes, strengths : an entry for each pair of labels, as in `PairTests`.
    trees : one for each factor of several labels at the first cut.
    """

    links: LinkTests
    sizes: Sizes
    strengths: Strengths
    trees: tuple[Tree, ...] = ()

    def renumbered(self, number: np.ndarray) -> Self:
        """The same with label j called ``number[j]``. ``number`` holds only the labels."""
        source = pairs_among(np.argsort(number), len(number))
        return type(self)(
            links=self.links._replace(ends=np.sort(number[self.links.ends], axis=1)),
            sizes=Sizes._make(values[source] for values in self.sizes),
            strengths=Strengths._make(values[source] for values in self.strengths),
            trees=tuple(tree.renumbered(number) for tree in self.trees),
        )

    def strengths_among(self, labels: np.ndarray, n_labels: int) -> Strengths:
        """The square matrices of some labels."""
        return among(self.strengths, self.sizes, pairs_among(labels, n_labels))

    def tree_of(self, labels: np.ndarray, edges: np.ndarray, seen: SeenSets) -> Tree:
        """A factor's tree and subgroups, without losses. ``edges`` is the matrix of all labels.

        A label that means "none of the others" ties them all, so it is set aside first.
        """
        is_none = np.isin(labels, seen.mostly_none_labels)
        kept = edges[np.ix_(labels, labels)] & ~is_none & ~is_none[:, None]
        _, component = connected_components(kept, directed=False)
        subgroups: list[np.ndarray] = []
        for part in map(np.array, groups_of(component)):
            pairs = pairs_among(labels[part], len(edges))
            strengths = among(self.strengths, self.sizes, pairs)
            found = find_subgroups(strengths, may_be_sparse=not are_crowded(self.sizes, pairs))
            subgroups += [part[members] for members in found]
        if len(subgroups) == is_none.sum() + 1:
            subgroups = [np.arange(len(labels))]
        return grow_tree(labels, self.strengths_among(labels, len(edges)).plain, subgroups, is_none)


def look_inside(
    sample: Sample, marginals: Marginals, findings: Findings, context: RuleContext
) -> Inside:
    """Measure the links and sizes, and the trees of the factors at the context's level."""
    data = LabelResiduals.of(sample, marginals)
    seen = _seen_sets(sample)
    cut = findings.cut(context.alpha, context.min_effect)
    edges = edge_matrix(cut)
    # A label that stands alone at every level has no link to find. Given one that means "none
    # of the others", all those would depend directly.
    can_join = (edges | edge_matrix(findings.cut(_LOOSEST_LEVEL, 0))).any(axis=0)
    linkable = np.setdiff1d(np.flatnonzero(can_join), seen.none_labels)
    some_rows = data.at_most(_MOST_ROWS, context.random_state)
    counts = count_pairs(data)
    inside = Inside(
        links=link_tests(some_rows, linkable, is_holm=context.correction == "holm"),
        sizes=find_sizes(data, counts, findings.pairs),
        strengths=find_strengths(data, counts, findings.pairs),
    )
    halves = halves_of(data, context.random_state)
    factors = [np.array(factor) for factor in cut.factors if len(factor) > 1]
    trees = [with_losses(inside.tree_of(factor, edges, seen), halves) for factor in factors]
    return replace(inside, trees=tuple(trees))


def edge_matrix(cut: Cut) -> np.ndarray:
    """Which labels have an edge, of a pair or of two groups."""
    edges = np.asarray(squareform(cut.joined), dtype=bool)
    for edge in cut.group_edges:
        a, b = edge.pair
        edges[a, b] = edges[b, a] = True
    return edges


def pairs_among(labels: np.ndarray, n_labels: int) -> np.ndarray:
    """Where the pairs of some labels stand among all the pairs."""
    first, second = np.triu_indices(len(labels), 1)
    return pair_index(labels[first], labels[second], n_labels)


def _seen_sets(sample: Sample) -> SeenSets:
    found = label_sets(with_gaps(sample.labels, sample.observed))
    return SeenSets(found.sets, found.counts, is_binary=sample.n_values <= 2)
