"""What an engineer needs of a model: steady answers, tags, weights and scikit-learn's ways."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, hamming_loss, jaccard_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import ilf
from ilf import ILFClassifier, InputError, JointCalibrator, PowersetClassifier
from ilf.decision import LOSSES, mean_loss, scorer
from ilf.decision.thresholds import excess_curves, f_thresholds

RNG = np.random.default_rng(0)
ALL_X = RNG.normal(size=(2400, 4))
ALL_Y = 1.5 * ALL_X + RNG.normal(size=(2400, 1)) + RNG.logistic(size=(2400, 4)) > [0, 2, 3, 4]
NAMES = ["a", "b", "c", "d"]
X, LATER = ALL_X[:400], ALL_X[400:]
Y, TRUTH = (pd.DataFrame(part.astype(int), columns=NAMES) for part in (ALL_Y[:400], ALL_Y[400:]))
TAGS = [list(itertools.compress(NAMES, row)) for row in ALL_Y[:400]]
TEXTS = [
    " ".join([*tags, *(f"word{k}" for k in RNG.integers(60, size=6))]).replace("a ", "apple ")
    for tags in TAGS
]
BASE = LogisticRegression()


def saved_and_loaded(model, folder):
    ilf.save_model(model, folder / "model.ilf")
    return ilf.load_model(folder / "model.ilf")


@pytest.fixture(scope="module")
def default():
    return ILFClassifier().fit(X, TAGS)


@pytest.mark.parametrize("loss", [*LOSSES, "macro_f1", "micro_f1"])
def test_row_by_row_equals_the_batch(default, loss, monkeypatch):
    monkeypatch.setattr(default, "loss", loss)
    alone = np.vstack([default.predict(LATER[[row]]) for row in range(25)])
    assert_allclose(alone, default.predict(LATER)[:25], atol=1e-6)


@pytest.mark.parametrize(("loss", "beta"), [("macro_f1", 1), ("micro_f1", 1), ("macro_f1", 2)])
@pytest.mark.parametrize(
    "model",
    [
        ILFClassifier(),
        ILFClassifier(BASE, decomposer=[["d", "a"], ["c", "b"]]),
        JointCalibrator(BASE),
    ],
    ids=["default", "given blocks", "calibrator"],
)
def test_fixed_thresholds_score_as_the_batch_optimum_does(model, loss, beta, tmp_path):
    model = saved_and_loaded(model.set_params(loss=loss, beta=beta).fit(X, Y), tmp_path)
    batch = model.predict_distribution(LATER).decode(loss, beta=beta)
    assert model.score(LATER, TRUTH) > 1 - mean_loss(TRUTH, batch, loss, beta=beta) - 0.01


@pytest.mark.parametrize("beta", [0.5, 1, 3])
def test_a_threshold_is_the_best_of_all_cuts(beta):
    p = np.sort(RNG.random(5000) ** 6)[::-1]
    scores = (1 + beta**2) * p.cumsum() / (np.arange(1, 5001) + beta**2 * p.sum())
    found = f_thresholds(excess_curves(p[:, None], None), "macro_f1", beta)
    assert found[0] == pytest.approx(p[scores.argmax()], abs=0.005)


def test_a_model_without_thresholds_says_how_to_get_them():
    model = ILFClassifier(BASE, decomposer=[NAMES]).fit(X, Y).set_params(loss="macro_f1")
    with pytest.raises(InputError, match="loss='macro_f1'"):
        model.predict(X)
    assert ILFClassifier(BASE).fit(X, Y).set_params(loss="macro_f1").predict(X).any(axis=0).all()


def test_tags_come_out_as_they_went_in(default):
    expected = [list(itertools.compress(NAMES, row)) for row in default.predict(X)]
    assert default.predict_tags(X) == expected and any(len(tags) > 1 for tags in expected)
    labels = pd.DataFrame({"late": ["no", "yes"] * 3, "size": ["s", "m", "l"] * 2})
    model = PowersetClassifier().fit(
        np.eye(6).repeat(9, axis=0), labels.loc[labels.index.repeat(9)]
    )
    assert model.predict_tags(np.eye(6)[:2]) == [["size=s"], ["late", "size=m"]]


@pytest.mark.parametrize(
    ("loss", "peer"),
    [
        ("hamming", lambda *given: 1 - hamming_loss(*given)),
        ("f1", lambda *given: f1_score(*given, average="samples", zero_division=1)),
        ("jaccard", lambda *given: jaccard_score(*given, average="samples", zero_division=1)),
        ("macro_f1", lambda *given: f1_score(*given, average="macro")),
        ("micro_f1", lambda *given: f1_score(*given, average="micro")),
    ],
)
def test_score_follows_the_loss(default, loss, peer, monkeypatch):
    monkeypatch.setattr(default, "loss", loss)
    assert default.score(X, TAGS) == pytest.approx(peer(Y, default.predict(X)))


@pytest.mark.filterwarnings("error")
def test_a_tag_that_the_model_cannot_give_is_a_miss(default, monkeypatch):
    said = default.predict_tags(X)
    truth = [[*tags, "new"] if row < 100 else tags for row, tags in enumerate(said)]
    assert default.score(X, said) == 1 and default.score(X, truth) == 0.75
    monkeypatch.setattr(default, "loss", "ranking")
    assert default.score(X, truth) < default.score(X, said) - 0.05


@pytest.mark.parametrize(
    "model",
    [ILFClassifier(), ilf.ChainClassifier(), ilf.SurrogateClassifier(), JointCalibrator(BASE)],
    ids=lambda model: type(model).__name__,
)
def test_only_the_ratios_of_weights_count_and_0_leaves_a_row_out(model):
    frame = pd.DataFrame(X).add_prefix("x").assign(town=["left out"] * 50 + ["p", "q"] * 175)
    tags = [["only here"]] * 50 + TAGS[50:]
    weights = np.r_[np.zeros(50), RNG.uniform(0.5, 2, 350)]
    groups = np.arange(400) % 70
    p = model.fit(frame, tags, weights / 2**20, groups=groups).predict_proba(frame[50:])
    model.fit(frame[50:], tags[50:], weights[50:], groups=groups[50:])
    assert_allclose(p, model.predict_proba(frame[50:]), atol=1e-6)


def test_evaluate_leaves_out_rows_of_weight_0_at_any_scale():
    weights = np.r_[np.zeros(50), RNG.uniform(0.5, 2, 350)]
    settings = {"methods": ["powerset", "chain"], "n_repeats": 1}
    scaled = ilf.evaluate(X, Y, sample_weight=weights / weights.sum(), **settings)
    dropped = ilf.evaluate(X[50:], Y[50:], sample_weight=weights[50:], **settings)
    assert_allclose(scaled["hamming_loss"], dropped["hamming_loss"])
    scaled = ilf.evaluate(
        X, Y, sample_weight=weights, cv=[(range(200), range(200, 400))], **settings
    )
    folds = [(range(150), range(150, 350))]
    dropped = ilf.evaluate(X[50:], Y[50:], sample_weight=weights[50:], cv=folds, **settings)
    assert_allclose(scaled["hamming_loss"], dropped["hamming_loss"])


def test_blocks_are_those_of_the_weighted_population():
    labels = RNG.integers(2, size=(2400, 2))
    weights = np.where(labels[:, 0] == labels[:, 1], 4.0, 1.0)
    model = ILFClassifier(BASE, blocks="components").fit(ALL_X, labels, weights)
    assert model.blocks_ == ((0, 1),)
    assert model.predict_distribution(X).probability([1, 1]).mean() == pytest.approx(0.4, abs=0.03)


@pytest.mark.parametrize("groups", [np.arange(400) % 2, np.maximum(np.arange(400), 390)])
def test_groups_too_large_for_a_fold_cost_nothing(default, groups):
    grouped = ILFClassifier().fit(X, Y, groups=groups)
    assert grouped.score(LATER, TRUTH) > default.score(LATER, TRUTH) - 0.02


def test_the_calibrator_cross_fits_as_a_loop_by_hand_would(tmp_path):
    gaps = Y.mask(RNG.random(Y.shape) < 0.3)
    model = saved_and_loaded(JointCalibrator(BASE).fit(X, gaps), tmp_path)
    held_out, later = np.empty(Y.shape), np.empty(TRUTH.shape)
    for j, name in enumerate(NAMES):
        known = gaps[name].notna().to_numpy()
        for train, test in KFold(5).split(X):
            train = train[known[train]]
            held_out[test, j] = BASE.fit(X[train], Y[name][train]).predict_proba(X[test])[:, 1]
        later[:, j] = BASE.fit(X[known], Y[name][known]).predict_proba(LATER)[:, 1]
    by_hand = JointCalibrator().fit(held_out, gaps)
    assert np.abs(model.predict_proba(LATER) - by_hand.predict_proba(later)).mean() < 0.02
    apart = np.log(np.where(TRUTH, later, 1 - later)).sum(axis=1).mean()
    assert model.predict_distribution(LATER).log_probability(TRUTH).mean() > apart - 0.03


def test_the_calibrator_keeps_a_group_in_one_fold():
    from sklearn.neighbors import KNeighborsClassifier

    subject = np.arange(400) // 5
    features = X[subject] + RNG.normal(0, 0.01, X.shape)
    labels = RNG.integers(2, size=(80, 2))[subject]
    model = JointCalibrator(KNeighborsClassifier(1))
    assert model.fit(features, labels, groups=subject).predict_proba(LATER).std() < 0.15
    assert model.fit(features, labels).predict_proba(LATER).std() > 0.4


def test_the_calibrator_gives_a_pipeline_raw_text(tmp_path):
    model = JointCalibrator(make_pipeline(TfidfVectorizer(), BASE)).fit(TEXTS, TAGS)
    model = saved_and_loaded(model, tmp_path)
    assert "a" in model.predict_tags("apple word3")[0]
    assert "a" not in model.predict_tags(["word7 word3"])[0]


def test_a_frozen_model_is_used_as_it_is_or_refused():
    frozen = FrozenEstimator(OneVsRestClassifier(BASE).fit(LATER, TRUTH))
    by_hand = JointCalibrator().fit(frozen.predict_proba(X), Y)
    found = JointCalibrator(frozen).fit(X, Y).predict_proba(LATER)
    assert_allclose(found, by_hand.predict_proba(frozen.predict_proba(LATER)))
    with pytest.raises(InputError, match="cannot be frozen"):
        PowersetClassifier(frozen).fit(X, Y)


def test_a_frozen_classifier_of_ilfs_still_predicts(default):
    assert_array_equal(FrozenEstimator(default).fit(X, Y).predict(X), default.predict(X))


@pytest.mark.parametrize("labels", [Y.mask(RNG.random(Y.shape) < 0.1), TAGS], ids=["gaps", "tags"])
@pytest.mark.parametrize("cv", [KFold(2), ilf.LabelStratifiedKFold(2)], ids=["plain", "balanced"])
def test_cross_validation_with_a_splitter_takes_gaps_and_tags(labels, cv):
    assert cross_val_score(PowersetClassifier(), X, labels, cv=cv, error_score="raise").min() > 0.3
    assert cross_val_predict(PowersetClassifier(), X, labels, cv=cv).shape == Y.shape


def test_classes_are_spelled_as_predictions_are():
    model = PowersetClassifier().fit(X, np.where(Y, "yes", "no"))
    assert model.classes_.tolist() == [["no", "yes"]] * 4


def test_prose_is_dense_for_an_estimator_that_needs_it(monkeypatch):
    frame = pd.DataFrame({"body": TEXTS})
    assert PowersetClassifier(GaussianNB()).fit(frame, Y[["a"]]).score(frame, Y[["a"]]) > 0.9
    monkeypatch.setattr("ilf.learn.plug_in._MOST_DENSE_CELLS", 10)
    with pytest.raises(InputError, match="GaussianNB needs dense features"):
        PowersetClassifier(GaussianNB()).fit(frame, Y)


def test_boosting_takes_many_rows_with_a_set_seen_once():
    features = RNG.normal(size=(10_001, 1))
    labels = np.c_[features > 0, np.arange(10_001) == 0]
    boosting = HistGradientBoostingClassifier(max_iter=3, learning_rate=0.5)
    assert PowersetClassifier(boosting).fit(features, labels).score(features, labels) > 0.95


def test_groups_reach_an_inner_search(tmp_path):
    search = GridSearchCV(BASE, {"tol": [0.1, 0.01]}, cv=GroupKFold(2), scoring="accuracy")
    groups = np.arange(400) // 8
    model = PowersetClassifier(search).fit(X, Y[["a"]], groups=groups)
    inner = saved_and_loaded(model, tmp_path).model_.classes.estimator
    assert inner.best_score_ == search.fit(X, Y["a"], groups=groups).best_score_


@pytest.mark.parametrize("scoring", ["f1_micro", "roc_auc", scorer("f1")])
def test_a_search_with_a_scorer_is_saved(scoring, tmp_path):
    grid = {"estimator__tol": [0.1, 0.01]}
    cv = ilf.LabelStratifiedKFold(2)
    search = GridSearchCV(PowersetClassifier(BASE), grid, cv=cv, scoring=scoring).fit(X, Y)
    assert saved_and_loaded(search, tmp_path).score(X, Y) == search.score(X, Y)


def test_the_selector_takes_tags_and_keeps_its_output_when_saved(tmp_path):
    frame = pd.DataFrame(X).add_prefix("x")
    selector = ilf.MarkovBoundarySelector().set_output(transform="pandas").fit(frame, TAGS)
    assert selector.boundary_ == ilf.markov_boundary(frame, Y)
    assert saved_and_loaded(selector, tmp_path).transform(frame).equals(selector.transform(frame))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.fit(X, Y, Y=Y), "not as both"),
        (lambda model: model.fit(None, Y), "X is None"),
        (lambda model: model.fit(X, Y.assign(height=X[:, 0])), "measurements 'height'"),
        (lambda model: model.set_params(loss="f1").fit(X, Y + 1), "Only 1 and 2 occur"),
    ],
)
def test_a_call_that_cannot_be_meant_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call(ILFClassifier())


def test_evaluate_gives_no_f1_where_it_is_unclear_what_is_on():
    with pytest.warns(ilf.ILFWarning, match="F1 is left out"):
        assert "f1" not in ilf.evaluate(X, Y + 1, methods="powerset", n_repeats=1)
