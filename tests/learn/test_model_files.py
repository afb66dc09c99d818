import io
import json
import pickle
import re
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ilf
from ilf import ILFClassifier, ILFDecomposer, InputError, load_model, save_model
from ilf.independence import DSeparationTest, ExactTest, PermutationTest
from ilf.learn.saving.format_1 import KINDS_OF_CLASSES

SAMPLES = Path(__file__).parents[1] / "samples"
DATA = ilf.datasets.make_factors("discrete", 200, (2, 1), n_features=7, random_state=0)
X, Y = DATA.X, DATA.Y
BASE = LogisticRegression()
RELEASED = json.loads((SAMPLES / "release-0.1" / "expected-models.json").read_bytes())
OWN = ["tests.samples.own_learner.Frequencies"]
ARCS = [("x0", "y0"), ("y0", "y1"), ("x0", "y2")]


class OwnClassifier(LogisticRegression):
    pass


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.ilf"


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.ilf"
    save_model(ilf.PowersetClassifier().fit(X, Y), path)
    return path.read_bytes()


def round_trip(model, path, features=X):
    save_model(model, path)
    again = load_model(path)
    assert_array_equal(again.predict(features), model.predict(features), strict=True)
    assert_array_equal(again.predict_proba(features), model.predict_proba(features))
    return again


@pytest.mark.parametrize("version", [1, 2, 3])
def test_the_sample_of_each_version_predicts_as_it_did(version):
    """samples/make_samples.py wrote these files."""
    expected = json.loads((SAMPLES / f"model-{version}.json").read_bytes())
    model, rows = load_model(SAMPLES / f"model-{version}.ilf"), pd.DataFrame(expected["rows"])
    assert list(model.label_names_) == expected["labels"]
    assert list(map(list, model.blocks_)) == expected["blocks"]
    assert model.predict(rows).tolist() == expected["predictions"]
    assert_allclose(model.predict_proba(rows), expected["probabilities"], atol=1e-4)
    if version >= 3:
        assert model.set_params(loss="macro_f1").predict(rows).tolist() == expected["macro_f1"]


@pytest.mark.parametrize("version", [2, 3])
def test_the_sample_of_a_joint_layer_predicts_as_it_did(version):
    expected = json.loads((SAMPLES / f"layer-{version}.json").read_bytes())
    p = load_model(SAMPLES / f"layer-{version}.ilf").predict_distribution(expected["P"])
    assert_allclose(p.log_probability(expected["sets"]), expected["log_probabilities"], rtol=1e-4)


def test_the_samples_of_the_guarantees_accept_and_list_as_they_did():
    expected = json.loads((SAMPLES / "guarantees-3.json").read_bytes())
    accepted = load_model(SAMPLES / "selective-3.ilf").accept(expected["P"])
    candidates = load_model(SAMPLES / "conformal-3.ilf").candidates(expected["P"])
    assert accepted.tolist() == expected["accepted"]
    assert [row.sets.tolist() for row in candidates] == expected["candidates"]


def test_an_old_model_still_decodes_macro_f1_over_its_batch():
    model = load_model(SAMPLES / "model-2.ilf").set_params(loss="macro_f1")
    rows = ilf.datasets.sample().X[:50]
    assert_array_equal(model.predict(rows), model.predict_distribution(rows).decode("macro_f1"))


def test_the_default_keeps_its_names_spellings_and_findings(path):
    data = ilf.datasets.sample()
    features = data.X[:300].rename(columns={"plan": 'é "plan"'})
    model = ILFClassifier().fit(features, data.Y[:300].map({0: "no", 1: "yes"}.get))
    again = round_trip(model, path, features.iloc[:, ::-1])
    assert again.summary() == model.summary()
    assert again.decomposition_.factors == model.decomposition_.factors
    assert again.decomposition_.edges.equals(model.decomposition_.known.edges)
    with zipfile.ZipFile(path) as archive:
        manifest = json.loads(archive.read("manifest.json"))
    assert (manifest["labels"], manifest["features"]) == (list(data.Y), list(features))


@pytest.mark.parametrize("n_labels", [9, 20])
def test_the_default_learner_on_sparse_features_with_unseen_sets(path, n_labels):
    rng = np.random.default_rng(0)
    words = sparse.csr_array(rng.random((200, 60)) < 0.08)
    labels = (words[:, :n_labels].toarray()) | (rng.random((200, n_labels)) < 0.2)
    round_trip(ilf.JointClassifier().fit(words, labels), path, words)


@pytest.mark.parametrize(
    "model",
    [
        ILFClassifier(RandomForestClassifier(3), decomposer=ILFDecomposer(test="g"), loss="f1"),
        ILFClassifier(ilf.ChainClassifier(), decomposer=[Y.columns[:2], Y.columns[2:]]),
        ILFClassifier(ilf.SurrogateClassifier("margin_hamming"), decomposer=[range(3)]),
        ilf.ChainClassifier(random_state=np.random.RandomState(0)),
        ilf.SurrogateClassifier(),
        make_pipeline(StandardScaler(), ILFClassifier(BASE, decomposer=[range(3)])),
        GridSearchCV(ilf.PowersetClassifier(BASE), {"estimator__tol": [0.1, 0.2]}, cv=2),
        ilf.PowersetClassifier(GridSearchCV(BASE, {"tol": [0.1, 0.2]}, cv=2)),
        ilf.PowersetClassifier(VotingClassifier([("a", BASE), ("b", BASE)], voting="soft")),
    ],
    ids=lambda model: type(model).__name__,
)
def test_round_trip(model, path):
    round_trip(model.fit(X, Y), path)


@pytest.mark.parametrize(
    "test", [ExactTest(), PermutationTest(20), DSeparationTest(nx.DiGraph(ARCS))]
)
def test_a_backend_object_in_the_settings(test, path):
    model = ILFClassifier(BASE, decomposer=ILFDecomposer(test=test), blocks="components")
    assert type(round_trip(model.fit(X, Y), path).decomposer.test) is type(test)


def bif_file(folder):
    text = "network example {\n}\n"
    for name in "x0", *Y:
        text += f"variable {name} {{\n  type discrete [ 2 ] {{ n, y }};\n}}\n"
    text += "probability ( x0 ) {\n  table 0.5, 0.5;\n}\n"
    for cause, effect in ARCS:
        text += f"probability ( {effect} | {cause} ) {{\n (n) 0.9, 0.1;\n (y) 0.2, 0.8;\n}}\n"
    (folder / "network.bif").write_text(text)
    return folder / "network.bif"


def pgmpy_network(folder):
    from pgmpy.models import DiscreteBayesianNetwork

    return DiscreteBayesianNetwork([*ARCS, ("hidden", "y1")], latents={"hidden"})


@pytest.mark.parametrize("make", [bif_file, pgmpy_network, lambda folder: nx.DiGraph(ARCS)])
def test_a_dag_in_the_settings_can_be_used_again(make, path):
    dag = make(path.parent)
    model = ILFClassifier(BASE, decomposer=ILFDecomposer("dag", dag=dag), blocks="components")
    again = round_trip(model.fit(X, Y), path)
    assert model.decomposer.dag is dag
    assert clone(again).fit(X, Y).blocks_ == model.blocks_ == DATA.factors


def test_an_unknown_type_is_loaded_only_when_trusted(path):
    model = ilf.PowersetClassifier(OwnClassifier()).fit(X, Y)
    save_model(model, path)
    with pytest.raises(InputError, match=r"OwnClassifier.*trusted="):
        load_model(path)
    again = load_model(path, trusted=[f"{__name__}.OwnClassifier"])
    assert_array_equal(again.predict(X), model.predict(X))


def test_a_failed_save_keeps_the_old_file(path, content):
    path.write_bytes(content)
    with pytest.raises(NotFittedError):
        save_model(ILFClassifier(), path)
    with pytest.raises(InputError, match="classifier and then a path"):
        save_model(path, load_model(path))
    assert path.read_bytes() == content


def test_a_truncated_or_altered_file_is_refused_or_unharmed(path, content):
    for end in range(0, len(content), len(content) // 20):
        path.write_bytes(content[:end])
        with pytest.raises(InputError, match="damaged or truncated"):
            load_model(path)
    path.write_bytes(content)
    expected, n_refused = load_model(path).predict_proba(X), 0
    for at in [*range(0, len(content), 97), *range(len(content) - 140, len(content), 5)]:
        path.write_bytes(content[:at] + bytes([content[at] ^ 0x55]) + content[at + 1 :])
        try:
            assert_array_equal(load_model(path).predict_proba(X), expected)
        except InputError:
            n_refused += 1
    assert n_refused > len(content) / 110


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ({"format": "ilf-model", "version": 4}, "version 4, from a newer ilf"),
        ({"format": "ilf-model", "version": 1}, "is damaged"),
        ({"format": "ilf-model", "version": 2}, "is damaged"),
        ({"format": "ilf-model", "version": float("inf")}, "damaged"),
        ({"format": "other", "version": 9}, "not an ilf model"),
        ([], "not an ilf model"),
    ],
)
def test_other_archives_are_refused(path, manifest, message):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
        archive.writestr("model.skops", "nothing")
    with pytest.raises(InputError, match=message):
        load_model(path)


def test_foreign_and_absent_files_are_refused(path):
    with pytest.raises(InputError, match="Cannot read"):
        load_model(path)
    for foreign in pickle.dumps(BASE), (SAMPLES / "decomposition-1.json").read_bytes():
        path.write_bytes(foreign)
        with pytest.raises(InputError, match="not an ilf model"):
            load_model(path)


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def class_paths(skops_file):
    schema = members(io.BytesIO(skops_file))["schema.json"].decode()
    found = re.findall(r'"__class__": "(\w+)",\s*"__module__": "([\w.]+)"', schema)
    return {f"{module}.{name}" for name, module in found}


def test_the_samples_of_format_1_cover_every_class():
    files = [SAMPLES / "model-1.ilf", *SAMPLES.glob("release-0.1/*.ilf")]
    held = set().union(*(class_paths(members(path)["model.skops"]) for path in files))
    assert KINDS_OF_CLASSES.keys() - held == {"ilf.boundaries.selection.MarkovBoundarySelector"}


@pytest.mark.filterwarnings("ignore:.*was saved with scikit-learn")
@pytest.mark.parametrize("name", RELEASED["models"])
def test_format_1_predicts_prints_clones_and_saves_again(name, path):
    old = SAMPLES / "release-0.1" / f"{name}.ilf"
    rows, (predictions, probabilities) = pd.DataFrame(RELEASED["rows"]), RELEASED["models"][name]
    try:
        model = load_model(old, trusted=OWN)
    except InputError as error:
        saved_with = json.loads(members(old)["manifest.json"])["scikit-learn"]
        assert name in ("chain", "powerset", "pipeline") and saved_with != sklearn.__version__
        assert saved_with in str(error) and sklearn.__version__ in str(error)
        return
    save_model(model, path)
    for loaded in model, load_model(path, trusted=OWN):
        assert loaded.predict(rows).tolist() == predictions
        assert_allclose(loaded.predict_proba(rows), probabilities, atol=1e-5)
        assert repr(loaded).startswith(type(loaded).__name__)
        if name != "own":  # that learner is no scikit-learn estimator
            assert clone(loaded).get_params().keys() == loaded.get_params().keys()
    for member, content in members(path).items():
        if member.endswith(".skops"):
            assert not [found for found in class_paths(content) if found.startswith("ilf.")]
    assert not re.search(rb"ilf\.|Classifier|Model", members(path)["model.json"])


def rewrite(path, member, change):
    content = members(path)
    content[member] = change(content[member])
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in content.items():
            archive.writestr(name, data)


def as_if_from_another_version(path):
    rewrite(path, "manifest.json", lambda m: json.dumps(json.loads(m) | {"scikit-learn": "0.9"}))


def test_an_argument_added_later_takes_its_default(path):
    save_model(ilf.SurrogateClassifier(tol=0.01).fit(X, Y), path)
    rewrite(path, "model.json", lambda text: text.replace(b'"tol": 0.01, ', b""))
    assert load_model(path).tol == 1e-4


@pytest.mark.filterwarnings("error")
def test_ilfs_own_parts_open_under_any_scikit_learn(path):
    model = ilf.SurrogateClassifier().fit(X, Y)
    save_model(model, path)
    as_if_from_another_version(path)
    assert_array_equal(load_model(path).predict(X), model.predict(X))


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_another_version_of_scikit_learn_is_named(path, in_pipeline):
    inner = ilf.PowersetClassifier().fit(X, Y)
    model = make_pipeline(inner) if in_pipeline else inner
    both = rf"scikit-learn 0\.9, and this is {sklearn.__version__}"
    save_model(model, path)
    as_if_from_another_version(path)
    with pytest.warns(UserWarning, match=both):
        assert_array_equal(load_model(path).predict(X), model.predict(X))
    del inner.model_.classes.estimator.intercept_  # as if that version had kept it elsewhere
    save_model(model, path)
    as_if_from_another_version(path)
    with pytest.raises(InputError, match=f"{both}, which cannot run it"):
        load_model(path)
