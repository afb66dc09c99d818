"""JSON Lines and fastText."""

import gzip
import json
from math import nan

import pandas as pd
import pytest
from numpy.testing import assert_equal

import ilf
from ilf.io import limits, records

ROWS = [
    {"id": 2**60 + 1, "size": 1.234, "city": "Bern", "label": ["red", "blue"]},
    {"label": [], "id": 2**60 + 2, "city": "Chur", "size": 2},
    {"id": 2**60 + 3, "city": None, "label": None},
]
LINES = "\n".join(map(json.dumps, ROWS))


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (LINES, "d.jsonl"),
        (LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"), "d.txt"),
        (gzip.compress(LINES.encode()), "d.ndjson.gz"),
        (json.dumps(ROWS, indent=2), "d.json"),
    ],
    ids=["plain", "windows", "packed", "one list"],
)
@pytest.mark.parametrize("options", [{}, {"tags": "label"}, {"labels": "label"}])
def test_json_lines(write, content, name, options):
    data = ilf.load(write(content, name), **options)
    assert_equal(data.Y.to_dict("list"), {"blue": [1, 0, nan], "red": [1, 0, nan]})
    assert_equal(data.X.to_dict("list"), {"size": [1.234, 2, nan], "city": ["Bern", "Chur", nan]})
    assert data.ids["id"].tolist() == [str(row["id"]) for row in ROWS]


def test_json_labels_as_keys_or_as_an_object(write):
    path = write(
        '{"a": true, "cats": {"p": 1.0, "q": 0}}\n{"a": false, "cats": {"q": 1}}', "d.jsonl"
    )
    assert ilf.load(path, "a").Y.to_dict("list") == {"a": [1, 0]}
    assert ilf.load(path, tags="cats").Y.to_dict("list") == {"p": [1, 0], "q": [0, 1]}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"label": ["a"]', "Line 4 is not JSON"),
        ("7", "Line 4: each row must be an object"),
        ('{"id": 1, "id": 2}', "Line 4: the key 'id' is given twice"),
        ('{"a": ' + "[" * 100_000, "Line 4: it is nested too deeply"),
        ('{"label": [[0, 4, "PERSON"]]}', "Cannot read the tags"),
    ],
    ids=lambda value: value[:20],
)
def test_faulty_json(write, line, message):
    with pytest.raises(ilf.InputError, match=message):
        ilf.load(write(f"{LINES}\n{line}", "d.jsonl"))


@pytest.mark.parametrize(
    "text",
    [
        "__label__red __label__sci-fi one, two\n__label__red 3\nfour\n",
        "__label__red,__label__sci-fi one, two\n__label__red, 3\nfour\n",
        "one, two\t__label__red __label__sci-fi\r\n\r\n3 __label__red\r\nfour",
        '"__label__red __label__sci-fi one, two"\n__label__red 3\nfour\n',
        "label\ttext\n__label__red __label__sci-fi\tone, two\n__label__red\t3\n\tfour\n",
        "__label__red,__label__sci-fi,one, two\n__label__red,3\nfour\n",
    ],
)
def test_fasttext(write, text):
    data = ilf.load(write(text, "train.txt"))
    assert data.Y.to_dict("list") == {"red": [1, 1, 0], "sci-fi": [1, 0, 0]}
    assert data.X.to_dict("list") == {"text": ["one, two", "3", "four"]}
    new = ilf.load(write("five, six\n", "new.txt"), like=data, format="fasttext")
    assert new.X["text"].tolist() == ["five, six"]


def test_fasttext_under_the_name_of_a_csv_file(write):
    assert list(ilf.load(write("__label__a one\n__label__b two\n")).Y) == ["a", "b"]
    assert list(ilf.load(write("__label__a,x\n1,2\n"), +1).Y) == ["__label__a"]


NESTED = pd.DataFrame(
    {"meta": [{"size": i % 3, "tags": ["p"] * (i % 2)} for i in range(12)]}
    | {"vector": [[i / 4, 1.0] for i in range(11)] + [None], "a": [0, 1] * 6}
)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (NESTED.to_json(orient="records", lines=True), "d.jsonl"),
        (NESTED.to_parquet(), "d.parquet"),
        (NESTED.to_csv(index=False), "d.csv"),
    ],
    ids=["jsonl", "parquet", "csv"],
)
@pytest.mark.parametrize("options", [{"features": "vector"}, {"text": "auto", "ids": "meta"}])
def test_an_embedding_gives_a_feature_for_each_position(write, content, name, options):
    data = ilf.load(write(content, name), "a", **options)
    expected = {"vector.0": [i / 4 for i in range(11)] + [nan], "vector.1": [1] * 11 + [nan]}
    assert_equal(data.X.to_dict("list"), expected)
    new = ilf.load(write('{"id": 1, "vector": [2, 3]}', "new.jsonl"), like=data)
    assert new.X.to_dict("list") == {"vector.0": [2], "vector.1": [3]}


def test_the_parts_of_records_are_columns(write):
    path = write(NESTED.to_parquet(), "d.parquet")
    assert list(ilf.load(path, "a", text="").ids) == ["meta", "vector"]
    data = ilf.load(path, tags="meta.tags")
    assert (data.Y["p"].tolist(), data.X["meta.size"].tolist()) == ([0, 1] * 6, [0, 1, 2] * 4)


def test_ranges_in_brackets_stay_categories(write):
    path = write("dose,a\n" + '"[0.5, 1]",1\n"[1, 2]",0\n' * 10)
    assert list(ilf.load(path, "a", text="auto").X) == ["dose"]


def test_limits(write, monkeypatch):
    monkeypatch.setattr(records, "MAX_JSON_CELLS", 10)
    with pytest.raises(ilf.InputError, match="limit of 10 cells"):
        ilf.load(write(LINES + "\nnever read", "d.jsonl"))
    monkeypatch.setattr(limits, "MAX_COLUMNS", 1)
    for text in (LINES, "__label__a __label__b c"):
        with pytest.raises(ilf.InputError, match="limit of 1 columns"):
            ilf.load(write(text, "d.txt"))
