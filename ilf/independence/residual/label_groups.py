"""Test sets of labels against each other: the `covariance` test between their summed residuals.

Each two sets get the best of three tests, corrected for the three:

- *Counts*, Σ_j e_j over a set's labels, catch rules such as "at least one label".
- *Signed counts*, Σ_j s_j e_j with the signs s of the set's first principal component, catch a weak
  common cause.
- *Counts given all the other sets' counts* catch a rule over many labels of which no two are
  visibly tied.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ilf.data.chunks import row_chunks
from ilf.independence.base import Evidence
from ilf.independence.residual.covariance import covariance_tests
from ilf.independence.residual.design_effects import RowDesign
from ilf.independence.residual.residuals import Residuals, Scores, weighted_gram

_N_TESTS = 3
#: Two sets are tested if their correlation times √rows is at least this, and more than chance
#: gives once among all the pairs. A smaller one cannot pass the correction.
_WORTH_TESTING = 3.0
#: The working memory of a partial test, for each row.
_CELLS_PER_PAIR = 32
#: To be adjusted for all the others, a set's squared residuals must sum to this, which takes about
#: ten rows off its usual values; and there must be so many rows for each set. Both are tuned.
_LEAST_SQUARES = 5.0
_ROWS_PER_SET = 5
#: An absolute and a relative ridge keep the counts' covariance matrix invertible.
_RIDGE = 0.1
_RELATIVE_RIDGE = 1e-3


class _Tests(NamedTuple):
    """Square matrices, with an entry for each two sets."""

    log_p: np.ndarray
    correlation: np.ndarray


def group_tests(residuals: Residuals, sets: Sequence[Sequence[int]], design: RowDesign) -> Evidence:
    """Test each two sets of dichotomies, in the order of ``np.triu_indices``."""
    members = Scores.each(residuals.take(np.concatenate(sets)))
    first = np.cumsum([0, *map(len, sets)])
    signs = [_principal_signs(members.values[run]) for run in map(slice, first, first[1:])]
    has_several = np.diff(first) > 1
    has_both_signs = np.array([own.min() < 0 for own in signs])

    counts = _counts(members, np.ones(first[-1]), first, design.weights)
    plain = _plain_tests(counts, np.logical_or.outer(has_several, has_several), design)
    partial = _partial_tests(counts, design)
    del counts  # on a long table, this is the peak of memory
    signed_counts = _counts(members, np.concatenate(signs), first, design.weights)
    is_signed = np.logical_or.outer(has_both_signs, has_both_signs)
    tests = [plain, _plain_tests(signed_counts, is_signed, design), partial]

    pairs = np.triu_indices(len(sets), 1)
    log_p = np.array([test.log_p[pairs] for test in tests])
    best = log_p.argmin(axis=0)
    correlation = np.choose(best, [test.correlation[pairs] for test in tests])
    return Evidence(
        np.minimum(log_p.min(axis=0) + math.log(_N_TESTS), 0),
        effect=np.abs(correlation),
        sign=np.where(best == 1, 0, np.sign(correlation)).astype(int),
    )


def _principal_signs(values: np.ndarray) -> np.ndarray:
    """The signs of the residuals' first principal component, starting with +1."""
    signs = np.where(np.linalg.eigh(values @ values.T).eigenvectors[:, -1] < 0, -1, 1)
    return np.asarray(signs * signs[0])


def _counts(members: Scores, signs: np.ndarray, first: np.ndarray, weights: np.ndarray) -> Scores:
    """Each set's signed sum of residuals."""
    scores = members.summed(signs, first)
    for k in np.flatnonzero(np.diff(first) > 1):
        # Where a set's count is all but fixed, its summed residual is only the models' own error.
        # So it is regressed on the expected count, and what is left is tested.
        run = slice(first[k], first[k + 1])
        is_observed = scores.variances[k] > 0
        shares = weights * is_observed / max(weights @ is_observed, 1e-9)
        expected = signs[run].astype(np.float32) @ members.p[run]
        expected -= shares @ expected
        slope = (shares * expected) @ scores.values[k] / (shares @ expected**2 + 1e-9)
        scores.values[k] -= is_observed * (shares @ scores.values[k] + slope * expected)
        # Its labels are not independent, so their variances are scaled to that of the sum.
        scores.variances[k] *= (
            scores.values[k] @ scores.values[k] / (scores.variances[k].sum() + 1e-9)
        )
        scores.terms[k] = None
    return scores


def _plain_tests(counts: Scores, wanted: np.ndarray, design: RowDesign) -> _Tests:
    correlation = _as_correlations(_covariances(counts, design))
    wanted = _worth_testing(correlation, design) & wanted
    if not wanted.any():
        return _Tests(np.zeros(wanted.shape), correlation)
    return _Tests(covariance_tests(counts, counts, design, wanted).log_p, correlation)


def _partial_tests(counts: Scores, design: RowDesign) -> _Tests:
    """Each two counts, less their linear regressions on all the other counts.

    With P the inverse of the counts' covariance, and A the two, these are P_AA⁻¹ (P counts)_A.
    """
    log_p = np.zeros((len(counts), len(counts)))
    if len(counts) <= 2 or len(design.weights) < _ROWS_PER_SET * len(counts):
        return _Tests(log_p, np.zeros_like(log_p))
    precision = np.linalg.inv(_covariances(counts, design))
    correlation = -_as_correlations(precision)
    is_common = np.einsum("sr,sr->s", counts.values, counts.values) >= _LEAST_SQUARES
    all_pairs = np.argwhere(_worth_testing(correlation, design) & np.outer(is_common, is_common))
    for some in row_chunks(len(all_pairs), _CELLS_PER_PAIR * len(design.weights)):
        pairs = all_pairs[some]
        blocks = precision[pairs[:, :, None], pairs[:, None, :]]
        mixing = np.linalg.solve(blocks, precision[pairs]).astype(np.float32)
        a = replace(counts.take(pairs[:, 0]), values=mixing[:, 0] @ counts.values)
        b = replace(counts.take(pairs[:, 1]), values=mixing[:, 1] @ counts.values)
        tests = covariance_tests(a, b, design, wanted=np.eye(len(pairs), dtype=bool))
        log_p[pairs[:, 0], pairs[:, 1]] = tests.log_p.diagonal()
    return _Tests(log_p, correlation)


def _covariances(counts: Scores, design: RowDesign) -> np.ndarray:
    matrix = weighted_gram(counts.values, design.weights)
    return matrix + np.diag(_RIDGE + _RELATIVE_RIDGE * matrix.diagonal())


def _as_correlations(matrix: np.ndarray) -> np.ndarray:
    return np.asarray(matrix / np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal())))


def _worth_testing(correlation: np.ndarray, design: RowDesign) -> np.ndarray:
    least_z = max(_WORTH_TESTING, -ndtri(1 / len(correlation) ** 2))
    return np.triu(np.abs(correlation) * math.sqrt(len(design.weights)) > least_z, 1)
