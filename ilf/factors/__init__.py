"""One function per rule, from a backend to a graph, and the result that they share."""

from ilf.factors.decomposer import ILFDecomposer, decompose
from ilf.factors.decomposition import Decomposition

__all__ = ["Decomposition", "ILFDecomposer", "decompose"]
