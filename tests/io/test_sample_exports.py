"""One small file, with invented values, for each kind of export: see inputs/exports."""

from pathlib import Path

import pytest

import ilf

FOLDER = Path(__file__).parent / "inputs" / "exports"


def load(name, *labels, **options):
    return ilf.load(FOLDER / name, *labels, **options)


@pytest.mark.parametrize(
    ("name", "options", "labels", "feature"),
    [
        ("dict_tags.csv", {"tags": "tags"}, ["red", "blue", "green"], "size"),
        ("hash_tags.csv", {"tags": "tags"}, ["red", "blue", "green"], "size"),
        ("bit_string.csv", {"tags": "tags"}, ["label_1", "label_2", "label_3"], "size"),
        ("comma_in_option.csv", {"tags": "tags"}, ["Bus", "Rail (tram, metro)", "Bicycle"], "size"),
        ("three_header_rows.csv", {"tags": "Q2"}, ["1", "2", "12"], "Q1"),
        ("checked.csv", {"labels": -3}, None, "Size"),
        ("option_or_blank.csv", {"labels": -3, "presence": True}, None, "Size"),
        (
            "sites_species.csv",
            {"presence": True, "feature_file": FOLDER / "sites_env.csv"},
            None,
            "depth",
        ),
        ("fasttext.txt", {}, ["red", "blue", "green"], "text"),
        ("labels.jsonl", {}, ["red", "blue", "green"], "size"),
    ],
)
def test_three_labels_in_twelve_rows(name, options, labels, feature):
    data = load(name, **options)
    assert (data.Y.shape, list(data.X)) == ((12, 3), [feature])
    assert data.Y[labels or list(data.Y)].sum().tolist() == [7, 6, 6]
    assert feature == "text" or data.X[feature].dtype == float


def test_long_format():
    long = load("long_format.csv", tags="tag", merge_by="item_id")
    wide = load("long_format_wide_twin.csv", -3)
    tables = [d.X.join(d.Y).set_index(d.ids["item_id"]).to_dict("index") for d in (long, wide)]
    assert tables[0] == tables[1]
    assert len(ilf.decompose(long.X, long.Y).factors) == 3


def test_repeat_visits():
    data = load("repeat_visits.csv", tags="Findings", groups="auto")
    assert len(ilf.decompose(data.X, data.Y, groups=data.groups).factors) == 4


def test_gaps_and_uncertain_labels():
    assert load("gaps.csv", -2).Y.isna().sum().sum() == 5
    assert set(load("uncertain.csv", -2).Y.stack().dropna()) == {-1, 0, 1}
    Y = load("uncertain.csv", -2, label_map={-1: None, "": 0}).Y
    assert (Y.sum().tolist(), Y.count().tolist()) == ([2, 2], [7, 6])


def test_unused_twins():
    assert load("twin_other.csv", "*red,*blue").Y.sum().tolist() == [7, 6]


def test_workbooks():
    assert list(load("line_breaks.xlsx", tags="t").Y) == ["news", "sport"]
    with pytest.raises(ilf.InputError, match=r"Open the workbook .* and save it"):
        load("uncomputed_formulas.xlsx", "a,b")
