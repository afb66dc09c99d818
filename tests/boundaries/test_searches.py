import networkx as nx
import numpy as np
import pytest

from ilf.boundaries.hpc import neighbours
from ilf.boundaries.iamb import inter_iamb, kiamb
from ilf.boundaries.searches import BOUNDARY_SEARCHES
from ilf.independence import DSeparationTest, Evidence, ExactTest, IndependenceTest, Variables
from tests.factors.populations import frames, random_dag

WIDTH = 10


def oracle_and_dag(seed):
    dag = random_dag(np.random.default_rng(seed), WIDTH, 13)
    variables = Variables.from_data(*frames(np.zeros((1, WIDTH), dtype=int), 2))
    return DSeparationTest(dag).bind(variables), dag


@pytest.mark.parametrize("search", BOUNDARY_SEARCHES.values(), ids=BOUNDARY_SEARCHES)
@pytest.mark.parametrize("target", [[0], [0, 1]])
def test_each_search_finds_the_boundary_in_a_dag(search, target):
    for seed in range(15):
        test, dag = oracle_and_dag(seed)
        expected = nx.node_boundary(nx.moral_graph(dag), target)
        assert set(search(test, target, range(len(target), WIDTH), 0.05, seed)) == expected


def test_hpc_tells_neighbours_from_spouses():
    for seed in range(15):
        test, dag = oracle_and_dag(seed)
        assert set(neighbours(test, 0, range(1, WIDTH), 0.05)) == set(nx.all_neighbors(dag, 0))


def test_kiamb_reaches_each_of_several_boundaries():
    test = ExactTest().bind(Variables.from_data([[0, 0, 0], [1, 1, 1]], [0, 1]))
    found = [tuple(kiamb(test, [0], [1, 2, 3], 0.05, seed)) for seed in range(20)]
    assert set(found) == {(1,), (2,), (3,)}
    assert found == [tuple(kiamb(test, [0], [1, 2, 3], 0.05, seed)) for seed in range(20)]


def test_inter_iamb_ends_when_answers_go_round_in_a_circle():
    class EachBeatsTheOneBefore(IndependenceTest):
        def test(self, a, b, given=()):
            return Evidence(0.0 if b[0] % 3 + 1 in given else -np.inf)

    assert len(inter_iamb(EachBeatsTheOneBefore(), [0], [1, 2, 3], 0.05)) == 1
