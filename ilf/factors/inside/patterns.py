"""The plain causes of dependence within each factor."""

from itertools import permutations

import networkx as nx
import numpy as np
from scipy import stats

from ilf.factors.inside.latent import leading_direction
from ilf.factors.inside.rules import EXACT, Pattern, SeenSets
from ilf.factors.inside.strengths import Strengths, precision_of

# These constants are tuned, not derived. They decide only which patterns are named.
#: "Most rows have exactly one" needs this share, and this much more than independence would give.
_MOST_ROWS = 0.6
_MORE_THAN_CHANCE = 0.15
#: A latent factor is named if it explains this share of the dependence: of all, and of each label's
#: but for this share of the labels.
_MOST_DEPENDENCE = 0.7
_EXCEPTIONS = 0.25
#: It is not if under this share of the pairs are links, which hold this share of the partial
#: correlation, with this ridge.
_SPARSE = 0.7
_HELD_BY_LINKS = 0.85
_RIDGE = 0.05
_N_PRINCIPAL_AXIS_STEPS = 12
#: The chance that any of the rules between two labels is a coincidence.
_LEVEL = 0.05


def rules_of(factor: tuple[int, ...], seen: SeenSets, edges: np.ndarray) -> list[Pattern]:
    """A factor's rules, the most telling first. ``edges`` is the matrix of all the labels."""
    inside = set(factor)
    members = np.array(factor)[seen.is_binary[list(factor)]]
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
            is_open[cover.label, list(cover.labels)] = False
            is_open[list(cover.labels), cover.label] = False
        elif cover.share >= EXACT:
            is_open[np.ix_(cover.labels, cover.labels)] = False
    narrow = _pair_rules(members, seen, is_open[np.ix_(members, members)])
    return found + sorted(narrow, key=lambda rule: -closeness(rule, seen))


def shared_tendency(strengths: Strengths, links: np.ndarray) -> float | None:
    """The share of the squared correlations that products l_a l_b explain, if that is the story.

    The loadings l come from principal axes. They must explain most labels, not just the strongest
    few. A star or a small loop fits too, but then its links hold all the partial correlation.
    """
    filled = strengths.value.copy()
    squares = (strengths.value**2).sum(axis=0) + 1e-12
    for _ in range(_N_PRINCIPAL_AXIS_STEPS):
        direction = leading_direction(filled)
        fitted = np.outer(direction, direction) * (direction @ filled @ direction)
        np.fill_diagonal(filled, fitted.diagonal())
    left = ((filled - fitted) ** 2).sum(axis=0)
    share = float(1 - left.sum() / squares.sum())
    if min(share, np.quantile(1 - left / squares, _EXCEPTIONS)) < _MOST_DEPENDENCE:
        return None
    along = -precision_of(strengths.value, _RIDGE) * np.sign(fitted)
    np.fill_diagonal(along, 0)
    is_sparse = links.sum() < _SPARSE * len(links) * (len(links) - 1)
    return None if is_sparse and along[links].sum() > _HELD_BY_LINKS * along.sum() else share


def _mostly_one(members: np.ndarray, seen: SeenSets) -> list[Pattern]:
    numbers = seen.number_on(members)
    n_rows = round(numbers.sum())
    if len(members) < 3 or n_rows == 0:
        return []
    rates = (seen.pairs.first.diagonal() / seen.pairs.known.diagonal().clip(1))[members]
    by_chance = np.prod(1 - rates) * (rates / (1 - rates).clip(1e-9)).sum()
    share = numbers[1] / n_rows
    if share < max(_MOST_ROWS, by_chance + _MORE_THAN_CHANCE):
        return []
    return [Pattern("exactly_one", None, tuple(members.tolist()), share, n_rows)]


def _pair_rules(members: np.ndarray, seen: SeenSets, edges: np.ndarray) -> list[Pattern]:
    """Edges with an empty cell, where Fisher's exact test finds that beyond chance."""
    counts = seen.pairs.among(members)
    known = counts.known.round()
    first = counts.first.round()
    both = counts.both.round()
    # A pair has three cells that can be empty by a rule.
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
    cliques = _cliques(beyond_chance(both == 0), (both == 0) & (known > 0), first.diagonal())
    exclusive = [pattern("exclusive", None, c, seen.number_on(members[c])[1]) for c in cliques]
    return same + exclusive + implies


def closeness(rule: Pattern, seen: SeenSets) -> float:
    """The largest squared correlation between two of a rule's labels."""
    labels = list(rule.labels) if rule.label is None else [rule.label, *rule.labels]
    counts = seen.pairs.among(np.array(labels))
    variances = counts.first * (counts.known - counts.first)
    covariances = counts.both * counts.known - counts.first * counts.first.T
    squares = covariances**2 / (variances * variances.T).clip(1)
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
