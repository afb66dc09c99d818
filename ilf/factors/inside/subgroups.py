"""The default cut of a factor: groups that share little beyond what all of its labels share.

Communities are proposed from the sizes of the partial correlations, in which one latent factor
nearly vanishes, and then within each community in turn. Such a search also finds communities where
there are none, so two of them are joined again unless they pass both of these checks.

1. *They are not one latent factor.* Their likeness is the heterotrait-monotrait ratio: the
   correlation across, over the geometric mean of those within. It is 1 for any two parts of one
   latent factor, however unequal the labels' loadings.
2. *They are not just pieces of a sparse network*, such as the halves of a chain, which would come
   apart as easily anywhere else.

References
----------
Henseler, Ringle and Sarstedt (2015), A new criterion for assessing discriminant validity in
variance-based structural equation modeling.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.sparse.csgraph import laplacian

from ilf.factors.inside.communities import find_communities, modularity_gains, move_nodes
from ilf.factors.inside.latent import leading_direction
from ilf.factors.inside.strengths import Strengths, precision_of

# These constants were tuned on synthetic data and on the bfi questionnaire.
#: Groups more alike than this are one, unless their labels correlate by this much beyond what the
#: two groups share: a strong latent factor makes any groups alike.
_ONE_LATENT_FACTOR = 0.8
_OWN_CORRELATION = 0.15
#: The most likeness beyond what the other groups share too: half the variance. A mere pair must
#: stand further apart, since two near synonyms are common within any group.
_MOST_LIKENESS = math.sqrt(0.5)
_MOST_FOR_A_PAIR = 0.5
#: It must do so with this many standard errors to spare, as it rests on one chosen correlation.
_MARGIN = 1.0
#: The z-score that a difference needs, as communities were chosen for it.
_SURE = 4.0
#: Groups are sparse if two ties in a row are closed by a third of under this share of their size.
_OPEN_TRIANGLES = 0.22
#: Sparse groups are apart if the tie between them is under this share of what halving them cuts.
_WEAK_BRIDGE = 0.33
#: A latent factor leaves many slight ties. One counts as a bridge from this share of a typical one.
_LEAST_BRIDGE = 0.2
#: A group's near halves each have at least this share of its labels.
_NEAR_HALF = 1 / 3
#: Added to the diagonal before inverting, which steadies the partial correlations. A ridge closes
#: the triangles of a strong chain, so the check for networks has less.
_RIDGE = 0.5
_NETWORK_RIDGE = 0.05
#: Derived: two groups need two labels each.
_FEWEST_TO_CUT = 4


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


class _Likeness(NamedTuple):
    """For each two groups: the heterotrait-monotrait ratio, its upper limit, and if it may be 1."""

    ratio: np.ndarray
    highest: np.ndarray
    may_be_one: np.ndarray


def find_subgroups(strengths: Strengths, may_be_sparse: bool = True) -> list[np.ndarray]:
    """Partition the labels of one factor, given their square matrices.

    Labels that all crowd each other out are no sparse network, and skip the second check.
    """
    if len(strengths.value) < _FEWEST_TO_CUT:
        return [np.arange(len(strengths.value))]
    cutter = _Cutter(strengths.without_noise(), may_be_sparse)
    return cutter.split(np.arange(len(strengths.value)), [])


class _Cutter:
    def __init__(self, strengths: Strengths, may_be_sparse: bool) -> None:
        self._may_be_sparse = may_be_sparse
        # An unbiased estimate of each squared correlation, and its variance.
        self._squares = strengths.value**2 - strengths.error**2
        self._variances = 4 * self._squares.clip(0) * strengths.error**2 + 2 * strengths.error**4
        self._ties = _partial_correlations(precision_of(strengths.plain, _RIDGE)) ** 2
        self._network_ties = _network_ties(strengths)

    def split(self, members: np.ndarray, outside: list[np.ndarray]) -> list[np.ndarray]:
        """The communities among some labels that pass both checks."""
        if len(members) < _FEWEST_TO_CUT:
            return [members]
        proposed = [members[part] for part in find_communities(self._sizes(members))]
        if len(proposed) == 1:
            return proposed
        finer = [self._split_one(proposed, k, outside) for k in range(len(proposed))]
        # A label that belongs elsewhere can hold two parts apart, so it is moved out first.
        settled = self._without_strays(proposed, finer)
        for k, community in enumerate(settled):
            if not np.array_equal(community, proposed[k]):
                finer[k] = self._split_one(settled, k, outside)
        parts = [part for own in finer for part in own if len(part)]
        groups = [self._describe(part) for part in self._after_moves(parts)]
        usual = np.mean([group.triangles for group in groups], axis=0)
        while True:
            pair = self._closest_not_apart(groups, outside, usual)
            if pair is None:
                return [group.members for group in groups]
            second = groups.pop(max(pair))
            first = groups.pop(min(pair))
            joined = self._describe(np.union1d(first.members, second.members))
            groups.append(joined._replace(triangles=first.triangles + second.triangles))

    def _split_one(
        self, communities: list[np.ndarray], k: int, outside: list[np.ndarray]
    ) -> list[np.ndarray]:
        others = [other for other in communities[:k] + communities[k + 1 :] if len(other)]
        return self.split(communities[k], outside + others)

    def _without_strays(
        self, communities: list[np.ndarray], finer: list[list[np.ndarray]]
    ) -> list[np.ndarray]:
        """Move each label that is closer to a part of another community than to all of its own.

        Where the search joined two groups, what ties a label to one is diluted by the other.
        """
        parts = [part for own in finer for part in own]
        members = np.concatenate(parts)
        part_of = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        home = np.repeat(np.arange(len(finer)), [len(own) for own in finer])
        with_parts = modularity_gains(self._sizes(members)) @ np.eye(len(parts))[part_of]
        place = home[part_of]
        is_own = place[:, None] == home
        with_others = np.where(is_own, -np.inf, with_parts)
        is_stray = with_others.max(axis=1) > (with_parts * is_own).sum(axis=1)
        place[is_stray] = home[with_others.argmax(axis=1)[is_stray]]
        if np.ptp(place) == 0:  # one community of all would only be proposed the same split again
            return communities
        return [np.sort(members[place == k]) for k in range(len(communities))]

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
        likeness = self._likeness(members + outside)
        ties = _block_means(self._ties, members)
        for a, b in sorted(combinations(range(len(groups)), 2), key=lambda pair: -ties[pair]):
            is_pair = min(len(members[a]), len(members[b])) == 2
            if likeness.may_be_one[a, b] or _share_most(likeness, a, b, is_pair):
                return a, b
            if self._may_be_sparse and self._are_one_network(groups[a], groups[b], usual):
                return a, b
        return None

    def _describe(self, members: np.ndarray) -> _Group:
        if len(members) == 1:
            return _Group(members, cohesion=0.0, typical=0.0, triangles=np.zeros(2))
        block = np.ix_(members, members)
        # Fiedler's vector lines the labels up so that few ties cross any point of the line.
        _, fiedler = linalg.eigh(laplacian(self._ties[block]), subset_by_index=[1, 1])
        order = members[np.argsort(fiedler[:, 0])]
        lined_up = self._network_ties[np.ix_(order, order)]
        fewest = max(1, round(_NEAR_HALF * len(members)))
        cuts = [lined_up[:k, k:].sum() for k in range(fewest, len(members) - fewest + 1)]
        ties = self._network_ties[block].clip(0)
        typical = (ties**2).sum() / (ties.sum() + 1e-12)
        paths = ties @ ties
        closed = (paths * ties).sum()
        possible = typical * (paths.sum() - paths.trace())
        return _Group(members, min(cuts), typical, np.array([closed, possible]))

    def _likeness(self, groups: list[np.ndarray]) -> _Likeness:
        """From mean squared correlations, whose noise is known."""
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
        is_in_doubt = (typical - means < _SURE * spread) | is_unknown | is_unknown[:, None]
        across = np.sqrt(means.clip(0, 0.99))
        inner = np.sqrt(typical)
        are_alike = across > _ONE_LATENT_FACTOR * inner
        have_little_of_their_own = inner - across < _OWN_CORRELATION * (1 - across)
        may_be_one = is_in_doubt | (are_alike & have_little_of_their_own)
        highest = np.sqrt(means.clip(0) + _MARGIN * spread) / inner
        return _Likeness((across / inner).clip(0, 1), highest.clip(0, 1), may_be_one)

    def _are_one_network(self, first: _Group, second: _Group, usual: np.ndarray) -> bool:
        """``usual`` holds an average community's triangles, which steady those of small ones."""
        closed, possible = first.triangles + second.triangles + usual
        if closed > _OPEN_TRIANGLES * possible:
            return False
        ties = self._network_ties[np.ix_(first.members, second.members)]
        across = ties[ties > _LEAST_BRIDGE * (first.typical + second.typical) / 2].sum()
        return bool(across > _WEAK_BRIDGE * (first.cohesion + second.cohesion) / 2)


def _partial_correlations(precision: np.ndarray) -> np.ndarray:
    scale = np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
    return np.asarray((np.diag(precision.diagonal()) - precision) / scale)


def _network_ties(strengths: Strengths) -> np.ndarray:
    """Squared partial correlations, less what a latent factor and noise add to them."""
    precision = precision_of(strengths.plain, _NETWORK_RIDGE)
    partial = _beyond_latent_factor(_partial_correlations(precision), strengths.plain)
    to_plain = np.abs(strengths.plain / np.where(strengths.value, strengths.value, 1)).clip(0, 1)
    # Inverting magnifies the noise of a plain correlation.
    magnification = np.outer(precision.diagonal(), precision.diagonal())
    return np.asarray(partial**2 - (strengths.error * to_plain) ** 2 * magnification)


def _beyond_latent_factor(partial: np.ndarray, correlations: np.ndarray) -> np.ndarray:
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


def _share_most(likeness: _Likeness, a: int, b: int, is_pair: bool) -> bool:
    """Whether two groups are alike even beyond what they have in common with the other groups."""
    with_others = np.delete(np.sqrt(likeness.ratio[a] * likeness.ratio[b]), [a, b])
    if len(with_others) == 0:
        return False
    shared = min(float(np.median(with_others)), likeness.ratio[a, b])
    own = likeness.highest[a, b] if is_pair else likeness.ratio[a, b]
    beyond = (own - shared) / (1 - shared + 1e-9)
    return bool(beyond > (_MOST_FOR_A_PAIR if is_pair else _MOST_LIKENESS))
