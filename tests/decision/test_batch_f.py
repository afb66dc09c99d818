"""Macro and micro F1, against every prediction for a small batch and against scikit-learn."""

import numpy as np
import pytest
from sklearn.metrics import fbeta_score

from ilf.decision import FactoredDistribution, FactorTable, mean_loss
from tests.decision.brute_force import all_sets, loss_of


def independent(on):
    return FactoredDistribution(
        FactorTable([j], [[0], [1]], np.c_[1 - p, p]) for j, p in enumerate(on.T)
    )


def expected_losses(p, beta):
    """Of each way to predict independent cells."""
    sets = all_sets(len(p))
    chances = np.where(sets, p, 1 - p).prod(axis=1)
    return np.array([chances @ loss_of(sets, guess, "f1", beta) for guess in sets])


@pytest.mark.parametrize("beta", [1, 0.5, 3])
@pytest.mark.parametrize("seed", range(4))
def test_the_decoders_find_the_best_batch(seed, beta):
    on = np.random.default_rng(seed).random((3, 2)) ** (1 + seed)
    macro, micro = (independent(on).decide(loss, beta=beta) for loss in ("macro_f1", "micro_f1"))
    by_label = [expected_losses(p, beta) for p in on.T]
    assert macro.prediction.T.tolist() == [all_sets(3)[own.argmin()].tolist() for own in by_label]
    assert macro.expected_loss == pytest.approx(np.mean(np.min(by_label, axis=1)), abs=1e-5)
    pooled = expected_losses(on.ravel(), beta)
    assert micro.prediction.ravel().tolist() == all_sets(6)[pooled.argmin()].tolist()
    assert micro.expected_loss == pytest.approx(pooled.min(), abs=1e-5)


@pytest.mark.parametrize("average", ["macro", "micro"])
def test_a_large_batch_scores_as_expected_and_as_scikit_learn_says(average):
    rng = np.random.default_rng(0)
    on = rng.random((4000, 3)) ** [1, 4, 12] * [1, 0.7, 0.4]
    Y, weights = rng.random(on.shape) < on, rng.random(4000)
    decision = independent(on).decide(f"{average}_f1")
    measured = mean_loss(Y, decision.prediction, f"{average}_f1")
    assert measured == pytest.approx(decision.expected_loss[0], abs=0.03)
    assert measured < mean_loss(Y, on > 0.5, f"{average}_f1") - 0.01
    peer = fbeta_score(Y, decision.prediction, beta=2, average=average, sample_weight=weights)
    own = mean_loss(Y, decision.prediction, f"{average}_f1", beta=2, sample_weight=weights)
    assert own == pytest.approx(1 - peer)


def test_missing_labels_are_not_scored():
    Y, said = [[1, np.nan], [np.nan, np.nan], [0, 1], [1, 1]], [[1, 1], [0, 0], [0, 0], [1, 1]]
    assert mean_loss(Y, said) == pytest.approx(1 / 3)
    assert mean_loss(Y, said, "hamming") == pytest.approx(1 / 5)
    assert mean_loss(Y, said, "micro_f1") == pytest.approx(1 / 7)
    assert mean_loss([["a", 1], ["b", 0], ["c", 0]], [["a", 1], ["d", 0], ["c", 1]]) == 2 / 3
