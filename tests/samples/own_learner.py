"""A user's own joint learner, which one of the saved models holds."""

import numpy as np

import ilf
from ilf.decision import FactorTable


class Frequencies:
    def fit(self, X, Y):
        self.sets, counts = np.unique(Y, axis=0, return_counts=True)
        self.shares = counts / counts.sum()
        return self

    def predict_distribution(self, X):
        shares = np.tile(self.shares, (X.shape[0], 1))
        return ilf.FactoredDistribution([FactorTable(range(self.sets.shape[1]), self.sets, shares)])
