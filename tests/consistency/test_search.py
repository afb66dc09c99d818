import numpy as np
import pytest

from ilf import InputError
from ilf.consistency import SURROGATES, Pairwise, PerLabel, check, find_counterexample, table
from tests.consistency.definitions import expectation

TABLE = table()


@pytest.mark.parametrize("name", ["pairwise_exponential", "pairwise_logistic"])
@pytest.mark.parametrize("seed", range(3))
def test_the_search_refutes_theorem_10s_losses_at_three_labels(name, seed):
    found = find_counterexample(name, "partial_ranking", 3, random_state=seed)
    assert found.verdict == check(name, "partial_ranking", found.p).verdict == "inconsistent"
    assert found.risk > found.bayes_risk
    i, j = found.pair
    assert found.scores[i] < found.scores[j]
    p = {tuple(map(int, key)): float(weight) for key, weight in found.p.items()}
    assert expectation(name, p, found.scores)[0] < found.bayes_bound


def test_they_need_three_labels():
    assert find_counterexample("pairwise_logistic", "partial_ranking", 2, tries=100) is None


@pytest.mark.parametrize("entry", TABLE, ids=lambda entry: f"{entry.surrogate}-{entry.loss}")
def test_the_search_agrees_with_the_table(entry):
    if entry.verdict == "consistent":
        assert find_counterexample(entry.surrogate, entry.loss, tries=150) is None
    elif entry.surrogate != "cubic_l2":
        assert entry.verdict == "inconsistent"
        assert entry.witness.risk > entry.witness.bayes_risk
        assert find_counterexample(entry.surrogate, entry.loss).verdict == "inconsistent"


def test_the_table_is_whole_and_can_be_narrowed():
    assert {entry.surrogate for entry in TABLE} == set(SURROGATES)
    ranking = [entry for entry in table(loss="partial_ranking") if entry.verdict == "consistent"]
    assert [entry.surrogate for entry in ranking if "per_label" not in entry.surrogate] == [
        "pairwise_arctan",
        "pairwise_tanh",
        "linear_l2",
    ]
    with pytest.raises(InputError, match="only ranks"):
        table("linear_l2", "hamming")


def test_own_phi():
    def phi(t):
        return np.maximum(0, 1 - t) ** 3

    assert find_counterexample(Pairwise(phi, True), "partial_ranking").verdict == "inconsistent"
    assert find_counterexample(PerLabel(phi, True), "hamming", tries=40) is None
    lead = find_counterexample(Pairwise(phi), "partial_ranking")
    assert lead.verdict == "undecided"
    assert lead.risk > lead.bayes_risk
    odd = Pairwise(lambda t: -t / (1 + np.abs(t)))
    assert find_counterexample(odd, "partial_ranking", tries=40) is None
