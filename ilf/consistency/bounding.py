"""Verdicts where the minimiser is known only numerically: certified bounds, or none."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from ilf.consistency.network import Network
from ilf.consistency.phi import Number, OwnPhi
from ilf.consistency.proof import CONSISTENT, INCONSISTENT, UNDECIDED, Proof
from ilf.consistency.target import ZERO, Cone, Order, obeys

_CLOSE = 1e-4
_CLEARLY = 1e-6
_NO_BOUND = "No lower bound on W was found. It may have none."


def looks_bayes(network: Network, cones: Sequence[Cone]) -> bool:
    """Whether a numerical minimiser is clear of every cone. It spares a search the proofs."""
    f = network.search()
    return not any(obeys(f, cone.order, _CLOSE) for cone in cones)


def convex(network: Network, cones: Sequence[Cone]) -> Proof:
    """Compare W at the best scores found with exact lower bounds on whole cones."""
    proof = _convex(network, cones)
    if proof.verdict != UNDECIDED and isinstance(network.phi, OwnPhi):
        proof = replace(proof, reason=f"{proof.reason} This takes phi to be convex.")
    if proof.reason == _NO_BOUND:
        return proof
    infimum = network.value([Fraction(score) for score in proof.scores])
    return replace(proof, infimum=float(infimum), attained=network.has_minimiser())


def _convex(network: Network, cones: Sequence[Cone]) -> Proof:
    def bayes_bound(cone: Cone) -> float | None:
        bounds = [network.bound(order).value for order in cone.rivals]
        return _rounded_down(min(bounds)) if bounds else None

    def refuted(reason: str, f: list[Fraction], cone: Cone, bound: float | None) -> Proof:
        return Proof(INCONSISTENT, reason, f, gap=ZERO, cone=cone, bayes_bound=bound)

    low, f = network.bound()
    for point in ([ZERO] * len(f), [x.limit_denominator(5000) for x in f]):
        cone = next((cone for cone in cones if obeys(point, cone.order)), None)
        if cone and network.is_minimiser(point):
            reason = "The gradient of the convex W is exactly 0 at scores that are not Bayes."
            return refuted(reason, point, cone, bayes_bound(cone))
    if low == -math.inf:
        return Proof(UNDECIDED, _NO_BOUND, f)

    high = network.ceiling(f)
    for cone in cones:
        i, j = cone.order[0]
        if not cone.rivals and network.is_symmetric(i, j):
            f[i] = f[j] = (f[i] + f[j]) / 2
            reason = f"W is convex and symmetric in labels {i} and {j}, so a tie costs nothing."
            return refuted(reason, f, cone, None)
        if obeys(f, cone.order) and (bound := bayes_bound(cone)) is not None and high < bound:
            reason = "W at these scores is below a dual bound on W at all Bayes scores."
            return refuted(reason, f, cone, bound)
    gap = min((network.bound(cone.order).value for cone in cones), default=math.inf) - high
    if gap > 0:
        reason = "Dual bounds keep all scores that are not Bayes above W at these scores."
        return Proof(CONSISTENT, reason, f, gap=_rounded_down(gap))
    return Proof(UNDECIDED, "The bounds are too close to tell the gap from 0.", f)


def black_box(network: Network, cones: Sequence[Cone]) -> Proof:
    """Local search proves nothing. A cone is named if it clearly beats all Bayes scores found."""

    def best(order: Order, starts: list) -> list[Fraction]:
        return min((network.search(order, start) for start in starts), key=network.value)

    starts = [None, *np.random.default_rng(0).normal(size=(2, network.n_nodes))]
    f = best((), starts)
    reason = "Local search gives no lower bound on W. If phi is convex, pass convex=True."
    for cone in cones:
        if cone.rivals and obeys(f, cone.order):
            rivals = (best(order, [*starts, _exchanged(f, order)]) for order in cone.rivals)
            if network.value(f) < min(map(network.value, rivals)) - _CLEARLY:
                reason = f"These scores are not Bayes, yet beat all Bayes scores found. {reason}"
                return Proof(UNDECIDED, reason, f, cone=cone)
    return Proof(UNDECIDED, reason, f)


def _exchanged(f: list[Fraction], order: Order) -> list[Fraction]:
    f = f.copy()
    for i, j in order:
        f[i], f[j] = sorted((f[i], f[j]))
    return f


def _rounded_down(bound: Number) -> float:
    nearest = float(bound)
    return nearest if nearest <= bound else math.nextafter(nearest, -math.inf)
