"""The rules under oracles, where every answer is known."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest

import ilf
from ilf.independence import DSeparationTest, ExactTest
from tests.factors.populations import (
    CASES,
    case_table,
    frames,
    independent,
    is_boundary,
    partition,
    random_dag,
    random_table,
    subsets,
    true_factors,
)

every_case = pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])


class CountedExact(ExactTest):
    """Records the queries between two single labels."""

    def __init__(self, weights):
        super().__init__(weights)
        self.pairs = []

    def test(self, a, b, given=()):
        if len(a) == len(b) == 1 and max(a[0], b[0]) < self.variables.n_labels:
            self.pairs.append((a[0], b[0]))
        return super().test(a, b, given)


class ExactGivenAllFeatures(ExactTest):
    takes_all_features = True


def solve(table, n_labels, method, backend=ExactTest, **settings):
    test = backend(list(table.values()))
    return ilf.decompose(*frames(list(table), n_labels), method=method, test=test, **settings)


def solve_case(case, method, **settings):
    return solve(case_table(case), case["n_labels"], method, **settings)


def graph_of(d):
    return {"edges": partition(d.graph.edges), "partition": partition(d.factors)}


@every_case
def test_exhaustive_draws_the_theorems_graph_with_smallest_witnesses(case):
    d, table = solve_case(case, "exhaustive"), case_table(case)
    assert graph_of(d) == case["any_subset"]
    assert partition(d.factors) == case["true_partition"]
    features = list(d.feature_names)
    for i, j, witness in d.graph.edges(data="witness"):
        others = [v for v in d.labels if v not in (i, j)]
        works = [z for z in subsets(others) if not independent(table, [i], [j], [*z, *features])]
        assert witness in works
        assert len(witness) == len(works[0])


@every_case
def test_sequential_makes_the_expected_tests(case):
    table = case_table(case)
    test = CountedExact(list(table.values()))
    d = ilf.decompose(*frames(list(table), case["n_labels"]), method="sequential", test=test)
    assert graph_of(d) | {"n_tests": len(test.pairs)} == case["sequential_skip"]
    assert partition(d.factors) == case["sequential"]["partition"] == case["true_partition"]
    assert partition(d.factors) not in case["faulty_sequential"].values()


@every_case
@pytest.mark.parametrize("method", ["sequential", "exhaustive"])
def test_labels_and_factors_get_minimal_boundaries(case, method):
    d = solve_case(case, method)
    for label, allowed in enumerate(case["boundaries_in_features"]):
        assert sorted(d.boundaries[label]) in allowed
    for factor, allowed in zip(case["true_partition"], case["factor_boundaries"], strict=True):
        assert sorted(d.features(factor)) in allowed


@every_case
def test_shortcuts_succeed_and_fail_as_expected(case):
    assert graph_of(solve_case(case, "intersection")) == case["intersection_rule"]
    given_x = solve_case(case, "composition", backend=ExactGivenAllFeatures)
    assert graph_of(given_x) == case["composition_rule"]
    given_boundary = solve_case(case, "composition", rule="or")
    assert partition(given_boundary.factors) in case["composition_given_boundary_partitions"]
    membership = solve_case(case, "intersection", intersection_form="boundary")
    assert partition(membership.factors) in case["boundary_membership_partitions"]
    if case["composition_holds"]:
        assert partition(solve_case(case, "composition").factors) == case["true_partition"]
    if case["intersection_holds"]:
        assert graph_of(membership) == case["intersection_rule"]


@every_case
@pytest.mark.parametrize("method", ["iamb", "kiamb", "inter-iamb", "hpc"])
def test_boundaries_among_all_variables(case, method):
    table = case_table(case)
    test = ExactTest(list(table.values()))
    for label, allowed in enumerate(case["boundaries_in_all"]):
        assert list(ilf.markov_boundary(list(table), label, method=method, test=test)) in allowed


@every_case
def test_fewer_features_give_the_factors_given_those(case):
    table = case_table(case)
    X, Y = frames(list(table), case["n_labels"])
    for subset in case.get("feature_subsets", []):
        test = ExactTest(list(table.values()))
        d = ilf.decompose(X[subset["kept"]], Y, method="sequential", test=test)
        assert partition(d.factors) == subset["partition"]


@pytest.mark.parametrize("case", [c for c in CASES if "dag" in c], ids=lambda c: c["name"])
def test_dag_rule(case):
    parents = case["dag"]["parents"]
    dag = nx.DiGraph(dict(enumerate(parents))).reverse()
    expected = {key: case["dag"][key] for key in ("edges", "partition")}
    assert graph_of(solve_case(case, "dag", dag=dag)) == expected
    if case["dag"]["faithful"]:
        for d in solve_case(case, "dag", dag=dag), solve_case(case, "dag"):
            assert graph_of(d) == expected
            features = [[sorted(d.features(factor))] for factor in case["true_partition"]]
            assert features == case["factor_boundaries"]


@pytest.mark.parametrize("seed", range(60))
def test_assumption_free_rules_are_right_on_random_tables_in_any_order(seed):
    rng = np.random.default_rng(seed)
    n_labels, n_features = rng.integers(2, 6), rng.integers(0, 4)
    drawn = random_table(rng, n_labels + n_features)
    for method in "exhaustive", "sequential", "sequential":
        order = [*rng.permutation(n_labels), *range(n_labels, n_labels + n_features)]
        table = {tuple(row[v] for v in order): weight for row, weight in drawn.items()}
        boundary = rng.choice(["iamb", "kiamb", "inter-iamb", "hpc"])
        d = solve(table, n_labels, method, boundary=str(boundary))
        assert partition(d.factors) == true_factors(table, n_labels)
        for factor in d.factors:
            assert is_boundary(table, factor, d.features(factor), d.feature_names)


@pytest.mark.parametrize("seed", range(18))
def test_all_rules_agree_under_d_separation(seed):
    rng = np.random.default_rng(seed)
    n_labels, width = 5, 11
    dag = random_dag(rng, width + seed % 3, rng.integers(4, 14))  # with up to two hidden nodes
    X, Y = frames(np.zeros((1, width), dtype=int), n_labels)
    labels, features = set(Y), set(X)
    cuts = [
        set(group)
        for group in subsets(list(labels))
        if nx.is_d_separator(dag, set(group), labels - set(group), features)
    ]
    truth = partition({tuple(next(c for c in cuts if label in c)) for label in labels})
    runs = [{"method": m} for m in ("composition", "intersection", "dag", "sequential")]
    runs += [{"method": "exhaustive"}, {"method": "dag", "dag": dag}]
    runs += [{"method": "intersection", "intersection_form": "boundary"}]
    for settings in runs:
        d = ilf.decompose(X, Y, test=DSeparationTest(dag), **settings)
        assert partition(d.factors) == truth, settings
        for group in (*d.factors, *combinations(labels, 1)):
            needed = {
                v for v in features if not nx.is_d_separator(dag, set(group), {v}, features - {v})
            }
            assert set(d.features(group)) == needed, settings


def test_features_that_matter_only_together_are_not_dropped():
    rows = [[u ^ v, u ^ v, u, v, w] for u in (0, 1) for v in (0, 1) for w in (0, 1)]
    for method in "sequential", "exhaustive", "composition":
        d = ilf.decompose(*frames(rows, 2), method=method, test="exact")
        assert d.factors == ((0,), (1,))
        assert set(d.features(0)) == {2, 3}


def test_a_cap_on_the_witness_hides_only_longer_parities():
    table = case_table(next(case for case in CASES if case["name"] == "parity_five"))
    assert len(solve(table, 5, "exhaustive", max_witness_size=2).factors) == 5
    assert len(solve(table, 5, "exhaustive", max_witness_size=3).factors) == 1


@pytest.mark.parametrize("method", ["intersection", "dag", "sequential", "exhaustive"])
def test_one_label_is_one_factor(method):
    for test in "exact", "auto", "sp-mi":
        d = ilf.decompose([[0], [1], [1]], [[0], [1], [1]], method=method, test=test)
        assert d.factors == ((0,),)
