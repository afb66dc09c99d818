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


def test_tags_in_several_columns(write):
    path = write("x,tag1,tag2\n1,sports,politics\n2,sports,NA\n3,,\n4,politics,\n")
    data = ilf.load(path, tags="tag*")
    assert (list(data.X), data.Y.to_dict("list")) == (["x"], EXPECTED)
    path = write('dx1,dx2\n"Diabetes, type 2",Gout\nGout,\n')
    assert list(ilf.load(path, tags="dx*").Y) == ["Diabetes, type 2", "Gout"]
    path = write("q1,q2\na;b,a\nb,a;c\n")
    expected = {"q1: a": [1, 0], "q1: b": [1, 1], "q2: a": [1, 1], "q2: c": [0, 1]}
    assert ilf.load(path, tags="q1,q2").Y.to_dict("list") == expected
    assert "set tags to those columns" in ilf.load(path, "q1,q2").notes[0]


def test_na_is_unknown_or_with_presence_no_tags(write):
    path = write(table(["sports;politics", "sports", "NA", "politics"]).to_csv(index=False))
    assert ilf.load(path, tags="topics").Y.iloc[2].isna().all()
    assert ilf.load(path, tags="topics", presence=True).Y.to_dict("list") == EXPECTED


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


@pytest.mark.parametrize(
    "cells",
    [
        ["('sports', 'politics')", "('sports',)", "()", "('politics',)"],
        ["{'sports', 'politics'}", "frozenset({'sports'})", "set()", "{'politics'}"],
        ["['sports' 'politics']", "[np.str_('sports')]", "[]", "array(['politics'], dtype=object)"],
        ['c("sports", "politics")', "sports", "character(0)", "politics"],
        ["<sports><politics>", "<sports>", "", "<politics>"],
        ["'sports', 'politics'", "'sports'", "", "'politics'"],
        ["sports=1;politics=0.5", "sports=1;politics=0", "", "politics=1"],
        [
            "dict_keys(['sports', 'politics'])",
            "Counter({'sports': 2})",
            "",
            "Counter(['politics'])",
        ],
        ['{sports,"politics"}', "{sports}", "{}", "{politics}"],
        [
            "{'sports': 100.0, 'politics': 5}",
            '{"sports": true, "politics": false}',
            "{}",
            "{'politics': 1}",
        ],
        [
            "[{'id': 1, 'name': 'sports'}, {'id': 2, 'name': 'politics'}]",
            "['sports']",
            "",
            "[('politics', 0.9)]",
        ],
        ['{"choices": ["sports", "politics"]}', '{"choices": ["sports"]}', "", '["politics"]'],
        ["{sports,NULL,politics}", "{sports}", "{NULL}", "{politics}"],
        ["['sports', 'politics']", "['sports', nan]", "[nan]", "['politics']"],
        ['"sports"=>"1", "politics"=>"1"', '"sports"=>"1"', "-", '"politics"=>"1"'],
        *(
            [
                str([{name: "sports", value: sports}, {name: "politics", value: politics}])
                for politics, sports in zip(*EXPECTED.values(), strict=True)
            ]
            for name, value in (("name", "selected"), ("key", "value"), ("label", "score"))
        ),
        [
            '[{"start": 0, "labels": ["sports"]}, {"start": 9, "labels": ["politics"]}]',
            '[{"label": "sports", "value": 0}]',
            '[{"id": 3, "result": []}]',
            '[{"id": 4, "result": [{"value": {"choices": ["politics"]}}]}]',
        ],
        *(
            [f"sports{mark}politics", "sports", "", "politics"]
            for mark in ("#", " / ", "::", "_", ";#", "、", "\r\n")
        ),
    ],
)
@pytest.mark.parametrize("argument", ["tags", "labels"])
def test_cells_with_structure(write, cells, argument):
    data = ilf.load(write(table(cells).to_csv(index=False)), **{argument: "topics"})
    assert data.Y.to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    "form", ["{},{},{}", "[{}, {}, {}]", "[{}. {}. {}.]", "{} {} {}", "{}{}{}", "({}, {}, {})"]
)
@pytest.mark.parametrize("argument", ["tags", "labels"])
def test_vectors_give_labels_by_position(write, form, argument):
    cells = [form.format(1, 0, 0), form.format(0, 1, 1), ""]
    data = ilf.load(write(table(cells).to_csv(index=False)), **{argument: "topics"})
    expected = {"label_1": [1, 0, nan], "label_2": [0, 1, nan], "label_3": [0, 1, nan]}
    assert_equal(data.Y.to_dict("list"), expected)


@pytest.mark.parametrize(("cells", "last"), [(["YNN", "NYY"], 1), (["{1,0,0}", "{0,1,NULL}"], nan)])
def test_vectors_of_letters_or_with_gaps(write, cells, last):
    data = ilf.load(write(table(cells).to_csv(index=False)), tags="topics")
    assert_equal(data.Y.to_numpy(), [[1, 0, 0], [0, 1, last]])


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (["Bus, Rail (tram, metro)", "Bus"], ["Bus", "Rail (tram, metro)"]),
        (['Bus, "Yes, often"', "Bus"], ["Bus", "Yes, often"]),
        (["cs.AI", "cs.LG", "stat.ML", "cs"], ["cs", "cs.AI", "cs.LG", "stat.ML"]),
        (["[draft]", "bug;[draft]", "c++;c#"], ["[draft]", "bug", "c#", "c++"]),
        (["A (x (y, z), w), under 1,000", "B"], ["A (x (y, z), w)", "B", "under 1,000"]),
        (["a/b", "a/c", "b/c"], ["a", "b", "c"]),
        (
            ["fiction", "non-fiction", "art/film", "art/music"],
            ["art/film", "art/music", "fiction", "non-fiction"],
        ),
        (["GO:0001;GO:0002", "size:1"], ["GO:0001", "GO:0002", "size:1"]),
        (["Yes, at home, Bus", "Yes, at home", "Bus"], ["Bus", "Yes, at home"]),
        (["Python, pandas", "Python", "C, Python, pandas"], ["C", "Python", "pandas"]),
        (["__label__a __label__b", "__label__a"], ["a", "b"]),
        (["0,1", "1,2", "0,2"], ["0", "1", "2"]),
    ],
)
def test_marks_that_belong_to_a_tag(write, cells, names):
    assert list(ilf.load(write(table(cells).to_csv(index=False)), tags="topics").Y) == names


def test_tags_that_always_stand_side_by_side_get_a_note(write):
    path = write(table(["Bern, CH, Bus", "Bern, CH", "Bus"]).to_csv(index=False))
    assert "may each be one tag that holds ',': 'Bern, CH'" in ilf.load(path, "topics").notes[1]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["[['a', 'b'], ['c']]"], "Cannot read the tags"),
        (["{'mood': 'good'}"], "Cannot read the tags"),
        (["[1 0 ... 0 1]"], "Cannot read the tags"),
        (["[open('x')]", "list(open('x'))"], "Cannot read the tags"),
        (["<tag>a</tag><tag>b</tag>"], "markup"),
        (["Bag(['a', 'b'])"], "Cannot read the tags"),
        (["['a', 'b'"], "not closed"),
        (["['a']", "a;b"], "not written like"),
        (["1,0,0", "1,0"], "from 2 to 3 values"),
        (["101", "11", "1"], "leading zeros"),
        (["{'a': 0.9, 'b': 0.1}", "{'a': 0.2, 'b': 0.7}"], "scores"),
        ([f"[('a', {p}), ('b', 0.1)]" for p in (0.9, 0.2)], "scores"),
        ([str([{"label": n, "score": p} for n in "ab"]) for p in (0.9, 0.2)], "scores"),
        (['[{"result": []}, {"result": []}]'], "several annotations"),
        (["[0.9, 0.1]", "[0.2, 0.7]"], "measurement"),
    ],
)
def test_structure_that_is_not_understood_is_refused(write, cells, message):
    with pytest.raises(ilf.InputError, match=message):
        ilf.load(write(table(cells).to_csv(index=False)), tags="topics")
