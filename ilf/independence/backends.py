"""The backends, by name."""

from collections.abc import Callable

from ilf._errors import InputError, listing
from ilf.independence.base import IndependenceTest
from ilf.independence.counts import CountTest
from ilf.independence.exact import ExactTest
from ilf.independence.permutation import PermutationTest
from ilf.independence.residual import ResidualTest

_BACKENDS: dict[str, Callable[[int | None, int], IndependenceTest]] = {
    "auto": lambda bins, seed: ResidualTest(random_state=seed),
    "residual": lambda bins, seed: ResidualTest(random_state=seed),
    "sp-mi": lambda bins, seed: CountTest("sp-mi", bins),
    "g": lambda bins, seed: CountTest("g", bins),
    "chi2": lambda bins, seed: CountTest("chi2", bins),
    "permutation": lambda bins, seed: PermutationTest(bins=bins, random_state=seed),
    "exact": lambda bins, seed: ExactTest(),
}


def make_backend(test: str | IndependenceTest, bins: int | None, seed: int) -> IndependenceTest:
    """The backend of that name, or the given object itself."""
    if isinstance(test, IndependenceTest):
        return test
    if not isinstance(test, str) or test not in _BACKENDS:
        raise InputError(
            f"test must be one of {listing(_BACKENDS, 30)} or an IndependenceTest, not {test!r}."
        )
    return _BACKENDS[test](bins, seed)
