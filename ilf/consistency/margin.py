"""The label-set margin at one distribution, as an exact linear programme."""

from collections.abc import Sequence
from fractions import Fraction

from ilf._utils.errors import InputError
from ilf.consistency.flows import Term, minimise
from ilf.consistency.network import Bound
from ilf.consistency.surrogates import LabelSetMargin, distance_of
from ilf.consistency.target import ZERO, Order, Target

MAX_LABELS = 6


class Margins:
    """W(f) = Σ p(y) (t_y - f_y), where t_y is the largest d(z, y) + f_z."""

    def __init__(self, surrogate: LabelSetMargin, target: Target) -> None:
        if target.n_labels > MAX_LABELS:
            raise InputError(
                f"The label-set margin has one score per label set, so exact checks take at most "
                f"{MAX_LABELS} labels, but p has {target.n_labels}."
            )
        self.n_sets = len(target.sets)
        self.p = {k: target.p[y] for k, y in enumerate(target.sets) if y in target.p}
        self.distances = {
            y: [distance_of(surrogate, (y ^ z).bit_count()) for z in range(self.n_sets)]
            for y in self.p
        }

    def value(self, f: Sequence[Fraction]) -> Fraction:
        """W(f)."""
        tops = {y: max(map(sum, zip(self.distances[y], f, strict=True))) for y in self.p}
        return sum((weight * (tops[y] - f[y]) for y, weight in self.p.items()), ZERO)

    def bound(self, order: Order = ()) -> Bound:
        """The minimum of W in a cone. The nodes are the scores f and then the tops t."""
        slopes = [*(-self.p.get(z, ZERO) for z in range(self.n_sets)), *self.p.values()]
        terms = [Term(i, j) for i, j in order]
        for top, distances in enumerate(self.distances.values(), self.n_sets):
            terms += [Term(z, top, Fraction(d)) for z, d in enumerate(distances)]
        solved = minimise(slopes, terms)
        assert solved is not None  # W is never negative
        scores = solved[1][: self.n_sets]
        return Bound(solved[0], [score - max(scores) for score in scores])
