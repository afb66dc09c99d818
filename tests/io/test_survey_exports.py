"""Exports that can be misread in silence. Each kind has a sample file, and a synthetic twin."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import ilf
from ilf.data.sample import Sample

FOLDER = Path(__file__).parent / "inputs" / "research"
N = 300


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def save(write):
    return lambda frame, sep=";": write(frame.to_csv(index=False, sep=sep))


def factors(data):
    return set(map(frozenset, ilf.decompose(data.X, data.Y).factors))


def sets(*factors):
    return {frozenset(factor.split()) for factor in factors}


def joined(Y, mark):
    return [mark.join(Y.columns[row > 0]) for row in Y.to_numpy()]


def ticks(rng, names, rate=0.5, n=N):
    return pd.DataFrame(rng.random((n, len(names))) < rate, columns=names).astype(int)


def test_a_skipped_question_is_asked_about():
    path, question = FOLDER / "skipped_question.csv", "How do you travel?"
    with pytest.raises(ilf.InputError, match=r"45 of 150 rows.*label_map to '='.*to '=0'"):
        ilf.load(path, tags=question)
    data = ilf.load(path, tags=question, label_map="=")
    assert data.Y.sum().to_dict() == {"Bicycle": 68, "Bus": 76, "Train": 74}
    assert len(factors(data)) == 3
    assert ilf.load(path, tags=question, label_map="=0").Y.count().tolist() == [150] * 3


def test_a_skipped_question_with_other_options(rng, save):
    Y = ticks(rng, ["cat", "dog", "fish", "bird", "frog"])
    frame = pd.DataFrame({"rooms": rng.integers(9, size=N), "Haustiere": joined(Y, "|")})
    assert ilf.load(save(frame), tags="Haustiere").Y.equals(Y[sorted(Y)].astype("int8"))
    frame.loc[::4, "Haustiere"] = None
    for read in (
        lambda: ilf.load(save(frame), tags="Haustiere"),
        lambda: Sample.from_data(None, frame["Haustiere"]),
    ):
        with pytest.raises(ilf.InputError, match="skipped the question"):
            read()
    assert len(factors(ilf.load(save(frame), tags="Haustiere", label_map={"": None}))) == 5


@pytest.mark.parametrize("n_tags", [3, 6, 20])
@pytest.mark.parametrize(("loading", "threshold"), [(0, 1), (0.7, 0), (1, 1), (3, 0), (3, 3)])
def test_blanks_that_dependent_or_rare_tags_explain_are_no_tags(rng, n_tags, loading, threshold):
    scores = loading * rng.normal(size=(2000, 1)) + rng.normal(size=(2000, n_tags))
    Y = pd.DataFrame(scores > threshold).add_prefix("tag")
    assert Sample.from_data(None, pd.Series(joined(Y, ";"))).labels.sum() == Y.sum().sum()


def test_a_summary_of_the_labels_is_no_feature():
    path = FOLDER / "summary_and_dummies.csv"
    data, frame = ilf.load(path, "water/*"), pd.read_csv(path, sep=";")
    assert list(data.X) == ["household_size"]
    assert factors(data) == sets("water/well water/tank", "water/river")
    sample = Sample.from_data(frame.drop(columns=list(data.Y)), frame[list(data.Y)])
    assert sample.names[3:] == ("household_size",)
    kept = ilf.load(path, "water/*", features="water")
    assert Sample.from_data(kept.X, kept.Y).names[3:] == ("water",)


@pytest.mark.parametrize(
    "options", [["3", "7", "12", "20"], ["Gas stove", "Wood stove", "Solar panel", "Open fire"]]
)
def test_a_summary_in_codes_or_phrases_under_another_name(rng, save, options):
    Y = ticks(rng, options)
    X = pd.DataFrame({"x": rng.normal(size=N), "All answers": joined(Y, ", ")})
    data = ilf.load(save(X.join(2 - Y.set_axis(list("abcd"), axis=1)), "\t"), -4)
    assert list(data.X) == ["x"]


def test_a_text_whose_keywords_decide_the_labels_stays_a_feature(rng):
    words = ["refund", "crash", "my", "app", "help"]
    X = pd.DataFrame({"x": 1.5, "body": [" ".join(rng.choice(words, 4)) for _ in range(N)]})
    Y = pd.DataFrame({word: X.body.str.contains(word) for word in words[:3]})
    assert "body: refund" in Sample.from_data(X, Y).names


def test_with_several_raters_the_item_is_the_group():
    data = ilf.load(FOLDER / "raters.csv", -4)
    assert data.groups.name == "id"
    assert factors(data) == sets("joy pride", "anger", "fear")


@pytest.mark.parametrize("item", ["clip_id", "Clip"])
def test_raters_under_other_names(rng, save, item):
    clips = np.arange(N) // 3
    frame = pd.DataFrame({"WorkerId": rng.integers(40, size=N), item: [f"c{k}" for k in clips]})
    Y = pd.DataFrame(3 * rng.normal(size=(N, 3))[clips] > rng.logistic(size=(N, 3)))
    data = ilf.load(save(frame.join(Y.add_prefix("is"))), -3, groups="auto")
    assert data.groups.name == item and data.X["WorkerId"].dtype == "category"


@pytest.mark.parametrize(
    ("name", "value", "more"), [("codes_129.csv", "9", ",2=0"), ("dont_know.csv", "Don't know", "")]
)
def test_a_code_that_fills_whole_rows_is_asked_about(name, value, more):
    with pytest.raises(ilf.InputError, match=f"In 17 rows.*label_map to .{value}=."):
        ilf.load(FOLDER / name, -3)
    data = ilf.load(FOLDER / name, -3, label_map=f"{value}={more}")
    assert data.Y.sum().tolist() == [35, 55, 39] and len(factors(data)) == 3
    assert len(factors(ilf.load(FOLDER / name, -3, label_map=f"{value}={value}"))) == 1


@pytest.mark.parametrize(
    ("values", "filler"), [([0, 1], -1), ([1, 2, 3, 4, 5], 99), (["ja", "nein"], "weiß nicht")]
)
@pytest.mark.parametrize("stray_share", [0, 0.04])
def test_other_codes_that_fill_whole_rows(rng, save, values, filler, stray_share):
    Y = pd.DataFrame(rng.choice(np.array(values, dtype=object), (N, 4)), columns=list("abcd"))
    Y[::9] = filler
    Y = Y.mask(rng.random(Y.shape) < stray_share, filler)
    for read in lambda: ilf.load(save(Y), -4), lambda: Sample.from_data(None, Y):
        with pytest.raises(ilf.InputError, match=f"all have the value '{filler}'"):
            read()
    assert ilf.load(save(Y), -4, label_map={filler: None}).Y.isna().equals(filler == Y)
    assert Sample.from_data(None, Y.astype("category")).observed is None


@pytest.mark.parametrize("loading", [0, 1, 3, 30])
@pytest.mark.parametrize("cuts", [[-1, 0, 1], [0, 1.5]])
def test_answers_that_merely_agree_are_not_asked_about(rng, loading, cuts):
    scores = loading * rng.normal(size=(1000, 1)) + rng.normal(size=(1000, 4))
    assert Sample.from_data(None, 1 + np.digitize(scores / scores.std(), cuts)).n_labels == 4


def test_labels_of_1_and_2_say_which_is_on(rng, save):
    for path in FOLDER / "yes1_no2.csv", save(ticks(rng, list("abc")) + 1):
        (note,) = (note for note in ilf.load(path, +3).notes if note.is_doubt)
        assert "2 counts as on" in note and "label_map to '2=0'" in note
        assert ilf.load(path, +3, label_map="2=0").Y.isin((0, 1)).all(axis=None)


def test_hugging_face_class_names():
    Y = ilf.load(FOLDER / "class_label_lists.parquet", tags="labels").Y
    assert Y.sum().to_dict() == {"blue": 6, "green": 6, "red": 7}


def test_hugging_face_lists_and_single_classes(tmp_path):
    classes = {"_type": "ClassLabel", "names": ["low", "mid", "high"]}
    features = {"t": {"_type": "List", "feature": classes}, "level": classes}
    table = pa.table({"t": [[0, 2], [], [1]], "level": [2, -1, 0]})
    about = {"huggingface": json.dumps({"info": {"features": features}})}
    pyarrow.parquet.write_table(table.replace_schema_metadata(about), tmp_path / "t.parquet")
    data = ilf.load(tmp_path / "t.parquet", tags="t")
    assert data.Y.to_dict("list") == {"high": [1, 0, 0], "low": [1, 0, 0], "mid": [0, 0, 1]}
    assert data.X["level"].cat.codes.tolist() == [2, -1, 0]


def test_printed_lists_through_pandas(rng, save):
    cells = pd.read_csv(FOLDER / "tag_strings.csv")["labels"]
    sample = Sample.from_data(None, cells)
    assert (sample.names, sample.labels.sum(axis=0).tolist()) == (
        ("blue", "green", "red"),
        [30, 30, 35],
    )
    Y = ticks(rng, ["p", "q", "r"])
    cells = pd.read_csv(save(pd.DataFrame({"x": 1, "t": joined(Y, "|")})), sep=";")["t"]
    assert Sample.from_data(None, cells).labels.tolist() == Y.to_numpy().tolist()


def test_vectors_that_were_cut_on_export(rng, save):
    frame = pd.DataFrame({"vec": map(str, rng.normal(size=(9, 2000))), "a": 1})
    for path, labels in (FOLDER / "cut_embedding.csv", -3), (save(frame), -1):
        with pytest.raises(ilf.InputError, match="values were lost on export"):
            ilf.load(path, labels)
    with pytest.raises(ilf.InputError, match="values were lost on export"):
        Sample.from_data(frame[["vec"]], frame["a"])
    assert ilf.load(save(frame), -1, ids="vec").X.shape == (9, 0)


def test_a_filler_in_unused_slots():
    path = FOLDER / "dx_filler.csv"
    Y = ilf.load(path, tags="DIAG*", label_map="-9=0").Y
    assert Y.sum().to_dict() == {"E119": 57, "I10": 67, "J459": 73, "K219": 77}
    for options in {}, {"labels": -4}:
        with pytest.raises(ilf.InputError, match=r"set tags.*'DIAG\*'"):
            ilf.load(path, **options)
    with pytest.raises(ilf.InputError, match="label_map to '-9=0'"):
        ilf.load(path, tags="DIAG*")


def test_a_word_in_unused_slots(write):
    path = write("drug_1|drug_2|drug_3\n" + "asa|XXX|XXX\nppi|asa|XXX\n" * 9)
    with pytest.raises(ilf.InputError, match="label_map to 'XXX=0'"):
        ilf.load(path, tags="drug_*")
    assert ilf.load(path, tags="drug_*", label_map="XXX=0").Y.sum().to_dict() == {
        "asa": 18,
        "ppi": 9,
    }


def test_a_sentence_numbered_tags_and_an_id_without_a_header(write):
    Y = ilf.load(FOLDER / "headerless_text.tsv", tags="column_2").Y
    assert (len(Y), Y.sum().to_dict()) == (12, {"14": 6, "27": 6, "3": 7})
    lines = [f"e{k}x|{['5', '5;8', '8'][k % 3]}|here is line {k} of the file\n" for k in range(12)]
    assert ilf.load(write("".join(lines)), tags="column_2").Y.sum().tolist() == [8, 8]


def test_species_in_rows(write):
    second = FOLDER / "species_rows_env.csv"
    data = ilf.load(FOLDER / "species_rows.csv", feature_file=second, presence=True)
    assert (data.Y.sum().to_dict(), list(data.X)) == ({"red": 7, "blue": 6, "green": 6}, ["depth"])
    second = write("pH;Fläche\n4,5;c\n6,5;a\n7,5;b\n", "env.csv")
    data = ilf.load(write(";a;b;c\noak;x;;x\nash;;x;\n"), feature_file=second, presence=True)
    assert data.Y.to_dict("list") == {"oak": [1, 0, 1], "ash": [0, 1, 0]}
    assert data.X["pH"].tolist() == [6.5, 7.5, 4.5]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('t\ta\n"never, she said\t1\nplain\t0\nit is 15"\t1\n', "t.tsv"),
        ('a\tt\r\n1\t"never, she said\r\n0\tplain\r\n1\tit is 15"\r\n', "t.txt"),
        ('t,a\n"\\"never, she said",1\nplain,0\n"it is 15\\"",1\n', "t.csv"),
        ('a;t\n1;"\\"never, she said"\n0;"plain"\n1;"it is 15\\""\n', "t.csv"),
        ('t\ta\n"""never, she said"\t1\nplain\t0\n"it is 15"""\t1\n', "t.tsv"),
    ],
)
def test_quotes_in_tsv_and_in_sparks_csv(write, text, name):
    data = ilf.load(write(text, name), "a", text="t")
    assert data.X["t"].tolist() == ['"never, she said', "plain", 'it is 15"']


@pytest.mark.parametrize(
    "cells", [["C:\\a\\", "b,c\\"], ["x\ny", 'say "no"\tnow'], ['{"a": "\\""}', ""]]
)
@pytest.mark.parametrize("separator", [",", "\t"])
def test_ordinary_quoting_is_left_alone(write, cells, separator):
    text = pd.DataFrame({"t": cells, "a": [0, 1]}).to_csv(index=False, sep=separator, quoting=1)
    assert ilf.load(write(text), "a", text="t").X["t"].fillna("").tolist() == cells


@pytest.mark.parametrize("suffix", ["jsonl", "xlsx"])
def test_typed_numbers_never_pass_through_text(tmp_path, suffix):
    frame = pd.DataFrame({"dose": [1.001, "0,5", np.nan], "code": [250.001, 401.9, 250.001]})
    path = tmp_path / f"t.{suffix}"
    if suffix == "xlsx":
        frame.to_excel(path, index=False)
    else:
        path.write_text("\n".join(map(json.dumps, frame.to_dict("records"))))
    data = ilf.load(path, tags="code")
    np.testing.assert_equal(data.X["dose"].tolist(), [1.001, 0.5, np.nan])
    assert list(data.Y) == ["250.001", "401.9"]


def test_nan_in_json_lines_is_a_gap(write):
    rows = [{"c": "red", "m": {"k": 1}, "a": 1}, {"c": np.nan, "m": np.nan, "a": np.nan}]
    data = ilf.load(write("\n".join(map(json.dumps, rows)), "t.jsonl"), "a")
    assert data.X.join(data.Y).isna().to_numpy().tolist() == [[False] * 3, [True] * 3]


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["2024-02-01", "2024-02-13"], ","),
        (["01.02.2024", "13.02.2024"], ";"),
        (["45323", "45335"], "\t"),
    ],
)
def test_dates_are_features_in_any_spelling(write, cells, separator):
    text = "order date,a\n{},1\n{},0\n".replace(",", separator).format(*cells)
    dates = ilf.load(write(text), "a").X["order date"]
    assert dates.astype(str).tolist() == ["2024-02-01", "2024-02-13"]


def test_later_dates_are_read_in_the_order_of_the_training_file(write):
    train = ilf.load(write("day,a\n13/02/2024,1\n01/03/2024,0\n"), "a")
    path = write("day,a\n01/02/2024,1\n")
    for data in ilf.load(path, like=train), ilf.load(path, "a", day_first=True):
        assert data.X["day"].astype(str).tolist() == ["2024-02-01"]
    schema = Sample.from_data(train.X, train.Y).feature_schema
    assert np.array_equal(schema.encode({"day": "01/02/2024"}), schema.encode(data.X))


@pytest.mark.parametrize(
    "lines",
    [
        "__label__Paris,FR __label__Bern,CH one\n__label__Bern,CH two\n",
        "one __label__Paris,FR __label__Bern,CH\ntwo __label__Bern,CH\n",
        "__label__Paris,FR one\n__label__Bern,CH two\n" * 3,
    ],
)
def test_fasttext_labels_that_all_hold_a_comma(write, lines):
    data = ilf.load(write(lines, "train.txt"))
    assert (list(data.Y), data.X["text"][:2].tolist()) == (["Bern,CH", "Paris,FR"], ["one", "two"])


@pytest.mark.parametrize(("gap", "separator"), [(".", ","), ("\\N", "\t")])
def test_gaps_of_stata_and_mysql(write, gap, separator):
    data = ilf.load(write(f"x,a\n1.5,1\n{gap},0\n2,{gap}\n".replace(",", separator)), "a")
    np.testing.assert_equal(data.X.join(data.Y).to_numpy(), [[1.5, 1], [np.nan, 0], [2, np.nan]])
