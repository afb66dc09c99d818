"""The chain that gives every label set a probability, and its share beside the pool of seen sets.

    p(y | x) = (1 - share(x))·pool(y | x) + share(x)·chain(y | x)

The share is a logistic function of how sure the pool is and of how far the chain agrees with it.
It maximises the likelihood of rows that neither the pool nor the chain's links have seen.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import optimize
from scipy.special import expit, log_expit, logit, logsumexp

from ilf._numerics.descent import weaken_penalty
from ilf.data.folds import Fold, k_folds
from ilf.data.indicators import indicators, normalised
from ilf.data.label_sets import rarer_counts
from ilf.data.sample import Sample
from ilf.decision.chain import Chain
from ilf.decision.open_table import mixed_table
from ilf.decision.table import FactorTable
from ilf.learn.joint.blend import blended, fit_blends
from ilf.learn.joint.links import LinkFitter, Links

# Tuned on the benchmark sets.
_STRONGEST, _STEP, _N_TRIES = 64.0, 8.0, 2
_ENOUGH_CHECK_ROWS = 200
_N_COMPARED = 8
#: With fewer rows than this, a chain that works alone centres its inputs on their rates.
_FEW_ROWS = 500
#: However few labels have no case, each is expected at most so often in as many rows again.
_MOST_SURPRISES = 1.5
_GATE_PRECISION = np.array([1.0, 30.0, 30.0])
#: The share's log-odds stays within these, so that neither part is ever ruled out.
_GATE_LIMITS = (-9.0, 9.0)


@dataclass(frozen=True, eq=False)
class Tail:
    """``blends`` turns scores into marginals, and ``gate`` weighs `_gate_inputs`.

    No marginal is within ``floors`` of 0 or 1: a rare label may yet come for a reason never seen.
    """

    blends: np.ndarray
    links: Links
    gate: np.ndarray
    floors: np.ndarray | float = 0.0

    @classmethod
    def fit(cls, scores: np.ndarray, seen: FactorTable | None, sample: Sample) -> Self:
        """From held-out label scores, (scores, rows, columns), and the pool's held-out table."""
        blends = fit_blends(scores, sample)
        floors = _floors(sample)
        on, sample = (
            blended(scores, blends, sample.n_values, floors),
            replace(sample, observed=None),
        )
        by_rate = seen is None and sample.n_rows < _FEW_ROWS
        strength, trials = tune_links(sample, on, by_rate)
        links = LinkFitter(sample, on, by_rate=by_rate).fit(strength)
        gate = np.zeros(3) if seen is None else _fit_gate(trials, seen, sample)
        return cls(blends, links, gate, floors)

    @classmethod
    def of_frequencies(cls, sample: Sample, share: float) -> Self:
        """With nothing to learn from the features: each label's smoothed rate, independently."""
        rates = np.average(indicators(sample.labels, sample.n_values), 0, sample.weights)
        rates = (rates * sample.n_rows + 0.5) / (sample.n_rows + 1)
        blends = logit(normalised(rates[None], sample.n_values)).T
        return cls(blends, Links.none(sample.n_values), np.array([logit(share), 0, 0]))

    def table(self, scores: np.ndarray, seen: FactorTable | None) -> FactorTable:
        chain = self.links.chain(blended(scores, self.blends, self.links.n_values, self.floors))
        if seen is None:
            return mixed_table(None, chain, np.ones(len(chain.base)))
        log_odds = _gate_inputs(chain, seen) @ self.gate
        return mixed_table(seen, chain, expit(log_odds.clip(*_GATE_LIMITS)))


def _floors(sample: Sample) -> np.ndarray:
    """s / ((n + 1)(1 + c)) for a label with c cases in n rows.

    By Good and Turing, one with no case is expected s = N₁ / N₀ times in n more rows, where Nₖ
    labels have k cases.
    """
    cases = rarer_counts(indicators(sample.labels, sample.n_values))
    surprises = min((np.sum(cases == 1) + 1) / (np.sum(cases == 0) + 1), _MOST_SURPRISES)
    return np.asarray(surprises / ((sample.n_rows + 1) * (1 + cases)))


def tune_links(
    sample: Sample, on: np.ndarray, by_rate: bool = False
) -> tuple[float, list[tuple[Fold, Chain]]]:
    """The strength of the links' prior, and the chains that it gives on rows left out."""
    folds = k_folds(sample, 3)
    folds = folds[: -(-_ENOUGH_CHECK_ROWS // len(folds[0].check))]
    fitters = [LinkFitter(sample.take(f.train), on[f.train], by_rate=by_rate) for f in folds]
    weights = np.ones(sample.n_rows) if sample.weights is None else sample.weights

    def fit(strength: float, _: object) -> list[tuple[Fold, Chain]]:
        pairs = zip(folds, fitters, strict=True)
        return [(fold, own.fit(strength).chain(on[fold.check])) for fold, own in pairs]

    def loss(trials: list[tuple[Fold, Chain]]) -> float:
        return -sum(weights[f.check] @ _log_likelihoods(f, chain, sample) for f, chain in trials)

    return weaken_penalty(fit, _STRONGEST, loss, _STEP, _N_TRIES, (0.5, 0.0))


def held_out_log_likelihoods(sample: Sample, on: np.ndarray) -> np.ndarray:
    """Of each row left out, under one chain of all the labels."""
    trials = tune_links(sample, on)[1]
    return np.concatenate([_log_likelihoods(fold, chain, sample) for fold, chain in trials])


def _log_likelihoods(fold: Fold, chain: Chain, sample: Sample) -> np.ndarray:
    return chain.log_probability(sample.labels[fold.check, None])[:, 0]


def _gate_inputs(chain: Chain, seen: FactorTable) -> np.ndarray:
    """1; the log of the pool's greatest probability; that of the chain on the pool's best sets."""
    top = seen._top(min(_N_COMPARED, len(seen.sets)))
    agreed = np.exp(logsumexp(chain.log_probability(top.sets), b=top.logs > -np.inf, axis=1))
    sure = np.exp(top.logs[:, 0])
    return np.column_stack([np.ones(len(sure)), *logit(np.clip([sure, agreed], 1e-3, 1 - 1e-3))])


def _fit_gate(trials: list[tuple[Fold, Chain]], seen: FactorTable, sample: Sample) -> np.ndarray:
    assert sample.weights is not None
    rows = np.concatenate([fold.check for fold, _ in trials])
    inputs = np.vstack([_gate_inputs(chain, seen._take(fold.check)) for fold, chain in trials])
    by_chain = np.concatenate([_log_likelihoods(fold, chain, sample) for fold, chain in trials])
    by_pool, weights = seen._log_probability(rows, sample.labels[rows]), sample.weights[rows]
    means = np.append(0, inputs[:, 1:].mean(axis=0))
    inputs -= means

    def objective(gate: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = inputs @ gate
        own = log_expit(log_odds) + by_chain
        total = np.logaddexp(own, log_expit(-log_odds) + by_pool)
        errors = weights * (expit(log_odds) - np.exp(own - total))
        pull = _GATE_PRECISION * gate
        return pull @ gate / 2 - weights @ total, errors @ inputs + pull

    gate = optimize.minimize(objective, np.zeros(3), jac=True).x
    return np.append(gate[0] - gate @ means, gate[1:])
