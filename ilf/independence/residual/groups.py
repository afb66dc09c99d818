"""Test groups of labels against each other through their summed residuals.

Each is the covariance test of `covariance`, between Σ_j s_j e_j over one group's labels and the
same sum over the other's, with signs s.
"""

import math
from collections.abc import Sequence

import numpy as np

from ilf._numerics.tails import normal_log_tail
from ilf._utils.jit import fast_kernel
from ilf.independence.base import Evidence
from ilf.independence.residual.covariance import Residuals, bernoulli_log_p, dot, less_bias
from ilf.independence.residual.design_effects import RowDesign

_N_KINDS = 3
#: A smaller rough z-score cannot pass the correction, so it is not tested.
_WORTH_TESTING = 3.0
#: A group needs about this many rows off its usual values to be adjusted for all others. Tuned.
_FEWEST_FOR_PARTIAL = 10


def group_tests(
    residuals: Residuals, groups: Sequence[Sequence[int]], design: RowDesign | None = None
) -> Evidence:
    """Each two groups' best of three tests, corrected for the three.

    Plain sums catch rules on the count, such as "at least one label". Sums signed by a group's
    main direction catch a weak common cause. Plain sums given all the other groups catch a rule
    over many labels of which no two are visibly tied.
    """
    first, second = np.triu_indices(len(groups), 1)
    log_p, effect = np.zeros((2, _N_KINDS, len(first)))
    n_rows = residuals.errors.shape[1]
    lone = np.array([group[0] if len(group) == 1 else -1 for group in groups])
    has_several = (lone[first] < 0) | (lone[second] < 0)
    signs = [_main_direction(residuals.errors[list(group)]) for group in groups]
    is_mixed = np.array([own.min() < 0 for own in signs])
    weights = np.ones(n_rows, dtype=np.float32) if design is None else design.weights
    plain = _summed(residuals, groups, [np.abs(own) for own in signs], weights)
    kinds = [(plain, has_several, False)]
    if is_mixed.any():
        kinds.append(
            (_summed(residuals, groups, signs, weights), is_mixed[first] | is_mixed[second], False)
        )
    if len(groups) > 2 and n_rows >= 5 * len(groups):
        is_common = np.einsum("gr,gr->g", plain[0], plain[0]) >= _FEWEST_FOR_PARTIAL / 2
        kinds.append((plain, is_common[first] & is_common[second], True))
    for kind, ((sums, quarter, variances), wanted, is_partial) in enumerate(kinds):
        gram = ((sums if design is None else sums * weights) @ sums.T).astype(np.float64)
        gram[np.diag_indices(len(groups))] += 0.1 + 1e-3 * gram.diagonal()
        matrix = np.linalg.inv(gram) if is_partial else gram
        scale = np.sqrt(matrix.diagonal())
        effect[kind] = (matrix / np.outer(scale, scale))[first, second]
        if is_partial:  # a partial correlation is minus the scaled entry of the inverse
            effect[kind] *= -1
        promising = np.flatnonzero(wanted & (np.abs(effect[kind]) * n_rows**0.5 > _WORTH_TESTING))
        if is_partial and len(promising):
            sums, quarter = (matrix.astype(np.float32) @ values for values in (sums, quarter))
        for n in promising:
            ends = [first[n], second[n]]
            pair, quarter_pair = sums[ends], quarter[ends]
            if is_partial:  # undo each one's adjustment for the other
                mixing = np.linalg.inv(matrix[np.ix_(ends, ends)]).astype(np.float32)
                pair, quarter_pair = mixing @ pair, mixing @ quarter_pair
            lone_p = [residuals.p[lone[end]] if lone[end] >= 0 else None for end in ends]
            log_p[kind, n] = _log_p(pair, quarter_pair, variances[ends], lone_p, design)
    best = log_p.argmin(axis=0), np.arange(len(first))
    is_signed = is_mixed.any() & (best[0] == 1)
    corrected = np.minimum(log_p[best] + math.log(_N_KINDS), 0)
    sign = np.where(is_signed, 0, np.sign(effect[best])).astype(int)
    return Evidence(corrected, effect=np.abs(effect[best]), sign=sign)


def _log_p(
    pair: np.ndarray,
    quarter: np.ndarray,
    variances: np.ndarray,
    lone_p: list[np.ndarray | None],
    design: RowDesign | None,
) -> float:
    """Test two sums. ``lone_p`` has the probabilities of each that is a single label."""
    counts, counted = None, np.ones(1, dtype=np.float32)
    if design is not None:
        # The labels of a group are not independent, so their variances are scaled to the sum's.
        scales = (pair**2).sum(axis=1) / (variances.sum(axis=1) + 1e-9)
        a, b = map(design.side, pair, variances * scales[:, None])
        counts = counted = design.weights / np.float32(design.effect(a, b))
    total = less_bias(dot(counted * pair[0], pair[1]), dot(counted * quarter[0], quarter[1]))
    tails = [
        bernoulli_log_p(total, p, other, counts)
        for p, other in zip(lone_p, pair[::-1], strict=True)
        if p is not None
    ]
    if not tails:
        tails = [_groups_log_p(total, pair * counted**0.25, variances * counted**0.5)]
    return max(tails) if design is None else float(design.soften(max(tails)))


def _main_direction(errors: np.ndarray) -> np.ndarray:
    """The signs of the residuals' first principal component."""
    signs = np.where(np.linalg.eigh(errors @ errors.T)[1][:, -1] < 0, -1, 1).astype(np.float32)
    return signs * signs[0]


def _summed(
    residuals: Residuals,
    groups: Sequence[Sequence[int]],
    signs: Sequence[np.ndarray],
    weights: np.ndarray,
) -> np.ndarray:
    """Each group's sums of errors, of quarter errors and of variances: (3, groups, rows)."""
    sums = np.empty((3, len(groups), residuals.errors.shape[1]), dtype=np.float32)
    for k, (group, own) in enumerate(zip(groups, signs, strict=True)):
        errors, p, quarter = residuals.take(np.array(group))
        sums[:, k] = own @ errors, own @ quarter, (p * (1 - p)).sum(axis=0)
        if len(group) > 1:
            # Where a group's count is all but fixed, its summed error is only the models' own.
            used = weights * (sums[2, k] > 0)
            shares = used / max(used.sum(), 1e-9)
            expected = own @ p - shares @ (own @ p)
            slope = dot(sums[0, k], used * expected) / (dot(expected, used * expected) + 1e-6)
            sums[:2, k] -= (used > 0) * ((sums[:2, k] @ shares)[:, None] + slope * expected)
    return sums


@fast_kernel
def _groups_log_p(total: float, pair: np.ndarray, variances: np.ndarray) -> float:
    """A normal tail under the larger of the observed and the modelled variance."""
    observed = 0.0
    for row in range(pair.shape[1]):
        observed += (pair[0, row] * pair[1, row]) ** 2
    modelled = dot(variances[0], variances[1])
    for side in range(2):  # the labels of a group are not independent of each other
        modelled *= dot(pair[side], pair[side]) / (variances[side].sum() + 1e-12)
    return normal_log_tail(total / math.sqrt(max(observed, modelled) + 1e-12))
