"""The default cut of a factor: groups that share little beyond what all of its labels share.

Communities are proposed from the sizes of the partial correlations, in which one shared tendency
nearly vanishes, and then within each community in turn. Such a search also finds communities where
there are none, so two of them are joined again unless they pass both of these checks.

1. *They are not one tendency.* Their likeness is the heterotrait-monotrait ratio (Henseler and
   others, 2015): the correlation across, over the geometric mean of those within. It is 1 for any
   two parts of one tendency, however unequal the labels' parts in it.
2. *They are not just pieces of a sparse network*, such as the halves of a chain, which would come
   apart as easily anywhere else.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.sparse.csgraph import laplacian

from ilf.factors.inside.communities import find_communities, move_nodes
from ilf.factors.inside.errors import leading_direction
from ilf.factors.inside.strengths import Strengths, precision_of

# These constants were tuned on synthetic data and on the bfi questionnaire.
#: Groups more alike than this are one, unless their labels correlate by this much beyond what the
#: two groups share: a strong tendency makes any groups alike.
_ONE_TENDENCY, _OWN_CORRELATION = 0.8, 0.15
#: The most likeness beyond what the other groups share too: half the variance. A mere pair must
#: stand further apart, since two near synonyms are common within any group.
_MOST_LIKENESS, _MOST_FOR_A_PAIR = math.sqrt(0.5), 0.5
#: The z-score that a difference needs, as communities were chosen for it.
_SURE = 4.0
#: Groups are sparse if two ties in a row are closed by a third of under this share of their size.
_OPEN_TRIANGLES = 0.22
#: Sparse groups are apart if the tie between them is under this share of what halving them cuts.
_WEAK_BRIDGE = 0.33
#: Added to the diagonal before inverting, which steadies the partial correlations.
_RIDGE = 0.5


class _Group(NamedTuple):
    """Labels by position, and what is known of the ties within them: squared partial correlations.

    Attributes
    ----------
    cohesion : the sum of the ties that the best split into near halves would cut.
    typical : the mean tie, with each weighted by its own size.
    triangles : over all two ties in a row, their product times the tie that closes them; and times
        the typical tie. A joined group adds up its parts', lest it look sparse for being joined.
    """

    members: np.ndarray
    cohesion: float
    typical: float
    triangles: np.ndarray


def find_subgroups(strengths: Strengths, may_be_sparse: bool = True) -> list[np.ndarray]:
    """Partition the labels of one factor, given their square matrices.

    Labels that all crowd each other out are no sparse network, and skip the second check.
    """
    if len(strengths.value) < 4:
        return [np.arange(len(strengths.value))]
    cutter = _Cutter(strengths.without_noise(), may_be_sparse)
    return cutter.split(np.arange(len(strengths.value)), [])


class _Cutter:
    def __init__(self, strengths: Strengths, may_be_sparse: bool) -> None:
        self._may_be_sparse = may_be_sparse
        self._squares = strengths.value**2 - strengths.error**2
        self._variances = 4 * self._squares.clip(0) * strengths.error**2 + 2 * strengths.error**4
        self._ties = _partial(strengths.plain, _RIDGE)[0] ** 2
        # A ridge closes the triangles of a strong chain, so the check for networks has little.
        partial, scale = _partial(strengths.plain, _RIDGE / 10)
        noise = strengths.error * strengths.plain / np.where(strengths.value, strengths.value, 1)
        noise = noise.clip(-strengths.error, strengths.error) * scale
        self._net_ties = _beyond_tendency(partial, strengths.plain) ** 2 - noise**2

    def split(self, members: np.ndarray, outside: list[np.ndarray]) -> list[np.ndarray]:
        """The communities among some labels that pass both checks."""
        if len(members) < 4:
            return [members]
        proposed = [members[part] for part in find_communities(self._sizes(members))]
        if len(proposed) == 1:
            return proposed
        parts = [
            part
            for k, community in enumerate(proposed)
            for part in self.split(community, outside + proposed[:k] + proposed[k + 1 :])
        ]
        groups = [self._describe(part) for part in self._after_moves(parts)]
        usual = np.mean([group.triangles for group in groups], axis=0)
        while pair := self._closest_not_apart(groups, outside, usual):
            second, first = groups.pop(pair[1]), groups.pop(pair[0])
            joined = self._describe(np.union1d(first.members, second.members))
            groups.append(joined._replace(triangles=first.triangles + second.triangles))
        return [group.members for group in groups]

    def _sizes(self, members: np.ndarray) -> np.ndarray:
        """The partial correlations among some labels, without their signs."""
        return np.asarray(np.sqrt(self._ties[np.ix_(members, members)]))

    def _after_moves(self, parts: list[np.ndarray]) -> list[np.ndarray]:
        """Move single labels wherever that raises the modularity, as finer parts may now allow."""
        members = np.concatenate(parts)
        place = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        place = move_nodes(self._sizes(members), place, np.arange(len(place)))
        return [np.sort(members[place == k]) for k in np.unique(place)]

    def _closest_not_apart(
        self, groups: list[_Group], outside: list[np.ndarray], usual: np.ndarray
    ) -> tuple[int, int] | None:
        """Of the pairs of groups that fail a check, the one with the largest mean tie."""
        members = [group.members for group in groups]
        likeness, doubt = self._likeness(members + outside)
        ties = _block_means(self._ties, members)
        for a, b in sorted(combinations(range(len(groups)), 2), key=lambda pair: -ties[pair]):
            is_pair = min(len(members[a]), len(members[b])) == 2
            if doubt[a, b] or _share_most(likeness, a, b, is_pair):
                return a, b
            if self._may_be_sparse and self._are_one_network(groups[a], groups[b], usual):
                return a, b
        return None

    def _describe(self, members: np.ndarray) -> _Group:
        block = np.ix_(members, members)
        ties, net = self._ties[block], self._net_ties[block]
        if len(members) == 1:
            return _Group(members, 0.0, 0.0, np.zeros(2))
        # Fiedler's vector lines the labels up so that few ties cross any point of the line.
        order = np.argsort(linalg.eigh(laplacian(ties), subset_by_index=[1, 1])[1][:, 0])
        lined_up, third = net[np.ix_(order, order)], max(1, round(len(members) / 3))
        cuts = [lined_up[:k, k:].sum() for k in range(third, len(members) - third + 1)]
        net = net.clip(0)
        typical, paths = (net**2).sum() / (net.sum() + 1e-12), net @ net
        triangles = np.array([(paths * net).sum(), typical * (paths.sum() - paths.trace())])
        return _Group(members, min(cuts), typical, triangles)

    def _likeness(self, groups: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Each two groups' ratio, from mean squared correlations; and whether it could be 1."""
        sizes = np.array([len(members) for members in groups])
        n_pairs = (np.outer(sizes, sizes) - np.diag(sizes)).clip(1)
        means = _block_means(self._squares, groups)
        variances = _block_means(self._variances, groups) / n_pairs
        within = means.diagonal().clip(1e-12)
        typical = np.sqrt(np.outer(within, within))
        # Each pair within a group was counted twice. The delta method gives the rest.
        relative = 2 * variances.diagonal() / within**2
        spread = np.sqrt(variances + typical * means.clip(0) * np.add.outer(relative, relative) / 4)
        is_unknown = (relative > 1) | (within < 1e-9)
        doubt = (typical - means < _SURE * spread) | is_unknown | is_unknown[:, None]
        across, inner = np.sqrt(means.clip(0, 0.99)), np.sqrt(typical)
        is_slight = (across > _ONE_TENDENCY * inner) & (
            inner - across < _OWN_CORRELATION * (1 - across)
        )
        return (across / inner).clip(0, 1), doubt | is_slight

    def _are_one_network(self, first: _Group, second: _Group, usual: np.ndarray) -> bool:
        """``usual`` holds an average community's triangles, which steady those of small ones."""
        closed, possible = first.triangles + second.triangles + usual
        if closed > _OPEN_TRIANGLES * possible:
            return False
        ties = self._net_ties[np.ix_(first.members, second.members)]
        # What a tendency leaves is many slight ties, and those are no links of the network.
        across = ties[ties > (first.typical + second.typical) / 10].sum()
        return bool(across > _WEAK_BRIDGE * (first.cohesion + second.cohesion) / 2)


def _partial(correlations: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    """The partial correlations, and by how much each magnifies the noise of a plain one."""
    precision = precision_of(correlations, ridge)
    scale = np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
    return (np.diag(precision.diagonal()) - precision) / scale, scale


def _beyond_tendency(partial: np.ndarray, correlations: np.ndarray) -> np.ndarray:
    """Partial correlations less c l_a l_b, where c is what pairs across communities typically show.

    The l are the labels' loadings on the first principal component.
    """
    loadings = leading_direction(correlations)
    shared = np.outer(loadings, loadings) - np.diag(loadings**2)
    is_across = shared != 0
    for members in find_communities(np.abs(partial)):
        is_across[np.ix_(members, members)] = False
    if not is_across.any():
        return partial
    slope = np.median(partial[is_across] / shared[is_across])
    return np.asarray(partial - max(slope, 0) * shared)


def _block_means(matrix: np.ndarray, groups: list[np.ndarray]) -> np.ndarray:
    """The mean entry between each two groups, and within each. The diagonal must be 0."""
    member = np.zeros((len(groups), len(matrix)))
    for k, members in enumerate(groups):
        member[k, members] = 1
    sizes = member.sum(axis=1)
    return np.asarray(
        member @ matrix @ member.T / (np.outer(sizes, sizes) - np.diag(sizes)).clip(1)
    )


def _share_most(likeness: np.ndarray, a: int, b: int, is_pair: bool) -> bool:
    """Whether two groups are alike even beyond what they have in common with the other groups."""
    with_others = np.delete(np.sqrt(likeness[a] * likeness[b]), [a, b])
    if len(with_others) == 0:
        return False
    shared = min(float(np.median(with_others)), likeness[a, b])
    beyond = (likeness[a, b] - shared) / (1 - shared + 1e-9)
    return bool(beyond > (_MOST_FOR_A_PAIR if is_pair else _MOST_LIKENESS))
