from math import nan

import pandas as pd
import pytest
from numpy.testing import assert_equal

import ilf

EXPECTED = {"politics": [1, 0, 0, 1], "sports": [1, 1, 0, 0]}


def table(cells):
    return pd.DataFrame({"x": range(len(cells)), "topics": cells})


@pytest.mark.parametrize(
    "cells",
    [
        ["sports;politics", "sports", "", "politics"],
        ["sports, politics", "sports,sports,", "", " politics"],
        ["sports|politics", "Sports", "", "politics"],
        ["['sports', 'politics']", '["sports"]', "[]", "[politics]"],
    ],
)
@pytest.mark.parametrize("argument", ["tags", "labels"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_column_of_tags(write, cells, argument, separator):
    path = write(table(cells).to_csv(index=False, sep=separator))
    data = ilf.load(path, **{argument: "topics"})
    assert (list(data.X), data.Y.to_dict("list")) == (["x"], EXPECTED)


def test_a_parquet_column_of_lists(write):
    frame = table([["sports", "politics"], ["sports"], [], ["politics"]])
    assert ilf.load(write(frame.to_parquet(), "t.parquet"), "topics").Y.to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    ("cell", "separator", "names"), [("p q", " ", ["p", "q"]), ("p, q;r", ";", ["p, q", "r"])]
)
def test_an_ambiguous_separator_must_be_given(write, cell, separator, names):
    path = write(table([cell]).to_csv(index=False))
    with pytest.raises(ilf.InputError, match="Set tag_separator"):
        ilf.load(path, tags="topics")
    assert list(ilf.load(path, tags="topics", tag_separator=separator).Y) == names


def test_named_labels_pick_among_the_tags_and_a_question_mark_is_unknown(write):
    data = ilf.load(write("x,topics\n1,p;q\n2,\n3,?\n"), ["q", "r"], tags="topics")
    assert_equal(data.Y.to_dict("list"), {"q": [1, 0, nan], "r": [0, 0, nan]})
    assert {"Left out the labels 'p'.", "No row lists 'r'."} <= set(data.notes)
