"""From a sample and its label models to `Inside`: all that is measured of the factors' inside."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

from ilf._utils.parallel import Workers
from ilf.data.features import FeatureSchema
from ilf.data.label_sets import label_sets, with_gaps
from ilf.data.sample import Sample
from ilf.factors.context import Settings
from ilf.factors.findings import Cut, Findings, groups_of, pair_index
from ilf.factors.inside.contrasts import Contrasts
from ilf.factors.inside.crosstabs import Crosstabs, count_values
from ilf.factors.inside.links import LinkTests, link_tests
from ilf.factors.inside.losses import with_losses
from ilf.factors.inside.modifiers import Modification, ModifierTests
from ilf.factors.inside.odds import RowScores, Size
from ilf.factors.inside.population import for_all_rows
from ilf.factors.inside.residuals import LabelResiduals
from ilf.factors.inside.rules import SeenSets
from ilf.factors.inside.sizes import Sizes, find_sizes, list_cells
from ilf.factors.inside.steps import Steps
from ilf.factors.inside.strengths import Strengths, among, are_crowded, find_strengths
from ilf.factors.inside.subgroups import find_subgroups
from ilf.factors.inside.tree import Tree, grow_tree
from ilf.marginals import Marginals
from ilf.marginals.blanks import Blanks

#: Links are tested on at most this many rows, as the label models learn from no more.
_MOST_ROWS = 100_000
#: With fewer rows the steps are so short that threads only wait for each other. Set for speed.
_FEWEST_ROWS_FOR_JOBS = 15_000
#: Every pair whose adjusted p-value is under 1 is an edge at this level.
_LOOSEST_LEVEL = 1 - 1e-9


@dataclass(frozen=True, eq=False)
class Inside:
    """Plain data, with labels by number. Only the trees depend on the level of the cut.

    Attributes
    ----------
    links : the tests of pairs given all the other labels.
    sizes, strengths : an entry for each pair of labels, as in `PairTests`.
    crosstabs, modifiers : None in a file of version 2. Modifiers are of the first cut's edges.
    trees : one for each factor of several labels at the first cut.
    """

    links: LinkTests
    sizes: Sizes
    strengths: Strengths
    crosstabs: Crosstabs | None
    modifiers: tuple[Modification, ...] | None
    trees: tuple[Tree, ...] = ()

    def renumbered(self, number: np.ndarray) -> Self:
        """The same with label j called ``number[j]``. ``number`` holds only the labels."""
        assert self.crosstabs is not None and self.modifiers is not None
        old = np.argsort(number)
        source = pairs_among(old, len(number))
        return type(self)(
            links=self.links._replace(ends=np.sort(number[self.links.ends], axis=1)),
            sizes=Sizes._make(values[source] for values in self.sizes),
            strengths=Strengths._make(values[source] for values in self.strengths),
            crosstabs=self.crosstabs.select(old.tolist()),
            modifiers=tuple(row.renumbered(number) for row in self.modifiers),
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
    sample: Sample,
    marginals: Marginals,
    findings: Findings,
    settings: Settings,
    schema: FeatureSchema | None,
    workers: Workers,
    steady: Marginals,
    blanks: Blanks | None,
) -> Inside:
    """Measure the links and sizes, and at the settings' level the modifiers and the trees.

    ``settings`` holds a whole number as its seed. ``schema`` spells the features' values.
    ``steady`` and ``blanks`` are what the pair test made of drift and of blank features.
    """
    if sample.n_rows < _FEWEST_ROWS_FOR_JOBS:
        workers = Workers(1)
    all_rows = for_all_rows(LabelResiduals.of(sample, marginals), marginals)
    # Counts and losses are of all rows. Tests and ratios are of those that edges are tested on.
    data = all_rows.with_blanks(blanks)
    # Labels that drift would make false links. A pair's sizes stay given the features alone, so
    # that they do not depend on the order of the rows.
    for_links = data
    if steady is not marginals:
        for_links = for_all_rows(LabelResiduals.of(sample, steady), steady)
        for_links = for_links.with_blanks(blanks)
    seen = _seen_sets(sample)
    cut = findings.cut(settings.alpha, settings.min_effect)
    edges = edge_matrix(cut)
    # A label that stands alone at every level has no link to find. Given one that means "none
    # of the others", all those would depend directly.
    can_join = (edges | edge_matrix(findings.cut(_LOOSEST_LEVEL, 0))).any(axis=0)
    linkable = np.setdiff1d(np.flatnonzero(can_join), seen.none_labels)
    some_rows = for_links.at_most(_MOST_ROWS, settings.random_state)
    contrasts = Contrasts.of(data)
    steps = Steps(data)
    cells = list_cells(contrasts, workers)
    modifiers = ModifierTests(data, sample, marginals.strata, cut.joined)
    crosstabs = count_values(all_rows, workers)
    sizes = find_sizes(contrasts, steps, cells, findings.pairs, crosstabs, modifiers, workers)
    # There are too many tests of modifiers to leave them uncorrected.
    correction = settings.correction or "holm"
    inside = Inside(
        links=link_tests(some_rows, linkable, settings.correction == "holm", workers),
        sizes=sizes,
        strengths=find_strengths(data, cells, findings.pairs),
        crosstabs=crosstabs,
        modifiers=modifiers.found(
            partial(_estimate, contrasts, steps), settings.alpha, correction, schema
        ),
    )
    factors = [np.array(factor) for factor in cut.factors if len(factor) > 1]
    trees = [inside.tree_of(factor, edges, seen) for factor in factors]
    trees = with_losses(trees, all_rows, settings.random_state, workers)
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


def _estimate(
    contrasts: Contrasts, steps: Steps, a: int, b: int, is_used: np.ndarray
) -> RowScores[Size]:
    """Two ordered or binary labels' odds ratio in each of some sets of rows, (sets, rows)."""
    data = contrasts.data
    first = np.full(len(is_used), a)
    second = np.full(len(is_used), b)
    if data.sample.n_values[[a, b]].max() > 2:
        return steps.modelled(first, second, is_used)
    of_label = data.dichotomies.first
    return contrasts.modelled(of_label[first], of_label[second], np.zeros(len(first)), is_used)


def _seen_sets(sample: Sample) -> SeenSets:
    found = label_sets(with_gaps(sample.labels, sample.observed))
    return SeenSets(found.sets, found.counts, is_binary=sample.n_values <= 2)
