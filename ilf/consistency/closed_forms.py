"""Surrogates whose infimum and gap have a formula."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import combinations

from ilf.consistency.network import Network
from ilf.consistency.phi import FAR, Number, Sigmoid
from ilf.consistency.proof import CONSISTENT, UNDECIDED, Proof, from_gaps
from ilf.consistency.surrogates import Regularised, powers_of
from ilf.consistency.target import ZERO, Cone, Target, obeys

_METHOD = "The closed form"


def pairwise_sigmoid(phi: Sigmoid, target: Target, cones: Sequence[Cone]) -> Proof:
    """Each pair of labels earns up to height·|w_i - w_j|, as its scores part in the right order."""
    w = target.w
    spread = sum((abs(a - b) for a, b in combinations(w, 2)), ZERO)
    scores = [Fraction(FAR * sorted(set(w)).index(own)) for own in w]
    # Exact for neighbours in the order of w, which give the least gap.
    gaps = [(w[i] - w[j], cone) for cone in cones for i, j in cone.order[:1]]
    proof = from_gaps(_METHOD, gaps, scores, -phi.height * spread, attained=not spread)
    return replace(proof, gap=proof.gap and phi.height * proof.gap)


def per_label_signs(network: Network, target: Target, cones: Sequence[Cone]) -> Proof:
    """Theorem 15: a label held on the wrong side of 0 forfeits its gain over the score 0."""
    n, phi = target.n_labels, network.phi
    leans = [2 * w - 1 for w in target.w]
    scores, gains = zip(*map(phi.binary, leans), strict=True)
    # A float gain may underflow. The verdict must follow the exact lean.
    gains = tuple(g or (m * m / 2) for g, m in zip(gains, leans, strict=True))
    signs = [*leans, ZERO]
    gaps = [
        (sum(gains[min(i, j)] for i, j in cone.order if signs[i] > signs[j]), cone)
        for cone in cones
    ]
    at_zero = n * phi.exact(ZERO)
    attained = not any(leans) if isinstance(phi, Sigmoid) else bool(network.has_minimiser())
    return from_gaps(_METHOD, gaps, [*scores, ZERO], at_zero - sum(gains), attained)


def per_label_sigmoid_ranks(phi: Sigmoid, target: Target, cones: Sequence[Cone]) -> Proof:
    """Each score runs off to the side that its label leans to, whatever the order on that side."""
    leans = [2 * w - target.mass for w in target.w]
    scores: list[Number] = [phi.binary(lean)[0] for lean in leans]
    pairs = [(cone.order[0], cone) for cone in cones]
    gaps = [(2 * max(ZERO, min(leans[i], -leans[j])), cone) for (i, j), cone in pairs]
    infimum = -phi.height * sum(map(abs, leans))
    proof = from_gaps(_METHOD, gaps, [*scores, ZERO], infimum, attained=not any(leans))
    if proof.cone:
        i, j = proof.cone.order[0]
        scores[i] = scores[j] = scores[i] or scores[j]
    return replace(proof, scores=[*scores, ZERO], gap=proof.gap and phi.height * proof.gap)


def regularised_value(surrogate: Regularised, target: Target, f: Sequence[Fraction]) -> Fraction:
    """W(f)."""
    power, penalties = powers_of(surrogate)
    pairs = sum((a * (f[j] - f[i]) ** power for (i, j), a in target.arcs.items()), ZERO)
    return Fraction(str(surrogate.tau)) * sum(abs(x) ** k for x in f for k in penalties) - pairs


def regularised(surrogate: Regularised, target: Target, cones: Sequence[Cone]) -> Proof:
    """Theorem 9's family. With φ = -t the pairs add up to -pull·f, where pull_i = Σ_j w_i - w_j."""
    w, tau = target.w, Fraction(str(surrogate.tau))
    pull = [len(w) * own - sum(w) for own in w]
    if surrogate.name == "linear_l2":
        f = [x / (2 * tau) for x in pull]
        gaps = [(tau * (f[i] - f[j]) ** 2 / 2, cone) for cone in cones for i, j in cone.order[:1]]
        return from_gaps(_METHOD, gaps, f, regularised_value(surrogate, target, f), True)

    least_at_zero = {
        "linear_l1": max(map(abs, pull)) <= tau,
        "cubic_l2": not any(pull),
        # From |a - b|³ ≤ 4|a|³ + 4|b|³ and 2|a|³ ≤ a² + a⁴.
        "cubic_quartic": max(sum(abs(a - b) for b in w) for a in w) <= tau / 2,
    }
    if least_at_zero[surrogate.name]:
        return from_gaps(_METHOD, [(ZERO, cone) for cone in cones], [ZERO] * len(w), ZERO, True)
    if surrogate.name == "cubic_quartic":
        return _cubic_quartic(surrogate, target, cones, pull)
    if surrogate.name == "linear_l1":
        pull = [x if abs(x) > tau else ZERO for x in pull]
    while regularised_value(surrogate, target, pull) > -1000:
        pull = [10 * x for x in pull]
    reason = "W has no lower bound, so consistency is not defined: it falls as these scores grow."
    return Proof(UNDECIDED, reason, pull, -math.inf, attained=False)


def _cubic_quartic(
    surrogate: Regularised, target: Target, cones: Sequence[Cone], pull: list[Fraction]
) -> Proof:
    """A minimiser exists. Unless all its scores are equal, a swap or a split improves any error."""
    largest = max(map(abs, pull))
    trials = ([x / largest * Fraction(k, 4) for x in pull] for k in range(41))
    f = min(trials, key=lambda f: regularised_value(surrogate, target, f))
    if regularised_value(surrogate, target, f) < 0 and not any(obeys(f, c.order) for c in cones):
        reason = (
            "These scores beat all equal scores, and any other scores that are not Bayes are "
            "improved by swapping or parting a pair. So every minimiser is Bayes."
        )
        return Proof(CONSISTENT, reason, f, attained=True)
    return Proof(UNDECIDED, "W is not convex, and no lower bound settles it.", f, attained=True)
