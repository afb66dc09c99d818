"""Backends that answer "is A independent of B given Z?"."""

from ilf.independence.base import Evidence, IndependenceTest, Variables
from ilf.independence.counts import CountTest

__all__ = ["CountTest", "Evidence", "IndependenceTest", "Variables"]
