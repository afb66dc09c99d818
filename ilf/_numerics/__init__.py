"""Optimisers, products and tail probabilities that the other folders share."""
