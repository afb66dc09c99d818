"""Which columns are labels, ids and features, in files to fit on and in files to predict."""

from math import nan

import pandas as pd
import pytest
from numpy.testing import assert_equal

import ilf
from ilf.data.features import read_features
from ilf.data.labels import read_binary_labels

TABLE = "tag_a,x,tag_b,tag_c\n1,2.5,0,1\n0,3.5,1,1\n"


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (["tag_c", "tag_a"], ["tag_c", "tag_a"]),
        ("tag_b, tag_c", ["tag_b", "tag_c"]),
        ("tag_*", ["tag_a", "tag_b", "tag_c"]),
        ("TAG_[ab]", ["tag_a", "tag_b"]),
        (1, ["tag_a"]),
        ("+1", ["tag_a"]),
        (-2, ["tag_b", "tag_c"]),
        ("-2", ["tag_b", "tag_c"]),
    ],
)
def test_ways_to_name_the_labels(write, labels, names):
    data = ilf.load(write(TABLE), labels)
    expected = pd.read_csv(write(TABLE))
    assert list(data.Y.to_dict("list").items()) == list(expected[names].to_dict("list").items())
    assert data.X.to_dict("list") == expected.drop(columns=names).to_dict("list")


COUNTS = "height,wren,owl,tit\n" + "".join(f"{i},{i % 4},{i % 2},{i % 3}\n" for i in range(30))
COMMENTS = "body,topics\n" + "".join(f"it broke; I want part {i},t{i};q\n" for i in range(30))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (TABLE, {}, "could be labels: 'tag_a', 'tag_b', 'tag_c'"),
        ("x,a,b\n2,yes,0\n3,no,1\n", {}, "set labels to -2"),
        ("x,topics\n2,p;q\n", {}, "set tags: perhaps 'topics'"),
        (COUNTS, {}, "The last 3 columns, from 'wren' on, .* set labels to -3.$"),
        (COMMENTS, {}, "set tags: perhaps 'topics'.$"),
        (TABLE, {"labels": -5}, "from 1 to the 4 columns"),
        (TABLE, {"labels": "topic_*"}, "no column for the label 'topic_"),
        (TABLE, {"labels": "tag_a", "ids": "tag_a"}, "two roles"),
    ],
)
def test_the_message_helps_to_name_the_labels(write, text, options, message):
    with pytest.raises(ilf.InputError, match=message):
        ilf.load(write(text), **options)


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("ticket_id", lambda i: f"{7 * i:04}"),
        ("", str),
        ("number", lambda i: str(100 + i)),
        ("subject", lambda i: f"text {i}"),
    ],
)
def test_ids_pass_through_as_typed_unless_there_are_said_to_be_none(write, name, cell):
    cells = [cell(i) for i in range(25)]
    path = write(f"{name},x,a\n" + "".join(f"{c},{i % 4},{i % 2}\n" for i, c in enumerate(cells)))
    data = ilf.load(path, "a")
    assert (list(data.X), data.ids.iloc[:, 0].tolist()) == (["x"], cells)
    assert "as an id" in data.notes[0]
    data = ilf.load(path, "a", ids=[])
    assert (data.X.shape[1], data.ids) == (2, None)


def test_a_long_id_keeps_every_digit(write):
    frame = pd.DataFrame({"id": [2**60 + 1, 2**60 + 2], "a": [0, 1]})
    for path in (write(frame.to_csv(index=False)), write(frame.to_parquet(), "t.parquet")):
        assert ilf.load(path, "a").ids["id"].tolist() == [str(2**60 + 1), str(2**60 + 2)]


def test_types_are_guessed_and_can_be_given(write):
    path = write("zip,land,vip,size,a\n01234,NA,yes,1,1\n56789,DE,no,2,0\n01234,,no,NA,1\n")
    expected = {
        "zip": ["01234", "56789", "01234"],
        "land": ["NA", "DE", nan],
        "vip": [1, 0, 0],
        "size": [1, 2, nan],
    }
    assert_equal(ilf.load(path, "a").X.to_dict("list"), expected)
    data = ilf.load(path, "a", features="vip,zip", categorical="vip")
    assert data.X.to_dict("list") == {"vip": ["yes", "no", "no"], "zip": [1234, 56789, 1234]}
    assert list(data.ids) == ["land", "size"]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("x,a,b\n2,,\n3,?,\n", {}),
        ("x\n2\n3\n", {"require_labels": False}),
        ("x\n2\n3\n", {"require_labels": False, "tags": "topics"}),
        ("x,topics\n2,\n3,\n", {"tags": "topics"}),
    ],
)
def test_a_file_without_label_values_serves_to_predict_and_not_to_fit(write, text, options):
    data = ilf.load(write(text), "a,b", **options)
    assert data.X.to_dict("list") == {"x": [2, 3]}
    assert list(data.Y) == ["a", "b"]
    assert data.Y.isna().all(axis=None)
    assert ("to predict, not to fit" in " ".join(data.notes)) == ("require_labels" not in options)
    with pytest.raises(ilf.InputError, match="'a' is missing"):
        read_binary_labels(data.Y)


@pytest.mark.parametrize("labels", [None, "tag_*"])
def test_a_file_to_predict_needs_no_label_names(write, labels):
    assert ilf.load(write("x\n2\n"), labels, require_labels=False).Y.shape == (1, 0)


@pytest.fixture
def train(write):
    rows = ["T1,07,red,1.5,1", "T2,3,green,2,0", "T3,B,blue,3,1"] + ["T4,3,red,4,0"] * 5
    return ilf.load(
        write("\n".join(["ticket,grade,key,x,a", *rows]), "train.csv"), "a", ids="ticket"
    )


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("ticket,grade,key,x\nN1,07,red,1.5\nN2,3,green,2\nN3,B,blue,3\n", [0, 1, 2]),
        ("ticket,grade,key,x\nN1,7,red,1.5\nN2,3.0,Green,2\n", [0, 1]),
        ("X;Key;Grade;ticket;a\n1,5;red;07;N1;\n", [0]),
        ("ticket,grade,key,x,,\nN1,3,green,2,,\n", [1]),
    ],
)
def test_a_small_file_to_predict_is_read_like_the_training_file(write, train, text, rows):
    new = ilf.load(write(text), like=train)
    matrix, schema = read_features(train.X)
    assert_equal(schema.encode(new.X), matrix[rows])
    assert new.ids["ticket"].tolist() == ["N1", "N2", "N3"][: len(rows)]
    assert list(new.Y) == ["a"]


def test_new_categories_are_kept_and_noted(write, train):
    new = ilf.load(write("grade,key,x\n,pink,\n"), like=train)
    assert_equal(new.X.to_dict("list"), {"grade": [nan], "key": ["pink"], "x": [nan]})
    assert "'key' has categories that are new: 'pink'." in new.notes


@pytest.mark.parametrize(
    ("text", "message"),
    [("grade,x\n3,1\n", "feature 'key'"), ("grade,key,x\n3,red,big\n", "row 1 has 'big'")],
)
def test_a_file_unlike_the_training_file_is_refused(write, train, text, message):
    with pytest.raises(ilf.InputError, match=message):
        ilf.load(write(text), like=train)


def test_features_with_numbers_for_names(write):
    train = ilf.load(write("400,415,a\n0.5,0.25,1\n"), "a")
    new = ilf.load(write("415,400\n2.5,1.5\n"), like=train)
    assert new.X.to_dict("list") == {"400": [1.5], "415": [2.5]}


@pytest.mark.parametrize(
    ("name", "is_noted"),
    [("WTMEC2YR", True), ("PWGTP", True), ("sample_weight", True), ("weight", False)],
)
def test_a_feature_named_like_a_sampling_weight_gets_a_note(write, name, is_noted):
    path = write(f"{name},a\n1.5,0\n2.5,1\n")
    assert any("set weights" in note for note in ilf.load(path, "a").notes) == is_noted
    assert ilf.load(path, "a", weights=name).notes == ()
