"""Write the sample of a saved format's current version, and what reading it must give.

    python tests/samples/make_samples.py decomposition
    python tests/samples/make_samples.py model
    python tests/samples/make_samples.py layer
    python tests/samples/make_samples.py guarantees

Run it once, when a version is new. A released sample never changes: it shows that old files load.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import ilf
from ilf.factors import record
from ilf.learn.saving import files

HERE = Path(__file__).parent


def write_decomposition():
    """Synthetic labels with groups, gaps, several values, a modifier and a "none" label."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=900)
    a = rng.random(900) < 0.5
    counted = rng.random((4000, 6)) < 0.27
    Y = pd.DataFrame(counted[counted.any(axis=1)][:900].astype(int), columns=list("uvwxyz"))
    Y = Y.assign(a=np.where(a, "yes", "no"), été=a ^ (x > 0) ^ (rng.random(900) < 0.1))
    Y["rare"] = np.where(np.arange(900) < 2, 1, -1)
    Y["grade"] = np.where(rng.random(900) < 0.1, np.nan, a + rng.integers(2, size=900))
    Y["p"], Y["q"], Y["r"] = rng.random((3, 900)) < 0.3
    Y["neither"] = ~Y[["p", "q", "r"]].any(axis=1)
    Y["visits"] = rng.negative_binomial(2, 0.1, 900) + 8 * a
    d = ilf.decompose(pd.DataFrame({"size": x}), Y, groups=np.arange(900) // 2, n_resamples=2)
    d.save(HERE / f"decomposition-{record.VERSION}.json")


def write_model():
    """The default classifier on the synthetic tickets, with some rows and their predictions."""
    data = ilf.datasets.sample()
    path = HERE / f"model-{files.VERSION}.ilf"
    model = ilf.ILFClassifier(random_state=0).fit(data.X[:150], data.Y[:150])
    ilf.save_model(model, path)
    rows = json.loads(data.X[300:320].to_json(orient="records"))
    expected = {
        "rows": rows,
        "labels": model.label_names_,
        "blocks": model.blocks_,
        "predictions": model.predict(pd.DataFrame(rows)).tolist(),
        "probabilities": model.predict_proba(pd.DataFrame(rows)).round(6).tolist(),
        "macro_f1": model.set_params(loss="macro_f1").predict(pd.DataFrame(rows)).tolist(),
    }
    path.with_suffix(".json").write_text(json.dumps(expected) + "\n", encoding="utf-8")


def write_layer():
    """A joint layer over more labels than can be listed, on synthetic probabilities."""
    rng = np.random.default_rng(0)
    P = rng.random((203, 14)).round(2) ** 4 / 2
    Y = rng.random((203, 7)).repeat(2, axis=1) < P
    path = HERE / f"layer-{files.VERSION}.ilf"
    joint = ilf.JointCalibrator().fit(P[3:], Y[3:])
    ilf.save_model(joint, path)
    logs = joint.predict_distribution(P[:3]).log_probability(~Y[:3])
    expected = {"P": P[:3].tolist(), "sets": (~Y[:3]).tolist(), "log_probabilities": logs.tolist()}
    path.with_suffix(".json").write_text(json.dumps(expected) + "\n", encoding="utf-8")


def write_guarantees():
    """Both promises around a joint layer, on synthetic probabilities of three labels."""
    rng = np.random.default_rng(0)
    P = rng.beta(0.3, 0.3, size=(620, 3)).round(2)
    Y = rng.random(P.shape) < P
    joint = ilf.JointCalibrator().fit(P[20:320], Y[20:320])
    selective = ilf.SelectiveClassifier(joint, max_error=0.25).fit(P[320:], Y[320:])
    conformal = ilf.ConformalClassifier(joint).fit(P[320:], Y[320:])
    ilf.save_model(selective, HERE / f"selective-{files.VERSION}.ilf")
    ilf.save_model(conformal, HERE / f"conformal-{files.VERSION}.ilf")
    expected = {
        "P": P[:20].tolist(),
        "accepted": selective.accept(P[:20]).tolist(),
        "candidates": [row.sets.tolist() for row in conformal.candidates(P[:20])],
    }
    path = HERE / f"guarantees-{files.VERSION}.json"
    path.write_text(json.dumps(expected) + "\n", encoding="utf-8")


if __name__ == "__main__":
    writers = {
        "decomposition": write_decomposition,
        "model": write_model,
        "layer": write_layer,
        "guarantees": write_guarantees,
    }
    writers[sys.argv[1]]()
