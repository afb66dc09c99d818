import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax
from sklearn.linear_model import Ridge

from ilf.data.design import as_dense, compact
from ilf.data.label_sets import label_sets
from ilf.learn.joint.base_learners import TrainingRows
from ilf.learn.joint.kernel import KernelLearner
from ilf.learn.joint.set_softmax import fit_set_softmax, set_members


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(400, 6)) * (rng.random((400, 6)) < 0.8)).astype(np.float32)
    return X, (2 * X[:, :3] + rng.logistic(size=(400, 3)) > 0).astype(np.uint8)


@pytest.mark.parametrize("kind", ["dense", "sparse"])
def test_the_kernel_model_is_a_ridge_on_nystroem_features(problem, kind):
    X, Y = problem
    X = compact(sparse.csr_array(X)) if kind == "sparse" else X
    Y = Y[:300]
    found = label_sets(Y)
    weights = np.linspace(0.2, 1.8, 300, dtype=np.float32)
    given = {"weights": weights, "codes": found.codes, "members": set_members(found.sets)}
    train = TrainingRows(Y, X[:300], np.zeros(6, bool), tuple(range(9)), targets=Y, **given)
    model = KernelLearner(ridge=0.5).fit(train)

    landmarks = as_dense(model.landmarks)
    gram = np.exp(-cdist(landmarks, landmarks) / model.width) + 0.01 * np.eye(len(landmarks))
    similarities = np.exp(-cdist(as_dense(model.metric.apply(X)), landmarks) / model.width)
    features = similarities @ np.linalg.inv(np.linalg.cholesky(gram)).T
    peer = Ridge(0.5).fit(features[:300], Y, sample_weight=weights)
    np.testing.assert_allclose(
        model.predict(X[300:])[:, :3], peer.predict(features[300:]), atol=3e-3
    )


def test_set_softmax_matches_a_plain_optimiser(problem):
    X, Y = problem
    sets, counts, codes = label_sets(Y)

    def scores(flat):
        return (X @ flat[:18].reshape(6, 3) + flat[18:21]) @ sets.T + np.log(counts) + flat[21:]

    def loss(flat):
        prior = np.repeat([2, 0.01, 0.3], [18, 3, len(sets)]) @ flat**2 / 2
        return prior - log_softmax(scores(flat), axis=1)[np.arange(len(X)), codes].sum()

    peer = softmax(scores(optimize.minimize(loss, np.zeros(21 + len(sets))).x), axis=1)
    model = fit_set_softmax(X, codes, set_members(sets), np.ones(len(X), np.float32), 2.0)
    found = softmax(model.set_scores(X, set_members(sets)).T, axis=1)
    assert np.abs(found - peer).max() < 0.03
