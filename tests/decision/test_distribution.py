import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from ilf import InputError
from ilf.data import chunks
from ilf.decision import FactoredDistribution, FactorTable
from tests.decision.brute_force import all_sets, joint, random_distribution

each_seed = pytest.mark.parametrize("seed", range(25))


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "CELLS", 30)


def numbers_of(sets):
    return sets @ (1 << np.arange(sets.shape[-1]))[::-1]


def named():
    return FactoredDistribution.from_tables(
        [
            {"labels": ["a", "b"], "table": {"00": 4, "11": 3, "10": 3}},
            {"labels": ["c"], "table": {"0": "1/4", "1": "3/4"}},
        ]
    )


@each_seed
def test_probability_marginals_and_counts(seed):
    p = random_distribution(seed)
    sets, expected = all_sets(p.shape[1]), joint(p)
    picks = np.random.default_rng(seed).integers(len(sets), size=(5, p.shape[0]))
    for picked in (*picks, expected.argmax(axis=1)):
        assert_allclose(p.probability(sets[picked]), expected[np.arange(p.shape[0]), picked])
    assert_allclose(p.marginals(), expected @ sets)
    sizes = sets.sum(axis=1)[:, None] == np.arange(p.shape[1] + 1)
    assert_allclose(p.count_distribution(), expected @ sizes)


@each_seed
@pytest.mark.parametrize("k", [1, 3, 70])
def test_top_k(seed, k):
    p = random_distribution(seed)
    sets, probabilities = p.top_k(k)
    expected = joint(p)
    assert_allclose(probabilities, -np.sort(-np.pad(expected, ((0, 0), (0, k))))[:, :k])
    for row, possible in enumerate(probabilities > 0):
        numbers = numbers_of(sets[row, possible])
        assert len(set(numbers)) == len(numbers)
        assert_allclose(expected[row, numbers], probabilities[row, possible])
        assert not sets[row, ~possible].any()


@each_seed
def test_samples_have_the_right_frequencies(seed):
    p, n = random_distribution(seed), 4000
    expected, drawn = joint(p), numbers_of(p.sample(n, random_state=seed))
    shares = np.array([np.bincount(row, minlength=expected.shape[1]) for row in drawn]) / n
    assert not shares[expected == 0].any()
    assert (np.abs(shares - expected) <= 5 * np.sqrt(expected / n) + 1 / n).all()
    assert_array_equal(p.sample(random_state=1), p.sample(1, random_state=1)[:, 0])


@each_seed
def test_conditioning(seed):
    p, rng = random_distribution(seed), np.random.default_rng(seed)
    known = np.where(rng.random(p.shape) < 0.5, p.sample(random_state=seed), np.nan)
    agrees = ((all_sets(p.shape[1]) == known[:, None]) | np.isnan(known[:, None])).all(axis=2)
    expected = joint(p) * agrees
    assert_allclose(joint(p.condition(known)), expected / expected.sum(axis=1, keepdims=True))


def test_labels_go_by_name():
    p = named()
    assert_allclose(p.probability(pd.DataFrame({"c": [1], "b": [0], "a": [1]})), [0.225])
    assert_allclose(p.probability(pd.Series({"c": 1, "b": 0, "a": 1})), [0.225])
    assert_allclose(p.probability([[0, 0, 0], [0, 1, 0]]), [0.1, 0])
    for known in ({"a": 1}, {"a": "yes", "c": None}, {0: True}, pd.DataFrame({"a": [1]})):
        assert_allclose(p.condition(known).marginals(), [[1, 0.5, 0.75]])


def test_a_frame_of_known_labels_may_have_gaps():
    p = FactoredDistribution([FactorTable([0, 1], [[0, 0], [1, 1]], [[0.5, 0.5]] * 3)], "ab")
    for column in (pd.array([1, None, 0], dtype="Int64"), [True, None, False], ["y", None, "n"]):
        assert_allclose(p.condition(pd.DataFrame({"a": column})).marginals()[:, 1], [1, 0.5, 0])


def test_many_factors_do_not_underflow():
    p = FactoredDistribution(FactorTable([j], [[0], [1]], [[0.4, 0.6]]) for j in range(1600))
    assert p.decode().all()
    assert p.log_probability(np.ones(1600)) == pytest.approx(1600 * np.log(0.6))


def test_wide_sets_that_differ_only_in_their_last_label():
    sets = np.zeros((2, 200), dtype=int)
    sets[1, -1] = 1
    p = FactoredDistribution([FactorTable(range(200), sets, sparse.csr_array([[0.25, 0.75]]))])
    assert_allclose(p.probability([*sets, 1 - sets[0]]), [0.25, 0.75, 0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: FactorTable([0], [[0], [0]], [[0.5, 0.5]]), "twice"),
        (lambda: FactorTable([0], [[0], [2]], [[0.5, 0.5]]), "only 0 and 1"),
        (lambda: FactorTable([0], [[0], [1]], [[0.5, 0.4]]), "row 1 sum to 0.9"),
        (lambda: FactorTable([0], [[0], [1]], [[np.nan, 1]]), "NaN"),
        (lambda: FactorTable([0], [[0], [1]], [[1.0]]), "2 columns"),
        (lambda: FactoredDistribution([FactorTable([1], [[1]], [[1]])]), "in no table: 0"),
        (lambda: FactoredDistribution([FactorTable([0], [[1]], [[1]])] * 2), "more than once"),
        (lambda: named().condition({"a": 0, "b": 1}), "'a', 'b' have probability 0"),
        (lambda: named().condition({"d": 0}), "no label 'd'"),
        (lambda: named().condition({"a": 2}), "value 2"),
        (lambda: named().probability([[0, 1]]), "2 labels"),
        (lambda: named().top_k(0), "k must be"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
