"""From a sample and its label models to `Inside`: all that is measured of the factors' inside."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

from ilf.data.label_sets import label_sets, with_gaps
from ilf.data.sample import Sample
from ilf.factors.context import RuleContext
from ilf.factors.corrections import adjust
from ilf.factors.findings import Cut, Findings, groups_of, pair_index
from ilf.factors.inside.errors import Errors
from ilf.factors.inside.links import LinkTests, link_tests
from ilf.factors.inside.losses import halves_of, with_losses
from ilf.factors.inside.odds import Sizes, count_pairs, find_sizes
from ilf.factors.inside.rules import SeenSets
from ilf.factors.inside.strengths import Strengths, among, are_crowded, find_strengths
from ilf.factors.inside.subgroups import find_subgroups
from ilf.factors.inside.tree import Tree, grow_tree
from ilf.marginals import Marginals

#: Links are tested on at most this many rows, as the label models learn from no more.
_MOST_ROWS = 100_000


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
            self.links._replace(ends=np.sort(number[self.links.ends], axis=1)),
            Sizes(*(values[source] for values in self.sizes)),
            Strengths(*(values[source] for values in self.strengths)),
            tuple(t._replace(order=tuple(number[list(t.order)].tolist())) for t in self.trees),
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
        subgroups: list[np.ndarray] = []
        for part in map(np.array, groups_of(connected_components(kept, directed=False)[1])):
            pairs = pairs_among(labels[part], len(edges))
            strengths = among(self.strengths, self.sizes, pairs)
            found = find_subgroups(strengths, not are_crowded(self.sizes, pairs))
            subgroups += [part[members] for members in found]
        if len(subgroups) == is_none.sum() + 1:
            subgroups = [np.arange(len(labels))]
        return grow_tree(labels, self.strengths_among(labels, len(edges)).plain, subgroups, is_none)


def look_inside(
    sample: Sample, marginals: Marginals, findings: Findings, context: RuleContext
) -> Inside:
    """Measure the links and sizes, and the trees of the factors at the context's level."""
    errors, seen = Errors.of(sample, marginals), _seen_sets(sample)
    cut, seed = findings.cut(context.alpha, context.min_effect), context.random_state
    # A label that stands alone at every level has no link to find. Given one that means "none
    # of the others", all those would depend directly.
    edges = edge_matrix(cut)
    can_join = (edges | edge_matrix(findings.cut(1 - 1e-9, 0))).any(axis=0)
    labels, counts = np.setdiff1d(np.flatnonzero(can_join), seen.none_labels), count_pairs(errors)
    inside = Inside(
        link_tests(errors.at_most(_MOST_ROWS, seed), labels, context.correction == "holm"),
        find_sizes(errors, counts, findings.pairs),
        find_strengths(errors, counts, findings.pairs),
    )
    halves = halves_of(errors, seed)
    trees = (inside.tree_of(np.array(f), edges, seen) for f in cut.factors if len(f) > 1)
    return replace(inside, trees=tuple(with_losses(tree, halves) for tree in trees))


def direct_links(sample: Sample, marginals: Marginals, alpha: float = 0.05) -> np.ndarray:
    """The pairs of labels that `link_tests` finds at Holm's level, (links, 2), strongest first."""
    labels = np.setdiff1d(np.arange(sample.n_labels), _seen_sets(sample).none_labels)
    tests = link_tests(Errors.of(sample, marginals).at_most(_MOST_ROWS, 0), labels, True)
    order = np.argsort(tests.log_p, kind="stable")
    return tests.ends[order[adjust_links(tests, sample.n_labels, "holm")[order] <= np.log(alpha)]]


def adjust_links(tests: LinkTests, n_labels: int, correction: str | None) -> np.ndarray:
    """The links' log p-values, corrected for all the pairs of labels."""
    untested = np.zeros(n_labels * (n_labels - 1) // 2 - len(tests.log_p))
    return adjust(np.append(tests.log_p, untested), correction)[: len(tests.log_p)]


def edge_matrix(cut: Cut) -> np.ndarray:
    """Which labels have an edge, of a pair or of two groups."""
    edges = np.asarray(squareform(cut.joined), dtype=bool)
    for a, b in (edge.pair for edge in cut.group_edges):
        edges[a, b] = edges[b, a] = True
    return edges


def pairs_among(labels: np.ndarray, n_labels: int) -> np.ndarray:
    """Where the pairs of some labels stand among all the pairs."""
    first, second = np.triu_indices(len(labels), 1)
    return pair_index(labels[first], labels[second], n_labels)


def _seen_sets(sample: Sample) -> SeenSets:
    sets, counts, _ = label_sets(with_gaps(sample.labels, sample.observed))
    return SeenSets(sets, counts, sample.n_values <= 2)
