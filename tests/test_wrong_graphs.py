"""Ordinary frames that must not give a wrong graph in silence, from the table to the result."""

import numpy as np
import pandas as pd
import pytest

import ilf

N = 400
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(N, 3)).round(3), columns=["u", "v", "w"])
# a and b share a hidden cause. c and d share only the feature w.
CAUSES = np.c_[X[["u", "v"]] + 2 * RNG.normal(size=(N, 1)), 2 * X[["w", "w"]]]
Y = pd.DataFrame(CAUSES + RNG.normal(size=(N, 4)) > 0, columns=list("abcd"))
FACTORS = (("a", "b"), ("c",), ("d",))
DATES = pd.Timestamp("2020") + pd.to_timedelta((300 * X.w).round(), unit="D")
PROSE = [
    f"{['cold', 'warm', 'hot'][level]} {' '.join(RNG.choice(list('pqrstuvwxyz'), 5))}"
    for level in np.arange(N) % 3
]


@pytest.mark.parametrize(
    "column",
    [X.w.astype(object).mask(X.index == 3, "?"), X.w.astype(str), DATES.dt.date, DATES.astype(str)],
)
def test_a_quantity_in_any_type_explains_its_labels(column):
    assert ilf.decompose(X.assign(w=column), Y).factors == FACTORS


@pytest.mark.parametrize("copied", [np.arange(N), np.flatnonzero(Y.c & Y.d)])
def test_copies_change_no_p_value(copied):
    rows = np.r_[np.arange(N), copied, copied]
    d = ilf.decompose(X.iloc[rows], Y.iloc[rows])
    assert d.factors == FACTORS and "copies" in d.warnings[0]
    assert d.pairs.p_value.tolist() == ilf.decompose(X, Y).pairs.p_value.tolist()


def test_a_reordered_index_is_refused_by_a_fit():
    with pytest.raises(ilf.InputError, match="another order"):
        ilf.ILFClassifier(ilf.PowersetClassifier()).fit(X, Y.sample(frac=1, random_state=0))


def test_prose_explains_its_labels_and_is_saved_with_the_model(tmp_path):
    table = pd.DataFrame({"note": PROSE, "when": DATES})
    noise = np.random.default_rng(1).logistic(size=(N, 2))
    labels = pd.DataFrame(3 * (np.arange(N)[:, None] % 3 - 1) + noise > 0, columns=["e", "f"])
    assert len(ilf.decompose(table[["when"]], labels).factors) == 1
    model = ilf.ILFClassifier(ilf.PowersetClassifier()).fit(table, labels)
    d = model.decomposition_
    assert d.factors == (("e",), ("f",)) and {"note: cold", "note: hot"} <= set(d.features(["e"]))
    assert model.feature_names_in_.tolist() == ["note", "when"] and model.n_features_in_ == 2
    assert ilf.check_assumptions(table, labels, d).violations == ()
    ilf.save_model(model, tmp_path / "model.ilf")
    later = pd.DataFrame({"note": ["So HOT today", "cold!"], "when": "2020-01-01"})
    assert ilf.load_model(tmp_path / "model.ilf").predict(later).tolist() == [[1, 1], [0, 0]]
