"""The backends, by name."""

import copy
from typing import Any

from ilf._utils.errors import InputError
from ilf._utils.text import listing
from ilf.independence.base import IndependenceTest
from ilf.independence.counts import CountTest
from ilf.independence.exact import ExactTest
from ilf.independence.permutation import PermutationTest
from ilf.independence.residual import ResidualTest

BACKENDS = ("auto", "residual", "sp-mi", "g", "chi2", "permutation", "exact")


def make_backend(test: Any, bins: int | None, seed: int, source: Any = None) -> IndependenceTest:
    """The backend of that name, or a copy of the given one with its open settings filled in.

    ``source`` gives the default test its label models.
    """
    if isinstance(test, IndependenceTest):
        backend = copy.copy(test)
        for name, value in (("bins", bins), ("random_state", seed)):
            if getattr(backend, name, value) is None and value is not None:
                setattr(backend, name, value)
        return backend
    if not isinstance(test, str) or test not in BACKENDS:
        raise InputError(
            f"test must be one of {listing(BACKENDS, 30)} or an IndependenceTest, not {test!r}."
        )
    if test in ("auto", "residual"):
        return ResidualTest(source, random_state=seed)
    if test == "permutation":
        return PermutationTest(bins=bins, random_state=seed)
    return ExactTest() if test == "exact" else CountTest(test, bins)
