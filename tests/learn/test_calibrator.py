"""`JointCalibrator`, on synthetic probabilities whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit, softmax

import ilf
from ilf import InputError, JointCalibrator

RNG = np.random.default_rng(0)
TRUE = softmax(RNG.normal(size=(3000, 14)), axis=1)
Y = pd.DataFrame(RNG.multinomial(1, TRUE), columns=[f"tag {j}" for j in range(14)])
#: Each row has exactly one tag, and the model is too sure of some tags and too shy of others.
P = pd.DataFrame(expit(logit(TRUE) * np.linspace(0.6, 2, 14) + 1), columns=Y.columns)
TRAIN, TEST = slice(1500), slice(1500, None)


@pytest.fixture(scope="module")
def joint():
    return JointCalibrator().fit(P[TRAIN], Y[TRAIN])


def test_it_recovers_the_true_distribution(joint):
    p = joint.predict_distribution(P[TEST])
    best = np.log((TRUE * Y)[TEST].sum(axis=1)).mean()
    assert p.log_probability(Y[TEST]).mean() > best - 0.04
    assert np.abs(p.marginals() - TRUE[TEST]).mean() < 0.012
    assert (joint.predict(P[TEST]).sum(axis=1) == 1).all()
    assert p.probability(np.ones(14)).min() > 0


def test_it_learns_from_labels_with_gaps():
    gaps = Y[TRAIN].mask(RNG.random((1500, 14)) < 0.3)
    p = JointCalibrator().fit(P[TRAIN], gaps).predict_distribution(P[TEST])
    assert np.abs(p.marginals() - TRUE[TEST]).mean() < 0.02
    assert p.count_distribution()[:, 1].mean() > 0.75


def test_independent_labels_stay_independent():
    truth = RNG.uniform(0.1, 0.9, (2000, 20))
    labels = RNG.random(truth.shape) < truth
    p = (
        JointCalibrator()
        .fit(truth[:1000] ** 3, labels[:1000])
        .predict_distribution(truth[1000:] ** 3)
    )
    best = np.log(np.where(labels, truth, 1 - truth))[1000:].sum(axis=1).mean()
    assert p.log_probability(labels[1000:]).mean() > best - 0.15


def test_the_file_is_small_and_columns_go_by_name(joint, tmp_path):
    ilf.save_model(joint, tmp_path / "joint.ilf")
    assert (tmp_path / "joint.ilf").stat().st_size < 20_000
    again = ilf.load_model(tmp_path / "joint.ilf").set_params(loss="f1")
    assert_array_equal(
        again.predict(P.iloc[:50, ::-1]), joint.predict_distribution(P[:50]).decode("f1")
    )
    unnamed = JointCalibrator().fit(P[TRAIN], Y[TRAIN].to_numpy())
    assert_allclose(unnamed.predict_proba(P.iloc[:9, ::-1]), joint.predict_proba(P[:9].to_numpy()))


def test_probabilities_of_training_rows_get_a_warning():
    with pytest.warns(UserWarning, match="training rows"):
        JointCalibrator().fit(0.1 + 0.8 * Y[:300], Y[:300])


@pytest.mark.parametrize(
    ("given", "labels", "message"),
    [
        (logit(P), Y, "from 0 to 1"),
        (P.iloc[:, 1:], Y, "'tag 0'"),
        (P[:9], Y, "9 rows"),
        (P, Y.assign(**{"tag 3": np.arange(3000) % 3}), "binary labels.*'tag 3'"),
    ],
)
def test_bad_input_is_named(given, labels, message):
    with pytest.raises(InputError, match=message):
        JointCalibrator().fit(given, labels)
