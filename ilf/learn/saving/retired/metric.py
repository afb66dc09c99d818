"""The metric of releases 0.1 and 0.2, which could also sum absolute differences."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from ilf.data.features import Matrix
from ilf.learn.joint.metric import Metric


@dataclass(frozen=True, eq=False)
class FormerMetric(Metric):
    by_axis: bool = False

    def distances(self, A: Matrix, B: Matrix) -> np.ndarray:
        return cdist(A, B, "cityblock") if self.by_axis else super().distances(A, B)
