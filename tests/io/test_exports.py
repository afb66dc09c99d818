"""What survey tools, R and spreadsheet programs write."""

import csv
import io
import zipfile
from math import nan

import openpyxl
import pytest
from numpy.testing import assert_equal

import ilf


def workbook(rows, merged=(), edit=lambda part: part):
    book, plain, edited = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for area in merged:
        book.active.merge_cells(area)
    book.save(plain)
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(edited, "w") as target:
        for name in source.namelist():
            target.writestr(name, edit(source.read(name).decode()))
    return edited.getvalue()


BODY = 'R1,3,1\nR2,1,"1,2"\nR3,4,"2,12"\n'
IMPORT_IDS = '"{""ImportId"":""_id""}","{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n'


@pytest.mark.parametrize("header_row", [None, 1])
@pytest.mark.parametrize("captions", ["Response,How big?,Which?\n" + IMPORT_IDS, ",cm,codes\n"])
def test_rows_that_describe_the_columns_are_no_data(write, captions, header_row):
    data = ilf.load(write(f"ResponseId,Q1,Q2\n{captions}{BODY}"), tags="Q2", header_row=header_row)
    assert data.X.to_dict("list") == {"Q1": [3, 1, 4]}
    assert data.Y.to_dict("list") == {"1": [1, 1, 0], "12": [0, 0, 1], "2": [0, 1, 1]}
    assert "the columns" in data.notes[0]


@pytest.mark.parametrize("rows", ["How big,Which?\n3,p\n4,p;q", "3,p\nQ1,Q2\n4,p;q"])
def test_questions_below_the_names_and_names_that_come_again(write, rows):
    data = ilf.load(write(f"Q1,Q2\n{rows}"), tags="Q2")
    assert (data.X["Q1"].tolist(), list(data.Y)) == ([3, 4], ["p", "q"])


def test_a_lone_unit_is_no_data(write):
    data = ilf.load(write("id,price,tags\n,$,\nT1,2.5,p\nT2,3,p;q\n"), tags="tags")
    assert data.X["price"].tolist() == [2.5, 3]


def test_questions_above_columns_of_choices(write):
    data = ilf.load(write("Q1,Q2\nWhich sex?,Which pets?\n" + "f,cat\nm,cat;dog\n" * 2), tags="Q2")
    assert data.Y.to_dict("list") == {"cat": [1, 1, 1, 1], "dog": [0, 1, 0, 1]}


def test_sentences_and_tags_without_a_header(write):
    text = "".join(f"well, this is line {i}\t{tags}\n" for i, tags in enumerate(["p", "p;q", "q"]))
    assert ilf.load(write(text, "t.tsv"), -1).Y.to_dict("list") == {"p": [1, 1, 0], "q": [0, 1, 1]}


def test_footnotes_are_no_rows(write):
    rows = [["site", "a", "b"], ["A", 1, 0], ["B", 2, 1], [], ["Source: a survey"], ["In 2020"]]
    assert len(ilf.load(write(workbook(rows, ["A5:C5"])), -2, presence=True).Y) == 2
    rows[1][0] = "Upper Lake"  # then they may be sites with nothing on
    assert len(ilf.load(write(workbook(rows)), -2, presence=True).Y) == 4


def test_a_first_row_with_words_for_gaps_is_data(write):
    text = "u,v,tags\nunknown,unknown,p\n1,2,p;q\n3,4,p\n"
    assert len(ilf.load(write(text), tags="tags").Y) == 3


@pytest.mark.parametrize("labels", ["red,blue,green", -3])
def test_a_question_above_its_options(write, labels):
    head = "Respondent ID,Size,Which colours?,,\n,Open-Ended Response,red,blue,green\n"
    data = ilf.load(write(head + "91,3.5,red,,\n92,1,,blue,green\n"), labels, presence=True)
    assert data.X.to_dict("list") == {"Size": [3.5, 1]}
    assert data.Y.to_dict("list") == {"red": [1, 0], "blue": [0, 1], "green": [0, 1]}


def test_a_gap_below_the_first_name_makes_no_second_header(write):
    data = ilf.load(write("town,,a\n,red,1\nBern,blue,0\n"), "a")
    assert data.X["column_2"].tolist() == ["red", "blue"]


def test_columns_that_share_a_name_are_kept_but_must_be_told_apart(write):
    path = write("Other,a,Other\n1,0,moss\n2,1,\n")
    assert list(ilf.load(path, "a").X) == ["Other (1)", "Other (2)"]
    with pytest.raises(ilf.InputError, match="More than one column is named 'Other'"):
        ilf.load(path, "Other")


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_row_names_without_a_heading(write, separator):
    text = '"x" "a"\n"s1" 1.5 0\n"s2" 2.5 1\n'.replace(" ", separator)
    data = ilf.load(write(text, "t.txt"), "a")
    assert (data.X.to_dict("list"), data.ids.iloc[0, 0]) == ({"x": [1.5, 2.5]}, "s1")


@pytest.mark.parametrize("first", ["1.5,?,0,1", "1.5,NA,0,1", ",,,1"])
def test_a_first_row_with_gaps_is_no_header(write, first):
    assert ilf.load(write(f"{first}\n2.5,3,1,0\n3.5,?,1,1\n"), -1).Y.iloc[:, 0].tolist() == [
        1,
        0,
        1,
    ]


@pytest.mark.parametrize("symbol", ["TGF-β", "≥65", "Acme™", "5 µg", "\u2212"])
def test_utf_8_with_one_symbol(write, symbol):
    data = ilf.load(write(f"{symbol},a\n1.5,0\n\u22122,1\n"), "a")
    assert (data.X.to_dict("list"), data.notes) == ({symbol: [1.5, -2]}, ())


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("u,v\n,\n1,2\n\n,\n3,4\n,\n", [nan, 1, nan, 3, nan]),
        ('u\n1\n\n""\n3\n\n', [1, nan, nan, 3]),
        (workbook([["u", "v"], [1, 2], [], [3, 4]]), [1, nan, 3]),
        ("id,u\nA,1\n,\nB,\n,\n", [1, nan]),
    ],
    ids=["csv", "one column", "xlsx", "ids"],
)
def test_each_row_to_predict_is_kept_even_if_empty(write, content, expected):
    train = ilf.load(write("u,a\n1,0\n3,1\n"), "a")
    assert_equal(ilf.load(write(content), like=train).X["u"].tolist(), expected)


def test_a_long_cell_leaves_the_csv_module_as_it_was(write):
    before = csv.field_size_limit(1000)
    try:
        data = ilf.load(write(f'text,a\n"{"word " * 40_000}",1\n'), "a", text="text")
        assert (len(data.X["text"][0]), csv.field_size_limit()) == (199_999, 1000)
    finally:
        csv.field_size_limit(before)


def test_merged_cells_fill_their_range(write):
    rows = [["Survey"], ["g", "x", "a", "b"], ["north", 1, 1], [None, 2, 1, 0], ["south", 3, 0, 1]]
    data = ilf.load(write(workbook(rows, ["A1:D1", "A3:A4", "C3:D3"])), -2)
    assert data.X["g"].tolist() == ["north", "north", "south"]
    assert data.Y.to_dict("list") == {"a": [1, 1, 0], "b": [1, 0, 1]}


@pytest.mark.parametrize(("result", "recalculates"), [(0, True), (0, False), (4, True)])
def test_a_formula_stored_as_0_in_a_book_that_asks_to_be_computed(write, result, recalculates):
    def edit(part):
        part = part if recalculates else part.replace('fullCalcOnLoad="1"', "")
        return part.replace("<v />", f"<v>{result}</v>").replace("<v></v>", f"<v>{result}</v>")

    path = write(workbook([["x", "a"], ["=2*2", 1]], edit=edit))
    if recalculates and not result:
        with pytest.raises(ilf.InputError, match=r"Cell A2 holds a formula.*save it"):
            ilf.load(path, "a")
    else:
        assert ilf.load(path, "a").X["x"].tolist() == [result]


def test_tags_on_the_lines_of_a_cell(write):
    content = workbook([["x", "t"], [1, "sport_x000D_\nnews"], [2, "news"]])
    assert ilf.load(write(content), "t").Y.to_dict("list") == {"news": [1, 1], "sport": [1, 0]}


def test_strict_ooxml(write):
    def strict(part):
        for kind in ("spreadsheetml", "officeDocument", "drawingml"):
            old = f"http://schemas.openxmlformats.org/{kind}/2006/"
            part = part.replace(old, f"http://purl.oclc.org/ooxml/{kind}/")
        return part.replace("<workbook ", '<workbook conformance="strict" ')

    data = ilf.load(write(workbook([["x", "a"], [1.5, 1]], edit=strict)), "a")
    assert (data.X.to_dict("list"), data.Y.to_dict("list")) == ({"x": [1.5]}, {"a": [1]})


@pytest.mark.parametrize(
    ("values", "rows"),
    [("p q", "p,1\nq,0"), ("p q, r", "p 1\nq, 0"), ("'p' 'q'", "{1 1}\n{0 q 1 0}")],
)
def test_arff_takes_spaces_as_commas(write, values, rows):
    head = f"@relation 'r: -C -1'\n@attribute x {{{values}}}\n@attribute a {{0 1}}\n@data\n"
    data = ilf.load(write(head + rows, "s.arff"))
    assert (data.X["x"].tolist(), data.Y["a"].tolist()) == (["p", "q"], [1, 0])


@pytest.mark.parametrize(("mark", "separator"), [(".", ","), (",", ";")])
def test_one_cell_far_to_the_right_proves_the_decimal_mark(write, mark, separator):
    rows = [[f"x{j}" for j in range(300)] + ["a"], ["1.234"] * 299 + ["0.5", "1"]]
    data = ilf.load(write("\n".join(separator.join(row).replace(".", mark) for row in rows)), "a")
    assert data.X.iloc[0, -2:].tolist() == [1.234, 0.5]
    assert not any("thousands" in note for note in data.notes)
