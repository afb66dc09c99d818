import bz2
import gzip
import random
from math import nan
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_equal
from scipy.io import arff as scipy_arff

import ilf
from ilf.data.features import read_features
from ilf.data.labels import read_labels
from ilf.io.arff import read_arff

INPUTS = Path(__file__).parent / "inputs"
LABELS = "@attribute a {0,1}\n@attribute b {0,1}\n@data\n"


def arff(attribute, rows, relation="'r: -C -2'"):
    return f"@relation {relation}\n@attribute {attribute}\n{LABELS}{rows}\n"


def xml(*names):
    return "<labels>" + "".join(f'<label name="{name}"/>' for name in names) + "</labels>"


@pytest.mark.parametrize(
    ("name", "X", "Y"),
    [
        ("bom", {"x": [2]}, [[1, 0]]),
        ("tab", {"x": [2]}, [[1, 0]]),
        ("nospace", {"x": [2]}, [[1, 0]]),
        ("row_comment", {"x": [2]}, [[1, 0]]),
        ("empty_last_row", {"x": [2, 0]}, [[1, 1], [0, 0]]),
        ("last_label_never_1", {"x": [2, 3]}, [[1, 0], [0, 0]]),
        ("label_1_0", {"x": [2, 3]}, [[1, 1], [0, 0]]),
        ("label_middle", {"x": [5, 6], "z": [7, 8]}, [[1, 0], [0, 1]]),
        ("negC", {"x": [2, 3]}, [[1, 0], [0, 1]]),
        ("mixed", {"x": [2, 3]}, [[0, 1], [1, 0]]),
        ("omitted_nominal", {"x": ["red", "green"]}, [[1, 0], [0, 1]]),
        ("quoted_comma", {"x": ["r s", "p,q"]}, [[1, 0], [0, 1]]),
        ("integer_2.7", {"x": [2.7]}, [[1, 0]]),
        ("missing_dense", {"x": [nan, 2]}, [[1, 0], [nan, 1]]),
        ("missing_sparse", {"x": [nan, 2]}, [[1, 0], [nan, 1]]),
        ("string_id", {"x": [2]}, [[1, 0]]),
        ("weight", {"x": [2]}, [[1, 0]]),
    ],
)
def test_small_files(name, X, Y):
    data = ilf.load(INPUTS / f"{name}.arff")
    assert_equal(data.X.to_dict("list"), X)
    assert list(data.Y) == ["a", "b"]
    assert_equal(data.Y.to_numpy(), Y)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("long_row", "Line 6: the row has 4 values"),
        ("dup_index", "Line 6: the index 0 is given twice"),
        ("xml_typo", "labels that the file lacks: 'B'"),
    ],
)
def test_small_faulty_files(name, message):
    with pytest.raises(ilf.InputError, match=message):
        ilf.load(INPUTS / f"{name}.arff")


def test_a_string_attribute_is_an_id_and_a_note_says_so():
    data = ilf.load(INPUTS / "string_id.arff")
    assert data.ids.to_dict("list") == {"id": ["d 1"]}
    assert any("'id' as an id" in note for note in data.notes)


def test_weights_are_kept_and_announced(write):
    assert ilf.load(INPUTS / "weight.arff").weights.tolist() == [5]
    data = ilf.load(write(arff("x real", "1,0,1\n{0 2}, {0.5}\n3,1,1 {2}"), "w.arff"))
    assert data.weights.tolist() == [1, 0.5, 2]
    assert any("weights" in note for note in data.notes)


@pytest.mark.parametrize("rows", ["'?',1,0\n?,0,1", "{0 '?',1 1}\n{0 ?,2 1}"])
def test_a_quoted_question_mark_is_a_value(write, rows):
    data = ilf.load(write(arff("x {k,'?'}", rows), "q.arff"))
    assert_equal(data.X["x"].tolist(), ["?", nan])


def test_escapes_in_quoted_names_and_values(write):
    text = arff(r"""'it\'s 5\% \\ {x}' {"say \"hi\"",'a\tb'}""", r"""'a\tb',1,0""")
    column = ilf.load(write(text, "e.arff")).X["it's 5% \\ {x}"]
    assert list(column.cat.categories) == ['say "hi"', "a\tb"]
    assert column.tolist() == ["a\tb"]


def test_an_omitted_label_takes_its_first_declared_value(write):
    text = "@relation 'r: -C 1'\n@attribute a {1,0}\n@attribute x real\n@data\n{1 2}\n{0 0}\n"
    assert ilf.load(write(text, "s.arff")).Y["a"].tolist() == [1, 0]


@pytest.mark.parametrize(("suffix", "pack"), [(".gz", gzip.compress), (".bz2", bz2.compress)])
def test_compressed_files_find_their_xml(write, suffix, pack):
    write(xml("b"), "set.xml")
    packed = pack(arff("x real", "2,1,0", "r").encode())
    assert ilf.load(write(packed, f"set.arff{suffix}")).Y.to_dict("list") == {"b": [0]}
    with pytest.raises(ilf.InputError, match="damaged or cut short"):
        ilf.load(write(packed[:-12], f"set.arff{suffix}"))


@pytest.mark.parametrize("name", ["set-train", "set-test", "Set-sparse", "set_sparse-train1"])
def test_one_xml_serves_the_parts_of_a_set_and_the_file_gives_the_order(write, name):
    write(xml("b", "a"), "set.xml")
    data = ilf.load(write(arff("x real", "2,1,0", "r"), f"{name}.arff"))
    assert list(data.Y.to_dict("list").items()) == [("a", [1]), ("b", [0])]


def test_an_argument_beats_the_xml_which_beats_the_relation(write):
    path = write(arff("x {0,1}", "1,1,0", "'r: -C 1' % a comment"), "set.arff")
    assert list(ilf.load(path).Y) == ["x"]
    write(xml("a", "b"), "set.xml")
    by_xml, by_argument = ilf.load(path), ilf.load(path, "b")
    assert list(by_xml.Y) == ["a", "b"]
    assert "-C 1 in the relation's name means other labels; set.xml wins." in by_xml.notes
    assert list(by_argument.Y) == ["b"]
    assert "set.xml lists other labels; the choice given wins." in by_argument.notes


def test_a_hierarchy_of_labels_in_a_named_xml(write):
    tree = write('<labels><label name="a"><label name="b"/></label></labels>', "tree.xml")
    assert list(ilf.load(write(arff("x real", "2,1,0", "r"), "d.arff"), str(tree)).Y) == ["a", "b"]


def test_train_and_test_may_list_levels_in_different_orders(write):
    train = ilf.load(write(arff("x {red,green}", "red,1,0\ngreen,0,1"), "train.arff"))
    test = ilf.load(write(arff("x {green,red}", "red,1,0\n{2 1}"), "test.arff"))
    matrix, schema = read_features(train.X)
    assert_equal(schema.encode(test.X), matrix)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", " \n\n% note\n").encode(),
        lambda text: text.replace(",", " , ").encode(),
        lambda text: text.replace("@attribute", "@ATTRIBUTE").replace("@data", "@Data").encode(),
        lambda text: text.rstrip().encode("cp1252"),
        lambda text: text.encode("utf-16"),
    ],
)
@pytest.mark.parametrize("name", ["data.arff", "data.txt"])
def test_resaving_changes_nothing(write, resave, name):
    data = ilf.load(write(resave(arff("Größe real", "2.5,1,0\n{0 3,2 1}")), name))
    assert data.X.to_dict("list") == {"Größe": [2.5, 3]}
    assert data.Y.to_numpy().tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (arff("x real", "1,0,1\n2,1"), "Line 7: the row has 2 values"),
        (arff("x real", "two,1,0"), "Line 6: 'x' has 'two', which is not a number"),
        (arff("x {p,q}", "r,1,0"), "Line 6: 'x' has 'r', which is not one of its declared"),
        (arff("x real", "{3 1}"), "Line 6: the index 3 is not between 0 and 2"),
        (arff("x real", "{-1 1}"), "Line 6: the index -1"),
        (arff("x real", "{0 1,1 1"), "Line 6: the sparse row does not end"),
        (arff("x string", "'open,1,0"), "Line 6: a quote is never closed"),
        (arff("x real", "1,0,1,{-2}"), "Line 6: the weight"),
        (arff("a real", "1,0,1"), "Line 3: a second attribute is named 'a'"),
        (arff("x relational", "1,0,1"), "Line 2: the type of 'x'"),
        (arff("x real", "1,0,1", "'r: -C 4'"), "-C 4"),
        (arff("x real", ""), "no rows"),
        ("@relation r\n@attribute x real\n", "no @data"),
    ],
)
def test_faults_are_named(write, text, message):
    with pytest.raises(ilf.InputError, match=message):
        ilf.load(write(text, "bad.arff"))


def test_agrees_with_scipy_on_a_dense_file(write):
    rng = np.random.default_rng(0)
    rows = "\n".join(f"{rng.normal():.6e},{rng.integers(2)},{rng.integers(2)}" for _ in range(50))
    path = write(arff("x numeric", rows), "d.arff")
    records, data = scipy_arff.loadarff(path)[0], ilf.load(path)
    assert_equal(data.X["x"].to_numpy(), records["x"])
    assert_equal(data.Y["b"].to_numpy(), records["b"].astype(int))


@given(
    st.lists(
        st.tuples(st.floats(allow_infinity=False) | st.just(0.0), st.booleans(), st.booleans()),
        min_size=1,
        max_size=6,
    )
)
def test_dense_and_sparse_rows_give_back_what_was_written(rows):
    cells = [["?" if np.isnan(x) else repr(x), str(int(a)), str(int(b))] for x, a, b in rows]
    dense = [",".join(row) for row in cells]
    entries = [[f"{j} {v}" for j, v in enumerate(row) if v not in ("0", "0.0")] for row in cells]
    for lines in (dense, ["{" + ",".join(row) + "}" for row in entries]):
        columns = read_arff(arff("x real", "\n".join(lines))).columns
        assert np.array_equal(pd.DataFrame({**columns}).to_numpy(float), rows, equal_nan=True)
        assert isinstance(columns["x"].dtype, pd.SparseDtype) == (lines is not dense)


FUZZ_SEED = (
    "% c\n@relation 'r: -C -2'\n@attribute s string\n@attribute 'n m' {p,'q r',\"?\"}\n"
    f"@attribute d date 'yyyy'\n@attribute x real\n{LABELS}"
    "'t\\'u',p,2020,1.5,1,0\n{0 v,1 'q r',3 ?,5 1},{2}\nw,?,?,-2e3,0,1 % c\n{}\n"
)
FUZZ_PIECES = [
    *"{},'\"%?\\ \t\n\r\0-019é²\u2028",
    "",
    "\\u0000",
    "\\ud800",
    "1e999",
    "nan",
    "9" * 5000,
]
FUZZ_PIECES += ["@data\n", "@attribute ", "{}", "''", " string", " {", ",{3}", "-C 0"]


def mutate(rng):
    text = FUZZ_SEED
    for _ in range(rng.choice([1, 1, 2, 4])):
        start = rng.randrange(len(text) + 1)
        end = start + rng.choice([0, 0, 1, 1, 3, 12, 200])
        text = text[:start] + rng.choice(FUZZ_PIECES) + text[end:]
    return text


def test_a_mutated_file_loads_or_raises_input_error(write):
    rng, loaded = random.Random(0), 0
    for _ in range(1000):
        try:
            data = ilf.load(write(mutate(rng), "fuzz.arff"))
        except ilf.InputError:
            continue
        assert len(data.X) == len(data.Y) > 0
        assert len(read_labels(data.Y)[0]) == len(data.Y)
        loaded += 1
    assert 50 < loaded < 950
