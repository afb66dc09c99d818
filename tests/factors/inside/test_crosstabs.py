import numpy as np
import pandas as pd
import pytest

import ilf


@pytest.fixture(scope="module")
def answers():
    rng = np.random.default_rng(0)
    x = rng.random(3000) < 0.5
    hidden = rng.normal(size=3000)
    sizes = np.array(["s", "m", "l"])[np.digitize(x + hidden + rng.normal(size=3000), [0, 1.5])]
    Y = pd.DataFrame({"size": pd.Categorical(sizes, ["xs", "s", "m", "l"], ordered=True)})
    Y["pet"] = np.array(["cat", "dog", "eel"])[
        np.digitize(x - hidden + rng.normal(size=3000), [0, 1])
    ]
    Y["falls"] = np.where(rng.random(3000) < 0.2, np.nan, x + hidden + rng.normal(size=3000) > 1)
    weights = rng.uniform(1, 5, 3000)
    return ilf.decompose(x[:, None], Y, sample_weight=weights), Y.assign(x=x, w=weights)


@pytest.mark.parametrize("other", ["pet", "falls"])
def test_observed_and_expected_count_the_same_weighted_rows(answers, other):
    d, rows = answers
    rows = rows.assign(w=rows["w"] / rows["w"].mean()).dropna(subset=other)
    tables = [pd.crosstab(r["size"], r[other], r["w"], aggfunc="sum") for _, r in rows.groupby("x")]
    tables = [table.loc[["s", "m", "l"]].to_numpy() for table in tables]
    stratified = sum(np.outer(t.sum(axis=1), t.sum(axis=0)) / t.sum() for t in tables)
    found = d.crosstab("size", other)
    assert found["source_value"].unique().tolist() == ["s", "m", "l"]
    assert found["observed"].tolist() == pytest.approx(sum(tables).ravel(), rel=1e-4)
    assert found["expected"].tolist() == pytest.approx(stratified.ravel(), rel=0.05)


def test_the_first_values_are_the_reference_either_way_round(answers):
    table = answers[0].crosstab("size", "pet")
    is_reference = (table["source_value"] == "s") | (table["target_value"] == "cat")
    assert table["odds_ratio"].isna().equals(is_reference)
    swapped = answers[0].crosstab("pet", "size").set_index(["target_value", "source_value"])
    own = table.set_index(["source_value", "target_value"])
    np.testing.assert_array_equal(swapped.loc[own.index], own)


def test_without_features_each_ratio_is_the_tables_own():
    counts = np.array([[90, 30, 10], [40, 60, 0], [20, 50, 70]])
    Y = np.repeat(np.indices(counts.shape).reshape(2, -1).T, counts.ravel(), axis=0)
    found = ilf.decompose(None, Y).crosstab(0, 1).dropna()
    exact = counts[1:, 1:] * counts[0, 0] / np.outer(counts[1:, 0], counts[0, 1:])
    assert found["odds_ratio"].tolist() == pytest.approx(exact.ravel(), rel=0.01)
    assert 0 < found["odds_ratio_high"].iloc[1] < 1


def test_two_binary_labels_have_their_edges_numbers():
    data = ilf.datasets.sample()
    d = ilf.decompose(data.X[:800], data.Y[:800])
    edge = d.edges.iloc[0]
    both_on = d.crosstab(edge["source"], edge["target"]).iloc[-1, 2:]
    assert both_on.tolist() == edge[both_on.index].tolist()


def test_what_has_no_cross_table_is_refused(answers):
    with pytest.raises(ilf.InputError, match="two different labels"):
        answers[0].crosstab("pet", "pet")
    with pytest.raises(ilf.InputError, match="No label is named 'pets'"):
        answers[0].crosstab("pets", "size")
    with pytest.raises(ilf.InputError, match="default test"):
        ilf.decompose(None, [[0, 0], [1, 1]] * 20, test="g").crosstab(0, 1)


def test_a_strong_ordered_link_has_a_direction_and_a_u_shape_has_none():
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=2500)
    scale = np.exp(0.8 * rng.normal(size=2500))  # some people use the ends of every scale
    items = scale * (np.array([[1], [-1]]) * hidden + 0.7 * rng.normal(size=(2, 2500)))
    Y = pd.DataFrame(np.digitize(items, [-1.5, -0.6, 0, 0.6, 1.5]).T, columns=["up", "down"])
    Y["extreme"] = np.abs(Y["up"] - 2.5) + rng.normal(size=2500) > 1.5
    d = ilf.decompose(None, Y)
    for table in d.links, d.edges:
        signs = table.set_index(["source", "target"])["sign"]
        assert (signs["up", "down"], signs["up", "extreme"]) == (-1, 0)
