"""Queries about features, or given only some of them: score tests in an additive model."""

import numpy as np

from ilf._numerics.logistic import base_logits, fit_newton, sigmoid
from ilf.datasets.design import Design, as_dense
from ilf.independence.base import Evidence, Indices, Variables
from ilf.independence.label_models.stepwise import PRECISION, score_system
from ilf.independence.tails import chi2_log_tail, skewed_deviance

_CANDIDATE_BENDS = (0.25, 0.5, 0.75)
_GIVEN_BENDS = (0.05, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95)
_MOST_PAIRED = 6
_MOST_CATEGORIES = 32
_CANDIDATES_AT_ONCE = 32


class ScoreTests:
    """Fit a label to bent lines in the given variables, and ask what each candidate would add."""

    def __init__(self, variables: Variables, rows: np.ndarray) -> None:
        self.variables, self.rows = variables, rows
        self._bases: dict[tuple[int, tuple[float, ...]], np.ndarray] = {}

    def test_many(self, label: int, candidates: Indices, given: Indices) -> Evidence:
        y = self.variables.labels[self.rows, label]
        bases = [self._basis(v, _GIVEN_BENDS) for v in given]
        straight = [basis[0] for basis in bases[:_MOST_PAIRED] if len(basis)]
        products = [a * b for k, a in enumerate(straight) for b in straight[:k]]
        present = np.vstack([np.ones(len(y), np.float32), *bases, *products])
        offset = float(base_logits(y[:, None])[0])
        coefficients, logits, _ = fit_newton(present, y, np.full(len(present), PRECISION), offset)
        results = []
        for start in range(0, len(candidates), _CANDIDATES_AT_ONCE):
            some = candidates[start : start + _CANDIDATES_AT_ONCE]
            offered = [self._basis(v, _CANDIDATE_BENDS) for v in some]
            information, scores, skews = score_system(
                np.vstack([present, *offered]), y, sigmoid(logits)
            )
            k = len(present)
            shares = np.linalg.solve(information[:k, :k], information[:k, k:]).T
            scores = scores[k:] - shares @ (scores[:k] - PRECISION * coefficients)
            information = information[k:, k:] - shares @ information[:k, k:]
            ends = np.cumsum([0, *map(len, offered)])
            for own in map(slice, ends[:-1], ends[1:]):
                results.append(
                    _evidence(information[own, own], scores[own], skews[k:][own], len(y))
                )
        return Evidence.stack(results)

    def _basis(self, variable: int, bends: tuple[float, ...]) -> np.ndarray:
        """(columns, rows): the variable itself, first, and for a number with many values bends."""
        if (columns := self._bases.get((variable, bends))) is not None:
            return columns
        if len(self._bases) * len(self.rows) > 2**23:
            self._bases = {}
        feature = variable - self.variables.n_labels
        is_nominal = np.array([feature >= 0 and self.variables.categorical[feature]])
        values = self.variables.column(variable)[self.rows, None].astype(np.float64)
        columns = as_dense(Design.fit(values, is_nominal).apply(values)).T[:_MOST_CATEGORIES]
        if len(columns) and len(distinct := np.unique(columns[0])) > 2:
            knots = np.intersect1d(np.quantile(columns[0], bends, method="lower"), distinct[1:-1])
            columns = np.vstack([columns, np.abs(columns[0] - knots[:, None])])
        self._bases[variable, bends] = columns
        return columns


def _evidence(
    information: np.ndarray, scores: np.ndarray, skews: np.ndarray, n_rows: int
) -> Evidence:
    if len(scores) == 0:
        return Evidence(0.0, 0.0, 0.0, 0.0)
    variances = information.diagonal()
    damped = [
        skewed_deviance(s, v, k * v) for s, v, k in zip(scores, variances, skews, strict=True)
    ]
    damping = min(1.0, max(damped) / max((scores**2 / variances).max(), 1e-12))
    statistic = damping * float(scores @ np.linalg.solve(information, scores))
    df = float(len(scores))
    effect = np.sqrt(min(max(statistic - df, 0) / n_rows, 1))
    sign = int(np.sign(scores[0])) if df == 1 else 0
    return Evidence(chi2_log_tail(statistic, df), statistic, df, effect, sign)
