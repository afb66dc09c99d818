"""Backends that answer "is A independent of B given Z?"."""

from ilf.data.sample import Sample as Variables
from ilf.independence.base import Evidence, IndependenceTest
from ilf.independence.counts import CountTest
from ilf.independence.exact import ExactTest
from ilf.independence.from_pgmpy import PgmpyTest
from ilf.independence.permutation import PermutationTest
from ilf.independence.residual import ResidualTest
from ilf.independence.separation import DSeparationTest
from ilf.independence.to_pgmpy import as_pgmpy_test

__all__ = [
    "CountTest",
    "DSeparationTest",
    "Evidence",
    "ExactTest",
    "IndependenceTest",
    "PermutationTest",
    "PgmpyTest",
    "ResidualTest",
    "Variables",
    "as_pgmpy_test",
]
