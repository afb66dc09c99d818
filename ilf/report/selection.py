"""The factors that a figure shows."""

from collections.abc import Hashable, Iterable
from numbers import Integral
from typing import NamedTuple, Protocol

from ilf._utils.errors import InputError
from ilf.describe.sentences import say
from ilf.factors.result import Result
from ilf.report.style import factor_colour

_FEW_LONE = 12


class Decomposed(Protocol):
    """An `ilf.Decomposition`, of which a drawing needs only the read-only numbers."""

    result: Result


class Factor(NamedTuple):
    """A factor with its number, counted from 1 as in the summary and the code columns."""

    number: int
    labels: tuple[Hashable, ...]
    colour: str

    @property
    def is_lone(self) -> bool:
        return len(self.labels) == 1


class Subgroup(NamedTuple):
    """A nearly independent part of a factor. A single label, or a whole factor, has no name."""

    name: str
    labels: tuple[Hashable, ...]


def select(
    result: Result, numbers: Iterable[int] | int | None = None, lone: bool = True
) -> list[Factor]:
    """The factors with these numbers, or all, with or without the labels that stand alone."""
    factors = [
        Factor(number, labels, factor_colour(number, len(labels)))
        for number, labels in enumerate(result.factors, 1)
    ]
    if numbers is not None:
        wanted = list(numbers) if isinstance(numbers, Iterable) else [numbers]
        for number in wanted:
            if not (isinstance(number, Integral) and 1 <= number <= len(factors)):
                raise InputError(f"Factors are numbered from 1 to {len(factors)}, not {number!r}.")
        factors = [factor for factor in factors if factor.number in wanted]
    factors = [factor for factor in factors if lone or not factor.is_lone]
    if not factors:
        raise InputError("There is nothing to draw: no factor is left in this selection.")
    return factors


def subgroups_of(result: Result, factor: Factor) -> list[Subgroup]:
    """A factor's subgroups, largest first. Those of factor 2 are named 2.1, 2.2 and so on."""
    members = set(factor.labels)
    parts = [labels for labels in result.subgroups if labels[0] in members]
    return [
        Subgroup(f"{factor.number}.{rank}" if 1 < len(labels) < len(members) else "", labels)
        for rank, labels in enumerate(parts, 1)
    ]


def leading_lone(result: Result, factors: list[Factor], most: int | None) -> list[Factor]:
    """The commonest lone labels, in their order. By default all of a short list, or a dozen."""
    lone = [factor for factor in factors if factor.is_lone]
    commonest = sorted(lone, key=lambda factor: -result.frequencies[factor.labels[0]])
    return sorted(commonest[: most or (_FEW_LONE if len(lone) > 2 * _FEW_LONE else None)])


def lone_caption(n_named: int, n_lone: int) -> str:
    return say("key.lone" if n_named == n_lone else "key.commonest_lone", n=n_named, n_lone=n_lone)
