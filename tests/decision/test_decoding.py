import json
from fractions import Fraction
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

from ilf import InputError
from ilf.data import chunks
from ilf.decision import LOSSES, FactoredDistribution, FactorTable
from ilf.decision.counts import size_tables
from tests.decision.brute_force import all_sets, joint, loss_of, random_distribution

CASES = json.loads((Path(__file__).parents[1] / "vectors/decoding_cases.json").read_text())["cases"]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
numbers = np.vectorize(lambda text: float(Fraction(text)))


def close(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-12)


@each_case
def test_vector_marginals_and_counts(case):
    p = FactoredDistribution.from_tables(case["factors"])
    close(p.marginals()[0], numbers(case["marginals"]))
    close(p.count_distribution()[0], numbers(case["count_distribution"]))
    [(_, table)] = size_tables(p.tables)
    matrix = table.labels[0].T
    padded = np.pad(matrix, ((0, 0), (0, case["n_labels"] + 1 - matrix.shape[1])))
    close(padded, numbers(case["label_count_matrix"]))


@each_case
def test_vector_set_losses(case):
    p = FactoredDistribution.from_tables(case["factors"])
    for name, expected in case["losses"].items():
        decision = p.decide("f1", beta=2) if name == "f2" else p.decide(name)
        assert "".join(map(str, decision.prediction[0])) in expected["bayes"]
        close(decision.expected_loss, numbers(expected["risk"]))
        assert decision.regret_bound == 0


@each_case
def test_vector_rankings(case):
    p = FactoredDistribution.from_tables(case["factors"])
    for penalty, expected in case["ranking"].items():
        close(p.decode("partial_ranking", penalty=penalty)[0], numbers(expected["w"]))
        order = np.argsort(-p.decode("ranking", penalty=penalty)[0])
        assert order.tolist() == expected["order"]
        for loss in ("ranking", "partial_ranking"):
            close(p.decide(loss, penalty=penalty).expected_loss, numbers(expected["risk"]))


def assert_optimal(p, guesses, loss, **options):
    truths, probabilities = all_sets(p.shape[1]), joint(p)
    risks = probabilities @ np.array([loss_of(truths, h, loss, **options) for h in guesses]).T
    decision = p.decide(loss, **options)
    losses = [loss_of(truths, h, loss, **options) for h in decision.prediction]
    close((probabilities * losses).sum(axis=1), risks.min(axis=1))
    close(decision.expected_loss, risks.min(axis=1))


@pytest.mark.parametrize(
    ("loss", "beta"),
    [("subset_zero_one", 1), ("hamming", 1), ("jaccard", 1), ("f1", 1), ("f1", 0.3), ("f1", 4)],
)
def test_no_set_beats_the_decoder(loss, beta):
    for seed in range(40):
        p = random_distribution(seed)
        assert_optimal(p, all_sets(p.shape[1]), loss, beta=beta)


@pytest.mark.parametrize("loss", ["ranking", "partial_ranking"])
@pytest.mark.parametrize("penalty", ["unit", "normalised"])
def test_no_order_beats_the_decoder(loss, penalty):
    for seed in range(25):
        p = random_distribution(seed, n_labels=1 + seed % 5)
        assert_optimal(p, list(permutations(range(p.shape[1]))), loss, penalty=penalty)


@pytest.mark.parametrize("seed", range(4))
def test_jaccard_past_the_limit_is_within_its_bound(seed):
    p = random_distribution(seed, n_labels=13)
    sets, decision = all_sets(13), p.decide("jaccard")
    for row, probabilities in enumerate(joint(p)):
        truths, weights = sets[probabilities > 0], probabilities[probabilities > 0]
        risk = weights @ loss_of(truths, decision.prediction[row], "jaccard")
        # Jaccard is symmetric, so each truth can stand as the guess against all the sets.
        risks = sum(w * loss_of(sets, y, "jaccard") for w, y in zip(weights, truths, strict=True))
        close(decision.expected_loss[row], risk)
        assert risk - risks.min() <= decision.regret_bound[row] + 1e-12
    assert 0 < decision.regret_bound.max() <= 3 - 2 * np.sqrt(2)


def test_jaccard_is_exact_at_the_limit_and_bounded_just_past_it():
    def decide(n_labels):
        tricky = {"labels": [0, 1], "table": {"00": 2, "01": 2, "10": 3}}
        never_on = [{"labels": [j], "table": {"0": 1}} for j in range(2, n_labels)]
        return FactoredDistribution.from_tables([tricky, *never_on]).decide("jaccard")

    exact, bounded = decide(12), decide(13)
    close(exact.expected_loss, 4 / 7)
    assert exact.regret_bound == 0
    assert 0 < bounded.expected_loss - exact.expected_loss <= bounded.regret_bound


def test_many_rare_labels_match_the_binomial_closed_form():
    n, rate = 150, 0.03
    p = FactoredDistribution(FactorTable([j], [[0], [1]], [[1 - rate, rate]]) for j in range(n))
    sizes = np.arange(n + 1)
    close(p.count_distribution()[0], stats.binom.pmf(sizes, n, rate))
    others = stats.binom.pmf(sizes - 1, n - 1, rate)
    scores = [k * rate * others @ (2 / (sizes + k)) for k in range(1, n + 1)]
    close(p.decide("f1").expected_loss, 1 - max(scores))


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("n_labels", [5, 13])
def test_chunking_changes_nothing(loss, n_labels, monkeypatch):
    p = random_distribution(3, n_labels, n_rows=9)
    options = {"penalty": "normalised"} if "ranking" in loss else {}
    whole = p.decide(loss, **options)
    monkeypatch.setattr(chunks, "CELLS", 20)
    close(p.decide(loss, **options).expected_loss, whole.expected_loss)


def test_a_sparse_table_is_never_made_dense():
    # Dense, this table would take 320 GB.
    n = 200_000
    sets = (np.arange(n)[:, None] >> np.arange(18)) & 1
    p = FactoredDistribution([FactorTable(range(18), sets, sparse.eye_array(n, format="csr"))])
    assert_array_equal(p.decode(), sets)
    assert_array_equal(p.decode("hamming"), sets)
    assert_array_equal(p.sample(), sets)
    assert_array_equal(p.condition({0: sets[:, 0]}).probability(sets), 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "f2"}, "loss must be one of"),
        ({"loss": "f1", "beta": 0}, "beta must be a positive"),
        ({"loss": "jaccard", "beta": 2}, "beta applies to"),
        ({"loss": "ranking", "penalty": "none"}, "penalty must be one of"),
        ({"loss": "hamming", "penalty": "normalised"}, "penalty applies to"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        random_distribution(0).decode(**options)
