"""A table that mixes seen sets with a chain, against the enumeration of its definition."""

import tracemalloc
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from ilf import InputError
from ilf.decision import FactoredDistribution, FactorTable, decoding
from ilf.decision.chain import Chain
from ilf.decision.open_table import OpenTable, mixed_table
from ilf.decision.steps import Steps
from ilf.decision.walk import walk
from tests.decision.brute_force import loss_of

N_ROWS = 5
LISTED, EXACT, MIXED, SAMPLED = (2, 3, 2), (2,) * 9, (3, 2, 6, 2, 5), (2,) * 14


def made_up(n_values, seed=0, has_seen=True):
    """A distribution, all its sets, and their probabilities from the formula alone."""
    rng, n_values = np.random.default_rng(seed), np.array(n_values)
    steps = Steps.of(n_values, rng.permutation(len(n_values)))
    n = len(steps.label)
    base, opening = rng.normal(-0.5, 1.5, (N_ROWS, n)), rng.normal(size=n)
    links = np.triu(rng.normal(0, 0.8, (n, n)), 1)
    sets = np.array(list(product(*map(range, n_values))), dtype=np.uint8)
    table, yeses = np.ones((N_ROWS, len(sets))), np.zeros((len(sets), n))
    each = zip(steps.label, steps.low, steps.cut, steps.high, strict=True)
    for q, (label, low, cut, high) in enumerate(each):
        value = sets[:, label]
        p = expit(base[:, [q]] + yeses @ links[:, q] + opening[q] * ~yeses.any(axis=1))
        is_asked = (low <= value) & (value < high)
        table *= np.where(is_asked, np.where(value >= cut, p, 1 - p), 1)
        yeses[:, q] = is_asked & (value >= cut)
    seen, share = None, np.ones(N_ROWS)
    if has_seen:
        numbers = rng.choice(len(sets), min(12, len(sets) // 2), replace=False)
        own, share = rng.dirichlet(np.ones(len(numbers)), N_ROWS), rng.uniform(0.2, 1, N_ROWS)
        seen = FactorTable(range(len(n_values)), sets[numbers], own, n_values=n_values)
        table *= share[:, None]
        table[:, numbers] += (1 - share[:, None]) * own
    chain = Chain(steps, base, links, opening, np.full((N_ROWS, len(n_values)), -1, np.int16))
    return FactoredDistribution([mixed_table(seen, chain, share)]), sets, table


def given(sets, table, known):
    kept = table * ((sets == known[:, None]) | np.isnan(known[:, None])).all(axis=2)
    return kept / kept.sum(axis=1, keepdims=True), kept.sum(axis=1)


def numbers_of(drawn, sets):
    return np.ravel_multi_index(np.moveaxis(drawn, -1, 0), sets.max(axis=0) + 1)


def check(p, sets, table, atol):
    rows, marginals = np.arange(N_ROWS), p.marginals()
    for picked in (np.random.default_rng(0).integers(len(sets), size=N_ROWS), table.argmax(axis=1)):
        assert_allclose(p.probability(sets[picked]), table[rows, picked], rtol=4 * atol)
    if sets.max() == 1:
        assert_allclose(marginals, table @ sets, atol=atol)
        sizes = sets.sum(axis=1)[:, None] == np.arange(sets.shape[1] + 1)
        assert_allclose(p.count_distribution(), table @ sizes, atol=atol)
    else:
        for values, own in zip(sets.T, marginals, strict=True):
            assert_allclose(own, table @ (values[:, None] == np.unique(values)), atol=atol)
    best, chances = p.top_k(3)
    own = table[rows[:, None], numbers_of(best, sets)]
    assert_allclose(chances, np.where(chances > 0, own, 0), rtol=4 * atol)
    assert_allclose(chances, -np.sort(-table)[:, :3], atol=atol / 10)
    drawn = p.sample(1500, random_state=0)
    assert (table[rows[:, None], numbers_of(drawn, sets)] > 0).all()
    assert_allclose(drawn.mean(axis=1), table @ sets, atol=0.06 * sets.max())
    assert_allclose(
        (drawn[..., 0] == drawn[..., 1]).mean(1), table @ (sets[:, 0] == sets[:, 1]), atol=0.06
    )


@pytest.mark.parametrize("has_seen", [True, False])
@pytest.mark.parametrize("n_values", [LISTED, EXACT, MIXED, SAMPLED], ids=len)
def test_every_method_agrees_with_the_one_distribution(n_values, has_seen):
    p, sets, table = made_up(n_values, has_seen=has_seen)
    assert isinstance(p.tables[0], OpenTable) == (n_values != LISTED)
    assert_allclose(table.sum(axis=1), 1)
    assert_allclose(p.tables[0].probabilities.sum(axis=1), 1)
    atol = 2 / 32 if n_values == SAMPLED else 1e-9  # two of the stated standard errors
    check(p, sets, table, atol)

    # Each row knows other labels, from none to all.
    rng = np.random.default_rng(1)
    is_known = rng.random(p.shape) < np.linspace(0, 1, N_ROWS)[:, None]
    known = np.where(is_known, rng.permutation(sets)[:N_ROWS], np.nan)
    expected, evidence = given(sets, table, known)
    assert_allclose(p.probability(known), evidence, rtol=atol)
    check(p.condition(known), sets, expected, atol)
    first = np.where(rng.random(p.shape) < 0.5, known, np.nan)
    check(p.condition(first).condition(known), sets, expected, atol)


def test_the_probabilities_of_a_wide_factor_are_exact_and_none_is_zero():
    p, sets, table = made_up(SAMPLED)
    one_row = FactoredDistribution([p.tables[0]._take([2])])
    assert_allclose(one_row.probability(sets), table[2], rtol=1e-9)
    assert one_row.probability(sets).min() > 0


def test_one_known_label_of_a_wide_factor_is_within_the_stated_error():
    p, sets, table = made_up((2,) * 15, seed=3)
    last = p.tables[0]._chain.steps.label[-1]
    known = np.where(np.arange(15) == last, 1, np.full(p.shape, np.nan))
    check(p.condition(known), sets, given(sets, table, known)[0], atol=2 / 64)


@pytest.mark.parametrize("n_values", [EXACT, SAMPLED], ids=len)
@pytest.mark.parametrize("loss", ["subset_zero_one", "hamming", "f1", "jaccard"])
def test_a_decision_is_within_its_regret_bound(n_values, loss):
    p, sets, table = made_up(n_values, seed=2)
    decision = p.decide(loss)
    if n_values == EXACT:
        assert not decision.regret_bound.any()
    for row, own in enumerate(table):
        rivals = sets if n_values == EXACT else sets[np.argsort(-own)[:15]]
        true = own @ loss_of(sets, decision.prediction[row], loss)
        assert decision.expected_loss[row] == pytest.approx(
            true, abs=0.04 * (n_values == SAMPLED) + 1e-9
        )
        if row < 2:
            least = min(own @ loss_of(sets, rival, loss) for rival in rivals)
            assert true - least <= min(decision.regret_bound[row], 0.02) + 1e-9


def test_known_labels_that_contradict_earlier_ones_are_refused():
    p = made_up(EXACT)[0].condition({0: 1})
    with pytest.raises(InputError, match="probability 0"):
        p.condition({0: 0})


def test_labels_of_several_values_go_in_and_out_in_their_own_spelling():
    table = FactorTable([0, 1], [[0, 0], [1, 1], [2, 1]], [[0.4, 0.35, 0.25]], n_values=[3, 2])
    values = [("low", "mid", "high"), ("no", "yes")]
    p = FactoredDistribution([table], ["level", "smokes"], values=values)
    assert p.decode().tolist() == [["low", "no"]]
    assert p.decode("hamming").tolist() == [["low", "yes"]]
    assert_allclose(p.probability(p.top_k(3)[0][0]), [0.4, 0.35, 0.25])
    assert_allclose(p.probability(pd.DataFrame({"smokes": ["yes"], "level": [None]})), [0.6])
    assert_array_equal(p.condition([np.nan, "yes"]).decode(), [["mid", "yes"]])
    assert_allclose(p.condition({"level": "high"}).marginals()[1], [[0, 1]])
    with pytest.raises(InputError, match=r"'f1' needs binary labels.*'level'.*'hamming'"):
        p.decode("f1")
    with pytest.raises(InputError, match="known values are 'low'"):
        p.condition({"level": "top"})


def latent_chain(n_labels, n_rows):
    """Labels near even odds that each add a little to all later ones, so no set is likely."""
    steps = Steps.of(np.full(n_labels, 2), np.arange(n_labels))
    links = np.triu(np.tile(3 / (3 + np.arange(n_labels)), (n_labels, 1)), 1)
    base = np.random.default_rng(0).normal(0, 0.5, (n_rows, n_labels)) - links.sum(axis=0) / 2
    known = np.full((n_rows, n_labels), -1, np.int16)
    return Chain(steps, base, links, np.zeros(n_labels), known)


def test_paths_of_equal_weight_do_not_answer_alike():
    chain = latent_chain(60, n_rows=3)
    p = FactoredDistribution([mixed_table(None, chain, np.ones(3))])
    rng = np.random.default_rng(1)
    drawn = np.zeros((3, 4000, 60))
    for q in range(60):
        drawn[..., q] = rng.random((3, 4000)) < expit(
            chain.base[:, [q]] + drawn @ chain.links[:, q]
        )
    assert_allclose(p.marginals(), drawn.mean(axis=1), atol=2 / 32)
    at_most = (drawn.sum(axis=2)[..., None] <= np.arange(61)).mean(axis=1)
    assert_allclose(p.count_distribution().cumsum(axis=1), at_most, atol=3 / 32)
    decision = p.decide("f1")
    for sets, prediction, expected in zip(
        drawn, decision.prediction, decision.expected_loss, strict=True
    ):
        assert loss_of(sets, prediction, "f1").mean() == pytest.approx(expected, abs=0.02)


def test_a_row_with_few_likely_sets_walks_few_paths_to_the_same_marginals():
    chain = latent_chain(14, n_rows=4)
    chain = replace(chain, base=chain.base - 3)
    exact = chain.listed()._marginals()
    [(_, paths)] = chain.walks(chain.n_paths())
    assert np.count_nonzero(paths.weights, axis=1).max() < 128
    assert_allclose(chain.marginals(), exact, atol=1e-3)


def test_the_interpreted_walk_gives_what_the_compiled_one_does(monkeypatch):
    p = FactoredDistribution([made_up(SAMPLED)[0].tables[0]._take([0])])
    compiled = p.marginals(), p.top_k(3)[1]
    monkeypatch.setattr(walk, "for_job", lambda n_passes: walk.function)
    assert_allclose(p.marginals(), compiled[0])
    assert_allclose(p.top_k(3)[1], compiled[1])


def test_decoding_takes_no_more_memory_for_more_rows(monkeypatch):
    monkeypatch.setattr(decoding, "_ROWS_AT_ONCE", 40)
    peaks = []
    for n_rows in 1, 40, 400:
        p = FactoredDistribution([mixed_table(None, latent_chain(20, n_rows), np.ones(n_rows))])
        tracemalloc.start()
        sets = p.decode("f1")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]
    assert_array_equal(
        sets[-3:], FactoredDistribution([p.tables[0]._take(np.s_[-3:])]).decode("f1")
    )
