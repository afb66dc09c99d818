"""Distributions over label sets, the losses, and the best prediction for each."""

from ilf.decision.decoding import Decision
from ilf.decision.distribution import FactoredDistribution
from ilf.decision.losses import LOSSES
from ilf.decision.metrics import mean_loss, scorer
from ilf.decision.table import FactorTable

__all__ = ["LOSSES", "Decision", "FactorTable", "FactoredDistribution", "mean_loss", "scorer"]
