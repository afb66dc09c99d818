"""A record read at one level: the numbers and frames that every sentence and figure is made of."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import networkx as nx
import numpy as np
import pandas as pd

from ilf._utils.errors import InputError
from ilf._utils.settings import check_effect, check_level
from ilf._utils.text import listing
from ilf.data.label_sets import GAP, LabelSets, label_sets
from ilf.factors import doubts, tables
from ilf.factors.findings import Cut, Group, pair_index
from ilf.factors.inside import frames
from ilf.factors.inside.description import Description
from ilf.factors.inside.latent import leading_direction
from ilf.factors.inside.measuring import pairs_among
from ilf.factors.inside.strengths import are_crowded
from ilf.factors.label_counts import FEWEST_ROWS
from ilf.factors.record import Record

Names = tuple[Hashable, ...]

#: A separated pair with a p-value below this is listed as a lead. A convention.
LEAD_ALPHA = 0.05
#: An edge adds this to a chain's length, which is more than any weak effect can.
_EDGE_LENGTH = 1000
_LEAST_EFFECT = 1e-6


@dataclass(frozen=True, eq=False)
class Result:
    """What follows from a record at its own alpha and least effect. It is read-only.

    The members that `ilf.Decomposition` shares are described there.
    """

    record: Record

    @property
    def settings(self) -> dict[str, Any]:
        return self.record.settings

    @property
    def alpha(self) -> float:
        return float(self.settings["alpha"])

    @property
    def labels(self) -> Names:
        return self.record.labels.names

    @property
    def feature_names(self) -> Names:
        return self.record.features

    @property
    def n_rows(self) -> int:
        return self.record.label_counts.n_rows

    def names(self, variables: Iterable[int]) -> Names:
        """The names of variables, which are numbered with the labels first."""
        n = len(self.labels)
        return tuple(self.labels[v] if v < n else self.feature_names[v - n] for v in variables)

    @cached_property
    def position(self) -> dict[Hashable, int]:
        """Each label's number."""
        return {label: j for j, label in enumerate(self.labels)}

    def positions(self, labels: Any) -> list[int]:
        """The numbers of one label or of several. An unknown name is refused."""
        is_one = isinstance(labels, str) or not isinstance(labels, Iterable)
        wanted = [labels] if is_one else list(labels)
        unknown = [label for label in wanted if label not in self.position]
        if unknown:
            raise InputError(
                f"No label is named {listing(unknown)}. The labels are {listing(self.labels)}."
            )
        return [self.position[label] for label in wanted]

    def recut(self, alpha: float | None = None, min_effect: float | None = None) -> Self:
        """The same tests at another level or least effect."""
        if not self.record.findings.recuttable:
            raise InputError(
                f"The {self.settings['method']} rule chose its tests by earlier outcomes, so its "
                "result cannot be cut again. Decompose anew with the other alpha."
            )
        changes = {"alpha": alpha, "min_effect": min_effect}
        settings = self.settings | {k: value for k, value in changes.items() if value is not None}
        check_level("alpha", settings["alpha"])
        check_effect(settings["min_effect"])
        return type(self)(replace(self.record, settings=settings, stability=None))

    # The graph

    @cached_property
    def cut(self) -> Cut:
        """The edges and factors, with labels by number."""
        return self.record.findings.cut(self.alpha, self.settings["min_effect"])

    @cached_property
    def factors(self) -> tuple[Names, ...]:
        return tuple(map(self.names, self.cut.factors))

    @cached_property
    def lone(self) -> Names:
        """The labels that are a factor by themselves."""
        return tuple(factor[0] for factor in self.factors if len(factor) == 1)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        return tables.pair_table(self.record, self.cut, self.inside)

    @cached_property
    def edges(self) -> pd.DataFrame:
        return tables.edge_table(self.record, self.cut, self.inside)

    @cached_property
    def graph(self) -> nx.Graph:
        graph = nx.Graph()
        factor = {label: k for k, labels in enumerate(self.factors) for label in labels}
        for label, frequency in self.frequencies.items():
            graph.add_node(label, factor=factor[label], frequency=frequency)
        for edge in self.edges.to_dict("records"):
            graph.add_edge(edge.pop("source"), edge.pop("target"), **tables.flat_attributes(edge))
        return graph

    def pair(self, a: Hashable, b: Hashable) -> dict[Any, Any]:
        """The row of `pairs` for two labels, in either order."""
        row = int(pair_index(self.position[a], self.position[b], len(self.labels)))
        return self.pairs.iloc[row].to_dict()

    def edge(self, a: Hashable, b: Hashable) -> dict[Any, Any]:
        """The row of `edges` for two labels that have one."""
        return self._edge_rows[frozenset((a, b))]

    def chain(self, a: Hashable, b: Hashable) -> Names:
        """The labels from a to b along the fewest edges; of several such ways, the strongest."""

        def length(u: Hashable, v: Hashable, edge: dict[str, Any]) -> float:
            return _EDGE_LENGTH - float(np.log(np.fmax(edge["effect"], _LEAST_EFFECT)))

        return tuple(nx.dijkstra_path(self.graph, a, b, weight=length))

    @cached_property
    def _edge_rows(self) -> dict[frozenset[Hashable], dict[Any, Any]]:
        return _rows_by_ends(self.edges)

    # The inside of the factors

    @cached_property
    def inside(self) -> Description:
        """The links, trees and patterns, with labels by number."""
        record = self.record
        return Description(
            inside=record.inside,
            seen=record.seen,
            pairs=record.findings.pairs,
            cut=self.cut,
            settings=record.settings,
            labels=record.labels,
        )

    @property
    def has_inside(self) -> bool:
        """Whether links, sizes and trees were measured. Patterns need no measuring."""
        return self.record.inside is not None

    @property
    def has_crosstabs(self) -> bool:
        """Whether cross tables and modifiers were measured too, as they are from format 3 on."""
        return self.record.inside is not None and self.record.inside.crosstabs is not None

    def crosstab(self, a: Hashable, b: Hashable) -> pd.DataFrame:
        first, second = self.positions([a, b])
        if first == second:
            raise InputError(f"A cross table needs two different labels, not {a!r} twice.")
        return frames.cross_table(self.inside, first, second)

    @cached_property
    def modifiers(self) -> pd.DataFrame:
        return frames.modifier_table(self.inside)

    @cached_property
    def links(self) -> pd.DataFrame:
        return frames.link_table(self.inside)

    @cached_property
    def links_by_strength(self) -> pd.DataFrame:
        """By their effect: first those given the other labels, and last those of a rule."""
        links = self.links
        order = np.lexsort((-links["effect"], links["kind"] == "rule", ~links["given_labels"]))
        return links.iloc[order].reset_index(drop=True)

    def link(self, a: Hashable, b: Hashable) -> dict[Any, Any] | None:
        """The row of `links` for two labels, if they have one."""
        return self._link_rows.get(frozenset((a, b)))

    @cached_property
    def _link_rows(self) -> dict[frozenset[Hashable], dict[Any, Any]]:
        return _rows_by_ends(self.links)

    @cached_property
    def subgroups(self) -> tuple[Names, ...]:
        return tuple(map(self.names, self.inside.subgroups))

    @cached_property
    def splits(self) -> pd.DataFrame:
        return frames.split_table(self.inside)

    @cached_property
    def patterns(self) -> pd.DataFrame:
        return frames.pattern_table(self.inside)

    def loadings(self, labels: Group) -> pd.Series:
        """How much each of some labels, by number, takes part in their leading latent factor."""
        assert self.record.inside is not None
        strengths = self.record.inside.strengths_among(np.array(labels), len(self.labels))
        return pd.Series(leading_direction(strengths.value), list(labels))

    def is_crowded(self, k: int) -> bool:
        """Whether most pairs of factor k are together less often than expected."""
        assert self.record.inside is not None
        pairs = pairs_among(np.array(self.cut.factors[k]), len(self.labels))
        return are_crowded(self.record.inside.sizes, pairs)

    def share_within_subgroups(self, k: int) -> float | None:
        """Of the loss of all of factor k's splits, the share within subgroups; None without losses.

        Setting aside a label that means "none of the others" loses far more than any other split,
        and is left out.
        """
        tree = self.inside.trees[k]
        nones = set(self.record.seen.mostly_none_labels)
        splits = [s for s in tree.splits if nones.isdisjoint(tree.order[s.start : s.stop])]
        losses = np.array([split.loss for split in splits]).clip(0)
        if not losses.sum() > 0:
            return None
        return float(losses[[not split.cut for split in splits]].sum() / losses.sum())

    # The labels and their features

    @cached_property
    def frequencies(self) -> pd.Series:
        return pd.Series(self.record.label_counts.frequencies, pd.Index(self.labels, dtype=object))

    @cached_property
    def correlations(self) -> pd.DataFrame:
        names = pd.Index(self.labels, dtype=object)
        return pd.DataFrame(self.record.label_counts.correlations(), names, names)

    @cached_property
    def label_fit(self) -> pd.DataFrame:
        return tables.fit_table(self.record)

    @cached_property
    def boundaries(self) -> dict[Hashable, Names]:
        boundaries = map(self.names, self.record.findings.boundaries)
        return dict(zip(self.labels, boundaries, strict=True))

    def features(self, labels: Any) -> Names:
        """The labels' boundaries, and the features with which an edge among them changes sign."""
        members = self.positions(labels)
        findings = self.record.findings
        union = dict.fromkeys(v for label in members for v in findings.boundaries[label])
        distinct = np.unique(np.array(members, dtype=int))
        first, second = np.triu_indices(len(distinct), 1)
        pairs = pair_index(distinct[first], distinct[second], len(self.labels))
        modifiers = findings.pairs.modifier[pairs[self.cut.joined[pairs]]]
        union |= dict.fromkeys(modifiers[modifiers >= len(self.labels)].tolist())
        return self.names(findings.factor_boundaries.get(tuple(sorted(members)), union))

    def leading_features(self, labels: Names) -> list[Hashable]:
        """`features`, with those first that most of the labels picked early."""
        shown = self.features(labels)
        if self.has_crosstabs:  # a feature that found an edge need not change its odds ratio
            named = {*self.modifiers["feature"]}.union(*(self.boundaries[j] for j in labels))
            shown = tuple(feature for feature in shown if feature in named)
        score = dict.fromkeys(shown, 0.0)
        for label in labels:
            for rank, feature in enumerate(self.boundaries[label], 1):
                if feature in score:
                    score[feature] += 1 / rank
        return sorted(score, key=score.__getitem__, reverse=True)

    def complete_sets(self, members: list[int]) -> LabelSets:
        """Some labels' distinct sets, commonest first, in the rows where all are known."""
        sets = self.record.sets[:, members]
        is_complete = (sets != GAP).all(axis=1)
        return label_sets(sets[is_complete], self.record.counts[is_complete])

    # How far the graph can be trusted

    @cached_property
    def too_rare(self) -> Names:
        if self.record.is_exact:
            return ()
        rarer = self.record.label_counts.rarer
        return tuple(label for label in self.lone if rarer[self.position[label]] < FEWEST_ROWS)

    @cached_property
    def between_factors(self) -> doubts.BetweenFactors:
        record = self.record
        return doubts.between_factors(record.findings.pairs, self.cut, record.label_counts)

    @property
    def has_weak_dependence(self) -> bool:
        """Whether the separated pairs, taken together, show dependence."""
        return not self.record.is_exact and self.between_factors.p_value <= self.alpha

    @cached_property
    def n_firm_factors(self) -> int:
        """How many factors there would be without the borderline edges."""
        findings = self.record.findings
        firm = doubts.without_borderline(findings, self.alpha, self.settings["min_effect"])
        return len(firm.factors)

    @cached_property
    def open_pairs(self) -> np.ndarray:
        """The separated pairs that could not be judged though neither label is rare, (pairs, 2)."""
        fewest = 1 if self.record.is_exact else FEWEST_ROWS
        is_common = self.record.label_counts.rarer >= fewest
        ends = self._ends[self._is_apart & ~self.record.is_judged]
        return np.asarray(ends[is_common[ends].all(axis=1)])

    @cached_property
    def nearest_misses(self) -> np.ndarray:
        """The separated, judged pairs that are leads, smallest p-value first, (pairs, 2)."""
        log_p = self.record.findings.pairs.log_p
        is_near = self._is_apart & self.record.is_judged & (log_p < np.log(LEAD_ALPHA))
        return np.asarray(self._ends[is_near][np.argsort(log_p[is_near], kind="stable")])

    @property
    def _ends(self) -> np.ndarray:
        return np.column_stack(np.triu_indices(len(self.labels), 1))

    @property
    def _is_apart(self) -> np.ndarray:
        components = self.cut.component[self._ends]
        return np.asarray(components[:, 0] != components[:, 1])


def _rows_by_ends(lines: pd.DataFrame) -> dict[frozenset[Hashable], dict[Any, Any]]:
    return {frozenset((row["source"], row["target"])): row for row in lines.to_dict("records")}
