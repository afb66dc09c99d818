"""``ilf fit --max-error``, ``ilf audit`` and ``ilf split``."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ilf

FIT = "fit train.csv -l a,b --estimator logistic --blocks components -o m.ilf"


def rows(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2)).round(4)
    table = pd.DataFrame({"id": [f"{row:05}" for row in range(n_rows)], "x": X[:, 0], "z": X[:, 1]})
    table[["a", "b"]] = (3 * X + rng.normal(size=X.shape) > 0).astype(int)
    return table


def test_fit_promises_and_predict_marks(cli):
    rows(2000, 0).to_csv("train.csv", index=False)
    new = rows(2000, 1)
    new.drop(columns=["a", "b"]).to_csv("new.csv", index=False)
    promise = cli(f"{FIT} --max-error 0.1 --risk-plot risk.svg --json").json["promise"]
    assert promise["n_rows"] == 500 and Path("risk.svg").exists()
    assert ilf.load_model("m.ilf").decomposition_.n_rows == 1500
    predicted = cli("predict m.ilf new.csv").table
    is_accepted = predicted["accepted"] == 1
    is_wrong = (predicted[["a", "b"]] != new[["a", "b"]]).any(axis=1)
    assert is_accepted.mean() == pytest.approx(promise["share_accepted"], abs=0.06)
    assert is_wrong[is_accepted].mean() < 0.12 < is_wrong.mean()  # 0.1, and this test's own noise
    other = cli("predict m.ilf new.csv --loss f1")
    assert "accepted" not in other.table and "No row is marked" in other.err
    cli("plot m.ilf -o graph.dot")


def test_a_joint_layer_promises_too(cli):
    table = rows(2000, 0)
    table.to_csv("train.csv", index=False)
    table.assign(a=expit(table["x"]), b=expit(table["z"]))[["id", "a", "b"]].to_csv(
        "p.csv", index=False
    )
    cli("fit train.csv -l a,b --probabilities p.csv --max-error 0.1 -o m.ilf")
    assert 0.3 < cli("predict m.ilf p.csv").table["accepted"].mean() < 0.9


def test_gaps_count_as_wrong_unless_they_are_declared_random(cli):
    table = rows(2000, 0)
    table.assign(a=table["a"].mask(table.index % 3 == 0)).to_csv("train.csv", index=False)
    assert "--complete-only" in cli(f"{FIT} --max-error 0.15").err
    assert not cli("predict m.ilf train.csv").table["accepted"].any()
    promise = cli(f"{FIT} --max-error 0.15 --complete-only --json").json["promise"]
    assert promise["share_accepted"] > 0.5


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--confidence 0.95", "give --max-error too"),
        ("--max-error 10", "between 0 and 1"),
        ("--max-error 0.1 --loss f1", "most probable set"),
        ("--max-error 0.1 --risk-plot risk.gif", "suffix"),
    ],
)
def test_flags_that_cannot_be_followed_are_refused_first(cli, flags, message):
    assert message in cli(f"{FIT} {flags}", status=2).err


def test_the_audit_keeps_ids_and_text_and_changes_nothing(cli):
    words = np.array(["the dog barks at night", "a cat sleeps all day"])[np.arange(200) % 2]
    table = pd.DataFrame({"id": [f"{row:04}" for row in range(200)]})
    table["note"] = [f"{text} in room {row}" for row, text in enumerate(words)]
    table["tags"] = np.array(["dog;loud", "cat"])[np.arange(200) % 2]
    table.loc[42, ["note", "tags"]] = "=1+1 the dog barks at night", "dog"
    table.to_csv("pets.csv", index=False)
    before = Path("pets.csv").read_bytes()
    cli("audit pets.csv --tags tags --n-folds 3 -o issues.csv")
    worst = pd.read_csv("issues.csv", dtype=str).drop(columns="probability").iloc[0]
    assert worst.to_dict() == {
        "id": "0042",
        "note": "'=1+1 the dog barks at night",
        "row": "43",
        "label": "loud",
        "given": "0",
        "suggested": "1",
        "labels_on": "dog",
    }
    assert "also an input" in cli("audit pets.csv --tags tags -o pets.csv", status=2).err
    assert Path("pets.csv").read_bytes() == before


def test_an_audit_that_finds_nothing_writes_an_empty_table(cli):
    pd.DataFrame({"a": [0, 1] * 50, "b": [1, 0] * 50}).to_csv("clean.csv", index=False)
    assert cli("audit clean.csv -l a,b").table.empty
    assert cli("audit clean.csv -l a,b --json").json == []


def test_split_keeps_a_patient_in_one_fold(cli):
    table = rows(300, 0).assign(patient_id=np.arange(300) // 3)
    table.to_csv("visits.csv", index=False)
    folds = cli("split visits.csv -l a,b --n-folds 4").table
    assert list(folds) == ["id", "patient_id", "row", "fold"]
    assert folds.groupby("patient_id")["fold"].nunique().max() == 1
    assert folds["fold"].value_counts().to_dict() == dict.fromkeys([1, 2, 3, 4], 75)
    assert np.ptp(table[["a", "b"]].groupby(folds["fold"]).sum(), axis=0).max() <= 1
