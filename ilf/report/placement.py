"""Place a connected graph's nodes, each with its name beside it, so that none overlap."""

from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ilf.report.style import FONT_SIZE, Box

NAME_HEIGHT = 1.2 * FONT_SIZE
_NAME_GAP = 1.5
_CLEARANCE = np.array([5.0, 2.5])
_SIDES = np.array([[0, -1], [0, 1], [1, 0], [-1, 0]])
_SIDE_PREFERENCE = np.array([0.31, 0.3, 0.01, 0.0])
_STRETCH = np.array([1.3, 0.85])  # names are wide and flat, so a drawing of them should be too
_UPRIGHT_STRETCH, _PAGE_WIDTH = np.array([1.6, 0.45]), 520.0
_MOST_UNCLUSTERED, _ROOMINESS = 30, 2.5
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


class Network(NamedTuple):
    """Lines, by their two nodes and their effect; nodes, by their radius and their name's width."""

    ends: np.ndarray
    effects: np.ndarray
    radii: np.ndarray
    widths: np.ndarray

    def among(self, members: np.ndarray) -> "Network":
        """These nodes, numbered anew, and the lines between them."""
        number = np.full(len(self.radii), -1)
        number[members] = np.arange(len(members))
        ends = number[self.ends]
        kept = (ends >= 0).all(axis=1)
        return Network(ends[kept], self.effects[kept], self.radii[members], self.widths[members])


class Placement(NamedTuple):
    """The centres of nodes and of their names, measured from the top left of a box of ``size``."""

    nodes: np.ndarray
    names: np.ndarray
    size: np.ndarray
    boxes: tuple[tuple[str, Box], ...] = ()  # with their captions


def place(network: Network, spacing: float) -> Placement:
    """Lay out a connected graph, with lines about ``spacing`` long."""
    points = spacing * _least_stress(_distances(network.ends, network.effects, len(network.radii)))
    level = _with_names(network, points * _STRETCH, spacing)
    if level.size[0] <= _PAGE_WIDTH or len(points) > _MOST_UNCLUSTERED:
        return level
    # Long names take less room one under another.
    upright = _with_names(network, points[:, ::-1] * _UPRIGHT_STRETCH, spacing)
    return min(level, upright, key=lambda placement: placement.size[0] * placement.size.prod())


def _with_names(network: Network, nodes: np.ndarray, spacing: float) -> Placement:
    ends, _, radii, widths = network
    name_sizes = np.column_stack([widths, np.full(len(widths), NAME_HEIGHT)])
    if len(nodes) > _MOST_UNCLUSTERED:
        needs = (widths + _CLEARANCE[0]) * (NAME_HEIGHT + 2 * radii + _CLEARANCE[1])
        nodes = _filling(nodes, needs)
    else:
        nodes = _off_edges(nodes, ends, radii + 0.15 * spacing)
    for _ in range(3):  # moving the nodes can change which side of one is free
        offsets = _free_sides(nodes, ends) * (name_sizes / 2 + radii[:, None] + _NAME_GAP)
        low = np.minimum(offsets - name_sizes / 2, -radii[:, None])
        high = np.maximum(offsets + name_sizes / 2, radii[:, None])
        middle = (low + high) / 2
        nodes = _pushed_apart(nodes + middle, high - low + _CLEARANCE) - middle
    nodes -= (nodes + low).min(axis=0)
    return Placement(nodes, nodes + offsets, (nodes + high).max(axis=0))


def _distances(ends: np.ndarray, effects: np.ndarray, n: int) -> np.ndarray:
    """Path lengths, where strong edges are short, and those of hubs long enough to fan out."""
    degree = np.bincount(ends.ravel(), minlength=n)
    crowding = np.sqrt(degree[ends].sum(axis=1) / 4).clip(1)
    strengths = np.nan_to_num(effects, nan=0.1).clip(0.01, 1)
    lengths = crowding * (1.15 - 0.5 * np.sqrt(strengths))
    if n > _MOST_UNCLUSTERED:
        cluster = _clusters(ends, strengths, n)
        lengths = np.where(np.equal(*cluster[ends.T]), lengths, 1.5 * lengths + 1)
    links = sparse.csr_array((lengths, ends.T.astype(np.int32)), shape=(n, n))
    # Shrinking long paths curls up chains, which would otherwise run far out.
    return np.asarray(shortest_path(links, directed=False)) ** 0.85


def _clusters(ends: np.ndarray, strengths: np.ndarray, n: int) -> np.ndarray:
    """Closely knit parts of a large factor, which read better when they do not mingle."""
    graph = nx.Graph()
    graph.add_weighted_edges_from(zip(*ends.T.tolist(), strengths**2, strict=True))
    cluster = np.empty(n, dtype=int)
    for number, members in enumerate(nx.community.louvain_communities(graph, seed=0)):
        cluster[list(members)] = number
    return cluster


def _least_stress(distances: np.ndarray) -> np.ndarray:
    """Stress majorisation (Gansner, Koren and North) from classical scaling, long side level."""
    n = len(distances)
    if n == 1:
        return np.zeros((1, 2))
    squares = distances**2
    centred = squares - squares.mean(0) - squares.mean(1)[:, None] + squares.mean()
    values, vectors = linalg.eigh(-centred / 2, subset_by_index=(n - 2, n - 1))
    angles = _GOLDEN_ANGLE * np.arange(n)
    nudge = 0.05 * np.column_stack([np.cos(angles), np.sin(angles)])  # parts twins
    points = vectors * np.sqrt(values.clip(0)) + nudge
    weights = np.divide(1, squares, out=np.zeros((n, n)), where=squares > 0)
    inverse = linalg.inv(np.diag(weights.sum(1)) - weights + 1 / n)
    pull = weights * distances
    for _ in range(int(np.clip(30_000 // n, 30, 200))):
        ratios = pull / cdist(points, points).clip(1e-9)
        points = inverse @ (ratios.sum(1)[:, None] * points - ratios @ points)
    points = points @ np.linalg.svd(points, full_matrices=False)[2].T
    return np.asarray(points * np.where(points[0] > 0, -1, 1))


def _filling(nodes: np.ndarray, needs: np.ndarray) -> np.ndarray:
    """Even a large drawing out over a rectangle, whose area follows from what its nodes need."""
    shares = (nodes - nodes.min(axis=0)) / np.ptp(nodes, axis=0).clip(1e-9)
    ranks = nodes.argsort(axis=0).argsort(axis=0) / (len(nodes) - 1)
    side = np.sqrt(_ROOMINESS * needs.sum())
    return np.asarray((0.4 * shares + 0.6 * ranks) * side * [1.12, 0.9])


def _off_edges(nodes: np.ndarray, ends: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Ease nodes away from edges that pass close by, which would seem to end at them."""
    for _ in range(20):
        starts, spans = nodes[ends[:, 0]], nodes[ends[:, 1]] - nodes[ends[:, 0]]
        relative = nodes[:, None] - starts
        along = (relative * spans).sum(axis=2) / (spans**2).sum(axis=1).clip(1e-9)
        away = relative - along[..., None] * spans
        distance = np.linalg.norm(away, axis=2).clip(1e-9)
        depth = (room[:, None] - distance).clip(0) * (np.abs(along - 0.5) < 0.45)
        nodes = nodes + 0.25 * (away * (depth / distance)[..., None]).sum(axis=1)
    return nodes


def _free_sides(nodes: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each node, the side on which fewest edges would run through its name."""
    source, target = np.concatenate([ends, ends[:, ::-1]]).T
    directions = (nodes[target] - nodes[source]) / [2, 1]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True).clip(1e-9)
    blocked = np.zeros((len(nodes), len(_SIDES)))
    np.add.at(blocked, source, (3 * directions @ _SIDES.T - [0.5, 0.5, 1.5, 1.5]).clip(0, 1))
    return np.asarray(_SIDES[np.argmin(blocked - _SIDE_PREFERENCE, axis=1)])


def _pushed_apart(centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Move boxes until none overlap. The whole swells meanwhile, so that a jam must end."""
    centres, reach, rounds = centres.copy(), sizes.max(axis=0), 0
    while True:
        near = KDTree(centres / reach).query_pairs(1, p=np.inf, output_type="ndarray")
        first, second = near.T
        apart = centres[second] - centres[first]
        depth = (sizes[first] + sizes[second]) / 2 - np.abs(apart)
        overlap = (depth > 0).all(axis=1)
        if not overlap.any():
            return centres
        apart, depth = apart[overlap], depth[overlap]
        easier = np.eye(2)[np.argmin(depth * [0.6, 1], axis=1)]
        push = easier * np.where(apart < 0, -1, 1) * (depth / 2 + 0.3)
        np.add.at(centres, second[overlap], push)
        np.add.at(centres, first[overlap], -push)
        rounds += 1
        if rounds % 25 == 0:
            centres *= 1.02
