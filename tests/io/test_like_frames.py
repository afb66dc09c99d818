"""A file gives the sample that its frame gives."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ilf
from ilf.data.design import as_dense
from ilf.data.sample import Sample

N = 120
RNG = np.random.default_rng(0)
ROWS = np.arange(N)
DATES = pd.Series(pd.Timestamp("2021-01-01") + pd.to_timedelta(RNG.integers(20_000, size=N), "h"))


def cycle(*values):
    return np.resize(np.array(values, dtype=object), N)


def assert_same(sample, other):
    assert sample.names == other.names
    assert_array_equal(sample.labels, other.labels)
    assert_array_equal(sample.observed, other.observed)
    assert_array_equal(sample.ordered, other.ordered)
    assert_array_equal(sample.groups, other.groups)
    assert_array_equal(sample.categorical, other.categorical)
    assert_allclose(as_dense(sample.features), as_dense(other.features), rtol=1e-6)


def through_file_and_frame(write, X, Y):
    path = write(X.join(Y).to_csv(index=False))
    data = ilf.load(path, list(Y))
    frame = pd.read_csv(path)
    return Sample.from_data(data.X, data.Y), Sample.from_data(frame[list(X)], frame[list(Y)])


@pytest.mark.parametrize(
    ("name", "column", "kind"),
    [
        ("day", DATES, "number"),
        ("day", DATES.dt.strftime("%d/%m/%Y"), "number"),
        ("start", DATES.dt.strftime("%H:%M"), "number"),
        ("member", cycle("yes", "No", None), "number"),
        ("dose", cycle("1", "2", "?", "."), "number"),
        ("price", [f"${1000 + 7 * k:,}.50" for k in ROWS], "number"),
        ("year", 1900 + ROWS, "number"),
        ("town", cycle("Nice", "NICE", "Nice ", "Lyon", "?"), "category"),
        ("grade", cycle("1", "2", "B"), "category"),
        ("ticket_id", 7 * ROWS, "id"),
        ("number", 100 + ROWS, "id"),
        ("ticket", [f"T-{k % 100}" for k in ROWS], "id"),
        ("remark", [f"seen on day {k} again" for k in ROWS], "text"),
    ],
)
def test_each_kind_of_feature(write, name, column, kind):
    X = pd.DataFrame({name: column, "x": RNG.normal(size=N)})
    Y = pd.DataFrame(RNG.integers(2, size=(N, 2)), columns=["a", "b"])
    sample, other = through_file_and_frame(write, X, Y)
    assert_same(sample, other)
    assert (name in sample.names) == (kind in ("number", "category"))
    assert sample.categorical[0] == (kind == "category")
    assert (f"{name}: seen" in sample.names) == (kind == "text")
    if name == "town":
        assert_array_equal(sample.features[:5, 0], [1, 1, 1, 0, np.nan])


@pytest.mark.parametrize(
    ("column", "codes"),
    [
        (cycle("Yes", "no", "?", "YES."), [1, 0, np.nan, 1]),
        (cycle("1", "0", ".", "\\N"), [1, 0, np.nan, np.nan]),
        (cycle("Nice", "NICE", "Nice ", "Lyon", "Pau"), [1, 1, 1, 0]),
        (cycle("none", "mild", "severe", "?"), [1, 0, 2, np.nan]),
        (cycle("AA", "Aa", "aa", "aa"), [0, 1, 2, 2]),
        (cycle("3", "10", "?", "1"), [1, 2, np.nan, 0]),
    ],
)
def test_each_kind_of_label(write, column, codes):
    X = pd.DataFrame({"x": RNG.normal(size=N)})
    Y = pd.DataFrame({"a": column, "b": RNG.integers(2, size=N)})
    sample, other = through_file_and_frame(write, X, Y)
    assert_same(sample, other)
    assert_array_equal(sample.column(0)[:4], codes)


def test_a_column_that_the_user_keeps_is_not_guessed_at_again(write):
    path = write(pd.DataFrame({"id": ROWS, "x": 0.5, "a": ROWS % 2}).to_csv(index=False))
    for options in {"ids": []}, {"features": "id,x"}:
        data = ilf.load(path, "a", **options)
        assert Sample.from_data(data.X, data.Y).names == ("a", "id", "x")
