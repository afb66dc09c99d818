"""A loss at one distribution, in exact arithmetic: its risks, and which scores are not optimal."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import combinations, permutations, product
from typing import Any, NamedTuple

from ilf._utils.errors import InputError, check_choice
from ilf.decision.losses import LOSSES, RANKING_LOSSES, check_loss, pair_penalty
from ilf.decision.weights import LabelSet, read_weights

MAX_LABELS = 12
ZERO = Fraction(0)

Order = tuple[tuple[int, int], ...]  # each (i, j) demands f_i ≤ f_j


class Cone(NamedTuple):
    """A closed set of scores that are not Bayes, or are limits of such.

    The orders in ``rivals``, if any, cover all the Bayes scores. ``prediction`` is the set that
    the cone's scores stand for, where they all stand for one.
    """

    order: Order
    rivals: tuple[Order, ...] = ()
    prediction: LabelSet | None = None


def obeys(scores: Sequence[Any], order: Order, slack: float = 0) -> bool:
    """Whether the scores lie in the cone of an order."""
    return all(scores[i] - scores[j] <= slack for i, j in order)


def bits(label_set: LabelSet) -> str:
    """A label set as text, such as ``"010"``."""
    return "".join(map(str, label_set))


class Target:
    """With a(y) the pair penalty, ``w[i]`` is E[a·y_i] and ``arcs[i, j]`` is E[a·(1 - y_i)·y_j]."""

    def __init__(
        self, loss: str, p: Mapping[Any, Any], beta: float = 1.0, penalty: str = "unit"
    ) -> None:
        check_choice("loss", loss, LOSSES)
        check_loss(loss, beta, penalty)
        self.loss, self.p, self.beta = loss, read_weights(p), Fraction(str(beta))
        self.ranks = loss in RANKING_LOSSES
        self.n_labels = n = len(next(iter(self.p)))
        if n > MAX_LABELS:
            raise InputError(f"Exact checks take at most {MAX_LABELS} labels, but p has {n}.")
        charged = {y: weight * pair_penalty(penalty, sum(y), n) for y, weight in self.p.items()}
        self.mass = sum(charged.values(), ZERO)
        self.w = [sum((a for y, a in charged.items() if y[i]), ZERO) for i in range(n)]
        self.arcs = {
            (i, j): weight
            for i, j in permutations(range(n), 2)
            if (weight := sum((a for y, a in charged.items() if y[i] < y[j]), ZERO))
        }

    @cached_property
    def sets(self) -> list[LabelSet]:
        """All label sets, in binary counting order."""
        return list(product((0, 1), repeat=self.n_labels))

    @cached_property
    def set_risks(self) -> dict[LabelSet, Fraction]:
        """The risk of every prediction."""
        return {z: self.risk(z) for z in self.sets}

    @cached_property
    def bayes_risk(self) -> Fraction:
        """The least risk."""
        if not self.ranks:
            return min(self.set_risks.values())
        return (
            sum((min(a, self.arcs.get((j, i), ZERO)) for (i, j), a in self.arcs.items()), ZERO) / 2
        )

    @cached_property
    def bayes_sets(self) -> list[LabelSet]:
        """The predictions of least risk."""
        return [z for z, risk in self.set_risks.items() if risk == self.bayes_risk]

    def risk(self, h: Sequence[Any]) -> Fraction:
        """The expected loss of a label set or, under a ranking loss, of scores."""
        if self.ranks:
            tie = Fraction(1, 1 if self.loss == "ranking" else 2)
            charges = (
                a * ((h[i] > h[j]) + tie * (h[i] == h[j])) for (i, j), a in self.arcs.items()
            )
            return sum(charges, ZERO)
        if self.loss == "subset_zero_one":
            return 1 - self.p.get(tuple(h), ZERO)
        if self.loss == "hamming":
            return sum((abs(on - w) for on, w in zip(h, self.w, strict=True)), ZERO) / len(h)
        return 1 - sum((weight * self._score(y, h) for y, weight in self.p.items()), ZERO)

    def _score(self, y: LabelSet, h: Sequence[int]) -> Fraction:
        shared = sum(a & b for a, b in zip(y, h, strict=True))
        if not any(y) and not any(h):
            return Fraction(1)
        if self.loss == "jaccard":
            return Fraction(shared, sum(y) + sum(h) - shared)
        return (1 + self.beta**2) * shared / (self.beta**2 * sum(y) + sum(h))

    def label_cones(self) -> list[Cone]:
        """The cones for one score per label. Index ``n_labels`` is the threshold of prediction."""
        n, w = self.n_labels, self.w
        if self.loss == "hamming":
            wrong = [(i, n) if 2 * w[i] > 1 else (n, i) for i in range(n) if 2 * w[i] != 1]
        elif self.ranks:
            wrong = [(i, j) for i, j in permutations(range(n), 2) if w[i] > w[j]]
        else:
            orthants = {
                z: tuple((n, i) if on else (i, n) for i, on in enumerate(z)) for z in self.sets
            }
            return self._set_cones(orthants)
        cones = [Cone(((i, j),), rivals=(((j, i),),)) for i, j in wrong]
        if self.loss == "ranking":
            tied = [(i, j) for i, j in combinations(range(n), 2) if w[i] == w[j]]
            cones += [Cone(((i, j), (j, i))) for i, j in tied if (i, j) in self.arcs]
        return cones

    def top_cones(self) -> list[Cone]:
        """The cones for one score per label set."""
        numbers = range(len(self.sets))
        return self._set_cones(
            {z: tuple((u, k) for u in numbers if u != k) for k, z in enumerate(self.sets)}
        )

    def _set_cones(self, orders: dict[LabelSet, Order]) -> list[Cone]:
        rivals = tuple(orders[z] for z in self.bayes_sets)
        return [Cone(orders[z], rivals, z) for z in orders if self.set_risks[z] > self.bayes_risk]
