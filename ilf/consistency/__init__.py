"""Surrogate losses, and whether minimising one gives the best prediction for a loss."""

from ilf.consistency.checking import Result, bayes_risk, check, expected_surrogate, risk
from ilf.consistency.search import find_counterexample
from ilf.consistency.surrogates import SURROGATES, LabelSetMargin, Pairwise, PerLabel, Regularised
from ilf.consistency.verdicts import Entry, table

__all__ = [
    "SURROGATES",
    "Entry",
    "LabelSetMargin",
    "Pairwise",
    "PerLabel",
    "Regularised",
    "Result",
    "bayes_risk",
    "check",
    "expected_surrogate",
    "find_counterexample",
    "risk",
    "table",
]
