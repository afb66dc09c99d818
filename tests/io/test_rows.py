"""Text, groups and weights; long format; and features in a second file."""

from math import nan

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_equal

import ilf
from ilf.data.sample import Sample

RANDOM = np.random.default_rng(0)
WIDE = pd.DataFrame(
    {"item_id": [f"r{i}" for i in range(40)], "size": RANDOM.normal(size=40).round(2)}
    | {name: RANDOM.integers(0, 2, 40) for name in ("blue", "dark green", "red")}
)
MELTED = WIDE.melt(["item_id", "size"], var_name="tag").sort_values("size", kind="stable")
LONG = WIDE[["item_id", "size"]].merge(MELTED.query("value == 1")[["item_id", "tag"]], how="left")
VISITS = pd.DataFrame(
    {
        "Patient ID": np.repeat(np.arange(12) * 7, 3),
        "ward_id": [1, 2, 3] * 12,
        "remark": [f"seen again on day {i} of the stay" for i in range(36)],
        "WT": [0, 1.5, 30] * 12,
        "a": [0, 1] * 18,
    }
)


@pytest.fixture
def save(write):
    return lambda frame, name="data.csv", index=False: write(frame.to_csv(index=index), name)


def assert_wide(data):
    found = pd.concat([data.X, data.Y], axis=1).set_axis(data.ids.iloc[:, 0].str.lstrip("r"))
    found.index = found.index.astype(int)
    assert found.sort_index().to_dict("list") == WIDE.iloc[:, 1:].to_dict("list")


def test_unasked_the_groups_are_found_and_stay_in_x_for_the_library_to_find(save):
    data = ilf.load(save(VISITS), "a")
    assert list(data.X) == ["Patient ID", "ward_id", "remark", "WT"]
    assert data.groups.nunique() == 12 and data.weights is None
    for groups in None, data.groups:
        with pytest.warns(ilf.ILFWarning, match="only 12 groups"):
            sample = Sample.from_data(data.X, data.Y, groups=groups)
        assert sample.groups.tolist() == np.repeat(range(12), 3).tolist()
        assert "Patient ID" not in sample.names and "remark: seen" in sample.names
    new = ilf.load(save(VISITS.drop(columns="Patient ID")), like=data)
    assert (sample.feature_schema.encode(new.X) != sample.features).nnz == 0


@pytest.mark.parametrize(("text", "groups"), [("remark", "patient_id"), ("auto", "auto")])
def test_text_groups_and_weights(save, text, groups):
    data = ilf.load(save(VISITS), -1, text=text, groups=groups, weights="WT")
    assert list(data.X) == ["ward_id", "remark"]
    assert data.X["ward_id"].dtype == "category"
    assert isinstance(data.X["remark"].dtype, pd.StringDtype)
    assert data.X["remark"].tolist() == VISITS["remark"].tolist()
    assert data.groups.tolist() == VISITS["Patient ID"].astype(str).tolist()
    assert data.weights.tolist() == VISITS["WT"].tolist()
    new = ilf.load(save(VISITS[:1].assign(remark="7")), like=data)
    assert new.X["remark"].tolist() == new.ids["remark"].tolist() == ["7"]


@pytest.mark.parametrize(
    "options",
    [{"groups": ""}, {"categorical": "Patient ID"}, {"features": "Patient ID"}, {"ids": []}],
)
def test_an_id_that_the_user_wants_as_a_feature_is_no_group(save, options):
    data = ilf.load(save(VISITS), "a", **{"groups": "auto"} | options)
    assert data.groups is None and "Patient ID" in data.X
    sample = Sample.from_data(data.X, data.Y)
    assert sample.groups is None and "Patient ID" in sample.names


@pytest.mark.parametrize(
    ("weight", "message"), [(-1, "is -1 in row 2"), (nan, "no value in row 2")]
)
def test_a_weight_must_be_a_number_of_0_or_more(save, weight, message):
    with pytest.raises(ilf.InputError, match=message):
        ilf.load(save(VISITS[:2].assign(WT=[1, weight])), "a", weights="WT")


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (LONG, {"tags": "tag", "merge_by": "item_id"}),
        (LONG, {"labels": "tag", "merge_by": "auto"}),
        (LONG.sample(frac=1, random_state=0), {"tags": "tag", "merge_by": "auto"}),
        (LONG.rename(columns={"item_id": "photo"}), {"tags": "tag", "merge_by": "auto"}),
        (LONG.assign(row_id=range(len(LONG))), {"tags": "tag", "merge_by": "auto"}),
        (LONG.assign(at=np.arange(len(LONG)) / 7), {"tags": "tag", "merge_by": "item_id"}),
        (
            LONG.assign(size=LONG["size"].mask(LONG.duplicated("item_id"))),
            {"tags": "tag", "merge_by": "auto"},
        ),
        (LONG.fillna("NA"), {"tags": "tag", "merge_by": "auto"}),
        (
            LONG.rename(columns={"item_id": "photo"}).iloc[:, ::-1],
            {"tags": "tag", "merge_by": "auto"},
        ),
        (pd.concat([LONG, LONG[:9]]), {"tags": "tag", "merge_by": "auto"}),
        (
            LONG.assign(by=np.arange(len(LONG)) % 3, at=pd.date_range("2020", periods=len(LONG))),
            {"tags": "tag", "merge_by": "auto"},
        ),
        (
            pd.concat([MELTED.assign(value=MELTED["value"] * 7), MELTED.assign(value=0)]),
            {"tags": "tag", "labels": "value", "merge_by": "item_id", "presence": True},
        ),
        (MELTED, {"tags": "tag", "labels": "value", "merge_by": "item_id"}),
        (MELTED, {"tags": "tag", "labels": "value", "merge_by": "auto"}),
        (pd.get_dummies(LONG, "", "", columns=["tag"]), {"labels": -3, "merge_by": "item_id"}),
    ],
)
def test_long_format_gives_what_its_wide_twin_does(save, frame, options):
    assert_wide(ilf.load(save(frame), **options))


@pytest.mark.parametrize("name", ["blue, pale", "blue/red"])
def test_in_long_format_a_mark_is_part_of_its_tag(save, name):
    data = ilf.load(save(LONG.replace("blue", name)), tags="tag", merge_by="auto")
    assert data.Y[name].tolist() == WIDE["blue"].tolist()


def test_an_item_may_be_named_by_two_columns_or_by_its_text(save, write):
    path = write("site,year,tag\nA,1,p\nA,1,q\nA,2,p\nB,1,q\n")
    data = ilf.load(path, tags="tag", merge_by="site,year")
    assert data.Y.to_dict("list") == {"p": [1, 1, 0], "q": [1, 0, 1]}
    path = save(pd.DataFrame({"text": "a few words on " + LONG["item_id"], "tag": LONG["tag"]}))
    assert ilf.load(path, tags="tag", merge_by="auto", text="auto").X.shape == (40, 1)


def test_annotators_who_give_the_same_tags_get_a_note(save):
    data = ilf.load(save(pd.concat([LONG] * 3)), tags="tag", tag_separator=";", merge_by="auto")
    assert len(data.Y) == 3 * len(LONG) and "set merge_by to 'item_id'" in data.notes[0]


def test_long_format_is_merged_unasked(save):
    assert_wide(ilf.load(save(LONG), tags="tag"))
    assert len(ilf.load(save(LONG), tags="tag", tag_separator=";", merge_by="").Y) == len(LONG)


def test_a_category_is_no_item(save):
    frame = pd.DataFrame({"year": 2020, "town": [f"t{i // 2}" for i in range(40)]})
    frame = frame.assign(size=WIDE["size"], tag=[f"g{i % 9}" for i in range(40)])
    assert len(ilf.load(save(frame), tags="tag", merge_by="auto").Y) == 40


def test_of_several_ids_the_patients_are_the_groups(save):
    rows = np.arange(600)
    ids = {"study_id": rows // 2, "patient_id": rows // 6, "ward_id": rows % 12, "day": rows % 60}
    frame = pd.DataFrame(ids).assign(a=np.random.default_rng(0).integers(2, size=600))
    data = ilf.load(save(frame), "a", ids="day", groups="auto")
    assert data.groups.name == "patient_id" and data.X["ward_id"].dtype == "category"


def test_visits_with_one_tag_each_are_not_merged(save):
    path = save(VISITS.assign(a=["p", "q", "r"] * 12))
    data = ilf.load(path, tags="a", merge_by="auto", groups="auto")
    assert len(data.Y) == 36 and data.groups.nunique() == 12


@pytest.mark.parametrize(("rows", "labels"), [(50_000, None), (11_000, "n")])
def test_a_small_long_file_cannot_ask_for_a_huge_table(write, rows, labels):
    path = write("id,tag,n\n" + "".join(f"{i},t{i},1\n" for i in range(rows)))
    with pytest.raises(ilf.InputError, match="go past the limit"):
        ilf.load(path, labels, tags="tag", merge_by="id")


def test_a_pair_that_long_format_lacks_is_missing_or_absent(write):
    path = write("site,species,n\n1,oak,3\n1,ash,0\n2,oak,1\n")
    options = {"tags": "species", "merge_by": "site"}
    assert_equal(ilf.load(path, "n", label_map={3: 1}, **options).Y["ash"].tolist(), [0, nan])
    assert ilf.load(path, "n", presence=True, **options).Y.to_numpy().tolist() == [[0, 1], [0, 1]]


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (MELTED.assign(value=np.arange(120) % 7), {}, "'value' differs.*set labels to it"),
        (MELTED, {}, "'value' differs between rows.*set labels to it"),
        (
            LONG.assign(size=[*LONG["size"][:-1], 99], item_id=[*LONG["item_id"][:-1], "r0"]),
            {},
            "'size' differs.*'r0'",
        ),
        (pd.concat([MELTED, MELTED[:1].assign(value=5)]), {"labels": "value"}, "two values of"),
        (LONG.assign(item_id=[None, *LONG["item_id"][1:]]), {}, "Row 1 has no 'item_id'"),
    ],
)
def test_rows_that_cannot_be_merged(save, frame, options, message):
    with pytest.raises(ilf.InputError, match=message):
        ilf.load(save(frame), tags="tag", merge_by="item_id", **options)


@pytest.mark.parametrize("labels", [None, -3, "*"])
@pytest.mark.parametrize("has_name", [True, False])
def test_features_are_joined_by_id_in_any_order(save, labels, has_name):
    frame = WIDE if has_name else WIDE.drop(columns="item_id")
    counts = frame.drop(columns="size").assign(red=WIDE["red"] * 17)
    features = frame.drop(columns=["blue", "dark green", "red"])[::-1]
    second = save(features, "env.csv", not has_name)
    assert_wide(
        ilf.load(save(counts, index=not has_name), labels, presence=True, feature_file=second)
    )


def test_long_labels_with_a_file_of_features(save):
    second = save(WIDE[["size", "item_id"]], "env.csv")
    path = save(LONG.drop(columns="size"))
    assert_wide(ilf.load(path, tags="tag", merge_by="auto", feature_file=second))


def test_a_saved_index_is_no_id_beside_a_true_one(write):
    second = write(",site,year,depth\n0,B,2020,2\n1,A,2020,1\n2,C,2020,3\n", "env.csv")
    data = ilf.load(write(",site,year,a\n0,A,2020,1\n1,B,2020,0\n"), feature_file=second)
    assert (data.X["depth"].tolist(), list(data.Y)) == ([1, 2], ["a"])
    assert "have no labels: 1 in all" in data.notes[1]


def test_a_row_of_features_may_be_given_twice(write):
    second = write("site,depth\n1,5\n2,6\n1,5\n", "env.csv")
    assert ilf.load(write("site,a\n2,1\n1,0\n"), feature_file=second).X["depth"].tolist() == [6, 5]


def test_a_join_on_two_columns_whose_numbers_were_saved_differently(write):
    second = write("year,site,depth\n2021,7.0,2\n2020,7.0,1\n", "env.csv")
    data = ilf.load(write("site,year,a\n007,2020,1\n007,2021,0\n"), feature_file=second)
    assert (data.X.to_dict("list"), list(data.Y)) == ({"depth": [1, 2]}, ["a"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("site,depth\n1,5\n", "no row for the 'site' '2'"),
        ("site,depth\n1,5\n2,6\n2,7\n", "more than one row for the 'site' '2'"),
        ("plot,depth\n1,5\n2,6\n", "shares no column"),
    ],
)
def test_files_that_cannot_be_joined(write, text, message):
    with pytest.raises(ilf.InputError, match=message):
        ilf.load(write("site,a\n1,1\n2,0\n"), "a", feature_file=write(text, "env.csv"))


def test_groups_and_weights_that_were_loaded_cannot_be_left_behind(write):
    rows = "".join(f"{i % 40},{1 + i % 3},{i % 7},{i % 2},{i // 2 % 2}\n" for i in range(120))
    data = ilf.load(write(f"town,w,x,a,b\n{rows}"), -2, groups="town", weights="w")
    with pytest.raises(ilf.InputError, match=r"groups=data.groups .* sample_weight=data.weights"):
        ilf.decompose(data.X, data.Y)
    with pytest.raises(ilf.InputError, match=r"on\. Pass sample_weight=data.weights for 'w'"):
        ilf.decompose(data.X[:100], data.Y[:100], groups=False)
    d = ilf.decompose(data.X, data.Y, groups=data.groups, sample_weight=data.weights)
    assert "120 weighted rows in 40 groups" in d.summary()
