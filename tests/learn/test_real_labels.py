"""Labels that are partly missing, have several values, or come as lists of tags."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import ilf
from ilf import ChainClassifier, ILFClassifier, InputError, JointClassifier, PowersetClassifier

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def survey(n_rows):
    """Synthetic answers: an ordered label, a nominal one that follows it, and a lone binary one."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["u", "v", "w"])
    level = np.digitize(2 * X["u"] + rng.logistic(size=n_rows), [-1.5, 0, 1.5])
    kind = np.where(rng.random(n_rows) < 0.85, level % 3, rng.integers(3, size=n_rows))
    smokes = np.where(3 * X["v"] + rng.logistic(size=n_rows) > 0, "yes", "no")
    Y = pd.DataFrame({"level": level + 1, "kind": np.array(list("xyz"))[kind], "smokes": smokes})
    return X, Y, Y.mask(rng.random(Y.shape) < 0.25)


X, WHOLE, Y = survey(1100)
TRAIN, TEST = slice(600), slice(600, None)


@pytest.mark.parametrize(
    "model",
    [ILFClassifier(), ILFClassifier(LogisticRegression()), JointClassifier(), ChainClassifier()],
    ids=["default", "powerset", "joint", "chain"],
)
def test_gaps_and_several_values_from_end_to_end(model, tmp_path):
    ilf.save_model(clone(model).fit(X[TRAIN], Y[TRAIN]), tmp_path / "model.ilf")
    model = ilf.load_model(tmp_path / "model.ilf")
    said, p = model.predict(X[TEST]), model.predict_distribution(X[TEST])
    assert_array_equal(said, p.decode())
    assert set(said[:, 1]) == set("xyz") and set(said[:, 0]) <= {1, 2, 3, 4}
    assert model.score(X[TEST], WHOLE[TEST]) == pytest.approx(
        (said == WHOLE[TEST]).all(axis=1).mean()
    )
    assert model.score(X[TEST], WHOLE[TEST]) > 0.38
    is_right = ((said == Y[TEST]) | Y[TEST].isna()).all(axis=1)[Y[TEST].notna().any(axis=1)]
    assert model.score(X[TEST], Y[TEST]) == pytest.approx(is_right.mean())
    for name, values, own in zip(Y, model.classes_, model.predict_proba(X[TEST]), strict=True):
        shares = WHOLE[name].value_counts(normalize=True)[values]
        assert_allclose(own.mean(axis=0), shares, atol=0.06)
    filled = p.condition(WHOLE[TEST][["level"]]).decode("hamming")
    assert (filled[:, 1] == WHOLE["kind"][TEST]).mean() > 0.85
    if isinstance(model, ILFClassifier):
        assert model.decomposition_.factors == (("level", "kind"), ("smokes",))


def test_dependence_is_learned_when_no_row_is_complete():
    rng = np.random.default_rng(0)
    features, shared = rng.normal(size=(1500, 2)), rng.choice([-2, 2], (1500, 1))
    whole = rng.random((1500, 4)) < expit(shared + features[:, [0]] / 2)
    is_asked = rng.permuted(np.tile([True, True, False, False], (1500, 1)), axis=1)
    losses = [
        -JointClassifier()
        .fit(features[:1000], labels[:1000])
        .predict_distribution(features[1000:])
        .log_probability(whole[1000:])
        .mean()
        for labels in (whole, np.where(is_asked, whole, np.nan))
    ]
    assert losses[1] < losses[0] + 0.08 < 4 * np.log(2) - 0.5


def test_gaps_that_follow_another_label_leave_the_observed_rate():
    rng = np.random.default_rng(0)
    features, first = rng.normal(size=(1500, 2)), rng.random(1500) < 0.3
    second = np.where(
        first & (rng.random(1500) < 0.6), np.nan, rng.random(1500) < 0.05 + 0.7 * first
    )
    p = JointClassifier().fit(features, np.c_[first, second]).predict_proba(features)
    assert p[:, 1].mean() == pytest.approx(np.nanmean(second), rel=0.1)


def test_a_declared_value_that_never_came_is_possible():
    labels = WHOLE[:200].astype({"kind": pd.CategoricalDtype(list("xwyz"))})
    for model, is_possible in (JointClassifier(), True), (ChainClassifier(), False):
        kinds = model.fit(X[:200], labels).predict_proba(X[:50])[1]
        assert kinds.shape == (50, 4) and kinds[:, 1].mean() < 0.02
        assert (kinds[:, 1] > 1e-9).all() == is_possible


def test_a_label_that_no_row_has_is_a_guess():
    with pytest.warns(UserWarning, match="No row has a value for 'never'"):
        model = ILFClassifier().fit(X[:200], Y[:200].assign(never=np.nan))
    assert model.predict_proba(X[:50])[3].mean(axis=0) == pytest.approx([0.5, 0.5], abs=0.2)


def test_lists_of_tags():
    tags = [
        ["big"] * (u > 0) + ["red"] * (v > 0) for u, v in X[["u", "v"]][:200].to_numpy().tolist()
    ]
    model = PowersetClassifier().fit(X[:200], pd.Series(tags))
    assert model.label_names_ == ("big", "red")
    right = (model.predict(X[:200]) == (X[["u", "v"]][:200] > 0)).all(axis=1).mean()
    assert model.score(X[:200], tags) == pytest.approx(right) and right > 0.9
    assert model.predict_distribution(X[:200]).probability(tags).mean() > 0.6


def test_evaluate_scores_the_observed_labels():
    table = ilf.evaluate(X[:300], Y[:300], n_repeats=1)
    assert "f1" not in table and table["subset_accuracy"].between(0.25, 0.7).all()
    assert table.loc["ilf", "log_loss"] < table.loc["per-label", "log_loss"] - 0.1
    assert table.loc["chain", "log_loss"] < table.loc["per-label", "log_loss"]


@pytest.mark.parametrize(
    ("model", "labels", "message"),
    [
        (ilf.SurrogateClassifier(), WHOLE, "SurrogateClassifier needs binary.*'level'.*JointCl"),
        (ilf.SurrogateClassifier(), Y[["smokes"]], "'smokes' is missing.*JointClassifier"),
        (ILFClassifier(loss="f1"), Y, "'f1' needs binary labels.*'hamming'"),
        (JointClassifier(), Y[["level"]] * np.nan, "Every label is missing"),
    ],
)
def test_what_cannot_take_such_labels_says_what_can(model, labels, message):
    with pytest.raises(InputError, match=message):
        model.fit(X, labels)
