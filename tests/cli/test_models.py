from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ilf
from ilf.cli import tables
from ilf.cli.running import run

QUICK = "--test g --blocks components --estimator logistic"


@pytest.fixture(scope="module")
def model_file(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    sample.to_csv(folder / "t.csv", index=False)
    arguments = ["fit", str(folder / "t.csv"), "-l", "-9", "-o", str(folder / "m.ilf")]
    assert run([*arguments, *QUICK.split()]) == 0
    return folder / "m.ilf"


@pytest.fixture(scope="module")
def model(model_file):
    return ilf.load_model(model_file)


def test_predictions_are_the_models_beside_the_ids(cli, tickets, model, model_file, monkeypatch):
    monkeypatch.setattr(tables, "_CHUNK_CELLS", 1000)
    table = cli(f"predict {model_file} t.csv").table
    assert list(table) == ["ticket_id", *model.label_names_]
    assert table["ticket_id"].tolist() == tickets["ticket_id"].tolist()
    assert (table.iloc[:, 1:] == model.predict(tickets)).all(axis=None)
    assert cli(f"predict {model_file} t.csv --json").json == table.to_dict("records")
    assert cli(f"predict {model_file} t.csv -o p.csv").out == ""
    assert pd.read_csv("p.csv").equals(table)


def test_predictions_as_one_column_of_tags(cli, tickets, model, model_file):
    rows = cli(f"predict {model_file} t.csv --as-tags --json").json
    expected = [";".join(tags) for tags in model.predict_tags(tickets)]
    assert [row["predicted_tags"] for row in rows] == expected
    assert "no single set" in cli(f"predict {model_file} t.csv --as-tags --proba", 2).err


def test_loss_proba_and_top_k(cli, tickets, model, model_file):
    p, line = model.predict_distribution(tickets), f"predict {model_file} t.csv"
    assert np.allclose(cli(f"{line} --proba").table.iloc[:, 1:], model.predict_proba(tickets))
    for flags, expected in {
        "--loss f1 --beta 2": p.decode("f1", beta=2),
        "--loss ranking --penalty normalised": p.decode("ranking", penalty="normalised"),
    }.items():
        assert np.allclose(cli(f"{line} {flags}").table.iloc[:, 1:], expected)
    top, (sets, probabilities) = cli(f"{line} --top-k 3").table, p.top_k(3)
    assert top["ticket_id"].tolist() == tickets["ticket_id"].repeat(3).tolist()
    assert top["rank"].tolist() == [1, 2, 3] * len(tickets)
    assert np.allclose(top["probability"], probabilities.ravel())
    assert (top.iloc[:, 4:] == sets.reshape(-1, 9)).all(axis=None)


def test_new_rows_need_no_labels_and_may_be_saved_differently(cli, tickets, model, model_file):
    new = tickets.iloc[:3, 8::-1].assign(ticket_id=["007", "=1+1", "1e3"], plan="unheard of")
    new.to_csv("new.csv", index=False, sep=";", decimal=",")
    rows = cli(f"predict {model_file} new.csv --proba --json").json
    assert [row.pop("ticket_id") for row in rows] == ["007", "=1+1", "1e3"]
    assert np.allclose(pd.DataFrame(rows), model.predict_proba(new))
    new.drop(columns="anger").to_csv("short.csv", index=False)
    assert "'anger'" in cli(f"predict {model_file} short.csv", status=2).err


def test_a_file_without_label_values_is_predicted_but_not_fitted(cli, tickets, model, model_file):
    tickets.assign(**dict.fromkeys(model.label_names_)).to_csv("blank.csv", index=False)
    assert cli(f"predict {model_file} blank.csv").out == cli(f"predict {model_file} t.csv").out
    assert "no label values" in cli("fit blank.csv -l -9 -o m.ilf", status=2).err.splitlines()[-1]


def test_a_model_of_unnamed_arrays_goes_by_position(cli, tickets):
    X, Y = tickets[["anger", "length"]], tickets[["bug", "urgent"]]
    model = ilf.PowersetClassifier().fit(X.to_numpy(), Y.to_numpy())
    ilf.save_model(model, "m.ilf")
    X.join(Y).to_csv("rows.csv", index=False)
    assert (cli("predict m.ilf rows.csv -l -2").table == model.predict(X.to_numpy())).all(axis=None)


def test_fit_reuses_saved_factors_and_keeps_its_loss(cli, tickets):
    cli("decompose t.csv -l bug,crash,urgent --features anger --test g --alpha 1e-9 -o f.json")
    line = "fit t.csv --factors f.json --features anger --blocks components --estimator logistic"
    done = cli(f"{line} --loss f1 -o m.ilf --json").json
    assert done["blocks"] == done["factors"] == [["bug", "crash"], ["urgent"]]
    assert cli("predict m.ilf t.csv").out == cli("predict m.ilf t.csv --loss f1").out
    assert cli("predict m.ilf t.csv").out != cli("predict m.ilf t.csv --loss hamming").out
    cli("plot m.ilf -o e.csv")
    assert pd.read_csv("e.csv")[["source", "target"]].values.tolist() == [["bug", "crash"]]


def test_a_model_fitted_on_a_given_dag_loads_again(cli):
    names = "".join(f"variable {v} {{\n type discrete [ 2 ] {{ 0, 1 }};\n}}\n" for v in "xab")
    roots = "".join(f"probability ( {v} ) {{\n table 0.5, 0.5;\n}}\n" for v in "xa")
    child = "probability ( b | a ) {\n (0) 0.9, 0.1;\n (1) 0.1, 0.9;\n}\n"
    Path("n.bif").write_text(f"network n {{\n}}\n{names}{roots}{child}")
    Path("t.csv").write_text("x,a,b\n" + "0,0,0\n1,1,1\n" * 10)
    done = cli(f"fit t.csv -l a,b --method dag --dag n.bif -o m.ilf --json {QUICK}").json
    assert done["factors"] == [["a", "b"]] and done["edges"][0]["p_value"] is None
    assert cli("predict m.ilf t.csv").table["b"].tolist() == [0, 1] * 10


def test_row_weights_are_used_or_named(cli):
    header = "@relation 'w: -C -2'\n@attribute x numeric\n@attribute a {0,1}\n@attribute b {0,1}\n"
    Path("w.arff").write_text(header + "@data\n" + "1,0,0\n1,0,0\n1,1,1,{9}\n" * 20)
    assert "count each row once" in cli("decompose w.arff --test g").err
    cli("fit w.arff -o m.ilf")
    assert cli("predict m.ilf w.arff --proba").table["a"][0] == pytest.approx(9 / 11, abs=0.03)
    scores = cli("evaluate w.arff --methods powerset --json").json["scores"]
    assert scores["powerset"]["subset_accuracy"] == pytest.approx(9 / 11, abs=0.05)
    assert cli("encode w.arff --test g --codebook b.json").table["weight"].tolist()[:3] == [1, 1, 9]


def test_evaluate_prints_what_the_library_measures(cli, tickets):
    line = "evaluate t.csv -l -3 --features anger --methods per-label,chain --n-folds 3 --seed 5"
    settings = {"methods": ["per-label", "chain"], "n_folds": 3, "random_state": 5}
    expected = ilf.evaluate(tickets[["anger"]], tickets.iloc[:, -3:], **settings)
    scores = pd.DataFrame(cli(f"{line} --json").json["scores"]).T
    assert np.allclose(scores.drop(columns="seconds"), expected.drop(columns="seconds"))
    assert f"{expected.loc['chain', 'subset_accuracy']:.3f} ±" in cli(line).out.splitlines()[2]
