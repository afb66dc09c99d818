import json
import pickle
from functools import reduce
from operator import getitem
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import ilf
from ilf import Decomposition, InputError

SAMPLE = Path(__file__).parents[1] / "samples" / "decomposition-1.json"
DOCUMENT = json.loads(SAMPLE.read_bytes())
SECOND = SAMPLE.with_name("decomposition-2.json")
THIRD = SAMPLE.with_name("decomposition-3.json")


def written(tmp_path, content):
    path = tmp_path / "factors.json"
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def test_the_sample_of_version_1_loads():
    d = Decomposition.load(SAMPLE)
    assert d.factors == (tuple("uvwxyz"), ("a", "été"), ("rare",))
    assert (d.n_rows, d.too_rare, d.features("a")) == (900, ("rare",), ("size",))
    assert d.edges["kind"].tolist() == ["pair"] * 2 + ["block"] * 4
    assert d.edges["effect"][0] == pytest.approx(0.745102, abs=1e-6)
    assert d.edges["stability"].tolist() == [1, 1, 0.5, 0.5, 0.5, 0]
    assert "changes with 'size'" in d.explain("a", "été")
    assert "Taken as groups, ('w', 'x') and ('y')" in d.explain("w", "y")
    assert d.decode([[0, 0, 1]])[0, 8] == 1 == -d.decode([[0, 0, 0]])[0, 8]


def test_version_1_says_what_it_lacks():
    d = Decomposition.load(SAMPLE)
    assert "saved in format version 1" in d.summary() and "odds_ratio" not in d.edges
    for name in "links", "subgroups", "splits":
        with pytest.raises(
            InputError, match=r"no direct links.*version 1\. Decompose the data again"
        ):
            getattr(d, name)


def test_another_test_says_what_it_lacks():
    d = ilf.decompose(None, [[0, 0], [1, 1]] * 20, test="g")
    with pytest.raises(InputError, match="the default test"):
        d.encode([[0, 0]], "subgroups")


def test_the_sample_of_version_2_loads():
    d = Decomposition.load(SECOND)
    assert d.factors[:2] == (("p", "q", "r", "neither"), ("a", "été", "grade"))
    assert "in 450 groups" in d.summary() and d.label_fit["n_rows"]["grade"] == 804
    assert d.links["kind"].value_counts().to_dict() == {"rule": 3, "test": 2}
    assert d.subgroups[0] == ("a", "été", "grade") and ("neither",) in d.subgroups
    assert d.splits["loss"][0] == pytest.approx(0.61, abs=0.01)
    assert d.patterns["label"].tolist() == ["neither"]
    assert d.graph.edges["p", "neither"]["odds_ratio"] == 0


def test_the_sample_of_version_3_loads():
    d = Decomposition.load(THIRD)
    assert d.factors[0] == ("a", "été", "grade", "visits")
    link = d.links.set_index(["source", "target"]).loc["a", "visits"]
    assert link["per_step"] and link["odds_ratio"] == pytest.approx(1.48, abs=0.01)
    assert d.modifiers.loc[0, ["target", "feature"]].tolist() == ["été", "size"]
    assert d.crosstab("visits", "a").iloc[0, :3].tolist() == ["under 10", "no", 123]
    assert d.result.record.labels.ranges == ((14, "count", (10, 15, 20, 26, 36)),)
    assert d.result.record.stability_of == "edge"


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["inside", "crosstabs", "observed"], "AAAA"),
        (["inside", "links", "odds_ratio"], ""),
        (["inside", "modifiers", "levels", 0, 0], 14),
        (["inside", "modifiers", "levels", 0, 2], "weight"),
        (["ranges", 0, 2], [15, 10, 20, 26, 36]),
        (["n_words"], 2),
        (["stability_of"], "label"),
    ],
    ids=str,
)
def test_a_wrong_part_of_version_3_is_damage(tmp_path, path, value):
    document = json.loads(THIRD.read_bytes())
    reduce(getitem, path[:-1], document)[path[-1]] = value
    with pytest.raises(InputError, match="is damaged"):
        Decomposition.load(written(tmp_path, document))


def test_version_2_is_blank_where_it_holds_no_size():
    for d in Decomposition.load(SECOND), pickle.loads(pickle.dumps(Decomposition.load(SECOND))):
        assert d.links["odds_ratio"].isna().all() and d.result.record.stability_of == "factor"
        assert d.graph.edges["a", "été"]["modifier"] == "size"
        with pytest.raises(InputError, match=r"no cross tables or modifiers.*version 2"):
            d.crosstab("a", "grade")


def test_a_text_leaves_only_the_words_that_are_shown():
    rng = np.random.default_rng(0)
    words = rng.choice([f"secret{letter}" for letter in "abcdefghijklmnopqrst"], (400, 8))
    is_late = rng.random(400) < 0.5
    words[is_late, 0] = "delayed"
    X = pd.DataFrame({"note": list(map(" ".join, words)), "age": rng.normal(size=400)})
    Y = pd.DataFrame({"late": is_late ^ (rng.random(400) < 0.1), "other": rng.random(400) < 0.5})
    d = ilf.decompose(X, Y)
    shown = {name for boundary in d.boundaries.values() for name in boundary}
    assert "note: delayed" in shown and "note: secreta" in d.feature_names
    again = pickle.loads(pickle.dumps(d))
    assert set(again.feature_names) == {"age", "note: "} | shown
    assert again.summary() == d.summary() and again.to_json() == d.to_json()
    assert ilf.check_assumptions(X, Y, again)


def test_a_classifiers_links_are_measured_on_demand_and_not_for_a_pickle():
    data = ilf.datasets.sample()
    d = ilf.ILFClassifier(random_state=0).fit(data.X[:300], data.Y[:300]).decomposition_
    stored = pickle.dumps(d)
    assert d.links["odds_ratio"].notna().any() and "odds_ratio" in d.edges
    assert "odds_ratio" not in pickle.loads(stored).edges
    assert_frame_equal(pickle.loads(pickle.dumps(d)).links, d.links)


def test_the_inside_makes_the_round_trip():
    data = ilf.datasets.sample()
    d = ilf.decompose(data.X[:600], data.Y[:600])
    again = pickle.loads(pickle.dumps(d))
    for name in "links", "splits", "patterns", "pairs", "modifiers":
        assert_frame_equal(getattr(again, name), getattr(d, name))
    assert_frame_equal(again.crosstab(*d.labels[:2]), d.crosstab(*d.labels[:2]))
    assert len(d.links) > 0 and again.subgroups == d.subgroups and again.to_json() == d.to_json()


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["links"], None),
        (["links", "ends", 0], [3, 3]),
        (["links", "ends", 0], [0, 99]),
        (["links", "log_p"], ""),
        (["pairs", "value"], "AAAA"),
        (["trees", 0, "order", 0], -1),
        (["trees", 0, "splits"], []),
        (["trees", 0, "splits", 1, 1], 0),
        (["trees", 0, "splits", 1, 3], 2),
        (["trees", 0, "splits", 0, 5], False),
    ],
    ids=str,
)
def test_a_wrong_inside_is_damage(tmp_path, path, value):
    document = json.loads(SECOND.read_bytes())
    reduce(getitem, path[:-1], document["inside"])[path[-1]] = value
    with pytest.raises(InputError, match="is damaged"):
        Decomposition.load(written(tmp_path, document))


def test_a_tie_goes_when_its_group_falls_apart():
    d = Decomposition.load(SAMPLE)
    assert d.graph.edges["w", "y"]["p_adjusted"] < 0.01 < d.graph.edges["w", "x"]["p_adjusted"]
    assert d.cut(0.01).edges["source"].tolist() == ["a"]


@pytest.mark.parametrize(
    "settings",
    [
        {"test": "g", "n_resamples": 2, "alpha": np.float32(0.25), "bins": np.int64(2)},
        {"test": "exact", "method": "exhaustive"},
        {"test": "g", "method": "sequential"},
        {"method": "dag", "dag": nx.DiGraph([("x", "a\n"), ("a\n", 7), ("x", '"标签"')])},
    ],
    ids=["resampled", "exhaustive", "sequential", "dag"],
)
def test_round_trip(tmp_path, settings):
    x, a, b = np.array(list(np.ndindex(2, 2, 2)) * 20).T
    X = pd.DataFrame({"x": x})
    Y = pd.DataFrame({"a\n": a == 1, 7: np.where(b, "yes", "no"), '"标签"': 2 * (a ^ b) - 1})
    d = ilf.decompose(X, Y, **settings)
    d.save(tmp_path / "factors.json")
    assert json.loads(d.to_json())["factors"] == list(map(list, d.factors))
    for again in Decomposition.load(tmp_path / "factors.json"), pickle.loads(pickle.dumps(d)):
        for name in "factors", "boundaries", "settings", "warnings", "recuttable":
            assert getattr(again, name) == getattr(d, name)
        assert_frame_equal(again.pairs, d.pairs)
        assert_frame_equal(again.edges, d.edges)
        assert_frame_equal(again.decode(d.encode(Y)), Y)
        assert again.to_json() == d.to_json()


def test_a_file_that_an_editor_saved_again_loads(tmp_path):
    text = SAMPLE.read_text("utf-8").replace("\n", "\r\n")
    assert Decomposition.load(written(tmp_path, text.encode("utf-8-sig"))).n_rows == 900


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a saved decomposition"),
        (b"\xff\x00PK", "not a saved decomposition"),
        ([1, 2], "not a saved decomposition"),
        ({"factors": [["a"]]}, "not a saved decomposition"),
        (SAMPLE.read_bytes()[:-200], "cut short"),
        ({"format": "ilf-decomposition", "version": 4}, "version 4, from a newer ilf"),
    ],
    ids=["empty", "binary", "list", "foreign", "truncated", "newer"],
)
def test_other_files_are_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=f"factors.json .*{message}"):
        Decomposition.load(written(tmp_path, content))


def test_paths_that_cannot_be_used(tmp_path):
    with pytest.raises(InputError, match="Cannot read"):
        Decomposition.load(tmp_path / "absent.json")
    with pytest.raises(InputError, match="Cannot write"):
        Decomposition.load(SAMPLE).save(tmp_path / "absent" / "factors.json")


@pytest.mark.parametrize("key", sorted(DOCUMENT.keys() - {"format", "factors"}))
def test_a_missing_part_is_damage(tmp_path, key):
    with pytest.raises(InputError, match="is damaged"):
        Decomposition.load(written(tmp_path, {k: v for k, v in DOCUMENT.items() if k != key}))


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("version", float("inf")),
        ("labels", DOCUMENT["labels"][1:]),
        ("labels", ["u"] * 9),
        ("features", []),
        ("features", [["size"]]),
        ("boundaries", [[-1]] * 9),
        ("spellings", [[0]] * 9),
        ("arcs", [[1, 1]]),
        ("arcs", [[1, 2, 3]]),
        ("n_sets", 7),
        ("sets", DOCUMENT["sets"][:40] + "AAAA" + DOCUMENT["sets"][44:]),
        ("counts", DOCUMENT["counts"][:-12]),
        ("settings", DOCUMENT["settings"] | {"alpha": -1}),
        ("settings", {"alpha": 0.05, "min_effect": 0}),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_wrong_part_is_damage(tmp_path, key, value):
    with pytest.raises(InputError, match="is damaged"):
        Decomposition.load(written(tmp_path, DOCUMENT | {key: value}))
