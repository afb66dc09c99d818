"""Labels with gaps and several values, known labels, and a joint layer, from the command line."""

import numpy as np
import pandas as pd

import ilf
from tests.learn.test_calibrator import P
from tests.learn.test_calibrator import Y as TAGS
from tests.learn.test_real_labels import WHOLE, X, Y


def test_a_survey_is_fitted_predicted_and_filled_in(cli):
    X.join(Y.astype({"level": "Int64"}))[:400].to_csv("s.csv", index=False)
    cli("fit s.csv --labels level,kind,smokes -o m.ilf")
    plain, filled = (cli(f"predict m.ilf s.csv {flag}") for flag in ("", "--use-known-labels"))
    assert ".0" not in plain.out and set(plain.table["kind"]) == set("xyz")
    assert ((filled.table == Y[:400]) | Y[:400].isna()).all(axis=None)
    is_hinted = (Y["kind"].isna() & Y["level"].notna())[:400]
    before, after = (
        (own.table == WHOLE[:400])["kind"][is_hinted].mean() for own in (plain, filled)
    )
    assert after > before + 0.15
    chances = cli("predict m.ilf s.csv --proba --use-known-labels").table
    assert list(chances)[3:] == ["level=4", "kind=x", "kind=y", "kind=z", "smokes"]
    assert (chances["kind=x"][Y["kind"][:400] == "x"] > 1 - 1e-9).all()
    assert len(cli("predict m.ilf s.csv --top-k 99").table) == 400 * 24
    assert "'f1' needs binary labels" in cli("predict m.ilf s.csv --loss f1", 2).err
    X[:5].to_csv("new.csv", index=False)
    assert "no label values" in cli("predict m.ilf new.csv --use-known-labels", 2).err
    header = cli("evaluate s.csv --labels level,kind,smokes --methods chain").out.splitlines()[0]
    assert "log loss" in header and "F1" not in header


def test_a_joint_layer_on_a_file_of_predictions(cli):
    ids = pd.DataFrame({"id": [f"r{row}" for row in range(800)]})
    ids.join(TAGS).to_csv("y.csv", index=False)
    ids.join(P)[::-1].to_csv("p.csv", index=False)
    cli("fit y.csv --labels 'tag *' --probabilities p.csv -o j.ilf")
    said = cli("predict j.ilf p.csv").table[::-1]
    assert said["id"].tolist() == ids["id"].tolist()
    expected = ilf.JointCalibrator().fit(P[:800], TAGS[:800]).predict(P[:800])
    assert (said[list(TAGS)] == expected).all(axis=1).mean() > 0.99

    ids.join(TAGS.iloc[:, 1:]).assign(**{"tag 0": np.nan}).to_csv("known.csv", index=False)
    filled = cli("predict j.ilf known.csv --probabilities p.csv --use-known-labels").table
    assert (filled[list(TAGS)] == TAGS[:800]).all(axis=None)
    assert "two files" in cli("predict j.ilf p.csv --use-known-labels", 2).err
    assert "--alpha" in cli("fit y.csv --probabilities p.csv --alpha 0.1 -o k.ilf", 2).err


def test_empty_predictions_are_explained_and_the_advice_works(cli):
    rare = np.random.default_rng(0).random((400, 2)) < 0.03 + 0.15 * (X[["u"]][:400] > 1).to_numpy()
    X[:400].assign(a=rare[:, 0] * 1, b=rare[:, 1] * 1).to_csv("r.csv", index=False)
    for line in (
        "fit r.csv --labels a,b -o m.ilf",
        "predict m.ilf r.csv",
        "evaluate r.csv --labels a,b --methods powerset",
    ):
        assert "are the empty set" in (err := cli(line).err) and "--loss macro_f1" in err
    advised = cli("predict m.ilf r.csv --loss macro_f1")
    assert advised.table.sum().min() > 10 and "empty" not in advised.err
