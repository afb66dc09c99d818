"""Link each label to those before it, on top of their marginals given the features.

For step q of a `Chain`, with m its log-odds under the marginals alone,

    logit P(yes) = a + b·m + Σ_k c_k (u_k - E[u_k | x]).

The inputs u are the earlier labels, how many of them are on, and whether none is. Each is centred
on its own marginal, so that it says only what the features did not, and the chain keeps the
marginals nearly as they were. With few rows it is better to centre each on its rate alone: the
earlier labels then also stand in for effects of the features that a marginal failed to learn.
A direct link, one that matters given the other inputs too, gets a wide prior. All other inputs
share a narrow one, whose ``strength`` held-out rows choose.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from ilf._numerics.logistic import newton_coefficients
from ilf.data.sample import Sample
from ilf.decision.chain import Chain
from ilf.decision.steps import Steps
from ilf.decision.table import UNKNOWN

# Tuned on the benchmark sets.
_MOST_PARENTS, _PARENTS_PER_CASE = 32, 8
#: An input's prior variance is (1 + (z / _DIRECT_Z)⁴) / strength, and at most _WIDEST.
_DIRECT_Z, _WIDEST = 3.5, 4.0
#: The precisions of a and of b - 1: with inputs centred on their marginals, and on their rates.
#: A firmer prior keeps a from undoing the drift that strong links give the marginals.
_OWN_PRECISIONS, _OWN_PRECISIONS_BY_RATE = (5.0, 50.0), (3.0, 5.0)
#: The least probability of either answer to a step.
_FLOOR = 1e-7


@dataclass(frozen=True, eq=False)
class Links:
    """The labels go in ``order``. ``own`` has a row per step: a, b, and the c of "none is on" and
    of the count. ``pairs[r, q]`` is what a yes at step r adds to the log-odds of step q.
    The inputs are centred on the steps' ``rates``, if there are any."""

    n_values: np.ndarray
    order: np.ndarray
    own: np.ndarray
    pairs: sparse.csr_array
    rates: np.ndarray | None = None

    def chain(self, on: np.ndarray) -> Chain:
        """For rows with these marginals, (rows, columns)."""
        steps, (shift, slope, opening, count) = self._steps, self.own.T.astype(np.float64)
        logits, expected = _step_marginals(steps, on)
        if self.rates is not None:
            expected = self.rates
        links = self.pairs.toarray() + np.triu(np.outer(_is_binary(steps), count), 1)
        base = shift + slope * logits - expected @ links - opening * _none_before(expected)
        known = np.full((len(on), len(self.n_values)), UNKNOWN, dtype=np.int16)
        return Chain(steps, np.ascontiguousarray(base), links, opening.copy(), known)

    @cached_property
    def _steps(self) -> Steps:
        return Steps.of(self.n_values, self.order)

    @classmethod
    def none(cls, n_values: np.ndarray) -> Self:
        """Labels that are independent given the features."""
        n_steps = (n_values - 1).sum()
        own = np.tile(np.array([0, 1, 0, 0], dtype=np.float32), (n_steps, 1))
        return cls(n_values, np.arange(len(n_values)), own, sparse.csr_array((n_steps, n_steps)))


class LinkFitter:
    """Fits `Links` to labels and their held-out marginals, at any strength.

    A step learns from the rows in which its label is observed. A missing earlier label is taken
    at its expectation, unless ``is_filled`` says that the sample holds a draw for it.
    """

    def __init__(
        self, sample: Sample, on: np.ndarray, is_filled: bool = False, by_rate: bool = False
    ) -> None:
        self.n_values = sample.n_values
        self.order = np.argsort(-np.count_nonzero(sample.labels, axis=0), kind="stable")
        self.steps = steps = Steps.of(sample.n_values, self.order)
        self.weights = np.ones(len(on), np.float32) if sample.weights is None else sample.weights
        logits, expected = _step_marginals(steps, on)
        is_asked, is_yes = steps.answers(sample.labels)
        given = is_yes.astype(np.float64)
        if sample.observed is not None:
            is_asked = is_asked & sample.observed[:, steps.label]
            if not is_filled:
                given = np.where(sample.observed[:, steps.label], given, expected)
        self.rates = expected.mean(axis=0, keepdims=True) if by_rate else None
        self.own_precisions = _OWN_PRECISIONS_BY_RATE if by_rate else _OWN_PRECISIONS
        if self.rates is not None:
            expected = self.rates
        errors, counted = given - expected, (given - expected) * _is_binary(steps)
        self.contrasts, self.n_before = _contrasts(steps, sample.ordered)
        self.is_asked, self.is_yes = is_asked.T.copy(), is_yes.T.astype(np.uint8, order="C")
        self.logits, self.inputs, nones, counts = (
            part.T.astype(np.float32, order="C")
            for part in (
                logits,
                errors @ self.contrasts.T,
                _none_before(given) - _none_before(expected),
                counted.cumsum(axis=1) - counted,
            )
        )
        self.means, self.count_units = self.logits.mean(axis=1), counts.std(axis=1).clip(1)
        centred, counts = self.logits - self.means[:, None], counts / self.count_units[:, None]
        self.own_columns = np.stack([np.ones_like(nones), centred, nones, counts], axis=1)
        self.parents = self._choose_parents()
        self.z = [self._partial_z(step) for step in range(len(steps.label))]

    def fit(self, strength: float) -> Links:
        n_steps = len(self.parents)
        own, effects = np.zeros((n_steps, 4), np.float32), np.zeros((n_steps, len(self.inputs)))
        for step, (parents, z) in enumerate(zip(self.parents, self.z, strict=True)):
            columns, offset, rows = self._columns(step)
            variances = np.minimum((1 + (z / _DIRECT_Z) ** 4) / strength, _WIDEST)
            precision = np.concatenate([self.own_precisions, 1 / variances])
            weights = self.weights[rows].astype(np.float32)
            fitted = newton_coefficients(
                columns, self.is_yes[step, rows], precision, offset, weights
            )
            own[step], effects[step, parents] = fitted[:4], fitted[4:]
        shift, slope, opening, count = own.T
        own = np.c_[shift - slope * self.means, 1 + slope, opening, count / self.count_units]
        pairs = sparse.csr_array((effects @ self.contrasts).T.astype(np.float32))
        return Links(self.n_values, self.order, own, pairs, self.rates)

    def _columns(self, step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A step's regressors and offset in the rows that ask it, and those rows."""
        rows, logits = np.flatnonzero(self.is_asked[step]), self.logits[step]
        columns = np.vstack([self.own_columns[step], self.inputs[self.parents[step]]])
        if len(rows) < len(logits):
            columns = columns.take(rows, axis=1)
        return columns, logits[rows], rows

    def _choose_parents(self) -> list[np.ndarray]:
        """The earlier inputs that each step's errors follow most, by a cautious z-score."""
        errors = (self.is_yes - 1 / (1 + np.exp(-self.logits))) * self.is_asked
        squares, own_squares = self.inputs**2, errors**2
        variances = own_squares @ squares.T + np.outer(
            own_squares.sum(axis=1), squares.mean(axis=1)
        )
        z = np.abs(errors @ self.inputs.T) / np.sqrt(variances + 1)
        n_yes = self.is_yes.sum(axis=1, dtype=np.int64)
        n_parents = np.minimum(_PARENTS_PER_CASE * (1 + n_yes), _MOST_PARENTS)
        return [
            np.argsort(-own[:n_before], kind="stable")[:n]
            for own, n_before, n in zip(z, self.n_before, n_parents, strict=True)
        ]

    def _partial_z(self, step: int) -> np.ndarray:
        """Each input's z-score given the others, after one Newton step from independence."""
        columns, logits, rows = self._columns(step)
        p = 1 / (1 + np.exp(-logits))
        errors = self.is_yes[step, rows] - p
        # The greater of two variances, so that one coincidence of rare labels makes no link.
        weighted = columns * np.sqrt(np.maximum(p * (1 - p), errors**2 / 2))
        covariance = np.linalg.inv((weighted @ weighted.T).astype(float) + np.eye(len(columns)))
        return np.asarray(covariance @ (columns @ errors) / np.sqrt(covariance.diagonal()))[2:]


def _step_marginals(steps: Steps, on: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each step's log-odds if it is asked, and its probability of a yes: (rows, steps) each."""
    no, yes = steps.chances(on.astype(np.float64))
    return np.log((yes + _FLOOR) / (no + _FLOOR)), yes


def _is_binary(steps: Steps) -> np.ndarray:
    return np.asarray(steps.n_values[steps.label] == 2)


def _none_before(yes: np.ndarray) -> np.ndarray:
    return np.cumprod(1 - np.pad(yes[:, :-1], ((0, 0), (1, 0))), axis=1)


def _contrasts(steps: Steps, is_ordered: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """The inputs as sums of yeses, (inputs, steps); and how many inputs precede each step's label.

    A binary label is one input. An ordered one gives cosines of its rank, the first of which is
    its trend. Any other gives a mark for each value.
    """
    blocks: list[np.ndarray] = []
    n_before = []
    for label in dict.fromkeys(steps.label.tolist()):
        own, n = steps.label == label, steps.n_values[label]
        by_value = np.eye(n)[1:] if n == 2 else np.eye(n)
        if n > 2 and is_ordered[label]:
            by_value = np.cos(np.outer(np.arange(1, n), np.arange(n) + 0.5) * np.pi / n)
            by_value /= np.arange(1, n)[:, None]  # a smooth effect is the likelier
        n_before += [sum(map(len, blocks))] * (n - 1)
        blocks.append(by_value[:, steps.cut[own]] - by_value[:, steps.low[own]])
    return sparse.csr_array(sparse.block_diag(list(map(sparse.coo_array, blocks)))), np.array(
        n_before
    )
