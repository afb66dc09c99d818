"""One table, saved in many ways, always gives the same data."""

import gzip
import io
import unicodedata
from math import nan

import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal

import ilf
from ilf.io import delimited

CLEAN = """id,price,city,café,sports news
T1,1234.5,Zürich,1,0
T2,-20.25,New York,0,1
T3,,Zürich,1,1
T4,7,New York,0,0
"""
LABELS = ["café", "sports news"]
FRAME = pd.read_csv(io.StringIO(CLEAN))
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def assert_clean(data):
    assert list(data.X) == ["price", "city"]
    assert_allclose(data.X["price"], [1234.5, -20.25, nan, 7])
    assert data.X["city"].tolist() == ["Zürich", "New York"] * 2
    assert data.Y.to_dict("list") == {"café": [1, 0, 1, 0], "sports news": [0, 1, 1, 0]}
    assert data.ids.iloc[:, -1].tolist() == ["T1", "T2", "T3", "T4"]


def spelled(off, on):
    return FRAME.assign(**{n: FRAME[n].map({0: off, 1: on}) for n in LABELS}).to_csv(index=False)


RESAVED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bars": CLEAN.replace(",", "|"),
    "spaces": FRAME.to_csv(index=False, sep=" ", na_rep="NA"),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "currency": CLEAN.replace("1234.5", "$1234.50").replace("-20", "-$20"),
    "exponent": CLEAN.replace("1234.5", "1.2345E+03"),
    "bracketed minus": CLEAN.replace("-20.25", "(20.25)"),
    "trailing minus": CLEAN.replace("-20.25", "20.25-"),
    "typographic minus": CLEAN.replace("-20", "\u221220").encode("utf-8-sig"),
    "full-width digits": CLEAN.replace(",7,", ",\uff17,").encode("utf-8-sig"),
    "n/a": CLEAN.replace(",,", ",#N/A,"),
    "separator line": "sep=;\n" + SEMICOLONS,
    "title": "Tickets, 2024\n\n" + CLEAN,
    "padded title": "Tickets;;;;\n;;;;\n" + SEMICOLONS,
    "group names": ",about,,labels,\n" + CLEAN,
    "empty rows": CLEAN.replace("T2", "\n,,,,\n  \nT2") + ",,,,\n\n",
    "totals": CLEAN + "Total,1221.25,,2,2\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "padded cells": CLEAN.replace(",", " , "),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "pandas index": FRAME.to_csv(),
    "no-break space": CLEAN.replace("New York", "New\u00a0York", 1),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "label names in another case": CLEAN.replace("café,sports news", " CAFÉ,Sports_News "),
    "-1 and +1": spelled("-1", "+1"),
    "true and false": spelled("FALSE", "True"),
    "yes and no": spelled("no", "Yes"),
    "1.0 and 0.0": spelled("0.0", "1.0"),
    "1,0 and 0,0": spelled("0,0", "1,0"),
}


@pytest.mark.parametrize("how", RESAVED)
def test_resaved_text(write, how):
    assert_clean(ilf.load(write(RESAVED[how]), LABELS))


@pytest.mark.parametrize("how", ["title", "padded title", "group names", "trailing separator"])
def test_the_header_is_found_without_names_to_look_for(write, how):
    assert_clean(ilf.load(write(RESAVED[how]), -2))


def test_named_labels_tell_the_header_from_a_title_of_the_same_width(write):
    assert_clean(ilf.load(write("Tickets, by city, final, do not, share\n" + CLEAN), LABELS))


@pytest.mark.parametrize(
    ("how", "note"),
    [
        ("cp1252", "cp1252"),
        ("decimal commas", "semicolons"),
        ("decimal commas", "decimal comma"),
        ("title", "names from row 3"),
        ("empty rows", "empty row"),
        ("totals", "totals"),
        ("clean", "'id' as an id"),
        ("clean", "categories: 'city'"),
    ],
)
def test_each_guess_has_a_note(write, how, note):
    assert note in " ".join(ilf.load(write(RESAVED[how]), LABELS).notes)


def test_the_layout_can_be_given(write):
    text = "a:b:c:d:e\n" + SEMICOLONS.replace(";", ":")
    options = {"separator": ":", "decimal": ",", "header_row": 2, "encoding": "mac_roman"}
    assert_clean(ilf.load(write(text.encode("mac_roman"), "t.svm"), -2, format="csv", **options))


def test_a_file_without_a_header_loses_no_row(write):
    data = ilf.load(write("-2,1,0\n0.5,0,1\n"), "-2")
    assert data.X.to_dict("list") == {"column_1": [-2, 0.5]}
    assert "no column names" in data.notes[0]
    assert len(ilf.load(write("p,yes\nq,no\n"), -1, header_row=0).Y) == 2


def test_an_ambiguous_mark_is_refused_or_noted(write):
    path = write("x;a\n1,234;1\n5,678;0\n")
    with pytest.raises(ilf.InputError, match=r"'1,234' in row 1.*Set decimal"):
        ilf.load(path, "a")
    assert ilf.load(path, "a", decimal=",").X["x"].tolist() == [1.234, 5.678]
    assert ilf.load(path, "a", decimal=".").X["x"].tolist() == [1234, 5678]
    data = ilf.load(write("x,a\n1.234,1\n5,0\n"), "a")
    assert data.X["x"].tolist() == [1.234, 5]
    assert "Set decimal" in data.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "T5,1,Bern,1\n", "Line 6 has 4 cells, but the header on line 1 has 5"),
        (CLEAN.replace("1234.5", "1234,5"), "Line 2 has 6 cells"),
        (CLEAN.replace("T2", '"T2'), "Line 3 opens a quote"),
        (CLEAN.replace(",7,", ",about 7,"), "'price' holds numbers, but row 4 has 'about 7'"),
        (CLEAN.replace(",7,", ',"7,5",'), "written in two ways"),
        (CLEAN.replace("0,0", "10,0"), "'café' has the value '10' in row 4"),
        (CLEAN.replace("café", "cafe"), "Did you mean 'cafe'"),
        (CLEAN.splitlines()[0], "no rows"),
        ("", "empty"),
        (bytes(range(256)), "not text"),
        (b"\xd0\xcf\x11\xe0 and so on", "does not read xls"),
        (b"PK\x03\x04 cut short", "not an xlsx workbook"),
        (FRAME.to_parquet()[:-20], "not a Parquet file"),
        (FRAME.to_parquet(compression=None).replace(b"T2", b"T\xff"), "not a Parquet file"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_faults_are_named(write, content, message):
    with pytest.raises(ilf.InputError, match=rf"data\.csv: .*{message}"):
        ilf.load(write(content), LABELS)


def test_a_missing_file(tmp_path):
    with pytest.raises(ilf.InputError, match=r"absent\.csv: Cannot read it"):
        ilf.load(tmp_path / "absent.csv")


@pytest.mark.parametrize("size", range(1, 30, 4))
def test_a_large_file_is_never_cut_inside_a_quoted_cell(monkeypatch, size):
    monkeypatch.setattr(delimited, "_PIECE_CHARACTERS", size)
    cells = ['one\n"two",\nthree', "plain", "\n\nfour"] * 3
    text = pd.DataFrame({"x": cells, "a": 1}).to_csv(index=False, lineterminator="\n")
    assert delimited._read_regular(text, ",", 2, 2)[0].to_pylist() == cells


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.astype(dict.fromkeys(LABELS, bool)),
        FRAME.astype({"city": "category", "price": "float32", "café": "Int8"}),
        FRAME.set_index("id"),
        FRAME.astype("string"),
    ],
)
def test_parquet(write, frame):
    assert_clean(ilf.load(write(frame.to_parquet(), "t.parquet"), LABELS))


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (FRAME, {}),
        (FRAME, {"startrow": 3, "startcol": 2}),
        (FRAME.astype("string"), {}),
        (FRAME.astype(dict.fromkeys(LABELS, bool)), {}),
    ],
)
def test_xlsx(tmp_path, frame, options):
    frame.to_excel(tmp_path / "t.xlsx", index=False, **options)
    assert_clean(ilf.load(tmp_path / "t.xlsx", LABELS))


def test_the_first_sheet_with_a_table_is_read_unless_another_is_named(tmp_path):
    path = tmp_path / "t.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["Hello"]}).to_excel(book, sheet_name="Cover", index=False)
        FRAME.to_excel(book, sheet_name="All", index=False)
        FRAME[:2].to_excel(book, sheet_name="Few", index=False)
    data = ilf.load(path, LABELS)
    assert_clean(data)
    assert "sheet 'All'" in data.notes[0]
    assert [len(ilf.load(path, LABELS, sheet=sheet).X) for sheet in ("few", 3)] == [2, 2]
    with pytest.raises(ilf.InputError, match="Its sheets are 'Cover', 'All', 'Few'"):
        ilf.load(path, LABELS, sheet="None")


def test_xlsx_numbers_are_never_ambiguous_and_a_formula_needs_its_result(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    for row in (["x", "a"], [1.234, 1]):
        book.active.append(row)
    book.save(path)
    data = ilf.load(path, "a")
    assert_equal((data.X["x"].tolist(), data.notes), ([1.234], ()))
    book.active.append(["=A2*2", 0])
    book.save(path)
    with pytest.raises(ilf.InputError, match="Cell A3 holds a formula"):
        ilf.load(path, "a")
