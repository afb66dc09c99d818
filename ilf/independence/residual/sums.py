"""The covariance test in its general form: between sums of questions' errors, under any design."""

from typing import NamedTuple, Self

import numpy as np

from ilf.independence.residual.covariance import Residuals, bernoulli_log_p, dot, less_bias
from ilf.independence.residual.design_effects import RowDesign, Side


class ErrorSum(NamedTuple):
    """Σ_q step_q e_q over some of a label's questions, with their probabilities."""

    errors: np.ndarray
    quarter: np.ndarray
    p: np.ndarray
    steps: np.ndarray
    side: Side | None

    @classmethod
    def of(cls, own: Residuals, steps: np.ndarray, design: RowDesign | None) -> Self:
        """From the residuals of one question or several."""
        errors, p, quarter = map(np.atleast_2d, own)
        steps = np.asarray(steps, dtype=np.float32)
        summed = steps @ errors
        side = None if design is None else design.side(summed, steps**2 @ (p * (1 - p)))
        return cls(summed, steps @ quarter, p, steps, side)


def sum_test(a: ErrorSum, b: ErrorSum, design: RowDesign | None) -> float:
    """The log p-value. A label's questions are taken as independent draws, as they are in turn."""
    counts = None
    if design is None or a.side is None or b.side is None:
        total = less_bias(dot(a.errors, b.errors), dot(a.quarter, b.quarter))
    else:
        counts = design.weights / np.float32(design.effect(a.side, b.side))
        total = less_bias(dot(counts * a.errors, b.errors), dot(counts * a.quarter, b.quarter))
    if total == 0:
        return 0.0
    log_p = max(
        bernoulli_log_p(
            total,
            drawn.p.ravel(),
            np.outer(drawn.steps, fixed.errors).ravel(),
            None if counts is None else np.tile(counts, len(drawn.steps)),
        )
        for drawn, fixed in ((a, b), (b, a))
    )
    return log_p if design is None else float(design.soften(log_p))
