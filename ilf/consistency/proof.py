"""What a method of proof finds out about one surrogate at one distribution."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from ilf.consistency.network import Bound
from ilf.consistency.phi import Number
from ilf.consistency.target import ZERO, Cone, Order

CONSISTENT, INCONSISTENT, UNDECIDED = "consistent", "inconsistent", "undecided"


@dataclass(frozen=True)
class Proof:
    """The fields that ``Result`` shares, and the cone that holds a witness."""

    verdict: str
    reason: str
    scores: Sequence[Number]
    infimum: Number | None = None
    gap: Number | None = None
    attained: bool | None = None
    cone: Cone | None = None
    bayes_bound: Number | None = None


def from_gaps(
    method: str,
    gaps: Iterable[tuple[Number, Cone]],
    scores: Sequence[Number],
    infimum: Number,
    attained: bool,
) -> Proof:
    """The verdict from each cone's exact gap. ``scores`` must lie in any cone of gap 0."""
    gap, cone = min(gaps, key=lambda pair: pair[0], default=(math.inf, None))
    if gap:
        reason = f"{method} shows that scores which are not Bayes stay above inf W."
        return Proof(CONSISTENT, reason, scores, infimum, gap, attained)
    reason = f"{method} shows that scores which are not Bayes reach or approach inf W."
    return Proof(INCONSISTENT, reason, scores, infimum, ZERO, attained, cone)


def from_programmes(solve: Callable[[Order], Bound], cones: Sequence[Cone]) -> Proof:
    """The verdict from one exact linear programme overall and one for each cone."""
    solve = cache(solve)
    infimum, scores = solve(())
    gaps = [(solve(cone.order).value - infimum, cone) for cone in cones]
    if all(gap for gap, _ in gaps):
        return from_gaps("Exact linear programming", gaps, scores, infimum, True)

    def bayes_bound(cone: Cone) -> Number:
        return min((solve(order).value for order in cone.rivals), default=infimum)

    cone = max((cone for gap, cone in gaps if not gap), key=bayes_bound)
    reason = "Exact linear programming finds a minimiser of W that is not Bayes."
    witness = solve(cone.order).scores
    return Proof(INCONSISTENT, reason, witness, infimum, ZERO, True, cone, bayes_bound(cone))
