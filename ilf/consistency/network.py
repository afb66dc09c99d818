"""W(f) = Σ weight · φ(f_j - f_i) over arcs: the pairwise and the per-label surrogates.

A per-label surrogate has one more node, the threshold, with arcs to and from each label.
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from scipy import optimize

from ilf.consistency.flows import Term, minimise
from ilf.consistency.phi import Hinge, Line, Number, OwnPhi, Squared
from ilf.consistency.surrogates import Pairwise, PerLabel, phi_of
from ilf.consistency.target import ZERO, Order, Target

_BOX = 250  # keeps exp() finite. Only the search is boxed, never the lower bounds.
_GRID = 2**80


class Bound(NamedTuple):
    """A proved lower bound on W in a cone (-inf if none was found), and the best scores there."""

    value: Number
    scores: list[Fraction]


class Network:
    """One surrogate's expectation at one distribution."""

    def __init__(self, surrogate: Pairwise | PerLabel, target: Target) -> None:
        self.phi = phi_of(surrogate)
        self.n_nodes, self.arcs = target.n_labels, target.arcs
        if isinstance(surrogate, PerLabel):
            n, self.n_nodes = target.n_labels, target.n_labels + 1
            arcs = {(n, i): w for i, w in enumerate(target.w)}
            arcs |= {(i, n): target.mass - w for i, w in enumerate(target.w)}
            self.arcs = {arc: weight for arc, weight in arcs.items() if weight}
        self._weights = np.array(list(self.arcs.values()), dtype=float)
        self._margins = self._differences(self.arcs)

    def value(self, f: Sequence[Fraction]) -> Fraction:
        """W(f), to the precision of φ."""
        return sum((a * self.phi.exact(f[j] - f[i]) for (i, j), a in self.arcs.items()), ZERO)

    def ceiling(self, f: Sequence[Fraction]) -> Fraction:
        """A number that W(f) does not exceed."""
        value = self.value(f)
        return value + self.phi.error * (abs(value) + sum(self.arcs.values()))

    def search(self, order: Order = (), start: Any = None) -> list[Fraction]:
        """A local minimiser in floating point, with the last score 0. It proves nothing."""
        rows = self._differences(order)
        start = np.zeros(self.n_nodes) if start is None else np.array(start, dtype=float)
        constraint = {"type": "ineq", "fun": lambda f: rows @ f, "jac": lambda f: rows}
        with np.errstate(all="ignore"):
            found = optimize.minimize(
                self._value_and_gradient,
                start,
                jac=True,
                method="SLSQP",
                bounds=[(-_BOX, _BOX)] * self.n_nodes,
                constraints=[constraint] if order else [],
                options={"ftol": 1e-16 if self.phi.convex else 1e-10, "maxiter": 300},
            )
        f = found.x if np.isfinite([found.fun, *found.x]).all() else start
        return [Fraction(x) for x in f - f[-1]]

    def bound(self, order: Order = ()) -> Bound:
        """Replace a convex φ by lines below it, and minimise that exactly. Exact for a hinge."""
        exact = isinstance(self.phi, Hinge)
        best = point = [ZERO] * self.n_nodes if exact else self.search(order)
        lines: dict[tuple[int, int], list[Line]] = {arc: [] for arc in self.arcs}
        # A local search can stall at a kink, so a user's φ gets a few cutting-plane rounds.
        for _ in range(4 if isinstance(self.phi, OwnPhi) else 1):
            for i, j in lines:
                lines[i, j] += self.phi.lines(float(point[j] - point[i]))
            solved = self._minimise_lines(lines, order)
            if solved is None:
                return Bound(-math.inf, best)
            low, point = solved
            if exact or self._estimate(point) < self._estimate(best) - 1e-12:
                best = [score - point[-1] for score in point]
            if self._estimate(best) - low < 1e-7:
                break
        return Bound(low, best)

    def is_minimiser(self, f: Sequence[Fraction]) -> bool:
        """Whether W's gradient at f is exactly 0, as far as fractions can show it."""
        if any(f) and not isinstance(self.phi, Squared):
            return False
        # At f = 0 all arcs share one subgradient of a convex φ, so its value does not matter.
        gradient = [ZERO] * self.n_nodes
        for (i, j), weight in self.arcs.items():
            pull = weight * (self.phi.slope(f[j] - f[i]) if isinstance(self.phi, Squared) else 1)
            gradient[i] -= pull
            gradient[j] += pull
        return not any(gradient)

    def is_symmetric(self, i: int, j: int) -> bool:
        """Whether exchanging two scores never changes W."""
        swap = {i: j, j: i}
        return self.arcs == {(swap.get(a, a), swap.get(b, b)): w for (a, b), w in self.arcs.items()}

    def has_minimiser(self) -> bool | None:
        """A φ that falls for ever has one only if each arc is on a cycle. None if not known."""
        if isinstance(self.phi, OwnPhi):
            return None
        if isinstance(self.phi, Hinge | Squared):
            return True
        graph = nx.DiGraph(list(self.arcs))
        return all(nx.has_path(graph, j, i) for i, j in self.arcs)

    def _differences(self, pairs: Iterable[tuple[int, int]]) -> np.ndarray:
        unit = np.eye(self.n_nodes)
        return np.array([unit[j] - unit[i] for i, j in pairs]).reshape(-1, self.n_nodes)

    def _estimate(self, f: Sequence[Fraction]) -> float:
        with np.errstate(all="ignore"):
            return self._weights @ self.phi(self._margins @ np.array(f, dtype=float))

    def _value_and_gradient(self, f: np.ndarray) -> tuple[float, np.ndarray]:
        t = self._margins @ f
        return self._weights @ self.phi(t), (self._weights * self.phi.slope(t)) @ self._margins

    def _minimise_lines(
        self, lines: dict[tuple[int, int], list[Line]], order: Order
    ) -> tuple[Fraction, list[Fraction]] | None:
        constant, slopes, terms = ZERO, [ZERO] * self.n_nodes, [Term(i, j) for i, j in order]
        for (i, j), weight in self.arcs.items():
            if not lines[i, j]:
                return None
            (u, h), hinges = _envelope(lines[i, j])
            constant += weight * h
            slopes[i] += weight * u
            slopes[j] -= weight * u
            terms += [Term(i, j, corner, weight * bend) for corner, bend in hinges]
        solved = minimise(slopes, terms)
        return solved and (constant + solved[0], solved[1])


def _envelope(lines: list[Line]) -> tuple[Line, list[tuple[Fraction, Fraction]]]:
    """The highest of the lines, as one line plus Σ bend · max(0, corner - t).

    Corners are rounded down, which lowers the envelope and keeps the fractions short.
    """
    first, *others = sorted(dict(sorted(lines)).items())
    kept, corners = [first], list[Fraction]()
    for line in others:
        while corners and _crossing(kept[-1], line) >= corners[-1]:
            del kept[-1], corners[-1]
        corners.append(_crossing(kept[-1], line))
        kept.append(line)
    return first, [
        (Fraction(math.floor(corner * _GRID), _GRID), after[0] - before[0])
        for corner, before, after in zip(corners, kept, kept[1:], strict=False)
    ]


def _crossing(a: Line, b: Line) -> Fraction:
    return (b[1] - a[1]) / (b[0] - a[0])
