"""The commands on labels with gaps or several values, and on rows that belong together."""

import errno
import json
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from ilf.cli import output


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_long_format_is_merged_unless_told_not_to(cli, random):
    wide = pd.DataFrame(random.integers(0, 2, (150, 3)), columns=["red", "blue", "green"])
    items = pd.DataFrame({"item_id": range(150), "size": random.normal(size=150)})
    tags = wide.assign(item_id=range(150)).melt("item_id", var_name="tag").query("value == 1")
    items.merge(tags.drop(columns="value"), how="left").to_csv("long.csv", index=False)
    done = cli("decompose long.csv --tags tag --json")
    assert (done.json["n_rows"], len(done.json["factors"])) == (150, 3)
    assert "Set --merge-by to ''" in done.err
    assert cli("decompose long.csv --tags tag --merge-by '' --json").json["n_rows"] > 150


def test_a_repeating_id_is_taken_as_groups(cli, random):
    subjects = pd.DataFrame(random.integers(0, 2, (60, 4)), columns=list("abcd"))
    subjects.insert(0, "Patient ID", random.permutation(60))
    visits = subjects.loc[subjects.index.repeat(8)]
    visits.insert(1, "age", random.normal(size=480))
    visits.to_csv("visits.csv", index=False)
    done = cli("decompose visits.csv -l -4 --json")
    assert len(done.json["factors"]) == 4 and "'Patient ID': took it as groups" in done.err
    assert (
        len(cli("decompose visits.csv -l -4 --groups '' --ids 'Patient ID' --json").json["factors"])
        < 4
    )
    assert "set --groups to ''" in cli("decompose visits.csv -l -4 --test g", status=2).err
    assert cli("encode visits.csv -l -4 --codebook b.json").table.columns[0] == "Patient ID"


def test_weights_of_an_arff_file_reach_the_tests_only_on_request(cli):
    head = "@relation 'r: -C 2'\n@attribute a {0,1}\n@attribute b {0,1}\n@data\n"
    Path("w.arff").write_text(head + "0,0,{2}\n1,1\n" * 20)
    assert "--weights weight" in cli("decompose w.arff --test g").err
    assert "weight" in cli("decompose w.arff --test g --weights weight", status=2).err


def test_labels_with_gaps_and_values_survive_encode_and_decode(cli):
    rows = ["poor,Yes,3", "good,,1", "fair,No,2", ",Yes,", "good,No,1"] * 12
    text = "\n".join(["health,smokes,visits", *rows, ""])
    Path("t.csv").write_text(text)
    done = cli("encode t.csv -l -3 --ordinal health=poor,fair,good -o codes.csv")
    is_partial = (pd.read_csv("codes.csv") < 0).any(axis=1)
    assert is_partial.tolist()[:5] == [False, True, False, True, False]
    assert "24 rows have missing labels" in done.err
    book = json.loads(Path("codes.codebook.json").read_text())["codes"]
    listed = {label for codes in book.values() for labels in codes.values() for label in labels}
    assert {"health=poor", "health=?", "smokes", "smokes=?", "visits=3"} <= listed
    assert cli("decode codes.codebook.json codes.csv").out == text


def test_a_complete_label_beside_gaps_decodes_to_whole_numbers(cli):
    text = "a,b\n" + "1,6\n,5\n0,4\n" * 5
    Path("t.csv").write_text(text)
    cli("encode t.csv -l a,b -o codes.csv")
    assert cli("decode codes.codebook.json codes.csv").out == text


def test_subgroups_as_targets(cli, random):
    shared = random.normal(size=(4000, 1))
    own = np.repeat(random.normal(size=(4000, 2)), 3, axis=1)
    Y = (0.6 * shared + 1.5 * own + random.normal(size=(4000, 6)) > 0).astype(int)
    pd.DataFrame(Y, columns=list("abcdef")).to_csv("t.csv", index=False)
    found = cli("decompose t.csv -l -6 --json").json
    assert (len(found["factors"]), sorted(found["subgroups"])) == (1, [list("abc"), list("def")])
    assert cli("decompose t.csv -l -6 --test g --json").json["links"] is None
    cli("encode t.csv -l -6 --partition subgroups -o codes.csv")
    again = cli("encode t.csv --factors codes.codebook.json").table
    assert list(again) == ["group_1", "group_2"] and again.equals(pd.read_csv("codes.csv"))
    assert cli("decode codes.codebook.json codes.csv").table.to_numpy().tolist() == Y.tolist()


def test_a_code_book_knows_values_that_a_later_file_lacks(cli):
    Path("train.csv").write_text("a,b\n" + "1,0\n0,1\n-1,1\n" * 5)
    Path("test.csv").write_text("a,b\n-1,1\n1,0\n")
    cli("decompose train.csv -l a,b --test exact -o f.json")
    cli("encode test.csv --factors f.json -o codes.csv")
    assert cli("decode f.json codes.csv").out == "a,b\n-1,1\n1,0\n"


def test_flags_that_respell_labels(cli):
    Path("t.csv").write_text("a,b\n1,\n,1\n-1,1\n")
    cli("encode t.csv -l a,b --label-map -1=1 --label-map =0 --test exact -o codes.csv")
    assert cli("decode codes.codebook.json codes.csv").out == "a,b\n1,0\n0,1\n1,1\n"
    assert "OLD=NEW" in cli("decompose t.csv -l a,b --label-map 7", status=2).err
    Path("t.csv").write_text("a,b\n1,\n,1\n1,1\n")
    assert "set --presence" in cli("decompose t.csv -l a,b", status=2).err
    assert cli("decompose t.csv -l a,b --presence --test exact --json").json["n_rows"] == 3


@pytest.mark.parametrize("make", ["decompose t.csv -o f.json", "encode t.csv --codebook f.json"])
def test_a_saved_result_remembers_how_labels_were_respelled(cli, make):
    Path("t.csv").write_text("a,b\n1,\n,1\n-1,1\n")
    cli(f"{make} -l a,b --label-map -1=1,=0 --test exact")
    assert "as before" in cli("encode t.csv --factors f.json -o codes.csv").err
    assert cli("decode f.json codes.csv").out == "a,b\n1,0\n0,1\n1,1\n"


@pytest.mark.parametrize("flags", ["--presence --label-map 2=0", "--label-map 2=0,=0"])
def test_a_model_reads_known_labels_as_in_training(cli, flags):
    Path("t.csv").write_text("x,a,b\n" + "".join(f"{i},1,1\n{i}.5,2,\n" for i in range(20)))
    cli(f"fit t.csv -l a,b {flags} --estimator logistic --blocks components -o m.ilf")
    Path("new.csv").write_text("x,a,b\n3,2,\n4,1,\n")
    assert cli("predict m.ilf new.csv --use-known-labels").out == "a,b\n0,0\n1,1\n"


@pytest.fixture
def scores(random, cli):
    """True probabilities of two labels that share only a cause, which the file lacks."""
    p = expit(1.5 * random.normal(size=400))
    labels = {name: (random.random(400) < p).astype(int) for name in "ab"}
    pd.DataFrame({"id": range(400)} | labels).to_csv("t.csv", index=False)
    return pd.DataFrame({"id": range(400), "b": p, "a": p})


@pytest.mark.parametrize(
    "resave",
    [
        lambda P: P[::-1].to_csv(index=False),
        lambda P: (
            P.drop(columns="id").add_prefix("prob_").to_csv(index=False, sep=";", decimal=",")
        ),
        lambda P: P.drop(columns="id").to_csv(index=False, header=False),
        lambda P: P[["a", "b"]].set_axis([0, 1], axis=1).to_csv(),
    ],
)
def test_a_models_probabilities_stand_in_for_the_features(cli, scores, resave):
    Path("p.csv").write_text(resave(scores))
    assert len(cli("decompose t.csv -l a,b --json").json["factors"]) == 1
    assert len(cli("decompose t.csv -l a,b --probabilities p.csv --json").json["factors"]) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda P: P[1:], "no row for the 'id' '0'"),
        (lambda P: P[1:].drop(columns="id"), "399 rows, but the labels have 400"),
        (lambda P: P.drop(columns="a"), "no probabilities for 'a'"),
        (lambda P: P.assign(a=-2.5), "'a' has -2.5 in row 1"),
    ],
)
def test_probabilities_that_do_not_fit(cli, scores, change, message):
    change(scores).to_csv("p.csv", index=False)
    assert message in cli("decompose t.csv -l a,b --probabilities p.csv", status=2).err


def test_a_closed_pipe_as_windows_reports_it(monkeypatch):
    def refuse(pieces):
        raise OSError(errno.EINVAL, "Invalid argument")

    with open(os.devnull, "w") as stream:
        monkeypatch.setattr(stream, "writelines", refuse)
        monkeypatch.setattr(sys, "stdout", stream)
        with pytest.raises(SystemExit, match="141"):
            output.say("result")
