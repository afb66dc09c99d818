"""A logistic chain that ties each label to those before it, on top of their marginals given X.

For step q of a `Chain`, with m its log-odds under the marginals alone,

    logit P(yes) = a + b·m + Σ_k c_k (u_k - E[u_k | x]).

The inputs u are the earlier labels, how many of them are on, and whether none is. Each is centred
on its own marginal, so that it says only what the features did not, and the chain keeps the
marginals nearly as they were. With few rows it is better to centre each on its rate alone: the
earlier labels then also stand in for effects of the features that a marginal failed to learn.

Each c_k has a normal prior of variance min((1 + (z_k / 3.5)⁴) / penalty, 4), where z_k is the
input's z-score given the others. So an input that clearly matters is hardly shrunk, and the rest
share one ridge penalty, which held-out rows choose.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ilf._numerics.logistic import sigmoid
from ilf._numerics.newton import fit_logistic
from ilf.data.sample import Sample
from ilf.decision.chain import Chain
from ilf.decision.steps import Steps
from ilf.decision.table import UNKNOWN

# Tuned on the ten benchmark sets and the real ones.
#: A step depends on at most so many earlier inputs: in all, and for each of its yeses.
_MOST_PARENTS = 32
_PARENTS_PER_CASE = 8
#: Added to the variance of a parent's z-score, so that a few rare cases do not rank first.
_SCREENING_VARIANCE = 1.0
#: The z-score at which an input's prior variance doubles, and the most that it can be.
_CLEAR_Z = 3.5
_WIDEST_PRIOR = 4.0
#: The precisions of a and of b - 1: with inputs centred on their marginals, and on their rates.
#: A firmer prior keeps a from undoing the drift that strong ties give the marginals.
_OWN_PRECISIONS = (5.0, 50.0)
_OWN_PRECISIONS_BY_RATE = (3.0, 5.0)

#: The least probability of either answer to a step, which keeps its log-odds finite.
_FLOOR = 1e-7
#: A step's own coefficients: a, b, and the c of "none is on" and of the count.
_INTERCEPT, _SLOPE, _NONE_ON, _COUNT = range(4)
_N_OWN = 4


@dataclass(frozen=True, eq=False)
class ChainCoefficients:
    """A fitted chain.

    Attributes
    ----------
    order : the labels, as the chain takes them.
    own : (steps, 4), each step's a, b, and the c of "none is on" and of the count.
    pairs : ``pairs[r, q]`` is what a yes at step r adds to the log-odds of step q.
    rates : the steps' rates of a yes, if the inputs are centred on those.
    """

    n_values: np.ndarray
    order: np.ndarray
    own: np.ndarray
    pairs: sparse.csr_array
    rates: np.ndarray | None = None

    def chain(self, marginals: np.ndarray) -> Chain:
        """For rows with these marginals, (rows, columns)."""
        steps = self._steps
        own = self.own.astype(np.float64)
        logits, expected = _step_marginals(steps, marginals)
        if self.rates is not None:
            expected = self.rates
        by_count = np.triu(np.outer(_is_binary(steps), own[:, _COUNT]), 1)
        effects = self.pairs.toarray() + by_count
        base = own[:, _INTERCEPT] + own[:, _SLOPE] * logits
        base -= expected @ effects
        base -= own[:, _NONE_ON] * _none_before(expected)
        known = np.full((len(marginals), len(self.n_values)), UNKNOWN, dtype=np.int16)
        return Chain(steps, np.ascontiguousarray(base), effects, own[:, _NONE_ON].copy(), known)

    @cached_property
    def _steps(self) -> Steps:
        return Steps.of(self.n_values, self.order)

    @classmethod
    def independent(cls, n_values: np.ndarray) -> Self:
        """Labels that are independent given the features."""
        n_steps = (n_values - 1).sum()
        own = np.zeros((n_steps, _N_OWN), dtype=np.float32)
        own[:, _SLOPE] = 1
        return cls(n_values, np.arange(len(n_values)), own, sparse.csr_array((n_steps, n_steps)))


class _Regression(NamedTuple):
    """One step in the rows that ask it. ``regressors`` is (own + parents, rows)."""

    regressors: np.ndarray
    offset: np.ndarray
    answers: np.ndarray
    weights: np.ndarray


class ChainFitter:
    """Fits `ChainCoefficients` to labels and their held-out marginals, at any penalty.

    A step learns from the rows in which its label is observed. A missing earlier label is taken
    at its expectation, unless ``is_filled`` says that the sample holds a draw for it.
    Arrays are kept as (steps, rows).
    """

    def __init__(
        self, sample: Sample, marginals: np.ndarray, is_filled: bool = False, by_rate: bool = False
    ) -> None:
        self.n_values = sample.n_values
        self.order = np.argsort(-np.count_nonzero(sample.labels, axis=0), kind="stable")
        self.weights = np.ones(sample.n_rows, np.float32)
        if sample.weights is not None:
            self.weights = sample.weights.astype(np.float32)
        steps = Steps.of(sample.n_values, self.order)

        # 1. The answers, and what the marginals expect of them.
        logits, expected = _step_marginals(steps, marginals)
        is_asked, is_yes = steps.answers(sample.labels)
        given = is_yes.astype(np.float64)
        if sample.observed is not None:
            is_asked = is_asked & sample.observed[:, steps.label]
            if not is_filled:
                given = np.where(sample.observed[:, steps.label], given, expected)
        self.is_asked = is_asked.T.copy()
        self.is_yes = is_yes.T.astype(np.uint8, order="C")
        self.logits = _by_step(logits)
        self.rates = expected.mean(axis=0, keepdims=True) if by_rate else None
        if self.rates is not None:
            expected = self.rates

        # 2. The centred inputs.
        residuals = given - expected
        self.contrasts, self.n_inputs_before = _contrasts(steps, sample.ordered)
        self.inputs = _by_step(residuals @ self.contrasts.T)
        none_on = _by_step(_none_before(given) - _none_before(expected))
        counted = residuals * _is_binary(steps)
        counts = _by_step(counted.cumsum(axis=1) - counted)
        self.mean_logits = self.logits.mean(axis=1)
        self.count_units = counts.std(axis=1).clip(1)
        own_regressors = [
            np.ones_like(none_on),
            self.logits - self.mean_logits[:, None],
            none_on,
            counts / self.count_units[:, None],
        ]
        self.own_regressors = np.stack(own_regressors, axis=1)

        # 3. Each step's parents, and how clearly each input matters.
        self.parents = self._choose_parents()
        self.z = [self._partial_z(step) for step in range(len(steps.label))]
        #: Each step's coefficients under the last penalty, from which the next fit starts.
        self._last: list[np.ndarray | None] = [None] * len(steps.label)

    def fit(self, penalty: float) -> ChainCoefficients:
        n_steps = len(self.parents)
        own_precisions = _OWN_PRECISIONS if self.rates is None else _OWN_PRECISIONS_BY_RATE
        own = np.zeros((n_steps, _N_OWN), np.float32)
        effects = np.zeros((n_steps, len(self.inputs)))
        for step in range(n_steps):
            data = self._regression(step)
            variances = np.minimum((1 + (self.z[step] / _CLEAR_Z) ** 4) / penalty, _WIDEST_PRIOR)
            precision = np.concatenate([own_precisions, 1 / variances])
            fitted = fit_logistic(
                data.regressors,
                data.answers,
                precision,
                data.offset,
                self._last[step],
                data.weights,
            ).coefficients
            self._last[step] = fitted
            own[step] = fitted[:_N_OWN]
            effects[step, self.parents[step]] = fitted[_N_OWN:]
        # Undo the regressors' centring and scaling, and take in the offset.
        own[:, _INTERCEPT] -= own[:, _SLOPE] * self.mean_logits
        own[:, _SLOPE] += 1
        own[:, _COUNT] /= self.count_units
        pairs = sparse.csr_array((effects @ self.contrasts).T.astype(np.float32))
        return ChainCoefficients(self.n_values, self.order, own, pairs, self.rates)

    def _regression(self, step: int) -> _Regression:
        rows = np.flatnonzero(self.is_asked[step])
        regressors = np.vstack([self.own_regressors[step], self.inputs[self.parents[step]]])
        if len(rows) < regressors.shape[1]:
            regressors = regressors.take(rows, axis=1)
        return _Regression(
            regressors, self.logits[step, rows], self.is_yes[step, rows], self.weights[rows]
        )

    def _choose_parents(self) -> list[np.ndarray]:
        """For each step, the earlier inputs that its residuals follow most."""
        # Here, since a model that only predicts should not wait for the tests to be imported.
        from ilf.independence.residual.screening import covariance_z

        residuals = (self.is_yes - sigmoid(self.logits)) * self.is_asked
        z = np.abs(covariance_z(residuals * self.weights, self.inputs, _SCREENING_VARIANCE))
        n_yes = self.is_yes.sum(axis=1, dtype=np.int64)
        n_parents = np.minimum(_PARENTS_PER_CASE * (1 + n_yes), _MOST_PARENTS)
        return [
            np.argsort(-z[step, :n_before], kind="stable")[: n_parents[step]]
            for step, n_before in enumerate(self.n_inputs_before)
        ]

    def _partial_z(self, step: int) -> np.ndarray:
        """The Wald z of each input given the others, after one Newton step from independence."""
        data = self._regression(step)
        p = sigmoid(data.offset)
        residuals = data.answers - p
        # The greater of two variances, so that one coincidence of rare labels counts for little.
        variances = np.maximum(p * (1 - p), residuals**2 / 2)
        scaled = data.regressors * np.sqrt(variances * data.weights)
        information = (scaled @ scaled.T).astype(float) + np.eye(len(scaled))
        covariance = np.linalg.inv(information)
        coefficients = covariance @ (data.regressors @ (residuals * data.weights))
        return np.asarray(coefficients / np.sqrt(covariance.diagonal()))[_NONE_ON:]


def _by_step(values: np.ndarray) -> np.ndarray:
    """From (rows, steps) to (steps, rows)."""
    return values.T.astype(np.float32, order="C")


def _step_marginals(steps: Steps, marginals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each step's log-odds if it is asked, and its probability of a yes: (rows, steps) each."""
    no, yes = steps.chances(marginals.astype(np.float64))
    return np.log((yes + _FLOOR) / (no + _FLOOR)), yes


def _is_binary(steps: Steps) -> np.ndarray:
    return np.asarray(steps.n_values[steps.label] == 2)


def _none_before(yes: np.ndarray) -> np.ndarray:
    """Π_{r < q} (1 - yes_r), for each step q."""
    return np.cumprod(1 - np.pad(yes[:, :-1], ((0, 0), (1, 0))), axis=1)


def _contrasts(steps: Steps, is_ordered: np.ndarray) -> tuple[sparse.csr_array, list[int]]:
    """The inputs as sums of yeses, (inputs, steps); and how many inputs precede each step's label.

    A binary label is one input. An ordered one gives cosines of its rank, the first of which is
    its trend. Any other gives a mark for each value.
    """
    blocks = []
    n_before: list[int] = []
    n_inputs = 0
    for label in dict.fromkeys(steps.label.tolist()):
        n = steps.n_values[label]
        if n == 2:
            by_value = np.array([[0.0, 1.0]])
        elif is_ordered[label]:
            by_value = np.cos(np.outer(np.arange(1, n), np.arange(n) + 0.5) * np.pi / n)
            by_value /= np.arange(1, n)[:, None]  # a smooth effect is the likelier
        else:
            by_value = np.eye(n)
        is_own = steps.label == label
        by_step = by_value[:, steps.cut[is_own]] - by_value[:, steps.low[is_own]]
        blocks.append(sparse.coo_array(by_step))
        n_before += [n_inputs] * (n - 1)
        n_inputs += len(by_step)
    return sparse.csr_array(sparse.block_diag(blocks)), n_before
