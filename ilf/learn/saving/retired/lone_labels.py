"""Release 0.2's rare labels that shared their base models, and were predicted independently."""

from dataclasses import dataclass

import numpy as np

from ilf.data.design import Design
from ilf.data.features import Matrix
from ilf.decision import FactorTable
from ilf.decision.table import independent_tables
from ilf.learn.joint.base_learners import BaseModel
from ilf.learn.joint.calibration import calibrated
from ilf.learn.joint.model import predict_stack
from ilf.learn.joint.set_softmax import set_members


@dataclass(frozen=True, eq=False)
class LoneLabels:
    design: Design
    base_models: list[BaseModel]
    calibration: np.ndarray

    @property
    def cells_per_row(self) -> int:
        return self.calibration.size

    def tables(self, features: Matrix) -> list[FactorTable]:
        n_labels = len(self.calibration)
        output = predict_stack(
            self.base_models,
            self.design.apply(features),
            members=set_members(np.empty((0, n_labels))),
            counts=np.empty(0),
            weights=np.empty(0),
        )
        marginals = calibrated(output.label_scores, self.calibration, np.full(n_labels, 2))
        return independent_tables(marginals)
