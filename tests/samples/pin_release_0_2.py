"""Write the files in release-0.2/: what version 0.2.0 (commit b2b1639) saved, gave and offered.

Run it with that commit installed, from the repository's root:

    python -m tests.samples.pin_release_0_2

All data are synthetic. The files never change: they show that the release's promises hold.
"""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import ilf
from ilf.cli.running import run
from tests.samples import pin_release_0_1
from tests.samples.surface import public_surface

FOLDER = Path(__file__).parent / "release-0.2"
N_ROWS_KEPT = 6


def mixed_data():
    """Text, a date, categories and gaps; labels with gaps and with several values."""
    rng = np.random.default_rng(0)
    n_rows = 240
    size = rng.normal(size=n_rows)
    cause = rng.normal(size=n_rows)
    words = ["late", "broken", "thanks", "invoice", "parcel", "again", "wrong", "quick", "the"]
    X = pd.DataFrame(
        {
            "size": np.where(rng.random(n_rows) < 0.1, np.nan, size).round(3),
            "town": rng.choice(["Ely", "Rye", "Diss"], n_rows),
            "day": pd.Timestamp("2021-03-01")
            + pd.to_timedelta(rng.integers(400, size=n_rows), "D"),
            "text": [" ".join(rng.choice(words, 9)) for _ in range(n_rows)],
        }
    )
    noise = rng.normal(size=(4, n_rows)) / 2
    Y = pd.DataFrame(
        {
            "a": np.where(size + cause + noise[0] > 0, "yes", "no"),
            "b": np.where(rng.random(n_rows) < 0.15, np.nan, cause + noise[1] > 0),
            "grade": np.digitize(cause + noise[2], [-0.6, 0.6]),
            "colour": np.array(["red", "green", "blue"])[np.digitize(size + noise[3], [-0.5, 0.5])],
            "late": X["text"].str.contains("late") ^ (rng.random(n_rows) < 0.1),
        }
    )
    return X, Y


def fitted_models():
    """Each model by name, with its features. Together they hold every kind of part."""
    small = ilf.datasets.make_factors("linear", 120, (2, 1), n_features=7, random_state=0)
    wide = ilf.datasets.make_factors("rare", 70, (12,), n_features=7, random_state=0)
    for name, model in pin_release_0_1.models().items():
        data = wide if name == "wide-block" else small
        yield name, model.fit(data.X, data.Y), data.X
    yield "resaved", ilf.load_model(pin_release_0_1.FOLDER / "wide-block.ilf"), wide.X
    yield "averaged", ilf.ILFClassifier().fit(small.X, small.Y), small.X
    selector = make_pipeline(ilf.MarkovBoundarySelector(), ilf.ChainClassifier())
    yield "selector", selector.fit(small.X, small.Y), small.X
    yield "classes", ilf.ILFClassifier(LogisticRegression()).fit(small.X, small.Y), small.X
    yield "mixed", ilf.ILFClassifier().fit(*mixed_data()), mixed_data()[0]

    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 4)).round(3), columns=list("pqrs"))
    rare = rng.random((300, 6)) < 0.04 + 0.1 * (X[["p"]].to_numpy() > 0)
    yield "lone", ilf.ILFClassifier().fit(X, rare), X
    skewed = np.exp(4 * X)
    boxes = (X.to_numpy()[:, :3] > 0) ^ (X.to_numpy()[:, 1:] > 0)
    yield "forest", ilf.JointClassifier().fit(skewed, boxes), skewed
    P = pd.DataFrame(rng.random((300, 3)).round(2))
    yield "calibrator", ilf.JointCalibrator().fit(P, rng.random((300, 1)) < P), P


def write_models():
    expected = {}
    for name, model, X in fitted_models():
        ilf.save_model(model, FOLDER / f"{name}.ilf")
        rows = json.loads(X[:N_ROWS_KEPT].to_json(orient="split", index=False, date_format="iso"))
        probabilities = model.predict_proba(as_frame(rows))
        if not isinstance(probabilities, list):
            probabilities = [probabilities]
        expected[name] = {
            "rows": rows,
            "predictions": np.asarray(model.predict(as_frame(rows))).tolist(),
            "probabilities": np.hstack(probabilities).round(8).tolist(),
        }
    return expected


def as_frame(rows):
    frame = pd.DataFrame(**rows)
    return frame.assign(day=pd.to_datetime(frame["day"])) if "day" in frame else frame


def write_decompositions():
    tickets = ilf.datasets.sample()
    X, Y = tickets.X[:800], tickets.Y[:800]
    results = {
        rule: ilf.decompose(X, Y, method=rule, max_witness_size=1) for rule in pin_release_0_1.RULES
    }
    weights = 1 + np.arange(240) % 3
    results["mixed"] = ilf.decompose(
        *mixed_data(), groups=np.arange(240) // 2, sample_weight=weights
    )
    expected = {}
    for name, d in results.items():
        d.save(FOLDER / f"{name}.json")
        d = ilf.Decomposition.load(FOLDER / f"{name}.json")
        expected[name] = {
            "factors": d.factors,
            "features": [d.features(factor) for factor in d.factors],
            "edges": json.loads(d.edges.to_json(orient="records", double_precision=15)),
            "codes": d.encode((mixed_data()[1] if name == "mixed" else Y)[-10:])
            .to_numpy()
            .tolist(),
        }
        if d.settings["test"] == "residual" and name != "dag":
            expected[name]["subgroups"] = d.subgroups
            expected[name]["links"] = json.loads(
                d.links.to_json(orient="records", double_precision=15)
            )
    table = FOLDER / "tickets.csv"
    pd.concat([tickets.ids, X, Y], axis=1)[:40].to_csv(table, index=False)
    options = f"--factors {FOLDER}/composition.json --codebook {FOLDER}/codebook.json"
    run(f"encode {table} {options} -o {FOLDER}/targets.csv".split())
    table.unlink()
    return expected


def manual():
    """The Python blocks of each page of the installed checkout's manual."""
    root = Path(ilf.__file__).parents[1]
    pages = [root / "README.md", root / "datasets" / "README.md", *sorted(root.glob("docs/*.md"))]
    blocks = {page.relative_to(root).as_posix(): python_blocks(page) for page in pages}
    return {name: found for name, found in blocks.items() if found}


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, content in {
        "expected-models": write_models(),
        "expected-decompositions": write_decompositions(),
        "surface": public_surface(),
        "manual": manual(),
    }.items():
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
        (FOLDER / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
