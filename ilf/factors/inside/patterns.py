"""The plain causes of dependence within each factor."""

from itertools import permutations

import networkx as nx
import numpy as np
from scipy import stats

from ilf.factors.inside.errors import leading_direction
from ilf.factors.inside.rules import EXACT, Pattern, SeenSets
from ilf.factors.inside.strengths import Strengths, precision_of

#: "Most rows have exactly one" needs this share, and this much more than independence would give.
_MOST_ROWS, _MORE_THAN_CHANCE = 0.6, 0.15
#: One tendency is named if it explains this share of the dependence.
_MOST_DEPENDENCE = 0.7
#: The chance that any of the rules between two labels is a coincidence.
_LEVEL = 0.05


def rules_of(factor: tuple[int, ...], seen: SeenSets, edges: np.ndarray) -> list[Pattern]:
    """A factor's rules, the most telling first. ``edges`` is the matrix of all the labels."""
    inside, members = set(factor), np.array(factor)[seen.is_binary[list(factor)]]
    found = [
        cover
        for cover in seen.covers
        if (cover.label in inside or cover.label is None)
        and len(inside.intersection(cover.labels)) > 1
    ]
    found.sort(key=lambda cover: (cover.label is None, -len(cover.labels), cover.labels))
    if not any(cover.label is None for cover in found):
        found += _mostly_one(members[~np.isin(members, seen.none_labels)], seen)
    is_open = edges.copy()
    for cover in found:
        if cover.label is not None:
            is_open[cover.label, list(cover.labels)] = is_open[list(cover.labels), cover.label] = (
                False
            )
        elif cover.share >= EXACT:
            is_open[np.ix_(cover.labels, cover.labels)] = False
    narrow = _pair_rules(members, seen, is_open[np.ix_(members, members)])
    return found + sorted(narrow, key=lambda rule: -closeness(rule, seen))


def shared_tendency(strengths: Strengths, links: np.ndarray) -> float | None:
    """The share of the squared correlations that products l_a l_b explain, if that is the story.

    The loadings l come from principal axes. They must explain most labels, not just the strongest
    few. A star or a small loop fits too, but then its links hold all the partial correlation.
    """
    filled, squares = strengths.value.copy(), (strengths.value**2).sum(axis=0) + 1e-12
    for _ in range(12):
        direction = leading_direction(filled)
        fitted = np.outer(direction, direction) * (direction @ filled @ direction)
        np.fill_diagonal(filled, fitted.diagonal())
    left = ((filled - fitted) ** 2).sum(axis=0)
    share = float(1 - left.sum() / squares.sum())
    if min(share, np.quantile(1 - left / squares, 0.25)) < _MOST_DEPENDENCE:
        return None
    along = -precision_of(strengths.value, 0.05) * np.sign(fitted)
    np.fill_diagonal(along, 0)
    is_sparse = links.sum() < 0.7 * len(links) * (len(links) - 1)
    return None if is_sparse and along[links].sum() > 0.85 * along.sum() else share


def _mostly_one(members: np.ndarray, seen: SeenSets) -> list[Pattern]:
    numbers = seen.number_on(members)
    if len(members) < 3 or (n_rows := round(numbers.sum())) == 0:
        return []
    rates = (seen.pairs.first.diagonal() / seen.pairs.known.diagonal().clip(1))[members]
    by_chance = np.prod(1 - rates) * (rates / (1 - rates).clip(1e-9)).sum()
    if (share := numbers[1] / n_rows) < max(_MOST_ROWS, by_chance + _MORE_THAN_CHANCE):
        return []
    return [Pattern("exactly_one", None, tuple(members.tolist()), share, n_rows)]


def _pair_rules(members: np.ndarray, seen: SeenSets, edges: np.ndarray) -> list[Pattern]:
    """Edges with an empty cell, where Fisher's exact test finds that beyond chance."""
    known, first, both = (counts[np.ix_(members, members)].round() for counts in seen.pairs)
    level = _LEVEL / max(3 * len(members) * (len(members) - 1) / 2, 1)

    def beyond_chance(is_empty: np.ndarray) -> nx.DiGraph:
        a, b = np.nonzero(is_empty & edges)
        chance = stats.hypergeom.pmf(both[a, b], known[a, b], first[a, b], first[b, a])
        return nx.DiGraph(zip(a[chance < level].tolist(), b[chance < level].tolist(), strict=True))

    def pattern(kind: str, label: int | None, others: list[int], n_rows: float) -> Pattern:
        subject = None if label is None else int(members[label])
        return Pattern(kind, subject, tuple(members[sorted(others)].tolist()), 1.0, round(n_rows))

    implied = nx.condensation(beyond_chance(both == first))
    alike = {node: sorted(labels) for node, labels in implied.nodes(data="members")}
    same = [pattern("same", None, c, first[c[0], c[1]]) for c in alike.values() if len(c) > 1]
    steps = [(alike[u][0], alike[v][0]) for u, v in nx.transitive_reduction(implied).edges]
    implies = [pattern("implies", a, [b], first[a, b]) for a, b in steps]
    exclusive = [
        pattern("exclusive", None, clique, seen.number_on(members[clique])[1])
        for clique in _cliques(
            beyond_chance(both == 0), (both == 0) & (known > 0), first.diagonal()
        )
    ]
    return same + exclusive + implies


def closeness(rule: Pattern, seen: SeenSets) -> float:
    """The largest squared correlation between two of a rule's labels."""
    labels = list(rule.labels) if rule.label is None else [rule.label, *rule.labels]
    known, first, both = (counts[np.ix_(labels, labels)] for counts in seen.pairs)
    spread = first * (known - first)
    squares = (both * known - first * first.T) ** 2 / (spread * spread.T).clip(1)
    return float(squares[np.triu_indices(len(labels), 1)].max())


def _cliques(sure: nx.DiGraph, never_together: np.ndarray, n_on: np.ndarray) -> list[list[int]]:
    """Cover the pairs that surely exclude each other by sets that never meet, commonest first."""
    commonest = sorted(sure, key=lambda label: (-n_on[label], label))
    cliques = []
    for label in commonest:
        while sure[label]:
            clique = [label, next(other for other in commonest if other in sure[label])]
            for other in commonest:
                if never_together[other, clique].all() and not set(sure[other]).isdisjoint(clique):
                    clique.append(other)
            sure.remove_edges_from(permutations(clique, 2))
            cliques.append(clique)
    return cliques
