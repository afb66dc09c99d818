"""No false edge under the defaults, on synthetic data whose true graph is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit

import ilf
from ilf.independence import ResidualTest
from ilf.independence.residual.model_error import ModelError
from ilf.marginals import BuiltIn

N_RUNS = 10


def edges(X, Y, **arguments):
    """With a test object of its own models, a small table is not cross-fitted again."""
    d = ilf.decompose(X, Y, test=ResidualTest(BuiltIn()), **arguments)
    return set(zip(d.edges["source"], d.edges["target"], strict=True))


def drawn(logits, rng):
    return rng.random(logits.shape) < expit(logits)


def sharp_checkers(seed):
    """Six labels share an effect with sharp edges, which the models learn only in part."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(900, 6))
    effect = np.sign(X[:, 0] * X[:, 1]) + np.sign(X[:, 2] * X[:, 3])
    return X, drawn(np.outer(effect, rng.uniform(1, 2, 6)), rng)


def test_the_error_rate_holds_with_features_and_needs_the_allowance(monkeypatch):
    assert sum(bool(edges(*sharp_checkers(seed))) for seed in range(N_RUNS)) <= 1
    monkeypatch.setattr(ModelError, "allow_for", lambda self, total, variance: total)
    assert sum(bool(edges(*sharp_checkers(seed))) for seed in range(4)) >= 3


def test_features_that_matter_only_as_a_product_of_three_are_found():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 15))
    Y = drawn(np.outer(np.tanh(X[:, 2] * X[:, 5] * X[:, 9]), np.full(5, 4)), rng)
    d = ilf.decompose(X, Y)
    assert len(d.edges) == 0
    assert {2, 5, 9} <= set(d.features(d.labels))


def with_one_tie(logits, rng):
    """Only the first two labels depend on each other."""
    Y = drawn(logits, rng)
    Y[:, 1] = drawn(logits[:, 1] + 2.5 * (Y[:, 0] - 0.5), rng)
    return Y


@pytest.mark.parametrize("as_frame", [False, True])
def test_blank_features_make_no_edge_and_hide_none(as_frame):
    found = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(800, 3))
        X[:, 0] = X[:, 0].round()
        Y = with_one_tie(np.tile(2.5 * X[:, :1] + X[:, 1:2], 4), rng)
        X = np.where(rng.random(X.shape) < 0.2, np.nan, X)
        found.append(edges(pd.DataFrame(X).astype({0: "category"}) if as_frame else X, Y))
    assert found.count({(0, 1)}) >= 4


def walks(rng):
    steps = rng.normal(size=(800, 4)).cumsum(axis=0)
    return 1.5 * (steps - steps.mean(axis=0)) / steps.std(axis=0)


def states(rng):
    """Each label switches between two states about every 25 rows."""
    return 5 * ((rng.random((800, 4)) < 0.04).cumsum(axis=0) % 2 - 0.5)


@pytest.mark.parametrize("drift", [walks, states])
def test_drift_along_the_rows_makes_no_edge_and_hides_none(drift):
    found = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(800, 2))
        found.append(edges(X, with_one_tie(X[:, :1] + drift(rng), rng)))
    assert found.count({(0, 1)}) >= 4


def test_drift_is_taken_out_beside_a_burst_and_a_large_category():
    found = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        town = rng.integers(40, size=800)
        Y = drawn(walks(rng) + rng.normal(size=40)[town, None], rng)
        burst = np.arange(800) // 15 == 20
        found.append(edges(pd.DataFrame({"town": pd.Categorical(town)}), np.c_[Y, burst]))
    assert found.count(set()) >= 2


def test_a_note_names_the_labels_that_drift():
    rng = np.random.default_rng(0)
    logits = np.c_[np.zeros(800), 3 * np.sin(np.arange(800) / 40), np.zeros(800)]
    Y = pd.DataFrame(drawn(logits, rng), columns=["z", "a", "m"])
    (note,) = ilf.decompose(None, Y).warnings
    assert note.startswith("Drift along the rows in 'a':")
    assert not ilf.decompose(None, Y.iloc[rng.permutation(800)]).warnings


@pytest.mark.parametrize(("run", "n_rows"), [(1, 300), (1, 298), (10, 300)])
def test_rows_that_are_copied_again_and_again_keep_their_odds_ratio(run, n_rows):
    cycle = np.repeat([[0, 0], [0, 0], [0, 1], [1, 0], [1, 1], [1, 1]], run, axis=0)
    d = ilf.decompose(None, np.tile(cycle, (50, 1))[:n_rows])
    assert d.edges["odds_ratio"].tolist() == pytest.approx([4], rel=0.05)


def test_a_sparse_feature_may_be_the_outer_sort_key():
    rng = np.random.default_rng(0)
    site = rng.integers(8, size=1000)
    Y = with_one_tie(np.zeros((1000, 3)), rng)
    order = np.lexsort((Y[:, 0], site))
    assert edges(sparse.csr_array(site[order, None]), Y[order]) == {(0, 1)}


@pytest.mark.parametrize(
    "keys", [["y0"], ["y4", "y1"], "all", "count", "text", ["site", "y0"]], ids=str
)
def test_a_table_sorted_by_its_labels_gives_the_factors_of_the_shuffled_one(keys):
    data = ilf.datasets.make_factors("linear", 1200, (3, 2, 1), n_features=7, random_state=1)
    X = data.X.assign(site=np.arange(1200) % 8)
    table = X.join(data.Y).assign(
        count=data.Y.sum(axis=1), text=data.Y.astype(str).sum(axis=1).str[::-1]
    )
    order = table.sort_values(list(data.Y) if keys == "all" else keys, kind="stable").index
    assert ilf.decompose(X.loc[order], data.Y.loc[order]).factors == data.factors


@pytest.mark.parametrize("method", ["composition", "sequential"])
def test_a_noisy_parity_of_three_is_one_factor(method):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 2))
    Y = drawn(X @ rng.normal(size=(2, 12)) / 2, rng)
    Y[:, [2, 7]] = rng.random((1000, 2)) < 0.5
    Y[:, 9] = Y[:, 2] ^ Y[:, 7] ^ (rng.random(1000) < 0.2)
    d = ilf.decompose(X, Y, method=method)
    assert d.factors[0] == (2, 7, 9) and len(d.factors) == 10
    assert {(e.source, e.target, *e.witness) for e in d.edges.itertuples()} == {
        (2, 7, 9),
        (2, 9, 7),
        (7, 9, 2),
    }


def test_two_copies_and_a_label_that_shares_their_features_make_no_triple():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 2))
    Y = drawn(np.tile(2 * X[:, :1] - 1, 2), rng)
    assert edges(X, Y[:, [0, 0, 1]]) == {(0, 1)}


def copies_and_another():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3))
    a = drawn(X[:, 0], rng)
    return X, np.c_[a, a, rng.random(600) < 0.5]


def test_one_huge_group_does_not_hide_an_edge():
    assert edges(*copies_and_another(), groups=np.r_[np.zeros(400), 1:201]) == {(0, 1)}


@pytest.mark.filterwarnings("ignore:There are only")
@pytest.mark.parametrize(
    "design", [{"sample_weight": np.r_[200, np.ones(599)]}, {"groups": np.arange(600) % 2}]
)
def test_a_pair_that_the_design_leaves_no_power_for_is_not_judged(design):
    d = ilf.decompose(*copies_and_another(), **design)
    assert not d.pairs["judged"].any()
    assert any("Could not judge" in warning for warning in d.warnings)


def test_with_groups_rows_of_weight_zero_are_rows_left_out():
    rng = np.random.default_rng(0)
    X, Y = copies_and_another()
    groups = rng.integers(150, size=600)
    weights = rng.integers(3, size=600)
    kept = weights > 0
    with_zeros = ilf.decompose(X, Y, groups=groups, sample_weight=weights)
    without = ilf.decompose(
        X[kept], Y[kept], groups=groups[kept], sample_weight=1e-3 * weights[kept]
    )
    np.testing.assert_allclose(with_zeros.pairs["p_value"], without.pairs["p_value"], rtol=1e-3)
