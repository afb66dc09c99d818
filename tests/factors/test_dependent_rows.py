"""Groups, sampling weights, large categories, and a user's own probabilities."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ilf
from ilf._utils.parallel import Workers
from ilf.data.sample import Sample
from ilf.marginals import BuiltIn

LONE = 10


def draw(logits, rng):
    """Synthetic labels, of which only the first two depend on each other."""
    noise = rng.logistic(size=logits.shape)
    noise[:, 1] = np.where(rng.random(len(noise)) < 0.6, noise[:, 0], noise[:, 1])
    return noise < logits


def edges(d):
    return d.edges[["source", "target"]].to_numpy().tolist()


@pytest.mark.parametrize("base", [0, -2.5], ids=["common", "rare"])
@pytest.mark.parametrize("spread", [0, 1.3], ids=["equal", "unequal"])
def test_subjects_own_effects_make_no_edge(base, spread):
    rng = np.random.default_rng(1)
    groups = np.arange(200).repeat(np.ceil(rng.lognormal(2.8 - spread, spread, 200)).astype(int))
    groups = rng.permutation(groups)  # in runs, they would pass for drift
    X = rng.normal(size=(len(groups), 2))
    Y = draw(base + X[:, :1] + 1.5 * rng.normal(size=(200, LONE))[groups], rng)
    d = ilf.decompose(X, Y, groups=groups)
    assert edges(d) == [[0, 1]]
    assert "in 200 groups" in d.summary()
    assert (d.pairs["p_value"][1:] < 0.05).sum() <= 5
    if base == 0:  # rare labels seldom meet often enough to show it
        assert (ilf.decompose(X, Y).pairs["p_value"][1:] < 0.05).sum() > 5
    assert ilf.check_assumptions(X, Y, d, groups=groups).ok
    with pytest.raises(ilf.InputError, match="made with groups"):
        ilf.check_assumptions(X, Y, d)


def test_groups_hold_with_gaps_and_several_values():
    rng = np.random.default_rng(0)
    groups = np.arange(150).repeat(12)
    scores = 2 * rng.normal(size=(150, 6))[groups] + rng.normal(size=(1800, 6))
    scores[:, 1] += scores[:, 0]
    Y = pd.DataFrame(np.digitize(scores, [-1.5, 0, 1.5])).mask(rng.random((1800, 6)) < 0.2)
    assert edges(ilf.decompose(rng.normal(size=(150, 2))[groups], Y, groups=groups)) == [[0, 1]]


def test_a_subject_is_not_memorised():
    rng = np.random.default_rng(0)
    groups = np.arange(100).repeat(8)
    X, Y = rng.normal(size=(100, 20))[groups], (rng.random((100, 3)) < 0.5)[groups]
    p = BuiltIn().held_out(Sample.from_data(X, Y, groups=groups), 0, Workers()).p.T
    assert -np.log(np.where(Y, p, 1 - p)).mean() > 0.64


def test_weights_undo_sampling_by_the_labels():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, 2))
    Y = draw(np.tile(X[:, :1] - 2, 5), rng)
    weights = np.where(Y[:, 2] | Y[:, 3], 3, 30)
    rows = rng.random(len(X)) < 1 / weights
    assert [2, 3] in edges(ilf.decompose(X[rows], Y[rows]))
    d = ilf.decompose(X[rows], Y[rows], sample_weight=weights[rows])
    assert edges(d) == [[0, 1]]
    assert d.edges["effect"][0] == pytest.approx(0.6, abs=0.1)
    scaled = ilf.decompose(X[rows], Y[rows], sample_weight=1e6 * weights[rows])
    np.testing.assert_allclose(scaled.pairs["p_value"], d.pairs["p_value"], rtol=1e-2)


def test_rows_of_no_weight_do_not_count():
    rng = np.random.default_rng(0)
    Y = rng.random((600, 2)) < 0.5
    Y[300:, 1] = Y[300:, 0]
    d = ilf.decompose(None, Y, sample_weight=np.arange(600) < 300)
    assert (d.n_rows, len(d.edges)) == (300, 0)


@pytest.mark.parametrize(
    "settings",
    [{"test": "sp-mi"}, {"test": "exact"}, {"method": "dag"}, {"boundary": "hpc"}],
    ids=str,
)
@pytest.mark.parametrize("argument", ["groups", "sample_weight"])
def test_what_cannot_use_groups_or_weights_refuses_them(settings, argument):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(200, 2)), rng.random((200, 2)) < 0.5
    with pytest.raises(ilf.InputError, match=r"groups|weights"):
        ilf.decompose(X, Y, **settings, **{argument: 1 + np.arange(200) // 2})


@pytest.mark.parametrize(("n_levels", "n_rows"), [(2000, 6000), (60, 1500)])
def test_a_large_category_is_really_conditioned_on(n_levels, n_rows):
    rng = np.random.default_rng(0)
    level, x = rng.integers(n_levels, size=n_rows), rng.normal(size=n_rows)
    Y = draw(np.tile((x + 2 * rng.normal(size=n_levels)[level])[:, None], 6), rng)
    d = ilf.decompose(pd.DataFrame({"x": x, "postcode": pd.Categorical(level)}), Y)
    assert edges(d) == [[0, 1]]
    assert (d.pairs["p_value"][1:] < 0.05).sum() <= 2
    assert set(d.boundaries[3]) == {"x", "postcode"}


@pytest.mark.parametrize(
    "distort", [lambda z: expit(z / 3), lambda z: expit(3 * z) ** 2, lambda z: expit(z) / 2]
)
def test_poor_calibration_makes_no_edge(distort):
    rng = np.random.default_rng(0)
    logits = 1.5 * rng.normal(size=(3000, 1)) + rng.normal(size=(3000, 6)) - 1
    d = ilf.decompose(None, draw(logits, rng), probabilities=distort(logits))
    assert edges(d) == [[0, 1]]
    assert "dependence that this model misses" in d.summary()


def test_probabilities_are_matched_by_name_and_checked():
    rng = np.random.default_rng(0)
    logits = pd.DataFrame(rng.normal(size=(500, 3)) * [0.1, 1, 3], columns=list("abc"))
    Y, P = draw(logits, rng), expit(logits)
    fit = ilf.decompose(None, Y, probabilities=P[["c", "a", "b"]]).label_fit
    assert fit["auc"].is_monotonic_increasing
    for wrong, message in [
        (logits, "from 0 to 1"),
        (P[:9], "9 rows"),
        (P[["a", "b"]], "missing: 'c'"),
    ]:
        with pytest.raises(ilf.InputError, match=message):
            ilf.decompose(None, Y, probabilities=wrong)
    with pytest.raises(ilf.InputError, match="sp-mi test cannot use a model's probabilities"):
        ilf.decompose(None, Y, probabilities=P, test="sp-mi")
    with pytest.warns(UserWarning, match="training rows"):
        d = ilf.decompose(None, Y, probabilities=0.7 * Y + 0.3 * P)
    assert "training rows" in d.warnings[0]
