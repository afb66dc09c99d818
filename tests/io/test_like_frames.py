"""A file gives the sample that its frame gives."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import scipy.io
from hypothesis import example, given, settings
from hypothesis import strategies as st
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
    assert_allclose(as_dense(sample.features), as_dense(other.features), rtol=1e-12)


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


def gappy(rng, column):
    column = pd.Series(column)
    return column.mask(rng.random(len(column)) < rng.choice([0, 0.1]))


WORDS = ["late", "Broken", "it's", 'a "box"', "thanks;", "très", "again,", "bill"]
FEATURES = {
    "size": lambda rng: (rng.normal(size=N) * 10.0 ** rng.integers(4)).round(rng.integers(1, 5)),
    "age": lambda rng: rng.integers(18, 90, N),
    "day": lambda rng: pd.Timestamp("2020") + pd.to_timedelta(rng.integers(900, size=N), "D"),
    "seen": lambda rng: pd.Timestamp("2020") + pd.to_timedelta(rng.integers(10**7, size=N), "s"),
    "town": lambda rng: rng.choice(["Nice", "NICE", "São Paulo", "Rye, Kent"], N),
    "member": lambda rng: rng.choice(["yes", "no"], N),
    "body": lambda rng: [" ".join(rng.choice(WORDS, 6)) for _ in range(N)],
    "user_id": lambda rng: ROWS // 3,
}
LABELS = {
    "on": lambda rng: rng.integers(2, size=N),
    "yes": lambda rng: rng.choice(["Yes", "No"], N),
    "grade": lambda rng: rng.integers(1, 6, N),
    "colour": lambda rng: rng.choice(["red", "green", "dark blue"], N),
    "birds": lambda rng: rng.negative_binomial(1, 0.03, N),
    "weight": lambda rng: rng.lognormal(size=N).round(4),
}


def write_json_lines(frame, path):
    frame.to_json(path, orient="records", lines=True, date_format="iso")


def write_arff(frame, path):
    def quoted(cell):
        return "?" if pd.isna(cell) else "'" + str(cell).replace("'", "\\'") + "'"

    kinds = {"i": "integer", "f": "real", "M": "date"}
    lines = ["@relation r"]
    for name, column in frame.items():
        is_text = column.dtype.kind not in kinds and (name == "body" or name in LABELS)
        values = "{" + ",".join(map(quoted, sorted(column.dropna().unique()))) + "}"
        lines.append(
            f"@attribute {name} {'string' if is_text else kinds.get(column.dtype.kind, values)}"
        )
    rows = (",".join(map(quoted, row)) for row in frame.itertuples(index=False))
    path.write_text("\n".join([*lines, "@data", *rows]), encoding="utf-8")


WRITERS = {
    "t.csv": lambda frame, path: frame.to_csv(path, index=False),
    "de.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
    "t.tsv.gz": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "t.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "t.parquet": lambda frame, path: frame.to_parquet(path),
    "t.jsonl": write_json_lines,
    "t.arff": write_arff,
    "t.sav": lambda frame, path: pyreadstat.write_sav(frame, str(path)),
    "t.dta": lambda frame, path: pyreadstat.write_dta(frame, str(path)),
    "t.xpt": lambda frame, path: pyreadstat.write_xport(frame, str(path)),
}


@pytest.mark.filterwarnings("ignore:.*rows have no group")
@settings(max_examples=4, deadline=None, derandomize=True, database=None)
@given(
    features=st.lists(st.sampled_from(list(FEATURES)), min_size=3, unique=True),
    labels=st.lists(st.sampled_from(list(LABELS)), min_size=3, unique=True),
    seed=st.integers(0, 2**16),
)
@example(features=list(FEATURES), labels=list(LABELS), seed=0)
def test_every_format_gives_the_sample_of_the_frame(tmp_path_factory, features, labels, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({name: gappy(rng, FEATURES[name](rng)) for name in features})
    Y = pd.DataFrame({name: gappy(rng, LABELS[name](rng)) for name in labels})
    expected, folder = Sample.from_data(X, Y), tmp_path_factory.mktemp("formats")
    for name, write in WRITERS.items():
        write(X.join(Y), folder / name)
        data = ilf.load(folder / name, labels, decimal="," if name == "de.csv" else None)
        sample = Sample.from_data(data.X, data.Y)
        if name == "t.arff" and "member" in features:  # it declares yes and no as categories
            sample.categorical[sample.names.index("member") - len(labels)] = False
        assert_same(sample, expected)
    numbers = X.select_dtypes("number").drop(columns="user_id", errors="ignore")
    matrices = {"X": numbers.assign(one=1).to_numpy(float), "Y": expected.labels}
    scipy.io.savemat(folder / "t.mat", matrices)
    np.savez(folder / "t.npz", **matrices)
    for name in "t.mat", "t.npz":
        data = ilf.load(folder / name)
        assert_array_equal(data.X, matrices["X"])
        assert_array_equal(Sample.from_data(None, data.Y).labels, expected.labels)
