import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ilf

N = 4000


@pytest.fixture(scope="module")
def clinic():
    """The ratio of a and b is 6 in one view and 1.5 in the other. That of c, d rises with age."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"view": rng.choice(["AP", "PA"], N), "age": rng.integers(18, 90, N)})
    X["noise"] = rng.normal(size=N)
    a, c = rng.random((2, N)) < 0.4
    b = rng.random(N) < expit(a * np.log(np.where(X["view"] == "PA", 6, 1.5)) - 1)
    d = rng.random(N) < expit(c * (X["age"] - 18) / 35 - 1)
    Y = pd.DataFrame({"d": d, "c": c, "b": b, "a": a})
    return ilf.decompose(X, Y), X, Y


def test_a_modifier_is_named_with_each_levels_own_ratio(clinic):
    d, X, Y = clinic
    assert set(d.edges[["source", "modifier"]].itertuples(index=False, name=None)) == {
        ("b", "view"),
        ("d", "age"),
    }
    found = d.modifiers.query("source == 'b' and target == 'a'").set_index("level")
    assert found.index.tolist() == ["AP", "PA"] and found["p_adjusted"].max() < 1e-6
    for view, rows in Y.groupby(X["view"]):
        (n00, n01), (n10, n11) = pd.crosstab(rows["a"], rows["b"]).to_numpy()
        assert found["odds_ratio"][view] == pytest.approx(n00 * n11 / (n01 * n10), rel=0.02)


def test_a_number_has_ranges_in_order_without_its_extremes(clinic):
    found = clinic[0].modifiers.query("feature == 'age'")
    assert found["level"].str.fullmatch(r"up to \d+|over \d+( to \d+)?").all()
    assert not found["level"].str.contains("18|89").any()
    assert found["odds_ratio_high"].iloc[0] < found["odds_ratio_low"].iloc[-1]


def test_a_stricter_cut_drops_modifiers(clinic):
    d = clinic[0]
    weakest = d.modifiers.iloc[-1]
    cut = d.cut(weakest["p_adjusted"] / 2)
    assert len(cut.edges) == 2 and weakest["feature"] not in set(cut.modifiers["feature"])
    assert cut.edges["modifier"].isna().sum() == 1


@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_constant_ratio_has_none_though_the_rates_and_weights_vary(is_weighted):
    n_named = 0
    for seed in range(5):
        rng = np.random.default_rng(seed)
        g = rng.integers(2, size=N)
        a = rng.random(N) < expit(2.5 * g - 2.5)
        b = rng.random(N) < expit(1.4 * a + 2 * g - 2.5)
        weights = np.where(g, 10.0, 1.0) if is_weighted else None
        d = ilf.decompose(g[:, None], np.column_stack([a, b]), sample_weight=weights)
        assert len(d.edges) == 1
        n_named += d.edges["modifier"].notna().any() or len(d.modifiers) > 0
    assert n_named <= 1


def test_subjects_who_repeat_themselves_make_no_modifier():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(300, 8))
    a = rng.random(300) < 0.5
    Y = np.column_stack([a, rng.random(300) < np.where(a, 0.7, 0.3)])
    subject = np.arange(300).repeat(15)
    X = np.column_stack([X[subject], rng.normal(size=len(subject))])
    d = ilf.decompose(X, Y[subject], groups=subject)
    assert len(d.edges) == 1 and d.modifiers.empty


def test_a_ratio_per_step_can_change_too():
    rng = np.random.default_rng(0)
    g = rng.integers(2, size=N)
    grade = rng.integers(4, size=N)
    passed = rng.random(N) < expit(np.where(g, 0.9, 0.2) * (grade - 1.5))
    found = ilf.decompose(g[:, None], np.column_stack([grade, passed])).modifiers
    assert found["per_step"].all() and found["level"].tolist() == ["0", "1"]
    assert found["odds_ratio"].tolist() == pytest.approx(np.exp([0.2, 0.9]), rel=0.1)
