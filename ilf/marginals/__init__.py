"""Each label's held-out probabilities given X: built in, from the user's estimator, or given."""

from typing import Any

from ilf._utils.errors import InputError
from ilf.marginals.built_in import BuiltIn
from ilf.marginals.from_estimator import FromEstimator
from ilf.marginals.protocol import Marginals, MarginalSource
from ilf.marginals.recalibrated import Recalibrated


def as_source(estimator: Any, has_probabilities: bool = False) -> MarginalSource:
    """ilf's own models for None, a scikit-learn classifier wrapped, and a source as it is."""
    if estimator is None:
        return Recalibrated() if has_probabilities else BuiltIn()
    if isinstance(estimator, MarginalSource):
        return estimator
    if has_probabilities:
        raise InputError("Give the test an estimator, or give probabilities, but not both.")
    return FromEstimator(estimator)


__all__ = ["BuiltIn", "MarginalSource", "Marginals", "as_source"]
