"""Fill in missing labels, so that a learner of whole label sets can use every observed cell.

This is stochastic EM (Celeux and Diebolt, 1985). Each label's marginal is learned from the rows
that have it. A chain links the labels; each gap is drawn from it, given the row's features and its
observed labels; and the links are fitted again. No row need be complete.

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
from ilf.learn.joint.links import LinkFitter
from ilf.marginals import BuiltIn, Marginals

# Tuned on synthetic labels with half of their cells missing.
_N_ROUNDS, _N_PATHS, _STRENGTH = 4, 48, 8.0
_MOST_LINK_ROWS = 10_000
#: A label's tilt is held back as if this many more of its gaps had needed none.
_TILT_PRIOR = 20.0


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
    models = BuiltIn().held_out(replace(sample, weights=None), seed, workers)
    return fill_from(sample, held_out_columns(models, sample), seed)


def fill_from(sample: Sample, on: np.ndarray, seed: int) -> Filled:
    """Fill in a sample whose held-out marginals are ``on``, (rows, columns)."""
    if sample.observed is None:
        return Filled(sample, indicators(sample.labels, sample.n_values), None)
    rng, gaps = np.random.default_rng(seed), np.flatnonzero(~sample.observed.all(axis=1))
    known = as_states(sample.labels[gaps], sample.observed[gaps])
    bare = replace(sample.select(range(sample.n_labels), np.arange(0)), labels=sample.labels.copy())
    bare, some = replace(bare, weights=None), shuffled_rows(sample, seed, _MOST_LINK_ROWS)
    expected, tilt = indicators(sample.labels, sample.n_values).astype(np.float32), 0.0
    for number in range(_N_ROUNDS):
        links = LinkFitter(bare.take(some), on[some], is_filled=number > 0).fit(_STRENGTH)
        chain = links.chain(on[gaps])
        is_open = known[:, chain.steps.label] < 0
        chain = replace(chain, known=known, base=chain.base + tilt * is_open)
        for rows, paths in chain.walks(np.minimum(chain.n_open_sets(), _N_PATHS), rng=rng):
            bare.labels[gaps[rows]] = draw_paths(paths, 1, rng)[:, 0]
            expected[gaps[rows]] = chain.steps.marginals(paths.rates)
        tilt = tilt + _imbalance(chain, is_open, on[gaps], expected[gaps])
    is_observed = sample.observed[:, column_labels(sample.n_values)]
    expected = np.where(is_observed, indicators(sample.labels, sample.n_values), expected)
    return Filled(replace(sample, labels=bare.labels, observed=None), expected, sample.observed)


def _imbalance(chain: Chain, is_open: np.ndarray, on: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """For each step, the log-odds of a yes in the gaps: by the marginals, less as drawn."""
    log_odds = []
    for probabilities in on, drawn:
        no, yes = ((own * is_open).sum(axis=0) for own in chain.steps.chances(probabilities))
        log_odds.append(np.log((yes + 0.5) / (no + 0.5)))
    n_gaps = is_open.sum(axis=0)
    return np.asarray((log_odds[0] - log_odds[1]) * n_gaps / (n_gaps + _TILT_PRIOR))
