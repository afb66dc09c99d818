"""Labels of more than two values, ordered or not; and lists of tags."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import ilf
from ilf._utils.parallel import Workers
from ilf.data.sample import Sample
from ilf.independence import ExactTest
from ilf.marginals import BuiltIn
from tests.factors.populations import frames, partition, true_factors


def cut_up(score, n_values):
    return np.searchsorted(np.quantile(score, np.arange(1, n_values) / n_values), score)


@pytest.fixture(scope="module")
def data():
    """Synthetic: "grade" falls with "stage"; "colour" and "flag" follow the ends of "size"."""
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=2000), rng.normal(size=(6, 2000))
    stage, size = cut_up(x + noise[0], 4), cut_up(noise[1], 5)
    labels = {
        "stage": stage + 1,
        "grade": pd.Categorical.from_codes(
            cut_up(x - noise[0] + 2 * noise[2], 3), ["low", "mid", "high"], True
        ),
        "size": size,
        "colour": np.array(["red", "blue", "green"])[cut_up(np.abs(size - 2) + 2 * noise[3], 3)],
        "flag": np.abs(size - 2) + 2 * noise[4] > 1,
        "alone": cut_up(x + noise[5], 6),
    }
    return pd.DataFrame({"x": x}), pd.DataFrame(labels)


@pytest.fixture(scope="module")
def d(data):
    return ilf.decompose(*data)


@pytest.mark.parametrize(
    "settings",
    [{}, {"method": "sequential"}, {"method": "intersection"}, {"boundary": "hpc"}],
    ids=str,
)
def test_trends_and_other_patterns_are_found(data, settings):
    X, Y = data
    for labels in Y, Y.mask(np.random.default_rng(1).random(Y.shape) < 0.1):
        found = ilf.decompose(X, labels, **settings)
        assert found.factors == (("size", "colour", "flag"), ("stage", "grade"), ("alone",))
        assert found.boundaries["alone"] == ("x",)


def test_only_a_trend_has_a_sign(d):
    signs = {frozenset(ends): sign for *ends, sign in d.graph.edges(data="sign")}
    assert signs[frozenset(["stage", "grade"])] == -1
    assert signs[frozenset(["size", "flag"])] == signs[frozenset(["size", "colour"])] == 0
    assert "with 4 and 'low' going together" in d.explain("stage", "grade")


def test_the_effect_is_the_tables_first_canonical_correlation(d, data):
    shares = pd.crosstab(data[1]["size"], data[1]["colour"], normalize=True).to_numpy()
    scaled = shares / np.sqrt(np.outer(shares.sum(axis=1), shares.sum(axis=0)))
    expected = np.linalg.svd(scaled, compute_uv=False)[1]
    assert d.graph.edges["size", "colour"]["effect"] == pytest.approx(expected, abs=0.01)


def test_the_level_holds_with_rare_values():
    rng = np.random.default_rng(0)
    labels = rng.choice(5, (400, 30), p=[0.8, 0.15, 0.03, 0.012, 0.008])
    frame = pd.DataFrame(labels).astype(pd.CategoricalDtype(range(5)))
    p = ilf.decompose(None, frame).pairs["p_value"]
    assert (p < 0.05).mean() < 0.05
    assert p.min() > 0.05 / len(p)


def test_the_label_models_give_each_value_its_probability():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, 1))
    truth = softmax(x * [0, 1, -1, 0.5], axis=1)
    y = (truth.cumsum(axis=1)[:, :-1] < rng.random((4000, 1))).sum(axis=1)
    models = BuiltIn().held_out(Sample.from_data(x, np.array(list("abcd"))[y]), 0, Workers())
    assert np.abs(models.value_probabilities(0).T - truth).mean() < 0.02


def test_codes_and_files_keep_the_users_spelling(d, data, tmp_path):
    d.save(tmp_path / "factors.json")
    again, Y = ilf.Decomposition.load(tmp_path / "factors.json"), data[1]
    assert again.decode(d.encode(Y)).to_numpy().tolist() == Y.to_numpy().tolist()
    (stage, grade), rows = next(iter(Y[["stage", "grade"]].value_counts().items()))
    assert again.label_sets(["stage", "grade"]).loc[0].tolist() == [
        (f"stage={stage}", f"grade={grade}"),
        rows,
    ]
    pd.testing.assert_frame_equal(again.correlations, d.correlations)
    with pytest.raises(ilf.InputError, match="'colour' has the value 'pink' in row 1"):
        d.encode(Y.assign(colour="pink"))


def table_of_three_values(rng):
    """Four labels and a feature. Each is fresh, a noisy function, or a sum of two modulo 3."""
    table = {(): 1}
    for v in range(5):
        kind, parents = (
            rng.choice(["fresh", "function", "sum"]) if v else "fresh",
            rng.permutation(v),
        )
        odds, grown = rng.integers(1, 4, (3, 3)), {}
        for (row, weight), value in product(table.items(), range(3)):
            if kind == "sum":
                share = int(value == sum(row[u] for u in parents[:2]) % 3)
            else:
                own = odds[row[parents[0]] if kind == "function" else 0]
                share = 4 if kind == "fresh" else int(own[value] * 2520 // own.sum())
            if share:
                grown[(*row, value)] = weight * share
        table = grown
    order = rng.permutation(5)
    return {tuple(row[v] for v in order): weight for row, weight in table.items()}


@pytest.mark.parametrize("method", ["sequential", "exhaustive"])
def test_the_exact_rules_equal_brute_force(method):
    sizes = set()
    for seed in range(25):
        table = table_of_three_values(np.random.default_rng(seed))
        X, Y = frames(list(table), 4)
        found = ilf.decompose(
            X, Y.astype("category"), method=method, test=ExactTest(list(table.values()))
        )
        assert partition(found.factors) == true_factors(table, 4)
        sizes.add(len(found.factors))
    assert len(sizes) > 2


def test_lists_of_tags():
    tags = [["cat", "pet"], [], ["cat", "pet", "old"], ["old"]] * 20
    for Y in tags, pd.Series(tags), list(map(set, tags)):
        assert ilf.decompose(None, Y).factors == (("cat", "pet"), ("old",))
