import numpy as np
import pandas as pd
import pytest

import ilf
from ilf.independence import ExactTest
from tests.factors.populations import CASES, case_table, frames, independent, noisy_xor


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
@pytest.mark.parametrize("method", ["composition", "intersection"])
def test_exactly_the_wrong_splits_are_flagged(case, method):
    table = case_table(case)
    X, Y = frames(list(table), case["n_labels"])
    test = ExactTest(list(table.values()))
    d = ilf.decompose(X, Y, method=method, test=test)
    check = ilf.check_assumptions(X, Y, d, test=test)
    whole = [any(set(true) <= set(f) for f in d.factors) for true in case["true_partition"]]
    assert bool(check) is check.ok is all(whole)
    for (a, b), given, _ in check.violations:
        assert not independent(table, [a], [b], [*given, *X])


class ByPairs(ilf.independence.ResidualTest):
    def test_triples(self, component):
        return []


@pytest.mark.parametrize("test", [None, "sp-mi"])
def test_a_noisy_parity_is_named_with_the_rule_to_use(test):
    X, Y = noisy_xor(0, 2000, 8)
    Y = Y.rename(columns={"d": "A", "e": "B"})  # tested first, so they are given but not needed
    d = ilf.decompose(X, Y, test=ByPairs())
    check = ilf.check_assumptions(X, Y.iloc[:, ::-1], d, test=test)
    assert not check
    assert [set(violation.labels) for violation in check.violations] == [{"a", "b", "c"}]
    assert (check.suggested_method, check.other_test) == ("sequential", test)
    assert all(word in str(check) for word in ("'a'", "'b'", "'c'", "Composition", "sequential"))


def test_right_factors_pass():
    X, Y = noisy_xor(0, 2000, 8)
    check = ilf.check_assumptions(X, Y, ilf.decompose(X, Y, method="sequential"))
    assert check
    assert (check.labels, check.suggested_method) == ((), None)
    assert str(check).startswith("No dependence")


def test_other_data_is_refused():
    X, Y = noisy_xor(0, 100, 3)
    d = ilf.decompose(X, Y, test="sp-mi")
    for arguments, message in [
        ((X, Y.drop(columns="b"), d), "missing: 'b'"),
        ((X.drop(columns="x1"), Y, d), "missing: 'x1'"),
        ((X, Y.to_numpy()[:, :2], d), "2 labels"),
        ((None, Y, d), "made with features"),
        ((X[:50], Y, d), "50 rows"),
        ((X, Y, d.factors), "must be a Decomposition"),
    ]:
        with pytest.raises(ilf.InputError, match=message):
            ilf.check_assumptions(*arguments)


@pytest.mark.filterwarnings("ignore::ilf.ILFWarning")
def test_a_repeating_id_is_the_groups_here_too():
    """Synthetic: each patient has two independent labels, which all their visits repeat."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"patient_id": np.arange(60).repeat(20), "age": rng.normal(size=1200)})
    Y = (rng.random((60, 4)) < 0.5).repeat(20, axis=0)
    d = ilf.decompose(X, Y)
    assert len(d.factors) == 4 and ilf.check_assumptions(X, Y, d)
    with pytest.raises(ilf.InputError, match="pass groups here too"):
        ilf.check_assumptions(X[["age"]], Y, d)
