"""One function per rule, from a backend to a graph, and the result that they share."""

from ilf.factors.assumptions import AssumptionCheck, check_assumptions
from ilf.factors.decomposer import ILFDecomposer, decompose
from ilf.factors.decomposition import Decomposition

__all__ = ["AssumptionCheck", "Decomposition", "ILFDecomposer", "check_assumptions", "decompose"]
