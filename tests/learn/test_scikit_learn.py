"""The classifiers among scikit-learn's tools."""

from pathlib import Path

import numpy as np
import pytest
import sklearn
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import ilf
from ilf import ChainClassifier, ILFClassifier, JointClassifier, PowersetClassifier

DATA = ilf.datasets.make_factors("linear", 240, (2, 1), n_features=7, random_state=0)
X, Y = DATA.X, DATA.Y
LEARNERS = [ILFClassifier(), JointClassifier(), PowersetClassifier(), ChainClassifier()]
each_learner = pytest.mark.parametrize("learner", [type(learner) for learner in LEARNERS])

NOT_REPETITION = "A weight is not a repeated row: scaling and folds count each row once."
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": NOT_REPETITION,
    "check_sample_weight_equivalence_on_sparse_data": NOT_REPETITION,
    "check_classifier_multioutput": "The most probable set is not the rounded marginals.",
}


@parametrize_with_checks(LEARNERS, expected_failed_checks=lambda estimator: EXPECTED_FAILURES)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_manual_lists_each_expected_failure():
    page = (Path(__file__).parents[2] / "docs" / "classifier.md").read_text("utf-8")
    assert [check for check in EXPECTED_FAILURES if check not in page] == []


@each_learner
def test_a_rows_answer_does_not_depend_on_the_other_rows(learner):
    model = learner().fit(X, Y)
    rows = np.random.default_rng(0).permutation(240)[:37]
    expected = model.predict_proba(X)[rows]
    np.testing.assert_allclose(model.predict_proba(X.iloc[rows]), expected, atol=1e-6)
    np.testing.assert_allclose(model.predict_proba(X.iloc[rows[:1]]), expected[:1], atol=1e-6)


def test_in_a_pipeline():
    scale = make_column_transformer((StandardScaler(), ["x0", "x1"]), remainder="passthrough")
    pipeline = make_pipeline(scale, ILFClassifier()).set_output(transform="pandas").fit(X, Y)
    assert pipeline[-1].label_names_ == ("y0", "y1", "y2")
    assert pipeline[-1].feature_names_in_[0] == "standardscaler__x0"
    assert pipeline.score(X, Y) == pytest.approx(accuracy_score(Y, pipeline.predict(X)))
    assert pipeline.score(X, Y) > 0.45


@pytest.mark.parametrize("decomposer", [None, ilf.ILFDecomposer(test="g")])
def test_a_grid_search_over_alpha(decomposer):
    model = ILFClassifier(LogisticRegression(), decomposer=decomposer, blocks="components")
    grid = {"decomposer__alpha": [1e-100, 0.05], "estimator__C": [0.5]}
    search = GridSearchCV(model, grid, cv=2, error_score="raise").fit(X, Y)
    found = search.best_estimator_.decomposition_
    assert found.settings["alpha"] == search.best_params_["decomposer__alpha"]
    assert model.decomposer is decomposer and model.estimator.C == 1
    assert len(model.set_params(decomposer__alpha=1e-100).fit(X, Y).blocks_) == 3


@pytest.mark.parametrize(("n_labels", "base"), [(2, None), (3, LogisticRegression())])
def test_cross_validated_predictions_and_probability_scorers(n_labels, base):
    labels = Y.iloc[:, :n_labels]
    p = cross_val_predict(ILFClassifier(base), X, labels, cv=2, method="predict_proba")
    predicted = cross_val_predict(ILFClassifier(base), X, labels, cv=2)
    assert p.shape == predicted.shape == labels.shape
    scoring = ["accuracy", "roc_auc", "average_precision"]
    scores = cross_validate(
        ILFClassifier(base), X, labels, cv=2, scoring=scoring, error_score="raise"
    )
    assert scores["test_accuracy"].mean() == pytest.approx(accuracy_score(labels, predicted))
    assert scores["test_roc_auc"][0] == pytest.approx(
        roc_auc_score(labels[:120], p[:120]), abs=0.01
    )
    assert min(scores["test_roc_auc"].min(), scores["test_average_precision"].min()) > 0.7


def test_a_finished_decomposition_in_cross_val_predict_which_drops_the_names():
    model = ILFClassifier(LogisticRegression(), decomposer=ilf.decompose(X, Y))
    assert roc_auc_score(Y, cross_val_predict(model, X, Y, cv=2, method="predict_proba")) > 0.7


@pytest.mark.parametrize(
    "model",
    [
        *LEARNERS,
        ILFClassifier(RandomForestClassifier(10, min_samples_leaf=40)),
        ILFClassifier(make_pipeline(StandardScaler(), LogisticRegression())),
    ],
    ids=lambda model: "".join(repr(model).split())[:30],
)
def test_weights_change_the_answer(model):
    features = np.random.default_rng(0).normal(size=(300, 1))
    is_on = np.arange(300) % 4 == 0
    labels = np.c_[is_on, is_on]
    assert model.fit(features, labels).predict(features).mean() < 0.05
    model.fit(features, labels, sample_weight=np.where(is_on, 12, 1))
    assert model.predict(features).mean() > 0.95
    assert model.predict_proba(features).mean() == pytest.approx(0.8, abs=0.05)


@each_learner
def test_a_weight_of_zero_drops_the_row(learner):
    weighted = learner().fit(X, Y, sample_weight=np.arange(240) < 100)
    dropped = learner().fit(X[:100], Y[:100])
    np.testing.assert_allclose(weighted.predict_proba(X), dropped.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.ones(3), "240 rows"),
        (np.r_[1, -1, np.ones(238)], "row 2"),
        (np.full(240, np.nan), "row 1"),
        (np.zeros(240), "zero"),
    ],
)
def test_bad_weights_are_named(weights, message):
    with pytest.raises(ilf.InputError, match=message):
        ILFClassifier().fit(X, Y, sample_weight=weights)


def test_weights_are_never_dropped_in_silence():
    with pytest.raises(ilf.InputError, match="KNeighborsClassifier does not take sample weights"):
        PowersetClassifier(KNeighborsClassifier()).fit(X, Y, sample_weight=np.arange(240))


def test_a_failed_fit_does_not_leave_the_old_model_under_new_names():
    model = ILFClassifier(LogisticRegression(), decomposer=DATA.factors).fit(X, Y)
    with pytest.raises(ilf.InputError, match="omits 'extra'"):
        model.fit(X.iloc[:, ::-1], Y.assign(extra=1))
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize("is_requested", [False, True])
def test_a_pipeline_gets_its_weights_under_metadata_routing(is_requested):
    weights = np.where(Y["y0"], 5.0, 1.0)
    plain = PowersetClassifier(make_pipeline(StandardScaler(), LogisticRegression()))
    expected = plain.fit(X, Y, sample_weight=weights).predict_proba(X)
    with sklearn.config_context(enable_metadata_routing=True):
        scaler, last = StandardScaler(), LogisticRegression()
        if is_requested:
            scaler.set_fit_request(sample_weight=False)
            last.set_fit_request(sample_weight=True)
        model = PowersetClassifier(make_pipeline(scaler, last)).fit(X, Y, sample_weight=weights)
    np.testing.assert_allclose(model.predict_proba(X), expected)
