"""An additive logistic model of a label in a few variables, and the scores of further ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ilf._numerics.logistic import base_logits, sigmoid
from ilf._numerics.newton import fit_logistic
from ilf.data.binning import Curves
from ilf.data.design import Design, as_dense
from ilf.data.sample import Sample
from ilf.marginals.scores import PRECISION, score_system

#: A candidate gets few curves, which keeps its test's power. What is given must be fitted closely.
#: Both are tuned. The limits below them bound the time.
_CANDIDATE_CURVES = 3
_GIVEN_CURVES = 9
_MOST_PAIRED = 6
_MOST_CATEGORIES = 32
_CANDIDATES_AT_ONCE = 32


class EfficientScores(NamedTuple):
    """One candidate's columns, net of what is given. A skew is a third cumulant over a variance."""

    information: np.ndarray
    scores: np.ndarray
    skews: np.ndarray


class AdditiveModels:
    """logit P(y) = Σ_v f_v(x_v) + Σ_uv b_uv x_u x_v, with linear splines f, on some rows."""

    def __init__(self, sample: Sample, dichotomies: Sample, rows: np.ndarray) -> None:
        self.sample = sample
        self.dichotomies = dichotomies
        self.rows = rows
        self._bases: dict[tuple[int, int], np.ndarray] = {}

    def efficient_scores(
        self, dichotomy: int, candidates: Sequence[int], given: Sequence[int]
    ) -> Iterator[EfficientScores]:
        """For each candidate's columns: their information, scores and skews, net of the given.

        With g for the given columns and c for a candidate's, the information is
        I_cc - I_cg I_gg⁻¹ I_gc and the scores are U_c - I_cg I_gg⁻¹ U_g. A row in which any of
        these labels is missing has no weight.
        """
        y = self.dichotomies.labels[self.rows, dichotomy]
        is_complete = self.dichotomies.rows_with([dichotomy]) & self.sample.rows_with(
            [*candidates, *given]
        )
        weights = is_complete[self.rows].astype(np.float32)
        bases = [self._basis(v, _GIVEN_CURVES) for v in given]
        straight = [basis[0] for basis in bases[:_MOST_PAIRED] if len(basis)]
        products = [a * b for k, a in enumerate(straight) for b in straight[:k]]
        present = np.vstack([np.ones(len(y), np.float32), *bases, *products])
        k = len(present)
        offset = float(base_logits(y[:, None], weights[:, None])[0])
        fit = fit_logistic(present, y, np.full(k, PRECISION), offset, weights=weights)
        for start in range(0, len(candidates), _CANDIDATES_AT_ONCE):
            some = candidates[start : start + _CANDIDATES_AT_ONCE]
            added = [self._basis(v, _CANDIDATE_CURVES) for v in some]
            columns = np.vstack([present, *added])
            information, scores, skews = score_system(columns, y, sigmoid(fit.logits), weights)
            shares = np.linalg.solve(information[:k, :k], information[:k, k:]).T
            scores = scores[k:] - shares @ (scores[:k] - PRECISION * fit.coefficients)
            information = information[k:, k:] - shares @ information[:k, k:]
            ends = np.cumsum([0, *map(len, added)])
            for own in map(slice, ends[:-1], ends[1:]):
                yield EfficientScores(information[own, own], scores[own], skews[k:][own])

    def _basis(self, variable: int, n_curves: int) -> np.ndarray:
        """(columns, rows): the variable itself, first, and curves of a number with many values."""
        if (variable, n_curves) in self._bases:
            return self._bases[variable, n_curves]
        if len(self._bases) * len(self.rows) > 2**23:
            self._bases = {}
        is_nominal = np.r_[~self.sample.ordered, self.sample.categorical][[variable]]
        values = self.sample.column(variable)[self.rows, None].astype(np.float64)
        if variable < self.sample.n_labels:
            values = np.nan_to_num(values)
        columns = as_dense(Design.fit(values, is_nominal).apply(values)).T[:_MOST_CATEGORIES]
        if len(columns):
            curves = Curves.of(columns[0])
            n_bends = len(curves.knots) - 2
            if n_bends > 0:
                columns = np.vstack([columns, curves.at(columns[0], slice(min(n_curves, n_bends)))])
        self._bases[variable, n_curves] = columns
        return columns
