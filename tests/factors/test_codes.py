import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import ilf

Y = pd.DataFrame({"a": [1, 1, 1, 1, 0, 0], "b": [1, 1, 1, 1, 0, 0], "c": [0, 1] * 3})


def exact(labels):
    return ilf.decompose(None, labels, test="exact")


def test_seen_sets_are_numbered_from_the_commonest():
    d = exact(Y)
    assert d.encode(Y).to_dict("list") == {"factor_1": [0, 0, 0, 0, 1, 1], "factor_2": [0, 1] * 3}
    assert d.label_sets(d.factors[0]).to_dict("list") == {
        "labels": [("a", "b"), ()],
        "rows": [4, 2],
    }


def test_unseen_sets_survive_and_columns_go_by_name():
    d = exact(Y)
    every = pd.DataFrame(list(np.ndindex(2, 2, 2)), index=list("stuvwxyy"), columns=Y.columns)
    codes = d.encode(every[["c", "a", "b"]])
    assert codes["factor_1"].nunique() == 4
    assert_frame_equal(d.decode(codes.iloc[:, ::-1]), every)
    assert_array_equal(d.encode(every.to_numpy()), codes.to_numpy(), strict=True)
    for form in codes.to_numpy(), codes.to_numpy(float), codes.astype(str).to_numpy().tolist():
        assert_array_equal(d.decode(form), every.to_numpy(), strict=True)


@pytest.mark.parametrize("n_labels", [53, 63, 64, 75])
def test_a_factor_too_large_for_machine_integers(n_labels):
    d = exact(np.c_[np.tile(Y[["a"]], n_labels), Y["c"]])
    assert len(d.factors[0]) == n_labels
    later = np.random.default_rng(0).integers(2, size=(30, n_labels + 1))
    later[:3] = 1
    later[1, 0] = later[2, -2] = 0
    assert_array_equal(d.decode(d.encode(later)), later)
    assert_array_equal(d.decode(d.encode(later).tolist()), later)
    text = d.encode(pd.DataFrame(later)).to_csv(index=False)
    assert_array_equal(d.decode(pd.read_csv(io.StringIO(text))), later)
    if n_labels > 53:
        with pytest.raises(ilf.InputError, match="none of its codes"):
            d.decode(d.encode(later).astype(float))


@pytest.mark.parametrize(
    "names",
    [["a+b", "a", "b"], ["factor_1", "", " "], ["é,\n", '"', "标签"], [2, 0, 1], [1, "1", 7]],
)
def test_awkward_names(names):
    named = Y.set_axis(names, axis=1)
    d = exact(named)
    assert d.factors == (tuple(names[:2]), (names[2],))
    assert_frame_equal(d.decode(d.encode(named)), named)
    assert "together" in d.explain(*names[:2]) and "apart" in d.explain(*names[1:])


def test_each_label_comes_back_in_its_own_spelling():
    spelled = pd.DataFrame(
        {"a": Y["a"] == 1, "b": np.where(Y["b"], "Yes", "No"), "c": 2 * Y["c"] - 1}
    )
    d = exact(spelled)
    assert_frame_equal(d.decode(d.encode(spelled)), spelled)
    assert_frame_equal(d.encode(Y), d.encode(spelled))


@pytest.mark.parametrize("code", [-1, 6, 0.5, np.nan, None, "x", np.inf, "1e999999999"])
def test_a_bad_code_is_named(code):
    codes = pd.DataFrame({"factor_1": pd.Series([0, code], dtype=object), "factor_2": 0})
    with pytest.raises(ilf.InputError, match=r"'factor_1' has .* in row 2"):
        exact(Y).decode(codes)


def test_missing_columns_are_named():
    d = exact(Y)
    with pytest.raises(ilf.InputError, match="missing: 'c'"):
        d.encode(Y[["a", "b"]])
    with pytest.raises(ilf.InputError, match="missing: 'factor_2'"):
        d.decode(d.encode(Y)[["factor_1"]])
    with pytest.raises(ilf.InputError, match="2 factors, but 3 code columns"):
        d.decode(np.zeros((1, 3)))
