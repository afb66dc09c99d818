import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_multilabel_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import label_ranking_loss
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier

from ilf import InputError
from ilf.decision import LOSSES, mean_loss, scorer
from tests.decision.brute_force import loss_of

SETTINGS = [
    *((loss, {}) for loss in LOSSES),
    ("f1", {"beta": 2}),
    ("ranking", {"penalty": "normalised"}),
    ("partial_ranking", {"penalty": "normalised"}),
]


@pytest.mark.parametrize(("loss", "options"), SETTINGS)
@pytest.mark.parametrize("n_labels", [1, 2, 5])
def test_mean_loss_follows_the_definition(loss, options, n_labels):
    rng = np.random.default_rng(n_labels)
    Y, weights = rng.integers(2, size=(40, n_labels)), rng.random(40)
    guess = rng.integers(3 if "ranking" in loss else 2, size=Y.shape)
    each = [loss_of([y], h, loss, **options)[0] for y, h in zip(Y, guess, strict=True)]
    actual = mean_loss(Y, guess, loss, sample_weight=weights, **options)
    assert actual == pytest.approx(np.average(each, weights=weights))


def test_normalised_ranking_loss_is_scikit_learns():
    rng = np.random.default_rng(0)
    Y, scores = rng.integers(2, size=(60, 4)), rng.integers(3, size=(60, 4))
    expected = label_ranking_loss(Y, scores)
    assert mean_loss(Y, scores, "ranking", penalty="normalised") == pytest.approx(expected)


@pytest.mark.parametrize("loss", LOSSES)
def test_frames_are_matched_by_name(loss):
    Y = pd.DataFrame({"a": ["yes", "no"], "b": ["no", "yes"]})
    assert mean_loss(Y, pd.DataFrame({"b": [0, 1], "a": [1, 0]}), loss) == 0


@pytest.mark.parametrize(
    "model",
    [
        OneVsRestClassifier(LogisticRegression()),
        MultiOutputClassifier(LogisticRegression()),
        RandomForestClassifier(5, random_state=0),
    ],
)
@pytest.mark.parametrize("n_labels", [2, 4])
def test_scorers_take_the_right_output_of_any_model(model, n_labels):
    X, Y = make_multilabel_classification(120, 5, n_classes=n_labels, random_state=0)
    model, X, Y = model.fit(X[:60], Y[:60]), X[60:], Y[60:]
    on = model.predict_proba(X)
    on = np.array(on)[:, :, 1].T if isinstance(on, list) else on
    for loss, options in SETTINGS:
        guess = on if "ranking" in loss else model.predict(X)
        expected = -mean_loss(Y, guess, loss, **options)
        assert scorer(loss, **options)(model, X, Y) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("prediction", "options", "message"),
    [
        ([[0, 1]], {}, "shape"),
        ([[0.3, 1], [0, 1]], {}, "value 0.3"),
        ([[np.nan, 1], [0, 1]], {"loss": "ranking"}, "NaN"),
        ([[0, 1], [0, 1]], {"sample_weight": [1]}, "sample_weight"),
    ],
)
def test_bad_input_is_named(prediction, options, message):
    with pytest.raises(InputError, match=message):
        mean_loss([[0, 1], [1, 1]], prediction, **options)
