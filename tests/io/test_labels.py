"""Labels with gaps, with several values, and in spellings of their own."""

from math import nan

import pandas as pd
import pytest
from numpy.testing import assert_equal

import ilf
from ilf.data.labels import read_labels


def table(**columns):
    return pd.DataFrame({"x": 0.5} | columns).to_csv(index=False)


def values(data, name="a"):
    return data.Y[name].astype(object).where(data.Y[name].notna(), nan).tolist()


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1", "", "0", "NA", "."], {}, [1, nan, 0, nan, nan]),
        (["Checked", "Unchecked", ""], {}, [1, 0, nan]),
        (["1.0", "-1.0", "0.0", ""], {}, [1, -1, 0, nan]),
        (["1.0", "-1.0", "0.0", ""], {"label_map": {-1: None, "": 0}}, [1, nan, 0, 0]),
        (["Yes", "", "No", "?"], {"label_map": {"": 0}}, [1, 0, 0, nan]),
        (["1", "2", "9"], {"label_map": {2: 0, 9: None}}, [1, 0, nan]),
        (["Often", "never"], {"label_map": {"often": True, "Never": False}}, [1, 0]),
        (["6", "2", "", "10"], {}, [6, 2, nan, 10]),
        (["None", "mild", "NA", "severe"], {}, ["None", "mild", nan, "severe"]),
        (["Good", "poor", "good.", "Good"], {}, ["Good", "poor", "Good", "Good"]),
        (["Yes", "No", "Yes.", "Yes"], {}, [1, 0, 1, 1]),
        (["AA", "Aa", "aa"], {}, ["AA", "Aa", "aa"]),
        (["red", "", "red"], {"presence": True}, [1, 0, 1]),
        (["0", "12", "", "0,5", "+", "-", "NA"], {"presence": True}, [0, 1, 0, 1, 1, 0, nan]),
        (["Yes", "No", ""], {"presence": True}, [1, 0, 0]),
        (["red", "Not selected"], {"presence": True}, [1, 0]),
        (["red", "NA"], {"presence": True}, [1, 0]),
        (["2", "-99"], {"presence": True, "label_map": {-99: 0}}, [1, 0]),
    ],
)
def test_spellings(write, cells, options, expected):
    assert_equal(values(ilf.load(write(table(a=cells)), "a", **options)), expected)


def test_an_option_that_is_a_word_for_no_is_present(write):
    path = write(table(q1=["Inactive", ""], q2=["", "None"], q3=["Busy", ""]))
    assert ilf.load(path, -3, presence=True).Y.to_numpy().tolist() == [[1, 0, 1], [0, 1, 0]]
    path = write(table(q1=["Yes", ""], q2=["", "No"]))
    assert ilf.load(path, -2, presence=True).Y.to_numpy().tolist() == [[1, 0], [0, 0]]


@pytest.mark.parametrize("options", [{"presence": True}, {"label_map": {2: 1, "": 0}}])
def test_a_later_file_is_respelled_like_the_training_file(write, options):
    path = write(table(a=["2", "", "1"]))
    assert values(ilf.load(path, like=ilf.load(path, "a", **options))) == [1, 0, 1]


def test_an_option_called_none_is_present(write):
    path = write(table(**{"Pets - None": ["None", ""], "Pets - No": ["", "No"]}))
    assert ilf.load(path, -2, presence=True).Y.to_numpy().tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["red", "", "red"], {}, "'red' in row 1.*set presence"),
        (["0"] * 9 + ["1", "7"], {}, "'7' in row 11.*set presence"),
        (["1", "-99"], {"presence": True}, "'-99' in row 2.*label_map"),
        (["poor", "god"], {"ordinal": {"a": ["poor", "good"]}}, "'god' in row 2"),
        (["0", "1"], {"ordinal": {"b": [0, 1]}}, "no column for the ordinal label 'b'"),
        (["0", "1"], {"ordinal": {"a": "poor,good"}}, "list of different values"),
        (["0", "1"], {"ordinal": ["a"]}, "must be a dict"),
    ],
)
def test_refusals_name_the_way_out(write, cells, options, message):
    with pytest.raises(ilf.InputError, match=message):
        ilf.load(write(table(a=cells)), "a", **options)


def test_the_library_sees_the_values_and_orders_of_the_file(write):
    path = write(
        table(
            health=["good", "Poor", "", "good"],
            work=["none", "paid", "looking", "paid"],
            score=["10", "9", "", "2"],
        )
    )
    data = ilf.load(path, -3, ordinal={"heal*": ["poor", "fair", "good"]})
    codes, observed, schema = read_labels(data.Y)
    assert schema.spellings == (("poor", "fair", "good"), ("looking", "none", "paid"), (2, 9, 10))
    assert schema.ordered.tolist() == [True, False, True]
    assert codes.T.tolist() == [[2, 0, 0, 2], [1, 2, 0, 2], [2, 1, 0, 0]]
    assert observed.sum(axis=0).tolist() == [3, 4, 3]


def test_minus_one_means_the_same_in_every_column(write):
    data = ilf.load(write(table(a=[1, 0, -1], b=[1, -1, -1])), -2)
    assert data.Y.to_dict("list") == {"a": [1, 0, -1], "b": [1, -1, -1]}
    assert "set label_map" in data.notes[0]


def test_labels_on_one_scale_share_a_note_and_a_stray_code_stands_out(write):
    path = write(table(a=[0, 1, 2], b=[2, 1, 0], rare=[0, 0, 2], stray=[0, 2, 9]))
    assert "'a', 'b', 'rare' (0, 1, 2); 'stray' (0, 2, 9)." in ilf.load(path, -4).notes[0]


def test_doubtful_readings_get_a_note(write):
    path = write(table(a=["1", ""], b=["0", "1"]))
    notes = " ".join(ilf.load(path, -2, label_map={7: None}).notes)
    assert "Only 1 and gaps occur in 'a'. If a blank means no, set presence." in notes
    assert "No label cell holds 7" in notes


def test_the_targets_of_meka_are_trusted_as_declared(write):
    head = "@relation 'r: -C 3'\n@attribute a {2,0,1}\n@attribute b {low,mid,high}\n"
    text = f"{head}@attribute c {{0,1}}\n@attribute x real\n@data\n" + "0,low,1,2\n" * 5
    data = ilf.load(write(text + "2,high,?,3\n{3 4}\n", "m.arff"))
    codes, _, schema = read_labels(data.Y)
    assert schema.spellings == ((0, 1, 2), ("low", "mid", "high"), (0, 1))
    assert schema.ordered.tolist() == [True, False, True]
    assert codes[-3:, :2].tolist() == [[0, 0], [2, 2], [2, 0]]


def test_rows_to_predict_keep_the_values_of_the_training_labels(write):
    train = ilf.load(write(table(a=[1, 0, -1] * 3, b=["yes", "no", "maybe"] * 3)), -2)
    new = ilf.load(write(table(a=[1, -1], b=["YES", "new"])), like=train)
    assert (values(new, "a"), values(new, "b")) == ([1, -1], ["yes", "new"])


def test_parquet_keeps_categories_of_numbers(write):
    grade = pd.Categorical([3, None, 1], ordered=True)
    frame = pd.DataFrame({"store": pd.Categorical([10, 2, 10]), "a": grade})
    data = ilf.load(write(frame.to_parquet(), "t.parquet"), "a")
    assert data.X["store"].cat.categories.tolist() == [2, 10]
    assert_equal(values(data), [3, nan, 1])
