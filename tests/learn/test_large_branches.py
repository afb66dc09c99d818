"""The learner's branches for many rows and many sets, reached by lowering their thresholds."""

import numpy as np
import pytest
from scipy import sparse

import ilf
from ilf.learn.joint import classifier, kernel, training

DATA = ilf.datasets.make_factors("discrete", 5400, (2, 2), n_features=8, random_state=0)
X, Y = DATA.X.to_numpy(), DATA.Y.to_numpy()


@pytest.mark.parametrize(
    "limits",
    [
        {"_MOST_ROWS_FOR_FOLDS": 1000},
        {"MOST_ROWS": 1400},
        {"MOST_SETS": 6, "MOST_ROWS": 1400},
        {"_MOST_SPARSE_KERNEL_ROWS": 1000, "MOST_ROWS": 1400},
    ],
    ids=lambda limits: next(iter(limits)),
)
def test_accuracy_holds_past_each_threshold(limits, monkeypatch):
    monkeypatch.setattr(kernel, "MOST_ROWS", 500)
    for name, value in limits.items():
        monkeypatch.setattr(classifier if hasattr(classifier, name) else training, name, value)
    features = X
    if "_MOST_SPARSE_KERNEL_ROWS" in limits:
        noise = np.random.default_rng(0).random((len(X), 60)) < 0.01
        features = sparse.csr_array(np.c_[X, noise])
    train, test = slice(4400), slice(4400, None)
    model = ilf.JointClassifier().fit(features[train], Y[train])
    seen = slice(limits.get("MOST_ROWS", 4400))
    peer = ilf.PowersetClassifier().fit(X[seen], Y[seen])
    assert model.score(features[test], Y[test]) > peer.score(X[test], Y[test]) - 0.03
    assert len(model.model_.sets) <= limits.get("MOST_SETS", 16)
    assert (model.predict_distribution(features[test]).probability(Y[test]) > 0).all()
