"""Markov boundaries, from any backend."""
