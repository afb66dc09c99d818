import csv
import json
from pathlib import Path

import pandas as pd
import pytest

import ilf
from tests.report.made_up import AWKWARD


def test_awkward_names_survive_encode_decode_fit_and_predict(cli, tickets):
    names = [*AWKWARD, "rank"]
    tickets.set_axis([*tickets.columns[:9], *names], axis=1).to_csv("t.csv", index=False)
    cli("encode t.csv --labels -9 --test g -o targets.csv")
    cli("decode targets.codebook.json targets.csv -o back.csv")
    cli("fit t.csv --factors targets.codebook.json --blocks components --estimator logistic -o m")
    cli("predict m t.csv --top-k 1 -o predicted.csv")
    back, original = ilf.load("back.csv", -9), ilf.load("t.csv", -9)
    assert list(back.Y) == names == list(ilf.load("predicted.csv", -9).Y)
    assert back.Y.equals(original.Y) and back.ids.equals(original.ids)
    for file in ("back.csv", "predicted.csv"):
        header = next(csv.reader(Path(file).read_text(encoding="utf-8").splitlines()))
        assert "'=1+1" in header and len(set(header)) == len(header)


def test_the_code_book_explains_every_code_even_of_sets_not_seen_before(cli):
    Path("train.csv").write_text("a,b\n0,0\n0,0\n1,1\n")
    Path("test.csv").write_text("x,b,a\n5,1,1\n6,0,1\n")
    cli("decompose train.csv -l a,b --test exact -o f.json")
    table = cli("encode test.csv --factors f.json --codebook b.json --with-features").table
    codes = json.loads(Path("b.json").read_text())["codes"]["factor_1"]
    assert [codes[str(code)] for code in table["factor_1"]] == [["a", "b"], ["a"]]
    assert table["x"].tolist() == [5, 6]
    table[["factor_1"]].astype(float).to_csv("other_tool.csv", index=False)
    assert cli("decode b.json other_tool.csv --json").json == [{"a": 1, "b": 1}, {"a": 1, "b": 0}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("factor_1\n0\n99\n", "'99' in row 2"),
        ("id,factor_1\nx,0\ny,\n", "in row 2"),
        ("id,prediction\nx,0\n", "missing: 'factor_1'"),
        ("factor_1,factor_2\n0,0\n", "another code book"),
    ],
)
def test_decode_refuses_what_is_not_a_code(cli, text, message):
    ilf.decompose(None, [[0, 0], [1, 1]], test="exact").save("f.json")
    Path("p.csv").write_text(text)
    assert message in cli("decode f.json p.csv", status=2).err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_the_code_book_is_kept_if_the_targets_cannot_be_written(cli):
    pd.DataFrame({"a": [0, 1]}).to_csv("t.csv", index=False)
    Path("b.json").write_text("earlier")
    done = cli("encode t.csv -l a --test exact -o /dev/full --codebook b.json", status=2)
    assert "No space left" in done.err and Path("b.json").read_text() == "earlier"
