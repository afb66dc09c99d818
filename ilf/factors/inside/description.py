"""The inside of the factors at one cut, with labels by number."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from scipy.sparse.csgraph import connected_components

from ilf.data.label_sets import GAP
from ilf.data.labels import LabelSchema
from ilf.data.names import name_order
from ilf.factors.findings import Cut, Group, PairTests, groups_of, pair_index, passes
from ilf.factors.inside.links import adjust_links
from ilf.factors.inside.measuring import Inside, edge_matrix, pairs_among
from ilf.factors.inside.modifiers import Modification
from ilf.factors.inside.patterns import rules_of, shared_tendency
from ilf.factors.inside.rules import EXACT, Pattern, SeenSets
from ilf.factors.inside.steps import is_per_step
from ilf.factors.inside.strengths import are_crowded
from ilf.factors.inside.tree import Tree
from ilf.independence.base import Evidence

#: Tuned. Fewer labels than this fit one latent factor whatever their dependence is.
_FEWEST_FOR_A_TENDENCY = 5


class Link(NamedTuple):
    """A direct link, with the lower label first. ``kind`` is "test" or "rule".

    Unless it is ``given_labels``, its evidence and size are the pair's given the features alone.
    """

    first: int
    second: int
    log_p: float
    log_adjusted: float
    effect: float
    sign: int
    kind: str
    odds_ratio: float = np.nan
    odds_ratio_low: float = np.nan
    odds_ratio_high: float = np.nan
    given_labels: bool = True


@dataclass(frozen=True, eq=False)
class Description:
    """What was measured, read at one level. Without ``inside`` it knows only the rules."""

    inside: Inside | None
    seen: SeenSets
    pairs: PairTests
    cut: Cut
    settings: dict[str, Any]
    labels: LabelSchema

    @property
    def names(self) -> tuple[Hashable, ...]:
        return self.labels.names

    @cached_property
    def edges(self) -> np.ndarray:
        return edge_matrix(self.cut)

    @cached_property
    def has_steps(self) -> np.ndarray:
        """For each two labels, whether their odds ratio is per step."""
        labels = np.arange(len(self.names))
        return is_per_step(self.labels.n_values, self.labels.ordered, labels[:, None], labels)

    def occurs(self, label: int) -> np.ndarray:
        """Which of a label's values some row has."""
        codes = self.seen.sets[:, label]
        return np.bincount(codes[codes != GAP], minlength=len(self.labels.spellings[label])) > 0

    @cached_property
    def modifications(self) -> list[Modification]:
        """Those of this cut's edges that pass its level, surest first."""
        found = (self.inside and self.inside.modifiers) or ()
        log_alpha = np.log(self.settings["alpha"])
        kept = [m for m in found if self.edges[m.first, m.second] and m.log_adjusted <= log_alpha]
        return sorted(kept, key=lambda row: row.log_adjusted)

    @cached_property
    def links(self) -> list[Link]:
        """The direct links, strongest evidence first."""
        found = self._links_by_rule() + self._tested_links()
        links = list({(link.first, link.second): link for link in found}.values())
        links += self._edges_with_no_other_way(links)
        return sorted(links, key=lambda link: (link.log_p, -link.effect))

    @cached_property
    def graph(self) -> nx.Graph:
        """The links. Their ``length`` is -log(effect), so that it adds up as effects multiply."""
        graph = nx.empty_graph(len(self.names))
        for link in self.links:
            graph.add_edge(link.first, link.second, length=-np.log(np.clip(link.effect, 1e-6, 1)))
        return graph

    @cached_property
    def trees(self) -> list[Tree]:
        """The tree of each factor of several labels. One that a cut has changed has no losses."""
        assert self.inside is not None
        stored = {tuple(sorted(tree.order)): tree for tree in self.inside.trees}
        return [
            stored.get(factor) or self.inside.tree_of(self._by_name(factor), self.edges, self.seen)
            for factor in self.cut.factors
            if len(factor) > 1
        ]

    @cached_property
    def subgroups(self) -> list[Group]:
        """Largest first, and then by their first label, as the factors are."""
        lone = [factor for factor in self.cut.factors if len(factor) == 1]
        groups = [group for tree in self.trees for group in tree.subgroups]
        return sorted(groups + lone, key=lambda group: (-len(group), group))

    @cached_property
    def patterns(self) -> list[tuple[int, Pattern]]:
        """Each pattern with its factor's position, the widest first within a factor."""
        found = []
        for number, rules in enumerate(self._rules):
            wide = [rule for rule in rules if rule.is_wide] + self._latent_factor(number)
            narrow = [rule for rule in rules if not rule.is_wide]
            found += [(number, rule) for rule in wide + narrow]
        return found

    @cached_property
    def _rules(self) -> list[list[Pattern]]:
        return [rules_of(f, self.seen, self.edges) for f in self.cut.factors if len(f) > 1]

    def through(self, a: int, b: int) -> Group | None:
        """The labels between two on the strongest chain of links; None if there is no chain."""
        if self.graph.has_edge(a, b):
            return ()
        if not nx.has_path(self.graph, a, b):
            return None
        return tuple(nx.shortest_path(self.graph, a, b, weight="length")[1:-1])

    def without(self, label: int) -> list[Group]:
        """The parts into which a label's factor falls if that label is left out, largest first."""
        others = np.flatnonzero(self.cut.component == self.cut.component[label])
        others = others[others != label]
        _, parts = connected_components(self.edges[np.ix_(others, others)], directed=False)
        return [tuple(others[list(part)].tolist()) for part in groups_of(parts)]

    def _by_name(self, factor: Group) -> np.ndarray:
        """So that the order of the columns breaks no tie."""
        return np.array(factor)[name_order([self.names[label] for label in factor])]

    def _latent_factor(self, number: int) -> list[Pattern]:
        """Sought only where most pairs depend, and not by crowding each other out."""
        copies = [j for rule in self._rules[number] if rule.kind == "same" for j in rule.labels[1:]]
        labels = np.setdiff1d(self.cut.factors[number], self.seen.none_labels + copies)
        if self.inside is None or len(labels) < _FEWEST_FOR_A_TENDENCY:
            return []
        n_edges = self.edges[np.ix_(labels, labels)].sum()
        if n_edges < len(labels) * (len(labels) - 1) / 2:
            return []
        if are_crowded(self.inside.sizes, pairs_among(labels, len(self.names))):
            return []
        strengths = self.inside.strengths_among(labels, len(self.names))
        links = nx.to_numpy_array(self.graph, labels.tolist(), weight=None) > 0
        share = shared_tendency(strengths, links)
        if share is None:
            return []
        n_rows = int(self.seen.counts.sum())
        return [Pattern("shared_tendency", None, tuple(labels.tolist()), share, n_rows)]

    def _tested_links(self) -> list[Link]:
        assert self.inside is not None
        tests = self.inside.links
        first, second = tests.ends.T
        adjusted = adjust_links(tests, len(self.names), self.settings["correction"])
        evidence = PairTests.of(Evidence(tests.log_p, effect=tests.effect), adjusted)
        is_link = passes(evidence, self.settings["alpha"], self.settings["min_effect"])
        is_link &= self.cut.component[first] == self.cut.component[second]
        return [
            Link(
                first=int(first[k]),
                second=int(second[k]),
                log_p=float(tests.log_p[k]),
                log_adjusted=float(adjusted[k]),
                effect=float(tests.effect[k]),
                sign=int(tests.sign[k]),
                kind="test",
                odds_ratio=float(tests.odds_ratio[k]),
                odds_ratio_low=float(tests.odds_ratio_low[k]),
                odds_ratio_high=float(tests.odds_ratio_high[k]),
            )
            for k in np.flatnonzero(is_link)
        ]

    def _links_by_rule(self) -> list[Link]:
        """A "none of the others" label is linked to each of them, and a copy to the first."""
        copies = [
            self._as_link(rule.labels[0], copy, "rule")
            for rules in self._rules
            for rule in rules
            if rule.kind == "same"
            for copy in rule.labels[1:]
        ]
        return copies + [
            self._as_link(cover.label, other, "rule")._replace(sign=-1)
            for cover in self.seen.covers
            if cover.label is not None and cover.share >= EXACT
            for other in cover.labels
            if self.cut.component[other] == self.cut.component[cover.label]
        ]

    def _edges_with_no_other_way(self, links: list[Link]) -> list[Link]:
        """Edges between labels that no chain of links joins, where no third label can be the cause.

        That is so if no label has an edge with both, or if the sign of the edge changes with a
        feature, which the links' own models cannot see. The edge's test then counts. An edge whose
        sign changes with a third label, as in a parity, is a link even beside a chain.
        """
        pairs = {(link.first, link.second) for link in links}
        linked = nx.utils.UnionFind()
        for link in links:
            linked.union(link.first, link.second)
        positions = np.flatnonzero(self.cut.joined)
        positions = positions[np.argsort(self.pairs.log_p[positions], kind="stable")]
        first, second = (ends[positions].tolist() for ends in np.triu_indices(len(self.names), 1))
        found = []
        for a, b, position in zip(first, second, positions, strict=True):
            modifier = self.pairs.modifier[position]
            changes_sign = self.pairs.sign[position] == 0 and modifier >= 0
            is_of_parity = changes_sign and modifier < len(self.names) and (a, b) not in pairs
            if linked[a] == linked[b] and not is_of_parity:
                continue
            if changes_sign or not (self.edges[a] & self.edges[b]).any():
                linked.union(a, b)
                link = self._as_link(a, b, "test")
                found.append(link if changes_sign else self._with_size(link, int(position)))
        return found

    def _with_size(self, link: Link, position: int) -> Link:
        """With the edge's odds ratio. No third label has an edge with both, to change it."""
        assert self.inside is not None
        sizes = self.inside.sizes
        return link._replace(
            odds_ratio=float(sizes.odds_ratio[position]),
            odds_ratio_low=float(sizes.odds_ratio_low[position]),
            odds_ratio_high=float(sizes.odds_ratio_high[position]),
        )

    def _as_link(self, a: int, b: int, kind: str) -> Link:
        """A link with the evidence of the pair's test given the features alone, and no size."""
        position = pair_index(a, b, len(self.names))
        return Link(
            first=min(a, b),
            second=max(a, b),
            log_p=float(self.pairs.log_p[position]),
            log_adjusted=float(self.pairs.log_adjusted[position]),
            effect=float(self.pairs.effect[position]),
            sign=int(self.pairs.sign[position]),
            kind=kind,
            given_labels=False,
        )
