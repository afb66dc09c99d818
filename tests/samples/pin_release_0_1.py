"""Write the files in release-0.1/: what version 0.1.0 (commit 427c4f6) saved, gave and offered.

Run it with that commit installed, from the repository's root:

    python -m tests.samples.pin_release_0_1

All data are synthetic. The files never change: they show that the release's promises hold.
"""

import json
from pathlib import Path

import networkx as nx
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ilf
from ilf import ILFClassifier, ILFDecomposer, SurrogateClassifier, consistency, independence
from ilf.cli.running import run
from tests.samples.own_learner import Frequencies
from tests.samples.surface import public_surface

FOLDER = Path(__file__).parent / "release-0.1"
RULES = ("composition", "intersection", "dag", "sequential", "exhaustive")


def models():
    chain = [("x0", "y0"), ("y0", "y1"), ("x0", "y2")]
    tests = {
        "counts": independence.CountTest("g", 2),
        "exact": independence.ExactTest(),
        "pgmpy": independence.PgmpyTest("power_divergence", lambda_="pearson"),
        "permutation": independence.PermutationTest(20),
        "residual": independence.ResidualTest(random_state=3),
        "separation": independence.DSeparationTest(nx.DiGraph(chain)),
    }
    surrogates = {
        "margin": consistency.LabelSetMargin(),
        "pairwise": consistency.Pairwise("logistic"),
        "per-label": consistency.PerLabel("hinge"),
        "regularised": consistency.Regularised(tau=2.0),
    }
    linear = SurrogateClassifier()
    return {
        **{k: ILFClassifier(linear, decomposer=ILFDecomposer(test=t)) for k, t in tests.items()},
        **{name: SurrogateClassifier(surrogate) for name, surrogate in surrogates.items()},
        "own": ILFClassifier(Frequencies(), decomposer=[["y0", "y1"], ["y2"]], loss="f1"),
        "chain": ilf.ChainClassifier(beam_width=2),
        "powerset": ilf.PowersetClassifier(LogisticRegression()),
        "pipeline": make_pipeline(StandardScaler(), SurrogateClassifier()),
        "wide-block": ilf.JointClassifier(random_state=1),
    }


def write_models():
    small = ilf.datasets.make_factors("linear", 120, (2, 1), n_features=7, random_state=0)
    wide = ilf.datasets.make_factors("rare", 70, (12,), n_features=7, random_state=0)
    rows = small.X[:6].astype(float).round(3)
    expected = {"rows": rows.to_dict("list"), "models": {}}
    for name, model in models().items():
        data = wide if name == "wide-block" else small
        ilf.save_model(model.fit(data.X, data.Y), FOLDER / f"{name}.ilf")
        outputs = model.predict(rows).tolist(), model.predict_proba(rows).round(8).tolist()
        expected["models"][name] = outputs
    return expected


def write_decompositions():
    data = ilf.datasets.sample()
    X, Y, expected = data.X[:800], data.Y[:800], {}
    for rule in RULES:
        d = ilf.decompose(X, Y, method=rule, max_witness_size=1)
        d.save(FOLDER / f"{rule}.json")
        expected[rule] = {
            "factors": d.factors,
            "features": [d.features(factor) for factor in d.factors],
            "edges": json.loads(d.edges.to_json(orient="records", double_precision=15)),
            "codes": d.encode(data.Y[-10:]).to_numpy().tolist(),
        }
    table = FOLDER / "tickets.csv"
    pd.concat([data.ids, data.X, data.Y], axis=1)[:40].to_csv(table, index=False)
    options = f"--factors {FOLDER}/composition.json --codebook {FOLDER}/codebook.json"
    run(f"encode {table} {options} -o {FOLDER}/targets.csv".split())
    table.unlink()
    return expected


if __name__ == "__main__":
    for name, content in {
        "expected-models": write_models(),
        "expected-decompositions": write_decompositions(),
        "surface": public_surface(),
    }.items():
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
        (FOLDER / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
