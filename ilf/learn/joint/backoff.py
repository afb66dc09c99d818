"""The back-off chain, which gives every label set a probability, mixed with the seen sets' stack.

    p(y | x) = (1 - π(x))·stack(y | x) + π(x)·chain(y | x)

The mixture weight π is a logistic function of how sure the stack is, and of how far the chain
agrees with it. It maximises the likelihood of rows that neither of them has seen.
"""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from scipy import optimize
from scipy.special import expit, log_expit, logit, logsumexp

from ilf._numerics.descent import weaken_penalty
from ilf.data.folds import k_folds
from ilf.data.indicators import indicators, normalised
from ilf.data.label_sets import rarer_counts
from ilf.data.sample import Sample
from ilf.decision.chain import Chain
from ilf.decision.open_table import mixed_table
from ilf.decision.table import FactorTable
from ilf.learn.joint.calibration import calibrated, fit_calibration
from ilf.learn.joint.chain_fitting import ChainCoefficients, ChainFitter

# Tuned on the ten benchmark sets and the real ones.
#: The chain's penalty starts here, and moves by a step while that gains this log-likelihood.
_USUAL_PENALTY = 64.0
_PENALTY_STEP = 8.0
_MOST_PENALTY_STEPS = 2
_LEAST_GAIN = 0.5
#: No further fold is used once the validation rows are this many.
_N_FOLDS = 3
_ENOUGH_VALIDATION_ROWS = 200
#: With fewer rows than this, a chain that works alone centres its inputs on their rates.
_FEW_ROWS = 500
#: However few labels have no case, each is expected at most so often in as many rows again.
_MOST_SURPRISES = 1.5
#: The ridge on the mixture weight's intercept and two slopes.
_MIXTURE_PRECISION = np.array([1.0, 30.0, 30.0])

# Saved models rely on these.
#: The chain's agreement is its probability of so many of the stack's likeliest sets.
_N_COMPARED = 8
#: The mixture weight's inputs are the log-odds of probabilities no nearer than this to 0 or 1.
_INPUT_FLOOR = 1e-3
#: Its own log-odds stays within this, so that neither part is ever ruled out.
_MOST_LOG_ODDS = 9.0


class _Validated(NamedTuple):
    """Some rows, their chain as fitted without them, and the log probability of their sets."""

    rows: np.ndarray
    chain: Chain
    log_likelihoods: np.ndarray


@dataclass(frozen=True, eq=False)
class BackoffChain:
    """The chain, and its weight in the mixture.

    Attributes
    ----------
    calibration : turns the base models' scores into marginals.
    coefficients : turn the marginals into a chain.
    mixture : the coefficients of `_mixture_inputs`.
    floors : no marginal is nearer to 0 or 1, as a rare label may yet come for a new reason.
    is_of_format_2 : as for a `Chain`. Such files lack the argument, hence its default.
    """

    calibration: np.ndarray
    coefficients: ChainCoefficients
    mixture: np.ndarray
    floors: np.ndarray | float = 0.0
    is_of_format_2: bool = True

    @classmethod
    def fit(
        cls, scores: np.ndarray, sets: np.ndarray, probabilities: np.ndarray, sample: Sample
    ) -> Self:
        """From held-out label scores, (scores, rows, columns), and the stack's sets, if any, with
        their held-out probabilities."""
        calibration = fit_calibration(scores, sample)
        floors = _floors(sample)
        marginals = calibrated(scores, calibration, sample.n_values, floors)
        sample = replace(sample, observed=None)  # the chain learns from the draws too
        by_rate = len(sets) == 0 and sample.n_rows < _FEW_ROWS
        penalty, validated = _tune_chain(sample, marginals, by_rate)
        coefficients = ChainFitter(sample, marginals, by_rate=by_rate).fit(penalty)
        mixture = _fit_mixture(validated, sets, probabilities, sample) if len(sets) else np.zeros(3)
        return cls(calibration, coefficients, mixture, floors, is_of_format_2=False)

    @classmethod
    def of_frequencies(cls, sample: Sample, mixture_weight: float) -> Self:
        """With nothing to learn from the features: each label's smoothed rate, independently."""
        marks = indicators(sample.labels, sample.n_values)
        cases = sample.n_rows * np.average(marks, axis=0, weights=sample.weights)
        rates = (cases + 0.5) / (sample.n_rows + 1)
        return cls(
            calibration=logit(normalised(rates[None], sample.n_values)).T,
            coefficients=ChainCoefficients.independent(sample.n_values),
            mixture=np.array([logit(mixture_weight), 0, 0]),
            is_of_format_2=False,
        )

    def marginals(self, scores: np.ndarray) -> np.ndarray:
        """What the chain is built on, (rows, columns)."""
        return calibrated(scores, self.calibration, self.coefficients.n_values, self.floors)

    def table(self, scores: np.ndarray, seen: FactorTable | None) -> FactorTable:
        """The mixture, or the chain alone if there is no stack."""
        chain = self.coefficients.chain(self.marginals(scores))
        chain = replace(chain, is_of_format_2=self.is_of_format_2)
        if seen is None:
            return mixed_table(None, chain, np.ones(len(chain.base)))
        log_odds = _mixture_inputs(chain, seen) @ self.mixture
        return mixed_table(seen, chain, expit(log_odds.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS)))


def _floors(sample: Sample) -> np.ndarray:
    """s / ((n + 1)(1 + c)) for a label with c cases in n rows.

    By Good and Turing, one with no case is expected s = N₁ / N₀ times in n more rows, where Nₖ
    labels have k cases.
    """
    cases = rarer_counts(indicators(sample.labels, sample.n_values))
    surprises = min((np.sum(cases == 1) + 1) / (np.sum(cases == 0) + 1), _MOST_SURPRISES)
    return np.asarray(surprises / ((sample.n_rows + 1) * (1 + cases)))


def _tune_chain(
    sample: Sample, marginals: np.ndarray, by_rate: bool
) -> tuple[float, list[_Validated]]:
    """The chain's penalty, and how it does on rows left out."""
    weights = sample.weights
    assert weights is not None
    folds = k_folds(sample, _N_FOLDS)
    folds = folds[: math.ceil(_ENOUGH_VALIDATION_ROWS / len(folds[0].validation))]
    fitters = [
        ChainFitter(sample.take(fold.train), marginals[fold.train], by_rate=by_rate)
        for fold in folds
    ]

    @cache
    def validate(penalty: float) -> list[_Validated]:
        validated = []
        for fold, fitter in zip(folds, fitters, strict=True):
            chain = fitter.fit(penalty).chain(marginals[fold.validation])
            logs = chain.log_probability(sample.labels[fold.validation, None])[:, 0]
            validated.append(_Validated(fold.validation, chain, logs))
        return validated

    def loss(validated: list[_Validated]) -> float:
        return -sum(weights[fold.rows] @ fold.log_likelihoods for fold in validated)

    # Go from the usual penalty towards weaker ones, or else towards stronger ones.
    for step in _PENALTY_STEP, 1 / _PENALTY_STEP:
        penalty, validated = weaken_penalty(
            lambda penalty, start: validate(penalty),
            _USUAL_PENALTY,
            loss,
            step=step,
            n_tries=_MOST_PENALTY_STEPS,
            least_gain=(_LEAST_GAIN, 0.0),
        )
        if penalty != _USUAL_PENALTY:
            break
    return penalty, validated


def _mixture_inputs(chain: Chain, seen: FactorTable) -> np.ndarray:
    """1, and two log-odds: of the stack's best set, and of its best few under the chain."""
    top = seen._top(min(_N_COMPARED, len(seen.sets)))
    sureness = np.exp(top.logs[:, 0])
    agreement = np.exp(logsumexp(chain.log_probability(top.sets), b=top.logs > -np.inf, axis=1))
    both = np.column_stack([sureness, agreement]).clip(_INPUT_FLOOR, 1 - _INPUT_FLOOR)
    return np.column_stack([np.ones(len(both)), logit(both)])


def _fit_mixture(
    validated: list[_Validated], sets: np.ndarray, probabilities: np.ndarray, sample: Sample
) -> np.ndarray:
    """The coefficients of the mixture weight, by penalised maximum likelihood."""
    assert sample.weights is not None
    rows = np.concatenate([fold.rows for fold in validated])
    weights = sample.weights[rows]
    by_chain = np.concatenate([fold.log_likelihoods for fold in validated])
    by_stack_parts = []
    input_parts = []
    for fold in validated:
        own = probabilities[fold.rows]
        seen = FactorTable(range(sample.n_labels), sets, own, n_values=sample.n_values)
        by_stack_parts.append(seen._log_probability(np.arange(len(own)), sample.labels[fold.rows]))
        input_parts.append(_mixture_inputs(fold.chain, seen))
    by_stack = np.concatenate(by_stack_parts)
    inputs = np.vstack(input_parts)
    means = inputs[:, 1:].mean(axis=0)
    inputs[:, 1:] -= means

    def objective(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = inputs @ coefficients
        through_chain = log_expit(log_odds) + by_chain
        total = np.logaddexp(through_chain, log_expit(-log_odds) + by_stack)
        posterior = np.exp(through_chain - total)
        shrinkage = _MIXTURE_PRECISION * coefficients
        loss = shrinkage @ coefficients / 2 - weights @ total
        return loss, (weights * (expit(log_odds) - posterior)) @ inputs + shrinkage

    coefficients = optimize.minimize(objective, np.zeros(3), jac=True).x
    coefficients[0] -= coefficients[1:] @ means
    return np.asarray(coefficients)
