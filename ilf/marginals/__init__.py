"""Each label's held-out probabilities given X: built in, or from the user's estimator."""

from typing import Any

from ilf.marginals.built_in import BuiltIn
from ilf.marginals.from_estimator import FromEstimator
from ilf.marginals.protocol import Marginals, MarginalSource


def as_source(estimator: Any) -> MarginalSource:
    """ilf's own models for None, a scikit-learn classifier wrapped, and a source as it is."""
    if estimator is None:
        return BuiltIn()
    return estimator if isinstance(estimator, MarginalSource) else FromEstimator(estimator)


__all__ = ["BuiltIn", "MarginalSource", "Marginals", "as_source"]
