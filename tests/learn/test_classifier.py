"""Which blocks `ILFClassifier` trains, and what it predicts from them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import label_ranking_loss
from sklearn.multioutput import ClassifierChain

import ilf
from ilf import ChainClassifier, ILFClassifier, JointClassifier, PowersetClassifier

DATA = ilf.datasets.make_factors(
    "linear", 900, (2, 2, 1), n_features=12, strength=4, random_state=1
)
X, Y, LATER = DATA.X[:600], DATA.Y[:600], DATA.X[600:]
BASE = LogisticRegression()


@pytest.fixture(scope="module")
def found():
    return ilf.decompose(X, Y)


@pytest.mark.parametrize(
    ("estimator", "alone"),
    [
        (None, JointClassifier()),
        (BASE, PowersetClassifier(BASE)),
        (ChainClassifier(), ChainClassifier()),
    ],
)
def test_components_are_trained_one_by_one_on_all_features(estimator, alone):
    order = ["y0", "y2", "y4", "y1", "y3"]
    model = ILFClassifier(estimator, blocks="components", n_jobs=2).fit(X, Y[order])
    assert model.blocks_ == model.decomposition_.factors == DATA.factors
    assert model.block_features_ == (None,) * 3
    p = model.predict_proba(LATER)
    for block in map(list, model.blocks_):
        expected = alone.fit(X, Y[block]).predict_proba(LATER)
        assert_allclose(p[:, [order.index(label) for label in block]], expected, atol=1e-4)


class OwnLearner:
    """A joint learner that is no scikit-learn estimator."""

    def fit(self, X, Y):
        self.chain = ChainClassifier(BASE).fit(X, Y)

    def predict_distribution(self, X):
        return self.chain.predict_distribution(X)


def test_any_object_with_a_distribution_is_a_joint_learner():
    own = OwnLearner()
    p, expected = (
        ILFClassifier(learner, decomposer=DATA.factors).fit(X, Y).predict_proba(LATER)
        for learner in (own, ChainClassifier(BASE))
    )
    assert_allclose(p, expected)
    assert vars(own) == {}


def test_auto_keeps_true_factors_apart(found):
    model = ILFClassifier(BASE).fit(X, Y)
    assert model.decomposition_.pairs["p_value"].equals(found.pairs["p_value"])
    assert model.blocks_ == DATA.factors
    assert model.summary().startswith("3 blocks. Held-out rows clearly favour them")


def test_auto_joins_what_the_tests_left_apart():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(900, 2))
    labels = np.eye(4, dtype=int)[(rng.gumbel(size=(900, 4)) + features[:, [0, 1, 0, 1]]).argmax(1)]
    blind = ilf.ILFDecomposer(min_effect=1)
    auto, apart = (
        ILFClassifier(BASE, decomposer=blind, blocks=blocks).fit(features[:500], labels[:500])
        for blocks in ("auto", "components")
    )
    assert auto.decomposition_.factors == apart.blocks_ == ((0,), (1,), (2,), (3,))
    assert auto.blocks_ == ((0, 1, 2, 3),)
    assert "were joined" in auto.summary()
    assert (
        auto.score(features[500:], labels[500:]) > apart.score(features[500:], labels[500:]) + 0.1
    )


def test_auto_restricts_a_block_to_its_features():
    rng = np.random.default_rng(0)
    causes = ["x7", "x3", "x10", "x0"]
    labels = (X[causes] + rng.logistic(0, 0.5, (600, 4)) > 0).set_axis(list("dbca"), axis=1)
    model = ILFClassifier(BASE).fit(X, labels)
    assert model.blocks_ == (("d",), ("b",), ("c",), ("a",))
    restricted = {j: kept for j, kept in enumerate(model.block_features_) if kept is not None}
    assert len(restricted) >= 2
    for j, kept in restricted.items():
        assert causes[j] in kept and len(kept) <= 3
        blanked = LATER.assign(**{name: 0.0 for name in X if name not in kept})
        assert_array_equal(model.predict_proba(blanked)[:, j], model.predict_proba(LATER)[:, j])


@pytest.mark.parametrize("partition", [[["y3", "y0"], ["y1", "y2", "y4"]], [(3, 0), {1, 2, 4}]])
def test_a_partition_is_trained_as_given(partition):
    model = ILFClassifier(BASE, decomposer=partition).fit(X, Y)
    assert model.decomposition_ is None
    assert model.blocks_ == (("y0", "y3"), ("y1", "y2", "y4"))
    assert [table.labels for table in model.predict_distribution(X).tables] == [(0, 3), (1, 2, 4)]


def test_a_finished_decomposition_goes_by_name(found):
    model = ILFClassifier(BASE, decomposer=found).fit(X, Y.iloc[:, ::-1])
    assert model.decomposition_ is found
    assert model.blocks_ == (("y3", "y2"), ("y1", "y0"), ("y4",))
    with pytest.raises(ilf.InputError, match="'y4'"):
        model.fit(X, Y.rename(columns={"y4": "other"}))


def test_without_names_on_both_sides_a_decomposition_goes_by_position(found):
    arrays = X.to_numpy(), Y.to_numpy()
    unnamed = ILFClassifier(BASE, decomposer=found).fit(*arrays)
    named = ILFClassifier(BASE, decomposer=ilf.decompose(*arrays)).fit(X, Y)
    assert (unnamed.blocks_, named.blocks_) == (((0, 1), (2, 3), (4,)), DATA.factors)


@pytest.mark.parametrize(
    ("loss", "beta"), [("subset_zero_one", 1), ("hamming", 1), ("f1", 1), ("f1", 3), ("jaccard", 1)]
)
def test_predict_minimises_the_loss(loss, beta):
    model = ILFClassifier(BASE, decomposer=DATA.factors, loss=loss, beta=beta).fit(X, Y)
    sets, distribution = np.array(list(np.ndindex((2,) * 5))), model.predict_distribution(LATER)
    table = np.column_stack([distribution.probability(values) for values in sets])
    both, true, said = sets @ sets.T, sets.sum(axis=1)[:, None], sets.sum(axis=1)
    wrong = true + said - 2 * both
    missed = beta**2 * (true - both) + said - both
    losses = {
        "subset_zero_one": wrong > 0,
        "hamming": wrong,
        "f1": missed / np.maximum(beta**2 * true + said, 1),
        "jaccard": wrong / np.maximum(wrong + both, 1),
    }
    assert_array_equal(model.predict(LATER), sets[(table @ losses[loss]).argmin(axis=1)])


def test_a_ranking_loss_gives_scores_and_can_still_be_scored():
    model = ILFClassifier(BASE, decomposer=DATA.factors).fit(X, Y)
    scores = model.set_params(loss="ranking").predict(LATER)
    assert_array_equal(scores.argsort(axis=1), model.predict_proba(LATER).argsort(axis=1))
    assert model.score(X, Y) == pytest.approx(1 - label_ranking_loss(Y, model.predict(X)))


def test_rows_predicted_in_chunks_keep_their_order(monkeypatch):
    model = ILFClassifier(BASE, decomposer=DATA.factors).fit(X, Y)
    whole = model.predict_proba(LATER)
    monkeypatch.setattr("ilf.data.chunks.CELLS", 1)
    assert_allclose(model.predict_proba(LATER), whole)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"blocks": "all"}, "blocks must be"),
        ({"loss": "l2"}, "loss must be"),
        ({"beta": 2}, "beta applies"),
        ({"decomposer": "composition"}, "decomposer must be"),
        ({"estimator": ILFClassifier()}, "not an ILFClassifier"),
        ({"estimator": "forest"}, "must be a scikit-learn classifier"),
        ({"estimator": LinearRegression()}, "must be a scikit-learn classifier"),
        ({"estimator": ClassifierChain(BASE)}, "classifier of one target"),
        ({"estimator": LogisticRegression}, r"LogisticRegression\(\)"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ilf.InputError, match=message):
        ILFClassifier(**settings).fit(X[:40], Y[:40])


def test_a_subclass_of_a_learner_keeps_its_own_fit_and_distribution():
    calls = []

    class Watched(ilf.PowersetClassifier):
        def fit(self, X, y, sample_weight=None):
            calls.append("fit")
            return super().fit(X, y, sample_weight)

        def predict_distribution(self, X):
            calls.append("predict")
            return super().predict_distribution(X)

    features, labels = [[0], [1], [8], [9]], [[0, 1], [0, 1], [1, 0], [1, 0]]
    model = ilf.ILFClassifier(Watched(), decomposer=[[0], [1]]).fit(features, labels)
    assert model.predict(features).tolist() == labels
    assert calls == ["fit", "fit", "predict", "predict"]


def test_the_distribution_reads_a_target_in_its_own_spelling():
    features, target = [[0], [1], [8], [9]], ["spam", "spam", "ham", "ham"]
    model = ilf.PowersetClassifier().fit(features, target)
    found = model.predict_distribution(features).probability(model.predict(features))
    np.testing.assert_allclose(found, model.predict_proba(features).max(axis=1))


def test_a_doubtful_split_leaves_the_learner_as_it_is_alone():
    features, labels = X[:60], Y[:60]
    model = ILFClassifier().fit(features, labels)
    assert len(model.decomposition_.factors) > 1 == len(model.blocks_)
    alone = JointClassifier().fit(features, labels)
    assert_allclose(model.predict_proba(LATER), alone.predict_proba(LATER), atol=1e-6)


def test_two_unrelated_halves_are_split_with_their_rare_labels():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(900, 16))
    rarity = np.array([0, 0, 0, 0, 0, 0, 0, 2.5])
    scores = rng.gumbel(size=(900, 2, 8)) + 2 * features.reshape(900, 2, 8) - rarity
    labels = np.eye(8, dtype=int)[scores.argmax(axis=2)].reshape(900, 16)
    model = ILFClassifier(BASE).fit(features, labels)
    assert model.blocks_ == (tuple(range(8)), tuple(range(8, 16)))


def test_weak_ties_among_many_labels_share_one_chain():
    rng = np.random.default_rng(0)
    labels = rng.logistic(size=(200, 40)) + 0.7 * rng.normal(size=(200, 1)) > 0
    model = ILFClassifier().fit(X[:200], labels)
    assert len(model.decomposition_.factors) > 20 and len(model.blocks_) == 1


def test_rare_lone_labels_are_learned_together(tmp_path):
    rng = np.random.default_rng(0)
    log_odds = 1.5 * DATA.X.to_numpy()[:, rng.integers(12, size=30)] - 2.5
    labels = log_odds + rng.logistic(size=log_odds.shape) > 0
    model = ILFClassifier(decomposer=ilf.ILFDecomposer(min_effect=1)).fit(X[:300], labels[:300])
    ilf.save_model(model, tmp_path / "model.ilf")
    p = ilf.load_model(tmp_path / "model.ilf").predict_distribution(LATER)
    assert np.abs(p.marginals() - 1 / (1 + np.exp(-log_odds[600:]))).mean() < 0.04


def test_a_decompositions_subgroups_are_a_partition(found):
    assert ILFClassifier(BASE, decomposer=found.subgroups).fit(X, Y).blocks_ == found.subgroups
