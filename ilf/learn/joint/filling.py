"""Fill in missing labels, so that a learner of whole label sets can use every observed cell.

This is stochastic EM (Celeux and Diebolt, 1985). Each label's marginal is learned from the rows
that have it. A chain ties the labels together; each gap is drawn from it, given the row's features
and its observed labels; and the chain is fitted again. No row need be complete.

Being missing is assumed to depend on the features at most. A label's draws should then average to
its marginal over the same rows, and they are tilted until they do. So where the assumption fails,
as when borderline results go unreported, predictions still keep to the observed rates.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ilf._utils.parallel import Workers
from ilf.data.folds import shuffled_rows
from ilf.data.indicators import by_column, column_labels, indicators
from ilf.data.sample import Sample
from ilf.decision.chain import Chain, draw_paths
from ilf.decision.conditioning import as_states
from ilf.decision.table import UNKNOWN
from ilf.learn.joint.chain_fitting import ChainFitter
from ilf.learn.rows import without_huge_groups
from ilf.marginals import BuiltIn, Marginals

# Tuned on synthetic labels with half of their cells missing.
_N_ROUNDS = 4
_N_PATHS = 48
_CHAIN_PENALTY = 8.0
#: A label's tilt is held back as if this many more of its gaps had needed none.
_TILT_PRIOR = 20.0

#: A bound on time.
_MOST_CHAIN_ROWS = 10_000


class Filled(NamedTuple):
    """A complete sample; the expectation of its `indicators`; and which cells were observed."""

    sample: Sample
    expected: np.ndarray
    observed: np.ndarray | None


def observed_rows(sample: Sample) -> Sample:
    """Without the rows that know no label, and so teach nothing, unless that is all of them."""
    if sample.observed is None or not sample.observed.any():
        return sample
    sample = sample.take(np.flatnonzero(sample.observed.any(axis=1)))
    assert sample.observed is not None
    return replace(sample, observed=None) if sample.observed.all() else sample


def labels_alone(sample: Sample) -> Sample:
    """Without its features, so that taking rows is cheap."""
    return sample.select(range(sample.n_labels), np.arange(0))


def held_out_columns(models: Marginals, sample: Sample) -> np.ndarray:
    """The label models' probabilities, (rows, columns), with the columns of `indicators`."""
    if sample.is_binary:
        return models.p.T
    each = [models.value_probabilities(label).T for label in range(sample.n_labels)]
    return by_column(each).clip(1e-6, 1 - 1e-6)


def fill_gaps(sample: Sample, seed: int, workers: Workers) -> Filled:
    """The rows that know any label, filled in with the help of ilf's own label models."""
    sample = observed_rows(sample)
    if sample.observed is None:
        return Filled(sample, indicators(sample.labels, sample.n_values), None)
    models = BuiltIn().held_out(without_huge_groups(sample), seed, workers)
    return fill_from(sample, held_out_columns(models, sample), seed)


def fill_from(sample: Sample, marginals: np.ndarray, seed: int) -> Filled:
    """Fill in a sample, given its held-out marginals, (rows, columns)."""
    marks = indicators(sample.labels, sample.n_values)
    if sample.observed is None:
        return Filled(sample, marks, None)
    rng = np.random.default_rng(seed)
    gaps = np.flatnonzero(~sample.observed.all(axis=1))
    known = as_states(sample.labels[gaps], sample.observed[gaps])
    drawn = replace(labels_alone(sample), labels=sample.labels.copy())
    some = shuffled_rows(sample, seed, _MOST_CHAIN_ROWS)
    expected = marks.astype(np.float32)
    weights = np.ones(sample.n_rows) if sample.weights is None else sample.weights
    tilt = np.zeros(1)
    for number in range(_N_ROUNDS):
        fitter = ChainFitter(drawn.take(some), marginals[some], is_filled=number > 0)
        chain = fitter.fit(_CHAIN_PENALTY).chain(marginals[gaps])
        is_open = known[:, chain.steps.label] == UNKNOWN
        chain = replace(chain, known=known, base=chain.base + tilt * is_open)
        for rows, paths in chain.walks(np.minimum(chain.n_open_sets(), _N_PATHS), rng=rng):
            drawn.labels[gaps[rows]] = draw_paths(paths, 1, rng)[:, 0]
            expected[gaps[rows]] = chain.steps.marginals(paths.rates)
        cell_weights = is_open * weights[gaps, None]
        wanted = _log_odds_in_gaps(chain, cell_weights, marginals[gaps])
        found = _log_odds_in_gaps(chain, cell_weights, expected[gaps])
        n_gaps = is_open.sum(axis=0)
        tilt = tilt + (wanted - found) * n_gaps / (n_gaps + _TILT_PRIOR)
    is_observed = sample.observed[:, column_labels(sample.n_values)]
    return Filled(
        sample=replace(sample, labels=drawn.labels, observed=None),
        expected=np.where(is_observed, marks, expected),
        observed=sample.observed,
    )


def _log_odds_in_gaps(chain: Chain, weights: np.ndarray, marginals: np.ndarray) -> np.ndarray:
    """For each step, the log-odds of a yes over the rows in which it has a weight."""
    no, yes = chain.steps.chances(marginals)
    n_no = (no * weights).sum(axis=0)
    n_yes = (yes * weights).sum(axis=0)
    return np.asarray(np.log((n_yes + 0.5) / (n_no + 0.5)))
