import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ilf
from benchmarks import planted
from ilf.factors.inside.communities import find_communities
from ilf.factors.inside.strengths import Strengths
from ilf.factors.inside.subgroups import find_subgroups


def sets(groups):
    return set(map(frozenset, groups))


@pytest.fixture(scope="module")
def nested():
    data = planted.grouped("latent", (3, 4, 3, 5), 1.5, 0, 3000)
    Y = pd.DataFrame(data.Y).add_prefix("y")
    return ilf.decompose(data.X, Y), Y, data.truth


@pytest.mark.parametrize(
    ("kind", "tendency"), [("signed", 0), ("rare", 1.5), ("chains", 0), ("stars", 0.7)]
)
def test_planted_groups_are_found(kind, tendency):
    data = planted.grouped(kind, (4, 5, 4), tendency, 2)
    d = ilf.decompose(data.X, data.Y)
    assert len(d.factors) == 1
    assert sets(d.subgroups) == sets(np.flatnonzero(data.truth == k) for k in range(3))


@pytest.mark.parametrize(
    "make",
    [
        lambda: planted.grouped("rare", (12,), 1.5, 2),
        lambda: planted.grouped("cliques", (8,), 0, 2),
        lambda: planted.network("chain", 12, 2, "strong", 3000),
        lambda: planted.exactly_one(8, 2, 2000),
    ],
    ids=["tendency", "clique", "chain", "exactly one"],
)
def test_a_factor_without_groups_stays_whole(make):
    data = make()
    d = ilf.decompose(data.X, data.Y)
    assert d.subgroups == d.factors and len(d.factors) == 1 and not d.splits["cut"].any()


def test_the_tree_nests_the_groups_under_a_tendency(nested):
    d, Y, truth = nested
    assert sets(d.subgroups) == sets(Y.columns[truth == k] for k in range(4))
    splits = d.splits
    assert sets(splits.loc[0, ["left", "right"]]) == sets([Y.columns[:7], Y.columns[7:]])
    assert len(splits) == 14 and splits["cut"].sum() == 3
    for split in splits[1:].itertuples():
        above = splits.loc[split.parent]
        assert split.left + split.right in (above["left"], above["right"])
        assert split.height <= above["height"] and split.depth == above["depth"] + 1
    assert "It has 4 subgroups" in d.summary()


def test_a_splits_loss_is_the_mutual_information_of_its_sides():
    data = planted.network("loops", 5, 0, "strong", 20_000)
    Y = pd.DataFrame(data.Y)

    def entropy(labels):
        return stats.entropy(Y[list(labels)].value_counts())

    splits = ilf.decompose(None, Y).splits
    assert len(splits) == 4
    for left, right, loss in splits[["left", "right", "loss"]].itertuples(index=False):
        assert loss == pytest.approx(
            entropy(left) + entropy(right) - entropy(left + right), abs=0.004
        )


def test_the_loss_is_held_out_and_given_the_features():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 1))
    d = ilf.decompose(x, x + rng.logistic(size=(400, 15)) > 0, alpha=0.9, correction=None)
    assert len(d.factors) == 1 and d.splits["loss"].sum() < 0.005


def test_codes_follow_any_partition(nested):
    d, Y, _ = nested
    codes = d.encode(Y, "subgroups")
    assert list(codes) == ["group_1", "group_2", "group_3", "group_4"]
    assert codes["group_1"].nunique() == len(Y[list(d.subgroups[0])].drop_duplicates())
    pd.testing.assert_frame_equal(d.encode(Y, partition=d.subgroups), codes)
    assert (d.decode(codes, partition=d.subgroups) == Y).all().all()
    with pytest.raises(ilf.InputError, match="omits"):
        d.encode(Y, d.subgroups[1:])
    with pytest.raises(ilf.InputError, match="partition must be 'factors', 'subgroups' or"):
        d.encode(Y, "blocks")
    with pytest.raises(ilf.InputError, match="factor_1"):
        d.decode(codes)


def test_communities_are_as_good_as_networkx_finds():
    graph = nx.karate_club_graph()
    found = find_communities(nx.to_numpy_array(graph))
    peer = nx.community.louvain_communities(graph, seed=0)
    assert nx.community.modularity(graph, found) > nx.community.modularity(graph, peer) - 0.005


def scales(loadings, correlations, error):
    """The exact correlations of a factor model, as if each had been measured with this error."""
    value = loadings @ correlations @ loadings.T
    off_diagonal = 1 - np.eye(len(value))
    value *= off_diagonal
    return Strengths(value, error * off_diagonal, 0.6 * value)


@pytest.mark.parametrize(("error", "n_groups"), [(0.003, 4), (0.02, 3)])
def test_a_pair_near_the_bound_stands_apart_only_if_that_is_sure(error, n_groups):
    correlations = np.full((4, 4), 0.3) + 0.7 * np.eye(4)
    correlations[0, 1] = correlations[1, 0] = 0.635
    loadings = 0.75 * np.eye(4).repeat([3, 2, 5, 5], axis=0)
    assert len(find_subgroups(scales(loadings, correlations, error))) == n_groups
