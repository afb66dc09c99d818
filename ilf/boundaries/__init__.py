"""Markov boundaries, from any backend."""

from ilf.boundaries.selection import MarkovBoundarySelector, markov_boundary

__all__ = ["MarkovBoundarySelector", "markov_boundary"]
