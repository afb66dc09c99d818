"""The thresholds keep their promises against a known truth, and agree with plain references."""

import itertools

import numpy as np
import pytest
from scipy import stats

import ilf
from ilf.decision import FactorTable, guarantees
from ilf.decision.cells import given_the_others
from ilf.decision.listing import sets_above
from ilf.decision.table import UNKNOWN

GRID = np.linspace(0.3, 1, 7001)
#: The true chance of an error, by the probability that a model states.
MODELS = {
    "calibrated": lambda p: 1 - p,
    "overconfident": lambda p: np.minimum(1, 0.1 + 2 * (1 - p)),
    "just too bad everywhere": lambda p: np.full_like(p, 0.205),
    "not monotone": lambda p: 0.2 + 0.15 * np.sin(40 * p),
}


def share_broken(chance_of_error, draw, n_calibrations=500):
    """Of calibrations whose true error is above 20%; and the mean share accepted."""
    rng = np.random.default_rng(0)
    outcomes = []
    for _ in range(n_calibrations):
        p, uniform, groups, weights = draw(rng)
        curve = guarantees.risk_curve(p, uniform < chance_of_error(p), groups, weights)
        step = guarantees.last_safe_step(curve, 0.2, 0.9)
        accepted = GRID[:0] if step is None else GRID[curve.thresholds[step] <= GRID]
        is_broken = chance_of_error(accepted).sum() > 0.2 * len(accepted)
        outcomes.append([is_broken, len(accepted) / len(GRID)])
    return np.mean(outcomes, axis=0)


def independent_rows(rng):
    return rng.uniform(0.3, 1, 400), rng.random(400), None, None


@pytest.mark.parametrize("model", MODELS)
def test_the_error_promise_is_seldom_broken(model):
    broken, accepted = share_broken(MODELS[model], independent_rows)
    assert broken <= 0.12
    if model == "calibrated":
        assert accepted > 0.4  # the most that is allowed is 4/7


def test_a_subjects_rows_count_for_less():
    def subjects(rng):
        groups = np.repeat(np.arange(400), rng.geometric(0.2, 400))
        return rng.uniform(0.3, 1, 400)[groups], rng.random(400)[groups], groups, None

    broken, accepted = share_broken(MODELS["calibrated"], subjects, 300)
    assert broken <= 0.12 and accepted > 0.2
    ignored, _ = share_broken(MODELS["calibrated"], lambda rng: (*subjects(rng)[:2], None, None))
    assert ignored > 0.15


def test_weights_undo_a_sample_with_too_many_sure_rows():
    def sampled(rng):
        is_sure = rng.random(600) < 0.6
        p = np.where(is_sure, rng.uniform(0.9, 1, 600), rng.uniform(0.3, 0.9, 600))
        return p, rng.random(600), None, np.where(is_sure, 1 / 7 / 0.6, 6 / 7 / 0.4)

    broken, accepted = share_broken(MODELS["calibrated"], sampled, 200)
    assert broken <= 0.12 and accepted > 0.3
    ignored, _ = share_broken(MODELS["calibrated"], lambda rng: (*sampled(rng)[:3], None), 50)
    assert ignored > 0.9


@pytest.mark.parametrize("n_wrong", range(10, 20))
def test_one_threshold_is_scipys_binomial_test(n_wrong):
    curve = guarantees.risk_curve(np.full(100, 0.9), np.arange(100) < n_wrong)
    reference = stats.binomtest(n_wrong, 100, 0.2, alternative="less")
    assert (guarantees.last_safe_step(curve, 0.2, 0.9) is not None) == (reference.pvalue <= 0.1)
    assert curve.bounds(0.9)[0] == pytest.approx(reference.proportion_ci(0.9).high)


def test_the_rows_needed_are_just_enough():
    def curve(n_rows):
        return guarantees.risk_curve(np.full(n_rows, 0.999), np.zeros(n_rows, bool))

    assert guarantees.rows_needed(curve(10), 10, 0.1, 0.9) == 22
    assert guarantees.last_safe_step(curve(21), 0.1, 0.9) is None
    assert guarantees.last_safe_step(curve(22), 0.1, 0.9) == 0
    hopeless = guarantees.risk_curve(np.full(50, 0.5), np.arange(50) % 2 == 0)
    assert guarantees.rows_needed(hopeless, 50, 0.1, 0.9) is None


@pytest.mark.parametrize("n_rows", [9, 10, 18, 19, 20, 99, 100, 1009])
def test_the_conformal_threshold_is_the_usual_order_statistic(n_rows):
    scores = np.random.default_rng(0).permutation(n_rows) + 1.0
    assert guarantees.conformal_threshold(scores, 0.9) == (n_rows + 1) // 10
    assert guarantees.conformal_threshold(scores[:8], 0.9) == -np.inf


@pytest.mark.parametrize("group_size", [1, 10])
def test_the_mean_coverage_is_as_stated(group_size):
    """The scores are uniform, so a threshold t covers 1 - t."""
    rng = np.random.default_rng(0)
    groups = np.arange(60).repeat(group_size)
    draws = (rng.random(60)[groups] for _ in range(500))
    thresholds = [guarantees.conformal_threshold(scores, 0.9, groups) for scores in draws]
    assert 0.895 <= 1 - np.mean(thresholds) <= 0.92


@pytest.fixture(scope="module")
def enumerated():
    """Two factors whose labels interleave, one of them with three values; and every set."""
    rng = np.random.default_rng(0)
    tables = []
    for labels, n_values in (([3, 0, 2], [2, 3, 2]), ([1, 4, 5], [2, 2, 2])):
        sets = list(itertools.product(*map(range, n_values)))
        chances = rng.dirichlet(np.ones(len(sets)), 8)
        tables.append(FactorTable(labels, sets, chances, n_values=n_values))
    every = np.array(list(itertools.product(range(3), *[range(2)] * 5)))
    p = ilf.FactoredDistribution(tables)
    return tables, every, np.column_stack([p.probability(labels) for labels in every])


@pytest.mark.parametrize(("least", "most"), [(0.9, 5), (0.02, 1000), (0.003, 40), (1e-30, 96)])
def test_lists_hold_every_set_above_the_threshold(enumerated, least, most):
    tables, every, chances = enumerated
    for found, own in zip(sets_above(tables, np.log(least), most), chances, strict=True):
        wanted = np.argsort(-own)[: max(1, (own >= least).sum())]
        assert np.array_equal(found, every[wanted[:most]])
        assert found.probabilities == pytest.approx(own[wanted[:most]])
        assert found.is_cut == (len(wanted) > most)


def test_a_cell_given_the_others_is_as_by_enumeration(enumerated):
    tables, every, chances = enumerated
    rng = np.random.default_rng(1)
    states = every[rng.integers(len(every), size=8)].astype(np.int16)
    states[rng.random(states.shape) < 0.2] = UNKNOWN
    fit = given_the_others(tables, states)
    assert np.array_equal(np.isnan(fit.probabilities), states == UNKNOWN)
    for row, label in np.argwhere(states != UNKNOWN):
        others = (states[row] != UNKNOWN) & (np.arange(6) != label)
        agrees = (every == states[row])[:, others].all(axis=1)
        by_value = np.bincount(every[agrees, label], chances[row, agrees])
        wanted = by_value[states[row, label]] / by_value.sum()
        assert fit.probabilities[row, label] == pytest.approx(wanted)
        assert fit.best[row, label] == by_value.argmax()
