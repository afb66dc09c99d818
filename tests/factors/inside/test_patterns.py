import numpy as np
import pandas as pd
import pytest

import ilf
from benchmarks import planted

N = 2000


def coins(*rates, seed=0):
    return np.random.default_rng(seed).random((len(rates), N)) < np.array(rates)[:, None]


def patterns(Y, **settings):
    found = ilf.decompose(None, pd.DataFrame(Y), **settings).patterns
    return list(found[["kind", "label", "labels"]].itertuples(index=False, name=None))


@pytest.fixture(scope="module")
def findings():
    a, flip, c, d, other = coins(0.2, 0.1, 0.2, 0.1, 0.3)
    Y = pd.DataFrame({"a": a, "b": a ^ flip, "c": c, "d": d})
    return Y.assign(healthy=~Y.any(axis=1), other=other)


def test_a_none_label_is_named_and_set_aside(findings):
    d = ilf.decompose(None, findings)
    assert patterns(findings) == [("none_of_the_others", "healthy", ("a", "b", "c", "d"))]
    assert "the rest fall apart into a factor of 2 labels and 2 lone labels" in d.summary()
    assert d.links.query("kind == 'test'")[["source", "target"]].values.tolist() == [["a", "b"]]
    assert set(d.links.query("kind == 'rule'")["source"]) == set("abcd")
    assert d.subgroups == (("a", "b"), ("c",), ("d",), ("healthy",), ("other",))
    assert d.splits["right"][0] == ("healthy",)


def test_a_none_label_survives_slips_and_gaps(findings):
    Y = findings.astype(float)
    Y.loc[::15, "healthy"] = Y.loc[::15, "other"]
    Y.loc[::7, "a"] = np.nan
    found = ilf.decompose(None, Y).patterns.iloc[0]
    known = Y.dropna()
    is_none, is_on = known[list("abcd")].sum(axis=1) == 0, known["healthy"] == 1
    assert found["share"] == pytest.approx((is_none & is_on).sum() / (is_none | is_on).sum())
    assert found["text"].startswith("'healthy' mostly means \"none of 4 others\"")


@pytest.mark.parametrize("test", ["auto", "sp-mi"])
def test_implications_skip_what_follows_from_others(test):
    animal, is_dog, is_small, is_cat = coins(0.5, 0.5, 0.4, 0.5)
    Y = {"animal": animal, "dog": animal & is_dog, "pug": animal & is_dog & is_small}
    Y |= {"hound": Y["dog"], "cat": animal & ~is_dog & is_cat}
    found = patterns(Y, test=test)
    assert found[0] == ("same", None, ("dog", "hound"))
    implied = {(label, *labels) for kind, label, labels in found if kind == "implies"}
    assert implied == {("pug", "dog"), ("dog", "animal"), ("cat", "animal")}
    assert ("exclusive", None, ("dog", "cat")) in found


def test_one_of_several_is_one_pattern():
    values = np.random.default_rng(0).integers(6, size=N)
    assert patterns(np.eye(6)[values]) == [("exactly_one", None, tuple(range(6)))]
    assert patterns(np.eye(6)[values][:, :3]) == [("exclusive", None, (0, 1, 2))]
    Y = np.maximum(np.eye(6)[values], coins(*[0.04] * 6).T)
    found = ilf.decompose(None, Y).patterns
    assert found["kind"].tolist() == ["exactly_one"]
    assert found["share"][0] == pytest.approx((Y.sum(axis=1) == 1).mean())


def test_copies_are_linked_and_are_no_tendency():
    d = ilf.decompose(None, np.repeat(coins(0.4).T, 8, axis=1))
    assert d.patterns["kind"].tolist() == ["same"]
    assert all(d.result.inside.through(0, copy) == () for copy in range(1, 8))


def test_empty_cells_by_chance_are_no_rule():
    assert patterns(coins(*[0.01] * 12, 0.99).T, alpha=0.9, correction=None) == []


def test_a_value_that_is_not_just_on_is_spelled():
    a, b = coins(0.3, 0.3)
    d = ilf.decompose(None, pd.DataFrame({"pet": np.where(a, "dog", "cat"), "walks": a | b}))
    assert d.patterns["text"].tolist() == [
        f"'pet=dog' implies 'walks', in all of its {a.sum()} rows."
    ]


@pytest.mark.parametrize(
    ("make", "is_named"),
    [
        (lambda: planted.grouped("latent", (10,), 1, 0, N), True),
        (lambda: planted.network("hub", 6, 0, "strong"), False),
        (lambda: planted.network("loops", 5, 0, "strong"), False),
        (lambda: planted.grouped("cliques", (4, 4), 0.3, 0), False),
    ],
    ids=["tendency", "star", "loop", "two groups"],
)
def test_a_shared_tendency_is_told_from_a_network(make, is_named):
    data = make()
    d = ilf.decompose(data.X, data.Y)
    assert len(d.factors) == 1
    assert ("One shared tendency" in d.summary()) == is_named
