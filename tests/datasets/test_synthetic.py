import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency
from sklearn.linear_model import LogisticRegression

from ilf import InputError
from ilf.datasets import double, make_factors, make_toy, sample

KINDS = ["discrete", "wide", "linear", "nonlinear", "rare", "flip", "sparse"]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_has_its_shape_and_repeats_by_seed(kind):
    first, again, other = (
        make_factors(kind, 200, (2, 1, 3), n_features=50, random_state=seed) for seed in (0, 0, 1)
    )
    assert first.factors == (("y0", "y1"), ("y2",), ("y3", "y4", "y5"))
    assert (first.X.shape, first.Y.shape) == ((200, 50), (200, 6))
    assert set(np.unique(first.Y)) == {0, 1}
    assert first.X.equals(again.X) and first.Y.equals(again.Y)
    assert not first.Y.equals(other.Y)
    assert isinstance(first.X.dtypes.iloc[0], pd.SparseDtype) == (kind == "sparse")


def test_a_label_depends_on_the_one_before_it_in_its_chain_alone():
    data = make_factors("linear", 10_000, (2, 2), n_features=8, strength=1.5, random_state=0)
    for j, expected in ((1, [1.5]), (2, [0, 0]), (3, [0, 0, 1.5])):
        inputs = np.c_[data.X, data.Y.iloc[:, :j]]
        found = LogisticRegression(C=100).fit(inputs, data.Y.iloc[:, j]).coef_[0]
        np.testing.assert_allclose(np.abs(found[6:]), [0, 0, *expected], atol=0.2)


def test_rare_labels_are_rare():
    shares = make_factors("rare", 5000, random_state=0).Y.mean()
    assert shares.between(0.03, 0.08).all()


def test_the_toys_factors_are_independent_given_its_feature():
    data = make_toy(20_000, (2, 1), random_state=0)
    x = data.X["x0"].value_counts().idxmax()
    Y = data.Y[data.X["x0"] == x]
    assert set(data.X["x0"].cat.categories) <= set(range(16))
    assert chi2_contingency(pd.crosstab(2 * Y["y0"] + Y["y1"], Y["y2"])).pvalue > 0.01
    assert chi2_contingency(pd.crosstab(Y["y0"], Y["y1"])).pvalue < 1e-6


def test_doubling_shuffles_features_and_labels_alike():
    data = sample()
    both = double(data, random_state=0)
    original, joined = data.X.join(data.Y), both.X.join(both.Y)
    copy = joined[original.columns + "_copy"].set_axis(original.columns, axis=1)
    pd.testing.assert_frame_equal(joined[original.columns], original)
    assert not copy.equals(original)
    hashes = [sorted(pd.util.hash_pandas_object(half, index=False)) for half in (copy, original)]
    assert hashes[0] == hashes[1]
    assert sorted(label for factor in both.factors for label in factor) == sorted(both.Y)


def test_doubling_twice_keeps_names_distinct():
    four = double(double(make_toy(20, random_state=0), random_state=0), random_state=1)
    assert four.Y.columns.is_unique and four.X.columns.is_unique
    assert sorted(label for factor in four.factors for label in factor) == sorted(four.Y)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: make_factors("curved"), "kind must be"),
        (lambda: make_factors(n_rows=0), "n_rows"),
        (lambda: make_factors(n_features=3), "n_features"),
        (lambda: make_factors(factor_sizes=(2, -5)), "factor size"),
        (lambda: make_toy(-1), "n_rows"),
        (lambda: make_toy(factor_sizes=(1.5,)), "factor size"),
        (lambda: double(np.zeros((2, 2))), "takes a Dataset"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
