"""Awkward names stay text, in files that ilf reads and in the CSV that it writes."""

import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ilf
from ilf.io.csv_text import to_csv_text
from ilf.io.formats import read_cells

NAMES = ["</script>", "a$b$", "=1+1", '"q"', "体育", "@home", "-x", "'=2", "p,q", "tag_*", "10"]
Y = pd.DataFrame([[1] * len(NAMES), [0] * len(NAMES)], columns=NAMES)


@pytest.mark.parametrize("labels", [NAMES, len(NAMES)])
def test_names_survive_csv_and_parquet(write, labels):
    for content in (to_csv_text(Y), Y.to_parquet()):
        assert ilf.load(write(content), labels).Y.to_dict("list") == Y.to_dict("list")


def test_names_survive_arff_and_tags(write):
    quoted = (name.replace("'", "\\'") for name in NAMES)
    header = "".join(f"@attribute '{name}' {{0,1}}\n" for name in quoted)
    assert list(ilf.load(write(f"{header}@data\n{{}}\n", "d.arff"), len(NAMES)).Y) == NAMES
    text = to_csv_text(pd.DataFrame({"x": [1, 2], "tags": [";".join(NAMES), "=1+1"]}))
    assert list(ilf.load(write(text), tags="tags", tag_separator=";").Y) == sorted(NAMES)


def test_labels_with_numbers_for_names(write):
    frame = pd.DataFrame([[0, 1, 1], [1, 0, 1]], columns=["10", "25", "7"])
    assert ilf.load(write(to_csv_text(frame)), 3).Y.to_dict() == frame.to_dict()


def test_no_cell_starts_a_formula_and_numbers_stay_numbers():
    frame = pd.DataFrame({"=a": ["=1+1", "+x", "\t=1", " @y"], "n": [-1.5, 2, 3, 4], "t": "-2"})
    rows = list(csv.reader(io.StringIO(to_csv_text(frame))))
    assert [row[0] for row in rows] == ["'=a", "'=1+1", "'+x", "'\t=1", "' @y"]
    assert rows[1][1:] == ["-1.5", "-2"]


TEXT = st.text("ab'\"=+-@,;| \t\r\n1体", min_size=1, max_size=6).filter(lambda t: t == t.strip())


@given(st.lists(TEXT, min_size=2, max_size=4, unique=True), st.lists(TEXT, min_size=1, max_size=3))
def test_any_names_and_cells_come_back(tmp_path_factory, names, cells):
    frame = pd.DataFrame(dict.fromkeys(names, cells) | {"n": "7"})  # so no row is a caption
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    path.write_bytes(to_csv_text(frame).encode())
    back = read_cells(path, separator=",", header_row=1, encoding="utf-8")
    assert back.to_dict("list") == frame.to_dict("list")
